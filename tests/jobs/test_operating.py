"""Backfill, reruns, and skipping or holding a run."""

from datetime import datetime, timedelta

import pytest

from jobs import control, orders, repeats
from jobs.actions.base import Outcome
from jobs.engine.waiting import place_hold, skip_expired_runs
from jobs.models import Job, Run
from jobs.run_search import matching
from jobs.windows.engine import keep_windows
from schedulerweb.core.errors import Conflict, Invalid
from tests.support.clock import FAILURE, at, claim, dispatch, end, history, run_due
from tests.support.defining import change, define, fresh, make_job, output_of, run_to_end


@pytest.fixture
def job(clock):
    return make_job(repeat_interval="FREQ=HOURLY", enabled=True)


def pass_hours(clock, *hours, **options):
    for hour in hours:
        clock.move_to(at(f"{hour}:00"))
        run_due(**options)


def test_backfill_previews_then_runs_in_order_what_has_not_succeeded(job, clock, admin):
    pass_hours(clock, 10)
    pass_hours(clock, 11, outcome=FAILURE)
    preview = repeats.plan_backfill(fresh(job), at("09:00"), at("23:00"))
    assert [(each.due_at.hour, each.will_run) for each in preview] == [(9, True), (10, False), (11, True)]
    assert job.runs.count() == 2
    repeats.backfill(admin, job.definition, at("09:00"), at("23:00"))
    with pytest.raises(Conflict, match="nothing to backfill"):
        repeats.backfill(admin, job.definition, at("09:00"), at("23:00"))
    assert [each.due_at for each in claim()] == [at("09:00")]


def test_backfill_reaches_before_the_job_existed_in_its_zone(clock):
    job = make_job(repeat_interval="FREQ=MONTHLY;BYMONTHDAY=-1;BYHOUR=23", time_zone="Asia/Tokyo")
    times = repeats.plan_backfill(job, datetime(2030, 12, 1), datetime(2031, 3, 1))
    assert [each.due_at.isoformat()[5:] for each in times] == [
        f"{day}T23:00:00+09:00" for day in ("12-31", "01-31", "02-28")
    ]
    with pytest.raises(Invalid, match="more than 1000"):
        repeats.plan_backfill(job, datetime(1901, 1, 1), datetime(2031, 1, 1))


def test_a_scheduled_run_goes_before_the_rest_of_a_backfill(job, clock, admin):
    repeats.backfill(admin, job.definition, at("01:00"), at("05:00"))
    first = claim()
    clock.move_to(at("10:00"))
    dispatch()
    end(first)
    assert [each.due_at for each in claim()] == [at("10:00")]


def test_bulk_rerun_takes_the_mended_job_and_the_old_times_once(job, clock, admin):
    pass_hours(clock, 10, 11, outcome=FAILURE)
    pass_hours(clock, 12)
    change(job, action={"script": "echo mended"})
    started, _ = repeats.rerun_all(admin, repeats.to_rerun(Run.objects.all()))
    assert [(run.due_at.hour, run.snapshot["action"]["script"]) for run in started] == [
        (10, "echo mended"),
        (11, "echo mended"),
    ]
    run_due()
    again, refusals = repeats.rerun_all(admin, repeats.to_rerun(Run.objects.all()))
    assert (again, len(refusals), history(job)[3:]) == ([], 2, ["10:00 SUCCEEDED", "11:00 SUCCEEDED"])


def test_one_run_is_skipped_with_its_reason(job, clock, admin):
    orders.give_order(admin, job.definition, at("11:00"), "Maintenance", hold=False)
    pass_hours(clock, 10, 11, 12)
    assert history(job) == ["10:00 SUCCEEDED", "11:00 SKIPPED", "12:00 SUCCEEDED"]
    assert job.runs.get(status="SKIPPED").error == "Skipped by admin: Maintenance"


