"""Makes a column's cells into values that its type holds exactly, or says why one does not fit."""

import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any
from zoneinfo import ZoneInfo

from jobs.loads.reading.messages import Column, Options, Row, quoted
from jobs.loads.reading.notations import date_readings, number_readings, read_clock

_TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "1"], True) | dict.fromkeys(["false", "f", "no", "n", "0"], False)
_EXACT = Context(prec=2000)
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?", re.ASCII)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_NULL_HINT = "If it stands for no value, add it to null_values."
# SQLite keeps a fraction as a double.
SQLITE_DIGITS = 15


@dataclass(frozen=True)
class Faulty:
    """A cell that holds no value, such as #DIV/0!. It fails a load only if its column is loaded."""

    why: str


@dataclass
class Convention[T]:
    """A column's decimal mark or date order: the one that the load names, or else the one that its values prove."""

    option: str
    chosen: str | None
    readings: Callable[[str], dict[str, T]]
    cells: Callable[[], Iterator[Row]]
    note: Callable[[str], None]
    proof: str = ""

    def read(self, text: str) -> T | None:
        if not (readings := self.readings(text)):
            return None
        if not self.chosen:
            if len(readings) == 1:
                self._choose(next(iter(readings)), quoted(text))
            elif len(set(readings.values())) == 1:
                return next(iter(readings.values()))
            else:
                self._look_for_proof(text, readings)
        if self.chosen not in readings:
            source = f"as {self.proof} shows" if self.proof else "as the data load says"
            raise ValueError(f"{quoted(text)} does not fit: this column's {self.option} is {self.chosen}, {source}.")
        return readings[self.chosen]

    def _choose(self, convention: str, proof: str) -> None:
        self.chosen, self.proof = convention, proof
        if convention != "POINT":
            self.note(f"its {self.option} is {convention}, as {proof} shows.")

    def _look_for_proof(self, text: str, readings: dict[str, T]) -> None:
        for number, (cell,) in self.cells():
            if isinstance(cell, str) and len(found := self.readings(cell.strip())) == 1:
                self._choose(next(iter(found)), f"{quoted(cell.strip())} in row {number}")
                return
        meanings = " or ".join(as_text(value) for value in readings.values())
        advice = f"Set {self.option} to {' or '.join(readings)}."
        raise ValueError(f"{quoted(text)} could be {meanings}, and no other value tells. {advice}")


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool | dict | list):
        return _as_json(cell)
    if isinstance(cell, datetime) and cell.time() == time() and not cell.tzinfo:
        return str(cell.date())
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return f"{cell:f}" if isinstance(cell, Decimal) and abs(cell.adjusted()) < 100 else str(cell)


