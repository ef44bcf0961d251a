import pytest
from playwright.sync_api import expect

from jobs.triggers.models import Message
from schedulerweb.core.accounts import create_token
from schedulerweb.core.models import Role
from tests.support.browser import check_page, log_in
from tests.support.defining import make_job, run_to_end
from tests.support.events import deliver, post
from tests.support.waiting import lines_of, wait_for


def api_of(client, role=Role.ADMIN):
    headers = {"Authorization": f"Bearer {create_token(client.actor, client.user, 'test', role)}"}
    return lambda method, path, body="": getattr(client, method)(
        f"/api/v1{path}", body, content_type="application/json", headers=headers
    )


def test_the_api_posts_once_for_each_key(visitor):
    make_job("SALES.SHIP", event_name="paid", enabled=True)
    api, body = api_of(visitor(Role.OPERATOR, "SALES")), {"name": "sales.paid", "payload": {"id": 7}, "key": "7"}
    first = api("post", "/events", body)
    assert (first.status_code, first.json()["listeners"][0]["outcome"]) == (202, "PENDING")
    deliver()
    again = api("post", "/events", body)
    assert (again.status_code, again.json()["id"], again.json()["repeated"]) == (200, first.json()["id"], True)
    (listed,) = api("get", "/events?name=paid").json()
    assert listed == api("get", f"/events/{listed['id']}").json()
    assert listed["listeners"] == [{"name": "SALES.SHIP", "outcome": "STARTED", "run": 1, "reason": None}]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"name": "sales.paid"}, 403),
        ({"name": ""}, 400),
        ({"name": "paid", "payload": [1]}, 400),
        ({"name": "paid", "payload": {"a": "x" * 70_000}}, 400),
        ('{"name": "paid", "payload": ' + '{"a":' * 600 + "1" + "}" * 601, 400),
        ("{", 400),
    ],
    ids=lambda each: str(each)[:30],
)
def test_the_api_refuses_with_a_message(visitor, body, status):
    answer = api_of(visitor(Role.OPERATOR))("post", "/events", body)
    assert (answer.status_code, bool(answer.json()["errors"])) == (status, True)
    assert not Message.objects.exists()


def test_a_viewer_cannot_post_and_an_outsider_sees_nothing(visitor):
    event, viewer, outsider = post(note="<b>private</b>"), visitor(Role.VIEWER), visitor(Role.ADMIN, "SALES")
    assert "&lt;b&gt;private" in viewer.get(event.get_absolute_url()).text
    assert viewer.post("/events/post/", {"name": "go"}).status_code == 403
    assert "operator role" in outsider.post("/events/post/", {"name": "go"}).text
    for url in (event.get_absolute_url(), f"/events/post/?like={event.pk}"):
        assert outsider.get(url).status_code == 404
    assert api_of(outsider)("get", "/events").json() == []
    assert Message.objects.count() == 1


def test_the_forms_make_a_watcher_and_a_job_that_follows_another(visitor):
    client, _ = visitor(Role.EDITOR), make_job("LOAD")
    assert client.post("/file-watchers/new/", {"name": "in", "directory_path": "/srv/in/", "enabled": "on"}).url
    assert "Watching" in client.get("/file-watchers/").text
    form = {"name": "next", "action": "EXTERNAL_SCRIPT", "action-EXTERNAL_SCRIPT-script": "true", "enabled": "on"}
    form["action-EXTERNAL_SCRIPT-accepted_exit_codes"] = "0"
    saved = client.post("/jobs/new/", form | {"event_job": "load", "job_events": "failed\r\nstopped"}, follow=True)
    assert "When LOAD fails or is stopped" in saved.text
    assert "for ever" in client.post("/jobs/new/", form | {"name": "self", "event_job": "self"}).text


def test_an_event_shows_only_the_listeners_that_one_may_see(visitor):
    load = make_job("LOAD")
    make_job("SALES.FOLLOWER", event_job="default.load", enabled=True)
    run_to_end(load)
    deliver()
    url = Message.objects.get().get_absolute_url()
    assert "FOLLOWER" not in visitor(Role.VIEWER).get(url).text + visitor(Role.VIEWER).get("/events/").text
    assert "FOLLOWER" in visitor(Role.VIEWER, "SALES").get(url).text


def test_from_yaml_and_the_command_line_to_the_pages_and_mail(embedded, page, tmp_path, smtp, mailing):
    embedded.set(**mailing)
    (inbox := tmp_path / "inbox").mkdir()
    out, ready = tmp_path / "out", {"enabled": True, "action": {"script": 'echo "$EVENT_NAME" >> "$1"'}}
    ready["action"]["arguments"] = [str(out)]
    watcher = {"name": "inbox", "directory_path": str(inbox), "min_file_size": 2, "steady_state_duration": "0.1s"}
    embedded.apply(
        file_watchers=[watcher],
        jobs=[
            ready | {"name": "load", "schedule_name": "inbox"},
            ready | {"name": "report", "event_job": "load"},
            ready | {"name": "ship", "event_name": "paid", "event_condition": "tab.user_data.total > 100"},
        ],
    )
    (inbox / "sales.csv").write_text("rows")
    (inbox / "empty.csv").touch()
    posted = embedded.cli("event", "post", "paid", "--file", "-", "--key", "7", input='{"total": 250}')
    assert posted.stdout == "Posted event 1. It goes to DEFAULT.SHIP.\n"
    embedded.up()
    wait_for(lambda: sorted(lines_of(out)) == ["INBOX", "JOB_SUCCEEDED", "PAID"], "all three jobs")
    assert "sales.csv" in embedded.cli("event", "list").stdout

    log_in(page, embedded)
    page.get_by_role("link", name="Events").click()
    page.get_by_role("link", name="Post an event").click()
    page.get_by_label("Name", exact=True).fill("paid")
    page.get_by_label("Payload").fill("{total: 5}")
    page.get_by_role("button", name="Post").click()
    expect(page.get_by_text("This is not JSON")).to_be_visible()
    check_page(page, "event-post")
    page.get_by_label("Payload").fill('{"total": 5}')
    page.get_by_role("button", name="Post").click()
    expect(page.get_by_text("The condition was not met: total is 5.")).to_be_visible()
    check_page(page, "event")
    page.goto(f"{embedded.url}/events/")
    check_page(page, "events")
    page.get_by_role("link", name="DEFAULT.SHIP").first.click()
    expect(page.get_by_role("heading", name="Latest events")).to_be_visible()
    check_page(page, "event-job")
    page.goto(f"{embedded.url}/runs/{embedded.runs('load')[0]['id']}/")
    expect(page.get_by_text(str(inbox / "sales.csv"))).to_be_visible()
    check_page(page, "event-run")
    page.get_by_role("link", name="File watchers").click()
    page.get_by_role("link", name="INBOX").click()
    expect(page.get_by_text("To reach 2")).to_be_visible()

    embedded.api("POST", "/events", {"name": "paid", "payload": {"total": "much"}})
    assert "'much' is not a number" in smtp.wait_for("DEFAULT.SHIP failed").get_content()
    inbox.rename(tmp_path / "away")
    assert "No such file or directory" in smtp.wait_for("File watcher DEFAULT.INBOX").get_content()
    page.reload()
    check_page(page, "file-watcher")
    (tmp_path / "away").rename(inbox)
    smtp.wait_for("Recovered")
    assert embedded.api("POST", "/file-watchers/inbox/disable?force=true")["state"] == "DISABLED"
    embedded.cli("file-watcher", "enable", "inbox")
    assert embedded.api("GET", "/file-watchers/inbox")["state"] == "WATCHING"
