"""Edits, as functions from spec to spec."""

import random
from itertools import combinations

import pytest

from chains.editor.applying import diagram_to_edit, edited
from chains.editor.arrows import AllOrAny
from chains.editor.edits import read_edit
from chains.graph.export import as_dot, as_png
from chains.graph.geometry import Floor
from chains.graph.placing import place
from chains.graph.routing import boxes_under
from chains.pages.drawing import diagram_for
from chains.rules import parse_action, parse_condition
from chains.rules.writing import action_text, condition_text
from chains.spec import ChainSpec
from schedulerweb.core.errors import Invalid
from tests.chains.graph.samples import batch
from tests.support.chains import chain_fields, in_turn

TYPED = "a succeeded /* why */ and\n (b failed or not (c error_code in (-7)))"


def chain(*rules, steps="ABCD"):
    return ChainSpec.read({"name": "X"} | chain_fields(dict.fromkeys(steps, "true"), *rules))


def after(spec, *edits, **edit):
    for each in edits or [edit]:
        spec = edited(spec, read_edit(each)).spec
    return spec


def rules_of(spec):
    return [f"{rule.condition} -> {rule.action}" for rule in spec.rules]


def arrow(head, place="0", rule="RULE_1"):
    return {"rule": rule, "place": place, "head": head}


def connect(tail, head, **more):
    return {"do": "connect", "tail": f"step:{tail}", "head": head if ":" in head else f"step:{head}"} | more


