"""Turns the engine's events into incidents."""

import logging
from datetime import datetime, timedelta

from django.db import OperationalError, transaction
from django.db.models import Q

from jobs.engine.presence import engine_health
from jobs.limits.kinds import SCHEDULER
from jobs.models import Cause, EndReason, Event, EventType, Job, Run, Status
from monitoring.appointments.disabled import remember_broken
from monitoring.forecast.rivals import limits_now
from monitoring.incidents import Trouble, in_short_turns, report, resolve
from monitoring.models import IncidentCause
from monitoring.oncall.notifying import notify
from monitoring.recoveries import resolve_made_good
from schedulerweb.core import clock
from schedulerweb.core.definitions.catalog import singleton

logger = logging.getLogger(__name__)

BATCH = 200
# Under overload every job keeps missing. Handling that at full speed would starve the workers, and cause more of it.
MISSES_WHILE_BEHIND = 20
PENDING = "SELECT 1 FROM jobs_event WHERE alerts_pending"
_RUN_ENDINGS = (EventType.JOB_SUCCEEDED, EventType.JOB_FAILED, EventType.JOB_STOPPED)


def handle_events() -> bool:
    """Whether there is more to do at once. Missed runs come by the thousand, so no failure waits behind them."""
    pending = Event.objects.filter(alerts_pending=True).order_by("pk").select_related("job__definition", "run")
    events = list(pending.exclude(type=EventType.JOB_MISSED)[:BATCH])
    room = min(BATCH - len(events), MISSES_WHILE_BEHIND if _is_engine_behind() else BATCH)
    misses = pending.filter(type=EventType.JOB_MISSED)
    # One job's events keep their order.
    chosen = {*events, *misses[:room], *misses.filter(job__in={event.job_id for event in events})[:BATCH]}
    in_short_turns(sorted(chosen, key=lambda event: event.pk), _handle_once)
    return len(chosen) >= BATCH


def _is_engine_behind() -> bool:
    just_started = Run.objects.filter(status=Status.RUNNING, started_at__gt=clock.now() - timedelta(seconds=1))
    return just_started.exists() and Run.objects.filter(status=Status.READY).exists()


def _handle_once(event: Event) -> None:
    if not Event.objects.filter(pk=event.pk, alerts_pending=True).update(alerts_pending=False):
        return
    notify(event)
    try:
        with transaction.atomic():
            _handle(event)
    except OperationalError:
        raise
    except Exception as error:
        logger.exception("Event %s could not be handled", event.pk)
        detail = f"The watchdog could not handle it: {type(error).__name__}. Its log has the details."
        report(Trouble.of_job(IncidentCause.FAILED, event.job, f"raised {event.type}", detail, event.run))


def _handle(event: Event) -> None:
    job, run = event.job, event.run
    if event.type == EventType.JOB_BROKEN:
        detail = f"{event.detail} It will not run again until someone enables it."
        report(Trouble.of_job(IncidentCause.BROKEN, job, "is BROKEN", detail, run))
        remember_broken(job)
    elif run and event.type == EventType.JOB_MISSED:
        _missed(job, run, event.at)
    elif run and event.type == EventType.JOB_SCH_LIM_REACHED:
        report(Trouble.of_job(IncidentCause.LATE, job, "was skipped", run.error, run))
    elif run and event.type == EventType.JOB_CHAIN_STALLED:
        _stall(event, run)
    elif run and (event.type == EventType.JOB_STEP_FAILED or (event.type in _RUN_ENDINGS and run.is_alarming)):
        _failure(job, run)
    elif run and event.type in _RUN_ENDINGS and run.went_well:
        resolve_made_good(run, job.incidents.all())


