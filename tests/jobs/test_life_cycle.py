import pytest

from jobs import control
from jobs.engine.execution import lost, stopped
from jobs.models import Event
from schedulerweb.core.definitions import operations
from schedulerweb.core.errors import Conflict, Invalid
from tests.support.clock import FAILURE, SUCCESS, at, claim, dispatch, end, history, run_due
from tests.support.defining import change, fresh, make_job


def hourly(name="JOB", **fields):
    return make_job(name, **{"repeat_interval": "FREQ=HOURLY", "enabled": True} | fields)


def run_hours(clock, *outcomes):
    for hour, outcome in enumerate(outcomes, 10):
        clock.move_to(at(f"{hour}:00"))
        run_due(outcome)


@pytest.fixture
def running(clock):
    """A job with one run going, and the next waiting behind it."""
    job = hourly()
    clock.move_to(at("10:00"))
    dispatch()
    job.claims = claim()
    clock.move_to(at("11:00"))
    dispatch()
    return job


@pytest.mark.parametrize(("outcome", "state"), [(SUCCESS, "SUCCEEDED"), (FAILURE, "FAILED"), (lost("test"), "STOPPED")])
def test_a_one_time_job_ends_as_its_run_did(clock, outcome, state):
    job = make_job(start_date="2031-03-01 10:00", enabled=True)
    run_hours(clock, outcome, outcome)
    assert (history(job), fresh(job).state, fresh(job).enabled) == ([f"10:00 {state}"], state, False)


def test_one_without_a_schedule_runs_on_each_enabling_but_not_on_an_edit(clock, admin):
    job = make_job(enabled=True)
    run_due()
    clock.move_to(at("09:45"))
    change(job, comments="Edited", time_zone="Europe/Paris")
    run_due()
    assert history(job) == ["09:30 SUCCEEDED"]
    control.enable(admin, job.definition)
    run_due()
    assert history(job) == ["09:30 SUCCEEDED", "09:45 SUCCEEDED"]


@pytest.mark.parametrize("bound", [{"max_runs": 2}, {"end_date": "2031-03-01 11:30"}])
def test_completes_and_goes_on_when_its_bound_is_moved(clock, bound):
    job = hourly(**bound)
    run_hours(clock, SUCCESS, FAILURE, SUCCESS)
    assert (len(history(job)), fresh(job).state) == (2, "COMPLETED")
    change(job, **dict.fromkeys(bound))
    assert (fresh(job).state, fresh(job).next_run_at) == ("SCHEDULED", at("13:00"))


def test_breaks_after_failures_in_a_row_and_only_enabling_mends_it(clock, admin):
    job = hourly(max_failures=2, auto_drop=True)
    run_hours(clock, FAILURE, SUCCESS, FAILURE, FAILURE, SUCCESS)
    change(job, repeat_interval="FREQ=MINUTELY")
    assert (len(history(job)), fresh(job).state, fresh(job).failure_count) == (4, "BROKEN", 3)
    assert fresh(job).definition.archived_at is None
    control.enable(admin, job.definition)
    assert (fresh(job).state, fresh(job).failure_count) == ("SCHEDULED", 0)


def test_manual_runs_count_towards_neither_bound(clock, admin):
    job = hourly(max_failures=1, max_runs=1)
    control.run_now(admin, job.definition)
    run_due(FAILURE)
    assert (fresh(job).state, fresh(job).next_run_at) == ("SCHEDULED", at("10:00"))


@pytest.mark.parametrize(("outcome", "is_dropped"), [(SUCCESS, True), (FAILURE, False)])
def test_auto_drop_archives_only_what_finished_well(clock, outcome, is_dropped):
    job = make_job(enabled=True, auto_drop=True)
    run_due(outcome)
    assert (fresh(job).definition.archived_at is not None, job.runs.count()) == (is_dropped, 1)


def test_a_job_whose_last_time_was_missed_is_reported_and_not_dropped(clock):
    job = hourly(end_date="2031-03-01 10:30", missed_runs="skip", auto_drop=True)
    clock.move_to(at("12:00"))
    dispatch()
    assert (fresh(job).definition.archived_at, Event.objects.filter(type="JOB_MISSED").count()) == (None, 1)


def test_a_schedule_that_is_over_cannot_be_enabled(clock):
    with pytest.raises(Invalid, match="end_date: The schedule has no more dates"):
        hourly(start_date="2030-01-01", end_date="2030-02-01")


def test_a_one_time_job_can_be_moved_but_not_into_the_past_where_it_would_never_run(clock):
    job = make_job(start_date="2031-03-01 10:00", enabled=True)
    with pytest.raises(Invalid, match="has passed"):
        change(job, start_date="2031-03-01 09:00")
    change(job, start_date="2031-03-01 11:00")
    run_hours(clock, SUCCESS, SUCCESS)
    assert history(job) == ["11:00 SUCCEEDED"]


