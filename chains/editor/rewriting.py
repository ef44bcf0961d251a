"""Takes a rule's condition apart."""

from collections.abc import Callable, Mapping, Set
from datetime import UTC, datetime

from chains.graph.diagram import WHOLE
from chains.rules import SUCCEEDED, And, Code, Condition, Is, Or, Rule
from chains.rules.conditions import joined
from schedulerweb.core.errors import Invalid

_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)


def part_at(rule: Rule, place: str) -> Condition:
    part = rule.condition
    for number in map(int, place.split(".")[1:]):
        if not isinstance(part, And | Or) or number >= len(part.parts):
            raise Invalid(f"The condition of rule {rule.name} has no part {place}.")
        part = part.parts[number]
    return part


def with_parts(condition: Condition, new: Mapping[str, Condition | None], place: str = WHOLE) -> Condition | None:
    """With the parts at these places replaced, or taken out. None if nothing is left."""
    if place in new:
        return new[place]
    if not isinstance(condition, And | Or):
        return condition
    parts = (with_parts(part, new, f"{place}.{number}") for number, part in enumerate(condition.parts))
    left = [part for part in parts if part]
    return joined(type(condition), left) if left else None


def with_tests(condition: Condition, new: Mapping[Is, Condition]) -> Condition:
    """With these tests replaced. A part that would then stand twice in a join stands once."""
    if not isinstance(condition, And | Or):
        return new.get(condition, condition) if isinstance(condition, Is) else condition
    whole = joined(type(condition), [with_tests(part, new) for part in condition.parts])
    return joined(type(whole), list(dict.fromkeys(whole.parts))) if isinstance(whole, And | Or) else whole


def without_steps(condition: Condition, gone: Set[str]) -> Condition | None:
    """None if it would never fire, or only by those steps.

    A join stops waiting for them. But `a FAILED AND b COMPLETED` goes with `a`, or it would fire when all is well.
    """

    def needs_their_trouble(part: Condition) -> bool:
        if isinstance(part, And | Or):
            quantifier: Callable[..., bool] = any if isinstance(part, And) else all
            return quantifier(map(needs_their_trouble, part.parts))
        return isinstance(part, Is | Code) and part.step in gone and not part.holds({part.step: SUCCEEDED}, _ANY_TIME)

    if needs_their_trouble(condition):
        return None
    if not isinstance(condition, And | Or):
        return None if isinstance(condition, Is | Code) and condition.step in gone else condition
    left = [rest for part in condition.parts if (rest := without_steps(part, gone))]
    return joined(type(condition), left) if left else None
