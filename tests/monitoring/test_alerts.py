"""From a failure to a mail, with a real SMTP server."""

from datetime import timedelta

import pytest
from django.utils import timezone

from jobs import control, orders, repeats
from jobs.actions.base import Outcome
from jobs.engine.enqueue import enqueue
from jobs.engine.waiting import place_hold, release_hold
from jobs.models import Process
from monitoring.models import Incident
from monitoring.oncall.mail_settings import MailSetup, MailSpec, mail_setup
from monitoring.oncall.models import Delivery
from monitoring.watchdog import Watchdog
from schedulerweb.core.models import AuditEntry, Definition, Role
from schedulerweb.operations.pausing import drain, resume
from tests.support.certificates import privately_signed
from tests.support.chains import make_chain
from tests.support.clock import FAILURE, SUCCESS, at, claim, dispatch, end, run_due
from tests.support.defining import ADMIN, change, define, fresh, make_job, run_to_end
from tests.support.installation import ONCALL
from tests.support.oncall import watch as tell
from tests.support.watching import watch


def run_every(clock, job, gap, outcomes):
    for outcome in outcomes:
        clock.shift(gap)
        control.run_now(ADMIN, job.definition)
        run_due(outcome)
        tell()


def test_two_watchdogs_send_one_mail_with_the_error_the_logs_end_and_a_link(mail):
    script = "seq 1 100; printf 'Bcc: x@example.com\\r\\n<b>no space</b>\\n'; exit 4"
    run = run_to_end(make_job("sales.nightly", script, owner="Sales IT", escalation_contact="Night desk"))
    watchdogs = [Watchdog(lambda: True), Watchdog(lambda: True)]
    for watchdog in watchdogs:
        watchdog.keep_running()
    message = mail.wait_for("SALES.NIGHTLY failed")
    for watchdog in watchdogs:
        watchdog.stop()
    body = message.get_content().replace("\r\n", "\n")
    assert (len(mail.messages), message["To"], message["Bcc"]) == (1, ONCALL, None)
    parts = [
        "Exit code 4: <b>no space</b>",
        "99\n100\n",
        f"http://127.0.0.1:8000/runs/{run.pk}/",
        "Sales IT",
        "Night desk",
    ]
    assert [part for part in parts if part not in body] == []
    assert "\n5\n" not in body


def test_a_job_that_fails_120_times_sends_a_handful_and_one_recovery(mail, clock):
    run_every(clock, make_job(), timedelta(minutes=1), [FAILURE] * 120 + [SUCCESS])
    clock.shift(timedelta(hours=2))
    watch()
    assert mail.subjects[0] == "DEFAULT.JOB failed"
    assert (len(mail.subjects), mail.subjects[-1]) == (4, "Recovered: DEFAULT.JOB failed (120 times)")


def test_what_follows_the_first_alerts_of_jobs_that_one_outage_hits_comes_in_digests(mail, clock):
    clock.move_to(at("10:00"))
    for minute in range(10, 60, 10):
        make_job(f"j{minute}", repeat_interval=f"{minute} * * * *", enabled=True)
    for outcome in [*[FAILURE] * 18, *[SUCCESS] * 25]:
        clock.shift(timedelta(minutes=10))
        run_due(outcome)
        tell()
    assert [subject.partition(":")[0] for subject in mail.subjects[5:]] == [
        *["Digest of 5 alerts"] * 2,
        "Digest of 5 recoveries",
    ]


def test_a_flapping_job_sends_a_handful(mail, clock):
    run_every(clock, make_job(), timedelta(minutes=2), [FAILURE, SUCCESS] * 20)
    assert (len(mail.subjects), Incident.objects.get().count) == (3, 20)


def test_an_hourly_job_that_flaps_is_one_incident_too(mail, clock):
    make_job(repeat_interval="FREQ=HOURLY", enabled=True)
    for outcome in [SUCCESS, *[FAILURE, SUCCESS] * 8, *[SUCCESS] * 4]:
        clock.shift(timedelta(hours=1))
        run_due(outcome)
        tell()
    assert (len(mail.subjects), mail.subjects[-1]) == (5, "Recovered: DEFAULT.JOB failed (8 times)")


