"""A chain taken apart for one edit. Whatever the edit does not touch comes out as it went in, to the letter."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any

from chains.graph.diagram import Diagram, end_node, step_id
from chains.layouts import ChainLayout
from chains.pages.drawing import diagram_for
from chains.rules import Action, Condition, End, Rule, rename_in_action, rename_in_condition, steps_in
from chains.rules.writing import action_text, comments_in, condition_text, is_rewritable
from chains.spec import ChainSpec, RuleSpec, StepSpec
from chains.values import with_source_renamed
from schedulerweb.core.definitions.types import MAX_NAME_LENGTH
from schedulerweb.core.errors import Invalid


def free_name(wanted: str, taken: Collection[str]) -> str:
    numbered = (f"{wanted[: MAX_NAME_LENGTH - 6]}_{number}" for number in count(2))
    return wanted if wanted not in taken else next(name for name in numbered if name not in taken)


def heads_of(action: Action) -> list[str]:
    """The nodes that a rule's arrows lead to."""
    return [end_node(action).id] if isinstance(action, End) else list(map(step_id, action.steps))


def steps_named_by(rule: Rule) -> set[str]:
    return {*steps_in(rule.condition), *rule.action.steps}


def step_with_names(step: StepSpec, names: Mapping[str, str]) -> StepSpec:
    values = {key: with_source_renamed(text, names) for key, text in step.values.items()}
    return step if values == step.values else step.model_copy(update={"values": values})


def rule_with_names(rule: RuleSpec, names: Mapping[str, str]) -> RuleSpec:
    """No new name may be an old one too."""
    condition, action = rule.condition, rule.action
    for old in steps_named_by(rule.parsed()) & names.keys():
        condition, action = rename_in_condition(condition, old, names[old]), rename_in_action(action, old, names[old])
    return rule.model_copy(update={"condition": condition, "action": action})


class Bench:
    def __init__(self, spec: ChainSpec, layout: ChainLayout) -> None:
        self.original = spec
        self.steps = {step.name: step for step in spec.steps}
        self.rules = {rule.name: rule for rule in spec.rules}
        self.direction, self.positions, self.routes = layout.direction, dict(layout.positions), dict(layout.routes)
        self.settings: dict[str, Any] = {}
        # The node that the editor selects afterwards.
        self.chosen = ""

    @cached_property
    def diagram(self) -> Diagram:
        """As it was before the edit."""
        return diagram_for(self.original)

    def spec(self) -> ChainSpec:
        layout = ChainLayout.model_construct(direction=self.direction, positions=self.positions, routes=self.routes)
        parts = {"steps": list(self.steps.values()), "rules": list(self.rules.values())}
        has_layout = self.direction or self.positions
        return ChainSpec.read(dict(self.original) | self.settings | parts | {"layout": layout if has_layout else None})

    def step(self, name: str) -> StepSpec:
        if name not in self.steps:
            raise Invalid(f"The chain has no step {name}.")
        return self.steps[name]

    def rule(self, name: str) -> Rule:
        if name not in self.rules:
            raise Invalid(f"The chain has no rule {name}.")
        return self.rules[name].parsed()

    def parsed(self) -> Iterator[Rule]:
        """Rules may be changed meanwhile."""
        return map(RuleSpec.parsed, list(self.rules.values()))

    def free_rule_name(self) -> str:
        return next(name for number in count(len(self.rules) + 1) if (name := f"RULE_{number}") not in self.rules)

    def add_rule(self, condition: str, action: str, comments: str = "") -> str:
        name = self.free_rule_name()
        self.rules[name] = RuleSpec.read({"name": name, "condition": condition, "action": action, "comments": comments})
        return name

    def reword(self, name: str, **texts: str) -> None:
        self.rules[name] = RuleSpec.read(dict(self.rules[name]) | texts)

    def set_condition(self, name: str, condition: Condition | None) -> None:
        """With none, the rule goes."""
        if condition == (rule := self.rule(name)).condition:
            return
        if not is_rewritable(rule):
            raise Invalid(f"Rule {name} has SQL tests or comments in its condition. Change its text instead.")
        if condition is None:
            del self.rules[name]
        else:
            self.reword(name, condition=condition_text(condition))

    def set_action(self, name: str, action: Action) -> None:
        if not isinstance(action, End) and not action.steps:
            del self.rules[name]
        elif action != (rule := self.rule(name)).action:
            comments = "\n".join(comments_in(rule.action_text))
            self.reword(name, action=f"{action_text(action)} {comments}".strip())

    def remove_heads(self, name: str, heads: Collection[str]) -> None:
        action = self.rule(name).action
        if not isinstance(action, End):
            self.set_action(name, replace(action, steps=tuple(s for s in action.steps if step_id(s) not in heads)))
        elif end_node(action).id in heads:
            del self.rules[name]

    def alone(self, name: str, head: str) -> str:
        """The rule that now has just this one of rule `name`'s arrows."""
        rule = self.rule(name)
        if head not in (heads := heads_of(rule.action)):
            raise Invalid(f"Rule {name} does not lead to {head}.")
        if isinstance(rule.action, End) or len(heads) == 1:
            return name
        self.remove_heads(name, [head])
        action = replace(rule.action, steps=(head.removeprefix("step:"),))
        return self.add_rule(rule.condition_text, action_text(action), self.rules[name].comments)

    def rename_step(self, old: str, new: str) -> None:
        self.steps = {
            new if name == old else name: step_with_names(step, {old: new}) for name, step in self.steps.items()
        }
        self.rules = {name: rule_with_names(rule, {old: new}) for name, rule in self.rules.items()}
        ids = {step_id(old): step_id(new), end_node(End(step=old)).id: end_node(End(step=new)).id}
        self.rename_nodes(lambda node: ids.get(node, node))

    def rename_nodes(self, renamed: Callable[[str], str]) -> None:
        self.positions = {renamed(node): position for node, position in self.positions.items()}
        self.routes = {" > ".join(map(renamed, key.split(" > "))): route for key, route in self.routes.items()}
