"""How messages get there: mail, channels, digests, and what happens when they do not."""

from datetime import timedelta

import pytest

from jobs import control
from jobs.actions.base import Outcome
from jobs.spec import JobSpec
from monitoring.incidents import Trouble, report, resolve, watchdogs_turn
from monitoring.models import Incident
from monitoring.oncall import log, outbox, picture
from monitoring.oncall.kept_lifeline import keep, last_known
from monitoring.oncall.lifeline import NO_DATABASE, Lifeline
from monitoring.oncall.models import Delivery
from monitoring.oncall.specs import ChannelSpec
from monitoring.watchdog import Watchdog
from schedulerweb.core.access import Actor
from schedulerweb.core.definitions import operations, plans
from schedulerweb.core.errors import Forbidden, Invalid
from schedulerweb.core.models import AuditEntry, Definition, Role
from tests.support.chains import at_rest, in_turn, make_chain, start
from tests.support.clock import FAILURE, SUCCESS, claim, dispatch, end, run_due
from tests.support.defining import ADMIN, define, make_job, run_to_end, working
from tests.support.oncall import TOKEN, Receiver, heard, run_once, send_due, watch
from tests.support.waiting import wait_for

NASTY = "<b>bold</b> <!channel> <https://example.com|click> & *star*"
# These are only ever sent to a receiver of the test's own.
SLACK = "https://hooks.slack.com/services/T0000000/B0000000/abcdefghijklmnopqrstuvwx"
TEAMS = (
    "https://prod-1.westus.logic.azure.com:443/workflows/abc/triggers/manual/paths/invoke?api-version=2016-06-01&sig=x1"
)


def test_output_and_owner_stay_text_in_mail_and_slack(mail, receiver, monkeypatch):
    monkeypatch.setattr("apprise.plugins.slack.NotifySlack.webhook_url", f"http://{receiver.address}")
    define("channel", "slack", url=SLACK)
    define("route", "all", recipients=["slack", "ann@example.com"])
    own = {"recipients": "bob@example.com", "subject": "%error_message%"}
    script = f"printf 'one\\r\\nBcc: x@example.com\\n{NASTY}\\n'; exit 1"
    run_to_end(make_job(script=script, owner="<i>IT</i>", notifications=[own]))
    watch()
    alert, notification = mail.messages
    html = alert.get_body(["html"]).get_content()
    assert [tag for tag in ("<b>", "<i>", "<!channel") if tag in html] == []
    assert ("&lt;b&gt;bold&lt;/b&gt;" in html, NASTY in alert.get_content(), alert["Bcc"]) == (True, True, None)
    assert "/incidents/link/" in html
    assert notification["Subject"] == f"Exit code 1: {NASTY}"
    [post] = receiver.posts
    [attachment] = post["attachments"]
    assert (post["mrkdwn"], "<" in attachment["text"], attachment["title"]) == (False, False, "DEFAULT.JOB failed")
    assert "&lt;!channel&gt;" in attachment["text"]


def test_an_error_with_newlines_adds_no_header(mail, clock):
    job = make_job(notifications=[{"recipients": "bob@example.com", "subject": "%error_message%"}])
    run_once(job, Outcome.failed("one\r\nBcc: x@example.com\u2028=?utf-8?q?a=0Ab?="))
    assert (mail.messages[1]["Subject"], mail.messages[1]["Bcc"]) == ("one Bcc: x@example.com = ?utf-8?q?a=0Ab?=", None)


@pytest.mark.parametrize("seconds", [60, 0.001])
def test_a_chains_alert_shows_its_picture_unless_that_takes_too_long(mail, monkeypatch, seconds):
    monkeypatch.setattr(picture, "DRAWING_SECONDS", seconds)
    chain = make_chain("c", {"A": "true", "B": "echo no space; exit 3", "C": "true"}, *in_turn("A", "B", "C"))
    with working():
        at_rest(start(chain))
    watch()
    message = mail.wait_for("has stalled")
    html = message.get_body(["html"]).get_content()
    images = [part for part in message.walk() if part.get_content_type() == "image/png"]
    assert ("no space" in html, "cid:" in html, len(images)) == (True, seconds > 1, seconds > 1)
    for image in images:
        assert (image in message.get_body(["related"]).iter_parts(), image.get_content()[:4]) == (True, b"\x89PNG")
        assert message.get_body(["related"]).get_param("type") == "text/html"
        assert f'src="cid:{image["Content-ID"].strip("<>")}"' in html


