"""Each kind of silence alerts once and recovers once, with a real SMTP server."""

import os
import tempfile
import threading
from collections import Counter
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.db import connection

from jobs import control
from jobs.models import Event, Job, Process
from jobs.triggers.watching import Lookout
from jobs.windows.engine import keep_windows
from monitoring import events
from monitoring.lanes import Chore
from monitoring.models import Incident
from monitoring.rounds import all_tasks
from monitoring.tasks import Task, with_work
from schedulerweb.core.definitions import operations, switch
from schedulerweb.core.errors import Invalid
from schedulerweb.core.models import AuditEntry, Definition, Role
from schedulerweb.operations import pausing
from tests.support.chains import in_turn, make_chain, step_reaches
from tests.support.clock import FAILURE, SUCCESS, at, claim, dispatch, end, history, run_due
from tests.support.defining import ADMIN, change, define, finished, fresh, make_job, working
from tests.support.waiting import wait_for
from tests.support.watching import alerted_and_recovered, wait, watch

HOURLY = {"repeat_interval": "FREQ=HOURLY", "enabled": True}
NIGHTLY = {"repeat_interval": "FREQ=DAILY;BYHOUR=2", "enabled": True}


def start(job):
    control.run_now(ADMIN, job.definition)
    return claim()


def engine_is_alive():
    Process.objects.bulk_create([Process(role="dispatcher", pid=1), Process(role="worker", pid=1, queues=["default"])])


def test_a_hung_run_with_no_history_alerts_after_three_hours_unless_a_timeout_will_end_it(mail, clock):
    running = start(make_job()) + start(make_job("BOUNDED", timeout="8h"))
    wait(clock, minutes=179)
    assert mail.subjects == []
    wait(clock, minutes=2)
    wait(clock, minutes=30)
    end(running)
    watch()
    assert mail.subjects == alerted_and_recovered("DEFAULT.JOB is taking far too long")
    assert "has no history" in Incident.objects.get().detail


def test_a_run_that_takes_far_longer_than_its_history_alerts_and_its_failure_is_no_recovery(mail, clock):
    clock.move_to(at("09:00", day=12))
    job = make_job()
    for minutes in (9, 10, 11, 10, 10):
        running = start(job)
        clock.shift(timedelta(minutes=minutes))
        end(running)
    running = start(job)
    wait(clock, minutes=29)
    assert mail.subjects == []
    wait(clock, minutes=2)
    assert "going for 31 min, and usually takes 10 min" in Incident.objects.get().detail
    end(running, FAILURE)
    watch()
    assert mail.subjects == ["DEFAULT.JOB is taking far too long", "DEFAULT.JOB failed"]
    assert Incident.objects.open().get().cause == "FAILED"


def test_the_hung_step_of_a_chain_is_named(mail, tmp_path):
    make_chain("C", {"LOAD": f"until [ -e {tmp_path}/go ]; do sleep 0.02; done"}, *in_turn("LOAD"))
    job = make_job(action={"chain": "C"})
    with working():
        step_reaches(run := control.run_now(ADMIN, job.definition), "LOAD", "RUNNING")
        job.runs.update(started_at=run.due_at - timedelta(hours=4))
        watch()
        (tmp_path / "go").touch()
        finished(run)
    watch()
    assert mail.subjects == alerted_and_recovered("DEFAULT.JOB is taking far too long")
    assert Incident.objects.get().detail.startswith("Step LOAD has been going for 4 h")


def test_max_run_duration_alerts_raises_its_event_once_and_replaces_the_history(mail, clock):
    running = start(make_job(max_run_duration="5h"))
    wait(clock, hours=4)
    assert mail.subjects == []
    wait(clock, minutes=61)
    wait(clock, minutes=1)
    end(running)
    watch()
    assert mail.subjects == alerted_and_recovered("DEFAULT.JOB passed its max_run_duration")
    assert Event.objects.filter(type="JOB_OVER_MAX_DUR").count() == 1


def test_missed_runs_wait_for_a_busy_engine_and_no_failure_waits_for_them(clock, monkeypatch):
    monkeypatch.setattr(events, "BATCH", 4)
    monkeypatch.setattr(events, "MISSES_WHILE_BEHIND", 1)
    for number in range(8):
        make_job(f"JOB_{number}", **HOURLY)
    clock.move_to(at("12:30"))
    dispatch()
    end(claim(3)[-1:], FAILURE)

    def causes():
        return Counter(Incident.objects.values_list("cause", flat=True))

    # The first job's, and that of the job that has failed.
    assert (events.handle_events(), causes()) == (False, {"FAILED": 1, "MISSED": 2})
    clock.shift(timedelta(seconds=2))
    pausing.drain(ADMIN)
    while events.handle_events():
        pass
    assert causes() == {"FAILED": 1, "MISSED": 8}


