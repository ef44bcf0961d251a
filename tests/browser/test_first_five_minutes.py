"""From an empty folder to a failure's mail, in a browser alone."""

import re

from playwright.sync_api import expect

from tests.support.browser import check_page
from tests.support.installation import ONCALL, PASSWORD


def create_job(page, name, script, calendar=""):
    page.get_by_role("navigation").get_by_role("link", name="Jobs").click()
    page.get_by_role("link", name="New job").click()
    page.get_by_role("textbox", name="Name", exact=True).fill(name)
    page.get_by_label("Owner").fill("Sales IT")
    page.get_by_role("textbox", name="Script", exact=True).fill(script)
    page.get_by_label("Repeat interval").fill(calendar)


def test_admin_sets_up_mail_and_jobs_and_sees_histories_the_live_log_and_the_alert(untouched, page, smtp):
    link = untouched.setup_link(untouched.up())
    page.goto(f"{untouched.url}/login/")
    expect(page.get_by_text("There is no admin yet")).to_be_visible()
    check_page(page, "login")
    page.goto(link)
    check_page(page, "setup")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    page.get_by_role("button", name="Create admin").click()
    expect(page.get_by_text("Nobody will be told")).to_be_visible()
    check_page(page, "jobs-empty")
    assert untouched.request("GET", link.removeprefix(untouched.url))[0] == 404

    page.get_by_role("link", name="Set up mail").click()
    page.get_by_label("On-call addresses").fill(ONCALL)
    page.get_by_label("Mail server").fill("127.0.0.1")
    page.get_by_label("Port").fill(str(smtp.port))
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Send a test mail").click()
    assert smtp.wait_for("Test")["To"] == ONCALL
    expect(page.get_by_text("The server took a test mail")).to_be_visible()
    expect(page.get_by_text("Nobody will be told")).to_have_count(0)
    check_page(page, "mail")

    create_job(page, "heartbeat", "echo beat\necho twice", "FREQ=SECONDLY;INTERVAL=2")
    expect(page.get_by_text("Every 2 seconds")).to_be_visible()
    check_page(page, "job-form")
    page.get_by_role("button", name="Create job").click()
    expect(page.get_by_role("cell", name="Succeeded").nth(2)).to_be_visible()
    check_page(page, "job")

    gate = untouched.folder / "gate"
    script = f"echo '<b>loading</b>'\nuntil [ -e {gate} ]; do sleep 0.1; done\necho 'disk full' >&2\nexit 3"
    create_job(page, "nightly_load", script)
    page.get_by_role("button", name="Create job").click()
    page.get_by_role("link", name=re.compile(r"^Run \d+$")).click()
    log = page.get_by_role("region", name="Output")
    expect(log).to_have_text("<b>loading</b>")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Running")
    check_page(page, "run-live")
    gate.touch()
    expect(log).to_have_text("<b>loading</b> disk full")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Failed")
    page.get_by_label("Search the log").fill("DISK")
    expect(page.get_by_text("1 of 1")).to_be_visible()
    check_page(page, "run-failed")

    body = smtp.wait_for("DEFAULT.NIGHTLY_LOAD failed").get_content()
    assert all(part in body for part in ["Exit code 3: disk full", "<b>loading</b>", "Sales IT", page.url])

    page.get_by_role("link", name="DEFAULT.NIGHTLY_LOAD").click()
    expect(page.get_by_role("cell", name="Exit code 3: disk full")).to_be_visible()
    check_page(page, "job-failed")
    for section in ["Jobs", "Runs", "Incidents"]:
        page.get_by_role("navigation").get_by_role("link", name=section).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(section)
        check_page(page, section.lower())
    page.get_by_role("link", name="NIGHTLY_LOAD failed").click()
    expect(page.get_by_role("cell", name="Sent")).to_be_visible()
    check_page(page, "incident")
    page.goto(f"{untouched.url}/audit/")
    assert page.locator(".filters").bounding_box()["height"] < 80, "the filters take more than one row"