def alert(*titles):
    with watchdogs_turn():
        incidents = [report(Trouble("FAILED", title, "", title)) for title in titles]
    watch()
    return incidents


def recover(*incidents):
    for incident in incidents:
        incident.refresh_from_db()
        resolve(incident, "It is over.")
    watch()


def test_500_jobs_that_fail_together_send_a_few_digests_that_name_each(mail, receiver, clock):
    specs = [JobSpec.read({"name": f"J{n}", "action": {"script": "false"}, "enabled": True}) for n in range(500)]
    plans.apply(ADMIN, plans.plan(ADMIN, specs))
    define("channel", "hook", url=receiver.url)
    define("route", "all", recipients=["hook", "ann@example.com"])
    dispatch()
    for count in [2, *[50] * 10, *[0] * 6]:
        end(claim(count) if count else [], FAILURE)
        watch()
        clock.shift(timedelta(seconds=2))
    said = "".join(message.get_content() + message["Subject"] for message in mail.messages)
    assert [n for n in range(500) if f"DEFAULT.J{n} failed" not in said] == []
    assert (len(mail.subjects), len(receiver.posts)) == (5, 5)
    assert mail.subjects[2] == "Digest of 50 alerts: DEFAULT.J2 failed, and more"
    assert mail.messages[2].get_content().count("/incidents/link/") == 50
    assert "and 35 more" in receiver.posts[2]["message"]


def test_jobs_that_fail_one_after_another_come_in_digests_and_a_lone_one_after_them_at_once(mail, clock):
    for number in range(60):
        clock.shift(timedelta(seconds=15))
        alert(f"Trouble {number}")
    assert len(mail.subjects) < 20
    clock.shift(timedelta(minutes=1))
    alert("Lone")
    assert "Lone" in mail.messages[-1].get_content() + mail.subjects[-1]
    alert("Straggler")
    clock.shift(timedelta(minutes=1))
    watch()
    assert mail.subjects[-1] == "Straggler"


def test_a_mail_server_that_says_to_try_later_is_asked_every_minute(mail, clock):
    mail.is_full = True
    alert("Trouble")
    for _ in range(12):
        clock.shift(timedelta(hours=1))
        watch()
    mail.is_full = False
    clock.shift(timedelta(minutes=1))
    watch()
    assert mail.subjects == ["Trouble"]


def test_a_mail_server_that_is_down_is_told_of_elsewhere_and_then_gets_all_in_order(mail, receiver, clock):
    define("channel", "sys.hook", url=receiver.url)
    define("route", "sys.own", namespaces=["sys"], recipients="hook")
    mail.stop()
    run_once(job := make_job())
    for _ in range(5):
        clock.shift(timedelta(minutes=1))
        watch()
    mail.start()
    run_once(job, SUCCESS)
    watch()
    assert mail.subjects == ["DEFAULT.JOB failed", "Recovered: DEFAULT.JOB failed"]
    assert receiver.titles == ["Mail is not getting through", "Recovered: Mail is not getting through"]
    assert not Delivery.objects.exclude(message={}).exists()


def test_a_dead_channel_is_an_incident_and_its_alert_goes_to_on_call(mail, receiver, clock, visitor):
    channel = define("channel", "sales.hook", url=receiver.url)
    define("route", "sales.all", recipients="hook")
    receiver.status = 500
    run_once(make_job("sales.job"))
    assert heard(mail) == []
    clock.shift(timedelta(minutes=1))
    watch()
    assert heard(mail) == ["oncall: SALES.JOB failed", "oncall: The channel SALES.HOOK is dead"]
    pages = [visitor().get(path).text for path in ("/on-call/", "/on-call/deliveries/", channel.get_absolute_url())]
    assert all("500" in page and "not getting through to SALES.HOOK" in page for page in pages)
    stored = [list(model.objects.values()) for model in (Definition, AuditEntry, Delivery, Incident)]
    assert TOKEN not in str([pages, stored])
    assert "SALES" not in visitor(Role.OPERATOR, "HR").get("/on-call/deliveries/").text
    receiver.status = 200
    assert log.retry_now(ADMIN, Delivery.objects.failing().get().pk) == 1
    watch()
    watch()
    assert (receiver.titles, heard(mail)) == (
        ["SALES.JOB failed"],
        ["oncall: Recovered: The channel SALES.HOOK is dead"],
    )


