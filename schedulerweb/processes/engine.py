"""A process with a dispatcher, a worker, or both."""

import gc
import os
import socket
import threading
from typing import NoReturn

from django.db import connection

from jobs.engine import broker
from jobs.engine.beat import Beat
from jobs.engine.wake import answer_doorbell
from jobs.engine.worker import Worker
from schedulerweb.processes.pulses import tell_supervisor_we_are_well
from schedulerweb.processes.signals import Shutdown, when_supervisor_ends
from schedulerweb.processes.starting import wait_for_database
from schedulerweb.processes.timed_waits import guard_timed_waits


def run_engine(*, dispatches: bool, slots: int, queues: list[str]) -> NoReturn:
    wait_for_database()
    # Not a normal exit, which would wait for slots that a third Ctrl-C has given up on.
    os._exit(_work(dispatches, slots, queues))


def _work(dispatches: bool, slots: int, queues: list[str]) -> int:
    """Returns the exit status."""
    connection.close()
    shutdown = Shutdown()
    guard_timed_waits()
    when_supervisor_ends(shutdown.hang_up)
    beat = Beat() if dispatches else None
    worker = Worker(slots, queues) if slots else None
    listeners = [*([worker.wake] if worker else []), *([beat.wake] if beat else [])]
    broker.listen(listeners, f"engine-{os.getpid()}@{socket.gethostname()}")
    if worker and beat:
        answer_doorbell(*listeners)
    gc.freeze()  # Collections then skip all that was imported, and cannot delay a due job by long.
    threads = [
        threading.Thread(target=part.work, name=type(part).__name__, daemon=True) for part in (beat, worker) if part
    ]
    for thread in threads:
        thread.start()
    while shutdown.level < 3 and any(thread.is_alive() for thread in threads):
        tell_supervisor_we_are_well()
        if not shutdown.wait(0.05 if shutdown.level else 1):
            if not shutdown.level and not all(thread.is_alive() for thread in threads):
                return 1
            continue
        if beat:
            beat.stop()
        if worker:
            worker.drain() if shutdown.level == 1 else worker.stop_runs()
    return int(shutdown.level >= 3)
