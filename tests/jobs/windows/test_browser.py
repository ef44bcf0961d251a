"""Programs and windows share one installation here, since starting one is the slow part."""

from playwright.sync_api import expect

from tests.support.browser import check_page, log_in


def window(name, hour, duration, days="MON,TUE,WED,THU,FRI", **fields):
    calendar = f"FREQ=WEEKLY;BYDAY={days};BYHOUR={hour}"
    return {"name": name, "repeat_interval": calendar, "duration": duration, "time_zone": "Europe/Berlin"} | fields


def test_defining_a_program_and_opening_a_window(embedded, page):
    embedded.up()
    log_in(page, embedded)

    page.goto(f"{embedded.url}/programs/new/")
    page.locator("#id_name").fill("load")
    page.locator("[name=action-EXTERNAL_SCRIPT-script]").fill('echo "$@"')
    rows = page.locator(".arguments li")
    for name, kind, source in [
        ("batch", "INTEGER", "default"),
        ("day", "DATE", "window_start"),
        ("area", "TEXT", "job"),
    ]:
        page.get_by_role("button", name="Add an argument").click()
        rows.last.get_by_label("Name").first.fill(name)
        rows.last.locator("[data-part=type]").select_option(kind)
        rows.last.locator("[data-part=source]").select_option(source)
    rows.first.locator("textarea").fill("many")
    rows.last.get_by_role("button", name="Move up").click()
    page.get_by_role("button", name="Create program").click()
    expect(page.get_by_text("'many' is not a whole number")).to_be_visible()
    check_page(page, "program-form")
    rows.first.locator("textarea").fill("500")
    page.get_by_role("button", name="Create program").click()
    expect(page.get_by_text("Created program DEFAULT.LOAD")).to_be_visible()
    check_page(page, "program")
    assert [tuple(each.values()) for each in embedded.api("GET", "/programs/load")["arguments"]] == [
        ("batch", "INTEGER", "500", None),
        ("area", "TEXT", None, None),
        ("day", "DATE", None, "window_start"),
    ]

    action = {"program": "LOAD", "values": {"area": "EU"}}
    embedded.apply(
        resource_plans=[{"name": "BATCH_PLAN"}, {"name": "BACKUP_PLAN"}],
        windows=[
            window("WEEKEND", 6, "20h", "SAT,SUN", resource_plan="BATCH_PLAN"),
            window("WEEKNIGHT", 20, "10h", resource_plan="BATCH_PLAN"),
            window("BACKUP", 1, "3h", "TUE,THU,SUN", window_priority="HIGH", resource_plan="BACKUP_PLAN"),
            window("STATS", 2, "1h", "TUE"),
        ],
        jobs=[{"name": "LOAD_EU", "action": action, "schedule_name": "WEEKNIGHT", "enabled": True}],
    )
    page.goto(f"{embedded.url}/windows/")
    page.get_by_role("cell").get_by_role("link", name="WEEKNIGHT").last.click()
    page.get_by_role("link", name="Open now").click()
    page.get_by_label("With force").check()
    check_page(page, "window-open")
    page.get_by_role("button", name="Open", exact=True).click()
    expect(page.get_by_text("The plan BATCH_PLAN is in force")).to_be_visible()
    check_page(page, "window")
    embedded.wait_for_runs("LOAD_EU", "SUCCEEDED")
    page.get_by_role("link", name="LOAD_EU").click()
    expect(page.get_by_text("Next opening: WEEKNIGHT")).to_be_visible()
    check_page(page, "window-job")
    page.goto(f"{embedded.url}/windows/")
    check_page(page, "windows")

    page.get_by_role("link", name="New window").click()
    page.locator("#id_name").fill("lunch")
    page.locator("#id_duration").fill("1h")
    page.locator("#id_repeat_interval").fill("FREQ=DAILY;BYHOUR=12")
    expect(page.locator("#schedule-preview")).to_contain_text("Every day at 12:00")
    check_page(page, "window-form")
    page.get_by_role("button", name="Create window").click()
    expect(page.get_by_text("Every day at 12:00, for 1 h")).to_be_visible()