def test_an_hourly_job_that_always_overruns_is_one_incident(mail, clock):
    make_job(repeat_interval="FREQ=HOURLY", enabled=True)
    running = []
    for minutes in sorted({*range(0, 1000, 60), *range(0, 1000, 70)}):
        clock.move_to(at("10:00") + timedelta(minutes=minutes))
        dispatch()
        tell()
        if minutes % 70 == 0:
            end(running)
            running = claim()
    assert (Incident.objects.get().count, "alert_on_missed" in mail.messages[0].get_content()) == (2, True)


def test_a_chain_that_fails_for_a_step_that_was_told_of_has_failed_once(mail, tmp_path):
    rules = ["TRUE -> START LOAD", "LOAD FAILED -> START TIDY", "TIDY COMPLETED -> END 1"]
    make_chain("INNER", {"LOAD": "false", "TIDY": "true"}, *rules)
    make_chain("ONCE", {"LOAD": {"chain": "INNER"}, "TIDY": "true"}, *rules)
    make_chain("TWICE", {"LOAD": "false", "TIDY": "false"}, *rules)
    for name in ("ONCE", "TWICE"):
        run_to_end(make_job(f"{name}_JOB", action={"chain": name}))
    watch()
    assert [each.count for each in Incident.objects.order_by("pk")] == [1, 2]


def test_recovered_is_never_the_last_word_on_a_job_that_keeps_failing(mail, clock):
    job = make_job()
    for outcome in [FAILURE, SUCCESS, FAILURE, *[SUCCESS] * 3, FAILURE, *[SUCCESS] * 5, FAILURE]:
        run_every(clock, job, timedelta(minutes=10), [outcome])
        assert outcome is SUCCESS or not mail.subjects[-1].startswith("Recovered")


@pytest.mark.parametrize(
    ("failed", "succeeded"), [(("SCHEDULE", "09:00"), ("BACKFILL", "01:00")), (("EVENT", "09:00"), ("EVENT", "09:05"))]
)
def test_only_a_run_that_makes_up_for_a_failure_resolves_it(mail, clock, failed, succeeded):
    job = make_job()
    for (cause, time), outcome in [(failed, FAILURE), (succeeded, SUCCESS)]:
        enqueue(fresh(job), cause, at(time))
        run_due(outcome)
    watch()
    assert mail.subjects == ["DEFAULT.JOB failed"]
    repeats.rerun(ADMIN, job.runs.get(status="FAILED"))
    run_due()
    watch()
    assert mail.subjects[1:] == ["Recovered: DEFAULT.JOB failed"]


def test_a_rare_job_that_fails_twice_sends_two(mail, clock):
    run_every(clock, make_job(), timedelta(days=1), [FAILURE, FAILURE])
    assert mail.subjects == ["DEFAULT.JOB failed", "DEFAULT.JOB failed (2 times)"]


def test_a_failure_is_mailed_although_a_success_followed_before_anyone_looked(mail, clock):
    job = make_job()
    for outcome in (FAILURE, SUCCESS):
        control.run_now(ADMIN, job.definition)
        run_due(outcome)
    watch()
    assert mail.subjects == ["DEFAULT.JOB failed", "Recovered: DEFAULT.JOB failed"]


def test_with_errors_alerts_and_closes_nothing(mail, clock):
    run_every(clock, make_job(), timedelta(days=1), [Outcome(error="ORA-1", with_errors=True)] * 2)
    assert (mail.subjects[0], Incident.objects.open().count()) == ("DEFAULT.JOB ended with errors", 1)


def test_broken_is_mailed_at_once_and_stays_open_while_the_job_is(mail, clock):
    job = make_job(repeat_interval="FREQ=HOURLY", enabled=True, max_failures=1)
    clock.move_to(at("10:00"))
    run_due(FAILURE)
    run_every(clock, job, timedelta(seconds=1), [SUCCESS])
    assert "DEFAULT.JOB is BROKEN" in mail.subjects
    assert [incident.cause for incident in Incident.objects.open()] == ["BROKEN"]


