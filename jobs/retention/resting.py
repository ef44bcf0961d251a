"""Keeps summarising and purging out of the way of due jobs, which are due on whole seconds."""

from schedulerweb.core import clock

# Time for one of our transactions and the dispatcher's head start, and then for the runs to start.
BEFORE_SECONDS, AFTER_SECONDS = 0.2, 0.05


def rest(least: float) -> float:
    """The seconds until the next transaction may begin."""
    into_closed = (clock.now().timestamp() + least + BEFORE_SECONDS) % 1
    return least + max(BEFORE_SECONDS + AFTER_SECONDS - into_closed, 0)
