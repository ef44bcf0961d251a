"""How our processes are asked to end."""

import os
import select
import signal
import threading
from collections.abc import Callable
from contextlib import suppress

# Set by `up`, to the descriptor on which it listens for this child's pulse.
SUPERVISED = "SCHEDULERWEB_SUPERVISED"
ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def say(message: str) -> None:
    # The terminal may be gone, and runs must still get to finish.
    with suppress(OSError):
        os.write(1, f"{message}\n".encode())


class Shutdown:
    """Counts requests to end: 1 lets runs finish, 2 stops them, and 3 waits for nothing."""

    def __init__(self) -> None:
        self.level = 0
        # A pipe, since waiting for one does not go by the host's clock, which may be set back.
        self._reader, self._writer = os.pipe()
        for number in ENDING:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, lambda number, _: self._note(number))

    def _note(self, number: int) -> None:
        os.write(self._writer, bytes([number]))

    def hang_up(self) -> None:
        """As SIGHUP does, which nohup may have us ignore."""
        self._note(signal.SIGHUP)

    def wait(self, seconds: float) -> bool:
        """Whether the level rose."""
        if not select.select([self._reader], [], [], seconds)[0]:
            return False
        (number,) = os.read(self._reader, 1)
        # A closing terminal sends SIGHUP twice, which must not stop runs.
        before = self.level
        self.level = max(before, 1) if number == signal.SIGHUP else max(before + 1, 2 * (number == signal.SIGQUIT))
        return self.level > before


def is_supervised() -> bool:
    return bool(os.environ.get(SUPERVISED))


def supervisor_has_ended() -> bool:
    return bool(is_supervised() and select.select([0], [], [], 0)[0])


def when_supervisor_ends(act: Callable[[], object]) -> None:
    """`up` holds the other end of our standard input, so that even its being killed leaves no process behind."""

    def watch() -> None:
        os.read(0, 1)
        act()

    if is_supervised():
        threading.Thread(target=watch, name="supervisor", daemon=True).start()
