import random
from datetime import UTC, datetime, timedelta
from itertools import combinations
from xml.etree import ElementTree

import pygraphviz
import pytest

from chains.graph import dot, layout
from chains.graph.diagram import StepLook, diagram_of
from chains.graph.export import as_dot, as_png
from chains.graph.folding import MOST_ROWS_CROSSED, fold, rows_of
from chains.graph.gantt import Axis, critical_path
from chains.graph.geometry import Floor, turned
from chains.graph.marks import Mark, Marks
from chains.graph.measures import lines_of
from chains.graph.routing import FAILURES, boxes_under, failure_port
from chains.graph.svg import draw, draw_as_file
from chains.rules import State, StepState
from tests.chains.graph.samples import batch, rule_set, sequence, small, stages, tangle, wide

SVG = "{http://www.w3.org/2000/svg}"
NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)


def diagram(steps, rules):
    return fold(diagram_of(rule_set(steps, rules), {}))


def arrows(drawn):
    return {(drawn.nodes[each.tail].label, each.label, drawn.nodes[each.head].label) for each in drawn.arrows}


@pytest.mark.parametrize(
    ("condition", "action", "expected", "outcome"),
    [
        ("TRUE", "START a", ("START", "", "A"), "always"),
        ("a SUCCEEDED", "END 0", ("A", "succeeded", "END"), "succeeded"),
        (":a.state = 'FAILED'", "END 20001", ("A", "failed", "END 20001"), "failed"),
        ("a STOPPED", "END a.ERROR_CODE", ("A", "stopped", "END A.ERROR_CODE"), "stopped"),
        ("a COMPLETED", "AFTER 00:05:00 START b", ("A", "completed, after 5 min", "B"), "completed"),
        ("a ERROR_CODE NOT IN (1, 2)", "START b", ("A", "code not 1, 2", "B"), "error-code"),
        ("a FAILED OR a STOPPED", "START b", ("A", "failed or stopped", "B"), "failed"),
        ("a SUCCEEDED", "STOP b", ("A", "succeeded, stop", "B"), "stop"),
    ],
)
def test_a_simple_rule_is_one_arrow(condition, action, expected, outcome):
    drawn = diagram(["A", "B"], [(condition, action)])
    assert arrows(drawn) == {expected}
    assert drawn.arrows[0].outcome == outcome


def test_a_compound_condition_keeps_its_brackets():
    assert arrows(diagram("ABCD", [("a SUCCEEDED AND (b FAILED OR c COMPLETED)", "START d")])) == {
        ("A", "succeeded", "all"),
        ("B", "failed", "any"),
        ("C", "completed", "any"),
        ("any", "", "all"),
        ("all", "", "D"),
    }


def test_a_test_of_the_clock_and_an_unknown_step_are_shown():
    drawn = diagram("A", [("TO_CHAR(SYSDATE, 'HH24') > '02'", "START a, gone"), ("FALSE", "END")])
    assert arrows(drawn) == {
        ("START", "", "time test"),
        ("time test", "", "A"),
        ("time test", "", "GONE"),
        ("never", "", "END"),
    }
    assert drawn.nodes["step:GONE"].kind == "unknown"


def test_a_handler_for_many_steps_becomes_a_note_on_each_but_a_wide_join_keeps_its_arrows():
    drawn = diagram(*batch(40))
    assert {note.label for step in batch(40)[0] for note in drawn.nodes[f"step:{step}"].notes} == {"failed → END 1"}
    assert ("from 40 steps", "", "any failed") in arrows(drawn)
    steps = [f"S{number}" for number in range(100)]
    join = diagram(
        steps, [("TRUE", f"START {','.join(steps)}"), (" AND ".join(f"{s} SUCCEEDED" for s in steps), "END")]
    )
    assert len(join.arrows) == 201


def test_neither_junctions_nor_time_tests_draw_lines_across_a_long_chain():
    steps, rules = batch(200)
    late = ":merge_30.state = 'SUCCEEDED' AND TO_CHAR(SYSDATE, 'HH24') > '02'"
    failures = [(" OR ".join(f"{step} FAILED" for step in steps[at : at + 5]), "END 1") for at in range(0, 200, 5)]
    drawn = diagram(steps, [*rules[:-1], *failures, (late, "START merge_31")])
    assert ("START", "", "time test") not in arrows(drawn)
    assert ("from 5 steps", "", "any failed") in arrows(drawn)
    assert [note.label for note in drawn.nodes["step:MERGE_0"].notes] == ["failed → END 1"]
    assert not drawn.nodes["step:MERGE_39"].notes