JOIN = "junction:RULE_1:0"
FAN = "a SUCCEEDED -> START b, c"
CASES = {
    "a first arrow": ([], connect("A", "B", outcome="FAILED"), ["A FAILED -> START B"]),
    "a fan shares a rule": (["A SUCCEEDED -> START B"], connect("A", "C"), ["A SUCCEEDED -> START B, C"]),
    "all, for one of a fan": (
        [FAN],
        connect("D", "C", join="all"),
        ["a SUCCEEDED -> START B", "A SUCCEEDED AND D SUCCEEDED -> START C"],
    ),
    "all keeps brackets": (
        ["a FAILED OR b FAILED -> START d"],
        connect("C", "D", join="all"),
        ["(A FAILED OR B FAILED) AND C SUCCEEDED -> START d"],
    ),
    "all, in SQL": (
        [":a.duration > INTERVAL '1' HOUR -> START d"],
        connect("C", "D", join="all"),
        [":C.state = 'SUCCEEDED' AND :a.duration > INTERVAL '1' HOUR -> START d"],
    ),
    "any": (["a FAILED -> START d"], connect("C", "D", join="any"), ["A FAILED OR C SUCCEEDED -> START d"]),
    "any takes on no delay": (
        ["a FAILED -> AFTER 00:01:00 START d"],
        connect("C", "D", join="any"),
        ["a FAILED -> AFTER 00:01:00 START d", "C SUCCEEDED -> START D"],
    ),
    "one failure is enough": (
        ["a FAILED -> END 1"],
        connect("B", "end:1", outcome="FAILED"),
        ["a FAILED -> END 1", "B FAILED -> END 1"],
    ),
    "into a junction": (
        ["a FAILED AND b FAILED -> END"],
        connect("C", JOIN),
        ["A FAILED AND B FAILED AND C SUCCEEDED -> END"],
    ),
    "one arrow of a fan changes": (
        [FAN],
        {"do": "change_arrow", "outcome": "ERROR_CODE", "codes": "7 -20001", "delay": "90m"} | arrow("step:C"),
        ["a SUCCEEDED -> START B", "A ERROR_CODE IN (7, 20001) -> AFTER 01:30:00 START C"],
    ),
    "a delay goes": (
        ["a succeeded -> after 00:01:00 start b"],
        {"do": "change_arrow", "delay": ""} | arrow("step:B"),
        ["a succeeded -> START B"],
    ),
    "all becomes any": (
        ["a FAILED AND b FAILED -> END"],
        {"do": "change_join", "rule": "RULE_1", "join": "any"},
        ["A FAILED OR B FAILED -> END"],
    ),
    "an END's code": (["a FAILED -> END 1"], {"do": "change_end", "node": "end:1", "code": "7"}, ["a FAILED -> END 7"]),
    "two parts are cut at once": (
        ["a FAILED AND b FAILED AND c FAILED -> END"],
        {"do": "delete", "arrows": [arrow(JOIN, "0.0"), arrow(JOIN, "0.1")]},
        ["C FAILED -> END"],
    ),
    "a step in an arrow": (
        [FAN],
        {"do": "insert", "step": "d", "into": arrow("step:B")},
        ["a SUCCEEDED -> START C", "a SUCCEEDED -> START D", "D SUCCEEDED -> START B"],
    ),
    "a step before a failing END": (
        ["a FAILED -> END 1"],
        {"do": "insert", "step": "d", "into": arrow("end:1")},
        ["a FAILED -> START D", "D COMPLETED -> END 1"],
    ),
    "a step before a junction": (
        ["a SUCCEEDED AND b SUCCEEDED -> END"],
        {"do": "insert", "step": "d", "into": arrow(JOIN, "0.1")},
        ["A SUCCEEDED AND D SUCCEEDED -> END", "B SUCCEEDED -> START D"],
    ),
    "deleting closes the gap": (
        in_turn(*"abc"),
        {"do": "delete", "nodes": ["step:B"]},
        ["TRUE -> START a", "a SUCCEEDED -> START c", "c SUCCEEDED -> END"],
    ),
    "but cuts off no sibling": (
        [FAN, "b SUCCEEDED -> END"],
        {"do": "delete", "nodes": ["step:B"]},
        ["a SUCCEEDED -> START C"],
    ),
    "also for several, and keeps the delay": (
        ["a SUCCEEDED -> AFTER 01:00:00 START b", "b SUCCEEDED -> START c", "c SUCCEEDED -> START d"],
        {"do": "delete", "nodes": ["step:C", "step:B"]},
        ["a SUCCEEDED -> AFTER 01:00:00 START D"],
    ),
    "also before a join": (
        ["a FAILED -> START b", "b SUCCEEDED AND c SUCCEEDED -> START d", "b COMPLETED OR c FAILED -> END 1"],
        {"do": "delete", "nodes": ["step:B"]},
        ["A FAILED AND C SUCCEEDED -> START d", "A FAILED OR C FAILED -> END 1"],
    ),
    "unless a sibling holds the join back": (
        [FAN, "b SUCCEEDED AND c SUCCEEDED -> START d"],
        {"do": "delete", "nodes": ["step:B"]},
        ["a SUCCEEDED -> START C", "C SUCCEEDED -> START d"],
    ),
    "a whole fan closes up": (
        [FAN, "b SUCCEEDED AND c SUCCEEDED -> START d"],
        {"do": "delete", "nodes": ["step:B", "step:C"]},
        ["A SUCCEEDED -> START d"],
    ),
    "no step comes to follow itself": (
        ["a FAILED -> START b", "b SUCCEEDED -> START a"],
        {"do": "delete", "nodes": ["step:B"]},
        [],
    ),
    "an action keeps its comment": (
        [f"{FAN} -- ask first"],
        {"do": "delete", "nodes": ["step:B"]},
        ["a SUCCEEDED -> START C -- ask first"],
    ),
    "a junction's new arrow takes on no delay": (
        ["a FAILED AND b FAILED -> AFTER 00:01:00 START c"],
        {"do": "connect", "tail": JOIN, "head": "step:D"},
        ["a FAILED AND b FAILED -> AFTER 00:01:00 START c", "a FAILED AND b FAILED -> START D"],
    ),
    "a renumbered arrow is found by its tail": (
        ["b FAILED AND c FAILED AND d FAILED -> END"],
        {"do": "delete", "arrows": [arrow(JOIN, "0.1") | {"tail": "step:B"}]},
        ["C FAILED AND D FAILED -> END"],
    ),
    "a handler goes with its step": (
        ["a FAILED AND b COMPLETED -> START c", "a SUCCEEDED AND b SUCCEEDED -> START d"],
        {"do": "delete", "nodes": ["step:A"]},
        ["B SUCCEEDED -> START d"],
    ),
    "a rename keeps the rest": (
        [f"{TYPED} -> end a.error_code"],
        {"do": "change_step", "step": "a", "fields": {"name": "load eu"}},
        [f'"LOAD EU"{TYPED[1:]} -> end "LOAD EU".error_code'],
    ),
    "copies take their inner rules": (
        [FAN],
        {"do": "duplicate", "steps": ["a", "b"]},
        [FAN, "A_2 SUCCEEDED -> START B_2"],
    ),
    "unhandled failures": (
        ["a FAILED -> END 2", "b COMPLETED -> START c"],
        {"do": "end_on_failures"},
        ["a FAILED -> END 2", "b COMPLETED -> START c", "C FAILED OR D FAILED -> END 1"],
    ),
}


@pytest.mark.parametrize(("rules", "edit", "expected"), CASES.values(), ids=CASES)
def test_an_edit_writes_the_rules_that_it_shows(rules, edit, expected):
    assert rules_of(after(chain(*rules), edit)) == expected


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (connect("A", "A"), "cannot follow itself"),
        (connect("A", "B"), "there already"),
        (connect("A", "GONE"), "no step GONE"),
        (connect("A", "end:x"), "Expected an error code"),
        ({"do": "change_step", "step": "a", "fields": {"name": "b"}}, "already has a step B"),
        ({"do": "change_step", "step": "a", "fields": {"name": "<b>"}}, "made of letters"),
        ({"do": "set_rule", "condition": "a SUCEEDED", "action": "END"}, "character 3.*Did you mean SUCCEEDED"),
        ({"do": "delete", "arrows": [arrow("junction:RULE_2:0", "0.0", "RULE_2")]}, "SQL tests or comments"),
        ({"do": "change_arrow", "outcome": "FAILED"} | arrow("step:B", "0.9"), "no part 0.9"),
        ({"do": "insert", "step": "c", "into": arrow("step:B")}, "has arrows already"),
        ({"do": "move", "to": {"start": [1e99, 0]}}, "less than"),
        ({"do": "delete", "arrows": [arrow("step:B") | {"tail": "step:D"}]}, "changed meanwhile"),
        ({"do": "fly"}, "add_step"),
    ],
)
def test_a_bad_edit_is_refused_with_its_cause(edit, message):
    with pytest.raises(Invalid, match=message):
        after(chain(FAN, f"{TYPED} -> END"), edit)