def test_a_one_time_job_that_misses_its_run_alerts(mail, clock):
    make_job(start_date=at("10:00"), enabled=True, missed_runs="skip")
    clock.move_to(at("12:00"))
    dispatch()
    watch()
    assert mail.subjects == ["DEFAULT.JOB missed its run"]


def test_a_run_that_is_still_retrying_after_five_minutes_alerts_once(mail, clock):
    make_job(enabled=True, retries=1, retry_delay="1h")
    run_due(FAILURE)
    for minutes, expected in [(4, []), (2, ["DEFAULT.JOB is still retrying"]), (30, ["DEFAULT.JOB is still retrying"])]:
        clock.shift(timedelta(minutes=minutes))
        watch()
        assert mail.subjects == expected
    clock.shift(timedelta(hours=1))
    run_due()
    watch()
    assert mail.subjects[1:] == ["Recovered: DEFAULT.JOB is still retrying"]


def test_a_hold_is_one_incident_until_it_is_released(mail, visitor):
    place_hold("credential:1", "SALES", "The password of ETL was rejected.", "/credentials/1/")
    watch()
    watch()
    assert "/credentials/1/" in mail.wait_for("Runs in SALES are held").get_content()
    assert "ETL" not in visitor(Role.VIEWER, "HR").get("/incidents/").text
    release_hold("credential:1")
    watch()
    assert [subject[:10] for subject in mail.subjects] == ["Runs in SA", "Recovered:"]


def test_an_operators_hold_alerts_once_it_holds_up_the_next_run(mail, clock):
    job = make_job(repeat_interval="FREQ=HOURLY", enabled=True)
    orders.give_order(ADMIN, job.definition, None, "File is late", hold=True)
    for time, count in [("10:00", 0), ("11:00", 1)]:
        clock.move_to(at(time))
        run_due()
        watch()
        assert len(mail.messages) == count


def test_a_list_of_days_that_is_running_out_alerts_until_it_has_more(mail, clock):
    closed = define("schedule", "closed", days=["2031-03-20"])
    make_job(repeat_interval="FREQ=DAILY;EXCLUDE=closed", enabled=True)
    for _ in range(2):
        watch()
        change(closed, days=["2031-03-20", "2032-03-20"])
    title = "The schedule DEFAULT.CLOSED is running out of days"
    assert mail.subjects == [title, f"Recovered: {title}"]


def test_a_forgotten_pause_alerts_once_for_all_jobs_while_the_night_can_be_saved(mail, clock):
    define("scheduler", paused=True)
    for name in "AB":
        make_job(name, repeat_interval="0 10 * * *", enabled=True)
    for time, count in [("10:00", 0), ("11:30", 1), ("12:30", 1)]:
        clock.move_to(at(time))
        run_due()
        watch()
        assert len(mail.messages) == count
    assert "the scheduler is paused" in mail.wait_for("Runs in DEFAULT cannot start").get_content()
    resume(ADMIN)
    run_due()
    watch()
    assert mail.subjects[1:] == ["Recovered: Runs in DEFAULT cannot start"]


def test_runs_that_wait_on_a_queue_with_no_worker_alert(mail, clock):
    Process.objects.bulk_create([Process(role="dispatcher", pid=1), Process(role="worker", pid=1, queues=["default"])])
    control.run_now(ADMIN, make_job(queue="mainframe").definition)
    clock.shift(timedelta(minutes=2))
    for _ in range(2):
        watch(expects_engine=True)
        claim(queue="mainframe")
    assert mail.subjects == [f"{prefix}No worker serves the queue mainframe" for prefix in ("", "Recovered: ")]


def test_a_restart_wakes_nobody_unless_it_takes_over_a_minute(mail, clock):
    Process.objects.create(role="worker", pid=1, queues=[])
    Process.objects.create(role="dispatcher", pid=2, stopped_at=timezone.now())
    watch(expects_engine=True)
    clock.shift(timedelta(seconds=50))
    watch(expects_engine=True)
    assert mail.subjects == []
    clock.shift(timedelta(seconds=15))
    watch(expects_engine=True)
    assert mail.subjects == ["No dispatcher is running"], "The worker is draining, and no run waits."
    control.run_now(ADMIN, make_job().definition)
    clock.shift(timedelta(seconds=65))
    watch(expects_engine=True)
    assert mail.subjects[1:] == ["No worker is running"]


