import random
from datetime import date, timedelta

import pytest
from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext
from prometheus_client.parser import text_string_to_metric_families

from jobs import control, orders
from monitoring.forecast import load
from monitoring.forecast.paces import Pacer, pace_of
from monitoring.forecast.report import forecast_report
from monitoring.models import Incident
from schedulerweb.core.models import Role
from tests.monitoring.insight.past import engine_is_up, ran_daily, token_of
from tests.support.clock import FAILURE, at, claim, dispatch, run_due
from tests.support.defining import ADMIN, define, make_job

TODAY = date(2031, 3, 12)


def taking(minutes, name, calendar="", **fields):
    job = make_job(name, repeat_interval=calendar, time_zone="UTC", enabled=True, **fields)
    ran_daily(job, 6, lambda day: minutes)
    return job


def is_slowing(seconds, days=400):
    history = [(TODAY - timedelta(days=ago), seconds(ago)) for ago in range(days)]
    return pace_of(1, history, TODAY).earlier_seconds is not None


def test_what_counts_as_getting_slower():
    assert is_slowing(lambda ago: 4200 - ago * 9)
    assert is_slowing(lambda ago: 1200 if ago < 20 else 600)
    assert is_slowing(lambda ago: (1200 - ago * 2) * (0.1 if ago % 7 < 2 else 1))
    assert is_slowing(lambda ago: 600 - ago * 70, days=6)
    assert not is_slowing(lambda ago: 600 + ago)
    assert not is_slowing(lambda ago: 6000 if ago < 3 or ago % 30 == 0 else 600)
    assert not is_slowing(lambda ago: 3 if ago < 20 else 1)
    noise = random.Random(1)
    assert sum(is_slowing(lambda ago: 600 * noise.lognormvariate(0, 0.5)) for _ in range(200)) <= 5


def test_the_list_of_slowing_jobs_follows_their_history(clock, visitor):
    ran_daily(make_job("SALES.ROLLUP"), 60, lambda day: 70 if day > date(2031, 2, 10) else 10)
    ran_daily(make_job("SALES.STEADY"), 60, lambda day: 10)
    pacer = Pacer()
    while pacer.update_paces():
        pass
    seller, stranger = visitor(Role.VIEWER, "SALES"), visitor(Role.VIEWER, "HR")
    (found,) = seller.get("/api/v1/slowing-jobs", headers=token_of(seller)).json()
    assert (found["name"], found["earlier_seconds"], found["seconds"], found["factor"]) == ("ROLLUP", 600, 4200, 7)
    assert "1 h 10 min" in seller.get("/slowing/").text
    assert "ROLLUP" not in stranger.get("/slowing/").text
    with CaptureQueriesContext(connection) as queries:
        assert pacer.update_paces() is None
    assert len(queries) == 1


def test_collisions_of_each_kind_and_none_where_runs_fit(clock):
    define("resource", "SYS.TAPE", units=1)
    define("window", "NOON", repeat_interval="0 12 * * *", time_zone="UTC", duration="1h")
    tape = {"resources": {"SYS.TAPE": 1}}
    taking(45, "BACKUP", "0 10 * * *", **tape)
    taking(5, "EXPORT", "30 10 * * *", **tape)
    taking(5, "AFTERWARDS", "0 11 * * *", **tape)
    taking(90, "STATS", schedule_name="NOON", stop_on_window_close=True)
    taking(60, "BATCH", "30 11 * * *")
    taking(40, "EAGER", "0,30 15 * * *")
    taking(120, "LATE", "0 17 * * *", deadline="18:00")
    orders.give_order(ADMIN, taking(600, "SKIPPED", "0 10 * * *", **tape).definition, None, "Not today", hold=False)
    report = forecast_report(ADMIN)
    assert [(each["at"][11:16], each["kind"], each["job_name"]) for each in report["collisions"]] == [
        ("10:30", "limit", "EXPORT"),
        ("12:00", "window_opens", "BATCH"),
        ("13:00", "window_closes", "STATS"),
        ("15:30", "overrun", "EAGER"),
        ("18:00", "deadline", "LATE"),
    ]
    assert "15 min for DEFAULT.BACKUP" in report["collisions"][0]["text"]
    assert report["next_runs"][0]["expected_end"] == at("10:45").isoformat()
    assert [each["window_name"] for each in report["windows"]] == ["NOON"]


