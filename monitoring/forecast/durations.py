"""How long runs are expected to take, for many at once, from their jobs' histories."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import accumulate
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from jobs.history import latest_of_each
from jobs.models import Run
from jobs.models.run import RunQuerySet
from jobs.retention.models import DailySummary
from monitoring.forecast.usual import LATEST, Expectation, Sample, expect, place_at_month_end

# Five of each weekday, and every day of the month.
RECENT_DAYS = 35
# The same month-end of last year is within it.
MONTH_ENDS_DAYS = 370
# SQLite takes at most 1,000 terms in one condition.
_JOBS_AT_ONCE = 250
_STEPS_WORTH_KEEPING, _CHAINS_KEPT = 50, 30

# The names of the steps that lead to a step, through nested chains, and its own. A job's own run has none.
StepPath = tuple[str, ...]
# From the run of a chain to its job, its day and its path.
_Chains = dict[int, tuple[int, date, StepPath]]


def day_of(moment: datetime | None) -> date:
    """As the daily summaries count days."""
    return timezone.localdate(moment, timezone.get_default_timezone())


def durations(runs: Sequence[Run]) -> dict[int, Expectation]:
    """By run id, for runs of jobs and of steps. One without history is left out."""
    history = History.of_jobs({run.job_id for run in runs}, with_steps_of={run.job_id for run in runs if run.parent_id})
    places = _places(runs)
    found = {run.pk: history.expect(run.job_id, *places[run.pk]) for run in runs}
    return {pk: expected for pk, expected in found.items() if expected}


def _places(runs: Sequence[Run]) -> dict[int, tuple[date, StepPath]]:
    """The day on which each one's outermost run started, and its path in that."""
    known = {run.pk: run for run in runs}
    while missing := {run.parent_id for run in known.values() if run.parent_id} - known.keys():
        found = Run.objects.only("parent", "step_name", "started_at").in_bulk(missing)
        known |= {pk: found.get(pk) or Run(pk=pk) for pk in missing}

    def place(run: Run) -> tuple[date, StepPath]:
        if not run.parent_id:
            return day_of(run.started_at), ()
        day, path = place(known[run.parent_id])
        return day, (*path, run.step_name)

    return {run.pk: place(run) for run in runs}


@dataclass
class Steps:
    """How the steps of one job went in some of its runs."""

    samples: dict[StepPath, list[Sample]] = field(default_factory=lambda: defaultdict(list))
    # The most steps of a chain that ran at once.
    widths: dict[StepPath, int] = field(default_factory=lambda: defaultdict(int))
    _expected: dict[tuple[date, StepPath], Expectation | None] = field(default_factory=dict)

    def expect(self, day: date, path: StepPath) -> Expectation | None:
        if (day, path) not in self._expected:
            self._expected[day, path] = expect(day, self.samples.get(path, ()))
        return self._expected[day, path]


# Of large chains, by the runs that they were read from. A page asks for them every few seconds.
_kept: dict[frozenset[tuple[int, date]], Steps] = {}


