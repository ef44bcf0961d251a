import json
from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.db.models import Sum
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from jobs.models import Attempt, Event, Job, LogChunk, Process, Run
from jobs.retention.housekeeping import one_round
from jobs.retention.models import Awaited, DailySummary
from jobs.retention.purge import Purge, purge
from jobs.retention.resting import rest
from monitoring.models import Incident
from schedulerweb.core.accounts import create_token
from schedulerweb.core.errors import Forbidden
from schedulerweb.core.models import Role
from tests.support.defining import change, define, make_job


def ran(job, days_ago, status="SUCCEEDED", count=1, seconds=10, **fields):
    ended = timezone.now() - timedelta(days=days_ago)
    times = {"due_at": ended, "started_at": ended - timedelta(seconds=seconds), "ended_at": ended}
    runs = (Run(job=job, cause="MANUAL", status=status, **times | fields) for _ in range(count))
    return Run.objects.bulk_create(runs)[0]


def keep_house():
    return len(list(one_round()))


def surviving(*runs):
    return [Run.objects.filter(pk=run.pk).exists() for run in runs]


def counted():
    return tuple(DailySummary.objects.aggregate(Sum("went_well"), Sum("went_wrong")).values())


@pytest.fixture
def job(db):
    return make_job()


def test_runs_are_kept_45_days_and_400_if_they_went_wrong(job, time_machine):
    old = [ran(job, 402, "FAILED"), ran(job, 47), ran(job, 47, "SKIPPED")]
    wrong = [ran(job, 47, status) for status in ("FAILED", "STOPPED", "MISSED")] + [ran(job, 47, with_errors=True)]
    young = ran(job, 44, count=11)
    Attempt.objects.create(run=old[0], number=1, status="FAILED")
    LogChunk.objects.create(run=old[0], attempt=1, first_byte=0, end_byte=1, data=b"x")
    keep_house()
    assert surviving(*old, *wrong, young) == [False] * 3 + [True] * 5
    assert (Attempt.objects.count(), LogChunk.objects.count()) == (0, 0)
    time_machine.move_to(timezone.now() + timedelta(days=355))
    keep_house()
    assert (Run.objects.count(), counted()) == (10, (12, 5))


def test_a_class_and_the_settings_override_the_days_from_then_on(db):
    audited = define("job_class", "AUDITED", log_history=800)
    plain, classed = make_job("PLAIN"), make_job("CLASSED", job_class="AUDITED")
    runs = [ran(plain, 30), ran(classed, 700, "FAILED"), ran(classed, 700)]
    for each in (plain, classed):
        ran(each, 0, count=10)
    keep_house()
    assert surviving(*runs) == [True, True, True]
    define("retention", log_history=7)
    change(audited, log_history=5, failed_log_history=750)
    keep_house()
    assert surviving(*runs) == [False, True, False]


def test_the_latest_runs_stay_until_there_are_newer_ones(job):
    runs = [ran(job, 1000 - day) for day in range(12)]
    keep_house()
    assert surviving(*runs) == [False] * 2 + [True] * 10
    ran(job, 0)
    keep_house()
    assert surviving(*runs) == [False] * 3 + [True] * 9


def test_runs_that_are_still_needed_stay_until_they_are_not(job, time_machine):
    active, alerting, triggering, troubled = runs = [ran(job, 500, "RUNNING", ended_at=None)] + [
        ran(job, 500, "FAILED") for _ in range(3)
    ]
    Event.objects.create(type="JOB_FAILED", job=job, run=alerting)
    Event.objects.create(type="JOB_FAILED", job=job, run=triggering, alerts_pending=False, triggers_pending=True)
    Incident.objects.create(key="key", cause="FAILED", job=job, run=troubled, title="Failed")
    ran(job, 0, count=10)
    keep_house()
    assert surviving(*runs) == [True] * 4
    Event.objects.update(alerts_pending=False, triggers_pending=False)
    Incident.objects.update(resolved_at=timezone.now())
    time_machine.move_to(timezone.now() + timedelta(days=2))
    keep_house()
    assert surviving(*runs) == [True, False, False, False]
    assert Awaited.objects.get().pk == active.pk


def test_steps_go_with_their_chain_and_not_before(job):
    good, failed, needed = ran(job, 50), ran(job, 50, "FAILED"), ran(job, 50)
    steps = [ran(job, 50, parent=parent, step_name="A") for parent in (good, failed, needed)]
    nested = [ran(job, 50, parent=step, step_name="B") for step in steps]
    Event.objects.create(type="JOB_FAILED", job=job, run=nested[2])
    ran(job, 0, count=10)
    keep_house()
    assert surviving(*steps, *nested) == [False, True, True] * 2
    assert counted() == (12, 1)


def test_a_run_is_counted_once_though_it_ends_or_commits_late(job):
    slow, uncommitted = ran(job, 0, "RUNNING", ended_at=None), ran(job, 0, seconds=30)
    ran(job, 0, seconds=20)
    Run.objects.filter(pk=uncommitted.pk).delete()
    keep_house()
    assert counted() == (1, 0)
    uncommitted.save()
    Run.objects.filter(pk=slow.pk).update(status="FAILED", ended_at=timezone.now())
    keep_house()
    keep_house()
    assert (counted(), Awaited.objects.count()) == ((2, 1), 0)
    assert DailySummary.objects.aggregate(Sum("total_seconds"))["total_seconds__sum"] == 50


