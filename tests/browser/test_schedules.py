"""Schedules in a browser, and the same edits through the CLI and the API."""

from datetime import date, timedelta
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import check_page, log_in

SAMPLE = Path(__file__).parents[1] / "jobs/schedules/holidays.ics"
YEAR = date.today().year


def test_presets_pickers_and_the_string_stay_in_step(embedded, page):
    embedded.up()
    embedded.api("POST", "/schedules", {"name": "HOLIDAYS", "holidays": ["US"]})
    log_in(page, embedded)
    page.goto(f"{embedded.url}/jobs/new/")
    calendar, preview = page.get_by_label("Repeat interval"), page.locator("#schedule-preview")

    page.get_by_role("button", name="Nightly").click()
    expect(calendar).to_have_value("FREQ=DAILY;BYHOUR=4;BYMINUTE=0")
    expect(page.get_by_label("At", exact=True)).to_have_value("04:00")
    page.get_by_label("At", exact=True).fill("06:30")
    expect(calendar).to_have_value("FREQ=DAILY;BYHOUR=6;BYMINUTE=30")
    page.get_by_role("checkbox", name="Mon", exact=True).check()
    expect(preview).to_contain_text("Every Monday at 06:30")
    page.get_by_label("Except on").select_option("HOLIDAYS")
    expect(calendar).to_have_value("FREQ=DAILY;BYHOUR=6;BYMINUTE=30;BYDAY=MON;EXCLUDE=HOLIDAYS")
    expect(preview.locator(".month .excluded").nth(9)).to_be_visible()
    check_page(page, "schedule-editor")

    page.get_by_label("Namespace").fill("SALES")
    expect(preview).to_contain_text("There is no schedule named HOLIDAYS")
    calendar.fill("FREQ=MONTHLY;INTERVAL=3;BYMONTHDAY=-1")
    expect(page.get_by_label("Day of month")).to_have_value("-1")
    expect(page.get_by_label("Every", exact=True)).to_have_value("3")
    calendar.fill("")
    page.get_by_label("Named schedule").fill("default.holidays")
    expect(preview.locator(".month .fires").nth(9)).to_be_visible()

    # A date without its time is sent as a blank, with which the job would run at once.
    page.get_by_label("Named schedule").fill("")
    page.get_by_label("Namespace").fill("DEFAULT")
    page.locator("[name=name]").fill("later")
    page.locator("[name=action-EXTERNAL_SCRIPT-script]").fill("true")
    (start := page.locator("[name=start_date]")).press_sequentially("03032099")
    page.locator("[name=name]").press("Enter")
    expect(start).to_be_focused()
    start.fill("2099-03-03T04:00")
    with page.expect_navigation():
        page.locator("[name=name]").press("Enter")
    assert embedded.api("GET", "/jobs/later")["next_run_date"] == "2099-03-03T04:00:00+00:00"


def test_a_holiday_list_is_built_reviewed_and_moves_the_last_working_day(embedded, page):
    embedded.up()
    log_in(page, embedded)
    page.goto(f"{embedded.url}/schedules/new/")
    page.get_by_role("textbox", name="Name", exact=True).fill("holidays")
    page.get_by_label("It is").select_option("days")
    page.get_by_label("Time zone").fill("Europe/Berlin")
    page.get_by_label("Country or exchange").select_option("DE")
    page.get_by_label("Region", exact=True).select_option("BY")
    page.get_by_role("button", name="Add its holidays").click()
    expect(page.get_by_label("Public holidays")).to_have_value("DE-BY")
    page.locator(f"#day-{YEAR}-01-06").click()
    expect(page.get_by_label("Removed days")).to_have_value(f"{YEAR}-01-06")
    for key in ("ArrowDown", "Space", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_label("Added days")).to_have_value(f"{YEAR}-01-13\n{YEAR}-01-14")
    page.get_by_label("Add the days of an .ics file").set_input_files(SAMPLE)
    expect(page.get_by_text("Events read: 5, of which 2 repeat.")).to_be_visible()
    page.get_by_role("button", name="Create schedule").click()
    expect(page.get_by_role("cell", name="Thanksgiving").first).to_be_visible()
    check_page(page, "schedule-days")

    calendar = "FREQ=MONTHLY;BYDAY=MON,TUE,WED,THU,FRI;EXCLUDE=HOLIDAYS;BYSETPOS=-1;BYHOUR=18"
    next_month = (date.today().replace(day=1) + timedelta(days=31)).replace(day=1)
    embedded.api(
        "POST", "/schedules", {"name": "MONTH_END", "repeat_interval": calendar, "start_date": str(next_month)}
    )
    job = {"name": "CLOSE", "schedule_name": "MONTH_END", "enabled": True, "action": {"script": "true"}}
    first = embedded.api("POST", "/jobs", job)["next_run_date"]

    def next_run():
        return embedded.api("GET", "/jobs/CLOSE")["next_run_date"]

    [of_cli] = embedded.json("schedule", "set", "holidays", "--days", first[:10], "--dry-run")["changes"]
    [of_api] = embedded.api("POST", "/schedules/holidays/days?dry_run=true", {"add": [first[:10]]})["changes"]
    assert of_cli["removed"][0] == of_api["removed"][0] == first == next_run()

    page.get_by_role("link", name="Edit").click()
    if int(first[:4]) > YEAR:
        page.get_by_role("button", name="Next year").click()
    page.locator(f"#day-{first[:10]}").click()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("row").filter(has_text="CLOSE")).to_contain_text("18:00:00")
    check_page(page, "schedule-review")
    assert next_run() == first
    page.get_by_role("button", name="Save these changes").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert next_run() == of_api["added"][0] < first

    assert "  + " in embedded.cli("schedule", "remove-days", "holidays", first[:10]).stdout
    assert (next_run(), embedded.api("GET", "/jobs/CLOSE")["revision"]) == (first, 1)
    page.get_by_role("link", name="MONTH_END").click()
    expect(page.get_by_role("heading", level=2).first).to_contain_text("except on the days of HOLIDAYS")