def test_missed_times_of_a_repeating_job_alert_unless_it_says_not_to(mail, clock):
    make_job(**HOURLY, missed_runs="skip")
    make_job("POLL", **HOURLY, missed_runs="skip", alert_on_missed=False)
    for time in ("12:30", "13:00"):
        clock.move_to(at(time))
        run_due()
        watch()
    assert mail.subjects == alerted_and_recovered("DEFAULT.JOB missed its run")
    assert "3 due times had no run" in Incident.objects.get().detail


def test_a_job_is_overdue_while_a_live_dispatcher_passes_it_over_or_no_slot_is_free(mail, clock):
    make_job(**NIGHTLY)
    clock.move_to(at("02:02", day=2))
    for _ in range(2):
        wait(clock, minutes=1)
    assert mail.subjects == [], "That no dispatcher is alive is one incident, and not one for each job."
    engine_is_alive()
    for step in (None, None, dispatch):
        step and step()
        wait(clock, minutes=1)
    assert mail.subjects == alerted_and_recovered("DEFAULT.JOB is overdue")
    for minutes in (40, 1):
        wait(clock, minutes=minutes)
    assert "every slot of the queue default is busy" in Incident.objects.open().get().detail
    run_due()
    watch()
    assert mail.subjects == alerted_and_recovered("DEFAULT.JOB is overdue") * 2


def test_a_broker_that_is_gone_for_ten_seconds_alerts(mail, clock, settings, redis):
    settings.BROKER_URL = redis.url
    watch()
    redis.stop()
    for seconds in (0, 9):
        wait(clock, seconds=seconds)
    assert mail.subjects == []
    wait(clock, seconds=1)
    redis.start()
    watch()
    assert mail.subjects == alerted_and_recovered("The broker does not answer")


def test_a_disk_that_is_nearly_full_alerts(mail):
    limit = define("watchdog_settings", min_free_mb=10**11)
    watch()
    watch()
    change(limit, min_free_mb=1)
    watch()
    assert mail.subjects == alerted_and_recovered(f"The data disk of {os.uname().nodename} is nearly full")


def test_a_job_left_disabled_is_brought_up_weekly_unless_retired_or_never_run(mail, clock):
    forgotten, retired, unused = (make_job(name, **NIGHTLY) for name in ("JOB", "RETIRED", "UNUSED"))
    end(start(forgotten) + start(retired))
    control.disable(ADMIN, forgotten.definition, reason="Index rebuild")
    control.disable(ADMIN, retired.definition, retired=True)
    control.disable(ADMIN, unused.definition)
    for time, day, count in [("01:59", 2, 0), ("02:00", 2, 1), ("01:00", 9, 1), ("02:00", 9, 2), ("02:00", 16, 3)]:
        clock.move_to(at(time, day))
        change(forgotten, comments=f"An edit on day {day} changes nothing.")
        watch()
        assert len(mail.subjects) == count
    assert "admin disabled it at 2031-03-01 09:30:00 UTC (Index rebuild)" in Incident.objects.get().detail
    control.enable(ADMIN, forgotten.definition)
    control.enable(ADMIN, retired.definition)
    watch()
    wait(clock, minutes=30)
    assert (mail.subjects[3:], fresh(retired).spec.retired) == (["Recovered: DEFAULT.JOB is still disabled"], False)


def test_a_job_disabled_until_a_time_is_enabled_then_and_its_copy_is_not(mail, clock):
    job = make_job(**NIGHTLY, time_zone="Europe/Berlin")
    end(start(job))
    with pytest.raises(Invalid, match="has passed"):
        control.disable(ADMIN, job.definition, until="2031-03-01 10:00")
    control.disable(ADMIN, job.definition, until="2031-03-04T01:00Z")
    copy = operations.copy(ADMIN, fresh(job).definition, "COPY")
    for time, is_enabled in [("00:59", False), ("01:00:01", True)]:
        clock.move_to(at(time, day=4))
        watch()
        assert fresh(job).enabled == is_enabled
    run_due()
    assert (history(job)[1:], fresh(copy).enabled, mail.subjects) == (["01:00 SUCCEEDED"], False, [])
    assert fresh(job).spec.disabled_until is None


def test_a_pause_neither_lends_a_right_nor_runs_a_one_time_job_twice(mail, clock, visitor):
    define("program", "hr.payroll", action={"script": "true"}, enabled=True)
    borrower = make_job("BORROWER", action={"program": "HR.PAYROLL"})
    with pytest.raises(Invalid, match=r"HR\.PAYROLL"):
        control.disable(visitor(Role.EDITOR).actor, borrower.definition, until=at("10:00"))
    job = make_job(disabled_until=at("10:00"))
    for _ in range(2):
        wait(clock, hours=1)
        run_due()
        change(job, enabled=False, disabled_until=at("10:00"))
    assert history(job) == ["10:30 SUCCEEDED"]


