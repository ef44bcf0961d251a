"""A list of steps through the browser, the command line, the API and YAML."""

import json

from playwright.sync_api import expect

from tests.support.browser import check_page, log_in


def test_a_list_is_built_by_keyboard_corrected_and_run(embedded, page):
    first = {"type": "EXTERNAL_SCRIPT", "step_name": "Fetch", "script": "echo $# $WHO", "arguments": ["", "x"]}
    embedded.cli("job", "create", "NIGHTLY", "--steps", json.dumps([first, {"script": "doomed"}]))
    embedded.up()
    log_in(page, embedded)
    page.get_by_role("link", name="Jobs", exact=True).click()
    page.get_by_role("link", name="NIGHTLY").click()
    page.get_by_role("link", name="Edit").click()

    def step(number):
        return page.get_by_role("group", name=f"Step {number}")

    step(2).get_by_role("button", name="Remove").press("Enter")
    page.keyboard.press("Enter")
    for typed in ("Check the source", "HTTP", "C"):
        page.keyboard.type(typed)
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Now step 1 of 2.")).to_be_visible()
    step(1).get_by_label("URL").fill("nowhere")
    step(2).get_by_label("Environment").fill("WHO")
    page.get_by_role("button", name="Save").click()
    expect(step(2).get_by_label("Environment")).to_be_focused()
    step(2).get_by_label("Environment").fill("WHO=a=b")
    page.get_by_role("button", name="Save").click()

    expect(step(1).get_by_text("Write a URL such as")).to_be_visible()
    expect(step(1).get_by_label("URL")).to_be_focused()
    check_page(page, "step-editor")
    step(1).get_by_label("URL").fill(f"{embedded.url}/api/v1/jobs")
    page.get_by_role("button", name="Edit as JSON").click()
    assert [each["step_name"] for each in json.loads(page.locator(":focus").input_value())] == [
        "Check the source",
        "Fetch",
    ]
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Run now").click()
    [run] = [each for each in embedded.wait_for_runs("NIGHTLY", "SUCCEEDED", 2) if not each["step_name"]]
    steps = {each["step_name"]: each for each in embedded.json("runs")}
    assert (run["with_errors"], steps["CHECK_THE_SOURCE"]["error_code"]) == (True, 401)
    assert embedded.cli("logs", steps["FETCH"]["id"]).stdout == "2 a=b\n"
    page.goto(f"{embedded.url}/search/?q=NIGHTLY")
    expect(page.get_by_text("step_name: Check the source")).to_be_visible()
    check_page(page, "step-list-job")

    saved = embedded.api("GET", "/jobs/NIGHTLY")["action"]
    exported = embedded.cli("export").stdout
    embedded.api("PATCH", "/jobs/NIGHTLY", {"action": {"steps": [{"script": "true"}]}})
    embedded.cli("apply", "-", input=exported)
    assert embedded.api("GET", "/jobs/NIGHTLY")["action"] == saved
