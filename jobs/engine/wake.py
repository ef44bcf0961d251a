"""Tells the engine to look at the database now, and not at its next poll. Losing this changes nothing else."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from io import FileIO
from pathlib import Path

from django.conf import settings
from django.db import transaction

lazy from jobs.engine.broker import wake_workers

_engine_is_here = False


def wake_engine() -> None:
    """Once the current transaction has committed."""
    transaction.on_commit(_ring, robust=True)


def _doorbell() -> Path:
    return Path(settings.HOME, "wake.fifo")


def _ring() -> None:
    if _engine_is_here or not settings.BROKER_URL.startswith("memory://"):
        wake_workers()
        return
    # The in-memory broker lives inside the engine, so other processes use a named pipe. It fails to open if unread.
    with suppress(OSError), FileIO(os.open(_doorbell(), os.O_WRONLY | os.O_NONBLOCK), "w") as doorbell:
        doorbell.write(b"!")


def answer_doorbell(*on_ring: Callable[[], None]) -> None:
    global _engine_is_here
    _engine_is_here = True
    with suppress(FileExistsError):
        os.mkfifo(_doorbell(), 0o600)
    # Also open for writing, so that a read waits for the next ring and never meets the end of the file.
    doorbell = os.open(_doorbell(), os.O_RDWR)

    def listen() -> None:
        while os.read(doorbell, 4096):
            for wake in on_ring:
                wake()

    threading.Thread(target=listen, name="doorbell", daemon=True).start()
