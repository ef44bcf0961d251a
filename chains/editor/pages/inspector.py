"""What is selected, and what the side panel shows of it."""

import json
from dataclasses import dataclass
from typing import Any

from django.http import QueryDict

from chains.editor.bench import heads_of
from chains.editor.pages.forms import settings_form, step_form
from chains.editor.rewriting import part_at
from chains.graph.diagram import START, Arrow, Diagram, Node
from chains.pages.definition import step_rows
from chains.rules import And, Code, Constant, Is, Or, Rule, Start, steps_in
from chains.rules.writing import is_rewritable
from chains.spec import ChainSpec
from schedulerweb.core.access import Actor
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.definitions.yaml_text import write_yaml
from schedulerweb.core.durations import write_duration

MOST_RULES_LISTED = 20


@dataclass(frozen=True)
class Selection:
    """A node, an arrow, or a rule as a whole."""

    node: Node | None = None
    arrow: Arrow | None = None
    rule: str = ""

    def parameters(self) -> dict[str, str]:
        if arrow := self.arrow:
            return {"rule": arrow.rule, "place": arrow.place, "tail": arrow.tail, "head": arrow.head}
        return {"node": self.node.id} if self.node else {"rule": self.rule} if self.rule else {}


def selection_in(diagram: Diagram, view: QueryDict) -> Selection:
    nodes = diagram.nodes | {spare.id: spare for spare in diagram.spares}
    if node := nodes.get(view.get("node", "")):
        return Selection(node, rule=node.rule)
    rule = view.get("rule", "")
    if arrow := diagram.arrow_between(view.get("tail", ""), view.get("head", ""), rule, view.get("place", "")):
        return Selection(arrow=arrow, rule=arrow.rule)
    return Selection(rule=rule if rule in diagram.rules.named else "")


def inspector_context(
    actor: Actor, spec: ChainSpec, diagram: Diagram, selection: Selection, catalog: Catalog
) -> dict[str, Any]:
    context: dict[str, Any] = {"node": selection.node}
    if rule := diagram.rules.named.get(selection.rule):
        context["rule"] = next(each for each in spec.rules if each.name == rule.name)
        context |= _about_arrow(diagram, rule, selection.arrow) if selection.arrow else {}
        context |= _about_junction(rule, selection.node) if selection.node else {}
    elif selection.node:
        context |= _about_node(actor, spec, diagram, selection.node, catalog)
    else:
        context["settings"] = settings_form(actor, spec)
    return context


def _about_arrow(diagram: Diagram, rule: Rule, arrow: Arrow) -> dict[str, Any]:
    test, tail, head = arrow.condition, diagram.nodes[arrow.tail], diagram.nodes[arrow.head]
    is_plain_code = isinstance(test, Code) and test.comparison == "IN"
    delay = rule.action.delay if isinstance(rule.action, Start) and head.is_step else None
    return {
        "arrow": arrow,
        "tail": tail,
        "head": head,
        "has_outcome": tail.is_step and is_rewritable(rule),
        "outcome": test.test if isinstance(test, Is) and not test.negated else "ERROR_CODE" * is_plain_code,
        "codes": ", ".join(map(str, test.values)) if isinstance(test, Code) and is_plain_code else "",
        "delay": None if delay is None else write_duration(delay) * bool(delay),
    }


def _about_junction(rule: Rule, node: Node) -> dict[str, Any]:
    part = part_at(rule, place := node.id.rpartition(":")[2])
    if not isinstance(part, And | Or) or not is_rewritable(rule):
        return {}
    return {"join": "all" if isinstance(part, And) else "any", "place": place}


def _about_node(actor: Actor, spec: ChainSpec, diagram: Diagram, node: Node, catalog: Catalog) -> dict[str, Any]:
    def follows(rule: Rule) -> bool:
        if node.id == START:
            return rule.condition == Constant(True)
        return node.is_step and node.label in steps_in(rule.condition)

    rules = diagram.rules.rules
    context: dict[str, Any] = {
        "leading_here": [rule for rule in rules if node.id in heads_of(rule.action)][:MOST_RULES_LISTED],
        "leading_on": list(filter(follows, rules))[:MOST_RULES_LISTED],
        "code": code if node.id.startswith("end:") and (code := node.id.removeprefix("end:")).isdecimal() else "",
    }
    if step := next((step for step in spec.steps if node.is_step and step.name == node.label), None):
        (row,) = step_rows(actor, spec.model_copy(update={"steps": [step]}), catalog)
        target = row.target and row.target.spec
        context |= {
            "step": row,
            "edit": json.dumps({"do": "change_step", "step": step.name}),
            "form": step_form(actor, spec, step),
            "yaml": write_yaml(step.brief()),
            "takes": target and (target.signature.settable if step.program else list(target.parameters)),
        }
    return context
