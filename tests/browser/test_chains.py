"""Chains in a browser: drawn in the editor with real pointer events, published, run, watched and resumed."""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_page, log_in
from tests.support.chains import chain_fields, in_turn
from tests.support.editor import Editor, middle_of
from tests.support.installation import Installation


@pytest.fixture(scope="module")
def site(tmp_path_factory, embedded_model):
    site = Installation(tmp_path_factory.mktemp("chains"), forks=True)
    site.copy_home_of(embedded_model)
    try:
        site.up()
        # A step waits while its HOLD file exists, and fails while its BREAK file does.
        hold, broken = site.folder / "HOLD_$JOB_SUBNAME", site.folder / "BREAK_$JOB_SUBNAME"
        script = f'while test -e {hold}; do sleep 0.1; done; test ! -e {broken} || {{ echo "no file: #1"; exit 7; }}'
        for name in ("LOAD", "NORTH", "SOUTH", "WEST", "REPORT"):
            site.api("POST", "/programs", {"name": name, "action": {"script": script}})
        yield site
    finally:
        site.shut_down()


@pytest.fixture
def editor(site, page):
    log_in(page, site)
    return Editor(page)


def define(site, editor, name, steps, *rules):
    site.api("POST", "/chains", {"name": name} | chain_fields(dict.fromkeys(steps, "true"), *rules))
    editor.open(site, name)


def draft_of(site, name):
    return site.api("GET", f"/chains/{name}/draft")["chain"]


def rules_of(chain):
    return [f"{rule['condition']} -> {rule['action']}" for rule in chain["rules"]]


def publish(editor):
    editor.press("Publish")
    editor.page.locator("dialog[open] [type=submit]").click()
    expect(editor.page.get_by_role("link", name="Edit", exact=True)).to_be_visible()


def run(page):
    page.get_by_role("link", name="Run", exact=True).click()
    page.get_by_role("button", name="Run now").click()


def test_a_batch_is_drawn_published_run_broken_and_resumed(site, page, editor):
    page.goto(f"{site.url}/chains/new/")
    page.locator("#id_name").fill("night")
    page.get_by_role("button", name="Create and draw it").click()
    editor.settle()
    editor.keys("-", "-")
    editor.bring("LOAD", editor.spot(0.37, 0.42))
    for name, down in [("NORTH", 0.27), ("SOUTH", 0.42), ("WEST", 0.57)]:
        editor.drag(editor.handle("LOAD"), editor.spot(0.5, down))
        editor.press(name)
    editor.bring("REPORT", editor.spot(0.8, 0.42))
    editor.connect("NORTH", "REPORT")
    for name in ("SOUTH", "WEST"):
        editor.connect(name, "REPORT")
        editor.press("All of these")
    editor.drag(editor.handle("LOAD", "failed"), editor.spot(0.5, 0.75))
    editor.press("New program")
    page.locator("#program_name").fill("clean_up")
    page.locator("#program_action").select_option("EXTERNAL_SCRIPT")
    page.locator("#program_action-EXTERNAL_SCRIPT-script").fill("true")
    page.reload()
    editor.settle()
    editor.press("Create and add it")
    expect(page.locator("#palette")).to_contain_text("CLEAN_UP")
    editor.press("Show the whole graph")
    editor.connect("REPORT", "END")
    editor.connect("CLEAN_UP", "END 1")

    expect(page.locator("#findings")).to_contain_text("Can stall")
    expect(editor.node("NORTH").locator(".badge")).to_contain_text("If NORTH fails, the chain stalls")
    check_page(page, "editor")
    editor.press("End the chain when one fails")
    expect(page.locator("#findings")).to_contain_text("No failure stalls it")
    publish(editor)
    assert rules_of(site.api("GET", "/chains/night")) == [
        "TRUE -> START LOAD",
        "LOAD SUCCEEDED -> START NORTH, SOUTH, WEST",
        "NORTH SUCCEEDED AND SOUTH SUCCEEDED AND WEST SUCCEEDED -> START REPORT",
        "LOAD FAILED -> START CLEAN_UP",
        "REPORT SUCCEEDED -> END",
        "CLEAN_UP SUCCEEDED -> END 1",
        "NORTH FAILED OR SOUTH FAILED OR WEST FAILED OR REPORT FAILED OR CLEAN_UP FAILED -> END 1",
    ]
    check_page(page, "chain")
    assert page.locator(".graph-view").evaluate("view => view.scrollWidth - view.clientWidth") == 0

    chain_page, hold, broken = page.url, site.folder / "HOLD_LOAD", site.folder / "BREAK_REPORT"
    hold.touch()
    run(page)
    expect(page.locator("[data-node='step:LOAD']")).to_contain_text("Running")
    page.get_by_role("button", name="Zoom in").click()
    zoomed = page.locator(".graph").get_attribute("width")
    hold.unlink()
    expect(page.locator(".graph .step.good")).to_have_count(5)
    expect(page.locator(".graph")).to_have_attribute("width", zoomed)
    expect(page.locator("h1")).to_contain_text("Succeeded")

    broken.touch()
    page.goto(chain_page)
    run(page)
    expect(page.locator("h1")).to_contain_text("Failed")
    page.locator(".graph .step.bad").click()
    expect(page.get_by_role("region", name="Step REPORT")).to_contain_text("no file: #1")
    check_page(page, "chain-run")
    broken.unlink()
    page.get_by_role("region", name="Step REPORT").get_by_role("link", name="Retry").click()
    expect(page.locator("dt:text('Runs again') + dd strong")).to_have_text("REPORT")
    check_page(page, "chain-repair")
    page.get_by_role("button", name="Retry").click()
    expect(page.locator(".graph .step.good")).to_have_count(5)
    expect(page.locator("h1")).to_contain_text("Succeeded")

    for tail in ("simulate/?step=west&outcome=FAILED", "run/", "history/", "versions/"):
        page.goto(chain_page + tail)
        check_page(page, f"chain-{tail.partition('/')[0]}")


