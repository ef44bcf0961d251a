import signal
import sys

from tests.support.installation import ONCALL
from tests.support.waiting import is_gone, wait_for

AT_ONCE = """
from schedulerweb import cli
load = cli._load_command
def loaded(words):
    command = load(words)
    from schedulerweb.processes import starting
    starting.ALERT_SECONDS = 0
    return command
cli._load_command = loaded
cli.main()"""


def test_a_watchdog_that_starts_in_an_outage_alerts_and_waits(production, postgres, smtp):
    production.cli("mail", "set", "--host", "127.0.0.1", "--port", smtp.port, "--oncall", ONCALL)
    earlier = production.start("watchdog")
    wait_for((production.home / "lifeline").exists, "the watchdog to keep whom to tell")
    earlier.kill()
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


def test_up_that_starts_in_an_outage_alerts_and_waits(production, postgres, smtp, mailing):
    production.set(**mailing)
    production.command = [sys.executable, "-c", AT_ONCE]
    postgres.stop()
    try:
        production.start("up", "--port", production.port)
        smtp.wait_for("cannot use its database")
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