def test_a_mistyped_address_is_reported_and_can_be_given_up(mail, clock, visitor):
    define("route", "all", recipients="unknown@example.com")
    run_once(make_job())
    clock.shift(timedelta(minutes=1))
    watch()
    assert heard(mail) == ["oncall: DEFAULT.JOB failed", "oncall: Mail to unknown@example.com is not getting through"]
    path = f"/on-call/deliveries/{Delivery.objects.failing().get().pk}/give-up/"
    assert [visitor(role).post(path).status_code for role in (Role.VIEWER, Role.OPERATOR)] == [403, 302]
    watch()
    assert "550 No such user" in Delivery.objects.get(sent_at=None, next_try_at=None).error
    assert [incident.cause for incident in Incident.objects.open()] == ["FAILED"]


def test_what_waits_behind_a_full_digest_is_handed_on_too(mail, receiver, clock, monkeypatch):
    monkeypatch.setattr(outbox, "LARGEST_DIGEST", 5)
    define("channel", "hook", url=receiver.url)
    define("route", "all", recipients="hook")
    receiver.status = 500
    for number in range(7):
        run_once(make_job(f"j{number}"))
    clock.shift(timedelta(minutes=1))
    watch()
    send_due()
    assert heard(mail) == [
        *("oncall: DEFAULT.J5 failed", "oncall: DEFAULT.J6 failed"),
        *("oncall: Digest of 5 alerts: DEFAULT.J0 failed, and more", "oncall: The channel DEFAULT.HOOK is dead"),
    ]


def test_the_lifeline_needs_no_database_and_one_way_is_enough(mail, receiver, django_db_blocker):
    define("channel", "sys.hook", url=receiver.url)
    define("route", "sys.all", recipients="hook")
    lifeline = Lifeline.read()
    with django_db_blocker.block():
        lifeline.send("No database", "None.", "bad")
        mail.stop()
        lifeline.send("Still none", "None.", "bad")
        receiver.status = 500
        with pytest.raises(OSError, match=r"SYS\.HOOK"):
            lifeline.send("Unheard", "None.", "bad")
    assert (mail.subjects, receiver.titles) == (["No database"], ["No database", "Still none"])


def test_a_wait_from_before_the_clock_was_set_back_ends(mail, clock):
    mail.stop()
    run_once(make_job())
    mail.start()
    clock.shift(timedelta(hours=-1))
    watch()
    assert mail.subjects == ["DEFAULT.JOB failed"]


def test_a_channel_that_hangs_holds_up_no_other_and_two_watchdogs_post_once(mail, receiver):
    hanging = Receiver()
    hanging.answering.clear()
    define("channel", "a", url=f"{hanging.url}?rto=600")
    define("channel", "b", url=receiver.url)
    define("route", "all", recipients=["a", "b", "ann@example.com"])
    watchdogs = [Watchdog(lambda: False), Watchdog(lambda: False)]
    try:
        for watchdog in watchdogs:
            watchdog.keep_running()
        for name in ("ONE", "TWO"):
            run_to_end(make_job(name, "false"))
            mail.wait_for(f"{name} failed")
            wait_for(lambda name=name: f"DEFAULT.{name} failed" in receiver.titles, "the webhook")
    finally:
        hanging.stop()
        for watchdog in watchdogs:
            watchdog.stop()
        send_due()
    assert receiver.titles == mail.subjects == ["DEFAULT.ONE failed", "DEFAULT.TWO failed"]


@pytest.fixture
def pager(mail, receiver, monkeypatch):
    """Gives what PagerDuty was asked since the last call."""
    monkeypatch.setattr("apprise.plugins.pagerduty.PAGERDUTY_API_LOOKUP", {"us": f"http://{receiver.address}"})
    define("channel", "sys.pager", url="pagerduty://integration@apikey")
    define("route", "sys.all", recipients="pager")

    def asked():
        posts, receiver.posts = receiver.posts, []
        return [(post["event_action"], post["dedup_key"]) for post in posts]

    return asked


def test_a_recovery_closes_its_page_in_pagerduty(pager, clock):
    run_once(job := make_job())
    run_once(job, SUCCESS)
    key = f"schedulerweb-{Incident.objects.get().pk}"
    assert pager() == [("trigger", key), ("resolve", key)]
    [alone], together = alert("Alone"), alert(*"ABCDE")
    keys = [key for _, key in pager()]
    for over in ([alone, *together[1:]], together[:1]):
        clock.shift(timedelta(minutes=1))
        recover(*over)
        assert pager() == [("resolve", keys.pop(0))]


