"""Prometheus metrics, of what the token's user may see. All are read from the database, so any web process agrees."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db.models import Case, Count, Min, OuterRef, Q, QuerySet, Subquery, TextField, Value, When
from django.db.models.functions import Cast, Concat
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from jobs.models import Job, Process, ProcessRole, Run, Status
from monitoring.forecast.durations import went_well
from monitoring.forecast.rivals import limits_now
from monitoring.models import Incident
from monitoring.times import Epoch
from schedulerweb.core import clock
from schedulerweb.core.access import Actor
from schedulerweb.core.accounts.tokens import actor_for_token
from schedulerweb.core.errors import Unauthorized

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
_OF_JOBS = {
    "job_enabled": "1 if the job is enabled.",
    "job_in_trouble": "1 if a run went wrong, and none has gone well since.",
    "job_runs_total": "Runs since the job was last enabled.",
    "job_failures_total": "Failed runs since the job was last enabled.",
    "job_next_run_timestamp_seconds": "When the job is next due.",
    "job_last_success_timestamp_seconds": "When its last good run ended.",
    "job_last_success_duration_seconds": "How long its last good run took.",
}


@login_not_required
@require_safe
def scrape(request: HttpRequest) -> HttpResponse:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    try:
        if scheme.lower() != "bearer" or not (actor := actor_for_token(token.strip())):
            raise Unauthorized("Send a valid token as 'Authorization: Bearer TOKEN'.")
    except Unauthorized as error:
        return HttpResponse(f"{error}\n", "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
    metrics = _Collector(actor, request.GET.get("per_job") != "false").collect()
    return HttpResponse("".join(metrics), "text/plain; version=0.0.4; charset=utf-8")


def _labelled(names: tuple[str, ...], key: tuple[str, ...]) -> str:
    pairs = (f'{name}="{value.translate(_ESCAPES)}"' for name, value in sorted(zip(names, key, strict=True)))
    return f"{{{','.join(pairs)}}}" if names else ""


def _family(name: str, meaning: str, samples: Iterable[str]) -> str:
    """Written here, since prometheus_client takes most of a second over the series of 10,000 jobs."""
    name, kind = f"schedulerweb_{name}", "counter" if name.endswith("_total") else "gauge"
    return f"\n{name}".join([f"# HELP {name} {meaning}\n# TYPE {name} {kind}", *samples]) + "\n"


def _metric(name: str, meaning: str, labels: tuple[str, ...], values: Mapping[tuple[Any, ...], float]) -> str:
    return _family(name, meaning, (f"{_labelled(labels, key)} {value}" for key, value in values.items()))


@dataclass
class _Collector:
    actor: Actor
    per_job: bool

    def collect(self) -> Iterator[str]:
        yield from self._engine()
        yield from self._namespaces()
        jobs: QuerySet[Any] = self.actor.visible(Job.objects.current().with_state(), "definition__namespace")
        rows = list(jobs.values_list("definition__namespace", "state", *(_job_columns() if self.per_job else ())))
        yield _metric("jobs", "Jobs by state.", ("namespace", "state"), Counter(row[:2] for row in rows))
        if self.per_job:
            yield from _of_each_job(rows)

    def _engine(self) -> Iterator[str]:
        alive = list(Process.objects.alive().values_list("role", "queues", "slots"))
        processes = {(role,): sum(each[0] == role for each in alive) for role in ProcessRole.values}
        yield _metric("processes", "Processes that are alive.", ("role",), processes)
        slots = Counter[tuple[str]]()
        for _, queues, count in alive:
            slots.update({(queue,): count for queue in queues})
        yield _metric("worker_slots", "Slots of the workers that serve the queue.", ("queue",), slots)
        yield _metric("paused", "1 while the scheduler is paused.", (), {(): int(limits_now().is_paused)})

    def _namespaces(self) -> Iterator[str]:
        now = clock.now()
        due = self.actor.visible(Job.objects.due(now), "definition__namespace")
        overdue = due.values_list("next_run_at", flat=True).first()
        lag = (now - overdue).total_seconds() if overdue else 0
        yield _metric("dispatch_lag_seconds", "How long the most overdue job has been due.", (), {(): lag})
        active = self.actor.visible(Run.objects.active(), "job__definition__namespace")
        groups = active.values_list("job__definition__namespace", "queue", "status").annotate(
            Count("pk"), Min("due_at")
        )
        counts = {row[:3]: row[3] for row in groups}
        yield _metric("active_runs", "Runs and steps that have not ended.", ("namespace", "queue", "status"), counts)
        waits = {row[:2]: (now - row[4]).total_seconds() for row in groups if row[2] == Status.READY}
        meaning = "How long ago the oldest run that is ready to start was due."
        yield _metric("oldest_ready_run_seconds", meaning, ("namespace", "queue"), waits)
        incidents = Incident.objects.open().visible_to(self.actor)
        rows = incidents.values_list("job__definition__namespace", "namespace", "cause")
        by_cause = Counter((of_job or own, cause) for of_job, own, cause in rows)
        yield _metric("open_incidents", "Incidents that are open.", ("namespace", "cause"), by_cause)


def _job_columns() -> list[Any]:
    """Times are text already: Django would convert each number, and Python is slow to write floats."""
    good = went_well(Run.objects.own()).filter(job=OuterRef("pk")).order_by("-pk")
    # Together, so that one look into each job's history gives both.
    times = Concat(Epoch("started_at"), Value(" "), Epoch("ended_at"), output_field=TextField())
    flags = [Case(When(Q((name, True)), then=Value("1")), default=Value("0")) for name in ("enabled", "troubled")]
    due = Cast(Epoch("next_run_at"), TextField())
    return ["definition__name", *flags, "run_count", "failure_count", due, Subquery(good.values(times=times)[:1])]


def _of_each_job(rows: list[tuple[Any, ...]]) -> Iterator[str]:
    labels, values = [], []
    for namespace, _, name, enabled, troubled, runs, failures, due, last_good in rows:
        started, _, ended = (last_good or "").partition(" ")
        took = ended and f"{float(ended) - float(started):.3f}"
        labels.append(f'{{job_name="{name}",namespace="{namespace}"}} ')  # A name holds nothing that needs escaping.
        values.append((enabled, troubled, str(runs), str(failures), due, ended, took))
    for column, (name, meaning) in enumerate(_OF_JOBS.items()):
        texts = map(itemgetter(column), values)
        yield _family(name, meaning, [label + text for label, text in zip(labels, texts, strict=True) if text])
