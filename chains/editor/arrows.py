"""What drawing, changing and cutting an arrow does to the rules."""

from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field

from chains.editor.bench import Bench, heads_of, steps_named_by
from chains.editor.rewriting import part_at, with_parts, with_tests, without_steps
from chains.graph.diagram import START, WHOLE, end_node, step_id
from chains.rules import (
    Action,
    And,
    Condition,
    Constant,
    End,
    Is,
    Or,
    Rule,
    Start,
    Stop,
    parse_action,
    steps_in,
    written,
)
from chains.rules.checking.inspecting import completed_and, narrowed
from chains.rules.conditions import joined, leaves
from chains.rules.tokens import RuleError
from chains.rules.writing import action_text, condition_text, has_sql, is_rewritable
from schedulerweb.core.definitions.spec import Spec
from schedulerweb.core.definitions.types import Name
from schedulerweb.core.errors import Invalid, Problem

Join = Literal["all", "any"]
Place = Annotated[str, Field(pattern=r"^0(\.[0-9]{1,6}){0,100}$")]
JOINS: dict[str, type[And] | type[Or]] = {"all": And, "any": Or}
ALWAYS = Constant(True)


class ArrowOf(Spec):
    rule: Name
    place: Place = Field(default=WHOLE, description="0 is the whole condition, and 0.1 its second part.")
    head: str = Field(description="The node that it leads to, such as step:LOAD or end:0.")
    tail: str = Field(default="", description="With it, the arrow is found also after an edit has renumbered it.")

    def found_on(self, bench: Bench) -> Self:
        if not self.tail:
            return self
        if not (arrow := bench.diagram.arrow_between(self.tail, self.head, self.rule, self.place)):
            raise Invalid("That arrow has changed meanwhile, so this was not done.")
        return self.model_copy(update={"rule": arrow.rule, "place": arrow.place})


class AllOrAny(Invalid):
    """A second arrow leads into a node, and the edit does not say how they join."""

    def __init__(self, target: str, old: list[Rule], new: Condition) -> None:
        self.target, self.new = target, condition_text(new)
        self.old = " OR ".join(" ".join(rule.condition_text.split()) for rule in old)
        super().__init__(Problem(f"Another arrow leads to {target}. Say whether it waits for all or any.", ("join",)))


def junction_at(node: str) -> tuple[str, str] | None:
    """Its rule, and its place in the condition."""
    kind, _, rest = node.partition(":")
    rule, _, place = rest.rpartition(":")
    if kind != "junction":
        return None
    return (found := ArrowOf.read({"rule": rule, "place": place, "head": node})).rule, found.place


def action_to(bench: Bench, head: str) -> Action:
    kind, _, name = head.partition(":")
    if kind == "step":
        return Start((bench.step(name).name,))
    if kind != "end":
        raise Invalid.at("head", "An arrow leads to a step or an END, such as step:LOAD or end:0.")
    step = name.removesuffix(".ERROR_CODE")
    try:
        return End(step=bench.step(step).name) if step != name else parse_action(f"END {name}")
    except RuleError as error:
        raise Invalid.at("head", str(error)) from error


def _fails(action: Action) -> bool:
    return isinstance(action, End) and action != End()


def connect(bench: Bench, tail: str, outcome: str, head: str, join: Join | None) -> None:
    if source := junction_at(tail):
        return _extend_action(bench, source[0], action_to(bench, head))
    test = ALWAYS if tail == START else Is(bench.step(tail.removeprefix("step:")).name, outcome)
    if target := junction_at(head):
        return _extend_condition(bench, *target, test)
    if head == tail:
        raise Invalid("A step cannot follow itself.")
    action = action_to(bench, head)
    head = heads_of(action)[0]
    old = [rule for rule in bench.parsed() if head in heads_of(rule.action) and not isinstance(rule.action, Stop)]
    tests = [leaf for rule in old for leaf in leaves(rule.condition)]
    if test in tests:
        raise Invalid("That arrow is there already.")
    # One step has one outcome, and one failure is enough to fail a chain.
    is_plainly_any = test == ALWAYS or _fails(action) or any(steps_in(each) == steps_in(test) for each in tests)
    if old and not join and not is_plainly_any:
        raise AllOrAny(end_node(action).label if isinstance(action, End) else action.steps[0], old, test)
    if old and join == "all" and isinstance(test, Is):
        for rule in old:
            _narrow(bench, bench.rule(bench.alone(rule.name, head)), test)
    elif len(old) == 1 and not is_plainly_any and is_rewritable(old[0]) and not getattr(old[0].action, "delay", None):
        bench.set_condition(bench.alone(old[0].name, head), joined(Or, [old[0].condition, test]))
    else:
        _add(bench, test, action)
    return None


def _narrow(bench: Bench, rule: Rule, test: Is) -> None:
    if is_rewritable(rule):
        bench.set_condition(rule.name, test if rule.condition == ALWAYS else joined(And, [rule.condition, test]))
    elif test.test == "COMPLETED":
        bench.reword(rule.name, condition=completed_and(test.step, rule))
    else:
        in_sql = f":{written(test.step)}.state = '{test.test}'"
        bench.reword(rule.name, condition=narrowed(rule, condition_text(test), in_sql))


def _add(bench: Bench, test: Condition, action: Action) -> None:
    """Steps that start together share a rule, as one would write it."""
    for rule in bench.parsed() if isinstance(action, Start) else ():
        if rule.condition == test and rule.action_text == action_text(Start(rule.action.steps)):
            return _extend_action(bench, rule.name, action)
    bench.add_rule(condition_text(test), action_text(action))
    return None


