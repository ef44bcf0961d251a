"""Starts schedulerweb as a fork of a process that has imported it. Its imports would be a fifth of all testing."""

import multiprocessing
import os
import signal

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["__main__", "tests.support.preloaded"], on_error="fail")


def _run(*arguments):
    from tests.support.preloaded import run

    run(*arguments)


class Forked:
    """As much of a Popen as the tests use."""

    def __init__(self, arguments, environment, folder, streams):
        self.args = arguments
        self._process = _context.Process(target=_run, args=(arguments, environment, folder, streams))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        assert self.poll() is not None, f"{self.args} has not ended"
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)
