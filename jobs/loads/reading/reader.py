"""Reads all the files of a load: matches their headings to columns, and sends the values in batches."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import call
from pathlib import Path
from sys import getsizeof
from typing import Any

from jobs.loads.reading.files import find_files
from jobs.loads.reading.guessing import Guess
from jobs.loads.reading.messages import Batch, Column, Layout, Note, Request, Row, Unreadable, plain_name, quoted
from jobs.loads.reading.sheets import Sheet
from jobs.loads.reading.values import Converter

BATCH_ROWS, BATCH_BYTES, MAX_ROW_BYTES = 2000, 1 << 20, 16 << 20
PREVIEW_FILES = 10


class Reader:
    def __init__(self, request: Request, send: Callable[[Layout | Batch | Note], None]) -> None:
        self._request, self._options, self._send = request, request.options, send
        self._renames = {plain_name(heading): name.strip() for heading, name in self._options.columns.items()}
        self._known = {plain_name(column.name) for column in request.columns or ()} | self._renames.keys()
        self._files = {request.shown_as or str(path): path for path in find_files(request)}
        self._noted: set[tuple[str, str]] = set()
        self._rows_left = request.most_rows

    def read(self) -> None:
        table = {column.name: column for column in self._request.columns or self._guess_columns()}
        key = {plain_name(name) for name in self._options.key}
        layout: Layout | None = None
        for name, path in self._files.items():
            with self._opened(name, path) as sheet:
                if not sheet.headings:
                    continue
                places = self._places(sheet, list(table))
                if not layout:
                    # A row with an empty key would match no other, and be added again by every run.
                    columns = [
                        replace(table[each], nullable=False) if plain_name(each) in key else table[each]
                        for each in places
                    ]
                    headings = [sheet.headings[at] for at in places.values()]
                    self._send(layout := Layout(columns, headings, list(self._files)))
                if odd := places.keys() ^ {column.name for column in layout.columns}:
                    raise Unreadable(f"It differs from the first file in the column {quoted(min(odd))}.")
                self._send_rows(name, sheet, [(column, places[column.name]) for column in layout.columns])
            if self._rows_left == 0:
                return

    def _note(self, file: str, text: str) -> None:
        if (file, text) not in self._noted:
            self._noted.add((file, text))
            self._send(Note(f"{Path(file).name}: {text}"))

    @contextmanager
    def _opened(self, name: str, path: Path) -> Iterator[Sheet]:
        try:
            before = path.stat()
            sheet = Sheet(path, name, self._request, self._known, partial(self._note, name))
            if not sheet.headings and not self._options.allow_empty:
                raise Unreadable("It is empty, as a failed export would leave it. allow_empty permits that.")
            yield sheet
            if ((after := path.stat()).st_size, after.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
                raise Unreadable("It changed while it was being read.")
        except Unreadable as error:
            raise Unreadable(f"{name}, row {error.row}: {error}" if error.row else f"{name}: {error}") from None
        except (OSError, EOFError, zlib.error) as error:
            raise Unreadable(f"{name}: It cannot be read: {getattr(error, 'strerror', None) or error}.") from None
        except MemoryError:
            raise Unreadable(f"{name}: Reading it takes more memory than a load may have.") from None
        except Exception as error:  # The libraries have no one error for a damaged file.
            raise Unreadable(f"{name}: It cannot be read: {type(error).__name__}: {error}") from None

    def _places(self, sheet: Sheet, names: list[str] | None) -> dict[str, int]:
        """From the name of each column that gets values to its place in a row. `names` are the table's."""
        places: dict[str, int] = {}
        for at, heading in enumerate(sheet.headings):
            wanted = self._renames.get(plain_name(heading))
            if not heading or wanted == "":
                continue
            if wanted is None and not sheet.has_header:
                wanted = names[at] if self._request.columns and names and at < len(names) else f"column_{heading}"
            wanted = wanted or heading
            plain = plain_name(wanted) or f"column_{at + 1}"
            if names is None:
                found = [plain]
            else:
                found = [wanted] if wanted in names else [name for name in names if plain_name(name) == plain]
            if not found and self._options.skip_other_columns:
                continue
            if len(found) != 1:
                raise Unreadable(
                    f"The table has no column {quoted(wanted)}; it has {', '.join(names or ())}. "
                    "Name its column in `columns`, or set skip_other_columns.",
                    sheet.header_row,
                )
            if places.setdefault(found[0], at) != at:
                both = f"{quoted(sheet.headings[places[found[0]]])} and {quoted(heading)}"
                raise Unreadable(f"The headings {both} both mean the column {found[0]}.", sheet.header_row)
        if not places:
            raise Unreadable("None of its headings is a column of the table.", sheet.header_row)
        return places

    def _guess_columns(self) -> list[Column]:
        guesses: dict[str, Guess] = {}
        for name, path in islice(self._files.items(), PREVIEW_FILES if self._request.most_rows else None):
            with self._opened(name, path) as sheet:
                places = self._places(sheet, None) if sheet.headings else {}
                watchers = [
                    (guesses.setdefault(column, Guess(self._options, self._request.dialect)).see, at)
                    for column, at in places.items()
                ]
                for _, cells in islice(sheet.rows(), self._request.most_rows):
                    for see, at in watchers:
                        see(cells[at])
        for name, guess in guesses.items():
            if stray := guess.stray_text:
                self._send(Note(f"Column {quoted(name)} becomes text, as it has values such as {quoted(stray)}."))
        return [guess.column(name) for name, guess in guesses.items()]

    def _converter(self, file: str, sheet: Sheet, column: Column, at: int) -> Callable[[Any], Any]:
        def cells() -> Iterator[Row]:
            return ((number, [row[at]]) for number, row in sheet.rows())

        def note(text: str) -> None:
            self._note(file, f"Column {quoted(sheet.headings[at])}: {text}")

        return Converter(column, self._options, self._request.dialect, cells, note).convert

    def _send_rows(self, file: str, sheet: Sheet, columns: list[tuple[Column, int]]) -> None:
        converters = [self._converter(file, sheet, column, at) for column, at in columns]
        places = [at for _, at in columns]
        batch, size, count = Batch(file, [], []), 0, 0
        try:
            for number, cells in islice(sheet.rows(), self._rows_left):
                values: list[Any] = []
                try:
                    values.extend(map(call, converters, map(cells.__getitem__, places), strict=False))
                except ValueError as error:
                    heading = sheet.headings[places[len(values)]]
                    raise Unreadable(f"Column {quoted(heading)}: {error}", number) from None
                if (row_size := sum(map(getsizeof, values))) > MAX_ROW_BYTES:
                    raise Unreadable(f"A row may take {MAX_ROW_BYTES >> 20} MB.", number)
                batch.numbers.append(number)
                batch.rows.append(tuple(values))
                size, count = size + row_size, count + 1
                if size > BATCH_BYTES or len(batch.rows) == BATCH_ROWS:
                    self._send(batch)
                    batch, size = Batch(file, [], []), 0
        finally:
            # Also before an error, so that a preview shows the rows that lead up to it.
            if batch.rows:
                self._send(batch)
        if self._rows_left is not None:
            self._rows_left -= count
        else:
            self._note(file, f"Read {count:,} row{'s' * (count != 1)}.")
