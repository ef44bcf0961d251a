"""A process that starts while PostgreSQL is down waits for it. One that should watch and cannot start alerts."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.db import connection
lazy from psycopg.conninfo import make_conninfo
lazy from psycopg.pq import PGconn, Ping

from schedulerweb.config import ConfigError
from schedulerweb.core.database import is_embedded, prepare_database
from schedulerweb.processes.pulses import tell_supervisor_we_are_well
from schedulerweb.processes.signals import say, supervisor_has_ended
lazy from monitoring.oncall.lifeline import Lifeline

RETRY_SECONDS = 1
ALERT_SECONDS = 30
# A service manager tries again every few seconds.
REMIND_SECONDS = 4 * 3600


def _server_is_up() -> bool:
    """Also if it refuses our password, which no wait would mend."""
    given = connection.get_connection_params()
    address = {name: value for name, value in given.items() if isinstance(value, str | int)}
    return PGconn.ping(make_conninfo("", **address).encode()) not in (Ping.REJECT, Ping.NO_RESPONSE)


def wait_for_database(
    prepare: Callable[[], None] = prepare_database, meanwhile: Callable[[str], None] = lambda cause: None
) -> None:
    has_waited = was_up = False
    while True:
        try:
            prepare()
            return
        except ConfigError as error:
            if is_embedded() or not error.__cause__:
                raise
            connection.close()
            # Twice, since the server may have come up between our attempt and this question.
            if (is_up := _server_is_up()) and was_up:
                raise
            if was_up := is_up:
                continue
            if not has_waited:
                say(f"Waiting for the database. {' '.join(str(error).split())}")
            has_waited = True
            meanwhile(str(error.__cause__))
        if supervisor_has_ended():
            sys.exit()
        tell_supervisor_we_are_well()
        time.sleep(RETRY_SECONDS)


def wait_for_database_and_alert(prepare: Callable[[], None] = prepare_database) -> None:
    """For a watchdog, and for `up`, which has none yet."""
    lifeline, tell_at, has_told = Lifeline.last_known(), time.monotonic() + ALERT_SECONDS, False

    def tell(cause: str) -> None:
        nonlocal tell_at, has_told
        if lifeline.is_complete and not has_told and time.monotonic() > tell_at:
            tell_at, has_told = time.monotonic() + ALERT_SECONDS, lifeline.tell_of_database(cause)

    wait_for_database(prepare, tell)
    if has_told:
        lifeline.tell_of_database("")


@contextmanager
def alerting_if_it_fails() -> Iterator[None]:
    """For the start of a watchdog or of `up`. After a reboot, nobody reads the error with which it ends."""
    told = settings.HOME / "cannot-start"
    try:
        yield
    except Exception as error:
        if not sys.stderr.isatty():
            with suppress(OSError, ConfigError):  # The first error is the one to show.
                _tell_unless_told(told, str(error))
        raise
    if told.exists():
        Lifeline.last_known().tell_of_start("")
        told.unlink(missing_ok=True)


def _tell_unless_told(told: Path, cause: str) -> None:
    was_told = told.exists()
    if not Lifeline.was_kept() or (was_told and 0 <= time.time() - told.stat().st_mtime < REMIND_SECONDS):
        return
    told.touch()  # First, since each try would mail anew if this failed.
    if not Lifeline.last_known().tell_of_start(cause) and not was_told:
        told.unlink()
