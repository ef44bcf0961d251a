"""What a chain's graph consists of, before it has any geometry."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from chains.layouts import ChainLayout
from chains.rules import Action, And, Code, Condition, Constant, End, Is, Or, Rule, RuleSet, Sql, Start, Stop, steps_in
from chains.rules.conditions import leaves
from schedulerweb.core.durations import roughly

StepKind = Literal["program", "chain", "event", "unknown"]
NodeKind = StepKind | Literal["start", "end", "failure", "junction", "gather"]
# How an arrow is styled.
Outcome = Literal["always", "succeeded", "failed", "stopped", "completed", "error-code", "test", "stop"]

START = "start"
WHOLE = "0"
MOST_LABELS_IN_A_FAN = 3
MOST_CODES_SHOWN = 3
_CONJUNCTIONS = {And: "and", Or: "or"}
_OUTCOMES: dict[str, Outcome] = {
    "SUCCEEDED": "succeeded",
    "FAILED": "failed",
    "STOPPED": "stopped",
    "COMPLETED": "completed",
}


class StepLook(NamedTuple):
    kind: StepKind = "program"
    caption: str = ""


@dataclass(frozen=True, slots=True)
class Arrow:
    tail: str
    head: str
    outcome: Outcome
    label: str
    rule: str
    # The part of the rule's condition that it stands for.
    condition: Condition
    # Of that part: "0" is the whole condition, and "0.1" its second part. Empty where it stands for several.
    place: str = ""


@dataclass(slots=True)
class Node:
    """Its id stays the same as the chain is edited: `step:LOAD`, `end:20001`, `junction:RULE:0`."""

    id: str
    kind: NodeKind
    label: str
    caption: str = ""
    rule: str = ""
    # Arrows that are written at the foot of the step, as lines would bury the graph.
    notes: list[Arrow] = field(default_factory=list)

    @property
    def is_step(self) -> bool:
        return self.id.startswith("step:")


@dataclass(slots=True)
class Diagram:
    rules: RuleSet
    nodes: dict[str, Node] = field(default_factory=dict)
    arrows: list[Arrow] = field(default_factory=list)
    layout: ChainLayout = field(default_factory=ChainLayout)
    # ENDs that no rule leads to yet. The editor shows them, to draw arrows to.
    spares: list[Node] = field(default_factory=list)

    def add(self, node: Node) -> str:
        return self.nodes.setdefault(node.id, node).id

    def arrow_between(self, tail: str, head: str, rule: str, place: str) -> Arrow | None:
        """An edit may have given it another rule or place, so those only choose among several."""
        drawn = [*self.arrows, *(self.nodes[tail].notes if tail in self.nodes else ())]
        between = [arrow for arrow in drawn if (arrow.tail, arrow.head) == (tail, head) and arrow.place]
        return max(between, key=lambda arrow: (arrow.rule == rule, arrow.place == place), default=None)


class _Source(NamedTuple):
    node: str
    outcome: Outcome
    words: str
    condition: Condition
    place: str


def step_id(name: str) -> str:
    return f"step:{name}"


def diagram_of(rules: RuleSet, looks: Mapping[str, StepLook]) -> Diagram:
    diagram = Diagram(rules)
    diagram.add(Node(START, "start", "START"))
    for name in rules.steps:
        look = looks.get(name, StepLook())
        diagram.add(Node(step_id(name), look.kind, name, look.caption))
    for rule in rules.rules:
        _add_rule(diagram, rule)
    return diagram


def _step(diagram: Diagram, name: str) -> str:
    return diagram.add(Node(step_id(name), "unknown", name, "no such step"))


def _heads(diagram: Diagram, action: Action) -> list[str]:
    if not isinstance(action, End):
        return [_step(diagram, name) for name in action.steps]
    return [diagram.add(end_node(action))]


def end_node(action: End) -> Node:
    code = f"{action.step}.ERROR_CODE" if action.step else str(action.code)
    return Node(f"end:{code}", "end", "END") if code == "0" else Node(f"end:{code}", "failure", f"END {code}")


def _add_rule(diagram: Diagram, rule: Rule) -> None:
    source, action = _source(diagram, rule.name, rule.condition, WHOLE), rule.action
    delay = f"after {roughly(action.delay)}" if isinstance(action, Start) and action.delay else ""
    label = ", ".join(filter(None, [source.words, delay, "stop" * isinstance(action, Stop)]))
    outcome = "stop" if isinstance(action, Stop) else source.outcome
    heads = _heads(diagram, action)
    for number, head in enumerate(heads):
        is_labelled = len(heads) <= MOST_LABELS_IN_A_FAN or number == len(heads) // 2
        diagram.arrows.append(Arrow(source.node, head, outcome, label * is_labelled, rule.name, rule.condition, WHOLE))


def _source(diagram: Diagram, rule: str, condition: Condition, place: str) -> _Source:
    """Where the arrow for a condition begins. A compound one gets a junction, with arrows into it."""
    if condition == Constant(True):
        return _Source(START, "always", "", condition, place)
    steps, junction = steps_in(condition), f"junction:{rule}:{place}"
    if len(steps) == 1 and (words := words_for(condition)):
        return _Source(_step(diagram, steps[0]), _outcome(condition), words, condition, place)
    if isinstance(condition, And | Or):
        parts = [_source(diagram, rule, part, f"{place}.{number}") for number, part in enumerate(condition.parts)]
        label = "all" if isinstance(condition, And) else "any"
    elif isinstance(condition, Sql):
        # Within a longer condition the clock needs no arrow from START, which would cross the whole graph.
        tails = [_step(diagram, step) for step in steps] or [START] * (place == WHOLE)
        parts = [_Source(tail, "test", "", condition, place) for tail in tails]
        label = "time test" if condition.uses_clock else "SQL test"
    else:
        parts, label = [], "never"
    # "all succeeded" says it once, in place of a label on every arrow.
    shared = parts[0].words if len({part.words for part in parts}) == 1 else ""
    diagram.add(Node(junction, "junction", f"{label} {shared}".strip(), rule=rule))
    diagram.arrows += [
        Arrow(part.node, junction, part.outcome, "" if shared else part.words, rule, part.condition, part.place)
        for part in parts
    ]
    return _Source(junction, _outcome(condition), "", condition, place)


def words_for(condition: Condition) -> str:
    """A short label for a condition on one step, or nothing if it takes a junction."""
    match condition:
        case Is(_, test, negated):
            return f"{'not ' * negated}{test.lower()}"
        case Code(_, comparison, values):
            codes = ", ".join(map(str, values[:MOST_CODES_SHOWN])) + "…" * (len(values) > MOST_CODES_SHOWN)
            return "code " + {"IN": "", "NOT IN": "not "}.get(comparison, f"{comparison} ") + codes
        case And((Is() | Code() as first, Is() | Code() as second)) | Or(
            (Is() | Code() as first, Is() | Code() as second)
        ):
            return f"{words_for(first)} {_CONJUNCTIONS[type(condition)]} {words_for(second)}"
        case _:
            return ""


def _outcome(condition: Condition) -> Outcome:
    found: set[Outcome] = set()
    for leaf in leaves(condition):
        if isinstance(leaf, Is):
            opposite: Outcome = "failed" if leaf.test == "SUCCEEDED" else "test"
            found.add(opposite if leaf.negated else _OUTCOMES[leaf.test])
        else:
            found.add("error-code" if isinstance(leaf, Code) else "test")
    if isinstance(condition, And) and len(found) > 1:
        found.discard("completed")
    return found.pop() if len(found) == 1 else "failed" if found <= {"failed", "stopped", "error-code"} else "test"
