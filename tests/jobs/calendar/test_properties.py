"""Seeded comparisons with two independent implementations, and what must hold across clock changes."""

import warnings
from datetime import UTC, date, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from dateutil import rrule
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from jobs.calendar import CalendarError, NamedSchedule, build_calendar, describe, find_surprises
from jobs.calendar.syntax import FREQUENCIES, SUB_DAILY_SECONDS, WEEKDAYS

starts = st.datetimes(datetime(2020, 1, 1), datetime(2030, 1, 1)).map(lambda moment: moment.replace(microsecond=0))
# Each with a day on which its clock jumps forward, and one on which it falls back.
CLOCK_CHANGES = {
    "America/New_York": (date(2027, 3, 14), date(2027, 11, 7)),
    "Europe/London": (date(2027, 3, 28), date(2027, 10, 31)),
    "Australia/Lord_Howe": (date(2027, 10, 3), date(2027, 4, 4)),  # by half an hour
    "America/Santiago": (date(2027, 9, 5), date(2027, 4, 4)),  # at midnight
}


def some(low, high, from_end=False):
    values = st.integers(low, high) | (st.integers(-high, -low) if from_end else st.nothing())
    return st.lists(values, min_size=1, max_size=4, unique=True)


@st.composite
def rules(draw, frequencies=FREQUENCIES, with_dates=True):
    """As rrule's keywords, with weekdays as (day, number)."""
    frequency = draw(st.sampled_from(frequencies))
    clauses = {"byhour": some(0, 23), "byminute": some(0, 59), "bysecond": some(0, 59)}
    if with_dates:
        clauses["byweekday"] = some(0, 6).map(lambda days: [(day, 0) for day in days])
    if with_dates and frequency != "SECONDLY":
        clauses |= {"bymonth": some(1, 12), "bymonthday": some(1, 28, from_end=True)}
    if frequency in ("MONTHLY", "YEARLY"):
        numbered = st.lists(st.tuples(st.integers(0, 6), st.sampled_from([1, 2, 4, -1, -2])), min_size=1, max_size=2)
        clauses |= {"bysetpos": some(1, 2, from_end=True), "byweekday": clauses["byweekday"] | numbered}
    if frequency == "YEARLY":
        clauses |= {"byyearday": some(1, 366, from_end=True), "byweekno": some(2, 51)}
    chosen = draw(st.lists(st.sampled_from(sorted(clauses)), max_size=4, unique=True))
    return frequency, draw(st.sampled_from([1, 1, 2, 3, 5, 7, 11])), {name: draw(clauses[name]) for name in chosen}


def as_text(frequency, interval, clauses):
    words = {name.upper(): values for name, values in clauses.items() if name != "byweekday"}
    if "byweekday" in clauses:
        words["BYDAY"] = [f"{number or ''}{WEEKDAYS[day]}" for day, number in clauses["byweekday"]]
    return f"FREQ={frequency};INTERVAL={interval};" + ";".join(f"{k}={','.join(map(str, v))}" for k, v in words.items())


def built_or_none(*arguments, **options):
    try:
        return build_calendar(*arguments, **options)
    except CalendarError as error:
        assert "never fire" in str(error)
        return None


@settings(max_examples=100)
@given(rules(), starts, st.integers(0, 12))
def test_agrees_with_rrule(rule, start, skipped):
    frequency, interval, clauses = rule
    # rrule needs minutes to give up on a rule that never fires; the cases cover those.
    assume(calendar := built_or_none(as_text(*rule), start, UTC))
    ours = [
        time.replace(tzinfo=None) for time in islice(calendar.times_after(calendar.start - timedelta(seconds=1)), 15)
    ]
    assume(frequency not in SUB_DAILY_SECONDS or ours[-1] - start < timedelta(days=800))
    options = dict(clauses)
    if "byweekday" in clauses:
        options["byweekday"] = [rrule.weekday(day, number or None) for day, number in clauses["byweekday"]]
    with warnings.catch_warnings(action="ignore"):
        reference = rrule.rrule(getattr(rrule, frequency), start, interval, wkst=0, **options)
    assert ours == list(islice(reference, 15))
    # From the middle too, which is found by arithmetic and not by walking.
    assert (
        calendar.next_after(ours[skipped].replace(tzinfo=UTC, microsecond=1)).replace(tzinfo=None) == ours[skipped + 1]
    )


