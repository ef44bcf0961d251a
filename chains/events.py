"""Chains as listeners, for their event steps."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.db.models import Q, QuerySet

from chains.models import ChainVersion
from jobs.actions.base import Outcome
from jobs.actions.outputs import MAX_OUTPUT, MOST_OUTPUTS
from jobs.engine.finish import end_without_worker
from jobs.models import Job, Run, Status
from jobs.triggers import models as triggers
from jobs.triggers.conditions import why_unmet
from jobs.triggers.delivery import Answer
from jobs.triggers.spec import ListensFor
from jobs.triggers.subscriptions import subscribe, topic_of
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.definitions.plans import Change
from schedulerweb.core.models import Definition
lazy from chains.engine.timers import start_listening
lazy from jobs.expressions import ExpressionError


def subscribe_chains(changes: Sequence[Change], catalog: Catalog) -> None:
    """Also for the steps of older versions, while a run of one is in progress or could be resumed."""
    listeners = {}
    for change in changes:
        specs = [change.spec]
        if change.before:
            open_runs = Q(runs__run__isnull=False) & (
                ~Q(runs__run__status=Status.SUCCEEDED) | Q(runs__run__with_errors=True)
            )
            in_use = ChainVersion.objects.filter(open_runs, chain=change.row).values("pk")
            specs += [change.before, *(each.spec for each in change.row.versions.filter(pk__in=in_use))]
        if (wanted := [step.event for spec in specs for step in spec.steps if step.event]) or change.before:
            listeners[change.row] = wanted
    subscribe(listeners, catalog)


def _event_steps(chains: Iterable[Definition]) -> QuerySet[Run]:
    return Run.objects.active().filter(parent__chain_run__version__chain__in=chains, snapshot__isnull=True)


def _waiting_for(message: triggers.Message, chain: Definition) -> Iterator[tuple[Run, ListensFor]]:
    """An event step hears only what happens once it has started, however late that is delivered."""
    catalog, topic = Catalog(), (message.source, message.namespace, message.name)
    delay_is_over = Q(status=Status.QUEUED, not_before__lte=message.at)
    listening = _event_steps([chain]).filter(delay_is_over | Q(status=Status.RUNNING, started_at__lte=message.at))
    for step in list(listening.order_by("job", "pk")):
        wanted = ListensFor.model_validate(step.given["event"])
        is_of_type = not wanted.event_job or message.event_type in wanted.event_types
        if is_of_type and topic_of(wanted, chain.namespace_id, catalog) == topic:
            Job.objects.locked().get(pk=step.job_id)
            start_listening(step)
            step.refresh_from_db()
            if not step.ended_at and not (step.not_before and step.not_before < message.at):
                yield step, wanted


def _as_outputs(message: triggers.Message) -> dict[str, Any]:
    plain = [
        (name, value)
        for name, value in message.payload.items()
        if name.isidentifier() and isinstance(value, str | int | float) and len(str(value)) <= MAX_OUTPUT
    ]
    own = {name.lower(): value for name, value in message.run_parameters()["variables"].items()}
    return dict(plain[:MOST_OUTPUTS]) | {name: own[name] for name in ("event_id", "event_file") if name in own}


class ChainListener:
    def jobs_of(self, listeners: set[Definition]) -> Iterable[int]:
        return _event_steps(listeners).values_list("job", flat=True) if listeners else ()

    def hear(self, listener: Definition, message: triggers.Message) -> Answer:
        answer = Answer(triggers.Outcome.SKIPPED, "No step of the chain was waiting for it.")
        for step, wanted in _waiting_for(message, listener):
            try:
                unmet = why_unmet(wanted.event_condition, message.payload, message.at.astimezone(step.job.zone))
            except ExpressionError as error:
                why = f"The condition could not be evaluated for event {message.pk}: {error}"
                end_without_worker(step, Outcome.failed(why))
                answer = Answer(triggers.Outcome.FAILED, why, step)
                continue
            if not unmet:
                end_without_worker(step, Outcome(), _as_outputs(message))
                answer = Answer(triggers.Outcome.STARTED, f"The step {step.step_name} was waiting for it.", step)
            elif not answer.run:
                answer = Answer(triggers.Outcome.SKIPPED, unmet)
        return answer

    def fail(self, listener: Definition, message: triggers.Message, reason: str) -> Run | None:
        failed = None
        for failed, _ in _waiting_for(message, listener):
            end_without_worker(failed, Outcome.failed(reason))
        return failed
