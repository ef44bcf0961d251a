"""A worker with a queue of its own, on PostgreSQL and Redis: its page, its doctor and its SIGTERM."""

import json
import signal
import sys

from playwright.sync_api import expect

from tests.processes.test_up import gated_job, pids
from tests.support.browser import check_page, log_in
from tests.support.waiting import wait_for

A_MINUTE_FAST = """
import datetime, time_machine
from schedulerweb.cli import main
with time_machine.travel(datetime.datetime.now(datetime.UTC) + datetime.timedelta(minutes=1)):
    main()"""


def test_a_worker_serves_its_queue_is_shown_and_drains(production, redis, page):
    later = {"name": "LATER", "queue": "dbhost", "action": {"script": "true"}}
    production.apply(jobs=[gated_job(production, queue="dbhost"), later])
    production.set(BASE_URL=production.url)
    production.start("web", "--port", production.port)
    worker = production.start("worker", "--beat", "--queue", "dbhost", "--slots", 4)
    pids(production)
    wait_for(lambda: production.request("GET", "/healthz")[0], "the web server")
    log_in(page, production)
    page.get_by_text("Administration").click()
    page.get_by_role("link", name="Processes").click()
    expect(page.get_by_role("row", name=f"{worker.pid} Alive 1 of 4 slots")).to_contain_text("dbhost")

    worker.send_signal(signal.SIGTERM)
    wait_for(lambda: "DRAINING" in str(production.api("GET", "/processes")))
    production.api("POST", "/jobs/LATER/run")
    page.get_by_role("button", name="Drain").click()
    expect(page.get_by_text("No worker serves it.")).to_be_visible()
    check_page(page, "processes")
    page.get_by_role("link", name="Lift the pause…").click()
    expect(page.get_by_role("row", name="DEFAULT.LATER Manual")).to_be_visible()
    check_page(page, "lift-the-pause")
    page.get_by_role("button", name="Lift the pause").click()
    expect(page.get_by_text("The pause is lifted.")).to_be_visible()
    (production.folder / "go").touch()
    assert worker.wait(60) == 0
    assert [production.runs(job)[0]["status"] for job in ("SLOW", "LATER")] == ["SUCCEEDED", "READY"]

    redis.stop()
    production.command = [sys.executable, "-c", A_MINUTE_FAST]
    findings = json.loads(production.cli("doctor", "--json", status=1).stdout)
    verdicts = {each["check"]: each["verdict"] for each in findings}
    assert [verdicts[check] for check in ("database", "broker", "clock")] == ["ok", "failed", "failed"]
    assert "ahead of the database's" in str(findings)