def test_each_kind_of_edit_is_undone_and_redone_after_a_reload(site, page, editor):
    define(site, editor, "EDITS", "ABC", *in_turn(*"ABC"))
    editor.keys("-", "-")

    def choose(point, item):
        editor.click(point, button="right")
        editor.press(item)

    def fill(label, text):
        page.get_by_label(label).first.fill(text)
        editor.keys("Enter")

    def lasso_and_delete():
        (x, y), (other_x, other_y) = editor.middle("WEST"), editor.middle("WEST_2")
        page.keyboard.down("Shift")
        editor.drag((min(x, other_x) - 70, min(y, other_y) - 30), (max(x, other_x), max(y, other_y)))
        page.keyboard.up("Shift")
        editor.keys("Delete")

    def tick(label):
        page.get_by_label(label).click()
        editor.settle()

    edits = {
        "Move B": lambda: editor.drag(editor.middle("B"), (editor.middle("B")[0] + 25, editor.middle("B")[1] + 9)),
        "Add WEST": lambda: editor.bring("WEST", editor.spot(0.15, 0.12)),
        "Duplicate WEST": lambda: choose(editor.middle("WEST"), "Duplicate"),
        "Delete 2 things": lasso_and_delete,
        "Insert NORTH": lambda: editor.bring("NORTH", editor.on_arrow("A", "B")),
        "Add SOUTH": lambda: editor.bring("SOUTH", editor.spot(0.15, 0.12)),
        "Insert SOUTH": lambda: editor.drag(editor.middle("SOUTH"), editor.on_arrow("NORTH", "B")),
        "Add REPORT": lambda: editor.bring("REPORT", editor.middle("SOUTH")),
        "Delete REPORT": lambda: editor.keys("Delete"),
        "Tidy": lambda: editor.press("Tidy"),
        "Connect A to C": lambda: (editor.connect("A", "C"), editor.press("All of these")),
        "Wait for any in RULE_3": lambda: (editor.click(editor.middle("junction:RULE_3:0")), tick("any of these")),
        "Change the arrow to NORTH": lambda: (editor.click(editor.on_arrow("A", "NORTH")), tick("completed")),
        "Change RULE_2": lambda: fill("Condition", "a succeeded or a failed"),
        "Delete an arrow": lambda: choose(editor.on_arrow("SOUTH", "B"), "Delete"),
        "Change the settings": lambda: fill("Evaluation interval", "5m"),
        "Rename A to FIRST": lambda: (editor.click(editor.middle("A")), editor.keys("F2", *"first", "Enter")),
        "Change FIRST": lambda: fill("Timeout", "2h"),
        "Connect C to END 1": lambda: (editor.press("Show the whole graph"), editor.connect("C", "END 1", "failed")),
        "Change END 1 to END 7": lambda: (editor.click(editor.middle("END 1")), fill("Error code", "7")),
        "Add RULE_7": lambda: editor.press("Add the rule"),
    }
    states = [draft_of(site, "EDITS")]
    for label, edit in edits.items():
        edit()
        assert page.get_by_role("button", name="Undo").get_attribute("title") == f"Undo: {label}"
        states.append(draft_of(site, "EDITS"))
        shown, saved = editor.drawings()
        assert shown == saved, label
    assert "SOUTH SUCCEEDED -> START B, REPORT" in rules_of(states[list(edits).index("Add REPORT") + 1])
    editor.click(editor.middle("B"))
    page.get_by_label("Comments").fill("half a senten")
    drawn = page.locator("#canvas .node").count()

    page.reload()
    editor.settle()
    expect(page.get_by_label("Comments")).to_have_value("half a senten")
    expect(page.locator("#canvas .node")).to_have_count(drawn)
    editor.press("Cancel")
    for keys, expected in [("Control+z", states[-2::-1]), ("Control+Shift+Z", states[1:])]:
        for state in expected:
            editor.keys(keys)
            assert draft_of(site, "EDITS") == state
            expect(page.locator("#canvas .step")).to_have_count(len(state["steps"]))
    assert page.errors == []


