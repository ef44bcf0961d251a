"""A date expression as a repeat_interval."""

import json
import os
import random
import re
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise

import pytest
from django.urls import reverse

from jobs.calendar import CalendarError, build_calendar, describe, find_surprises, find_zone
from jobs.expressions import evaluate, parse
from schedulerweb.cli.calendar import run as run_calendar
from schedulerweb.core.errors import Invalid
from tests.support.clock import at, history, run_due
from tests.support.defining import fresh, make_job

BERLIN = find_zone("Europe/Berlin")
START = datetime(2027, 1, 5, 10, 42, 9)
WORDS = {
    "TRUNC(SYSDATE)+1+6/24": "Every day at 06:00",
    "trunc(sysdate + 2) + 4.5 /24": "Every 2 days at 04:30",
    " NEXT_DAY(TRUNC(SYSDATE) + 5.32/24, 'MONDAY')": "Every Monday at 05:19:12",
    "TRUNC(LEAST(NEXT_DAY(SYSDATE, 'MON'), NEXT_DAY(SYSDATE, 'FRI'))) + 9/24": "Every Monday and Friday at 09:00",
    "TRUNC(SYSDATE) + CASE WHEN TO_CHAR(SYSDATE, 'HH24') < 17 THEN 17 ELSE 30 END/24": "Every day at 06:00 and 17:00",
    "sysdate+5/24*60": "Every 12 days and 12 hours, from 10:42:09",
    "SYSTIMESTAMP + INTERVAL '90' MINUTE": "Every 1 hour and 30 minutes, from 10:42:09",
    "trunc(sysdate,'mi') + 7/1440": "Every 7 minutes, from 10:49",
    "trunc(sysdate,'hh') + (15 + 15 * floor(to_char(sysdate,'mi') / 15)) / 1440": "Every 15 minutes, from 10:45",
    "TRUNC(LAST_DAY(SYSDATE))+4+21/24": "Every month on day 4 at 21:00",
    "LAST_DAY(TRUNC(SYSDATE) + 1) + 23/24": "Every month on the last day at 23:00",
    "ADD_MONTHS(TRUNC(SYSDATE, 'Q'), 3)": "Every 3 months from July 2027, on day 1 at 00:00",
    "NEXT_DAY(LAST_DAY(SYSDATE), 'MON')": "After each run, at NEXT_DAY(LAST_DAY(SYSDATE), 'MON')",
}


@pytest.mark.parametrize(("text", "words"), WORDS.items())
def test_each_time_is_what_the_one_before_gives(text, words):
    calendar, times = build_calendar(text, START, UTC), [START.replace(tzinfo=UTC)]
    for _ in range(300):
        times.append(evaluate(parse(text), {}.get, times[-1]).replace(tzinfo=UTC))
    for before, after in random.Random(1).sample(list(pairwise(times)), 40):
        assert calendar.next_after(before) == calendar.next_after(after - timedelta(seconds=1)) == after
    assert calendar.next_after(times[0] - timedelta(days=9)) == times[0]
    assert calendar.count_between(times[0], times[40]) == 40
    assert describe(calendar) == words


@pytest.mark.parametrize(
    ("text", "after", "times"),
    [
        ("TRUNC(SYSDATE) + 1 + 2.5/24", "2027-03-27T12:00+01:00", ["03:00+0200", "02:30+0200"]),
        ("TRUNC(SYSDATE, 'HH') + 1/24", "2027-10-31T01:30+02:00", ["02:00+0200", "02:00+0100"]),
    ],
)
def test_clock_changes_are_met_as_by_a_calendar(text, after, times):
    following = build_calendar(text, START, BERLIN).times_after(datetime.fromisoformat(after))
    assert [f"{time:%H:%M%z}" for time in islice(following, 2)] == times


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("SYSDATE +", "ends too soon"),
        ("next_workday(SYSDATE)", "no function NEXT_WORKDAY"),
        ("SYSDATE + pause", "cannot use PAUSE"),
        ("SYSDATE - SYSDATE", "gives no date"),
        ("LEAST(SYSDATE + 1/1440, DATE '2030-01-01')", "at most four times a day"),
    ],
)
def test_refusals(text, said):
    with pytest.raises(CalendarError, match=said):
        build_calendar(text, START, BERLIN)


@pytest.mark.parametrize("text", ["TRUNC(SYSDATE) + 12/24", "TRUNC(LAST_DAY(SYSDATE)) + 1/24", "SYSDATE + 1/0"])
def test_one_that_would_stop_by_mistake_is_shown_but_not_saved(db, text):
    assert "no run would follow" in find_surprises(build_calendar(text, START, BERLIN), datetime.now(UTC))[0]
    with pytest.raises(Invalid, match="no run would follow"):
        make_job(repeat_interval=text)


def test_the_engine_runs_it_and_accounts_for_missed_times(clock):
    job = make_job(repeat_interval="TRUNC(SYSDATE)+1+6/24", start_date="2031-03-01 10:00", enabled=True)
    for moment in (at("10:00"), at("05:59", day=2), at("06:00", day=2), at("07:00", day=5)):
        clock.move_to(moment)
        run_due()
    assert history(job) == ["10:00 SUCCEEDED", "06:00 SUCCEEDED", "06:00 MISSED x2", "06:00 SUCCEEDED"]
    assert (fresh(job).next_run_at, fresh(job).schedule_in_words) == (at("06:00", day=6), "Every day at 06:00")


def test_the_command_and_the_form_preview_it(visitor, capsys):
    run_calendar(["TRUNC(SYSDATE)+1+6/24", "--after", "2027-01-05T03:00", "--tz", "UTC", "--count", "1", "--json"])
    shown = {"next": ["2027-01-06T06:00:00+00:00"], "description": "Every day at 06:00", "warnings": []}
    assert json.loads(capsys.readouterr().out) == shown
    page = visitor().post(reverse("schedule-preview"), {"repeat_interval": "TRUNC(SYSDATE)+1+6/24", "namespace": ""})
    assert "Every day at 06:00" in page.text


def test_fuzz():
    dice, built = random.Random(3), 0
    pieces = [re.findall(r"'[^']*'|[\w.]+|\S", text) for text in WORDS]
    words = [*{piece: 1 for each in pieces for piece in each}, "0", "1e9", "NULL", "-", "AT TIME ZONE 'UTC'", "ROUND"]
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", "300"))):
        parts = list(dice.choice(pieces))
        index = dice.randrange(len(parts))
        alike = [word for word in words if word[0].isalnum() == parts[index][0].isalnum()]
        parts[index] = dice.choice(alike)
        try:
            calendar = build_calendar(" ".join(parts), START, BERLIN)
        except CalendarError:
            continue
        times = [time.timestamp() for time in islice(calendar.times_after(calendar.start), 5)]
        assert describe(calendar) and times == sorted(set(times)), parts
        assert times or find_surprises(calendar, calendar.start), parts
        built += 1
    assert built > 20
