"""Starts schedulerweb as a fork of a process that has imported it. Its imports would be a fifth of all testing."""

import multiprocessing
import os
import signal
import threading
from multiprocessing import connection

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["__main__", "tests.support.preloaded"], on_error="fail")
# Starting one process polls the others, and of two threads that poll at once, one gets a false status.
_polling = threading.Lock()


def _run(*arguments):
    from tests.support.preloaded import run

    run(*arguments)


class Forked:
    """As much of a Popen as the tests use."""

    def __init__(self, arguments, environment, folder, streams):
        self.args = arguments
        self._process = _context.Process(target=_run, args=(arguments, environment, folder, streams))
        with _polling:
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        with _polling:
            return self._process.exitcode

    def wait(self, timeout=None):
        connection.wait([self._process.sentinel], timeout)
        assert self.poll() is not None, f"{self.args} has not ended"
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)