@settings(max_examples=200)
@given(
    rules(("DAILY", *SUB_DAILY_SECONDS), with_dates=False),
    st.sampled_from(sorted(CLOCK_CHANGES)),
    st.booleans(),
    st.integers(-3 * 3600, 5 * 3600),
)
def test_next_date_is_strictly_later_across_both_clock_changes(rule, region, falls_back, seconds):
    zone, day = ZoneInfo(region), CLOCK_CHANGES[region][falls_back]
    midnight = datetime(day.year, day.month, day.day, tzinfo=zone)
    assert (midnight - timedelta(days=1)).utcoffset() != (midnight + timedelta(days=1)).utcoffset()
    assume(calendar := built_or_none(as_text(*rule), datetime(2026, 12, 1, 2, 30), zone))
    after = midnight.astimezone(UTC) + timedelta(seconds=seconds)
    times = list(islice(calendar.times_after(after), 40))
    assert all(earlier.timestamp() < later.timestamp() for earlier, later in pairwise([after, *times]))
    assert calendar.count_between(after, times[-1]) == len(times)
    assert [time.timestamp() for time in calendar.last_until(after, times[-1], 3)] == [
        t.timestamp() for t in times[-3:]
    ]


def cron_field(low, high):
    number = st.integers(low, high)
    span = (
        st.tuples(number, number)
        .map(lambda ends: f"{min(ends)}-{max(ends)}")
        .filter(lambda text: len(set(text.split("-"))) > 1)
    )
    stepped = st.tuples(span | st.just("*"), st.integers(2, 9)).map(lambda parts: f"{parts[0]}/{parts[1]}")
    return st.just("*") | st.lists(number.map(str) | span | stepped, min_size=1, max_size=2).map(",".join)


@settings(max_examples=200)
@given(
    st.tuples(
        cron_field(0, 59), cron_field(0, 4), cron_field(1, 31), st.just("*") | cron_field(1, 12), cron_field(0, 7)
    ),
    st.sampled_from(["America/New_York", "Europe/London"]),
    st.booleans(),
)
def test_cron_lines_agree_with_cronsim(fields, region, falls_back):
    day = CLOCK_CHANGES[region][falls_back]
    line, after = " ".join(fields), datetime(day.year, day.month, day.day, tzinfo=ZoneInfo(region))
    try:
        reference = [time.isoformat() for time in islice(CronSim(line, after), 30)]
    except CronSimError:
        reference = []
    assume(len(reference) == 30)
    calendar = build_calendar(line, datetime(2026, 1, 1, 14, 7, 43), after.tzinfo)
    assert [time.isoformat() for time in islice(calendar.times_after(after), 30)] == reference


WORDS = (
    "FREQ= ;INTERVAL= ;BYDAY= ;BYDATE= ;BYTIME= ;BYSETPOS= ;BYMONTH= ;BYWEEKNO= ;EXCLUDE= ;INCLUDE= ;BYPERIOD= ;BYHOUR="
)
VALUES = '1 -1 0 53 0229 99991231 +SPAN:3D -2W MON A , ; * / " ß'
PIECES = [*WORDS.split(), *FREQUENCIES, *VALUES.split(), " "]


@settings(max_examples=300)
@given(
    st.sampled_from(["", "A", *(f"FREQ={each}" for each in (*FREQUENCIES, "A"))]),
    st.lists(st.sampled_from(PIECES), max_size=6),
)
def test_any_text_is_evaluated_or_refused(head, pieces):
    now = datetime(2027, 1, 1, tzinfo=UTC)
    try:
        calendar = build_calendar(
            head + "".join(pieces), now, UTC, lookup={"A": NamedSchedule("FREQ=MONTHLY;PERIODS=2")}.get
        )
    except CalendarError as error:
        assert error.fix
    else:
        assert calendar.next_after(now - timedelta(seconds=1)) >= now
        assert describe(calendar) not in find_surprises(calendar, now)
