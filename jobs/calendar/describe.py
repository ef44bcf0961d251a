"""A calendar in plain English."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby, pairwise

from jobs.calendar.clauses import with_inherited_date
from jobs.calendar.series import Calendar
from jobs.calendar.syntax import (
    SUB_DAILY_SECONDS,
    Combinable,
    DateExpression,
    DateSpan,
    Reference,
    Rule,
    ScheduleList,
    Weekday,
)
from jobs.calendar.times import field_values, seconds_of_day
lazy from jobs.calendar.orbit_words import in_words

# Not `calendar.day_name`, which follows the process's locale.
DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_UNITS = {
    "YEARLY": "year",
    "MONTHLY": "month",
    "WEEKLY": "week",
    "DAILY": "day",
    "HOURLY": "hour",
    "MINUTELY": "minute",
    "SECONDLY": "second",
}
_MOST_TIMES_LISTED = 8


def describe(calendar: Calendar) -> str:
    expression = calendar.expression
    if isinstance(expression, ScheduleList):
        text = ", ".join([f"at the times of {_names(expression.members)}", *_combinations(expression)])
    elif isinstance(expression, DateExpression):
        text = in_words(expression.text, calendar)
    else:
        rule = with_inherited_date(expression, calendar.start)
        text = (_sub_daily if rule.frequency in SUB_DAILY_SECONDS else _daily_or_longer)(rule, calendar.start)
    return text[0].upper() + text[1:]


def join(words: Iterable[str], conjunction: str = "and") -> str:
    *most, last = words
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def clock_time(second: int) -> str:
    return f"{second // 3600:02}:{second // 60 % 60:02}" + (f":{second % 60:02}" if second % 60 else "")


def _count(number: int, unit: str) -> str:
    return f"{number} {unit}{'' if number == 1 else 's'}"


def _every(number: int, unit: str) -> str:
    return f"every {unit if number == 1 else _count(number, unit)}"


def _ordinal(number: int) -> str:
    if number < 0:
        return "last" if number == -1 else f"{_ordinal(-number)}-to-last"
    return f"{number}{'th' if 10 < number % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _runs(numbers: Sequence[int]) -> Iterator[list[int]]:
    for _, group in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        yield [number for _, number in group]


def _ranges(numbers: Sequence[int], names: dict[int, str], conjunction: str = "and") -> str:
    words: list[str] = []
    for run in _runs(numbers):
        words += [f"{names[run[0]]} to {names[run[-1]]}"] if len(run) > 2 else [names[number] for number in run]
    return join(words, conjunction)


def _ordinals(numbers: Sequence[int]) -> str:
    ordered = sorted(numbers, key=lambda number: (number < 0, number))
    return "the " + _ranges(ordered, {number: _ordinal(number) for number in numbers})


def _numbered(unit: str, numbers: Sequence[int]) -> str:
    return f"{unit}{'s' * (len(numbers) > 1)} {_ranges(numbers, {number: str(number) for number in numbers})}"


def _names(references: Iterable[Reference], conjunction: str = "and") -> str:
    words = (
        f"{each.name} moved {_count(each.offset, 'day')} later" if each.offset else each.name for each in references
    )
    return join(words, conjunction)


def _combinations(expression: Combinable, *, only_included: bool = False) -> Iterator[str]:
    if expression.include and not only_included:
        yield f"also on the days of {_names(expression.include)}"
    if expression.exclude:
        yield f"except on the days of {_names(expression.exclude)}"
    for group in expression.intersect:
        yield f"only on the days of {_names(group, 'or')}"


def _date(span: DateSpan) -> str:
    date = f"{span.day} {_MONTHS[span.month - 1]}" + (f" {span.year}" if span.year else "")
    if span.length > 1:
        relation = "from" if span.shift == 0 else "up to" if span.shift == 1 - span.length else "around"
        return f"the {span.length} days {relation} {date}"
    if span.shift:
        return f"the day {_count(abs(span.shift), 'day')} {'after' if span.shift > 0 else 'before'} {date}"
    return date


def _weekdays(weekdays: Sequence[Weekday], period: str, conjunction: str = "and") -> str:
    plain = [weekday.day for weekday in weekdays if not weekday.nth]
    words = [_ranges(plain, dict(enumerate(DAY_NAMES)), conjunction)] if plain else []
    if numbered := [f"the {_ordinal(weekday.nth)} {DAY_NAMES[weekday.day]}" for weekday in weekdays if weekday.nth]:
        words.append(join(numbered, conjunction) + period)
    return join(words, conjunction)


def _days(rule: Rule) -> list[str]:
    """What the date clauses select, as phrases that follow the frequency."""
    months = _ranges(rule.bymonth, dict(enumerate(_MONTHS, 1))) if rule.bymonth else ""
    of_month = f" of {months}" if months else "" if rule.frequency == "MONTHLY" else " of the month"
    selectors = []
    if rule.bydate:
        selectors.append(join(map(_date, rule.bydate)))
    if rule.byyearday:
        selectors.append(f"{_ordinals(rule.byyearday)} day of the year")
    if rule.bymonthday:
        selectors.append(_ordinals(rule.bymonthday) + " day" * (rule.bymonthday[0] < 0) + of_month)
    in_month = rule.counts_weekdays_in_month and any(weekday.nth for weekday in rule.byday) and not rule.bymonthday
    if rule.either_day:
        selectors = [f"{selectors[0]} and also on {_weekdays(rule.byday, '')}{f' in {months}' * bool(months)}"]
    elif rule.byday and [weekday.nth for weekday in rule.byday] != [0] * 7:
        selectors.append(_weekdays(rule.byday, of_month * in_month, "or" if selectors else "and"))
    phrases = ["on " + " if that is ".join(selectors)] if selectors else []
    if rule.byweekno:
        phrases.append(f"{'in' if selectors else 'on each day of'} {_ordinals(rule.byweekno)} week")
    if months and not rule.bymonthday and not in_month:
        phrases.append(f"in {months}")
    return phrases


def _times(rule: Rule, start: datetime) -> str:
    seconds = seconds_of_day(rule, start)
    if len(seconds) <= _MOST_TIMES_LISTED or (rule.bytime and len(seconds) == len(rule.bytime)):
        return "at " + join(map(clock_time, seconds))
    return " ".join([_within_hour(rule, start), _hours(field_values(rule, start)[0])]).strip()


def _within_hour(rule: Rule, start: datetime) -> str:
    _, minutes, seconds = field_values(rule, start)
    if rule.bytime:
        return "at " + join(sorted({f"minute {time[-2]}:{time[-1]:02}" for time in rule.bytime}))
    words = [_numbered("minute", minutes)] if len(minutes) < 60 else []
    if len(seconds) < 60 and tuple(seconds) != (0,):
        words.append(_numbered("second", seconds))
    return "at " + ", ".join(words) if words else ""


def _hours(hours: Sequence[int]) -> str:
    if len(hours) == 24:
        return "of every hour"
    if len(runs := list(_runs(hours))) > 3:
        return "of " + _numbered("hour", hours)
    return join(f"from {run[0]:02}:00 to {run[-1]:02}:59" for run in runs)


def _sub_daily(rule: Rule, start: datetime) -> str:
    hours, minutes, seconds = field_values(rule, start)
    tail = [*_days(rule), *_combinations(rule)]
    names_hours = len(hours) < 24 or any(len(time) == 3 for time in rule.bytime)
    if rule.interval == 1 and names_hours and (rule.bytime or len(seconds_of_day(rule, start)) <= _MOST_TIMES_LISTED):
        return ", ".join([f"every day {_times(rule, start)}" if not _days(rule) else _times(rule, start), *tail])
    steps = {following - minute for minute, following in pairwise([*minutes, 60])}
    is_even = not rule.bytime and len(steps) == 1 and minutes[0] == 0 and len(minutes) > 2
    if rule.frequency == "HOURLY" and rule.interval == 1 and is_even:
        head = _every(steps.pop(), "minute") + (f" at {_numbered('second', seconds)}" if any(seconds) else "")
    else:
        detail = _times(rule, start) if rule.bytime and names_hours else _within_hour(rule, start)
        head = f"{_every(rule.interval, _UNITS[rule.frequency])} {detail}".strip()
    return ", ".join([f"{head} {_hours(hours)}" if len(hours) < 24 else head, *tail])


def _daily_or_longer(rule: Rule, start: datetime) -> str:
    unit = _UNITS.get(rule.frequency, "period")
    head, days = _every(rule.interval, unit), _days(rule)
    if rule.period_schedule:
        head += f" of {rule.period_schedule.name}" + (
            f" ({_numbered('number', rule.byperiod)})" if rule.byperiod else ""
        )
    only_included = rule.spans_days and not rule.has_day_clause and bool(rule.include)
    if only_included:
        days = [f"on the days of {_names(rule.include)}"]
    elif rule.spans_days and not rule.has_day_clause:
        days.insert(0, "on each day" if rule.combines or rule.bysetpos else "on its first day")
    plain_weekdays = rule.byday and not (rule.bydate or rule.byyearday or rule.bymonthday)
    if rule.interval == 1 and rule.frequency in ("DAILY", "WEEKLY") and days and days[0].startswith("on "):
        head = f"every {days.pop(0)[3:]}" if plain_weekdays else days.pop(0)
    text = ", ".join([" ".join([head, *days, _times(rule, start)]), *_combinations(rule, only_included=only_included)])
    return f"{text}; of these, only {_ordinals(rule.bysetpos)} in each {unit}" if rule.bysetpos else text
