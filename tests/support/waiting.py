import time

import psutil


def wait_for(condition, what="", seconds=60):
    """Returns the condition's first true value. The limit is generous, since only a failing test reaches it."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, f"Waited {seconds} s for {what or condition}"
        # Less and less often, or asking would take the processor from what is awaited.
        time.sleep(min(0.05 + waited / 10, 0.3))
    return value


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def lines_of(path):
    return path.read_text().splitlines() if path.exists() else []
