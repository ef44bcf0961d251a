"""The picture of a chain's run, for a mail. Graphviz is large and holds the GIL, so a child process draws it."""

import logging
import subprocess
import sys
import time
from dataclasses import replace

from jobs.models import Run
lazy from chains.graph.export import as_dot
lazy from chains.layouts import ChainLayout
lazy from chains.pages.drawing import diagram_for
lazy from chains.pages.live import marks_of
lazy from chains.progress import progress_of

logger = logging.getLogger(__name__)

# All the pictures of one pass may take this long. Past it, mails go without.
DRAWING_SECONDS = 1.5
# More could not be read at a mail's width.
MOST_STEPS = 150
# In inches. At 144 dots to the inch, it is sharp at half its size.
_LARGEST = "11,18"
_DRAW = """
import sys, pygraphviz
sys.stdout.buffer.write(pygraphviz.AGraph(string=sys.stdin.buffer.read().decode()).draw(format="png", prog="dot"))
"""


def _dot_of(run_id: int) -> str:
    run = Run.objects.filter(pk=run_id).first()
    if not (run and (progress := progress_of(run))) or len(progress.spec.steps) > MOST_STEPS:
        return ""
    # Downwards, whatever its layout, since mail is read on phones.
    diagram = replace(diagram_for(progress.spec), layout=ChainLayout())
    return as_dot(diagram, marks_of(progress), rankdir="TB", dpi="144", size=_LARGEST)


class Pictures:
    """Those of one pass, each drawn once."""

    def __init__(self) -> None:
        self._seconds_left = DRAWING_SECONDS
        self._drawn: dict[int, bytes] = {}

    def of(self, run_id: int) -> bytes:
        """A PNG, or nothing if there is none to be had in time."""
        if run_id not in self._drawn and self._seconds_left > 0:
            self._drawn[run_id] = self._draw(run_id)
        return self._drawn.get(run_id, b"")

    def _draw(self, run_id: int) -> bytes:
        began = time.monotonic()
        try:
            if not (dot := _dot_of(run_id)):
                return b""
            command, left = [sys.executable, "-P", "-c", _DRAW], self._seconds_left
            return subprocess.run(command, input=dot.encode(), capture_output=True, check=True, timeout=left).stdout
        except Exception as error:
            logger.warning("The mail on run %s goes without its picture: %r", run_id, error)
            return b""
        finally:
            self._seconds_left -= time.monotonic() - began
