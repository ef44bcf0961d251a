"""The duty that summarises runs and purges what has expired, a short transaction at a time."""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from jobs.models import Event, EventType, Job, Process
from jobs.retention.models import DailySummary, Progress, Remaining
from jobs.retention.policy import Cutoffs, RetentionSpec, days_kept, retention_settings
from jobs.retention.removal import BATCH, oldest_of_latest, own_runs, remove_batch
from jobs.retention.resting import rest
from jobs.retention.summaries import UNTIL_NEWER_RUNS, summarise
from schedulerweb.core import clock
from schedulerweb.core.models import Definition

ROUND_SECONDS = 900
TRANSACTION_SECONDS = 0.02
SUMMARIES_AT_ONCE = 1000
PROCESS_HISTORY = timedelta(days=7)
LOOK_AGAIN = timedelta(days=1)


class Housekeeper:
    def __init__(self) -> None:
        self._round: Iterator[None] | None = None

    def keep_house(self) -> float | None:
        """One step. It then rests longer than that took, so the database is mostly free for due jobs."""
        steps, self._round, started = self._round or one_round(), None, time.monotonic()
        for _ in steps:
            self._round = steps
            return rest(max((time.monotonic() - started) * 2, 0.02))
        return None


def one_round() -> Iterator[None]:
    yield from summarise()
    now, settings = clock.now(), retention_settings()
    for job_class in (None, *Definition.objects.filter(kind="job_class")):
        cutoffs = Cutoffs.of(now, *days_kept(job_class, settings))
        of_class = DailySummary.objects.filter(job__in=Job.objects.filter(job_class=job_class).values("pk"))
        for remaining, cutoff in ((Remaining.ALL, cutoffs.usual), (Remaining.WENT_WRONG, cutoffs.went_wrong)):
            due = of_class.filter(remaining=remaining, last_ended_at__lt=cutoff).exclude(kept_until__gt=now)
            while found := sorted(due.values_list("job", "pk")[:SUMMARIES_AT_ONCE], reverse=True):
                while found:
                    _purge_for_a_moment(found, now)
                    yield
                if not _is_unchanged(job_class, settings):
                    return
    yield from purge_other_rows(now - timedelta(days=settings.log_history))


def _is_unchanged(job_class: Definition | None, settings: RetentionSpec) -> bool:
    current = job_class and Definition.objects.get(pk=job_class.pk)
    return days_kept(current, retention_settings()) == days_kept(job_class, settings)


@transaction.atomic
def _purge_for_a_moment(found: list[tuple[int, int]], now: datetime) -> None:
    """Takes the summaries that it finishes off the end of `found`, so jobs are locked in ascending order."""
    Progress.lock()
    # Read for each transaction: a purge of hours must heed a retention that was lengthened meanwhile.
    settings, deadline = retention_settings(), time.monotonic() + TRANSACTION_SECONDS
    while found:
        summary = DailySummary.objects.get(pk=found[-1][1])
        job_class = Definition.objects.filter(jobs_of_class=summary.job_id).first()
        if _purge_day(summary, Cutoffs.of(now, *days_kept(job_class, settings)), now):
            found.pop()
        if time.monotonic() > deadline:
            return


def _purge_day(summary: DailySummary, cutoffs: Cutoffs, now: datetime) -> bool:
    """One batch. Says whether the day is done with for now."""
    if summary.last_ended_at >= cutoffs.usual:
        return True
    job, first, last = summary.job_id, summary.first_run_id, summary.last_run_id
    reached = remove_batch(job, cutoffs, max(summary.purged_to, first - 1), last).reached
    summary.purged_to, summary.kept_until = reached or 0, None
    if not reached:
        # Runs of other days can lie between its ids; those that ended later are not its concern.
        left = own_runs(job).filter(pk__range=(first, last)).exclude(ended_at__gt=summary.last_ended_at)
        spared = left.filter(cutoffs.expired | Q(ended_at=None)).order_by("pk").values_list("pk", flat=True).first()
        if spared:
            summary.kept_until = UNTIL_NEWER_RUNS if spared >= oldest_of_latest(job) else now + LOOK_AGAIN
        else:
            summary.remaining = Remaining.WENT_WRONG if left.exists() else Remaining.NONE
    summary.save(update_fields=["purged_to", "kept_until", "remaining"])
    return not reached


def purge_other_rows(before: datetime) -> Iterator[None]:
    # The page of a BROKEN job says why from its event.
    handled = Event.objects.filter(alerts_pending=False, triggers_pending=False)
    yield from _purge_oldest(handled.exclude(type=EventType.JOB_BROKEN, job__ended_as="BROKEN"), "at", before)
    silent_since = clock.now() - PROCESS_HISTORY
    yield from _purge_oldest(Process.objects.filter(heartbeat_at__lt=silent_since), "heartbeat_at", silent_since)


def _purge_oldest(rows: QuerySet[Any], time_field: str, before: datetime) -> Iterator[None]:
    """For a table whose ids grow with time. It stops at the first row that is kept, so it needs no index."""
    oldest = rows.order_by("pk").values_list("pk", time_field)
    while ids := [pk for pk, _ in takewhile(lambda row: row[1] < before, oldest[:BATCH])]:
        with transaction.atomic():
            rows.filter(pk__in=ids).delete()
        yield
