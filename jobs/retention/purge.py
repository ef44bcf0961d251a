"""Purging on request, like Oracle's PURGE_LOG."""

import time
from collections.abc import Sequence
from typing import Annotated

from django.db import transaction
from django.db.models import Q
from pydantic import Field

from jobs.kind import JOB
from jobs.models import Job
from jobs.retention.housekeeping import purge_other_rows
from jobs.retention.models import Progress
from jobs.retention.policy import Cutoffs, days_kept, retention_settings
from jobs.retention.removal import next_batch, remove_batch
from jobs.retention.resting import rest
from jobs.retention.summaries import counted_to, summarise
from schedulerweb.core import clock
from schedulerweb.core.access import Actor
from schedulerweb.core.definitions.catalog import find_definition
from schedulerweb.core.definitions.kinds import KINDS
from schedulerweb.core.definitions.spec import Spec
from schedulerweb.core.models import Definition, Role

# Between transactions, so that a waiting dispatcher gets its turn.
PAUSE_SECONDS = 0.005
DaysOrNone = Annotated[int, Field(ge=0, le=36_500)] | None


class Purge(Spec):
    log_history: DaysOrNone = Field(
        default=None, description="Keep only this many days, of all runs; 0 keeps none. Default: the retention."
    )
    failed_log_history: DaysOrNone = Field(default=None, description="But this many of runs that went wrong.")
    job: list[str] = Field(default=[], max_length=1000, description="Only this job's runs.")
    job_class: list[str] = Field(default=[], max_length=1000, description="Only the runs of this class's jobs.")


def _jobs(actor: Actor, named: Sequence[Definition], classes: Sequence[Definition]) -> list[tuple[int, int | None]]:
    if classes or not named:
        actor.require_admin()
    for definition in named:
        actor.require(Role.ADMIN, definition.namespace_id)
    chosen = Q(pk__in=[each.pk for each in named]) | Q(job_class__in=classes) if named or classes else Q()
    return list(Job.objects.filter(chosen).order_by("pk").values_list("pk", "job_class"))


def purge(actor: Actor, order: Purge, *, dry_run: bool = False) -> int:
    """Returns how many runs it removed, or would remove. It keeps whatever the retention always keeps."""
    named = [find_definition(actor, JOB, name, or_dropped=True) for name in order.job]
    classes = [find_definition(actor, KINDS["job_class"], name) for name in order.job_class]
    jobs = _jobs(actor, named, classes)
    for _ in summarise():
        time.sleep(rest(PAUSE_SECONDS))
    now, settings, last, removed = clock.now(), retention_settings(), counted_to(), 0
    all_classes = Definition.objects.filter(kind="job_class").in_bulk()
    for job, job_class in jobs:
        days, failed_days = days_kept(all_classes.get(job_class), settings)
        if order.log_history is not None:
            days = failed_days = order.log_history
        failed_days = failed_days if order.failed_log_history is None else order.failed_log_history
        removed += _purge_job(job, Cutoffs.of(now, days, failed_days), last, dry_run)
    if not dry_run:
        note = f"Removed {removed} runs" + f", keeping {order.log_history} days" * (order.log_history is not None)
        subjects: list[Definition | str] = [*named, *classes]
        with transaction.atomic():
            for subject in subjects or ["history"]:
                actor.audit("purge", subject, note)
    if not (dry_run or named or classes):
        days = settings.log_history if order.log_history is None else order.log_history
        for _ in purge_other_rows(Cutoffs.of(now, days, days).usual):
            time.sleep(rest(PAUSE_SECONDS))
    return removed


def _purge_job(job: int, cutoffs: Cutoffs, last: int, dry_run: bool) -> int:
    removed, after = 0, 0
    while True:
        # Kept runs are passed over outside the transaction.
        batch = next_batch(job, cutoffs, after, last)
        if batch.removable and not dry_run:
            with transaction.atomic():
                Progress.lock()
                removed += len(remove_batch(job, cutoffs, batch.removable[0] - 1, batch.removable[-1]).removable)
            time.sleep(rest(PAUSE_SECONDS))
        else:
            removed += len(batch.removable)
        if batch.reached is None:
            return removed
        after = batch.reached