def test_a_chain_is_built_by_keyboard_alone(site, page, editor):
    def tab_to(selector, key="Tab"):
        for _ in range(80):
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
            page.keyboard.press(key)
        pytest.fail(f"{key} never reaches {selector}")

    page.goto(f"{site.url}/chains/new/")
    tab_to("#id_name")
    page.keyboard.type("keys\n")
    editor.settle()
    editor.keys("n", *"load", "Enter")
    expect(editor.node("LOAD")).to_be_visible()
    tab_to("#tab-table")
    editor.keys("Enter")
    for name in ("north", "report"):
        tab_to("#new-target")
        editor.keys(*name, "Enter")
    for tail, head in [("LOAD", "NORTH"), ("LOAD", "REPORT"), ("NORTH", "REPORT")]:
        tab_to("#tail", "Shift+Tab" if head == "REPORT" else "Tab")
        editor.keys(tail[0], "Tab", "Tab", head[0], "Tab", "Enter")
    expect(page.get_by_role("button", name="All of these")).to_be_focused()
    editor.keys("Enter")

    tab_to("#type-a-rule summary")
    editor.keys("Enter", "Tab", *"report COMPLETD", "Tab", *"END report.error_code", "Enter")
    expect(page.locator("#new-form .errorlist")).to_contain_text("Did you mean COMPLETED?")
    expect(page.locator("#new-form mark")).to_have_text("COMPLETD")
    check_page(page, "editor-table")
    editor.keys(*"COMPLETED", "Enter")
    tab_to("[data-dialog=publish]", "Shift+Tab")
    editor.keys("Enter")
    expect(page.get_by_role("button", name="Publish a new version")).to_be_focused()
    check_page(page, "editor-publish")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Published as version 1.")).to_be_visible()
    assert rules_of(site.api("GET", "/chains/keys")) == [
        "TRUE -> START LOAD",
        "LOAD SUCCEEDED -> START NORTH",
        "LOAD SUCCEEDED AND NORTH SUCCEEDED -> START REPORT",
        "report COMPLETED -> END report.error_code",
    ]