def test_a_digest_of_reminders_opens_no_page_unless_it_has_news(pager, clock):
    def fail_again(*jobs):
        clock.shift(timedelta(hours=24))
        for job in jobs:
            control.run_now(ADMIN, job.definition)
        run_due(FAILURE)
        watch()
        return pager()

    alone, new, *together = map(make_job, "ABCDEFG")
    first_pages = fail_again(alone) + fail_again(*together)
    assert len(first_pages) == 2
    assert sorted(fail_again(alone, *together)) == sorted(first_pages)
    [page] = fail_again(new, *together)
    assert page not in first_pages


def test_a_digest_of_relapses_opens_a_page_though_their_first_is_still_open(pager, clock):
    jobs = list(map(make_job, "ABCDEF"))
    for some, outcome in [(jobs, FAILURE), (jobs[1:], SUCCESS), (jobs[1:], FAILURE)]:
        clock.shift(timedelta(minutes=2))
        for job in some:
            control.run_now(ADMIN, job.definition)
        run_due(outcome)
        watch()
    asked = pager()
    assert ([action for action, _ in asked], len(set(asked)), Incident.objects.count()) == (["trigger"] * 2, 2, 6)


def test_the_databases_return_closes_its_page(pager):
    for trouble in ("It is gone.", ""):
        Lifeline.read().tell(NO_DATABASE, trouble)
    assert pager() == [("trigger", "schedulerweb-database"), ("resolve", "schedulerweb-database")]


def test_a_kept_lifeline_is_whole_private_and_under_the_settings_of_today(mail, receiver, settings, tmp_path):
    settings.HOME, settings.SERVER_EMAIL_URL = tmp_path, ""
    define("mail", "MAIL", host="mail.example.com", username="me", password="sesame")
    define("channel", "sys.hook", url=receiver.url)
    define("route", "sys.all", recipients=["hook", "ann@example.com"])
    keep(read := Lifeline.read())
    kept, [file] = last_known(), tmp_path.iterdir()
    assert (kept, kept.mail.password, file.stat().st_mode & 0o777) == (read, "sesame", 0o600)
    assert [secret for secret in ("sesame", TOKEN) if secret in file.read_text()] == []
    settings.SERVER_EMAIL_URL, settings.SECRET_KEY = mail.url, "another"
    last_known().tell(NO_DATABASE, "The key is lost.")
    assert ([each["To"] for each in mail.messages], receiver.posts) == (read.addresses, [])
    for damaged in ("torn", "[]", '{"mail": {"port": "x"}}'):
        file.write_text(damaged)
        assert last_known().addresses == [settings.ONCALL]


def test_jobs_that_vanish_are_told_of_until_someone_has_heard_but_dropped_ones_are_not(mail, settings, tmp_path):
    settings.HOME, empty = tmp_path, Lifeline.read()
    job = make_job()
    keep(Lifeline.read())
    for mail.is_full in (True, False, False):
        keep(empty)
    assert [subject.endswith("has an empty database") for subject in mail.subjects] == [True]
    keep(Lifeline.read())
    operations.drop(ADMIN, job.definition)
    for each in (Lifeline.read(), empty):
        keep(each)
    assert len(mail.subjects) == 1


def test_an_editor_may_give_only_the_plain_url_of_a_hosted_service(db):
    def create(url, actor=Actor("eve", roles={"DEFAULT": Role.EDITOR})):  # noqa: B008
        return operations.create(actor, ChannelSpec.read({"name": f"c{Definition.objects.count()}", "url": url}))

    assert [create(url).secrets["url"] for url in (SLACK, TEAMS)] == [SLACK, TEAMS]
    others = ["json://localhost/x", "syslog://", "workflows://localhost/abc/sig", f"{SLACK}?template=/nothing.json"]
    for url in others:
        with pytest.raises(Forbidden, match="Only an administrator"):
            create(url)
    for url in ("https://localhost/hook", "nonsense", "nonsense://x?y=z"):
        with pytest.raises(Invalid, match="not the URL of a service"):
            create(url, ADMIN)
    assert Definition.objects.count() == 2
