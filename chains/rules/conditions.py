"""The trees of conditions, and when each holds."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from chains.rules.states import COMPLETED, NOT_STARTED, States

TESTS = ("SUCCEEDED", "FAILED", "STOPPED", "COMPLETED")
WIDE_JOIN = 8
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPPOSITES = {"IN": "NOT IN", "NOT IN": "IN", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


@dataclass(frozen=True, slots=True)
class Constant:
    value: bool

    def holds(self, states: States, now: datetime) -> bool:
        return self.value


@dataclass(frozen=True, slots=True)
class Is:
    """`step [NOT] test`, where the test is one of TESTS."""

    step: str
    test: str
    negated: bool = False

    def holds(self, states: States, now: datetime) -> bool:
        state = states.get(self.step, NOT_STARTED).state
        return (state in COMPLETED if self.test == "COMPLETED" else state == self.test) != self.negated


@dataclass(frozen=True, slots=True)
class Code:
    """`step ERROR_CODE comparison values`. = and != are kept as IN and NOT IN."""

    step: str
    comparison: str
    values: tuple[int, ...]

    def holds(self, states: States, now: datetime) -> bool:
        code = states.get(self.step, NOT_STARTED).code
        return code is not None and self.accepts(code)

    def accepts(self, code: int) -> bool:
        if self.comparison in _ORDERINGS:
            return bool(_ORDERINGS[self.comparison](code, self.values[0]))
        return (code in self.values) == (self.comparison == "IN")


@dataclass(frozen=True, slots=True)
class Sql:
    """A part of a SQL-form condition that the other syntax cannot say, such as the time of day."""

    steps: tuple[str, ...]
    uses_clock: bool
    # None is SQL's unknown, which is not true even when negated.
    value: Callable[[States, datetime], Any]
    negated: bool = False

    def holds(self, states: States, now: datetime) -> bool:
        return self.value(states, now) is (not self.negated)


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple[Condition, ...]

    def holds(self, states: States, now: datetime) -> bool:
        # Steps tend to end in the order written, so a wide join is most often settled by its last part.
        if len(self.parts) > WIDE_JOIN and isinstance(last := self.parts[-1], Is) and not last.holds(states, now):
            return False
        for part in self.parts:  # noqa: SIM110 (twice as quick as all(), and a wide join is judged at every hop)
            if not part.holds(states, now):
                return False
        return True


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple[Condition, ...]

    def holds(self, states: States, now: datetime) -> bool:
        for part in self.parts:  # noqa: SIM110
            if part.holds(states, now):
                return True
        return False


Leaf = Constant | Is | Code | Sql
Condition = Leaf | And | Or


def joined(kind: type[And] | type[Or], parts: list[Condition]) -> Condition:
    flat: list[Condition] = []
    for part in parts:
        flat += part.parts if isinstance(part, And | Or) and type(part) is kind else (part,)
    return flat[0] if len(flat) == 1 else kind(tuple(flat))


def negation(condition: Condition) -> Condition:
    """NOT is pushed down to the leaves. As in SQL, a test of a missing error code is not true either way."""
    match condition:
        case And(parts) | Or(parts):
            return joined(Or if isinstance(condition, And) else And, [negation(part) for part in parts])
        case Constant(value):
            return Constant(not value)
        case Code():
            return replace(condition, comparison=_OPPOSITES[condition.comparison])
        case _:
            return replace(condition, negated=not condition.negated)


def leaves(condition: Condition) -> Iterator[Leaf]:
    if isinstance(condition, And | Or):
        for part in condition.parts:
            yield from leaves(part)
    else:
        yield condition


def steps_in(condition: Condition) -> tuple[str, ...]:
    """The steps that it reads, in the order written."""
    found: list[str] = []
    for leaf in leaves(condition):
        if not isinstance(leaf, Constant):
            found += leaf.steps if isinstance(leaf, Sql) else (leaf.step,)
    return tuple(dict.fromkeys(found))


def awaited(condition: Condition) -> frozenset[str]:
    """The steps that must have completed for it to hold."""
    match condition:
        case And(parts):
            return frozenset().union(*map(awaited, parts))
        case Or(parts):
            return frozenset.intersection(*map(awaited, parts))
        case Is(step, negated=False) | Code(step):
            return frozenset({step})
        case _:
            return frozenset()


def early_tests(condition: Condition, completed: frozenset[str] = frozenset()) -> Iterator[Is]:
    """The tests such as `a NOT FAILED` that count before their step completes, and so can turn false again."""
    if isinstance(condition, And | Or):
        completed |= awaited(condition)
        for part in condition.parts:
            yield from early_tests(part, completed)
    elif isinstance(condition, Is) and condition.negated and condition.step not in completed:
        yield condition
