"""Does the watchdog's tasks at their pace. One that fails holds up no other, and becomes an incident itself."""

import logging
import threading
import time
from contextlib import suppress

from django.db import DatabaseError, InterfaceError, OperationalError, connection

from jobs.engine.presence import connect_for_engine
from monitoring.incidents import Trouble, report, resolve, watchdogs_turn
from monitoring.models import Incident, IncidentCause
from monitoring.tasks import Task
from schedulerweb.core.database import is_embedded

logger = logging.getLogger(__name__)

REPORT_AFTER_FAILURES = 3
# A task that has grown dear is done less often, down to a tenth as often, so that it takes about this much of the time.
_SHARE_OF_TIME, _MOST_STRETCHED = 0.01, 10
# A task is not put off for a whole pass because it is due a moment after this one.
_SLACK_SECONDS = 0.3


def connect_to_current_database() -> None:
    """A SQLite file that was deleted or replaced would go on looking well."""
    if is_embedded() and connection.connection and not connection.is_usable():
        logger.error("The database's file has been deleted or replaced.")
        connection.close()
    connect_for_engine()


class Chore:
    """A task, as one watchdog does it."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.error = ""
        self._due_at = 0.0
        # An earlier process may have left its report behind.
        self._failures, self._is_reported = 0, True

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    def make_due(self) -> None:
        self._due_at = 0

    def do(self) -> bool:
        """Whether there is more to do at once."""
        started, has_more = time.monotonic(), False
        try:
            connect_to_current_database()
            has_more = self.task.work() is True
            self._withdraw_report()
            self._failures, self.error = 0, ""
        except Exception as error:
            connection.close()
            self._note(error)
        seconds = self.task.seconds
        rest = min(max(seconds, (time.monotonic() - started) / _SHARE_OF_TIME), seconds * _MOST_STRETCHED)
        self._due_at = 0 if has_more else started + (rest if seconds > 1 else seconds) - _SLACK_SECONDS
        return has_more

    def _note(self, error: Exception) -> None:
        if not self._failures:
            is_ours = not isinstance(error, DatabaseError)
            logger.error("The watchdog failed to %s, and keeps trying: %s", self.task.name, error, exc_info=is_ours)
        self._failures, self.error = self._failures + 1, str(error) or type(error).__name__
        if self._failures >= REPORT_AFTER_FAILURES and not isinstance(error, OperationalError | InterfaceError):
            trouble = self._trouble(f"{type(error).__name__}. Its log has the details.")
            with suppress(DatabaseError, InterfaceError), watchdogs_turn():
                if not Incident.objects.open().filter(key=trouble.key).exists():
                    report(trouble)
                self._is_reported = True

    def _withdraw_report(self) -> None:
        if self._is_reported and (reports := Incident.objects.open().filter(key=self._trouble("").key)).exists():
            with watchdogs_turn():
                for incident in reports.select_for_update():
                    resolve(incident, "It works again.")
        self._is_reported = False

    def _trouble(self, detail: str) -> Trouble:
        return Trouble(
            IncidentCause.WATCHDOG, f"The watchdog keeps failing to {self.task.name}", detail, self.task.name
        )


class Lane:
    """A thread that does the chores that it is offered, in turn."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._waiting: dict[Chore, None] = {}
        self._bell = threading.Condition()
        self._closing = False
        self._thread: threading.Thread | None = None

    def offer(self, chore: Chore) -> None:
        with self._bell:
            self._waiting[chore] = None
            self._bell.notify()
        if not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._work, name=f"watchdog {self._name}", daemon=True)
            self._thread.start()

    def close(self, seconds: float) -> None:
        """Once it has done what it was offered."""
        with self._bell:
            self._closing = True
            self._bell.notify()
        if self._thread:
            self._thread.join(max(seconds, 0))

    def _work(self) -> None:
        while chore := self._next():
            if chore.is_due and chore.do():
                self.offer(chore)
        connection.close()

    def _next(self) -> Chore | None:
        with self._bell:
            self._bell.wait_for(lambda: self._waiting or self._closing)
            if chore := next(iter(self._waiting), None):
                del self._waiting[chore]
            return chore
