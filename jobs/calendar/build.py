"""Joins an expression with its start date, its zone and the schedules that it names."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from functools import cache

from jobs.calendar import clauses, periods
from jobs.calendar.days import DaySet, any_of, days_in, mask_of, new_year, run_of_days, union, year_of
from jobs.calendar.errors import CalendarError, suggest
from jobs.calendar.parser import parse
from jobs.calendar.periods import NamedPeriods, Period, Periods
from jobs.calendar.series import END_OF_TIME, Calendar, Series
from jobs.calendar.syntax import (
    FREQUENCIES,
    SUB_DAILY_SECONDS,
    Combinable,
    DateExpression,
    Expression,
    Reference,
    Rule,
    ScheduleList,
)
from jobs.calendar.times import Block, elapsed_times, seconds_of_day, wall_clock_blocks
from jobs.calendar.zones import ClockDay, clock_day, in_zone, second_of_day
lazy from jobs.calendar.orbits import orbit_of

MAX_NESTING = 10
MAX_SERIES = 500
YEARS = range(1900, 9001)


@dataclass(frozen=True)
class NamedSchedule:
    """What it leaves out, it takes from the calendar that names it."""

    text: str
    start: datetime | None = None
    end: datetime | None = None
    zone: tzinfo | None = None
    # It fires on these days only, as a list of holidays does.
    days: DaySet | None = None


Lookup = Callable[[str], NamedSchedule | None]


def build_calendar(
    text: str, start: datetime, zone: tzinfo, end: datetime | None = None, lookup: Lookup = lambda _: None
) -> Calendar:
    """Raises CalendarError for a calendar that is malformed, or that can never fire from `start` on."""
    if start.year not in YEARS:
        raise CalendarError(f"the start date must lie between the years {YEARS[0]} and {YEARS[-1]}")
    expression, builder = parse(text), _Builder(lookup)
    start = _local(start, zone)
    series = builder.series(expression, start, zone, ())
    excluded = _Scope(builder, start, zone, ()).excluded_days(expression)
    calendar = Calendar(expression, start, zone, tuple(series), builder.embedded, excluded)
    if not any(each.next_after(each.first - 1) is not None for each in series):
        raise _never_fires(calendar)
    return replace(calendar, series=tuple(_ending(series, end, zone))) if end else calendar


def _local(moment: datetime, zone: tzinfo) -> datetime:
    return moment.replace(tzinfo=zone, microsecond=0) if moment.tzinfo in (None, zone) else in_zone(moment, zone)


def _first_instant(start: datetime, zone: tzinfo) -> int:
    """A start inside a clock change passes on the fields that were given, but begins when the gap ends."""
    return int(start.timestamp()) if start.fold else clock_day(start.toordinal(), zone).instant(second_of_day(start))


def _ending(series: list[Series], end: datetime | None, zone: tzinfo) -> list[Series]:
    last = int(in_zone(end, zone).timestamp()) if end and end.year in YEARS else END_OF_TIME
    return [replace(each, last=min(each.last, last)) for each in series]


def _never_fires(calendar: Calendar) -> CalendarError:
    rule, fix = calendar.expression, "Every clause must match the same day; check that they can."
    if isinstance(rule, Rule):
        if rule.bydate and all(0 < span.year <= calendar.start.year for span in rule.bydate):
            fix = f"No date in BYDATE matches on or after the start date, {calendar.start:%Y-%m-%d}."
        elif rule.bymonthday and rule.bymonth and min(map(abs, rule.bymonthday)) > 29:
            fix = "No month in BYMONTH has the day in BYMONTHDAY; write BYMONTHDAY=-1 for a month's last day."
        elif rule.interval > 1:
            fix = "INTERVAL counts from the start date; check that it ever lands on what the other clauses ask for."
        elif rule.bysetpos:
            fix = "Check that a period has as many times as BYSETPOS counts."
    return CalendarError("this calendar can never fire", fix)


class _Builder:
    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self._built: dict[tuple[str, datetime, tzinfo], tuple[NamedSchedule, list[Series]]] = {}
        self.embedded: dict[str, Expression] = {}
        self.excluded: dict[str, DaySet] = {}

    def series(self, expression: Expression, start: datetime, zone: tzinfo, path: tuple[str, ...]) -> list[Series]:
        if isinstance(expression, DateExpression):
            return [
                orbit_of(expression.text, start.replace(tzinfo=None), zone).series(zone, _first_instant(start, zone))
            ]
        scope = _Scope(self, start, zone, path)
        return list(scope.list_series(expression)) if isinstance(expression, ScheduleList) else [scope.rule(expression)]

    def named(self, reference: Reference, scope: _Scope) -> tuple[NamedSchedule, list[Series]]:
        name, key = reference.name, (reference.name, scope.start, scope.zone)
        if name in scope.path:
            raise _error(reference, f"{name} refers to itself ({' > '.join((*scope.path, name))})", "Break the circle.")
        if len(scope.path) >= MAX_NESTING:
            raise _error(reference, f"schedules are nested more than {MAX_NESTING} deep", "Flatten them.")
        if key not in self._built:
            if not (schedule := self._lookup(name)):
                if reference.clause == "FREQ":
                    fix = suggest(name, FREQUENCIES, f"Use {', '.join(FREQUENCIES)} or a schedule's name.")
                    raise _error(reference, f"{name} is neither a frequency nor a schedule", fix)
                raise _error(reference, f"there is no schedule named {name}", "Define it first, or correct the name.")
            zone = schedule.zone or scope.zone
            try:
                self.embedded[name] = parse(schedule.text)
                # An inherited midnight must stay midnight in the schedule's own zone.
                start = _local(schedule.start or scope.start.replace(tzinfo=zone), zone)
                series = self.series(self.embedded[name], start, zone, (*scope.path, name))
                self.excluded[name] = _Scope(self, start, zone, (*scope.path, name)).excluded_days(self.embedded[name])
            except CalendarError as error:
                raise _error(reference, f"in schedule {name}, {error.problem}", error.fix) from error
            if schedule.days:
                series = [replace(each, days=each.days & schedule.days) for each in series]
            self._built[key] = schedule, _ending(series, schedule.end, zone)
        return self._built[key]


def _error(reference: Reference, problem: str, fix: str) -> CalendarError:
    return CalendarError(problem, fix, clause=reference.clause, position=reference.position)


@dataclass
class _Scope:
    """Builds one expression, with the start date and zone that hold inside it."""

    builder: _Builder
    start: datetime
    zone: tzinfo
    path: tuple[str, ...]

    def list_series(self, expression: ScheduleList) -> Iterator[Series]:
        first, count = _first_instant(self.start, self.zone), 0
        for member in expression.members:
            for series in self.builder.named(member, self)[1]:
                if (count := count + 1) > MAX_SERIES:
                    raise _error(member, f"the list joins more than {MAX_SERIES} schedules", "Merge some of them.")
                moved = _moved(series, member.offset)
                yield replace(moved, days=self._combined(moved.days, expression), first=max(moved.first, first))

    def rule(self, rule: Rule) -> Series:
        rule = clauses.with_inherited_date(rule, self.start)
        named_periods = self._named_periods(rule)
        kept_periods = self._kept_periods(rule, named_periods)
        days = self._combined(clauses.matching_days(rule, named_periods), rule)
        if named_periods or (rule.frequency in ("YEARLY", "MONTHLY") and (rule.interval > 1 or rule.include)):
            days = DaySet(lambda year: union(run_of_days(year, *period[1:]) for period in kept_periods(year))) & days
        elif rule.frequency in ("WEEKLY", "DAILY") and rule.interval > 1:
            length = 7 if rule.frequency == "WEEKLY" else 1
            origin = self.start.toordinal() - self.start.weekday() % length
            days &= DaySet(lambda year: clauses.every_nth_run(year, origin, length, length * rule.interval))
        first = _first_instant(self.start, self.zone)
        if rule.frequency in SUB_DAILY_SECONDS:
            times = elapsed_times(rule, self.start)
            return Series(days, times, self.zone, first, END_OF_TIME, skips_days=rule.interval > 1)
        seconds = seconds_of_day(rule, self.start)
        if not rule.bysetpos:
            return Series(days, lambda _, clock: wall_clock_blocks(seconds, clock), self.zone, first, END_OF_TIME)
        chosen = _by_position(days, seconds, rule.bysetpos, kept_periods)

        def chosen_times(day: int, clock: ClockDay) -> list[Block]:
            return wall_clock_blocks(chosen(year_of(day)).get(day, seconds), clock)

        return Series(DaySet(lambda year: mask_of(year, chosen(year))), chosen_times, self.zone, first, END_OF_TIME)

    def _combined(self, days: DaySet, expression: Combinable) -> DaySet:
        if expression.include:
            days = any_of([days, self.days_of_any(expression.include)])
        if expression.exclude:
            days -= self.days_of_any(expression.exclude)
        for group in expression.intersect:
            days &= self.days_of_any(group)
        return days

    def excluded_days(self, expression: Expression) -> DaySet:
        """For showing: the days that it excludes itself, and those that its members exclude."""
        members = expression.members if isinstance(expression, ScheduleList) else ()
        of_members = [self.builder.excluded[member.name].later_by(member.offset) for member in members]
        return any_of([self.days_of_any(expression.exclude), *of_members])

    def days_of_any(self, references: tuple[Reference, ...]) -> DaySet:
        return any_of([self._days_of(reference) for reference in references])

    def _days_of(self, reference: Reference, *, from_start: bool = False) -> DaySet:
        """Days before an inherited start count too: BYSETPOS must see a holiday earlier in the first month."""
        schedule, series = self.builder.named(reference, self)
        bounded = from_start or schedule.start is not None
        return any_of([_firing_days(each, bounded) for each in series]).later_by(reference.offset)

    def _named_periods(self, rule: Rule) -> NamedPeriods | None:
        if not (reference := rule.period_schedule):
            return None
        schedule, _ = self.builder.named(reference, self)
        cycle = self.builder.embedded[reference.name].periods
        if rule.byperiod and rule.byperiod[-1] > cycle:
            problem = f"BYPERIOD={rule.byperiod[-1]} needs at least as many PERIODS in {reference.name}"
            raise _error(reference, problem, "Give that schedule its number of periods per cycle, such as PERIODS=4.")
        return NamedPeriods(self._days_of(reference, from_start=True), (schedule.start or self.start).year - 1)

    def _kept_periods(self, rule: Rule, named_periods: NamedPeriods | None) -> Periods:
        """The months, years or named periods that INTERVAL, BYPERIOD and a monthly BYMONTH keep."""
        source: Periods
        if named_periods and rule.period_schedule:
            source, origin = named_periods, named_periods.number_holding(self.start.toordinal())
            wanted, cycle = rule.byperiod, self.builder.embedded[rule.period_schedule.name].periods
        elif rule.frequency == "MONTHLY":
            source, origin, wanted, cycle = (
                periods.months,
                self.start.year * 12 + self.start.month - 1,
                rule.bymonth,
                12,
            )
        else:
            source, origin, wanted, cycle = (
                periods.iso_years if rule.byweekno else periods.years,
                self.start.year,
                (),
                1,
            )

        def is_kept(period: Period) -> bool:
            return (period.number - origin) % rule.interval == 0 and (not wanted or period.number % cycle + 1 in wanted)

        return lambda year: filter(is_kept, source(year))


def _by_position(
    days: DaySet, seconds: Sequence[int], positions: tuple[int, ...], kept: Periods
) -> Callable[[int], dict[int, list[int]]]:
    """For a year: the days on which BYSETPOS picks a time, and those times."""

    @cache
    def chosen(year: int) -> dict[int, list[int]]:
        result: dict[int, list[int]] = {}
        for period in kept(year):
            candidates = days.between(period.first, period.days[-1])
            for index in sorted(set(clauses.pick(range(len(candidates) * len(seconds)), positions))):
                result.setdefault(candidates[index // len(seconds)], []).append(seconds[index % len(seconds)])
        return result

    return chosen


def _firing_days(series: Series, from_start: bool) -> DaySet:
    def firing(year: int) -> int:
        candidates = days_in(year, series.days.mask(year))
        return mask_of(year, (day for day in candidates if any(seconds for _, seconds in series.blocks(day))))

    days = DaySet(firing) if series.skips_days else series.days
    return days.within(series.day_of(series.first) if from_start else new_year(1), series.day_of(series.last))


def _moved(series: Series, days: int) -> Series:
    def later(instant: int) -> int:
        if instant >= END_OF_TIME:
            return instant
        return int((datetime.fromtimestamp(instant, series.zone) + timedelta(days=days)).timestamp())

    if not days:
        return series
    return replace(
        series,
        days=series.days.later_by(days),
        first=later(series.first),
        last=later(series.last),
        moved_by=series.moved_by + days,
    )
