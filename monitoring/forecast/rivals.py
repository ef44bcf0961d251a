"""Which runs keep another from starting."""

from collections.abc import Sequence
from typing import Protocol

from jobs.engine.limits import Limits, Usage, read_limits, read_needs
from jobs.models import Gate


class Needy(Protocol):
    @property
    def job_id(self) -> int: ...
    @property
    def needs(self) -> str: ...


def limits_now() -> Limits:
    return read_limits(Gate.objects.values_list("limits", flat=True).first() or "")


def obstacle(limits: Limits, waiting: Needy, running: Sequence[Needy]) -> str:
    usage = Usage(limits)
    for each in running:
        usage.add(each.job_id, read_needs(each.needs))
    return usage.obstacle(waiting.job_id, read_needs(waiting.needs))


def rivals[N: Needy](limits: Limits, waiting: Needy, running: Sequence[N]) -> list[N]:
    """Those that hold some of the limit which it waits for. None if that limit would hold it even without them."""
    reason = obstacle(limits, waiting, running)
    if not reason or obstacle(limits, waiting, []):
        return []
    if limits.most_runs and reason == limits.most_runs.reason:
        return list(running)
    if short := {key for key, capacity in limits.capacities.items() if capacity.reason == reason}:
        return [each for each in running if short & read_needs(each.needs).units.keys()]
    return [each for each in running if obstacle(limits, waiting, [each]) == reason]
