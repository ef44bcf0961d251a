"""A process with a watchdog."""

from collections.abc import Callable

from monitoring.watchdog import Watchdog
from schedulerweb.processes.pulses import tell_supervisor_we_are_well
from schedulerweb.processes.signals import Shutdown, when_supervisor_ends
from schedulerweb.processes.starting import alerting_if_it_fails, wait_for_database_and_alert
from schedulerweb.processes.timed_waits import guard_timed_waits


def run_watchdog(expects_engine: Callable[[], bool] = lambda: True) -> None:
    with alerting_if_it_fails():
        wait_for_database_and_alert()
        watchdog = Watchdog(expects_engine)
    shutdown = Shutdown()
    guard_timed_waits()
    when_supervisor_ends(shutdown.hang_up)
    while not shutdown.level:
        watchdog.keep_running()
        tell_supervisor_we_are_well()
        shutdown.wait(1)
    watchdog.stop()
