"""Finds and reports runs."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import cache
from itertools import batched
from typing import Any, NamedTuple

from django.db.models import BooleanField, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.expressions import RawSQL
from django.db.models.lookups import In
from django.utils import timezone

from jobs.engine.claim import limit_in_the_way
from jobs.engine.presence import Health
from jobs.models import ChainState, Hold, Job, Run, Status
from schedulerweb.core.access import Actor
from schedulerweb.core.batches import QUERY_BATCH
from schedulerweb.core.errors import NotFound

STRIP_LENGTH = 12


def of_jobs(jobs: QuerySet[Job], *, by_index: bool = True) -> Q:
    """Without the index, another condition leads the search, and no job's whole history is read."""
    return Q(job__in=jobs) if by_index else Q(In(F("job") + 0, jobs.values("pk")))


def visible_runs(actor: Actor, *, by_index: bool = True) -> QuerySet[Run]:
    """Newest first. Jobs come by a second query, as a join tempts the planner to sort the whole history."""
    runs = Run.objects.order_by("-pk").prefetch_related("job__definition")
    jobs = actor.visible(Job.objects.all(), "definition__namespace")
    return runs if actor.everywhere else runs.filter(of_jobs(jobs, by_index=by_index))


def find_run(actor: Actor, run_id: int) -> Run:
    runs = actor.visible(Run.objects.select_related("job__definition"), "job__definition__namespace")
    if run := runs.filter(pk=run_id).first():
        return run
    raise NotFound(f"There is no run {run_id}.")


def latest_of_each(runs: QuerySet[Run], job_ids: Collection[int], count: int) -> QuerySet[Run]:
    """Each job's latest `count` of `runs`, in two queries however long the histories are. For a few hundred jobs."""
    oldest = runs.filter(job=OuterRef("pk")).order_by("-pk").values("pk")[count - 1 : count]
    bounds = list(Job.objects.filter(pk__in=job_ids).values_list("pk", Subquery(oldest)))
    # As text, since building so many Q objects takes longer than the query.
    wanted = " OR ".join(["(jobs_run.job_id = %s AND jobs_run.id >= %s)"] * len(bounds))
    values = [value or 0 for pair in bounds for value in pair]
    return runs.filter(RawSQL(wanted, values, BooleanField())) if bounds else runs.none()


class RecentRun(NamedTuple):
    id: int
    due_at: datetime
    verdict: str


def recent_runs(jobs: Sequence[Job]) -> dict[int, list[RecentRun]]:
    """Each job's latest few runs, oldest first. Not as models, since a list shows hundreds."""
    recent: dict[int, list[RecentRun]] = {job.pk: [] for job in jobs}
    fields = ("status", "chain_state", "held_by", "with_errors", "end_reason")

    @cache
    def verdict(*values: Any) -> str:
        return Run(**dict(zip(fields, values, strict=True))).verdict

    rows = latest_of_each(Run.objects.own(), recent, STRIP_LENGTH).values_list("pk", "job", "due_at", *fields)
    for run_id, job_id, due_at, *values in sorted(rows):
        recent[job_id].append(RecentRun(run_id, due_at, verdict(*values)))
    return recent


def why_waiting(run: Run, health: Health) -> str:
    if run.chain_state == ChainState.PAUSED_BEFORE:
        return "Paused before it runs, until someone releases it."
    if run.parent_id and run.not_before and not (run.attempt or run.held_by):
        return f"Waits until {timezone.localtime(run.not_before):%Y-%m-%d %H:%M:%S}, as its rule asks."
    if run.status == Status.QUEUED:
        return "Waits for an earlier run of this job to end."
    if run.status == Status.WAITING and (hold := Hold.objects.filter(key=run.held_by).first()):
        return f"Held: {hold.reason}"
    if run.status == Status.WAITING and run.not_before:
        return f"Waits until {timezone.localtime(run.not_before):%Y-%m-%d %H:%M:%S} for attempt {run.attempt + 1}."
    if run.status in (Status.READY, Status.WAITING):
        no_worker = "" if run.queue in health.queues else f"No worker serves the queue '{run.queue}'."
        return limit_in_the_way(run) or no_worker or "Waits for a free slot."
    return run.waiting_reason


def run_report(run: Run) -> dict[str, Any]:
    """For the CLI and the API, with Oracle's names."""
    zone = timezone.get_current_timezone()

    def local(moment: datetime | None) -> str | None:
        return moment.astimezone(zone).isoformat() if moment else None

    return {
        "id": run.pk,
        "namespace": run.job.namespace,
        "job_name": run.job.definition.name,
        "step_name": run.step_name or None,
        "parent_id": run.parent_id,
        "status": run.status,
        "stalled": run.is_stalled,
        "with_errors": run.with_errors,
        "error_code": run.error_code,
        "error": run.error,
        "end_reason": run.end_reason or None,
        "cause": run.cause,
        "requested_by": run.requested_by or None,
        "req_start_date": local(run.due_at),
        "actual_start_date": local(run.started_at),
        "end_date": local(run.ended_at),
        "run_duration": run.duration and run.duration.total_seconds(),
        "outputs": run.outputs or {},
        "attempts": run.attempt,
        "worker": run.worker_name or None,
        "missed_count": run.missed_count,
        "missed_until": local(run.missed_until),
    }


def run_reports(runs: QuerySet[Run]) -> Iterator[dict[str, Any]]:
    """Of any number of runs, in little memory. Each job is read once, and only for its name."""
    named = Job.objects.select_related("definition").only("definition__namespace", "definition__name")
    jobs: dict[int, Job] = {}
    rows = runs.prefetch_related(None).defer("snapshot", "parameters").iterator(QUERY_BATCH)
    for batch in batched(rows, QUERY_BATCH, strict=False):
        jobs |= named.in_bulk({run.job_id for run in batch} - jobs.keys())
        for run in batch:
            run.job = jobs[run.job_id]
            yield run_report(run)
