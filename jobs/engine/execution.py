"""One attempt in one slot: what an action sees of its run, and how it is stopped."""

import json
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from django.db import connection

from jobs.actions.base import ActionFailed, Argument, Held, Outcome
from jobs.calendar import find_zone, in_zone
from jobs.engine.guardian import Guardian
from jobs.logs import LogBatch, LogWriter
from jobs.models import EndReason, Status
from schedulerweb.core import clock
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.durations import write_duration
from schedulerweb.core.models import Definition

if TYPE_CHECKING:
    from jobs.spec import Snapshot

logger = logging.getLogger(__name__)

# Oracle's numbers for a cancelled operation and for a shutdown.
CANCELLED, SHUT_DOWN = 1013, 1014
# A scheduled run is made and claimed this early, and waits in its slot, so that it starts on the dot.
HEAD_START = timedelta(milliseconds=40)


def stopped(message: str, reason: EndReason = EndReason.STOP) -> Outcome:
    return Outcome(Status.STOPPED, CANCELLED if reason == EndReason.STOP else SHUT_DOWN, message, end_reason=reason)


def lost(why: str) -> Outcome:
    return stopped(f"Lost, outcome unknown: {why}.", EndReason.LOST)


def timed_out(after: timedelta) -> Outcome:
    return Outcome(Status.FAILED, CANCELLED, f"Timed out after {write_duration(after)}.", end_reason=EndReason.TIMEOUT)


@dataclass(frozen=True)
class Claim:
    run_id: int
    job_id: int
    attempt: int
    due_at: datetime
    snapshot_json: str
    parameters_json: str | None = None
    job_is_watched: bool = False
    parent_id: int | None = None


@dataclass(frozen=True)
class Result:
    run_id: int
    job_id: int
    attempt: int
    outcome: Outcome
    ended_at: datetime
    log: LogBatch | None = None
    outputs: dict[str, Any] | None = None
    parent_id: int | None = None


class Execution:
    snapshot: Snapshot
    arguments: list[Argument]
    # Where the action's bare names are looked up: the job's namespace, or its program's.
    namespace: str

    def __init__(self, claim: Claim, guardian: Guardian, claimed_at: float) -> None:
        self.claim, self.guardian = claim, guardian
        self.log = LogWriter(claim.run_id, claim.attempt)
        self.parameters: dict[str, Any] = json.loads(claim.parameters_json or "{}")
        # Small named results, such as row counts, which the run's page shows.
        self.outputs: dict[str, Any] = {}
        # How the run is to be recorded, once someone has asked it to stop.
        self.ending: Outcome | None = None
        self.forced = False
        self._claimed_at, self._started_at = claimed_at, clock.now()
        if claim.due_at - HEAD_START <= self._started_at < claim.due_at:
            self._started_at = claim.due_at
        self._lock = threading.Lock()
        self._interrupt: Callable[[bool], None] | None = None
        self._timeout_at = self._force_at = float("inf")
        self._grace_seconds = 0.0

    def metadata(self) -> dict[str, Any]:
        """Under Oracle's names. Times are in the job's zone, and an event's message is JSON text."""
        zone, given = find_zone(self.snapshot.time_zone), self.parameters
        windows = {
            name: given.get(name) and datetime.fromisoformat(given[name]) for name in ("window_start", "window_end")
        }
        times = {"job_start": self._started_at, "job_scheduled_start": self.claim.due_at} | windows
        return {
            "job_owner": self.snapshot.namespace,
            "job_name": self.snapshot.job_name,
            "job_subname": given.get("job_subname"),
            "job_run_id": self.claim.run_id,
            "event_message": json.dumps(given["event_message"], ensure_ascii=False)
            if "event_message" in given
            else None,
        } | {name: moment and in_zone(moment, zone) for name, moment in times.items()}

    def variables(self) -> dict[str, str]:
        """The metadata, for a child's environment."""
        named = {
            name.upper(): Argument(name, value).text for name, value in self.metadata().items() if value is not None
        }
        return named | dict(self.parameters.get("variables", {}))

    @contextmanager
    def database(self) -> Iterator[None]:
        """For an action's short look at our own database. A slot keeps no connection: a worker has too many."""
        try:
            yield
        finally:
            connection.close()

    def lookup(self, kind: str, name: str) -> Definition:
        """As it is now, so that a retry sees a corrected password. Use it inside `database()`."""
        catalog = Catalog()
        if (key := catalog.resolve([kind], name, self.namespace)) and (found := catalog.stored(key)):
            return found
        raise ActionFailed(f"There is no {kind.replace('_', ' ')} named {name}.")

    def perform(self, read_snapshot: Callable[[str], Snapshot]) -> Result:
        """Never raises: whatever goes wrong fails this run alone."""
        try:
            self.snapshot = read_snapshot(self.claim.snapshot_json)
            self._grace_seconds = self.snapshot.stop_grace.total_seconds()
            if self.snapshot.timeout:
                self._timeout_at = time.monotonic() + self.snapshot.timeout.total_seconds()
            self.namespace = self.snapshot.names_in or self.snapshot.namespace
            self.arguments = self.snapshot.action.bound_arguments(self)
            if (early := self._started_at - clock.now()) > timedelta():
                time.sleep(min(early, HEAD_START).total_seconds())
            outcome = self._if_frozen() or self.ending or self.snapshot.action.execute(self)
        except Held as held:
            outcome = Outcome(Status.WAITING, held_by=held.key)
        except ActionFailed as failure:
            outcome = Outcome.failed(str(failure), failure.error_code)
        except Exception as error:
            logger.exception("Run %s could not be executed", self.claim.run_id)
            outcome = Outcome.failed(f"The worker could not execute this run: {type(error).__name__}: {error}")
        if outcome.status != Status.SUCCEEDED:
            outcome = self._if_frozen() or self.ending or outcome
        claim, outcome = self.claim, replace(outcome, error=self.log.masked(outcome.error))
        log = None if outcome.held_by else self.log.take(final=True)
        return Result(
            claim.run_id,
            claim.job_id,
            claim.attempt,
            outcome,
            clock.now(),
            log,
            self.outputs or None,
            claim.parent_id,
        )

    def _if_frozen(self) -> Outcome | None:
        return lost("its worker froze") if self.guardian.starved_since(self._claimed_at) else None

    @contextmanager
    def interruptible(self, interrupt: Callable[[bool], None]) -> Iterator[None]:
        """Inside the block, a stop calls `interrupt(force)` on another thread."""
        with self._lock:
            self._interrupt = interrupt
            self._send_interrupt()
        try:
            yield
        finally:
            self._interrupt = None

    def stop(self, ending: Outcome, *, force: bool = False) -> None:
        with self._lock:
            if self.forced or (self.ending and not force):
                return
            self.ending, self.forced = self.ending or ending, force
            self._force_at = time.monotonic() + self._grace_seconds
            self._send_interrupt()

    def _send_interrupt(self) -> None:
        # On a thread of its own, since cancelling a statement waits on the network.
        if self.ending and (interrupt := self._interrupt):
            threading.Thread(target=interrupt, args=[self.forced], daemon=True).start()

    def enforce_deadlines(self) -> None:
        now = time.monotonic()
        if self.ending and now > self._force_at:
            self.stop(self.ending, force=True)
        elif now > self._timeout_at and self.snapshot.timeout:
            self.stop(timed_out(self.snapshot.timeout))
