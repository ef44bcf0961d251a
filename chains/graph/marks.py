"""What a run, a simulation or a check adds to the plain graph."""

import math
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from chains.graph.diagram import START, Arrow, Diagram
from chains.graph.measures import ICON_ROOM, SMALL_CHARACTER


class Mark(NamedTuple):
    """On one step."""

    state: str = ""
    detail: str = ""
    url: str = ""


@dataclass(frozen=True)
class Marks:
    steps: Mapping[str, Mark] = field(default_factory=dict)
    # Whether a run went along an arrow. None where there is no run.
    is_taken: Callable[[Arrow], bool] | None = None
    chosen: str = ""
    # What findings or a repair point at.
    flagged_steps: Set[str] = frozenset()
    flagged_rules: Set[str] = frozenset()
    # What a badge on a step says.
    warnings: Mapping[str, str] = field(default_factory=dict)

    def unreached(self, diagram: Diagram) -> set[str]:
        """The nodes at no arrow that the run took. Without a run there are none."""
        if not self.is_taken:
            return set()
        nodes = [*diagram.nodes.values(), *diagram.spares]
        taken = filter(self.is_taken, [*diagram.arrows, *(note for node in nodes for note in node.notes)])
        return {node.id for node in nodes} - {START, *(end for arrow in taken for end in (arrow.tail, arrow.head))}


NO_MARKS = Marks()

_LOOKS = {
    "NOT_STARTED": ("off", "circle-dashed"),
    "NOT_RUN": ("off", "circle-dashed"),
    "SCHEDULED": ("calm", "clock"),
    "RUNNING": ("busy", "loader-circle"),
    "RETRY SCHEDULED": ("warn", "rotate-cw"),
    "BLOCKED": ("warn", "hand"),
    "PAUSED": ("warn", "circle-pause"),
    "STALLED": ("bad", "octagon-pause"),
    "SUCCEEDED": ("good", "circle-check"),
    "WITH ERRORS": ("warn", "triangle-alert"),
    "SKIPPED": ("off", "skip-forward"),
    "FAILED": ("bad", "circle-x"),
    "STOPPED": ("warn", "circle-stop"),
    "LOST": ("bad", "unplug"),
}


class StateLook(NamedTuple):
    tone: str
    icon: str
    word: str


def look_of(state: str) -> StateLook:
    return StateLook(*_LOOKS.get(state, ("calm", "hourglass")), state.replace("_", " ").capitalize())


def state_in_words(mark: Mark, width: float = math.inf) -> str:
    """With its detail, if that fits a box so wide."""
    word = look_of(mark.state).word if mark.state else ""
    whole = ", ".join(filter(None, [word, word and mark.detail]))
    return whole if len(whole) * SMALL_CHARACTER <= width - ICON_ROOM - 4 else word
