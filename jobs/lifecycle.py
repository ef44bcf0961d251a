"""Keeps each job's working state in line with its definition."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from jobs.calendar import CalendarError
from jobs.engine.limits import needs_of
from jobs.engine.missed import ON_TIME, Miss, due_times, record_gaps
from jobs.engine.settle import break_job, call_off_waiting_runs, has_run_out, move_on, raise_event
from jobs.engine.wake import wake_engine
from jobs.models import EventType, Job
from jobs.schedules.resolve import calendar_timing
from jobs.spec import DEFAULT_QUEUE, SCHEDULE_KINDS, JobSpec, Snapshot
from jobs.timing import Timing, read_timing
from schedulerweb.core import clock
from schedulerweb.core.batches import in_batches
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.inserting import insert_rows
from schedulerweb.core.models import Definition


def timing_of(spec: JobSpec, created_at: datetime, catalog: Catalog) -> Timing:
    if spec.schedule_name:
        named = catalog.find(SCHEDULE_KINDS, spec.schedule_name, spec.namespace)
        gone = Timing(time_zone=spec.time_zone, trigger=f"Never: {spec.schedule_name} was dropped")
        return read_timing((named.job_timing(catalog) if named else gone).as_text())
    if trigger := spec.trigger_in_words():
        return Timing(time_zone=spec.time_zone, start=spec.start_date, end=spec.end_date, trigger=trigger)
    return calendar_timing(spec, spec.namespace, created_at, catalog)


def sync_jobs(definitions: Sequence[Definition], catalog: Catalog, before: Mapping[int, JobSpec | None]) -> None:
    now = clock.now()
    for batch in in_batches(sorted(definitions, key=lambda definition: definition.pk)):
        existing = {job.pk: job for job in Job.objects.locked().filter(pk__in=[each.pk for each in batch])}
        jobs, unsettled = [], []
        for definition in batch:
            jobs.append(job := existing.get(definition.pk) or Job())
            job.definition, was_enabled = definition, job.enabled
            try:
                _sync(job, before[definition.pk], catalog, now)
            except CalendarError as error:
                _cannot_be_scheduled(job, error, now)
            if (job.enabled and has_run_out(job)) or was_enabled > job.enabled:
                unsettled.append(job)
        insert_rows(Job, map(vars, jobs), replace=True)
        for job in unsettled:
            move_on(job)
    wake_engine()


def _sync(job: Job, before: JobSpec | None, catalog: Catalog, now: datetime) -> None:
    spec = job.spec
    old_snapshot = job.snapshot
    _take_settings(job, spec, catalog)
    if catalog.after_rename and before and job.snapshot != old_snapshot:
        for run_id, snapshot in job.runs.active().values_list("pk", "snapshot"):
            if snapshot == old_snapshot:
                job.runs.filter(pk=run_id).update(snapshot=job.snapshot)
    timing = timing_of(spec, job.definition.created_at, catalog)
    text, in_words = timing.as_text(), timing.in_words()
    rescheduled = text != job.timing or spec.max_runs != job.max_runs
    if job.enabled and not spec.enabled:
        deactivate(job, "The job was disabled before this run started.", now)
        raise_event(EventType.JOB_DISABLED, job)
    elif job.enabled and rescheduled:
        _account_for_overdue(job, now - ON_TIME, "The schedule was changed before the scheduler came to this.")
    job.timing, job.schedule_in_words, job.max_runs = text, in_words, spec.max_runs
    if not spec.enabled:
        job.ended_as = "" if before and before.enabled else job.ended_as
    elif not (before and before.enabled):
        activate(job, now)
    elif rescheduled and job.ended_as != "BROKEN" and not job.drop_when_idle:
        _reschedule(job, timing, before, now)
        _move_orders(job, timing, now)


def _take_settings(job: Job, spec: JobSpec, catalog: Catalog) -> None:
    key = catalog.resolve(["job_class"], spec.job_class, spec.namespace) if spec.job_class else None
    job.job_class = job_class = key and catalog.stored(key)
    job.snapshot, job.needs = Snapshot.of(spec, catalog).brief(), needs_of(spec, catalog).as_text()
    job.queue = spec.queue or (job_class and job_class.spec.queue) or DEFAULT_QUEUE
    job.owner, job.priority, job.parallel = spec.owner, spec.job_priority, spec.parallel_instances
    job.missed_runs, job.catch_up_limit, job.schedule_limit = spec.missed_runs, spec.catch_up_limit, spec.schedule_limit


def _cannot_be_scheduled(job: Job, error: CalendarError, now: datetime) -> None:
    """A schedule that its calendar names was dropped, or changed so that it can never fire."""
    if not job.timing:
        # It was imported without that schedule.
        never = Timing(time_zone=job.spec.time_zone, trigger=f"Never: {error}".rstrip("."))
        job.timing, job.schedule_in_words = never.as_text(), never.trigger
    if job.enabled and job.spec.enabled:
        break_job(job, f"Its calendar no longer works. {error}")
    elif job.enabled:
        deactivate(job, "The job was disabled before this run started.", now)


def activate(job: Job, now: datetime) -> None:
    """As Oracle's ENABLE does, it resets the counters."""
    job.enabled, job.ended_as, job.drop_when_idle = True, "", False
    job.scheduled_count = job.run_count = job.failure_count = job.consecutive_failures = 0
    job.next_run_at = read_timing(job.timing).first_due(now)


def deactivate(job: Job, why: str, now: datetime) -> None:
    _account_for_overdue(job, now, why)
    call_off_waiting_runs(job, why)
    job.enabled, job.next_run_at = False, None


def _reschedule(job: Job, timing: Timing, before: JobSpec, now: datetime) -> None:
    """An edit never starts a run by itself, and never loses one that is due this very moment."""
    if job.next_run_at and job.next_run_at <= now and timing.calendar:
        return
    if timing.trigger:
        job.next_run_at = None
        job.enabled, job.ended_as = (True, "") if not has_run_out(job) else (job.enabled, job.ended_as)
        return
    if (
        not timing.calendar
        and not before.repeat_interval
        and not before.schedule_name
        and before.start_date == job.spec.start_date
    ):
        following = timing.first_due(now) if job.next_run_at else None
    else:
        following = timing.first_due(now)
        following = following if following and following > now else None
    job.next_run_at = None if job.max_runs and job.scheduled_count >= job.max_runs and timing.calendar else following
    if job.next_run_at:
        job.enabled, job.ended_as = True, ""
    if job.next_run_at and not timing.calendar:
        job.scheduled_count = 0


def _move_orders(job: Job, timing: Timing, now: datetime) -> None:
    """An order to hold the run of 22:00 still holds it when that becomes 22:05."""
    for order in job.orders.filter(due_at__gt=now) if job.next_run_at else ():
        earlier = timing.calendar.last_until(now, order.due_at, 1) if timing.calendar else []
        candidates = filter(None, [job.next_run_at, *earlier, timing.next_after(order.due_at)])
        nearest = min(candidates, key=lambda due: abs(due - order.due_at))
        if not job.orders.filter(due_at=nearest).exists():
            job.orders.filter(pk=order.pk).update(due_at=nearest)


def _account_for_overdue(job: Job, until: datetime, why: str) -> None:
    if job.next_run_at and job.next_run_at <= until:
        due = due_times(job, until, room=0)
        assert due.missed
        record_gaps([Miss(job, due.missed, why)])
        job.next_run_at = due.following