def test_batches_are_small_in_rows_and_in_bytes(job):
    ran(job, 50, count=450)
    LogChunk.objects.bulk_create(
        LogChunk(run=run, attempt=1, first_byte=0, end_byte=3_000_000, data=b"")
        for run in Run.objects.order_by("pk")[:3]
    )
    ran(job, 0, count=10)
    with CaptureQueriesContext(connection) as queries:
        keep_house()
    # A purge of runs begins with their logs.
    sizes = [each["sql"].count(",") + 1 for each in queries if each["sql"].startswith('DELETE FROM "jobs_logchunk"')]
    assert (sizes[:2], max(sizes), sum(sizes)) == ([1, 1], 200, 450)


def test_an_idle_round_writes_nothing_and_reads_no_kept_run(job):
    ran(job, 100, "FAILED", count=300)
    ran(job, 90, count=10)
    keep_house()
    with CaptureQueriesContext(connection) as queries:
        assert keep_house() == 0
    assert all(each["sql"].startswith("SELECT") and '"jobs_run"."job_id"' not in each["sql"] for each in queries)


def test_handled_events_and_old_processes_go_but_not_why_a_job_is_broken(job):
    long_ago = timezone.now() - timedelta(days=46)
    Job.objects.update(ended_as="BROKEN")
    for kind, pending, at in [
        ("JOB_BROKEN", False, long_ago),
        ("JOB_FAILED", True, long_ago),
        ("JOB_DISABLED", False, long_ago),
        ("JOB_MISSED", False, timezone.now()),
    ]:
        Event.objects.create(type=kind, job=job, alerts_pending=pending, at=at)
    for pid, heartbeat in [(1, timezone.now()), (2, long_ago)]:
        Process.objects.create(role="worker", host="host", pid=pid, heartbeat_at=heartbeat)
    keep_house()
    assert sorted(Event.objects.values_list("type", flat=True)) == ["JOB_BROKEN", "JOB_FAILED", "JOB_MISSED"]
    assert Process.objects.get().pid == 1


def test_a_purge_by_hand_counts_first_and_keeps_what_is_always_kept(admin, visitor, job):
    other = make_job("OTHER")
    for each in (job, other):
        ran(each, 3, "FAILED", count=5)
        ran(each, 3, count=300)
    order = Purge(log_history=0, job=["job"])
    with pytest.raises(Forbidden):
        purge(visitor(Role.EDITOR).actor, order)
    with pytest.raises(Forbidden):
        purge(visitor(Role.ADMIN).actor, Purge(log_history=0))
    assert (purge(admin, Purge()), purge(admin, order, dry_run=True), Run.objects.count()) == (0, 295, 610)
    assert purge(visitor(Role.ADMIN).actor, order) == 295
    assert purge(admin, Purge(log_history=2, failed_log_history=30)) == 290
    assert (job.runs.count(), other.runs.count(), counted()) == (10, 15, (600, 10))
    assert job.definition.audit.get(action="purge").note == "Removed 295 runs, keeping 0 days"


def test_the_trend_outlives_the_runs_and_the_page_asks_before_a_purge(visitor, job):
    for day in range(300, 0, -3):
        ran(job, day, seconds=60)
    keep_house()
    assert job.runs.count() <= 15
    trend = visitor(Role.VIEWER).get(f"/retention/trend/{job.pk}/").text
    assert "duration per week" in trend and trend.count("average 1 min") >= 42
    assert visitor(Role.VIEWER, "HR").get(f"/retention/trend/{job.pk}/").status_code == 404
    before = job.runs.count()
    assert f"Remove {before - 10} runs?" in visitor().post("/retention/purge/", {"log_history": "0"}).text
    assert job.runs.count() == before
    visitor().post("/retention/purge/", {"log_history": "0", "confirmed": ""})
    assert job.runs.count() == 10


def test_the_api_sets_the_days_and_purges_for_administrators_only(admin, visitor, job):
    def call(role, method, path, body=None):
        client = visitor(role)
        headers = {"Authorization": f"Bearer {create_token(admin, client.user, 'test', Role.ADMIN)}"}
        return client.generic(method, f"/api/v1{path}", json.dumps(body), "application/json", headers=headers)

    ran(job, 10, count=12)
    assert call(Role.ADMIN, "PATCH", "/retention", {"log_history": 7}).status_code == 403
    assert call(None, "PATCH", "/retention", {"log_history": 7}).json() == {"log_history": 7, "failed_log_history": 400}
    assert call(Role.EDITOR, "POST", "/retention/purge", {}).status_code == 403
    assert call(None, "POST", "/retention/purge", {}).json() == {"runs": 2, "dry_run": False}
    [day] = call(Role.VIEWER, "GET", "/jobs/job/daily-summaries").json()
    assert (day["went_well"], day["longest_seconds"]) == (12, 10)


@pytest.mark.parametrize(("into_second", "seconds"), [(0.3, 0.02), (0.79, 0.26), (0.99, 0.06), (0.05, 0.02)])
def test_no_transaction_begins_around_a_whole_second(into_second, seconds):
    with time_machine.travel(1_900_000_000 + into_second, tick=False):
        assert rest(0.02) == pytest.approx(seconds, abs=0.001)
