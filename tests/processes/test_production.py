"""Separate processes on PostgreSQL and Redis, and what their faults do."""

import json
import signal
import time
from collections import Counter

import pytest

from jobs.models import LEASE
from tests.processes.test_up import gated_job, pids
from tests.support.installation import Installation
from tests.support.servers import Postgres
from tests.support.waiting import is_gone, lines_of, wait_for


def test_two_dispatchers_and_two_workers_run_each_due_time_once_with_or_without_redis(production, redis):
    lines = production.folder / "lines"
    action = {"script": f'echo "$JOB_NAME $JOB_SCHEDULED_START" >> {lines}'}
    schedule = {"repeat_interval": "FREQ=SECONDLY", "max_runs": 8, "missed_runs": "all", "enabled": True}
    production.start_separately(workers=2, dispatchers=2, slots=2)
    production.apply(jobs=[{"name": f"J{number}", "action": action} | schedule for number in range(25)])
    wait_for(lambda: len(lines_of(lines)) >= 25)
    redis.stop()
    wait_for(lambda: len(lines_of(lines)) >= 100, "runs without a broker")
    redis.start()
    wait_for(lambda: {job["state"] for job in production.api("GET", "/jobs")} == {"COMPLETED"})
    assert Counter(Counter(lines_of(lines)).values()) == {1: 200}
    assert all(process.poll() is None for process in production.processes)


def test_a_frozen_worker_loses_its_run_and_the_watchdog_reports_what_is_gone(production, redis, smtp, mailing):
    production.set(**mailing)
    production.apply(jobs=[gated_job(production)])
    production.start("watchdog")
    [worker] = production.start_separately()
    [pid] = pids(production)
    beat = next(process for process in production.processes if "beat" in process.args)
    worker.send_signal(signal.SIGSTOP)
    beat.send_signal(signal.SIGSTOP)
    frozen_at = time.monotonic()
    redis.stop()

    [run] = production.wait_for_runs("SLOW", "STOPPED")
    assert is_gone(pid)
    parts = ["No worker is running", "No dispatcher is running", "The broker does not answer"]
    for subject in ["SLOW was lost", *parts]:
        smtp.wait_for(subject)
    status, health = production.request("GET", "/healthz")
    assert (status, json.loads(health)["dispatcher"]) == (503, False)
    # A minute, and the wait that recovery begins anew if a frozen process held a lock or the host stalled.
    assert time.monotonic() - frozen_at < 90, [(each["Date"], each["Subject"]) for each in smtp.messages]

    redis.start()
    worker.send_signal(signal.SIGCONT)
    beat.send_signal(signal.SIGCONT)
    for subject in parts:
        smtp.wait_for(f"Recovered: {subject}")
    # Once each, although there are two watchdogs.
    assert sorted(smtp.subjects) == sorted(["DEFAULT.SLOW was lost", *parts, *(f"Recovered: {each}" for each in parts)])
    (production.folder / "go").touch()
    assert production.cli("job", "run", "SLOW", "--wait").stdout == "finished\n"
    assert run in production.runs("SLOW")


@pytest.fixture
def own_postgres():
    yield (server := Postgres())
    server.remove()


def test_a_run_outlives_a_database_outage_longer_than_the_lease(tmp_path, own_postgres, redis, smtp, mailing):
    production = Installation(tmp_path, forks=True, DATABASE_URL=own_postgres.url(), BROKER_URL=redis.url, **mailing)
    try:
        production.cli("migrate")
        tick = {"name": "TICK", "enabled": True, "repeat_interval": "FREQ=SECONDLY", "action": {"script": "true"}}
        production.apply(jobs=[gated_job(production), tick])
        production.start_separately()
        [pid] = pids(production)
        own_postgres.stop()
        stopped_at = time.monotonic()
        smtp.wait_for("cannot use its database")
        assert time.monotonic() - stopped_at > LEASE.total_seconds()
        assert (production.request("GET", "/healthz")[0], is_gone(pid)) == (503, False)
        (tmp_path / "go").touch()
        wait_for(lambda: is_gone(pid))
        own_postgres.start()

        production.wait_until_healthy()
        [run] = production.wait_for_runs("SLOW", "SUCCEEDED")
        assert production.api("GET", f"/runs/{run['id']}/log")["text"] == "finished\n"
        production.wait_for_runs("TICK", "SUCCEEDED", len(production.runs("TICK", "SUCCEEDED")) + 2)
        smtp.wait_for("Recovered: The scheduler cannot use its database")
    finally:
        production.shut_down()


def test_a_host_with_another_key_is_refused(production):
    production.set(SECRET_KEY="another")
    assert "not the key" in production.cli("worker", status=2).stderr
