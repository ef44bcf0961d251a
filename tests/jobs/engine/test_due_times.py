"""Every due time runs once, or a record says why not."""

from datetime import UTC, datetime

import pytest
from django.db import IntegrityError

from jobs import control
from jobs.models import Event, Job, Run
from tests.support.clock import FAILURE, at, claim, dispatch, end, history, run_due
from tests.support.defining import change, fresh, make_job


def hourly(name="JOB", **fields):
    return make_job(name, **{"repeat_interval": "FREQ=HOURLY", "enabled": True} | fields)


def test_runs_at_each_due_time_and_not_before(clock):
    job = hourly()
    for time in ["09:59:59", "10:00", "10:00:01", "11:00"]:
        clock.move_to(at(time))
        run_due()
    assert history(job) == ["10:00 SUCCEEDED", "11:00 SUCCEEDED"]
    assert (fresh(job).state, fresh(job).run_count, fresh(job).next_run_at) == ("SCHEDULED", 2, at("12:00"))


def test_a_due_time_cannot_get_a_second_run(clock):
    job = hourly()
    clock.move_to(at("10:00"))
    run_due()
    Job.objects.update(next_run_at=at("10:00"))
    run_due()
    assert history(job) == ["10:00 SUCCEEDED"]
    with pytest.raises(IntegrityError):
        Run.objects.create(job=job, cause="SCHEDULE", due_at=at("10:00"), status="READY")


@pytest.mark.parametrize(
    ("fields", "now", "expected"),
    [
        ({}, "13:30", ["10:00 MISSED x3", "13:00 SUCCEEDED"]),
        ({}, "10:30", ["10:00 SUCCEEDED"]),
        ({"missed_runs": "skip"}, "13:30", ["10:00 MISSED x4"]),
        ({"missed_runs": "skip"}, "13:00:20", ["10:00 MISSED x3", "13:00 SUCCEEDED"]),
        ({"missed_runs": "all"}, "12:30", ["10:00 SUCCEEDED", "11:00 SUCCEEDED", "12:00 SUCCEEDED"]),
        (
            {"missed_runs": "all", "catch_up_limit": 2},
            "13:30",
            ["10:00 MISSED x2", "12:00 SUCCEEDED", "13:00 SUCCEEDED"],
        ),
        ({"missed_runs": "all", "max_runs": 1}, "11:30", ["10:00 MISSED", "11:00 SUCCEEDED"]),
        ({"end_date": at("11:30")}, "15:00", ["10:00 MISSED", "11:00 SUCCEEDED"]),
    ],
)
def test_after_downtime(clock, fields, now, expected):
    job = hourly(**fields)
    clock.move_to(at(now))
    run_due()
    assert history(job) == expected


def test_a_month_of_seconds_is_one_record(clock):
    job = hourly(repeat_interval="FREQ=SECONDLY")
    clock.move_to(at("09:30", day=31))
    run_due()
    assert history(job) == [f"09:30 MISSED x{30 * 86400 - 1}", "09:30 SUCCEEDED"]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("once", ["10:00 SUCCEEDED", "11:00 SUCCEEDED", "12:00 MISSED x2"]),
        ("skip", ["10:00 SUCCEEDED", "11:00 MISSED x3"]),
        ("all", [f"{hour}:00 SUCCEEDED" for hour in (10, 11, 12, 13)]),
    ],
)
def test_an_overrun_never_overlaps(clock, policy, expected):
    job = hourly(missed_runs=policy)
    clock.move_to(at("10:00"))
    dispatch()
    long_run = claim()
    for time in ["11:00", "12:00", "13:00"]:
        clock.move_to(at(time))
        dispatch()
        assert claim() == []
    end(long_run)
    run_due()
    assert history(job) == expected


def test_enabling_and_editing_catch_nothing_up(clock, admin):
    job = hourly(enabled=False)
    clock.move_to(at("12:30"))
    control.enable(admin, job.definition)
    change(job, repeat_interval="FREQ=MINUTELY;INTERVAL=20")
    run_due()
    assert (history(job), fresh(job).next_run_at) == ([], at("12:40"))