def test_the_load_counts_each_due_time_also_when_the_past_is_kept(clock, monkeypatch):
    monkeypatch.setattr(load, "_WORTH_KEEPING", 1)
    for name in "AB":
        make_job(name, repeat_interval="*/5 * * * *", enabled=True)
    make_job("ONCE", start_date="2031-03-01T14:20", time_zone="UTC", enabled=True)
    counts = {each["from"][11:16]: each["runs"] for each in forecast_report(ADMIN)["load"]}
    assert (counts["09:45"], counts["14:15"], counts["21:15"]) == (6, 7, 6)
    first = load.slot_of(at("09:30"))
    try:
        for minutes in range(5, 50, 5):
            clock.move_to(now := at("09:30") + timedelta(minutes=minutes))
            run_due(*[FAILURE] * (minutes == 20))
            past = load.past_load(ADMIN, range(first, load.slot_of(now) + 1))
            assert past.runs.total() == 2 * minutes // 5
        assert past.went_wrong == {first + 1: 2}
    finally:
        cache.clear()


def dashboard(client):
    return client.get("/").text + client.get("/dashboard/hours/").text


def test_the_dashboard_gives_the_worst_thing_first_and_only_what_one_may_see(clock, visitor):
    admin, stranger = visitor(), visitor(Role.VIEWER, "HR")
    assert "<h1>Jobs are not being run" in dashboard(admin)
    engine_is_up()
    assert "No jobs yet" in dashboard(admin)
    job = taking(60, "SALES.ROLLUP", "35 9 * * *", deadline="10:15")
    define("rota", "SALES.DBAS", members=["dba@example.com"], start_date="2031-01-06")
    assert "<h1>All is well" in (text := dashboard(admin))
    assert "dba@example.com" in text
    assert "dba@example.com" not in dashboard(stranger)
    clock.move_to(at("09:35"))
    dispatch()
    claim()
    clock.move_to(at("09:50"))
    assert "<h1>ROLLUP is on course to miss its deadline" in (text := dashboard(admin))
    assert "Ends about 10:35" in text
    assert 'width="25%"' in text
    assert "on course to miss its deadline" in admin.get(job.get_absolute_url()).text
    incident = Incident.objects.create(key="k", cause="FAILED", job=job, title="<i>ROLLUP failed")
    assert "<h1>1 incident needs attention" in (text := dashboard(admin))
    assert "&lt;i&gt;ROLLUP failed" in text
    Incident.objects.update(acknowledged_at=incident.opened_at, acknowledged_by="khan")
    assert "Acknowledged by khan" in (text := dashboard(admin))
    assert "needs attention" not in text
    assert "ROLLUP" not in dashboard(stranger) + stranger.get("/api/v1/forecast", headers=token_of(stranger)).text


def test_the_dashboard_takes_as_many_queries_for_many_jobs_as_for_few(clock, visitor):
    client, counts = visitor(), []
    for numbers in (range(14), range(14, 44)):
        for number in numbers:
            control.run_now(ADMIN, taking(5, f"J{number}", "0 12 * * *").definition)
        claim()
        with CaptureQueriesContext(connection) as queries:
            assert dashboard(client).count('class="lane"') == 13
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("header", ["", "Bearer wrong", "Basic YTpi"])
def test_metrics_need_a_token_even_from_someone_logged_in(visitor, header):
    assert visitor().get("/metrics", headers={"Authorization": header}).status_code == 401


def test_metrics_hold_what_the_token_may_see(clock, visitor):
    engine_is_up()
    taking(10, "SALES.ROLLUP", "0 10 * * *")
    Incident.objects.create(key="k", cause="FAILED", job=taking(10, "HR.PAYROLL", "0 10 * * *"))
    clock.move_to(at("10:00"))
    run_due(FAILURE)
    seller = visitor(Role.VIEWER, "SALES")
    text = seller.get("/metrics", headers=token_of(seller)).text
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    values = {(each.name.removeprefix("schedulerweb_"), *each.labels.values()): each.value for each in samples}
    assert values["job_failures_total", "ROLLUP", "SALES"] == values["jobs", "SALES", "SCHEDULED"] == 1
    assert values["job_last_success_duration_seconds", "ROLLUP", "SALES"] == 600
    assert values["job_next_run_timestamp_seconds", "ROLLUP", "SALES"] == at("10:00", day=2).timestamp()
    assert values["worker_slots", "default"] == 4
    assert "HR" not in text
    brief = seller.get("/metrics?per_job=false", headers=token_of(visitor())).text
    assert 'schedulerweb_open_incidents{cause="FAILED",namespace="HR"} 1\n' in brief
    assert "ROLLUP" not in brief