def test_a_job_that_cannot_be_enabled_after_its_pause_alerts(mail, clock):
    job = make_job(**NIGHTLY, end_date=at("12:00", day=3))
    control.disable(ADMIN, job.definition, until=at("12:00", day=5))
    for _ in range(2):
        wait(clock, days=3)
    watch()
    assert mail.subjects == ["DEFAULT.JOB could not be enabled"]
    assert "no more dates" in Incident.objects.open().get().detail


@pytest.mark.parametrize("named", ["NIGHT", "NIGHTS"])
def test_a_job_whose_window_has_ended_for_good_alerts(mail, clock, named):
    window = define("window", "night", repeat_interval="FREQ=DAILY;BYHOUR=22", duration="1h", end_date=at("23:30"))
    define("window", "by hand", duration="1h")
    define("window_group", "nights", windows=["night", "by hand"])
    make_job(schedule_name=named, enabled=True)
    make_job("OTHER", schedule_name="by hand", enabled=True)
    for time, count in [("22:00", 0), ("23:01", 1), ("23:30", 1)]:
        clock.move_to(at(time))
        keep_windows()
        run_due()
        watch()
        assert len(mail.subjects) == count
    change(window, end_date=None)
    watch()
    assert mail.subjects == alerted_and_recovered("DEFAULT.JOB will not start again")


def test_a_window_that_starts_jobs_loses_its_schedule_only_while_disabled(clock):
    window = define("window", "night", repeat_interval="FREQ=DAILY;BYHOUR=22", duration="1h")
    make_job(schedule_name="night", enabled=True)
    with pytest.raises(Invalid, match="no longer start its jobs"):
        change(window, repeat_interval="")
    switch.disable(ADMIN, window, force=True)
    change(window, repeat_interval="")
    assert change(window, enabled=True).window.next_start is None


def test_a_job_whose_file_watcher_stays_disabled_for_a_day_alerts(mail, clock, tmp_path):
    watcher = define("file_watcher", "inbox", directory_path=str(tmp_path))
    make_job(schedule_name="inbox", enabled=True)
    switch.disable(ADMIN, watcher, force=True)
    wait(clock, hours=23)
    assert mail.subjects == []
    wait(clock, hours=2)
    change(watcher, enabled=True)
    watch()
    assert mail.subjects == alerted_and_recovered("DEFAULT.JOB will not start again")


def test_a_job_that_follows_an_auto_dropped_job_alerts(mail, clock):
    make_job("FIRST", enabled=True, auto_drop=True)
    make_job(event_job="FIRST", enabled=True)
    watch()
    run_due()
    watch()
    assert "follows the job DEFAULT.FIRST, which was dropped" in Incident.objects.get().detail
    make_job("FIRST")
    watch()
    assert mail.subjects == alerted_and_recovered("DEFAULT.JOB will not start again")


def test_a_job_that_follows_a_retired_job_alerts(mail, clock):
    first = make_job("FIRST", **NIGHTLY)
    make_job(event_job="FIRST", enabled=True)
    control.disable(ADMIN, first.definition, retired=True)
    watch()
    control.enable(ADMIN, first.definition)
    watch()
    assert mail.subjects == alerted_and_recovered("DEFAULT.JOB will not start again")


def test_the_disable_page_takes_a_time_or_retires(clock, visitor):
    job, client = make_job(**NIGHTLY), visitor()
    client.post(f"/jobs/{job.pk}/disable/", {"until": "2031-03-05T06:00"})
    assert fresh(job).spec.disabled_until.day == 5
    client.post(f"/jobs/{job.pk}/disable/", {"until": "", "retired": "on"})
    assert (fresh(job).spec.retired, fresh(job).spec.disabled_until) == (True, None)
    refused = client.post(f"/jobs/{job.pk}/disable/", {"until": "2020-01-01T06:00", "reason": "Keep me"})
    assert ("has passed" in refused.text, "Keep me" in refused.text) == (True, True)