def test_an_edit_cannot_end_a_live_job(clock):
    with pytest.raises(Invalid, match="end_date: The schedule has no more dates"):
        change(hourly(start_date="2030-01-01"), end_date="2030-12-31")


@pytest.mark.parametrize("start", [{}, {"start_date": "2030-01-01"}])
@pytest.mark.parametrize("edit", [{"repeat_interval": ""}, {"max_runs": 2}])
def test_an_edit_that_would_finish_a_live_job_must_disable_it(clock, start, edit):
    job = hourly(**start)
    run_hours(clock, SUCCESS, SUCCESS)
    with pytest.raises(Invalid, match=f"^{min(edit)}: .* would not run again"):
        change(job, **edit)
    change(job, max_runs=3)
    assert fresh(job).state == "SCHEDULED"
    change(job, **edit, enabled=False)
    assert fresh(job).state == "DISABLED"


def test_a_live_job_can_become_one_that_runs_once_more(clock):
    change(job := hourly(), repeat_interval="", start_date=at("15:00"))
    assert fresh(job).next_run_at == at("15:00")


@pytest.mark.parametrize("calendar", ["INTERVAL=2;BYHOUR=8,10,12", "INTERVAL=24;BYHOUR=0"])
def test_a_calendar_that_would_fall_silent_all_summer_is_refused(clock, calendar):
    hourly("IN_UTC", repeat_interval=f"FREQ=HOURLY;{calendar}")
    hourly("EVERY_SECOND_HOUR", repeat_interval="FREQ=HOURLY;INTERVAL=2;BYHOUR=8,9,10", time_zone="Europe/Berlin")
    with pytest.raises(Invalid, match="nothing fires for months"):
        hourly(repeat_interval=f"FREQ=HOURLY;{calendar}", time_zone="Europe/Berlin")


def test_a_manual_run_never_overlaps(running, admin):
    with pytest.raises(Conflict, match="already running"):
        control.run_now(admin, running.definition)


def test_disabling_a_running_job_needs_force_and_lets_the_run_finish(running, admin):
    with pytest.raises(Conflict, match="force"):
        control.disable(admin, running.definition)
    control.disable(admin, running.definition, force=True, reason="Migration")
    end(running.claims)
    run_due()
    assert (history(running), fresh(running).state) == (["10:00 SUCCEEDED", "11:00 SKIPPED"], "DISABLED")
    note = running.definition.audit.get(action="disable").note
    assert note == f"Migration · With force, during {running.runs.earliest('pk')}"


def test_stop_also_calls_off_what_waits_and_keeps_the_schedule(running, admin):
    control.stop_job(admin, running.definition)
    assert running.runs.get(status="RUNNING").stop_request
    end(running.claims, stopped("test"))
    assert (history(running), fresh(running).state) == (["10:00 STOPPED", "11:00 STOPPED"], "SCHEDULED")


def test_dropping_a_running_job_needs_force_or_defer(running, admin):
    with pytest.raises(Conflict, match="is running"):
        operations.drop(admin, running.definition)
    with pytest.raises(Invalid, match="Choose one"):
        operations.drop(admin, running.definition, force=True, defer=True)
    assert operations.drop(admin, running.definition, force=True)
    assert running.runs.get(status="RUNNING").stop_request


def test_a_deferred_drop_waits_for_the_run_and_frees_the_name(running, admin):
    assert not operations.drop(admin, running.definition, defer=True)
    assert fresh(running).definition.archived_at is None
    end(running.claims)
    assert history(running) == ["10:00 SUCCEEDED", "11:00 SKIPPED"]
    assert hourly().pk != running.pk


def test_an_edit_does_not_change_a_run_that_exists(running):
    change(running, action={"script": "echo new"})
    assert {run.snapshot["action"]["script"] for run in running.runs.all()} == {"true"}


def test_rename_keeps_history_and_schedule_and_a_copy_is_disabled(running, admin):
    renamed = operations.rename(admin, running.definition, "sales.nightly")
    copied = operations.copy(admin, renamed, "other")
    assert (str(renamed), renamed.job.runs.count(), renamed.job.next_run_at) == ("SALES.NIGHTLY", 2, at("12:00"))
    assert (str(copied), fresh(copied).state, copied.spec.repeat_interval) == ("SALES.OTHER", "DISABLED", "FREQ=HOURLY")
    with pytest.raises(Conflict, match="already"):
        operations.rename(admin, copied, "Nightly")
