"""A worker: slots that execute runs, and one writer that records their results and claims the next runs."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import F

from jobs.actions.base import Outcome
from jobs.engine.batches import execute, sharing_trips
from jobs.engine.claim import Choice, record_and_claim
from jobs.engine.execution import Execution, Result, lost, stopped
from jobs.engine.finish import record_results
from jobs.engine.guardian import Guardian
from jobs.engine.presence import Presence, connect_for_engine
from jobs.engine.sql import ANY_RUN_TO_START, has_row, store_log
from jobs.engine.waiting import end_waits
from jobs.logs import LogBatch
from jobs.models import EndReason, ProcessRole, Run, Status, StopRequest
from jobs.spec import Snapshot

logger = logging.getLogger(__name__)

# How often live logs are stored and stop requests are read.
CHORE_SECONDS = 0.5
# With nothing running or waiting. A lost wake-up delays a run by this much at most.
IDLE_SECONDS = 1.0
RETRY_SECONDS = 1.0
SHARING_SECONDS = 0.002
DEADLINE_SECONDS = 0.2


class Worker:
    """`work` is the writer, and the only thread that needs the database. The other methods are safe from any thread."""

    def __init__(self, slots: int, queues: list[str], only_run: int | None = None) -> None:
        self._slots, self._queues = slots, queues
        self._choice: Choice = ("family", [only_run]) if only_run else ("queue", queues)
        self._presence = Presence(ProcessRole.WORKER, slots)
        self._guardian = Guardian()
        self._pool = ThreadPoolExecutor(slots, "slot")
        self._inbox: SimpleQueue[Result | None] = SimpleQueue()
        self._executions: dict[tuple[int, int], Execution] = {}
        # What waits for the database, however long that is away.
        self._results: list[Result] = []
        self._logs: list[LogBatch] = []
        self._chores_due = 0.0
        self._draining = False
        self._shutdown: Outcome | None = None
        self._finished = threading.Event()
        Snapshot.model_rebuild()  # Or the first run would wait a tenth of a second for that.

    def wake(self) -> None:
        self._inbox.put(None)

    def drain(self) -> None:
        """Start nothing new, and return from `work` when the runs in progress have ended."""
        self._draining, self._chores_due = True, 0.0
        self.wake()

    def stop_runs(self, ending: Outcome | None = None) -> None:
        self._shutdown = ending or stopped("Stopped, because its worker was shut down.", EndReason.SHUTDOWN)
        self.drain()

    def work(self) -> None:
        timekeeper = threading.Thread(target=self._keep_time, name="timekeeper", daemon=True)
        timekeeper.start()
        failing = False
        while not self._draining or self._executions:
            self._collect()
            try:
                connect_for_engine()
                self._exchange()
                failing = False
            except Exception as error:
                if not failing:
                    logger.error("The worker cannot write, and keeps trying: %s", error, exc_info=not _is_outage(error))
                failing = True
                self._recover_from(error)
        with suppress(OperationalError, InterfaceError):
            self._presence.leave()
        self._finished.set()
        timekeeper.join()
        self._guardian.close()
        self._pool.shutdown()
        connection.close()

    def _collect(self) -> None:
        until = self._chores_due
        with suppress(Empty):
            while True:
                if message := self._inbox.get(timeout=max(until - time.monotonic(), 0)):
                    self._results.append(message)
                # A commit costs as much as a short run. While most slots work, a result waits to share one.
                shares = self._results and len(self._executions) - len(self._results) > self._slots / 2
                until = min(until, time.monotonic() + SHARING_SECONDS * bool(shares))

    def _exchange(self) -> None:
        if time.monotonic() >= self._chores_due:
            self._presence.renew([] if self._draining else self._queues)
            if not self._executions and not has_row(ANY_RUN_TO_START):
                self._chores_due = time.monotonic() + IDLE_SECONDS
                return
            self._do_chores()
            self._chores_due = time.monotonic() + CHORE_SECONDS
        free = 0 if self._draining else self._slots - len(self._executions) + len(self._results)
        if not (free or self._results or self._logs):
            return
        claimed_at, presence = time.monotonic(), self._presence
        with transaction.atomic(), sharing_trips():
            for batch in self._logs:
                execute(*store_log(batch))
            claims = record_and_claim(self._results, (presence.id, presence.name), self._choice, free)
        for result in self._results:
            del self._executions[result.run_id, result.attempt]
        self._results, self._logs = [], []
        for claim in claims:
            execution = self._executions[claim.run_id, claim.attempt] = Execution(claim, self._guardian, claimed_at)
            self._pool.submit(self._perform, execution)

    def _perform(self, execution: Execution) -> None:
        self._inbox.put(execution.perform(Snapshot.model_validate_json))

    def _do_chores(self) -> None:
        end_waits()
        if not self._logs:
            self._logs = [batch for execution in self._executions.values() if (batch := execution.log.take())]
        if self._executions:
            self._compare_with_database()

    def _compare_with_database(self) -> None:
        ours = Run.objects.filter(status=Status.RUNNING, worker_id=self._presence.id)
        requests = {
            (row[0], row[1]): row[2:] for row in ours.values_list("pk", "attempt", "stop_request", "stopped_by")
        }
        for key, execution in self._executions.items():
            if key not in requests:
                execution.stop(lost("it was closed while this worker was out of reach"), force=True)
            elif request := requests[key][0]:
                force = request == StopRequest.FORCE
                execution.stop(stopped(f"Stopped{' with force' * force} by {requests[key][1]}."), force=force)

    def _recover_from(self, error: Exception) -> None:
        while True:
            connection.close()
            time.sleep(RETRY_SECONDS)
            with suppress(OperationalError, InterfaceError):
                connect_for_engine()
                self._presence.renew([] if self._draining else self._queues)
                self._give_back_unknown_claims()
                if not _is_outage(error):
                    self._record_one_by_one()
                return

    @transaction.atomic
    def _give_back_unknown_claims(self) -> None:
        """A commit may have arrived although its answer did not. Runs that it claimed have not started."""
        ours = Run.objects.filter(status=Status.RUNNING, worker_id=self._presence.id)
        ours.exclude(pk__in=[run_id for run_id, _ in self._executions]).update(
            status=Status.READY, attempt=F("attempt") - 1, worker_id=None, worker_name="", started_at=None
        )

    def _record_one_by_one(self) -> None:
        """So that a result which the database rejects does not hold up the others."""
        self._logs = []
        for index, result in enumerate(self._results):
            try:
                with transaction.atomic():
                    record_results([result])
            except Exception as error:
                if _is_outage(error):
                    raise
                outcome = lost(f"its result could not be saved ({type(error).__name__})")
                self._results[index] = replace(result, outcome=outcome, log=None, outputs=None)

    def _keep_time(self) -> None:
        """Timeouts hold, and the guardian is fed, also while the database is away."""
        while not self._finished.wait(DEADLINE_SECONDS if self._executions else IDLE_SECONDS):
            try:
                self._guardian.feed()
                for execution in self._executions.copy().values():
                    if self._shutdown:
                        execution.stop(self._shutdown)
                    execution.enforce_deadlines()
            except Exception:
                logger.exception("The worker could not check its deadlines")


def _is_outage(error: Exception) -> bool:
    return isinstance(error, OperationalError | InterfaceError)