def test_times_that_pass_in_an_upgrade_under_a_drain_wake_nobody(mail, clock):
    make_job(repeat_interval="FREQ=MINUTELY", enabled=True)
    drain(ADMIN)
    clock.shift(timedelta(minutes=10))
    dispatch()
    watch()
    assert mail.subjects == []


def test_mail_waits_while_the_server_is_down_and_pages_say_so(mail, clock, visitor):
    mail.stop()
    run_every(clock, make_job(), timedelta(0), [FAILURE])
    assert Delivery.objects.get().sent_at is None
    assert "Alerts are not getting through" in visitor().get("/jobs/").text
    mail.start()
    clock.shift(timedelta(minutes=1))
    watch()
    assert (mail.subjects, Delivery.objects.get().sent_at) == (["DEFAULT.JOB failed"], timezone.now())


def test_a_refused_address_does_not_hold_up_the_others(mail, clock, settings):
    settings.ONCALL = f"unknown@example.com; {ONCALL}"
    run_every(clock, make_job(), timedelta(0), [FAILURE])
    assert [message["To"] for message in mail.messages] == [ONCALL]
    assert "No such user" in Delivery.objects.get(sent_at=None).error


def test_what_failed_before_there_was_a_mail_server_is_mailed_once_there_is(smtp, clock, visitor):
    run_every(clock, make_job(), timedelta(0), [FAILURE])
    viewer = visitor(Role.VIEWER)
    assert all("Nobody will be told" in viewer.get(path).text for path in ["/jobs/", "/runs/", "/runs/1/", "/account/"])
    define("mail", host="127.0.0.1", port=smtp.port, oncall=ONCALL)
    watch()
    assert smtp.subjects == ["DEFAULT.JOB failed"]
    assert "Nobody will be told" not in viewer.get("/jobs/").text


def test_the_mail_password_is_encrypted_and_kept_when_its_field_is_left_empty(visitor):
    client, fields = (
        visitor(),
        {"host": "mail", "port": "587", "security": "automatic", "username": "u", "oncall": ONCALL},
    )
    client.post("/mail/", fields | {"password": "s3cret-word"})
    client.post("/mail/", fields | {"port": "465", "revision": "1"})
    stored = [client.get("/mail/").text, *Definition.objects.values(), *AuditEntry.objects.values()]
    assert (mail_setup().password, mail_setup().spec.port, "s3cret-word" in str(stored)) == ("s3cret-word", 465, False)


@pytest.mark.parametrize(
    ("fields", "uses_starttls", "uses_tls"),
    [({}, False, False), ({"username": "u"}, True, False), ({"port": 587}, True, False), ({"port": 465}, False, True)],
)
def test_a_password_does_not_travel_in_the_clear_by_default(fields, uses_starttls, uses_tls):
    server = MailSetup(MailSpec(host="mail.example.com", **fields), "").connection()
    assert (server.use_tls, server.use_ssl) == (uses_starttls, uses_tls)


def test_starttls_takes_a_private_authority_once_it_is_trusted(mail, tmp_path, monkeypatch):
    mail.stop()
    mail.start(tls_context=privately_signed(file := tmp_path / "ca.pem"), require_starttls=True)
    setup = MailSetup(MailSpec(host="127.0.0.1", port=mail.port, security="STARTTLS"), "")
    with pytest.raises(OSError, match="certificate verify failed"):
        setup.send_now(ONCALL, "Lost", "")
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    setup.send_now("dba@bücher.example", "Überlauf", "")
    assert mail.wait_for("Überlauf")["To"] == "dba@xn--bcher-kva.example"


def test_a_password_that_smtp_cannot_carry_is_named_as_the_cause(mail):
    with pytest.raises(OSError, match="only ASCII"):
        MailSetup(MailSpec(host="127.0.0.1", port=mail.port, username="u"), "pässword").send_now(ONCALL, "Lost", "")


def test_a_test_mail_that_fails_says_why(mail, visitor):
    mail.stop()
    assert "did not get through" in visitor().post("/mail/test/").text
