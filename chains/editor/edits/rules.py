"""Edits of rules, as arrows or as text."""

import re
from dataclasses import replace
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import Field

from chains.editor import arrows
from chains.editor.arrows import JOINS, ArrowOf, Join, Place
from chains.editor.bench import Bench, heads_of
from chains.editor.edits.base import BaseEdit, Outcome, label_of
from chains.editor.rewriting import part_at, with_parts
from chains.graph.diagram import WHOLE, end_node
from chains.rules import And, Code, Condition, End, Is, Or, Start, steps_in
from chains.rules.conditions import joined, leaves
from chains.rules.tokens import MAX_CODE
from chains.rules.writing import action_text, condition_text
from chains.spec import ChainSpec, RuleSpec
from schedulerweb.core.definitions.types import Name
from schedulerweb.core.durations import parse_duration
from schedulerweb.core.errors import Invalid

ErrorCode = Annotated[int, Field(ge=0, le=MAX_CODE)]


class Connect(BaseEdit):
    do: Literal["connect"] = "connect"
    tail: str = Field(description="Such as start or step:LOAD.")
    outcome: Outcome = "SUCCEEDED"
    head: str = Field(description="Such as step:REPORT, end:0 or end:20001.")
    join: Join | None = Field(default=None, description="Needed where another arrow leads to the head.")

    def apply(self, bench: Bench) -> str:
        arrows.connect(bench, self.tail, self.outcome, self.head, self.join)
        return f"Connect {label_of(self.tail)} to {label_of(self.head)}"


class ChangeArrow(BaseEdit, ArrowOf):
    """The rule's other arrows stay as they are."""

    do: Literal["change_arrow"] = "change_arrow"
    outcome: Outcome | Literal["ERROR_CODE"] | None = None
    codes: str = Field(default="", description="For ERROR_CODE, such as 7, 20001.")
    delay: str | None = Field(default=None, description="Such as 5m. Empty for none.")

    def _test(self, old: Condition) -> Condition:
        if not self.outcome:
            return old
        if len(steps := steps_in(old)) != 1:
            raise Invalid.at("outcome", "This arrow does not come from one step. Change the rule's text.")
        if self.outcome != "ERROR_CODE":
            return Is(steps[0], self.outcome)
        if not re.fullmatch(r"([\s,]*-?[0-9]{1,10}(?![0-9]))+[\s,]*", self.codes):
            raise Invalid.at("codes", "Give one error code or several, such as 7, 20001.")
        return Code(steps[0], "IN", tuple(map(int, re.findall("[0-9]+", self.codes))))

    def apply(self, bench: Bench) -> str:
        arrow = self.found_on(bench)
        rule = bench.rule(arrow.rule)
        condition = with_parts(rule.condition, {arrow.place: self._test(part_at(rule, arrow.place))})
        was = getattr(rule.action, "delay", timedelta())
        try:
            delay = was if self.delay is None else parse_duration(self.delay.strip() or "0")
        except ValueError as error:
            raise Invalid.at("delay", str(error)) from error
        if delay != was and (delay.microseconds or not isinstance(rule.action, Start)):
            raise Invalid.at("delay", "Only the start of a step can be delayed, and by whole seconds.")
        if (condition, delay) != (rule.condition, was):
            name = rule.name if self.head.startswith("junction:") else bench.alone(rule.name, self.head)
            bench.set_condition(name, condition)
            if isinstance(action := bench.rule(name).action, Start):
                bench.set_action(name, replace(action, delay=delay))
        return f"Change the arrow to {label_of(self.head)}"


class ChangeJoin(BaseEdit):
    do: Literal["change_join"] = "change_join"
    rule: Name
    place: Place = WHOLE
    join: Join

    def apply(self, bench: Bench) -> str:
        rule = bench.rule(self.rule)
        if not isinstance(part := part_at(rule, self.place), And | Or):
            raise Invalid(f"That part of rule {rule.name} joins nothing.")
        bench.set_condition(
            rule.name, with_parts(rule.condition, {self.place: joined(JOINS[self.join], [*part.parts])})
        )
        return f"Wait for {self.join} in {rule.name}"


class ChangeEnd(BaseEdit):
    """Gives every rule that leads to one END another code."""

    do: Literal["change_end"] = "change_end"
    node: str
    code: ErrorCode

    def apply(self, bench: Bench) -> str:
        new = End(self.code)
        rules = [rule for rule in bench.parsed() if isinstance(rule.action, End) and self.node in heads_of(rule.action)]
        if not rules:
            raise Invalid(f"No rule leads to {label_of(self.node)}.")
        for rule in rules:
            bench.set_action(rule.name, new)
        bench.chosen = end_node(new).id
        if bench.chosen not in bench.diagram.nodes:
            bench.positions.pop(bench.chosen, None)  # A spare END's.
            bench.rename_nodes(lambda node: bench.chosen if node == self.node else node)
        return f"Change {label_of(self.node)} to {action_text(new)}"


class SetRule(BaseEdit):
    """Adds a rule, or puts it in place of the one that it `replaces`. With no condition and no action, drops that."""

    do: Literal["set_rule"] = "set_rule"
    replaces: str = ""
    condition: str = ""
    action: str = ""
    name: str = ""
    comments: str | None = None

    def apply(self, bench: Bench) -> str:
        old = bench.rules[bench.rule(self.replaces.upper()).name] if self.replaces else None
        if old and not self.condition and not self.action:
            del bench.rules[old.name]
            return f"Delete {old.name}"
        kept = dict(old) if old else {"name": bench.free_rule_name()}
        given = self.model_dump(include={"condition", "action", "comments"}, exclude_none=True)
        new = RuleSpec.read(kept | given | {"name": self.name.strip() or kept["name"]})
        if new.name in bench.rules and new.name != kept["name"]:
            raise Invalid.at("name", f"The chain already has a rule {new.name}.")
        rules = (bench.rules | {kept["name"]: new}).values()
        bench.rules = {rule.name: rule for rule in rules}
        before, after = f"junction:{kept['name']}:", f"junction:{new.name}:"
        bench.rename_nodes(lambda node: node.replace(before, after))
        return f"{'Change' if old else 'Add'} {new.name}"


class EndOnFailures(BaseEdit):
    """One rule that fails the chain when a step fails for whose failure no rule waits."""

    do: Literal["end_on_failures"] = "end_on_failures"

    def apply(self, bench: Bench) -> str:
        if not (steps := unhandled_steps(bench.original)):
            raise Invalid("A rule waits for the failure of each step already.")
        bench.add_rule(condition_text(joined(Or, [Is(step, "FAILED") for step in steps])), action_text(End(1)))
        return "End the chain on a failure"


def unhandled_steps(spec: ChainSpec) -> list[str]:
    handled: set[str] = set()
    for rule in spec.rules:
        for leaf in leaves(rule.parsed().condition):
            if not (isinstance(leaf, Is) and leaf.test in ("SUCCEEDED", "STOPPED") and not leaf.negated):
                handled.update(steps_in(leaf))
    return [step.name for step in spec.steps if step.name not in handled and not step.skip]
