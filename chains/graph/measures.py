"""How large text and boxes are. The graph's text is monospaced, so the server knows its width."""

import re
from functools import lru_cache
from unicodedata import east_asian_width

from chains.graph.diagram import Node

NAME_CHARACTER, SMALL_CHARACTER = 7.6, 6.4
NAME_LINE, SMALL_LINE = 16, 17
LONGEST_LINE, LONGEST_SMALL_LINE = 28, 32
# Room for a state and a duration, so that a run has the same layout as its chain.
NARROWEST_STEP = 150
ICON_ROOM, PADDING = 30, 10


def columns(text: str) -> int:
    return len(text) if text.isascii() else sum(2 if east_asian_width(each) in "WF" else 1 for each in text)


def lines_of(name: str) -> list[str]:
    """A name is never cut short. It breaks after a separator where it can."""
    if len(name) <= LONGEST_LINE:
        return [name]
    lines = [""]
    for piece in re.findall(rf"[^_ .-]{{1,{LONGEST_LINE - 1}}}[_ .-]?|.", name):
        if len(lines[-1] + piece) > LONGEST_LINE:
            lines.append("")
        lines[-1] += piece
    return lines


def shortened(text: str, most: int = LONGEST_SMALL_LINE) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def label_size(text: str) -> tuple[int, int]:
    return (round(columns(text) * SMALL_CHARACTER) + 6, 14) if text else (0, 0)


def node_size(node: Node) -> tuple[int, int]:
    if node.kind in ("junction", "gather"):
        return label_size(node.label)[0] + 14, 22
    return _named_size(node.label, node.is_step, node.caption, tuple([note.label for note in node.notes]))


# One edit asks for every box's size several times.
@lru_cache(maxsize=8192)
def _named_size(label: str, is_step: bool, caption: str, note_labels: tuple[str, ...]) -> tuple[int, int]:
    lines = lines_of(label)
    name = max(map(columns, lines)) * NAME_CHARACTER
    if not is_step:
        return round(name + ICON_ROOM + PADDING + 4), 14 + NAME_LINE * len(lines)
    notes = [label_size(shortened(note))[0] + 2 * PADDING for note in note_labels]
    width = max(NARROWEST_STEP, ICON_ROOM + max(name, label_size(shortened(caption))[0]) + PADDING, *notes)
    return round(width), 12 + NAME_LINE * len(lines) + SMALL_LINE * (1 + len(notes))
