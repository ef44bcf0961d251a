"""Reads the days of an iCalendar file. A recurring event stays a rule, so its days never run out."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import islice, pairwise
from typing import Any

lazy from icalendar import Calendar

from jobs.calendar.days import days_in
from jobs.calendar.syntax import WEEKDAYS
from jobs.schedules.entries import MAX_LABEL, Entry, read_entry
from schedulerweb.core.errors import Invalid
from schedulerweb.core.text import printable

MAX_BYTES = 2_000_000
MAX_COUNT = 50_000
# A day with a clock change, or one that ends at 23:59, is still a whole day.
_WHOLE_DAY = timedelta(hours=22)
_WEEKDAYS = {day[:2]: day for day in WEEKDAYS}
_DATE_PARTS = ("INTERVAL", "BYMONTH", "BYWEEKNO", "BYYEARDAY", "BYMONTHDAY", "BYDAY", "BYSETPOS")
_OTHER_PARTS = ("FREQ", "COUNT", "UNTIL", "WKST", "BYHOUR", "BYMINUTE", "BYSECOND")


@dataclass(frozen=True)
class IcsDays:
    entries: list[Entry]
    # The names of the events that last less than a day.
    left_out: list[str]

    @property
    def summary(self) -> str:
        repeating = sum(bool(entry.rule) for entry in self.entries)
        text = f"Events read: {len(self.entries)}, of which {repeating} repeat."
        names = ", ".join(self.left_out[:5]) + ", ..." * (len(self.left_out) > 5)
        return f"{text} Left out for lasting less than a day: {len(self.left_out)} ({names})." if names else text


def read_ics(content: bytes, zone: tzinfo) -> IcsDays:
    """Times in UTC are read on the clock of `zone`. Raises Invalid."""
    events = _events(content)
    replaced = defaultdict(list)
    for event in events:
        if "RECURRENCE-ID" in event:
            replaced[str(event.get("UID"))].append(event["RECURRENCE-ID"])
    entries, left_out = [], []
    for event in events:
        name = " ".join(printable(str(event.get("SUMMARY", ""))).split())[: MAX_LABEL - 2]
        if str(event.get("STATUS", "")).strip().upper() == "CANCELLED":
            continue
        try:
            found = _entries(event, name, [] if "RECURRENCE-ID" in event else replaced[str(event.get("UID"))], zone)
        except (ValueError, OverflowError) as error:
            raise Invalid(f"The event '{name}' cannot be read. {error}") from error
        entries += found or []
        left_out += [name] if found is None else []
    if not entries:
        raise Invalid("The file has no event that lasts a whole day.")
    return IcsDays(entries, left_out)


def _events(content: bytes) -> list[Any]:
    if len(content) > MAX_BYTES:
        raise Invalid(f"The file is larger than {MAX_BYTES // 1_000_000} MB. Export only the holidays.")
    if b"BEGIN:VCALENDAR" not in content.upper():
        raise Invalid("This is not an iCalendar file in UTF-8: it has no BEGIN:VCALENDAR.")
    # Editors leave spaces at the ends of lines. Those before a folded line's continuation are part of the text.
    lines = content.splitlines()
    tidy = (line if after[:1].isspace() else line.rstrip() for line, after in pairwise([*lines, b""]))
    try:
        calendars = Calendar.from_ical(b"\n".join(tidy), multiple=True)
    # icalendar lets the last two out for a list as VALUE, and for a TZID that cannot be a file's name.
    except (ValueError, AttributeError, OSError) as error:
        cause = printable(str(error))[:300] if isinstance(error, ValueError) else "A VALUE or TZID cannot be read."
        raise Invalid(f"This is not a valid iCalendar file. {cause}") from error
    if not calendars or content.upper().count(b"BEGIN:VCALENDAR") > content.upper().count(b"END:VCALENDAR"):
        raise Invalid("The file is cut short: it has no END:VCALENDAR.")
    return [event for calendar in calendars for event in calendar.walk("VEVENT")]


def _on_the_clock(moment: Any, zone: tzinfo) -> datetime:
    moment = moment[0] if isinstance(moment, tuple) else moment
    if not isinstance(moment, date):
        raise ValueError(f"'{moment}' is not a date.")
    if not isinstance(moment, datetime):
        return datetime(moment.year, moment.month, moment.day)
    return (moment.astimezone(zone) if moment.tzname() == "UTC" and moment.hour else moment).replace(tzinfo=None)


def _all(event: Any, name: str) -> list[Any]:
    return value if isinstance(value := event.get(name, []), list) else [value]


def _entries(event: Any, name: str, replaced: list[Any], zone: tzinfo) -> list[Entry] | None:
    """None for an event that is shorter than a day."""
    # A line that could not be read at all may have been its end or its rule.
    for part, problem in event.errors:
        if part in (None, "DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID"):
            raise ValueError(f"{part or 'A line'}: {printable(problem)[:200]}")
    if "DTSTART" not in event or "EXRULE" in event:
        raise ValueError("EXRULE is not supported." if "EXRULE" in event else "It has no DTSTART.")
    start = _on_the_clock(event.start, zone)
    end = start + (event.end - event.start)
    if end < start:
        raise ValueError("It ends before it starts.")
    if isinstance(event.start, datetime) and end - start < _WHOLE_DAY:
        return None
    if isinstance(event.start, datetime) and event.start.tzname() == "UTC" and start.time() == end.time() != time():
        raise ValueError(f"Its days begin at {start:%H:%M} in {zone}. Give the schedule the zone that the file is for.")
    length = max(((end - timedelta(seconds=1)).date() - start.date()).days + 1, 1)
    label = f"'{name}'" if re.match(r"[0-9]{4}-|\w+=|(\.\.|to|-|\N{EN DASH}) ?[0-9]{4}-", name, re.IGNORECASE) else name

    def days(values: list[Any]) -> list[date]:
        return [_on_the_clock(value.dt, zone).date() for value in values]

    skipped = set(days([*replaced, *(value for line in _all(event, "EXDATE") for value in line.dts)]))
    once = days([value for line in _all(event, "RDATE") for value in line.dts])
    first, rules = Entry(start.date(), length, label), _all(event, "RRULE")
    if rules and start.toordinal() != event.start.toordinal() and any(key.startswith("BY") for key in rules[0]):
        raise ValueError("It repeats by days in UTC, which are not the days of the schedule's zone.")
    found = [replace(_repeating(first, rule, zone), skipped=tuple(sorted(skipped))) for rule in rules]
    found += [replace(first, first=day) for day in (once if rules else [first.first, *once]) if day not in skipped]
    return [read_entry(str(entry)) for entry in found]


def _repeating(first: Entry, rule: Any, zone: tzinfo) -> Entry:
    """Our calendars say all that an RRULE can say about days, but for weeks that begin on another day."""
    if unknown := sorted(rule.keys() - {*_DATE_PARTS, *_OTHER_PARTS}):
        raise ValueError(f"{unknown[0]} is not supported in its RRULE.")
    values = {part: ",".join(map(str, rule[part])).upper() for part in ("FREQ", *_DATE_PARTS) if part in rule}
    if "FREQ" not in values:
        raise ValueError("Its RRULE has no FREQ.")
    if values.get("INTERVAL") == "1":
        del values["INTERVAL"]
    if "BYDAY" in values:
        values["BYDAY"] = re.sub("[A-Z]+", lambda day: _WEEKDAYS.get(day[0], day[0]), values["BYDAY"])
    week_start = list(_WEEKDAYS).index(str(rule.get("WKST", ["MO"])[0]).upper())
    weekdays = {first.first.weekday(), *(WEEKDAYS.index(day) for day in WEEKDAYS if day in values.get("BYDAY", ""))}
    straddles = values["FREQ"] == "WEEKLY" and "INTERVAL" in values and min(weekdays) < week_start <= max(weekdays)
    if straddles or (week_start and "BYWEEKNO" in values):
        raise ValueError("Its days depend on weeks that do not begin on Monday (WKST).")
    entry = read_entry(str(replace(first, rule=";".join(f"{part}={value}" for part, value in values.items()))))
    if "UNTIL" in rule:
        until = _on_the_clock(rule["UNTIL"][0], zone).date() if rule["UNTIL"][0].year < 9000 else None
        return replace(entry, until=until)
    if "COUNT" in rule:
        if not 1 <= (count := int(rule["COUNT"][0])) <= MAX_COUNT:
            raise ValueError(f"Its COUNT must lie between 1 and {MAX_COUNT}.")
        years = range(first.first.year, 9000)
        beginnings = (day for year in years for day in days_in(year, entry.beginnings.mask(year)))
        return replace(entry, until=date.fromordinal(max(islice(beginnings, count))))
    return entry
