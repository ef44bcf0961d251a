"""A clock that was ahead and has stepped back."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import F, Q

from jobs.models import Cause, Run, Status
from monitoring.conditions.keeping import Condition
from monitoring.incidents import Trouble, in_short_turns, saved
from monitoring.models import Incident, IncidentCause
from monitoring.spacing import WEEK
from monitoring.tasks import Task
from monitoring.times import written
from schedulerweb.core import clock

_TOLERANCE = timedelta(minutes=1)
_PAST_TIMES = ("last_seen_at", "told_at", "acknowledged_at", "resolved_at")


def clock_tasks() -> Iterator[Task]:
    yield Condition(IncidentCause.CLOCK, _runs_ahead, "The clock has caught up.").task("look at the clock", 60)
    to_tell = "SELECT 1 FROM monitoring_incident WHERE tell_at > %s"
    yield Task("bring back alerts from the future", _bring_back_incidents, 30, to_tell)


def _runs_ahead() -> Iterator[Trouble]:
    now = clock.now()
    # Further ahead they matter only to a job that waits for their time to pass.
    matters = Q(due_at__lte=now + WEEK) | Q(job__next_run_at__gt=F("due_at"))
    ahead = Run.objects.filter(matters, due_at__gte=now + _TOLERANCE)
    # By exclusion, so that the planner takes the index of due times.
    scheduled = ahead.exclude(status=Status.MISSED).exclude(
        cause__in=[each for each in Cause if each != Cause.SCHEDULE]
    )
    if last := scheduled.order_by("-due_at").values_list("due_at", flat=True).first():
        detail = (
            f"Runs were made for due times up to {written(last)}, which is still to "
            "come. Those times will not run again. Check the clock, and start by hand what cannot wait."
        )
        yield Trouble(IncidentCause.CLOCK, "The clock has gone back", detail)


def _bring_back_incidents() -> None:
    """Spacing that counts from a time in the future would silence them until then."""
    now = clock.now()
    is_ahead = Q(*((f"{name}__gt", now + _TOLERANCE) for name in _PAST_TIMES), _connector=Q.OR)
    ahead = Incident.objects.filter(is_ahead, tell_at__gt=now)

    def bring_back(pk: int) -> None:
        for incident in ahead.filter(pk=pk).select_for_update():
            for name in _PAST_TIMES:
                setattr(incident, name, (moment := getattr(incident, name)) and min(moment, now))
            saved(incident)

    in_short_turns(ahead.values_list("pk", flat=True), bring_back)
