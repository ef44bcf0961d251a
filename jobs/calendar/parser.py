"""Turns a calendar string into an expression, or says exactly what is wrong with it."""

import re
from functools import lru_cache
from typing import Any

from jobs.calendar.cron import parse_cron
from jobs.calendar.errors import CalendarError, suggest
from jobs.calendar.syntax import FREQUENCIES, USER_DEFINED, DateExpression, Expression, Rule, ScheduleList
from jobs.calendar.values import READERS, Token, read_reference
lazy from jobs.calendar.orbits import tree_of  # Only these need the evaluator of expressions.

MAX_LENGTH = 4000

_CLOCK = re.compile(r"""(?<![\w$#"])(SYSDATE|SYSTIMESTAMP|CURRENT_DATE|CURRENT_TIMESTAMP|LOCALTIMESTAMP)(?![\w$#])""")
_LIST_CLAUSES = ("INCLUDE", "EXCLUDE", "INTERSECT", "PERIODS")
_ICALENDAR_FIXES = {
    "COUNT": "Set the job's max_runs instead.",
    "UNTIL": "Set an end date instead.",
    "WKST": "Weeks always start on Monday.",
    "TZID": "Set the time zone beside the calendar, not in it.",
}


# One import asks many times for each of its calendars, in turn.
@lru_cache(maxsize=16_384)
def parse(text: str) -> Expression:
    if len(text) > MAX_LENGTH:
        raise CalendarError(f"the calendar is longer than {MAX_LENGTH} characters", "Split it into named schedules.")
    parts = [part for part in Token(text.upper(), 1).split(";") if part.text]
    if not parts:
        raise CalendarError("the calendar is empty", "Write one such as FREQ=DAILY;BYHOUR=2;BYMINUTE=30.")
    head, *rest = parts
    if _CLOCK.search(head.text):
        tree_of(text := text.strip().removesuffix(";"))
        return DateExpression(text=text)
    if head.text[0] in "0123456789*@":
        return parse_cron(text)
    if re.match(r"""['"]\s*FREQ\s*=""", head.text):
        raise head.error("the calendar is in quotes", "Remove them.")
    return _parse_rule(head, rest) if "=" in head.text else _parse_list(head, rest)


def _parse_list(head: Token, rest: list[Token]) -> ScheduleList:
    if head.text in FREQUENCIES:
        raise head.error("a calendar begins with FREQ=", f"Write FREQ={head.text}.")
    members = tuple(read_reference(token) for token in head.split(","))
    fields, places = _read_clauses(rest)
    for clause, place in places.items():
        if clause not in _LIST_CLAUSES:
            raise place.error("it cannot follow a list of schedules", f"Only {', '.join(_LIST_CLAUSES)} can.")
    return ScheduleList(members=members, **fields)


def _parse_rule(head: Token, rest: list[Token]) -> Rule:
    keyword, value = _split_clause(head)
    if keyword.text != "FREQ":
        raise keyword.error("a calendar begins with FREQ", "Put a frequency first, such as FREQ=DAILY;")
    fields, places = _read_clauses(rest)
    if value.text in FREQUENCIES:
        rule = Rule(frequency=value.text, **fields)
    elif re.fullmatch(r'[\w$#."\s-]+', value.text):
        rule = Rule(frequency=USER_DEFINED, period_schedule=read_reference(value), **fields)
    else:
        raise value.error(f"'{value.text}' is not a frequency", f"Use one of {', '.join(FREQUENCIES)}.")
    _check_combination(rule, places)
    return rule


def _split_clause(clause: Token) -> tuple[Token, Token]:
    name, *values = clause.split("=", 1)
    keyword = Token(name.text, name.position, name.text[:40])
    if not values or not values[0].text:
        raise keyword.error("it has no value", "Write each clause as NAME=value, with commas between values.")
    value = Token(values[0].text, values[0].position, keyword.clause)
    if "=" in value.text and (following := re.search(r"\b([A-Z]+)\s*=", value.text)):
        place = Token(following[1], value.position + following.start(), following[1])
        raise place.error("a semicolon is missing before it", "Separate clauses with semicolons.")
    return keyword, value


def _read_clauses(clauses: list[Token]) -> tuple[dict[str, Any], dict[str, Token]]:
    """The expression's fields, and where each clause stands."""
    fields: dict[str, Any] = {}
    places: dict[str, Token] = {}
    for keyword, value in map(_split_clause, clauses):
        clause, field = keyword.text, keyword.text.lower()
        if clause == "FREQ" or (clause in places and clause not in ("INCLUDE", "EXCLUDE", "INTERSECT")):
            raise keyword.error("it is given twice", "Keep one; a BY clause takes several values, with commas.")
        if clause not in READERS:
            fix = _ICALENDAR_FIXES.get(clause) or suggest(clause, READERS, f"The clauses are {', '.join(READERS)}.")
            raise keyword.error("there is no such clause", fix)
        places[clause] = keyword
        tokens = value.split(",")
        if empty := [token for token in tokens if not token.text]:
            raise empty[0].error("a value is missing", "Remove the extra comma.")
        values = tuple(map(READERS[clause], tokens))
        if clause in ("INTERVAL", "PERIODS"):
            if len(values) > 1:
                raise tokens[1].error("it takes one number", "Remove the others.")
            fields[field] = values[0]
        elif clause.startswith("BY"):
            fields[field] = tuple(sorted(set(values)))
        else:
            fields[field] = fields.get(field, ()) + ((values,) if clause == "INTERSECT" else values)
    return fields, places


def _check_combination(rule: Rule, places: dict[str, Token]) -> None:
    has_long_periods = rule.frequency in ("MONTHLY", "YEARLY", USER_DEFINED)
    highest_weekday = max((abs(weekday.nth) for weekday in rule.byday), default=0)
    if rule.byweekno and rule.frequency != "YEARLY":
        raise places["BYWEEKNO"].error("it needs FREQ=YEARLY", "Change the frequency.")
    if (rule.byweekno, rule.bymonth) in (((1,), (12,)), ((53,), (1,))):
        raise places["BYWEEKNO"].error("the week and BYMONTH belong to different years", "Remove BYMONTH.")
    if rule.bysetpos and not has_long_periods:
        raise places["BYSETPOS"].error("it counts within a month, year or named period", "Use FREQ=MONTHLY or YEARLY.")
    if highest_weekday and not has_long_periods:
        raise places["BYDAY"].error(
            "a numbered weekday counts within a month, year or named period", "Use FREQ=MONTHLY, or drop the number."
        )
    if highest_weekday > 5 and rule.frequency == "MONTHLY":
        raise places["BYDAY"].error("no month has more than five of a weekday", "Use 1 to 5, or -1 for the last.")
    if rule.byperiod and not rule.period_schedule:
        raise places["BYPERIOD"].error("it needs a named schedule as the frequency", "Write FREQ=schedule_name.")
    if rule.bytime and (rule.byminute or rule.bysecond or (rule.byhour and max(map(len, rule.bytime)) == 3)):
        raise places["BYTIME"].error("it replaces BYHOUR, BYMINUTE and BYSECOND", "Use one form or the other.")
