"""Opens and resolves incidents, inside the caller's transaction."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from django.db import connection, transaction

from jobs.engine.batches import Statement, execute
from jobs.models import Job, Run
from monitoring.models import Incident, IncidentCause
from monitoring.spacing import ACKNOWLEDGEMENT_HOLDS, next_telling, relapse_period
from schedulerweb.core import clock
from schedulerweb.core.text import printable

# On SQLite no run can start or end while a transaction of ours is open.
TURN_SECONDS = 0.03
_PAUSE_SECONDS = 0.005


@dataclass(frozen=True)
class Trouble:
    cause: IncidentCause
    title: str
    detail: str
    # Tells it from other trouble with the same cause.
    subject: str = ""
    namespace: str = ""
    url: str = ""
    job: Job | None = None
    run: Run | None = None
    # For a Condition: without it, this is enough to keep an incident open, but not to open one.
    opens: bool = True
    # When it happened, if not just now, and how often.
    at: datetime | None = None
    times: int = 1

    @classmethod
    def of_job(
        cls, cause: IncidentCause, job: Job, what_happened: str, detail: str, run: Run | None = None, **more: Any
    ) -> Self:
        return cls(cause, f"{job} {what_happened}", detail, str(job.pk), job=job, run=run, **more)

    @property
    def key(self) -> str:
        return f"{self.cause}:{self.subject}"


def report(trouble: Trouble, *, lasts: bool = False) -> Incident:
    now = clock.now()
    incident = Incident.objects.select_for_update().filter(key=trouble.key).order_by("-pk").first()
    if incident is None or _is_history(incident, now):
        incident = Incident(key=trouble.key, cause=trouble.cause, job=trouble.job, namespace=trouble.namespace)
    incident.title, incident.detail, incident.url = printable(trouble.title), printable(trouble.detail), trouble.url
    incident.run, incident.last_seen_at, incident.lasts = trouble.run, trouble.at or now, lasts
    incident.count += trouble.times
    if incident.acknowledged_at and (incident.resolved_at or now - incident.acknowledged_at > ACKNOWLEDGEMENT_HOLDS):
        incident.acknowledged_at, incident.acknowledged_by = None, ""
    incident.resolved_at, incident.resolution = None, ""
    return saved(incident)


def _is_history(incident: Incident, now: datetime) -> bool:
    """Not while its recovery is still to be told, which must never follow a newer alert."""
    if not incident.resolved_at or incident.tell_at:
        return False
    return now - incident.resolved_at > relapse_period(incident)


def resolve(incident: Incident, resolution: str, *, quietly: bool = False) -> None:
    incident.resolved_at, incident.resolution = clock.now(), resolution
    incident.told_resolved |= quietly or incident.told_at is None
    saved(incident)


def saved(incident: Incident) -> Incident:
    incident.tell_at = next_telling(incident)
    incident.save()
    return incident


@contextmanager
def watchdogs_turn() -> Iterator[None]:
    """A transaction. Watchdogs take turns, so what one reads in it no other is changing. Lock no job in it."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            execute(Statement("SELECT pg_advisory_xact_lock(hashtext('schedulerweb.incidents'))"))
        yield


def in_short_turns[T](items: Iterable[T], work: Callable[[T], object]) -> None:
    """The items were read before the turn, so `work` must check that another watchdog has not done it."""
    waiting = deque(items)
    while waiting:
        with watchdogs_turn():
            ends_at = time.monotonic() + TURN_SECONDS
            work(waiting.popleft())
            while waiting and time.monotonic() < ends_at:
                work(waiting.popleft())
        if waiting:
            time.sleep(_PAUSE_SECONDS)  # Or we would have the lock again before its next waiter has woken.