def _missed(job: Job, run: Run, raised_at: datetime) -> None:
    if run.cause == Cause.SCHEDULE and job.enabled and not job.spec.alert_on_missed:
        return
    # The gap on which a job ends is raised twice.
    if run.incidents.exists() or _waits_with_others(job, run, raised_at):
        return
    detail = run.error
    if run.missed_count > 1 and run.missed_until:
        first, last = job.on_clock(run.due_at), job.on_clock(run.missed_until)
        detail += f" {run.missed_count:,} due times had no run, from {first} to {last}."
    if run.cause == Cause.SCHEDULE and job.runs.active().filter(status=Status.RUNNING, pk__lt=run.pk).exists():
        detail += " If the job is meant to outlast its interval, set alert_on_missed to false."
    report(Trouble.of_job(IncidentCause.MISSED, job, "missed its run", detail, run))


def _waits_with_others(job: Job, gap: Run, raised_at: datetime) -> bool:
    """A hold, the pause or a missing worker is one incident, and not one for each job that it keeps waiting."""
    if not (waiting := job.runs.not_started().filter(has_turn=True).defer("snapshot").first()):
        return False
    # One that is newer than the gap did not cause it. But under the pause, no time of the gap would have run anyway.
    is_cause = waiting.pk < gap.pk
    if waiting.status != Status.READY:
        return is_cause and bool(waiting.held_by)
    return _is_paused_since(raised_at) or (is_cause and waiting.queue not in engine_health().queues)


def _is_paused_since(moment: datetime) -> bool:
    """A pause is no excuse for what was missed before it."""
    if not limits_now().is_paused:
        return False
    settings = singleton(SCHEDULER)
    return not (settings and settings.audit.filter(at__gt=moment, differences__has_key="paused").exists())


def _stall(event: Event, run: Run) -> None:
    """Each stall is an incident of its own, so that one after a repair is told at once too."""
    _replace_stalls(event.job, run)
    subject = str(run.job_id) if event.job.parallel else f"{run.job_id}:{event.pk}"
    where = f" in the nested chain {run.step_name}" if run.step_name else ""
    title = f"{event.job} has stalled{where}"
    detail = f"{event.detail} Repair or stop the run. Until then the job's due times are missed."
    report(Trouble(IncidentCause.STALLED, title, detail, subject, job=event.job, run=run))


def _replace_stalls(job: Job, run: Run) -> None:
    """A stall's incident lasts until a run goes well, or until newer trouble takes its place."""
    for incident in job.incidents.open().filter(cause=IncidentCause.STALLED).select_for_update():
        if incident.run == run or not (incident.run and incident.run.is_stalled):
            resolve(incident, f"Run {run.pk} has had newer trouble.", quietly=True)


def _failure(job: Job, run: Run) -> None:
    """A chain that goes on after a step failed has been told of. That it ends badly for that step is no news."""
    failed = job.incidents.open().filter(cause=IncidentCause.FAILED)
    if run.with_errors and failed.filter(run__parent=run).exists():
        return
    if not run.end_reason and failed.filter(run__in=run.steps_at_fault()).exists():
        return
    needed = 1 if failed.exists() else failures_to_alert(job)
    if needed > 1 and not ends_streak(run, needed):
        return
    _replace_stalls(job, run)
    what = f"step {run.step_name} {run.what_happened}" if run.step_name else run.what_happened
    detail = f"Step {run.step_name} {run.what_happened}: {run.error}" if run.step_name else run.error
    report(Trouble.of_job(IncidentCause.FAILED, job, what, detail, run, times=needed))


def failures_to_alert(job: Job) -> int:
    """One whose schedule is over will never reach a higher count."""
    return (
        1 if job.ended_as or job.definition.archived_at else job.definition.stored_spec.get("alert_after_failures", 1)
    )


def ends_streak(run: Run, length: int) -> bool:
    """Whether that many runs have failed in a row, if this one does. A stop by hand neither counts nor interrupts."""
    while run.parent:
        run = run.parent
    ended = Run.objects.own().filter(job=run.job_id, pk__lt=run.pk, ended_at__isnull=False)
    judged = ended.exclude(Q(status__in=[Status.MISSED, Status.SKIPPED]) | Q(end_reason=EndReason.STOP)).order_by("-pk")
    earlier = judged.only("status", "with_errors", "end_reason")[: length - 1]
    return sum(each.is_alarming for each in earlier) == length - 1
