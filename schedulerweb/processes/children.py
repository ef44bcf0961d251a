"""A process under `up`. It is forked, so it starts with what `up` has imported, and shares that memory."""

import os
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from django.db import connection
lazy from setproctitle import setproctitle

from jobs.engine.sessions import kill_sessions, members
from schedulerweb.processes.pulses import Pulse
from schedulerweb.processes.signals import ENDING, SUPERVISED, say

# A child that lived this long is restarted at once; one that keeps dying waits longer each time.
STABLE_SECONDS = 10
LONGEST_DELAY_SECONDS = 15


@dataclass
class Child:
    """Whoever starts one must have no threads, since their locks would stay held in the fork."""

    name: str
    work: Callable[[], None]
    # How long the others in its session may outlive it.
    grace_seconds: float = 0
    pid: int | None = None
    _pulse: Pulse = field(default_factory=Pulse)
    _start_at: float = 0.0
    _quick_deaths: int = 0

    def start_if_due(self, part_from_parent: Callable[[], None]) -> None:
        if self.pid or time.monotonic() < self._start_at:
            return
        self._start_at = time.monotonic()
        self._pulse.expect_start()
        connection.close()
        # Or our handlers would swallow a signal that reaches the child before it has put them away.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, ENDING)
        try:
            self.pid = os.fork()
            if not self.pid:
                self._stand_alone()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if not self.pid:
            part_from_parent()
            self.work()
            sys.exit()

    def run_once(self, part_from_parent: Callable[[], None], seconds: float) -> None:
        self.start_if_due(part_from_parent)
        self.wait_or_kill(time.monotonic() + seconds)
        self._pulse.close()

    def _stand_alone(self) -> None:
        os.setsid()  # So that Ctrl-C reaches `up` alone, which decides what it means.
        for number in ENDING:
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, signal.SIG_DFL)
        os.environ[SUPERVISED] = str(self._pulse.writer)
        if sys.platform == "linux":  # On macOS it is not safe after a fork.
            setproctitle(f"{self.name} [schedulerweb]")

    def reap(self) -> tuple[int, int] | None:
        """Its process id and exit status, if it has just ended."""
        pid, status = os.waitpid(self.pid, os.WNOHANG) if self.pid else (0, 0)
        if not pid:
            return None
        deadline = time.monotonic() + self.grace_seconds
        while members({pid}) and time.monotonic() < deadline:
            time.sleep(0.02)
        kill_sessions({pid})
        self._quick_deaths = self._quick_deaths + 1 if time.monotonic() - self._start_at < STABLE_SECONDS else 0
        self.pid = None
        self._start_at = time.monotonic() + min(2**self._quick_deaths - 1, LONGEST_DELAY_SECONDS)
        return pid, os.waitstatus_to_exitcode(status)

    def kill_if_frozen(self) -> None:
        if self.pid and self._pulse.has_stopped():
            say(f"The {self.name} does not answer, and is killed.")
            self._pulse.expect_start()
            self.send(signal.SIGKILL)

    def send(self, number: int) -> None:
        if self.pid:
            os.kill(self.pid, number)

    def wait_or_kill(self, deadline: float) -> None:
        while self.pid and not self.reap():
            if time.monotonic() > deadline:
                self.send(signal.SIGKILL)
            time.sleep(0.02)
