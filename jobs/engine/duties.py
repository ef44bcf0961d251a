"""Work that a dispatcher does now and then. Each duty has its own thread, so none can delay a due job."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from django.db import DatabaseError, InterfaceError, OperationalError, connection

from jobs.engine.presence import connect_for_engine
from jobs.engine.recover import Recovery
from jobs.engine.sql import has_row
from jobs.engine.waiting import place_hold, release_hold
from jobs.models import Hold
from schedulerweb.core.database import is_embedded
from schedulerweb.core.models import SYSTEM_NAMESPACE

logger = logging.getLogger(__name__)

# A duty that rests longer than this gives its connection back meanwhile. SQLite has plenty, and is slow to open one.
KEEPS_CONNECTION_SECONDS = 5
RETRY_SECONDS = 20
REPORT_AFTER_FAILURES = 3


@dataclass(frozen=True)
class Duty:
    """Every dispatcher does it, perhaps at the same moment, so it must guard its own writes."""

    # May return how many seconds to rest, if that is less than usual.
    work: Callable[[], float | None]
    seconds: float
    # Also do it whenever the engine is woken. It should then find out quickly that there is nothing to do.
    on_wake: bool = False
    # A quick SELECT that has a row whenever there may be work. Each %s in it is the time now.
    when: str = ""


# Apps add to it in AppConfig.ready().
DUTIES: list[Duty] = []


class DutyRunners:
    def __init__(self, only: Sequence[Duty] = ()) -> None:
        self._alarms = {duty: threading.Event() for duty in only or (*DUTIES, Duty(Recovery().look, seconds=2))}
        self._threads = [
            threading.Thread(target=self._repeat, args=[duty], name=duty.work.__name__, daemon=True)
            for duty in self._alarms
        ]
        self._stopping = False

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def wake(self) -> None:
        for duty, alarm in self._alarms.items():
            if duty.on_wake:
                alarm.set()

    def stop(self) -> None:
        self._stopping = True
        for alarm in self._alarms.values():
            alarm.set()

    def join(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _repeat(self, duty: Duty) -> None:
        alarm, name = self._alarms[duty], duty.work.__name__
        # An earlier process may have left its report of this duty behind.
        failures, is_reported = 0, True
        while not self._stopping:
            alarm.clear()
            rest = None
            try:
                connect_for_engine()
                rest = duty.work() if not duty.when or has_row(duty.when) else None
                if is_reported and Hold.objects.filter(key=f"duty:{name}").exists():
                    release_hold(f"duty:{name}")
                failures, is_reported = 0, False
            except Exception as error:
                connection.close()
                if not failures:
                    logger.error("%s failed: %s", name, error, exc_info=not isinstance(error, DatabaseError))
                failures, rest = failures + 1, RETRY_SECONDS
                if failures >= REPORT_AFTER_FAILURES and not isinstance(error, OperationalError | InterfaceError):
                    is_reported = True
                    _report(name, error)
            rest = duty.seconds if rest is None else min(rest, duty.seconds)
            if rest > KEEPS_CONNECTION_SECONDS and not is_embedded():
                connection.close()
            alarm.wait(0 if self._stopping else rest)
        connection.close()


def _report(name: str, error: Exception) -> None:
    """Windows and events start jobs through duties, so one that keeps failing must wake someone."""
    with suppress(DatabaseError, InterfaceError):
        place_hold(
            f"duty:{name}", SYSTEM_NAMESPACE, f"The dispatcher keeps failing to {name.replace('_', ' ')}: {error}"
        )