def test_an_edit_loses_no_due_time(clock):
    commented, rescheduled, just_due = hourly("A"), hourly("B"), hourly("C", start_date=at("11:30"))
    clock.move_to(at("11:30:01"))
    change(commented, comments="Only words")
    change(rescheduled, repeat_interval="FREQ=DAILY")
    change(just_due, repeat_interval="FREQ=DAILY")
    run_due()
    assert history(commented) == ["10:00 MISSED", "11:00 SUCCEEDED"]
    assert history(rescheduled) == ["10:00 MISSED x2"]
    assert history(just_due) == ["11:30 SUCCEEDED"]


def test_without_a_start_date_minutes_and_seconds_are_zero_in_the_jobs_zone(clock):
    clock.move_to(at("14:07:43"))
    job = hourly(repeat_interval="FREQ=DAILY;BYHOUR=23", time_zone="asia/kolkata")
    assert job.next_run_at == at("17:30")


def test_jobs_that_are_dispatched_together_keep_their_own_times_and_limits(clock):
    jobs = [
        hourly("PLAIN"),
        hourly("ALIKE"),
        hourly("LIMITED", schedule_limit="5m"),
        hourly("CATCHING_UP", missed_runs="all"),
        hourly("DAILY", repeat_interval="FREQ=DAILY;BYHOUR=11"),
    ]
    clock.move_to(at("11:00"))
    dispatch()
    ready = Run.objects.filter(status="READY").order_by("job")
    assert list(ready.values_list("due_at", "expires_at")) == [
        (at(due), limit and at(limit))
        for due, limit in [("11:00", None), ("11:00", None), ("11:00", "11:05"), ("10:00", None), ("11:00", None)]
    ]
    assert history(jobs[3]) == ["10:00 READY", "11:00 QUEUED"]
    assert [fresh(job).next_run_at for job in jobs] == [at("12:00")] * 4 + [at("11:00", day=2)]
    assert [fresh(job).scheduled_count for job in jobs] == [1, 1, 1, 2, 1]


def test_jobs_that_are_next_due_in_either_pass_of_a_repeated_hour_are_told_apart(clock):
    clock.move_to(datetime(2031, 10, 25, 22, tzinfo=UTC))
    berlin = {"time_zone": "Europe/Berlin", "start_date": "2031-10-26T01:00"}
    jobs = [hourly(f"EVERY_{hours}", repeat_interval=f"FREQ=HOURLY;INTERVAL={hours}", **berlin) for hours in (1, 2)]
    clock.move_to(datetime(2031, 10, 25, 23, tzinfo=UTC))
    dispatch()
    assert [fresh(job).next_run_at for job in jobs] == [datetime(2031, 10, 26, hour, tzinfo=UTC) for hour in (0, 1)]


def test_priority_then_age_decides_who_starts(clock):
    jobs = [hourly(name, job_priority=priority) for name, priority in [("A", 3), ("B", 5), ("C", 1), ("D", 3)]]
    hourly("ELSEWHERE", queue="other", job_priority=1)
    clock.move_to(at("10:00"))
    dispatch()
    assert [each.job_id for _ in range(5) for each in claim(1)] == [jobs[index].pk for index in (2, 0, 3, 1)]


def test_a_late_result_is_refused(clock):
    job = hourly()
    clock.move_to(at("10:00"))
    dispatch()
    end(claims := claim(), FAILURE)
    end(claims)
    assert (history(job), fresh(job).run_count, job.runs.get().attempts.count()) == (["10:00 FAILED"], 1, 1)


def test_a_job_that_cannot_be_dispatched_breaks_alone(clock):
    bad, good = hourly("BAD"), hourly("GOOD")
    Job.objects.filter(pk=bad.pk).update(timing=bad.timing.replace("HOURLY", "NONSENSE"))
    clock.move_to(at("10:00"))
    run_due()
    assert (fresh(bad).state, history(good)) == ("BROKEN", ["10:00 SUCCEEDED"])
    assert "NONSENSE" in Event.objects.get(type="JOB_BROKEN").detail
