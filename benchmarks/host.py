"""How fast this host is now, for the targets that are times and have no peer."""

import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.stamps import SLOTS, command

# The floor's burst on the machine for which the targets were set.
TARGETS_FLOOR = 1230
_COMMANDS = 300


def _floor() -> float:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(SLOTS) as slots:
        began = time.perf_counter()
        list(slots.map(lambda each: subprocess.run(each, shell=True), [command(Path(folder, "stamps"))] * _COMMANDS))
        return _COMMANDS / (time.perf_counter() - began)


def speed() -> float:
    """A time measured here, multiplied by this, is that time as a ratio to the floor, in the targets' units."""
    return statistics.median(_floor() for _ in range(3)) / TARGETS_FLOOR