def test_a_second_arrow_into_a_step_asks():
    with pytest.raises(AllOrAny):
        after(chain(FAN), connect("D", "B"))


def test_values_follow_a_rename():
    values = {"do": "change_step", "step": "b", "fields": {"values": {"1": "${a.rows} $${a.rows} ${a}"}}}
    spec = after(chain(), values, {"do": "change_step", "step": "a", "fields": {"name": "load"}})
    assert spec.steps[1].values == {"1": "${LOAD.rows} $${a.rows} ${a}"}


@pytest.mark.parametrize("text", [TYPED, 'not ("end" stopped or "a b" error_code >= 3) or false', "a not failed"])
def test_a_written_condition_reads_back_the_same(text):
    assert parse_condition(condition_text(parse_condition(text))) == parse_condition(text)


@pytest.mark.parametrize("text", ['after 9999:59:59 start "a b", c', "stop a", "end", "end -3", 'end "end".error_code'])
def test_a_written_action_reads_back_the_same(text):
    assert parse_action(action_text(parse_action(text))) == parse_action(text)


def big():
    steps, rules = batch(20)
    return chain(*(" -> ".join(rule) for rule in rules), steps=steps)


def test_a_move_changes_one_box_and_its_arrows_and_no_rule():
    spec = big()
    moved = after(spec, do="move", to={"step:LOAD_WEST_0": [-400, 50]})
    assert moved.rules == spec.rules
    diagram = diagram_for(moved)
    before, now = place(diagram_for(spec)), place(diagram)
    for node, old, new in zip(diagram.nodes, before.boxes, now.boxes, strict=True):
        assert new[:2] == ((-400, 50) if node == "step:LOAD_WEST_0" else pytest.approx(old[:2], abs=0.5))
    for each, old, new in zip(diagram.arrows, before.routes, now.routes, strict=True):
        is_kept = sum(new.curve, ()) == pytest.approx(sum(old.curve, ()), abs=1)
        assert is_kept == ("step:LOAD_WEST_0" not in (each.tail, each.head))
    assert now.frame.x < -400
    assert 'pos="-325.0,' in as_dot(diagram)
    assert as_png(diagram).startswith(b"\x89PNG")
    assert place(diagram_for(after(moved, do="tidy"))) == before


def test_an_arrow_goes_round_a_box_in_its_way():
    places = {"start": [-200, 8], "step:A": [0, 0], "step:B": [300, 0], "step:C": [600, 0]}
    diagram = diagram_for(after(chain("a FAILED -> START c", steps="ABC"), do="move", to=places))
    layout = place(diagram)
    assert not boxes_under(layout.routes[0].curve, Floor(layout.boxes))


@pytest.mark.parametrize("seed", range(4))
def test_whatever_is_edited_boxes_stay_apart_and_rules_name_real_steps(seed):
    chance, spec, made = random.Random(seed), after(chain(*in_turn(*"abcd")), do="move", to={"start": [-90, -90]}), 0
    for _ in range(40):
        diagram, steps = diagram_to_edit(spec), [step.name for step in spec.steps] or ["A"]
        one, other = chance.choice(steps), chance.choice([*steps, "end:0", "end:1"])
        drawn = [arrow(each.head, each.place, each.rule) for each in diagram.arrows if each.place] or [arrow("end:0")]
        script = {"do": "add_step", "step": {"action": {"script": "true"}}}
        edits = [
            connect(one, other, outcome=chance.choice(["SUCCEEDED", "FAILED"]), join=chance.choice(["all", "any"])),
            script | {"after": f"step:{one}"},
            script | {"into": chance.choice(drawn)},
            {"do": "delete", "nodes": [f"step:{one}"]},
            {"do": "delete", "arrows": [chance.choice(drawn)]},
            {"do": "duplicate", "steps": [one]},
        ]
        try:
            spec, made = after(spec, chance.choice(edits)), made + 1
        except Invalid:
            continue
        diagram = diagram_to_edit(spec)
        assert "unknown" not in {node.kind for node in diagram.nodes.values()}
        assert not any(Floor([a]).overlapping(b) for a, b in combinations(place(diagram).boxes, 2))
    assert made > 25