def test_gestures_during_a_slow_or_overtaken_request_hit_their_target_and_lose_nothing(site, page, editor):
    join = " AND ".join(f"{step} FAILED" for step in "ABCD")
    define(site, editor, "SLOW", "ABCDE", "TRUE -> START A, B, C, D", f"{join} -> START E")

    @contextmanager
    def slowly():
        page.evaluate("""() => {
            const [real, gate] = [fetch, new Promise((resolve) => (window.release = resolve))];
            window.fetch = (...given) => gate.then(() => real(...given));
        }""")
        yield
        page.evaluate("release()")
        editor.settle()

    with slowly():
        for point in [editor.on_arrow(tail, "junction:RULE_2:0") for tail in "AB"]:
            page.mouse.click(*point)
            page.keyboard.press("Delete")
    assert rules_of(draft_of(site, "SLOW"))[1] == "C FAILED AND D FAILED -> START E"

    editor.click(editor.on_arrow("junction:RULE_2:0", "E"))
    condition = page.get_by_label("Condition")
    page.locator("#delay").fill("5m")
    condition.focus()
    editor.settle()
    condition.fill("c failed and d")
    with slowly():
        page.keyboard.type(" stopped\n or a failed")
    expect(condition).to_have_value(typed := "c failed and d stopped or a failed")

    site.api("POST", "/chains/slow/draft/edits", {"do": "tidy", "direction": "down"})
    editor.keys("Enter")
    expect(page.locator("#trouble")).to_contain_text("changed elsewhere")
    expect(condition).to_have_value(typed)
    editor.keys("Enter")
    assert rules_of(draft_of(site, "SLOW"))[1] == f"{typed} -> AFTER 00:05:00 START E"
    assert page.errors == []


def test_moving_boxes_by_mouse_and_finger_leaves_typed_rules_as_they_were(site, page, editor):
    typed = [
        "true -> start a,b ,  c",
        "a succeeded  AND (b failed or not (c error_code in (-7, 8)))  -- why\n -> after 00:05:00 start d",
        ":d.state = 'SUCCEEDED' and :d.duration < INTERVAL '2' HOUR -> end",
    ]
    define(site, editor, "TYPED", "ABCD", *typed)
    published = site.api("GET", "/chains/typed")
    editor.drag(editor.middle("A"), target := editor.spot(0.2, 0.1))
    assert editor.middle("A") == pytest.approx(target, abs=8)

    screen = page.context.new_cdp_session(page)

    def feel(kind, fingers=()):
        points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(fingers)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def touch(*moments):
        for kind, fingers in zip(["touchStart", *["touchMove"] * 2, "touchEnd"], [*moments, []], strict=True):
            feel(kind, fingers)

    touch([editor.middle("D")], [editor.spot(0.7, 0.2)], [target := editor.spot(0.8, 0.1)])
    expect(page.get_by_role("button", name="Undo")).to_have_attribute("title", "Undo: Move D")
    assert editor.middle("D") == pytest.approx(target, abs=8)
    before = page.locator(".graph").get_attribute("viewBox").split()[2]
    touch(*([editor.spot(0.6 - spread, 0.85), editor.spot(0.6 + spread, 0.85)] for spread in (0.2, 0.18, 0.16)))
    page.wait_for_function(f"() => document.querySelector('.graph').viewBox.baseVal.width > {before} * 1.2")

    feel("touchStart", [editor.middle("A")])
    expect(page.get_by_role("button", name="What if it fails?")).to_be_visible()
    feel("touchEnd")
    editor.keys("Escape")

    page.mouse.move(*middle_of(page.locator("#palette").get_by_role("button", name="LOAD")))
    page.mouse.down()
    top = page.locator(".graph").get_attribute("viewBox").split()[1]
    page.mouse.move(*editor.spot(0.9, 0.99), steps=3)
    page.wait_for_function(f"() => document.querySelector('.graph').viewBox.baseVal.y > {top} + 20")
    editor.keys("Escape")
    page.mouse.up()
    editor.press("Show the whole graph")

    before = editor.middle("B")
    page.mouse.move(*before)
    page.mouse.down()
    page.mouse.move(before[0] + 60, before[1] + 40, steps=3)
    assert editor.middle("B")[0] > before[0] + 30
    editor.keys("Escape")
    page.mouse.up()
    shown, saved = editor.drawings()
    assert (shown, editor.middle("B")) == (saved, pytest.approx(before))

    editor.click(editor.middle("B"))
    editor.keys("ArrowDown", "Control+z")
    expect(page.get_by_role("button", name="Redo")).to_have_attribute("title", "Redo: Move B")

    page.get_by_role("link", name="Simulate").click()
    editor.settle()
    editor.click(editor.middle("A"))
    expect(page.locator("#panel")).to_contain_text("With these outcomes the chain stalls")
    page.get_by_role("link", name="Back", exact=True).click()
    expect(page.locator("#canvas .step.busy")).to_have_count(1)
    check_page(page, "editor-simulation")
    page.get_by_role("link", name="Details").click()
    editor.settle()

    saved = editor.middle("B")
    page.route(re.compile("/draft/"), lambda route: route.abort())
    editor.drag(saved, editor.spot(0.5, 0.1))
    expect(page.locator("#trouble")).to_contain_text("may not be saved")
    assert editor.middle("B") == pytest.approx(saved)
    page.unroute_all()
    expect(page.locator("#trouble")).to_contain_text("was not saved")
    shown, saved = editor.drawings()
    assert shown == saved

    publish(editor)
    chain = site.api("GET", "/chains/typed")
    assert (rules_of(chain), chain["version"]) == (typed, published["version"])
    assert "step:A" in chain["layout"]["positions"]


