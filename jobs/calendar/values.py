"""Readers for the single values of each clause."""

import re
from calendar import monthrange
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from jobs.calendar.errors import CalendarError, suggest
from jobs.calendar.syntax import MONTHS, WEEKDAYS, DateSpan, Reference, Weekday

MAX_INTERVAL = 7999

_NAME = r'(?:"[^".]+"|[^\W\d][\w$#]*)'
_LENGTH = r"([0-9]+)\s*([DW])"
_REFERENCE = re.compile(rf"({_NAME}(?:\s*\.\s*{_NAME})?)(?:\s*([+-])\s*(?:OFFSET\s*:\s*)?{_LENGTH})?")
_DATE = re.compile(rf"([0-9]{{4}})?([0-9]{{2}})([0-9]{{2}})(?:\s*([-+^])\s*(?:(OFFSET|SPAN)\s*:\s*)?{_LENGTH})?")


@dataclass(frozen=True)
class Token:
    text: str
    position: int
    clause: str = ""

    def split(self, separator: str, limit: int = -1) -> list[Token]:
        tokens, position = [], self.position
        for part in self.text.split(separator, limit):
            tokens.append(Token(part.strip(), position + len(part) - len(part.lstrip()), self.clause))
            position += len(part) + len(separator)
        return tokens

    def error(self, problem: str, fix: str = "") -> CalendarError:
        return CalendarError(problem, fix, clause=self.clause, position=self.position)


def read_number(token: Token, low: int, high: int, *, from_end: bool = False) -> int:
    allowed = f"Use {low} to {high}" + (f", or -1 to -{high} to count from the end." if from_end else ".")
    if match := re.fullmatch(r"([0-9]{1,3})\s*(?:-|\.\.)\s*([0-9]{1,3})", token.text):
        listed = ",".join(map(str, range(max(int(match[1]), low), min(int(match[2]), high) + 1)))
        raise token.error("calendars have no ranges", f"List the values: {listed}." if listed else allowed)
    if re.fullmatch(r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?", token.text):
        clock = token.text.replace(":", "").zfill(4 if token.text.count(":") == 1 else 6).ljust(6, "0")
        raise token.error(f"{token.text} is a time, not a number", f"Write BYTIME={clock}.")
    if not (match := re.fullmatch(r"([+-]?)\s*0*([0-9]{1,9})", token.text)):
        raise token.error(f"'{token.text}' is not a whole number", allowed)
    number = int(match[1] + match[2])
    if not low <= (abs(number) if from_end else number) <= high:
        raise token.error(f"{number} is out of range", allowed)
    return number


def _read_name(token: Token, word: str, names: tuple[str, ...], kind: str) -> int:
    if word in names:
        return names.index(word)
    first, _, last = (part.strip() for part in word.partition("-"))
    if first in names and last in names:
        listed = (names * 2)[names.index(first) :]
        raise token.error("calendars have no ranges", f"List them: {','.join(listed[: listed.index(last) + 1])}.")
    raise token.error(f"'{token.text}' is not a {kind}", suggest(word[:3], names, f"Use {', '.join(names)}."))


def read_month(token: Token) -> int:
    if token.text[0].isalpha():
        return _read_name(token, token.text, MONTHS, "month") + 1
    return read_number(token, 1, 12)


def read_weekday(token: Token) -> Weekday:
    match = re.fullmatch(r"([+-]?\s*[0-9]+)\s*([A-Z]+)", token.text)
    if not match:
        return Weekday(_read_name(token, token.text, WEEKDAYS, "weekday"))
    nth = read_number(Token(match[1], token.position, token.clause), 1, 53, from_end=True)
    return Weekday(_read_name(token, match[2], WEEKDAYS, "weekday"), nth)


def read_time(token: Token) -> tuple[int, ...]:
    if not re.fullmatch(r"[0-9]{4}|[0-9]{6}", token.text):
        raise token.error(f"'{token.text}' is not a time", "Write hhmmss with no colons, such as 093000.")
    fields = tuple(int(pair) for pair in re.findall("..", token.text))
    if any(field > most for field, most in zip(reversed(fields), (59, 59, 23), strict=False)):
        raise token.error(f"{token.text} is not a time of day", "Use 000000 to 235959.")
    return fields


def _read_days(token: Token, amount: str, unit: str) -> int:
    most = 53 if unit == "W" else 376
    if not 1 <= int(amount) <= most:
        raise token.error(f"{amount}{unit} is out of range", f"Use 1{unit} to {most}{unit}.")
    return int(amount) * (7 if unit == "W" else 1)


def read_date(token: Token) -> DateSpan:
    if not (match := _DATE.fullmatch(token.text)):
        raise token.error(
            f"'{token.text}' is not a date", "Write MMDD or YYYYMMDD, such as 1225, 1225-OFFSET:2D or 1225+SPAN:1W."
        )
    year, month, day = (int(field or 0) for field in match.group(1, 2, 3))
    sign, modifier, amount, unit = match.group(4, 5, 6, 7)
    if match[1] == "0000" or not 1 <= month <= 12 or not 1 <= day <= monthrange(year or 2000, month)[1]:
        raise token.error(f"there is no such date as {token.text}", "The month comes before the day: MMDD or YYYYMMDD.")
    if not sign:
        return DateSpan(year, month, day)
    days = _read_days(token, amount, unit)
    if modifier != "SPAN":
        if sign == "^":
            raise token.error("^ centres a span, not an offset", f"Write ^SPAN:{amount}{unit}.")
        return DateSpan(year, month, day, shift=int(f"{sign}{days}"))
    shift, length = {"+": (0, days), "-": (1 - days, days), "^": (-(days // 2), days | 1)}[sign]
    return DateSpan(year, month, day, shift, length)


def read_reference(token: Token) -> Reference:
    if not (match := _REFERENCE.fullmatch(token.text)):
        raise token.error(f"'{token.text}' is not a schedule's name", "Write a name, such as HOLIDAYS or HOLIDAYS+1D.")
    name, sign, amount, unit = match.groups()
    if sign == "-":
        raise token.error("a named schedule can only be moved forwards", "Move its own dates instead: BYDATE=0115-2D.")
    name = ".".join(part.strip().strip('"') for part in name.split("."))
    return Reference(name, _read_days(token, amount, unit) if sign else 0, token.clause, token.position)


READERS: dict[str, Callable[[Token], Any]] = {
    "INTERVAL": lambda token: read_number(token, 1, MAX_INTERVAL),
    "BYMONTH": read_month,
    "BYWEEKNO": lambda token: read_number(token, 1, 53, from_end=True),
    "BYYEARDAY": lambda token: read_number(token, 1, 366, from_end=True),
    "BYDATE": read_date,
    "BYMONTHDAY": lambda token: read_number(token, 1, 31, from_end=True),
    "BYDAY": read_weekday,
    "BYHOUR": lambda token: read_number(token, 0, 23),
    "BYMINUTE": lambda token: read_number(token, 0, 59),
    "BYSECOND": lambda token: read_number(token, 0, 59),
    "BYTIME": read_time,
    "BYSETPOS": lambda token: read_number(token, 1, 9999, from_end=True),
    "INCLUDE": read_reference,
    "EXCLUDE": read_reference,
    "INTERSECT": read_reference,
    "PERIODS": lambda token: read_number(token, 1, 100),
    "BYPERIOD": lambda token: read_number(token, 1, 100),
}
