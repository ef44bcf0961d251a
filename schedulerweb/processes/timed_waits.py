"""Keeps timed waits at their length when the host's clock is set back.

A Python that was built without sem_clockwait, as conda-forge's is, turns the timeout of every lock, event and queue
into a time of day. With the clock set back an hour, the dispatcher, the worker and the watchdog would all sleep for
that hour. A signal interrupts such a wait, and Python then works out the rest of it anew.
"""

import signal
import threading
import time
from collections import deque
from contextlib import suppress

LOOK_SECONDS = 1
# A smaller step delays a wait no more than our looking does.
SMALLEST_STEP_SECONDS = 1
# A signal can come just before a wait begins, so each step is answered several times.
REPEATS = 3


def guard_timed_waits() -> None:
    """Call it on the main thread."""
    signal.signal(signal.SIGURG, lambda *_: None)
    threading.Thread(target=_watch, name="clock", daemon=True).start()


def _watch() -> None:
    offsets = deque[float](maxlen=REPEATS + 1)
    while True:
        offsets.append(time.time() - time.monotonic())
        if max(offsets) - offsets[-1] > SMALLEST_STEP_SECONDS:
            for thread in threading.enumerate():
                with suppress(OSError):
                    if thread.ident and thread.is_alive():
                        signal.pthread_kill(thread.ident, signal.SIGURG)
        time.sleep(LOOK_SECONDS)  # This alone goes by the monotonic clock in every build.
