"""Gives a run that failed, or was lost, another attempt if its owner asked for that."""

from datetime import datetime, timedelta

from pydantic import ValidationError

from jobs.actions.base import ACTIONS
from jobs.models import AUTOMATIC, CUT_OFF, Cause, Run, Status
from jobs.spec import RunPolicy

ORACLE_DELAYS = [timedelta(seconds=10**power) for power in range(6)]
LONGEST_DELAY = timedelta(days=1)
# A run that kills its worker must not do so for ever.
MOST_RECOVERIES = 6


def retry_if_asked(run_id: int) -> bool:
    """In the transaction that ended the attempt, so nobody sees the run as ended in between."""
    run = Run.objects.select_related("job__definition").get(pk=run_id)
    job = run.job
    is_wanted = not (run.stop_request or job.definition.archived_at or (job.drop_when_idle and not run.parent_id))
    if not is_wanted or (run.cause in AUTOMATIC and not job.enabled) or not (moment := _next_attempt_at(run)):
        return False
    Run.objects.filter(pk=run_id).update(
        status=Status.WAITING,
        not_before=moment if moment != run.ended_at else None,  # At once, whatever the clock does.
        ended_at=None,
        worker_id=None,
        has_turn=takes_turn(run),
    )
    return True


def takes_turn(run: Run) -> bool:
    """For a run that goes on after it had ended."""
    return not is_beside_others(run) and not run.job.runs.filter(has_turn=True).exists()


def is_beside_others(run: Run) -> bool:
    return run.cause == Cause.STEP or (run.job.parallel and run.cause == Cause.EVENT)


def _next_attempt_at(run: Run) -> datetime | None:
    if not run.ended_at or not run.snapshot or not (run.status == Status.FAILED or run.end_reason in CUT_OFF):
        return None
    try:
        policy = RunPolicy.model_validate(
            {key: run.snapshot[key] for key in run.snapshot.keys() & RunPolicy.model_fields}
        )
    except ValidationError, AttributeError:
        return None
    if run.status != Status.FAILED:
        # A run with steps has a worker only until it begins, so it has done nothing.
        did_nothing = getattr(ACTIONS.specs.get(run.snapshot.get("action", {}).get("type")), "has_steps", False)
        may_recover = policy.restartable or policy.restart_on_recovery or did_nothing
        return (
            run.ended_at
            if may_recover and run.attempts.filter(end_reason__in=CUT_OFF).count() <= MOST_RECOVERIES
            else None
        )
    retried = run.attempts.filter(status=Status.FAILED).count() - 1
    if retried < policy.retries:
        seconds = min(policy.retry_delay.total_seconds() * policy.retry_backoff**retried, LONGEST_DELAY.total_seconds())
        return run.ended_at + max(timedelta(seconds=seconds), policy.retry_delay)
    if (policy.restartable or policy.restart_on_failure) and retried < len(ORACLE_DELAYS):
        moment, next_run_at = run.ended_at + ORACLE_DELAYS[retried], run.job.next_run_at
        overtaken = run.job.runs.not_started().filter(cause=Cause.SCHEDULE).exists()
        return None if not run.parent_id and (overtaken or (next_run_at and moment > next_run_at)) else moment
    return None