def _extend_action(bench: Bench, name: str, action: Action) -> None:
    rule = bench.rule(name)
    if heads_of(action)[0] in heads_of(rule.action):
        raise Invalid("That arrow is there already.")
    if isinstance(rule.action, Start) and isinstance(action, Start) and rule.action.delay == action.delay:
        bench.set_action(name, replace(rule.action, steps=(*rule.action.steps, *action.steps)))
    else:
        bench.add_rule(rule.condition_text, action_text(action))


def _extend_condition(bench: Bench, name: str, place: str, test: Condition) -> None:
    rule = bench.rule(name)
    part = part_at(rule, place)
    if isinstance(part, And | Or):
        if test in part.parts:
            raise Invalid("That arrow is there already.")
        bench.set_condition(name, with_parts(rule.condition, {place: joined(type(part), [part, test])}))
    else:
        raise Invalid("An arrow can join an all or an any. For this test, change the rule's text.")


def cut(bench: Bench, arrows: Iterable[ArrowOf]) -> None:
    """All at once, as taking one part out of a condition renumbers the others."""
    by_rule = defaultdict(list)
    for arrow in arrows:
        by_rule[arrow.rule].append(arrow)
    for name, own in by_rule.items():
        rule = bench.rule(name)
        inner = {
            arrow.place: None for arrow in own if arrow.head.startswith("junction:") and part_at(rule, arrow.place)
        }
        bench.remove_heads(name, {arrow.head for arrow in own})
        if name in bench.rules and inner:
            bench.set_condition(name, with_parts(rule.condition, inner))


def insert(bench: Bench, step: str, arrow: ArrowOf) -> None:
    """What led along the arrow now starts the step, and the step leads on."""
    if any(step in steps_named_by(rule) for rule in bench.parsed()):
        raise Invalid(f"{step} has arrows already. Only a step without any can be put into an arrow.")
    arrow = arrow.found_on(bench)
    rule, start = bench.rule(arrow.rule), Start((step,))
    if arrow.head.startswith("junction:"):
        part = part_at(rule, arrow.place)
        # Cleaning up after a failure may fail too, and the failure must still count.
        after = Is(step, "COMPLETED" if _fails(rule.action) else "SUCCEEDED")
        bench.set_condition(rule.name, with_parts(rule.condition, {arrow.place: after}))
        _add(bench, part, start)
        return
    rule = bench.rule(bench.alone(rule.name, arrow.head))
    onward = rule.action
    if isinstance(onward, Start):
        start, onward = replace(start, delay=onward.delay), Start(onward.steps)
    bench.set_action(rule.name, start)
    bench.add_rule(condition_text(Is(step, "COMPLETED" if _fails(onward) else "SUCCEEDED")), action_text(onward))


def remove_steps(bench: Bench, gone: Set[str]) -> None:
    """A rule that cannot be rewritten stays as it is, and the check then points at it."""
    for step in [step for step in bench.steps if step in gone] if bench.steps.keys() - gone else ():
        _bridge(bench, step, gone)
    for step in gone:
        bench.steps.pop(step, None)
    heads = set(map(step_id, gone))
    for rule in bench.parsed():
        if reads := gone & set(steps_in(rule.condition)):
            if is_rewritable(rule):
                bench.set_condition(rule.name, without_steps(rule.condition, gone))
            elif reads == set(steps_in(rule.condition)):
                del bench.rules[rule.name]
        if rule.name in bench.rules:
            bench.remove_heads(rule.name, heads)


def _bridge(bench: Bench, step: str, gone: Set[str]) -> None:
    """Taking a step out of a row closes the gap: what waited for it waits for what started it."""
    rules = list(bench.parsed())
    starters = [rule for rule in rules if isinstance(rule.action, Start) and step in rule.action.steps]
    if len(starters) != 1 or step in (before := set(steps_in((starter := starters[0]).condition))):
        return
    beside = [rule.action for rule in rules if rule.condition == starter.condition]
    siblings = {other for action in beside for other in action.steps} - gone
    # An END that took its condition would cut off the steps that start beside it.
    is_alone = starter.condition != ALWAYS and not siblings and not any(isinstance(each, End) for each in beside)
    done = (Is(step, "SUCCEEDED"), Is(step, "COMPLETED"))
    for rule in rules:
        action = rule.action
        is_loop = step in action.steps or (isinstance(action, Start) and not before.isdisjoint(action.steps))
        if is_loop or not any(leaf in done for leaf in leaves(rule.condition)):
            continue
        leads_on = isinstance(action, Start) or (isinstance(action, End) and is_alone)
        if rule.condition not in done:
            # A join that waits for a sibling waits for what started both already.
            is_needed = starter.condition != ALWAYS and siblings.isdisjoint(steps_in(rule.condition))
            is_possible = is_rewritable(rule) and not has_sql(starter.condition)
            if is_needed and is_possible and (leads_on or isinstance(rule.condition, And)):
                bench.set_condition(rule.name, with_tests(rule.condition, dict.fromkeys(done, starter.condition)))
        elif leads_on:
            bench.reword(rule.name, condition=starter.condition_text)
            if isinstance(action, Start) and isinstance(starter.action, Start):
                bench.set_action(rule.name, replace(action, delay=action.delay + starter.action.delay))