def test_a_tangle_loses_no_arrow_and_stays_within_the_budget():
    whole, folded = diagram_of(rule_set(*tangle(200)), {}), diagram(*tangle(200))
    lines = [arrow for arrow in folded.arrows if folded.nodes[arrow.tail].kind != "gather"]
    assert len(lines) + sum(len(node.notes) for node in folded.nodes.values()) == len(whole.arrows)
    rows = rows_of(whole)
    assert sum(rows[arrow.head] - rows[arrow.tail] - 1 for arrow in lines) <= MOST_ROWS_CROSSED + len(rows)


@pytest.mark.parametrize("across", [True, False])
def test_an_arrow_leaves_a_step_by_the_handle_for_its_outcome(across):
    drawn = diagram(*small())
    placed = layout.lay_out(drawn, across)
    boxes = dict(zip(drawn.nodes, placed.boxes, strict=True))
    for arrow, route in zip(drawn.arrows, placed.routes, strict=True):
        if arrow.tail.startswith("step:"):
            box, aside = boxes[arrow.tail].turned(across), failure_port(across) * (arrow.outcome in FAILURES)
            assert turned(route.curve[0], across) == pytest.approx((box.right, box.middle[1] + aside), abs=2)


def test_no_arrow_is_lost_among_loops():
    chance, steps = random.Random(1), [f"S{number}" for number in range(10)]
    for _ in range(30):
        tests = [f"{chance.choice(steps)} {chance.choice(['SUCCEEDED', 'FAILED'])}" for _ in range(18)]
        drawn = diagram(steps, [(test, f"START {chance.choice(steps)}") for test in tests])
        assert all(len(layout.lay_out(drawn, across).routes) == len(drawn.arrows) for across in (True, False))


LOOP = ("AB", [("TRUE", "START a"), ("a FAILED", "START a, b"), ("b FAILED", "STOP a"), ("b FAILED", "START a")])


@pytest.mark.parametrize("across", [True, False])
@pytest.mark.parametrize(
    "chain", [small(), batch(40), sequence(12), wide(9), LOOP, ([], []), *map(stages, [*range(7), 41])]
)
def test_boxes_never_overlap_and_each_arrow_ends_at_its_head(chain, across):
    drawn = diagram(*chain)
    placed = layout.lay_out(drawn, across)
    for one, other in combinations(placed.boxes, 2):
        apart = [one.x + one.width <= other.x, other.x + other.width <= one.x]
        assert any([*apart, one.y + one.height <= other.y, other.y + other.height <= one.y])
    boxes, floor = dict(zip(drawn.nodes, placed.boxes, strict=True)), Floor(placed.boxes)
    for arrow, route in zip(drawn.arrows, placed.routes, strict=True):
        box, (x, y) = boxes[arrow.head], route.tip
        assert box.x - 3 <= x <= box.x + box.width + 3
        assert box.y - 3 <= y <= box.y + box.height + 3
        assert bool(route.label) == bool(arrow.label)
        assert boxes[arrow.tail].grown(3).holds(route.curve[0])
        assert boxes_under(route.curve, floor) <= {box, boxes[arrow.tail]}
    assert all(placed.frame.holds(box[:2]) and placed.frame.holds((box.right, box.bottom)) for box in placed.boxes)


@pytest.mark.parametrize("chain", [batch(1000), wide(1000), tangle(400)])
def test_graphviz_gets_few_arrows_at_once_of_a_long_or_wide_chain(chain, monkeypatch):
    given, real = [], dot.run_graphviz
    monkeypatch.setattr(dot, "run_graphviz", lambda text, form: given.append(text.count("->")) or real(text, form))
    drawn = diagram(*chain)
    assert len(layout.lay_out(drawn).routes) == len(drawn.arrows) > 1000
    assert max(given) < 200


@pytest.mark.parametrize("across", [True, False])
def test_a_long_chain_stays_straight_across_its_sections(across):
    drawn = diagram(*batch(200))
    boxes = dict(zip(drawn.nodes, layout.lay_out(drawn, across).boxes, strict=True))
    merges = [turned(boxes[f"step:MERGE_{number}"].middle, across) for number in range(40)]
    assert merges == sorted(merges)
    assert max(aside for _, aside in merges) - min(aside for _, aside in merges) < 3


