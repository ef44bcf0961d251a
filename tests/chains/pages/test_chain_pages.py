"""A chain's own pages: graph, findings, simulation and versions."""

import html
import re

import pytest

from schedulerweb.core.models import Definition, Role
from tests.support.defining import change, define
from tests.support.forms import fields_in, submit


def spec_of(chain):
    return Definition.objects.get(pk=chain.pk).spec


def test_a_finding_links_to_its_example_and_its_rule_is_added_in_one_click(visitor, night):
    client = visitor()
    page = client.get(night.get_absolute_url())
    assert "Can stall" in page.text
    example = html.unescape(re.search(r'href="([^"]*examples/[^"]*)"', page.text)[1])
    assert "With these outcomes the chain stalls" in client.get(example, follow=True).text

    fixed = client.post(f"/chains/{night.pk}/fix/", fields_in(page), follow=True)
    assert "No failure stalls it" in fixed.text
    assert client.post(f"/chains/{night.pk}/fix/", fields_in(page)).status_code == 409


def test_notes_are_folded_as_in_the_editor(visitor, db):
    rules = [{"condition": "TRUE", "action": "START a"}, {"condition": "a SUCCEEDED OR a FAILED", "action": "END"}]
    chain = define("chain", "ONE", steps=[{"name": "A", "action": {"script": "true"}}], rules=rules)
    listed, _, folded = visitor().get(chain.get_absolute_url()).text.partition("<summary>1 note</summary>")
    assert "<strong>Note.</strong>" in folded
    assert "<strong>Note.</strong>" not in listed and "Nothing found" not in listed


def test_a_race_is_shown_in_both_orders(visitor, db):
    rules = [("TRUE", "START a, b"), ("a COMPLETED", "END 1"), ("b COMPLETED", "END")]
    chain = define(
        "chain",
        "RACE",
        steps=[{"name": name, "action": {"script": "true"}} for name in "AB"],
        rules=[{"condition": condition, "action": action} for condition, action in rules],
    )
    client = visitor()
    other = html.unescape(re.search(r'href="([^"]*;other)"', client.get(chain.get_absolute_url()).text)[1])
    pages = [client.get(url, follow=True).text for url in (other, other.removesuffix("&other"))]
    assert {re.search(r"With these outcomes the chain (\w+)", page)[1] for page in pages} == {"fails", "succeeds"}


def test_a_simulation_says_what_fires_and_can_be_stepped_through(visitor, night):
    url = f"/chains/{night.pk}/simulate/?step=load&outcome=failed+7"
    assert "fails with code 20001, by rule BROKE" in (end := visitor().get(url).text)
    assert "Failed, code 7" in end
    assert "<strong>THEN_REPORT</strong> waits: LOAD is running." in visitor().get(f"{url}&turn=1").text


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("step=nope&outcome=FAILED", "no step NOPE"),
        ("step=load&outcome=BROKEN", "SUCCEEDED, FAILED"),
        ("at=x", "valid date"),
    ],
)
def test_a_simulation_names_what_is_wrong_with_its_choices(visitor, night, query, message):
    assert message in visitor().get(f"/chains/{night.pk}/simulate/?{query}").text


def test_a_version_shows_its_difference_and_can_be_restored(visitor, night):
    change(night, parameters={"DAY": "tomorrow"})
    client = visitor()
    assert "Version 2" in client.get(f"/chains/{night.pk}/versions/").text
    assert "<ins>+  DAY: tomorrow</ins>" in client.get(f"/chains/{night.pk}/versions/2/").text
    submit(client, f"/chains/{night.pk}/versions/1/")
    assert (spec_of(night).parameters, night.versions.count()) == ({"DAY": "today"}, 3)
    assert client.get(f"/chains/{night.pk}/versions/{2**40}/").status_code == 404


@pytest.mark.parametrize(("extension", "beginning"), [("svg", b"<svg"), ("png", b"\x89PNG"), ("dot", b"digraph")])
def test_the_graph_downloads(visitor, night, extension, beginning):
    response = visitor(Role.VIEWER).get(f"/chains/{night.pk}/graph/?as={extension}")
    assert response.content.startswith(beginning)
    assert response["Content-Disposition"] == f'attachment; filename="night.{extension}"'


def test_an_unfinished_chain_has_its_pages(visitor, db):
    chain = define("chain", "DRAFT", enabled=False, rules=[{"condition": "a FAILED", "action": "START b"}])
    assert "Cannot run" in visitor().get(chain.get_absolute_url()).text
    for tail in ("simulate/", "history/", "versions/1/", "edit/", "graph/?as=png"):
        assert visitor().get(f"/chains/{chain.pk}/{tail}").status_code == 200


def test_a_job_of_steps_shows_its_graph(visitor, night):
    of_chain = define("job", "NIGHTLY", action={"chain": "NIGHT"})
    of_list = define("job", "LISTED", action={"steps": [{"step_name": "LOAD", "script": "true"}]})
    for job in (of_chain, of_list):
        assert 'data-node="step:LOAD"' in visitor().get(job.get_absolute_url()).text


def test_a_viewer_changes_nothing_and_an_outsider_sees_nothing(visitor, night):
    viewer, outsider = visitor(Role.VIEWER), visitor(Role.ADMIN, "SALES")
    for tail in ("fix/", "run/", "versions/1/"):
        assert viewer.post(f"/chains/{night.pk}/{tail}").status_code == 403
    for tail in ("", "graph/", "simulate/", "history/", "versions/", "versions/1/", "run/"):
        assert outsider.get(f"/chains/{night.pk}/{tail}").status_code == 404
    assert "NIGHT" not in outsider.get("/chains/").text
