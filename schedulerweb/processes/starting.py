"""A process that starts while PostgreSQL is down waits for it. One that should watch and cannot start alerts."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.db import connection
lazy from psycopg.conninfo import make_conninfo
lazy from psycopg.pq import PGconn, Ping

from schedulerweb.config import AlreadyRunning, ConfigError
from schedulerweb.core.database import is_embedded, prepare_database
from schedulerweb.processes.pulses import tell_supervisor_we_are_well
from schedulerweb.processes.signals import is_supervised, say, supervisor_has_ended
lazy from monitoring.oncall.kept_lifeline import last_known, was_kept
lazy from monitoring.oncall.lifeline import CANNOT_START, NO_DATABASE

RETRY_SECONDS = 1
ALERT_SECONDS = 30
# A service manager tries again every few seconds.
REMIND_SECONDS, UNRECORDED_SECONDS = 4 * 3600, 15 * 60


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
    """For a watchdog, and for `up`, which has none yet. The watchdog tells of the recovery."""
    tell_at, has_told = time.monotonic() + ALERT_SECONDS, False

    def tell(cause: str) -> None:
        nonlocal tell_at, has_told
        if not has_told and time.monotonic() > tell_at and (lifeline := last_known()).is_complete:
            tell_at, has_told = time.monotonic() + ALERT_SECONDS, lifeline.tell(NO_DATABASE, cause)

    wait_for_database(prepare, tell)


@contextmanager
def alerting_if_it_fails() -> Iterator[None]:
    """For the start of a watchdog or of `up`. After a reboot, nobody reads the error with which it ends."""
    try:
        yield
    except AlreadyRunning:
        raise
    except Exception as error:
        if is_supervised() or not sys.stderr.isatty():
            with suppress(OSError, ConfigError):  # The first error is the one to show.
                _tell_unless_told(str(error))
        raise


def _tell_unless_told(cause: str) -> None:
    marker = CANNOT_START.marker

    def is_fresh() -> bool:
        return marker.exists() and 0 <= time.time() - marker.stat().st_mtime < REMIND_SECONDS

    if was_kept() and not is_fresh() and last_known().tell(CANNOT_START, cause) and not is_fresh():
        say(f"{cause}\nThe data folder cannot record that this was told, so this waits before it ends.")
        time.sleep(UNRECORDED_SECONDS)
