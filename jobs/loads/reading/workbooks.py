"""A sheet of an Excel workbook, as rows of cells."""

import re
import warnings
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from openpyxl import load_workbook
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils import range_boundaries
from openpyxl.worksheet import _read_only
from openpyxl.worksheet._reader import WorkSheetParser

from jobs.loads.reading.messages import Row, Unreadable, quoted
from jobs.loads.reading.text_files import SAMPLE_ROWS
from jobs.loads.reading.values import Faulty

_NO_RESULT = Faulty("a formula without a saved result. Open the workbook in a spreadsheet program and save it")
_PADDED = re.compile(r"0[-0\\ ]*0")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


class _ForgetfulParser(WorkSheetParser):
    """Even a read-only sheet keeps the height and style of every row, which it has no use for."""

    def parse_row(self, row: Any) -> Any:
        self.row_dimensions.clear()
        return super().parse_row(row)


vars(_read_only)["WorkSheetParser"] = _ForgetfulParser


class Workbook:
    def __init__(self, path: Path, sheet_name: str) -> None:
        warnings.filterwarnings("ignore", module="openpyxl")
        self._path = path
        sheets = self._open(results=True).worksheets
        if sheet_name:
            found = [sheet for sheet in sheets if sheet.title.casefold() == sheet_name.casefold()]
        else:
            found = [sheet for sheet in sheets if sheet.sheet_state == "visible" and _has_cells(sheet)] or sheets[:1]
        if len(found) != 1:
            titles = ", ".join(quoted(sheet.title) for sheet in sheets)
            problem = f"There is no sheet {quoted(sheet_name)}" if sheet_name else "Several sheets hold data"
            raise Unreadable(f"{problem}. Set the sheet to one of {titles}.")
        self._sheet = found[0]
        self.title: str = self._sheet.title

    def _open(self, *, results: bool) -> Any:
        try:
            # Given a path, openpyxl would go by its ending.
            book = load_workbook(self._path.open("rb"), read_only=True, data_only=results, keep_links=False)
        except BadZipFile, KeyError:
            raise Unreadable("This is no whole .xlsx workbook. Save it as one, without a password.") from None
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs state too few rows.
        return book

    @cached_property
    def _formulas(self) -> Any:
        return self._open(results=False)[self.title]

    @cached_property
    def _merged(self) -> dict[int, list[tuple[int, int]]]:
        """By its first row, the column and last row of each cell that spans rows. Read-only sheets do not tell."""
        merged: dict[int, list[tuple[int, int]]] = {}
        text = b""
        with self._sheet._get_source() as source:
            while more := source.read(1 << 20):
                for area in _MERGED.findall(text := text[-60:] + more):
                    column, top, _, bottom = (each or 0 for each in range_boundaries(area.decode()))
                    if bottom > top:
                        merged.setdefault(top, []).append((column - 1, bottom))
        return merged

    def rows(self) -> Iterator[Row]:
        formulas: Iterator[tuple[int, Any]] | None = None
        spanning: dict[int, tuple[int, Any]] = {}
        for number, cells in enumerate(self._sheet.iter_rows(), 1):
            values = [_value(cell) for cell in cells]
            # A formula that was never worked out looks like an empty cell, until the sheet is read a second way.
            if blanks := [at for at, cell in enumerate(cells) if _is_blank(cell)]:
                formulas = formulas or enumerate(self._formulas.iter_rows(values_only=True), 1)
                written = next(row for at, row in formulas if at == number)
                for at in blanks:
                    values[at] = None if written[at] is None else _NO_RESULT
            if spanning := {at: span for at, span in spanning.items() if span[0] >= number}:
                values += [None] * (max(spanning) + 1 - len(values))
                for at, (_, value) in spanning.items():
                    values[at] = value
            spanning |= {at: (last, values[at]) for at, last in self._merged.get(number, ()) if at < len(values)}
            yield number, values


def _has_cells(sheet: Any) -> bool:
    return any(cell is not None for row in islice(sheet.iter_rows(values_only=True), SAMPLE_ROWS) for cell in row)


def _is_blank(cell: Any) -> bool:
    return cell.value is None and cell is not EMPTY_CELL and cell.data_type == "n"


def _value(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "e":
        return Faulty(str(value))
    if type(value) is float:
        # Excel shows 15 digits; the rest is the noise of binary fractions.
        value = int(value) if value.is_integer() and abs(value) < 1e15 else Decimal(f"{value:.15g}")
    if type(value) is int and value >= 0 and cell.has_style and _PADDED.fullmatch(layout := cell.number_format):
        digits = str(value).zfill(layout.count("0"))
        return (
            layout.replace("\\", "").replace("0", "{}").format(*digits) if len(digits) == layout.count("0") else value
        )
    return value
