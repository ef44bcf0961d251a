"""Runs that wait: for a retry, for a hold to be released, or for too long."""

from datetime import datetime

from django.db import transaction
from django.db.models import Case, F, Q, QuerySet, Value, When

from jobs.engine.execution import CANCELLED
from jobs.engine.settle import move_on, raise_event, settle_run
from jobs.engine.wake import wake_engine
from jobs.models import (
    AUTOMATIC,
    ChainState,
    DueTimeOrder,
    EndReason,
    EventType,
    Hold,
    Job,
    LogChunk,
    Run,
    Status,
)
from schedulerweb.core import clock
from schedulerweb.core.durations import write_duration
from schedulerweb.core.text import printable

BATCH = 200


def place_hold(key: str, namespace: str, reason: str, url: str = "", *, alerts: bool = True) -> None:
    """An action that then raises Held(key) waits until `release_hold(key)`."""
    hold = Hold(key=key, namespace=namespace, reason=printable(reason), url=url, alerts=alerts)
    Hold.objects.bulk_create([hold], ignore_conflicts=True)


@transaction.atomic
def release_hold(key: str) -> None:
    Hold.objects.filter(key=key).delete()
    end_waits()


def forget_idle_holds() -> None:
    """An operator's hold is for one run, which may have been stopped since."""
    waited_for = Run.objects.active().exclude(held_by="").values("held_by")
    if (idle := Hold.objects.filter(key__startswith="run:").exclude(key__in=waited_for)).exists():
        idle.delete()


def put_back(run_id: int, attempt: int, key: str) -> None:
    """It did no work, so the attempt does not count."""
    this_attempt = Run.objects.filter(pk=run_id, attempt=attempt, status=Status.RUNNING)
    unstarted = {"attempt": F("attempt") - 1, "worker_id": None, "worker_name": "", "started_at": None}
    if this_attempt.update(status=Status.WAITING, held_by=key, **unstarted):
        LogChunk.objects.filter(run=run_id, attempt=attempt).delete()
        for held in Run.objects.filter(pk=run_id, attempt=0, cause__in=AUTOMATIC).select_related("job"):
            Run.objects.filter(pk=run_id).update(expires_at=held.job.expiry(held.due_at))
        told_to_stop = Run.objects.filter(pk=run_id, stop_request__gt=0)
        if (run := told_to_stop.first()) and end_unstarted(told_to_stop, run.stopped_by):
            settle_run(run_id)


def end_unstarted(runs: QuerySet[Run], by: str) -> int:
    """Those that have not started. The caller holds the job's lock, and settles them."""
    error = f"Stopped by {by} before it started."
    ending = {"status": Status.STOPPED, "error_code": CANCELLED, "error": error, "end_reason": EndReason.STOP}
    unpaused = Case(When(chain_state=ChainState.PAUSED_BEFORE, then=Value("")), default=F("chain_state"))
    over = {"ended_at": clock.now(), "has_turn": False, "expires_at": None, "held_by": "", "chain_state": unpaused}
    return runs.filter(ended_at=None).exclude(status=Status.RUNNING).update(**ending, **over, stopped_by=by)


def end_waits() -> None:
    waiting = Run.objects.filter(status=Status.WAITING)
    if not waiting.exists():
        return
    over = waiting.filter(Q(not_before=None) | Q(not_before__lte=clock.now())).exclude(
        held_by__in=Hold.objects.values("key")
    )
    if over.exists():
        with transaction.atomic():
            free = list(over.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True)[:10_000])
            waiting.filter(pk__in=free).update(status=Status.READY, held_by="", not_before=None)
            wake_engine()


def skip_expired_runs() -> float | None:
    """Oracle's schedule_limit. Such a run counts as neither a run nor a failure."""
    expired = list(Run.objects.filter(expires_at__lte=clock.now()).values_list("pk", "job")[:BATCH])
    for run_id, job_id in expired:
        with transaction.atomic():
            job, this_run = Job.objects.locked().get(pk=job_id), Run.objects.filter(pk=run_id, expires_at__isnull=False)
            limit = f" of {write_duration(job.schedule_limit)}" if job.schedule_limit else ""
            if this_run.update(**_skipped(f"It could not start within its schedule limit{limit}.")):
                job.troubled, job.scheduled_count = True, max(job.scheduled_count - 1, 0)
                raise_event(EventType.JOB_SCH_LIM_REACHED, job, Run.objects.get(pk=run_id))
                move_on(job)
    return 0 if len(expired) == BATCH else None


def _skipped(why: str) -> dict[str, object]:
    ended = {"ended_at": clock.now(), "has_turn": False, "expires_at": None, "held_by": ""}
    return ended | {"status": Status.SKIPPED, "error": why}


def carry_out_orders(job_ids: list[int], now: datetime) -> list[int]:
    """Skips or holds runs that have just been created. Returns the jobs that must now move on."""
    moving_on, due = [], DueTimeOrder.objects.filter(due_at__lte=now)
    # Orders are rare, and the ORM takes long over a list of ids.
    for order in due.filter(job__in=job_ids) if due.exists() else ():
        this_run = Run.objects.not_started().filter(job=order.job_id, cause__in=AUTOMATIC, due_at=order.due_at)
        if not order.hold:
            this_run.update(**_skipped(f"Skipped by {order.ordered_by}: {order.reason}"))
            moving_on.append(order.job_id)
        elif run := this_run.first():
            place_hold(
                key := f"run:{run.pk}",
                order.job.namespace,
                f"{order.job}, by {order.ordered_by}: {order.reason}",
                alerts=False,
            )
            this_run.update(held_by=key, expires_at=None, status=Status.WAITING if run.has_turn else Status.QUEUED)
        order.delete()
    return moving_on
