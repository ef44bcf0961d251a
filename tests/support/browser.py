"""Chromium, watched for console errors and violations of the Content-Security-Policy."""

import os
import shutil
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.installation import PASSWORD

PATIENCE_MS = 60_000
# The shell first: the whole browser also draws a window for each test, at about the cost of its pages.
BROWSERS = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Pages share their colours and parts, and these show nearly all. With SCREENSHOTS, axe sees every page in every view.
IN_EVERY_VIEW = {"dashboard", "editor", "chain-run", "job-failed", "incident", "schedule-review", "import", "windows"}


@pytest.fixture(scope="session")
def browser():
    programs = filter(None, map(shutil.which, BROWSERS))
    program = next(programs, None) or pytest.skip("chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield (started := playwright.chromium.launch(executable_path=program, args=QUIET))
        started.close()


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1360, "height": 900}, timezone_id="Europe/Berlin")
    context.set_default_timeout(PATIENCE_MS)
    opened = context.new_page()
    opened.errors = []
    opened.on("console", lambda message: message.type == "error" and opened.errors.append(message.text))
    opened.on("pageerror", lambda error: opened.errors.append(str(error)))
    yield opened
    context.close()


def log_in(page, installation):
    """As the admin that the fixtures' installations have, and `create_admin()` gives any other."""
    page.goto(f"{installation.url}/login/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    expect(page.get_by_role("button", name="Log out")).to_be_attached()


def go_to(page, name):
    """By the sidebar, unfolding the link's section if need be."""
    sidebar = page.get_by_role("navigation", name="Sections")
    link = page.get_by_role("link", name=name, exact=True, include_hidden=True)
    if (folded := sidebar.locator("details:not([open])", has=link)).count():
        folded.locator("summary").click()
    sidebar.locator(link).click()


def check_page(page, name):
    """Passes axe, fits a phone, and has logged no error. SCREENSHOTS names a folder for pictures."""
    size = page.viewport_size
    # Axe is slow, so it is loaded once, and the later views take only the rules that they can change.
    views = [
        ("light", size["width"], Axe(), {}),
        ("dark", size["width"], Axe("0"), {"runOnly": ["color-contrast", "link-in-text-block"]}),
        ("light", 390, Axe("0"), {"runOnly": ["scrollable-region-focusable", "empty-table-header", "button-name"]}),
    ]
    # The sidebar is the same on every page.
    part = None if name == "dashboard" else {"exclude": [".sidebar"]}
    for scheme, width, axe, rules in views:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size | {"width": width})
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{scheme}-{width}.png"), full_page=True, caret="initial")
        if not rules or name in IN_EVERY_VIEW or folder:
            results = axe.run(page, part, options={"resultTypes": ["violations"], "preload": False} | rules)
            assert not results.violations_count, f"{name}, {scheme}, {width} px:\n{results.generate_report()}"
        assert page.evaluate("document.documentElement.scrollWidth") <= width, f"{name} is wider than {width} px"
    page.set_viewport_size(size)
    assert page.errors == []
