from playwright.sync_api import expect

from tests.monitoring.insight.past import fill_estate
from tests.support.browser import check_page, log_in


def test_from_the_dashboard_to_the_answer_on_postgresql(production, page):
    fill_estate(production)
    production.start_separately()
    log_in(page, production)
    expect(page.get_by_role("heading", level=1)).to_contain_text("attention")
    expect(page.get_by_role("listitem").filter(has_text="2 of 3 steps")).to_contain_text("Stalled")
    expect(page.get_by_role("listitem").filter(has_text="will wait")).to_contain_text("SALES_OWNER.EXPORT")
    expect(page.locator(".lane")).to_have_count(6)
    check_page(page, "dashboard")

    page.get_by_role("heading", name="Getting slower").get_by_role("link").click()
    expect(page.get_by_role("row").nth(1)).to_contain_text("NIGHTLY_SALES_ROLLUP")
    page.get_by_role("link", name="Dashboard").first.click()
    page.locator(".lane").get_by_role("link", name="JOB_DWH_CHAIN").click()
    expect(page.get_by_label("Why it is or is not running")).to_contain_text("has stalled")

    assert production.json("job", "why", "job_dwh_chain")["code"] == "stalled"
    assert "will wait about" in production.cli("forecast").stdout
    assert [each["name"] for each in production.json("slowing")] == ["NIGHTLY_SALES_ROLLUP"]
    status, text = production.request("GET", "/metrics", headers={"Authorization": f"Bearer {production._token}"})
    assert (status, b'schedulerweb_processes{role="worker"} 1\n' in text) == (200, True)
