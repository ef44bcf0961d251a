"""Edits of steps, and of whatever is selected."""

from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from chains.editor import arrows
from chains.editor.arrows import ArrowOf
from chains.editor.bench import Bench, free_name, heads_of, rule_with_names, step_with_names
from chains.editor.edits.base import BaseEdit, Outcome, Spot, label_of
from chains.graph.diagram import START, WHOLE, step_id
from chains.graph.placing import position, room_for_copies
from chains.rules import End, steps_in
from chains.rules.writing import action_text
from chains.spec import StepSpec
from schedulerweb.core.definitions.types import Name
from schedulerweb.core.errors import Invalid


class AddStep(BaseEdit):
    """The first step of a chain follows START."""

    do: Literal["add_step"] = "add_step"
    step: dict[str, Any] = Field(description="As in a chain. Without a name, it is named after what it does.")
    at: Spot | None = None
    after: str = Field(default="", description="A node to draw an arrow from, such as start or step:LOAD.")
    outcome: Outcome = "SUCCEEDED"
    into: ArrowOf | None = None

    def apply(self, bench: Bench) -> str:
        step = StepSpec.read(self.step | {"name": self.step.get("name") or "STEP"})
        if not self.step.get("name"):
            event = step.event and (step.event.event_name or step.event.event_job or step.event.file_watcher)
            wanted = (step.program or step.chain or event or "STEP").rpartition(".")[2]
            step = step.model_copy(update={"name": free_name(wanted, bench.steps)})
        elif step.name in bench.steps:
            raise Invalid.at("name", f"The chain already has a step {step.name}.")
        after = self.after or START * (not bench.steps and not bench.rules)
        bench.steps[step.name], bench.chosen = step, step_id(step.name)
        if self.into:
            arrows.insert(bench, step.name, self.into)
            return f"Insert {step.name}"
        if self.at:
            bench.positions[bench.chosen] = position(*self.at)
        if after:
            arrows.connect(bench, after, self.outcome, bench.chosen, "any")
        return f"Add {step.name}"


class ChangeStep(BaseEdit):
    """Rules and values follow a new name."""

    do: Literal["change_step"] = "change_step"
    step: Name
    fields: dict[str, Any] = Field(description="Only these change; null puts one back to its default.")

    def apply(self, bench: Bench) -> str:
        new = StepSpec.read(bench.step(self.step).data() | self.fields)
        if new.name != self.step and new.name in bench.steps:
            raise Invalid.at("name", f"The chain already has a step {new.name}.")
        bench.steps[self.step] = new
        if new.name == self.step:
            return f"Change {new.name}"
        bench.rename_step(self.step, new.name)
        bench.chosen = step_id(new.name)
        return f"Rename {self.step} to {new.name}"


class Insert(BaseEdit):
    do: Literal["insert"] = "insert"
    step: Name
    into: ArrowOf

    def apply(self, bench: Bench) -> str:
        arrows.insert(bench, bench.step(self.step).name, self.into)
        bench.positions.pop(step_id(self.step), None)
        return f"Insert {self.step}"


class Delete(BaseEdit):
    do: Literal["delete"] = "delete"
    nodes: list[str] = Field(default=[], description="Steps, junctions and ENDs, such as step:LOAD.")
    arrows: list[ArrowOf] = []
    rules: list[Name] = []

    def apply(self, bench: Bench) -> str:
        junctions = [
            ArrowOf(rule=found[0], place=found[1], head=node)
            for node in self.nodes
            if (found := arrows.junction_at(node))
        ]
        whole = {bench.rule(name).name for name in [*self.rules, *(j.rule for j in junctions if j.place == WHOLE)]}
        drawn = [arrow.found_on(bench) for arrow in self.arrows]
        arrows.cut(bench, [arrow for arrow in [*drawn, *junctions] if arrow.rule not in whole])
        ends = {node for node in self.nodes if node.startswith("end:")}
        for rule in bench.parsed():
            if rule.name in whole or ends.intersection(heads_of(rule.action)):
                del bench.rules[rule.name]
        arrows.remove_steps(bench, {node.removeprefix("step:") for node in self.nodes if node.startswith("step:")})
        if [*bench.steps.values(), *bench.rules.values()] == [*bench.original.steps, *bench.original.rules]:
            raise Invalid("There is nothing of that to delete.")
        names = [*map(label_of, self.nodes), *self.rules, *["an arrow"] * len(self.arrows)]
        return f"Delete {names[0] if len(names) == 1 else f'{len(names)} things'}"


class Duplicate(BaseEdit):
    """With the rules that run among these steps."""

    do: Literal["duplicate"] = "duplicate"
    steps: list[Name] = Field(min_length=1)

    def apply(self, bench: Bench) -> str:
        names: dict[str, str] = {}
        for step in list(map(bench.step, dict.fromkeys(self.steps))):
            names[step.name] = free_name(step.name, bench.steps)
            bench.steps[names[step.name]] = step.model_copy(update={"name": names[step.name]})
        for name in names.values():
            bench.steps[name] = step_with_names(bench.steps[name], names)
        for rule in bench.parsed():
            reads, inside = set(steps_in(rule.condition)), tuple(step for step in rule.action.steps if step in names)
            if reads and reads <= names.keys() and inside and not isinstance(rule.action, End):
                own = bench.rules[rule.name].model_copy(
                    update={"action": action_text(replace(rule.action, steps=inside))}
                )
                copy = rule_with_names(own, names)
                bench.add_rule(copy.condition, copy.action, copy.comments)
        if bench.positions:
            places = room_for_copies(bench.diagram, list(map(step_id, names)))
            bench.positions |= zip(map(step_id, names.values()), places, strict=True)
        bench.chosen = step_id(next(iter(names.values())))
        return f"Duplicate {self.steps[0] if len(names) == 1 else f'{len(names)} steps'}"