def test_skipping_the_only_run_ends_the_job(clock, admin):
    job = make_job(start_date=at("10:00"), enabled=True)
    orders.give_order(admin, job.definition, None, "Not needed", hold=False)
    pass_hours(clock, 10)
    assert (history(job), fresh(job).enabled) == (["10:00 SKIPPED"], False)


def test_a_held_run_waits_until_released_and_later_ones_wait_behind_it(job, clock, admin):
    orders.give_order(admin, job.definition, None, "File is late", hold=True)
    pass_hours(clock, 10, 11)
    assert (history(job), fresh(job).state) == (["10:00 WAITING", "11:00 QUEUED"], "BLOCKED")
    assert [run.verdict for run in job.runs.order_by("pk")] == ["BLOCKED", "QUEUED"]
    assert [run.verdict for run in matching(admin, {"status": "BLOCKED"})] == ["BLOCKED"]
    orders.release(admin, job.definition)
    run_due()
    assert history(job) == ["10:00 SUCCEEDED", "11:00 SUCCEEDED"]


def test_an_order_follows_its_run_when_the_schedule_is_edited(job, clock, admin):
    orders.give_order(admin, job.definition, at("11:00"), "File is late", hold=True)
    change(job, repeat_interval="FREQ=HOURLY;BYMINUTE=5")
    assert job.orders.get().due_at == at("11:05")


def test_an_order_can_be_taken_back_and_needs_a_real_due_time(job, clock, admin):
    with pytest.raises(Invalid, match="One is due at 2031-03-01 11:00"):
        orders.give_order(admin, job.definition, at("10:30"), "Why", hold=False)
    orders.give_order(admin, job.definition, None, "Why", hold=False)
    orders.release(admin, job.definition, at("10:00"))
    pass_hours(clock, 10)
    assert history(job) == ["10:00 SUCCEEDED"]


def test_run_now_overrides_an_argument_for_that_run_alone(admin):
    job = make_job(action={"script": 'echo "$1 $2"', "arguments": ["a", "b"]})
    assert [output_of(run_to_end(job, given)) for given in ({"2": "$(x)"}, None)] == ["a $(x)\n", "a b\n"]
    with pytest.raises(Invalid, match="no argument 3"):
        control.run_now(admin, job.definition, {"3": "c"})


def test_a_backfill_costs_a_job_that_skips_missed_times_no_scheduled_run(clock, admin):
    job = make_job(repeat_interval="FREQ=HOURLY", enabled=True, missed_runs="skip")
    repeats.backfill(admin, job.definition, at("01:00"), at("03:00"))
    pass_hours(clock, 10)
    assert history(job)[-1] == "10:00 SUCCEEDED"


def test_backfill_does_not_take_purged_history_for_times_that_never_ran(job, clock):
    clock.shift(timedelta(days=60))
    Job.objects.update(next_run_at=None)
    plans = [repeats.plan_backfill(fresh(job), at("09:00"), at("10:00"), again=again) for again in (False, True)]
    assert [[each.will_run for each in plan] for plan in plans] == [[True, False], [True, True]]


def test_a_held_run_still_has_its_schedule_limit(clock):
    job = make_job(repeat_interval="FREQ=HOURLY", enabled=True, schedule_limit="10m")
    place_hold("password", "DEFAULT", "Rejected")
    pass_hours(clock, 10, outcome=Outcome("WAITING", held_by="password"))
    clock.move_to(at("10:30"))
    skip_expired_runs()
    assert history(job) == ["10:00 SKIPPED"]


def test_the_next_run_of_a_window_is_skipped(clock, admin):
    define("window", "hourly", repeat_interval="FREQ=HOURLY", duration="10m")
    job = make_job(schedule_name="hourly", enabled=True)
    orders.give_order(admin, job.definition, None, "Not tonight", hold=False)
    for time in ["10:00", "10:10", "11:00"]:
        clock.move_to(at(time))
        keep_windows()
        run_due()
    assert history(job) == ["10:00 SKIPPED", "11:00 SUCCEEDED"]
