import os
import shutil
import signal
import socket
import sys
from types import SimpleNamespace

import pytest

from monitoring.lanes import Chore
from monitoring.oncall.kept_lifeline import keep
from monitoring.oncall.lifeline import Emergency, Lifeline
from monitoring.tasks import Task
from schedulerweb.processes import starting
from tests.support.defining import make_job
from tests.support.installation import ONCALL
from tests.support.waiting import is_gone, wait_for

AT_ONCE = """
from schedulerweb import cli
load = cli._load_command
def loaded(words):
    command = load(words)
    from schedulerweb.processes import starting
    from monitoring import watchdog
    starting.ALERT_SECONDS, watchdog.STUCK_SECONDS = 0, 5
    return command
cli._load_command = loaded
cli.main()"""


def run_a_watchdog(installation):
    earlier = installation.start("watchdog")
    wait_for((installation.home / "lifeline.json").exists, "the watchdog to keep whom to tell")
    earlier.kill()
    earlier.wait()


def test_a_watchdog_that_starts_in_an_outage_alerts_and_waits(production, postgres, smtp):
    production.cli("mail", "set", "--host", "127.0.0.1", "--port", smtp.port, "--oncall", ONCALL)
    run_a_watchdog(production)
    production.command = [sys.executable, "-c", AT_ONCE]
    postgres.stop()
    try:
        watchdog = production.start("watchdog")
        smtp.wait_for("cannot use its database")
    finally:
        postgres.start()
    smtp.wait_for("Recovered: The scheduler cannot use its database")
    assert wait_for(watchdog.output).count("Waiting for the database") == 1
    watchdog.send_signal(signal.SIGTERM)
    watchdog.wait(60)
    production.set(DATABASE_URL=postgres.url("absent"))
    assert "does not exist" in production.cli("web", status=2).stderr


def test_a_watchdog_that_is_refused_alerts_where_one_has_run(production, postgres, smtp, mailing):
    production.set(**mailing)
    database = production.environment["SCHEDULERWEB_DATABASE_URL"].rpartition("/")[2]
    postgres.query(f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
    production.cli("watchdog", status=2)
    assert smtp.messages == []
    postgres.query(f"ALTER DATABASE {database} ALLOW_CONNECTIONS true")
    run_a_watchdog(production)
    postgres.query(f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
    production.cli("watchdog", status=2)
    assert "not currently accepting connections" in smtp.wait_for("cannot start on").get_content()


def test_up_that_cannot_start_alerts_once_and_tells_when_it_can(embedded, smtp):
    embedded.cli("mail", "set", "--host", "127.0.0.1", "--port", smtp.port, "--oncall", ONCALL)
    run_a_watchdog(embedded)
    database = embedded.home / "schedulerweb.sqlite3"
    aside = embedded.folder / "aside"
    aside.mkdir()
    files = [each.move_into(aside) for each in embedded.home.glob(f"{database.name}*")]
    database.write_text("torn" * 1000)

    def fail_to_start():
        assert "not a database" in embedded.cli("up", "--port", embedded.port, status=2).stderr
        return len(smtp.messages)

    smtp.is_full = True
    assert fail_to_start() == 0
    smtp.is_full = False
    assert [fail_to_start(), fail_to_start()] == [1, 1]
    os.utime(embedded.home / "told-of-start", (0, 0))
    assert fail_to_start() == 2
    assert "not a database" in smtp.messages[0].get_content()
    for each in files:
        each.move_into(embedded.home)
    embedded.up()
    embedded.cli("up", "--port", 0, status=2)
    smtp.wait_for("Recovered: The scheduler cannot start")
    told = f"The scheduler cannot start on {socket.gethostname()}"
    assert [each for each in smtp.subjects if "cannot start" in each] == [told, told, f"Recovered: {told}"]


def test_a_failure_to_start_that_cannot_be_recorded_is_told_and_then_waits(mail, monkeypatch, tmp_path):
    keep(Lifeline.read())
    monkeypatch.setattr(Emergency, "marker", tmp_path / "no such folder" / "marker")
    monkeypatch.setattr(starting, "time", SimpleNamespace(sleep=(waits := []).append))
    with pytest.raises(PermissionError), starting.alerting_if_it_fails():
        raise PermissionError("Read-only file system")
    assert ("Read-only file system" in mail.messages[0].get_content(), waits) == (True, [15 * 60])


def test_a_database_file_that_is_deleted_is_told_of_then_and_at_the_next_start(embedded, smtp, mailing):
    embedded.set(**mailing)
    embedded.cli("job", "create", "nightly", "--script", "true")
    embedded.command = [sys.executable, "-c", AT_ONCE]
    watchdog = embedded.start("watchdog")
    wait_for((embedded.home / "lifeline.json").exists, "the watchdog to keep whom to tell")
    (embedded.home / "schedulerweb.sqlite3").unlink()
    wait_for(lambda: "deleted or replaced" in watchdog.output(), "the watchdog to notice")
    wait_for((marker := embedded.home / "told-of-database").exists, "the alert")
    watchdog.kill()
    watchdog.wait()
    for each in embedded.home.glob("schedulerweb.sqlite3*"):
        each.unlink()
    embedded.start("watchdog")
    smtp.wait_for("has an empty database")
    wait_for(lambda: not marker.exists(), "the outage to be forgotten")
    assert [subject for subject in smtp.subjects if subject.startswith("Recovered")] == []


def test_a_lane_reads_the_file_that_has_taken_the_databases_place(db, settings):
    make_job()
    for each in settings.HOME.glob("schedulerweb.sqlite3*"):
        each.unlink()
    shutil.copy(settings.HOME / "empty.sqlite3", settings.HOME / "schedulerweb.sqlite3")
    seen = [Lifeline.read().has_jobs]
    Chore(Task("read", lambda: seen.append(Lifeline.read().has_jobs), 1)).do()
    assert seen == [True, None]


def test_up_that_starts_in_an_outage_alerts_and_waits(production, postgres, smtp, mailing):
    production.set(**mailing)
    production.command = [sys.executable, "-c", AT_ONCE]
    postgres.stop()
    try:
        first = production.start("up", "--port", production.port)
        smtp.wait_for("cannot use its database")
        wait_for((production.home / "told-of-database").exists, "the alert to be noted")
        first.kill()
        first.wait()
        second = production.start("up", "--port", production.port)
        wait_for(lambda: "Waiting for the database" in second.output(), "it to wait")
    finally:
        postgres.start()
    smtp.wait_for("Recovered: The scheduler cannot use its database")
    production.wait_until_healthy()


def test_a_child_that_waits_for_the_database_ends_with_up(production, postgres):
    up = production.up()
    postgres.stop()
    try:
        production.child_of(up, "engine").kill()
        wait_for(lambda: "Waiting for the database" in up.output(), "the new engine")
        engine = production.child_of(up, "engine")
        up.kill()
        wait_for(lambda: is_gone(engine.pid), "the engine to end")
    finally:
        postgres.start()
