"""Runs that are on course to miss their job's deadline."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef

from jobs.models import Cause, Run, Status
from monitoring.appointments.deadlines import unmet_deadlines
from monitoring.conditions.keeping import Condition
from monitoring.conditions.running import after_run
from monitoring.incidents import Trouble
from monitoring.models import Appointment, IncidentCause
from monitoring.tasks import Task
lazy from monitoring.forecast.ends import outlooks


def at_risk_task() -> Task:
    condition = Condition(IncidentCause.DEADLINE_AT_RISK, _at_risk, after_run)
    return condition.task("forecast deadlines", 20, "SELECT 1 FROM jobs_run WHERE status IN ('RUNNING', 'WAITING')")


def _at_risk() -> Iterator[Trouble]:
    """A forecast wavers, so the incident stays open until the run ends."""
    under_way = Run.objects.own().filter(status__in=[Status.RUNNING, Status.WAITING]).exclude(cause=Cause.BACKFILL)
    with_deadline = under_way.filter(Exists(Appointment.objects.filter(job=OuterRef("job"))))
    if not (runs := list(with_deadline.select_related("job__definition").order_by("-pk"))):
        return
    deadlines = unmet_deadlines(runs)
    ends = {pk: each.end for pk, each in outlooks([run for run in runs if run.pk in deadlines]).items()}
    for run in runs:
        end, deadline = ends.get(run.pk), deadlines.get(run.pk)
        detail = ""
        if end and deadline and end > deadline:
            detail = (
                f"By its history, run {run.pk} will end at about {run.job.on_clock(end)}. "
                f"The deadline is {run.job.on_clock(deadline)}."
            )
        what = "is on course to miss its deadline"
        yield Trouble.of_job(IncidentCause.DEADLINE_AT_RISK, run.job, what, detail, run, opens=bool(detail))
