"""Warnings about calendars that are valid, but that often mean something else than their author thought."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta, timezone

from jobs.calendar.clauses import with_inherited_date
from jobs.calendar.describe import clock_time, join
from jobs.calendar.series import Calendar, Series
from jobs.calendar.syntax import SUB_DAILY_SECONDS, DateExpression, Rule
from jobs.calendar.times import inherited_fields, seconds_of_day
from jobs.calendar.zones import ClockDay, changes_in_a_year, clock_day
lazy from jobs.calendar.orbits import orbit_of


def find_surprises(calendar: Calendar, now: datetime) -> list[str]:
    found: list[str] = []
    if isinstance(rule := calendar.expression, Rule):
        found += _day_surprises(rule, calendar.start)
        found += _time_surprises(rule, calendar.start)
        if rule.frequency not in SUB_DAILY_SECONDS:
            found += _clock_changes(rule, calendar, now)
    found += filter(None, [falls_silent(calendar, now)])
    found += _embedded_times(calendar)
    if isinstance(calendar.zone, timezone) and calendar.zone.utcoffset(None):
        found.append(
            f"{calendar.zone} is a fixed offset, which never follows daylight saving. "
            "To keep the local time all year, name a region such as Europe/Berlin."
        )
    if calendar.next_after(now) is None:
        found.append("This calendar has no more dates.")
    return found


def _day_surprises(rule: Rule, start: datetime) -> Iterator[str]:
    if rule.either_day:
        yield "Cron runs this line when either the day of the month or the day of the week matches, not only both."
    elif rule.bymonthday and 0 < len(rule.byday) < 7 and not rule.bysetpos and len(rule.bymonthday) < 7:
        days = ",".join(map(str, rule.bymonthday))
        yield (
            f"BYDAY and BYMONTHDAY must both match, so this fires only when BYMONTHDAY={days} falls on such a weekday. "
            f"For the union, name a schedule MONTH_DAYS as FREQ=MONTHLY;BYMONTHDAY={days}, "
            f"and write INCLUDE=MONTH_DAYS here in place of BYMONTHDAY={days}."
        )
    filled = with_inherited_date(rule, start)
    late_days = [day for day in filled.bymonthday if day > 28]
    if late_days and not filled.bymonth and not rule.bysetpos and -1 not in filled.bymonthday:
        source = "" if rule.bymonthday else ", taken from the start date,"
        yield f"Months without day {late_days[-1]}{source} are skipped. BYMONTHDAY=-1 is the last day of every month."
    if rule.frequency == "YEARLY" and rule.counts_weekdays_in_month and any(weekday.nth for weekday in rule.byday):
        yield "The numbered weekday is counted within each month here; Oracle counts in the year. Use FREQ=MONTHLY."
    if rule.spans_days and not rule.has_day_clause and rule.combines and not rule.include and not rule.bysetpos:
        yield "With EXCLUDE or INTERSECT no day is taken from the start date, so every day counts. Add a day clause."


def _time_surprises(rule: Rule, start: datetime) -> Iterator[str]:
    states_a_time = rule.byhour or rule.byminute or rule.bysecond or rule.bytime
    taken = [name for name in inherited_fields(rule) if getattr(start, name)]
    if taken and states_a_time:
        fix = ";".join(f"BY{name.upper()}=0" for name in taken)
        yield (
            f"The {join(taken)} {'are' if len(taken) > 1 else 'is'} taken from the start date ({start:%H:%M:%S}). "
            f"Add {fix}, or the values you mean."
        )
    if rule.frequency == "HOURLY" and any(len(time) == 3 for time in rule.bytime):
        yield "A six-digit BYTIME names the hour too, so this does not fire every hour. For that, write BYTIME=mmss."
    if rule.frequency not in SUB_DAILY_SECONDS and any(len(time) == 2 for time in rule.bytime):
        yield "A four-digit BYTIME is minutes and seconds. For hours and minutes, write six digits: hhmmss."
    if rule.bysetpos and len(seconds_of_day(rule, start)) > 1:
        yield "BYSETPOS counts times, not days, and each day has several times here."


def _changes_ahead(series: Series, now: datetime) -> list[tuple[int, ClockDay]]:
    first, last = series.day_of(max(int(now.timestamp()), series.first)), series.day_of(series.last)
    return [(day, clock) for day, clock in changes_in_a_year(first, series.zone) if day <= last]


def _clock_changes(rule: Rule, calendar: Calendar, now: datetime) -> Iterator[str]:
    series = calendar.series[0]
    for day, clock in _changes_ahead(series, now):
        if not any(series.days.between(day, day)):
            continue
        low, high = sorted(clock.change + offset - clock.wall_midnight for offset in (clock.before, clock.after))
        if inside := [second for second in seconds_of_day(rule, calendar.start) if low <= second < high]:
            when = f"{clock_time(inside[0])} on {date.fromordinal(day)}"
            if clock.after > clock.before:
                yield f"{when} falls in a clock change and does not exist. It runs at {clock_time(high % 86400)}."
            else:
                yield f"{when} falls in a clock change and happens twice. It runs once, on the first pass."


def falls_silent(calendar: Calendar, now: datetime) -> str:
    """Every second hour from midnight, but only at 08:00 and 10:00, fires in winter and never in summer."""
    rule, series = calendar.expression, calendar.series[0]
    if isinstance(rule, DateExpression):
        return orbit_of(rule.text, calendar.start.replace(tzinfo=None), calendar.zone).fault_ahead(now)
    if not isinstance(rule, Rule) or not series.skips_days:
        return ""
    for day, clock in _changes_ahead(series, now):
        # After this many days the grid meets the clock as it did on the first.
        cycle = range(day, day + min(rule.interval, 400))
        if _fires(series, cycle, clock.before) != _fires(series, cycle, clock.after):
            return (
                f"INTERVAL keeps elapsed time, so on one side of the clock change of {date.fromordinal(day)} it never "
                "lands on the times asked for, and nothing fires for months. Leave INTERVAL out, and list the times."
            )
    return ""


def _fires(series: Series, days: range, offset: int) -> bool:
    steady = timezone(timedelta(seconds=offset))
    return any(times for day in days for _, times in series.times(day, clock_day(day, steady)))


def _embedded_times(calendar: Calendar) -> Iterator[str]:
    main = calendar.expression
    for reference in (*main.include, *main.exclude, *(each for group in main.intersect for each in group)):
        rule = calendar.embedded[reference.name]
        if isinstance(rule, Rule) and (rule.frequency in SUB_DAILY_SECONDS or rule.byhour or rule.bytime):
            yield f"{reference.clause} works on whole days, so the times of {reference.name} are ignored."