@dataclass
class History:
    runs: dict[int, list[Sample]] = field(default_factory=lambda: defaultdict(list))
    days: dict[int, list[Sample]] = field(default_factory=lambda: defaultdict(list))
    steps: dict[int, Steps] = field(default_factory=lambda: defaultdict(Steps))

    def expect(self, job_id: int, day: date, path: StepPath = ()) -> Expectation | None:
        return self.steps[job_id].expect(day, path) if path else expect(day, self.runs[job_id], self.days[job_id])

    @classmethod
    def of_jobs(cls, job_ids: Collection[int], with_steps_of: Collection[int] = ()) -> History:
        history, ordered = cls(), sorted(job_ids)
        for first in range(0, len(ordered), _JOBS_AT_ONCE):
            history._read(ordered[first : first + _JOBS_AT_ONCE], with_steps_of)
        return history

    def _read(self, job_ids: list[int], with_steps_of: Collection[int]) -> None:
        today, roots = day_of(None), defaultdict[int, dict[int, date]](dict)
        for pk, job, started, ended in _latest_good_runs(job_ids):
            seconds = max((ended - started).total_seconds(), 0)
            self.runs[job].append(Sample(day := day_of(started), seconds, seconds))
            roots[job][pk] = day
        for job, day, count, total, longest, last_run in _summaries(job_ids, today):
            self.days[job].append(Sample(day, total / count, longest))
            if job in with_steps_of and _is_like(day, today):
                roots[job][last_run] = day
        keys = {job: frozenset(runs.items()) for job, runs in roots.items() if job in with_steps_of}
        self.steps |= {job: known for job, key in keys.items() if (known := _kept.get(key))}
        unread = [job for job in keys if job not in self.steps]
        chains: _Chains = {pk: (job, day, ()) for job in unread for pk, day in keys[job]}
        while chains:
            chains = self._read_steps(chains)
        for job in (job for job in unread if len(self.steps[job].samples) >= _STEPS_WORTH_KEEPING):
            if len(_kept) >= _CHAINS_KEPT:
                _kept.clear()
            _kept[keys[job]] = self.steps[job]

    def _read_steps(self, chains: _Chains) -> _Chains:
        """Gives back the runs of the chains that were nested in these."""
        # Steps that were skipped or marked have no attempt.
        steps = went_well(Run.objects.filter(parent__in=chains, superseded=0, attempt__gt=0)).order_by("-parent")
        nested, changes = {}, defaultdict[int, list[tuple[datetime, int]]](list)
        rows: Iterable[Any] = steps.values_list("pk", "parent", "step_name", "started_at", "ended_at", "chain_run")
        for pk, parent, name, started, ended, is_chain in rows:
            job, day, path = chains[parent]
            seconds = max((ended - started).total_seconds(), 0)
            self.steps[job].samples[(*path, name)].append(Sample(day, seconds, seconds))
            changes[parent] += [(started, 1), (ended, -1)]
            if is_chain:
                nested[pk] = (job, day, (*path, name))
        for parent, of_run in changes.items():
            job, _, path = chains[parent]
            widths = self.steps[job].widths
            widths[path] = max(widths[path], *accumulate(change for _, change in sorted(of_run)))
        return nested


def went_well(runs: RunQuerySet) -> RunQuerySet:
    return runs.that_went_well().filter(started_at__isnull=False, ended_at__isnull=False)


def _latest_good_runs(job_ids: list[int]) -> list[tuple[int, int, datetime, datetime]]:
    good: QuerySet[Any] = latest_of_each(went_well(Run.objects.own()), job_ids, LATEST)
    return sorted(good.values_list("pk", "job", "started_at", "ended_at"), reverse=True)


def _summaries(job_ids: list[int], today: date) -> list[tuple[int, date, int, float, float, int]]:
    days = [today - timedelta(days=ago) for ago in range(RECENT_DAYS + 1)]
    # A run that began yesterday may still be going.
    if place_at_month_end(today) or place_at_month_end(days[1]):
        earlier = (today - timedelta(days=ago) for ago in range(RECENT_DAYS + 1, MONTH_ENDS_DAYS))
        days += filter(place_at_month_end, earlier)
    rows: QuerySet[Any] = DailySummary.objects.filter(job__in=job_ids, day__in=days, went_well__gt=0)
    return list(
        rows.order_by("job", "-day").values_list(
            "job", "day", "went_well", "total_seconds", "longest_seconds", "last_run_id"
        )
    )


def _is_like(day: date, today: date) -> bool:
    """Steps have no summaries, so they are read from the runs of such days, as long as those are kept."""
    ago = (today - day).days
    return ago <= RECENT_DAYS and (ago % 7 in (0, 1) or bool(place_at_month_end(day) and place_at_month_end(today)))