@pytest.mark.parametrize(("fault", "words"), [("removed", "No such file"), ("unmounted", "no longer mounted")])
def test_a_watched_folder_or_its_mount_that_has_vanished_alerts(mail, tmp_path, fault, words):
    """A link into another file system, turned to a folder of the root one, is what unmounting leaves to see."""
    lookout, folder = Lookout(), tmp_path / "inbox"

    def look_at(target, *, is_well):
        folder.unlink(missing_ok=True)
        folder.symlink_to(target)

        def is_noted():
            lookout.watch_folders()
            noted = Definition.objects.get(kind="file_watcher").watch
            return noted.mount and bool(noted.trouble) != is_well

        wait_for(is_noted)
        watch()

    define("file_watcher", "inbox", directory_path=str(folder), file_name="*.nothing")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as share:
        look_at(share, is_well=True)
        look_at(tmp_path / "gone" if fault == "removed" else "/", is_well=False)
        look_at(share, is_well=True)
    assert words in Incident.objects.get().detail
    assert [subject[:10] for subject in mail.subjects] == ["Runs in DE", "Recovered:"]


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            self.send_response(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_the_heartbeat_goes_out_only_while_jobs_are_run_and_its_failure_alerts(mail, clock, receiver, visitor):
    url = f"http://127.0.0.1:{receiver.server_port}/ping/s3cret"
    assert "no space" in visitor().post("/watchdog-settings/", {"heartbeat_url": "file:///etc/hosts"}).text
    visitor().post("/watchdog-settings/", {"heartbeat_url": f" {url}", "heartbeat_every": "1m"})
    watch()
    assert receiver.paths == []
    engine_is_alive()
    for seconds in (0, 30, 30):
        wait(clock, seconds=seconds)
    assert receiver.paths == ["/ping/s3cret"] * 2
    for status, minutes in [(500, 1), (500, 5), (500, 1), (200, 1)]:
        receiver.status = status
        wait(clock, minutes=minutes)
    assert mail.subjects == alerted_and_recovered("The heartbeat does not get through")
    seen = [visitor().get("/watchdog-settings/").text, *map(str, mail.messages), *AuditEntry.objects.values()]
    assert "s3cret" not in str(seen)


def test_a_clock_that_steps_back_alerts_and_silences_nothing(mail, clock):
    job = make_job(**HOURLY)
    clock.move_to(at("10:00"))
    run_due(FAILURE)
    watch()
    clock.move_to(at("08:00"))
    end(start(job), FAILURE)
    watch()
    wait(clock, minutes=15)
    clock.move_to(at("10:00"))
    watch()
    title = "The clock has gone back"
    assert mail.subjects[1:] == [title, "DEFAULT.JOB failed (2 times)", f"Recovered: {title}"]


def test_a_clock_that_steps_back_a_month_alerts_only_while_a_job_waits_for_it(mail, clock):
    clock.move_to(at("09:30") + timedelta(days=30))
    job = make_job(**HOURLY)
    clock.shift(timedelta(minutes=30))
    run_due(SUCCESS)
    clock.move_to(at("09:30"))
    watch()
    assert mail.subjects == [title := "The clock has gone back"]
    Job.objects.filter(pk=job.pk).update(next_run_at=at("10:00"))
    watch()
    assert mail.subjects == alerted_and_recovered(title)


def test_alert_after_failures_counts_those_in_a_row(mail, clock):
    job = make_job(alert_after_failures=3)
    for outcome in [FAILURE, FAILURE, SUCCESS, FAILURE, FAILURE]:
        end(start(job), outcome)
        watch()
    assert mail.subjects == []
    for outcome in [FAILURE, SUCCESS]:
        end(start(job), outcome)
        watch()
    make_job("ONCE", enabled=True, alert_after_failures=3)
    run_due(FAILURE)
    watch()
    assert mail.subjects == [*alerted_and_recovered("DEFAULT.JOB failed (3 times)"), "DEFAULT.ONCE failed"]


def test_a_task_that_keeps_failing_is_an_incident(mail):
    divisors = [0, 0, 0, 0, 1]
    chore = Chore(Task("divide", lambda: 1 / divisors.pop(0), 1))
    while divisors:
        chore.do()
        watch()
    assert mail.subjects == alerted_and_recovered("The watchdog keeps failing to divide")


def test_an_idle_watchdog_asks_one_question_that_scans_no_growing_table(db):
    end(start(make_job(**NIGHTLY, deadline="06:00")))
    tasks = all_tasks(lambda: True, lambda: True)
    engine_is_alive()
    connection.connection.set_trace_callback((queries := []).append)
    wanted = with_work(tasks)
    connection.connection.set_trace_callback(None)
    assert [task.name for task in wanted if task.seconds < 10] == []
    [query] = queries
    with connection.cursor() as cursor:
        plan = [row[-1] for row in cursor.execute(f"EXPLAIN QUERY PLAN {query}")]
    large = ("jobs_run", "jobs_job", "jobs_event", "monitoring_", "oncall_delivery")
    assert [line for line in plan if any(table in line for table in large) and "INDEX" not in line] == []