def test_chains_and_events_come_from_the_palette_and_the_text_tabs_follow(site, page, editor):
    site.api("POST", "/chains", {"name": "INNER"} | chain_fields({"A": "true"}, *in_turn("A")))
    define(site, editor, "OUTER", ["FIRST"], "TRUE -> START FIRST")
    page.get_by_label("Search the palette").fill("inner")
    expect(page.locator("#palette .piece[data-step]")).to_have_count(1)
    editor.bring("INNER", editor.middle("FIRST"))
    expect(editor.node("INNER")).to_have_class(re.compile(r"\bchain\b"))
    page.get_by_role("link", name="YAML").click()
    expect(page.locator("#text")).to_contain_text("chain: INNER")

    page.get_by_label("Search the palette").fill("")
    editor.bring("Wait for an event", editor.empty_spot())
    page.get_by_label("Name of the posted event").fill("ledger_closed")
    editor.press("Add the step")
    expect(editor.node("LEDGER_CLOSED")).to_have_class(re.compile(r"\bevent\b"))
    expect(page.locator("#text")).to_contain_text("event_name: LEDGER_CLOSED")
    page.get_by_role("link", name="PL/SQL").click()
    expect(page.locator("#text")).to_contain_text("FIRST SUCCEEDED")
    expect(page.locator("#text")).to_contain_text("DEFINE_CHAIN_RULE")
    check_page(page, "editor-plsql")


def test_the_end_stays_in_view_as_it_makes_way_for_steps(site, editor):
    site.api("POST", "/chains", {"name": "GROWING", "enabled": False})
    editor.open(site, "GROWING")
    for program, spot in [("LOAD", (0.85, 0.2)), ("REPORT", (0.8, 0.7))]:
        editor.bring(program, editor.spot(*spot))
        assert editor.spot(0, 0)[0] < editor.middle("END")[0] < editor.spot(1, 0)[0]


def test_a_form_that_changes_nothing_shows_what_is_saved(site, editor):
    define(site, editor, "SAME", ["A"], "TRUE -> START a", "a COMPLETED -> END")
    editor.click(editor.middle("A"))
    editor.keys("F2", "a", "Enter")
    expect(editor.page.locator("#step-form [name=name]")).to_have_value("A")
    editor.page.get_by_role("link", name="Simulate").click()
    for _ in range(2):
        editor.settle()
        editor.page.get_by_placeholder("Step", exact=True).fill("A")
        editor.page.get_by_role("link", name="Clear").click()
        expect(editor.page.get_by_placeholder("Step", exact=True)).to_have_value("")
