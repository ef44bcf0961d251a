"""One file of any format, as headings and the rows of data beneath them."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Set
from itertools import islice
from pathlib import Path
from typing import Any

from jobs.loads.reading.messages import Request, Row, Unreadable, plain_name, quoted
from jobs.loads.reading.notations import date_readings, number_readings
from jobs.loads.reading.text_files import MAX_COLUMNS, SAMPLE_ROWS, CsvFile, JsonLinesFile
from jobs.loads.reading.values import as_text
lazy from jobs.loads.reading.workbooks import Workbook

_FORMATS = {"EXCEL": (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), "JSONL": (".jsonl", ".ndjson", ".json")}
_TOTAL = re.compile(r"(grand |sub)?totals?|sum|summe|gesamt(summe)?", re.I)


def _is_filled(cell: Any) -> bool:
    return bool(cell.strip()) if type(cell) is str else cell is not None


def _filled(cells: list[Any]) -> list[str]:
    return [as_text(cell).strip() for cell in cells if _is_filled(cell)]


class Sheet:
    """`known` holds the plain names that a heading is expected to have."""

    def __init__(self, path: Path, name: str, request: Request, known: Set[str], note: Callable[[str], None]) -> None:
        self._options, self._note = request.options, note
        ending = Path(name.lower().removesuffix(".gz")).suffix
        self._format = self._options.format or next((key for key in _FORMATS if ending in _FORMATS[key]), "CSV")
        self._all_rows = self._open(path, name, request, known)
        sample = [
            row for row in islice(self._all_rows(), SAMPLE_ROWS + (self._options.header_row or 0)) if _filled(row[1])
        ]
        self.has_header = self._format == "JSONL" or self._options.header_row != 0
        self.header_row, self._header = self._find_header(sample, known) if sample else (0, [])
        self.headings = [as_text(cell).strip() if _is_filled(cell) else "" for cell in self._header]
        while self.headings and not self.headings[-1]:
            self.headings.pop()
        if len(self.headings) > MAX_COLUMNS:
            raise Unreadable(f"A file may have {MAX_COLUMNS:,} columns.", self.header_row)
        if sample and sample[0][0] < self.header_row:
            note(f"The header is row {self.header_row}. What stands above it is not loaded.")

    def _open(self, path: Path, name: str, request: Request, known: Set[str]) -> Callable[[], Iterator[Row]]:
        if self._format == "JSONL":
            return JsonLinesFile(path, name, self._options, request.most_rows).rows
        if self._format == "EXCEL":
            book = Workbook(path, self._options.sheet)
            self._note(f"Read the sheet {quoted(book.title)}.")
            return book.rows
        file = CsvFile(path, name, self._options, known)
        if file.delimiter != "," and not self._options.delimiter:
            self._note(f"The delimiter is {file.delimiter!r}.")
        return file.rows

    def _find_header(self, sample: list[Row], known: Set[str]) -> Row:
        if self._format == "JSONL":
            return sample[0]
        if not self.has_header:
            return 0, [str(place + 1) for place in range(max(len(cells) for _, cells in sample))]
        if given := self._options.header_row:
            if not (found := [row for row in sample if row[0] == given]):
                raise Unreadable("header_row names this row, but it is empty.", given)
            return found[0]
        matches = [len(known & {plain_name(text[:200]) for text in _filled(cells)}) for _, cells in sample]
        if max(matches) > 1 or (max(matches) and len(known) == 1):
            return sample[matches.index(max(matches))]
        # A title has one cell, or a label and its value above a much wider table.
        widest = max(len(_filled(cells)) for _, cells in sample)
        number, cells = next(row for row in sample if not _is_title(row[1], widest))
        if data := [text for text in _filled(cells) if number_readings(text) or date_readings(text)]:
            raise Unreadable(
                f"This seems to be the header, but {quoted(data[0])} looks like data. "
                "Set header_row to the header's row, or to 0 if there is none.",
                number,
            )
        return number, cells

    def rows(self) -> Iterator[Row]:
        """Each has a cell for every heading."""
        width, footer_rows = len(self.headings), self._options.footer_rows
        unnamed = [place for place, heading in enumerate(self.headings) if not heading]
        for number, cells in self._without_footer() if footer_rows else self._body():
            if len(cells) != width or unnamed:
                cells = self._fitted(number, cells, unnamed)
            if footer_rows is None and self._format != "JSONL" and _is_total(cells):
                raise Unreadable(
                    "This looks like a row of totals. Set footer_rows to the number of last rows to leave out, "
                    "or to 0 to load them all.",
                    number,
                )
            yield number, cells

    def _body(self) -> Iterator[Row]:
        for number, cells in self._all_rows():
            if number <= self.header_row or not any(map(_is_filled, cells)):
                continue
            if cells == self._header and len(cells) > 1 and self.has_header and self._format != "JSONL":
                self._note("The header is repeated further down, and is not loaded.")
            else:
                yield number, cells

    def _without_footer(self) -> Iterator[Row]:
        held: deque[Row] = deque()
        for row in self._body():
            held.append(row)
            if len(held) > (self._options.footer_rows or 0):
                yield held.popleft()

    def _fitted(self, number: int, cells: list[Any], unnamed: list[int]) -> list[Any]:
        width = len(self.headings)
        if len(cells) < width and self._format == "CSV":
            raise Unreadable(
                f"It has {len(cells)} of the header's {width} cells. The file may be cut short; "
                "if this is a footer, set footer_rows.",
                number,
            )
        for place in (*unnamed, *range(width, len(cells))):
            if place < len(cells) and _is_filled(cells[place]):
                if place < width and self._options.skip_other_columns:
                    continue
                raise Unreadable(
                    f"Cell {place + 1} holds {quoted(cells[place])}, but has no heading in row {self.header_row}. "
                    "A value with the delimiter in it needs quotes; if the header is another row, set header_row.",
                    number,
                )
        return cells[:width] + [None] * (width - len(cells))


def _is_title(cells: list[Any], widest: int) -> bool:
    count = len(_filled(cells))
    if widest == 2:
        return count == 1 and _is_filled(cells[0])
    return count < widest and (count == 1 or (count == 2 and widest > 3))


def _is_total(cells: list[Any]) -> bool:
    """A label such as Total, and beside it only numbers."""
    label = cells[0] or next(filter(None, cells), None)
    if type(label) is not str or not _TOTAL.fullmatch(label.strip(" :")):
        return False
    return len(others := _filled(cells)[1:]) > 0 and all(map(number_readings, others))
