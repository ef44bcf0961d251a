"""Printing, for people and for programs."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
MAX_CELL = 70


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


def one_line(text: str) -> str:
    """Users' text must not be able to move the cursor or recolour the terminal."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)


def _cell(value: Any) -> str:
    text = one_line("" if value is None else str(value))
    return text if len(text) <= MAX_CELL else f"{text[: MAX_CELL - 1]}…"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]], if_empty: str) -> None:
    lines = [[_cell(value) for value in row] for row in rows]
    if not lines:
        print(if_empty)
        return
    lines.insert(0, [heading.upper() for heading in headings])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print("\n".join("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines))
