"""How `up` tells a frozen child from a working one. Neither way needs the database, which may be what is away."""

import os
import socket
import threading
import time
from contextlib import suppress

from schedulerweb.processes.signals import SUPERVISED, is_supervised

# Well past the lease, so that the watchdog has alerted and /healthz has failed before a restart hides the trouble.
FROZEN_SECONDS = 45.0
STARTING_SECONDS = 120.0
PROBE_SECONDS = 5.0
_ON_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Pulse:
    """A pipe, to which anything is written while a child is well."""

    def __init__(self) -> None:
        self._reader, self.writer = os.pipe()
        os.set_blocking(self._reader, False)
        os.set_blocking(self.writer, False)
        self.expect_start()

    def close(self) -> None:
        os.close(self._reader)
        os.close(self.writer)

    def expect_start(self) -> None:
        self._was_heard()
        self._patience, self._looked_at = STARTING_SECONDS, time.monotonic()

    def _was_heard(self) -> bool:
        try:
            return bool(os.read(self._reader, 1 << 16))
        except BlockingIOError:
            return False

    def has_stopped(self) -> bool:
        before, self._looked_at = self._looked_at, time.monotonic()
        # Time for which we were suspended ourselves does not count against the child.
        self._patience = FROZEN_SECONDS if self._was_heard() else self._patience - min(self._looked_at - before, 2)
        return self._patience < 0


def tell_supervisor_we_are_well() -> None:
    if descriptor := os.environ.get(SUPERVISED):
        with suppress(OSError):
            os.write(int(descriptor), b".")


def keep_probing(host: str, port: int) -> None:
    """Gunicorn replaces a worker whose main loop stops, but not one whose threads all hang, nor itself."""

    def probe() -> None:
        while True:
            time.sleep(PROBE_SECONDS)
            with (
                suppress(OSError),
                socket.create_connection((_ON_LOOPBACK.get(host, host), port), FROZEN_SECONDS) as web,
            ):
                web.sendall(b"HEAD /static/icon.svg HTTP/1.0\r\nHost: localhost\r\n\r\n")
                if web.recv(4096):
                    tell_supervisor_we_are_well()

    if is_supervised():
        threading.Thread(target=probe, name="probe", daemon=True).start()
