"""What the clock does to runs that have no worker. Their `not_before` says when to look at them."""

from datetime import timedelta

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet

from jobs.actions.base import Outcome
from jobs.engine.execution import timed_out
from jobs.engine.finish import end_without_worker
from jobs.models import Job, Run, Status
from jobs.triggers.models import Reaction
from schedulerweb.core import clock
lazy from chains.engine.conducting import give_up, look_at

BATCH = 100
# An event that came in time may still be on its way to the step.
DELIVERY_PATIENCE = timedelta(seconds=30)
ANY_DUE = "SELECT 1 FROM jobs_run WHERE status IN ('RUNNING', 'QUEUED') AND not_before <= %s"


def _due() -> QuerySet[Run]:
    without_worker = Run.objects.filter(status__in=[Status.RUNNING, Status.QUEUED], worker_id=None)
    return without_worker.filter(not_before__lte=clock.now())


def keep_time() -> float | None:
    due = list(_due().order_by("not_before").values_list("pk", "job")[:BATCH])
    for run_id, job_id in due:
        with transaction.atomic():
            Job.objects.locked().get(pk=job_id)
            if run := _due().filter(pk=run_id).first():
                _attend_to(run)
    return 0.05 if len(due) == BATCH else None


def _attend_to(run: Run) -> None:
    try:
        with transaction.atomic():
            if run.snapshot:
                look_at(run)
            elif run.status == Status.QUEUED:
                start_listening(run)
            elif outcome := _given_up(run):
                end_without_worker(run, outcome)
    except OperationalError, InterfaceError:
        raise
    except Exception as error:
        # It would otherwise stay first in line, and hold up every other chain's clock.
        Run.objects.filter(pk=run.pk).update(not_before=None)
        give_up(run.pk if run.snapshot else run.parent_id or run.pk, error)


def _timeout(step: Run) -> timedelta | None:
    return timedelta(seconds=seconds) if (seconds := step.given.get("timeout")) else None


def start_listening(step: Run) -> None:
    """For an event step whose delay is over."""
    if step.status == Status.QUEUED and (since := step.not_before):
        until = since + timeout if (timeout := _timeout(step)) else None
        delayed = Run.objects.filter(pk=step.pk, status=Status.QUEUED)
        delayed.update(status=Status.RUNNING, attempt=1, started_at=since, not_before=until)


def _given_up(step: Run) -> Outcome | None:
    recent = Reaction.objects.pending().filter(message__at__lte=step.not_before, listener__kind="chain")
    waited = clock.now() - (step.not_before or clock.now())
    return None if waited < DELIVERY_PATIENCE and recent.exists() else timed_out(_timeout(step) or waited)
