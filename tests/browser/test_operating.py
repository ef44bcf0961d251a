"""An operator's night: ticking jobs on a live list, stopping, backfilling, rerunning and holding."""

from playwright.sync_api import expect

from tests.support.browser import check_page, go_to, log_in

JOBS = [
    {"name": "sales.rollup", "repeat_interval": "0 4 1 1 *", "action": {"script": "echo no space left; exit 1"}},
    {"name": "sales.export", "repeat_interval": "0 5 1 1 *", "action": {"script": "sleep 600"}, "job_class": "batch"},
]


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def choose_from_menu(page, name):
    page.locator("summary", has_text="More").click()
    press(page, name, "link")


def test_an_operator_works_from_the_pages(embedded, page):
    embedded.apply(job_classes=[{"name": "batch", "slots": 2}], jobs=[job | {"enabled": True} for job in JOBS])
    embedded.up()
    log_in(page, embedded)
    page.get_by_role("link", name="Jobs", exact=True).click()

    (tick := page.get_by_label("Select SALES.EXPORT")).check()
    embedded.api("POST", "/jobs/export/run")
    expect(page.get_by_role("cell", name="Running").first).to_be_visible()
    expect(tick).to_be_checked()
    expect(tick).to_be_focused()
    go_to(page, "Job classes")
    expect(page.get_by_role("row", name="BATCH 2 1")).to_be_visible()
    check_page(page, "job-classes")

    page.get_by_label("Jump to").fill("export")
    page.get_by_label("Jump to").press("Enter")
    press(page, "Stop", "link")
    check_page(page, "stop")
    press(page, "Stop")
    expect(page.get_by_text("Stopped by admin.")).to_be_visible()

    page.goto(f"{embedded.url}/search/?q=rollup")
    choose_from_menu(page, "Backfill")
    page.get_by_label("From").fill("2020-01-01T00:00")
    page.get_by_label("Until").fill("2022-06-01T00:00")
    press(page, "Preview")
    check_page(page, "backfill")
    press(page, "Start 3 runs")
    expect(page.get_by_role("cell", name="Failed")).to_have_count(3)
    choose_from_menu(page, "Skip or hold a run")
    page.get_by_label("Reason").fill("The ledger is not closed")
    check_page(page, "skip-or-hold")
    press(page, "Hold it")
    expect(page.get_by_text("will be held. admin: The ledger is not closed")).to_be_visible()
    check_page(page, "job-held")
    choose_from_menu(page, "Rerun what went wrong")
    check_page(page, "rerun")
    press(page, "Rerun the ticked runs")
    expect(page.get_by_text("Started 3 of 3 again.")).to_be_visible()

    press(page, "admin", "link")
    page.get_by_label("What it is for").fill("monitoring")
    press(page, "Create token")
    expect(page.get_by_text("Copy it now")).to_be_visible()
    check_page(page, "account")
    go_to(page, "API")
    page.get_by_text("/api/v1/jobs/{name}/run").click()
    expect(page.get_by_text("Idempotency-Key")).to_be_visible()
    check_page(page, "api")
    page.get_by_role("link", name="RunOptions").click()
    expect(page.get_by_text("By name or position")).to_be_visible()
