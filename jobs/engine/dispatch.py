"""Turns due times into runs."""

import logging
from collections import Counter, defaultdict
from datetime import datetime

from django.db import transaction

from jobs.engine import sql
from jobs.engine.batches import execute
from jobs.engine.missed import Miss, due_times, record_gaps, room_for_runs
from jobs.engine.settle import break_job, move_on
from jobs.engine.waiting import carry_out_orders
from jobs.engine.wake import wake_engine
from jobs.models import IDLE, Cause, Job, Status

logger = logging.getLogger(__name__)

BATCH = 250
# A run that is held, or waits to retry, counts as in progress.
_YET_TO_START = (Status.QUEUED, Status.READY)
_NEEDED = (
    "timing",
    "next_run_at",
    "missed_runs",
    "catch_up_limit",
    "max_runs",
    "scheduled_count",
    "schedule_limit",
    "watched",
)


def next_due_time() -> datetime | None:
    [[(earliest,)]] = execute(sql.NEXT_DUE_TIME)
    return sql.moment(earliest) if earliest else None


@transaction.atomic
def dispatch_due(now: datetime) -> int:
    """One batch. Returns how many jobs it handled. Several dispatchers may do this at once."""
    due_jobs = Job.objects.due(now).with_record_from()
    jobs = list(due_jobs.select_for_update(skip_locked=True, no_key=True).only(*_NEEDED)[:BATCH])
    if not (job_ids := [job.pk for job in jobs]):
        return 0
    [active] = execute(sql.active_runs(job_ids))
    active_runs = Counter(job for job, *_ in active)
    backfills = Counter(job for job, cause, *_ in active if cause == Cause.BACKFILL)
    stalled = {job for job, *_, chain_state in active if chain_state in IDLE}
    waiting_runs = Counter(
        job for job, cause, status, _ in active if cause == Cause.SCHEDULE and status in _YET_TO_START
    )
    runs, advances = defaultdict[sql.NewRun, list[int]](list), defaultdict[sql.Advance, list[int]](list)
    misses, finished = [], []
    for job in jobs:
        busy, waiting = active_runs[job.pk], waiting_runs[job.pk]
        try:
            room = 0 if job.pk in stalled else room_for_runs(job, busy - backfills[job.pk], waiting)
            due = due_times(job, now, room, job.on_record_from)
        except Exception as error:
            logger.exception("Job %s could not be dispatched", job.pk)
            break_job(Job.objects.get(pk=job.pk), f"Its next run could not be worked out: {error}")
            continue
        if due.missed:
            why = "An earlier run of its chain had stalled." if job.pk in stalled else _why_missed(busy, waiting)
            # A stall has an alert of its own, and so has a job that ends with this.
            is_told_otherwise = job.pk in stalled or not (due.following or due.to_run or busy)
            misses.append(Miss(job, due.missed, why, is_event=not is_told_otherwise))
        for index, at in enumerate(due.to_run):
            runs[sql.NewRun(sql.stored(at), sql.stored(job.expiry(at)), has_turn=not (busy or index))].append(job.pk)
        needs_settling = busy + len(due.to_run) > 1 or not due.following
        advances[sql.Advance(sql.stored(due.following), len(due.to_run), needs_settling)].append(job.pk)
        if not due.following and not due.to_run:
            finished.append(job.pk)
    record_gaps(misses)
    execute(
        *(sql.insert_scheduled_runs(run, runs[run]) for run in sorted(runs, key=lambda run: run.due)),
        *(sql.advance_jobs(advance, advances[advance]) for advance in advances),
    )
    finished += carry_out_orders(job_ids, now)
    for job in Job.objects.filter(pk__in=finished):
        move_on(job)
    if runs or misses:
        wake_engine()
    return len(jobs)


def _why_missed(active_runs: int, waiting_runs: int) -> str:
    if active_runs > waiting_runs:
        return "An earlier run was still going."
    return "An earlier run was still waiting to start." if active_runs else "The scheduler was not running."