@pytest.mark.parametrize("across", [True, False])
def test_a_very_wide_fan_keeps_its_order_and_one_label_with_a_rule_for_each_branch(across):
    steps = [f"REGION_{number}" for number in range(40)]
    drawn = diagram(["LOAD", *steps], [("TRUE", "START load"), *(("load SUCCEEDED", f"START {s}") for s in steps)])
    placed = layout.lay_out(drawn, across)
    corners = [box.turned(across)[:2] for box in placed.boxes[2:]]
    assert corners == sorted(corners)
    assert len({route.curve[:5] for route in placed.routes[1:]}) == 1
    assert sum(bool(route.label) for route in placed.routes) == 1


def test_a_wide_fan_shares_one_stem():
    drawn = diagram(*wide(9))
    routes = zip(drawn.arrows, layout.lay_out(drawn).routes, strict=True)
    assert len({route.curve[:5] for arrow, route in routes if arrow.tail == "step:LOAD"}) == 1


def test_a_layout_is_shared_by_chains_of_one_structure():
    one, other = (diagram([name], [("TRUE", f"START {name}")]) for name in "AB")
    assert layout.lay_out(one) is layout.lay_out(other)


@pytest.mark.parametrize("name", ["<B>X</B>", "A'] -> B; } //", "X\\N &AMP; \\", "A:B", "<SCRIPT>", "DONNÉES 東京"])
def test_names_stay_text(name):
    caption = '"]; <i>&lt;\\'
    drawn = diagram_of(rule_set([name], [("TRUE", f'START "{name}"')]), {name: StepLook("program", caption)})
    ours = ElementTree.fromstring(draw_as_file(drawn, name))
    theirs = ElementTree.fromstring(dot.run_graphviz(as_dot(drawn), "svg"))
    for picture in (ours, theirs):
        assert [each.text for each in picture.iter(f"{SVG}text")] == ["START", name, caption]
    assert pygraphviz.AGraph(string=as_dot(drawn)).number_of_nodes() == 2
    assert as_png(drawn).startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["X" * 128, "LOAD_THE_" * 14, "A" * 27 + "__ -." + "B" * 40])
def test_a_long_name_wraps_whole(name):
    assert "".join(lines_of(name)) == name
    assert max(map(len, lines_of(name))) <= 28


def test_a_state_is_an_icon_and_a_word_and_nothing_is_styled_inline():
    svg = draw(diagram(*small()), "Chain", Marks({"LOAD": Mark("FAILED", "3 s", "/runs/7/")}))
    link = ElementTree.fromstring(svg).find(f"{SVG}a")
    assert (link.get("href"), link.get("class")) == ("/runs/7/", "node program step marked bad")
    assert [each.text for each in link.iter(f"{SVG}text")] == ["LOAD", "Failed, 3 s"]
    assert "#graph-circle-x" in [each.get("href") for each in link.iter(f"{SVG}use")]
    assert "style" not in svg


@pytest.mark.parametrize(("word", "through"), [("AND", "SLOW"), ("OR", "QUICK")])
def test_the_critical_path_follows_what_each_step_waited_for(word, through):
    rules = rule_set(
        ["QUICK", "SLOW", "LAST"],
        [("TRUE", "START quick, slow"), (f"quick SUCCEEDED {word} slow SUCCEEDED", "START last")],
    )
    minutes = {"QUICK": (0, 1), "SLOW": (0, 5), "LAST": (5, 9)}
    states = {
        step: StepState(State.SUCCEEDED, 0, *(NOON + timedelta(minutes=each) for each in span))
        for step, span in minutes.items()
    }
    assert critical_path(rules, states, {"QUICK": "R1", "SLOW": "R1", "LAST": "R2"}, NOON) == [through, "LAST"]


def test_the_axis_has_round_ticks():
    axis = Axis(NOON, NOON + timedelta(minutes=20))
    assert axis.ticks == [("0.00%", "0"), ("25.00%", "5 min"), ("50.00%", "10 min"), ("75.00%", "15 min")]
    assert axis.span(NOON + timedelta(minutes=10), NOON + timedelta(minutes=30)) == ("50.00%", "50.00%")