def _as_json(value: Any) -> str:
    """The json module cannot write a Decimal, and a float would lose digits."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_json(key)}: {_as_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False, default=str)


class Converter:
    """For one column of one file. Raises ValueError."""

    def __init__(
        self,
        column: Column,
        options: Options,
        dialect: str,
        cells: Callable[[], Iterator[Row]],
        note: Callable[[str], None],
    ) -> None:
        self._column, self._options, self._dialect, self._note = column, options, dialect, note
        self._numbers = Convention("decimal_mark", options.decimal_mark, number_readings, cells, note)
        self._dates = Convention("date_order", options.date_order, date_readings, cells, note)
        self._nulls = frozenset(["", *options.null_values])
        self._keeps_spaces = column.kind == "text" and not options.trim_spaces
        self._convert: Callable[[Any], Any] = getattr(self, f"_{column.kind}")
        self._step = None if column.scale is None else Decimal(1).scaleb(-column.scale)
        # Text is the cheapest thing to hand to the worker. Oracle and SQL Server would read it by their locale.
        self._bound: Callable[[Any], Any] = (lambda value: value) if dialect in ("oracle", "mssql") else str

    def convert(self, cell: Any) -> Any:
        if type(cell) is str:
            cell = cell if self._keeps_spaces else cell.strip()
            if cell not in self._nulls:
                return self._convert(cell)
        elif type(cell) is Faulty:
            if cell.why not in self._nulls:
                raise ValueError(f"The cell holds {cell.why}.")
        elif cell is not None:
            return self._convert(cell)
        if not self._column.nullable:
            raise ValueError("It is empty, but needs a value.")
        return None

    def _text(self, cell: Any) -> str:
        text = cell if type(cell) is str else as_text(cell)
        if (most := self._column.length) and len(text) > most:
            raise ValueError(f"{quoted(text)} has {len(text):,} characters, and the column holds {most:,}.")
        if not text.isprintable() and _UNSTORABLE.search(text):
            raise ValueError("It holds a NUL or half of a character.")
        return text

    def _number(self, cell: Any) -> Decimal:
        if type(cell) is str:
            if self._numbers.chosen == "POINT" and _PLAIN_NUMBER.fullmatch(cell):
                return Decimal(cell)
            if (number := self._numbers.read(cell)) is not None:
                if cell[0] == "0" and cell[1:2].isdigit():
                    self._note("it is a number in the table, so leading zeros are not kept.")
                return number
        elif isinstance(cell, int | Decimal) and abs(Decimal(cell).adjusted()) < 1000:
            return Decimal(cell)
        raise ValueError(f"{quoted(as_text(cell))} is not a number. {_NULL_HINT}")

    def _rounded(self, cell: Any, number: Decimal, step: Decimal) -> Decimal:
        if (rounded := number.quantize(step, ROUND_HALF_UP, _EXACT)) != number and not self._options.round_numbers:
            places = self._column.scale or "no"
            raise ValueError(
                f"{quoted(cell)} would be rounded: the column has {places} decimal places. round_numbers allows that."
            )
        return rounded

    def _integer(self, cell: Any) -> int:
        if type(cell) is str and len(cell) < 19 and cell.isascii() and cell.isdigit() and cell[0] != "0":
            return int(cell)
        # MySQL's BOOLEAN is an integer.
        if type(cell) is str and cell.lower() in ("true", "false"):
            return int(_TRUTHS[cell.lower()])
        whole = int(self._rounded(cell, self._number(cell), Decimal(1)))
        if type(cell) is str and "E+" in cell.upper():
            raise ValueError(f"{quoted(cell)} has lost digits, as long numbers do when a spreadsheet saves them.")
        if self._dialect == "sqlite" and not -(2**63) <= whole < 2**63:
            raise ValueError(f"{quoted(cell)} is too large for an integer.")
        return whole

    def _decimal(self, cell: Any) -> Any:
        number = self._number(cell)
        number = number if self._step is None else self._rounded(cell, number, self._step)
        precision, scale = self._column.precision, self._column.scale or 0
        if precision and number and number.adjusted() >= precision - scale:
            raise ValueError(f"{quoted(cell)} is too large: the column has {precision - scale} whole digits.")
        if self._dialect != "sqlite":
            return self._bound(number)
        if number == (whole := int(number)) and abs(whole) < 2**63:
            return whole
        if Decimal(repr(stored := float(number))) != number and not self._options.round_numbers:
            raise ValueError(f"{quoted(cell)} would be rounded: SQLite keeps 15 digits. round_numbers allows that.")
        return stored

    def _float(self, cell: Any) -> float:
        if math.isinf(number := float(self._number(cell))):
            raise ValueError(f"{quoted(cell)} is too large.")
        return number

    def _boolean(self, cell: Any) -> bool:
        if (truth := _TRUTHS.get(as_text(cell).lower())) is None:
            raise ValueError(f"{quoted(as_text(cell))} is not true or false, yes or no, 1 or 0. {_NULL_HINT}")
        return truth

    def _moment(self, cell: Any) -> datetime:
        if isinstance(cell, date):
            return cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        if moment := self._dates.read(text := as_text(cell)):
            return moment
        raise ValueError(f"{quoted(text)} is not a date with a four-digit year, such as 2027-03-01. {_NULL_HINT}")

    def _date(self, cell: Any) -> Any:
        if (moment := self._moment(cell)).time() != time():
            raise ValueError(f"{quoted(cell)} has a time of day, and the column holds only dates.")
        return self._bound(moment.date())

    def _timestamp(self, cell: Any) -> Any:
        moment, zone = self._moment(cell), self._options.time_zone
        if self._column.has_zone and zone and not moment.tzinfo:
            moment = moment.replace(tzinfo=ZoneInfo(zone))
        elif moment.tzinfo and not self._column.has_zone:
            if not zone:
                raise ValueError(f"{quoted(cell)} has an offset, and the column has none. Set time_zone to convert it.")
            moment = moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None)
        self._check_seconds(cell, moment.microsecond)
        return self._bound(moment)

    def _time(self, cell: Any) -> str:
        clock = cell if isinstance(cell, time) else read_clock(as_text(cell))
        if clock is None or (clock.tzinfo and not self._column.has_zone):
            raise ValueError(f"{quoted(as_text(cell))} is not a time of day, such as 22:30:00. {_NULL_HINT}")
        self._check_seconds(cell, clock.microsecond)
        return str(clock)

    def _check_seconds(self, cell: Any, microseconds: int) -> None:
        if microseconds and self._step is not None:
            self._rounded(cell, Decimal(microseconds).scaleb(-6), self._step)

    def _json(self, cell: Any) -> str:
        if type(cell) is not str:
            return self._text(_as_json(cell))
        try:
            json.loads(cell)
        except ValueError as error:
            raise ValueError(f"{quoted(cell)} is not JSON: {error}.") from None
        return self._text(cell)

    def _binary(self, cell: Any) -> None:
        raise ValueError("A binary column cannot be loaded. Leave it out with `columns`.")
