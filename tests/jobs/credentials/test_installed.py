"""Credentials as their users meet them: real processes, SMTP, PostgreSQL and a browser."""

import json

from playwright.sync_api import expect

from tests.support.browser import check_page, log_in
from tests.support.waiting import wait_for

SECRET = "hunter-two-7391"


def test_a_secret_is_nowhere_to_be_read(embedded, mailing, smtp, page, web):
    embedded.set(**mailing)
    up = embedded.up()
    log_in(page, embedded)
    page.goto(f"{embedded.url}/credentials/new/")
    page.get_by_label("Name", exact=True).fill("vault")
    page.get_by_label("User name").fill("etl")
    page.get_by_label("Password or token").fill(SECRET)
    check_page(page, "credential-form")
    page.get_by_label("Password or token").press("Enter")
    expect(page.get_by_text("Set, and stored encrypted")).to_be_visible()
    credential_url = page.url

    script = 'echo "::output key=$KEY"; echo "login failed for $KEY"; exit 1'
    embedded.cli("job", "create", "leaky", "--script", script, "--secrets", "KEY=vault", "--enable")
    [run] = embedded.wait_for_runs("leaky", "FAILED")
    mail = smtp.wait_for("LEAKY")
    assert "login failed for ********" in mail.get_body(["plain"]).get_content()

    refused = web.require("etl", "new-password")
    page.goto(f"{embedded.url}/jobs/new/")
    page.locator("[name=name]").fill("call")
    page.locator("[name=action]").select_option("HTTP")
    page.locator("[name=action-HTTP-url]").fill(f"{web.url}/private")
    page.locator("[name=action-HTTP-credential]").fill("vault")
    page.locator("[name=enabled]").check()
    check_page(page, "job-form-http")
    with page.expect_navigation():
        page.locator("[name=name]").press("Enter")
    smtp.wait_for("are held")

    seen = [part.get_content() for each in smtp.messages for part in each.walk() if not part.is_multipart()]
    seen += [*smtp.subjects, up.output(), embedded.cli("export").stdout, embedded.cli("logs", run["id"]).stdout]
    paths = ["/credentials", "/credentials/vault", "/jobs", "/runs", f"/runs/{run['id']}/log?position=0"]
    seen += [json.dumps(embedded.api("GET", path)) for path in paths]
    pages = ["/", "/credentials/", "/incidents/", "/runs/", f"/runs/{run['id']}/"]
    for url in [credential_url, f"{credential_url}edit/", *(embedded.url + path for path in pages)]:
        response = page.request.get(url)
        assert response.ok, url
        seen.append(response.text())
    seen += [file.read_bytes().decode("latin-1") for file in embedded.home.rglob("*") if file.is_file()]
    assert [text[:200] for text in seen if SECRET in text] == []

    page.goto(credential_url)
    expect(page.get_by_role("heading", name="1 held run")).to_be_visible()
    check_page(page, "credential-held")
    page.get_by_label("New password or token").fill("new-password")
    page.get_by_role("button", name="Test and release").click()
    expect(page.get_by_role("status").get_by_text("Released 1 held run")).to_be_visible()
    embedded.wait_for_runs("call", "SUCCEEDED")
    assert len(refused) == 1
    assert [each["Subject"] for each in smtp.messages if "CALL" in each["Subject"]] == []


def test_two_workers_try_a_wrong_password_once_between_them(production, web):
    refused = web.require("etl", "new-password")
    production.start_separately(workers=2)
    action = {"url": f"{web.url}/private", "credential": "API"}
    production.apply(
        credentials=[{"name": "API", "username": "etl", "password": SECRET}],
        jobs=[{"name": f"J{n}", "enabled": True, "action": action} for n in range(40)],
    )

    def all_are(status):
        return lambda: len(production.api("GET", f"/runs?status={status}")) == 40

    wait_for(all_are("WAITING"))
    assert (len(refused), production.api("GET", "/credentials/api")["state"]) == (1, "HELD")
    assert production.api("POST", "/credentials/api/test", {})["released"] == 40
    wait_for(lambda: len(refused) > 1 and all_are("WAITING")())
    told = production.cli("credential", "test", "api", "--password", "-", input="new-password\n").stdout
    assert "Released 40 held run" in told
    wait_for(all_are("SUCCEEDED"))
    assert (len(refused), len(web.received)) == (2, 42)
