"""`up` restarts what has frozen. Its patience is cut short here."""

import fcntl
import signal
import sys

from tests.processes.test_up import gated_job, pids
from tests.support.waiting import is_gone, wait_for

# Healthy children get all the time that a loaded machine needs, until the file `frozen` appears.
IMPATIENT = """
import os
from schedulerweb.cli import main
from schedulerweb.processes import pulses
pulses.PROBE_SECONDS = 0.1
has_stopped = pulses.Pulse.has_stopped
def sooner(pulse):
    if os.path.exists("frozen"):
        pulse._patience = min(pulse._patience, 1.5)
    return has_stopped(pulse)
pulses.Pulse.has_stopped = sooner
main()"""


def test_frozen_children_are_restarted(embedded):
    embedded.apply(jobs=[gated_job(embedded, restart_on_recovery=True)])
    embedded.command = [sys.executable, "-c", IMPATIENT]
    up = embedded.up()
    [pid] = pids(embedded)
    web = embedded.child_of(up, "web")
    frozen = [embedded.child_of(up, "engine"), embedded.child_of(up, "watchdog"), web, *web.children()]
    for process in frozen:
        process.send_signal(signal.SIGSTOP)
    (embedded.folder / "frozen").touch()
    wait_for(lambda: all(is_gone(each) for each in [pid, *(process.pid for process in frozen)]))
    (embedded.folder / "frozen").unlink()
    pids(embedded, 2)
    embedded.wait_until_healthy()
    assert all(f"The {name} does not answer" in up.output() for name in ("engine", "watchdog", "web server"))


def test_children_are_restarted_while_the_database_is_locked(embedded):
    """As it is when another child has frozen in a transaction."""
    up = embedded.up()
    with (embedded.home / "schedulerweb.sqlite3.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        (engine := embedded.child_of(up, "engine")).kill()
        wait_for(lambda: embedded.child_of(up, "engine") not in (None, engine), "a new engine")
    embedded.wait_until_healthy()
