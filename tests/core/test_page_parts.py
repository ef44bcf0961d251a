import re

from django.template import Context, Template
from django.template.loader import render_to_string

from tests.support.defining import change, define


def test_only_long_names_get_places_to_break_and_all_stays_text():
    shown = Template("{{ title|long_breakable }}").render(Context({"title": "<A_B> LOAD_CUSTOMER_DIMENSION"}))
    assert shown == "&lt;A_B&gt; LOAD_<wbr>CUSTOMER_<wbr>DIMENSION"


def test_dropping_a_default_connection_warns_and_can_be_confirmed(db, visitor):
    default = define("connection", "MAIN", dialect="sqlite", database="/data/main.db", default=True)
    other = define("connection", "OTHER", dialect="sqlite", database="/data/other.db")
    client = visitor()
    for connection, is_default in [(default, True), (other, False)]:
        page = client.get(f"/connections/{connection.pk}/drop/").text
        assert ("It is the default of" in page, 'value="force"' in page) == (is_default, is_default)


def latest_change(definition):
    entry = definition.audit.latest("pk")
    shown = render_to_string("parts/differences.html", {"entry": entry})
    return [" ".join(line.split()) for line in re.findall(r'<p class="difference">(.*)</p>', shown)]


def test_a_change_of_steps_shows_only_what_differs(db):
    a, b, c = ({"name": name, "action": {"script": "true"}} for name in "ABC")
    chain = define("chain", "NIGHT", steps=[a, b, c], rules=[{"condition": "TRUE", "action": "START a"}])
    added = {"name": "D", "action": {"script": "<", "arguments": ["x,y", "z"]}, "skip": True}
    change(chain, steps=[b | {"retries": 2}, a, added])
    assert latest_change(chain) == [
        "Steps / B / retries: <del>0</del> <ins>2</ins>",
        "Steps / D: <ins>action: (type: EXTERNAL_SCRIPT; arguments: &quot;x,y&quot;, z; script: &lt;); skip: yes</ins>",
        "Steps / C: <del>action: (type: EXTERNAL_SCRIPT; script: true)</del>",
        "Steps / order: <del>A, B, C</del> <ins>B, A, D</ins>",
    ]
    change(chain, layout={"positions": {"start": "0,8"}})
    assert latest_change(chain) == ["Layout: <ins>rearranged</ins>"]


def test_a_notification_is_shown_in_words(db):
    job = define("job", "NIGHT", action={"script": "true"})
    change(job, notifications=[{"recipients": ["a@example.com", "b@example.com"], "events": ["JOB_FAILED"]}])
    assert latest_change(job) == [
        "Notifications / 1: <ins>recipients: a@example.com, b@example.com; events: JOB_FAILED</ins>"
    ]


def test_users_own_values_are_never_taken_for_defaults(db):
    chain = define("chain", "NIGHT", enabled=False)
    change(chain, steps=[{"name": "A", "action": {"script": "true", "environment": {"retries": "0", "EMPTY": ""}}}])
    assert "environment: (retries: 0; EMPTY: none)" in latest_change(chain)[0]


def test_history_is_cut_short_but_not_a_preview():
    entry = {"differences": {"steps": [[{"name": f"S{number}", "skip": True} for number in range(120)], []]}}
    assert "And 20 more" in render_to_string("parts/differences.html", {"entry": entry})
    assert "S119" in render_to_string("parts/differences.html", {"entry": entry, "whole": True})
