"""The syntax tree. Nodes are frozen and hashable, and equal whatever their place in the text.

Negated forms have no nodes of their own: `a NOT IN (1)` is `Not(In(a, (1,)))`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from .values import Value

_READ_DATES = ("TO_DATE", "TO_TIMESTAMP", "TO_TIMESTAMP_TZ")


@dataclass(frozen=True)
class Node:
    position: int = field(default=0, compare=False, repr=False, kw_only=True)

    def children(self) -> Iterator[Node]:
        for held in vars(self).values():
            yield from (each for each in (held if isinstance(held, tuple) else (held,)) if isinstance(each, Node))


@dataclass(frozen=True)
class Literal(Node):
    value: Value


@dataclass(frozen=True)
class Name(Node):
    """`tab.user_data.size` or `:"LOAD".state`. The parts are in lower case, without quotes or colon."""

    parts: tuple[str, ...]
    bind: bool = False

    @property
    def dotted(self) -> str:
        return ".".join(self.parts)


@dataclass(frozen=True)
class Clock(Node):
    """SYSDATE, or SYSTIMESTAMP if it is `zoned`."""

    zoned: bool


@dataclass(frozen=True)
class And(Node):
    operands: tuple[Node, ...]


@dataclass(frozen=True)
class Or(Node):
    operands: tuple[Node, ...]


@dataclass(frozen=True)
class Not(Node):
    operand: Node


@dataclass(frozen=True)
class Comparison(Node):
    # One of = <> < <= > >=
    operator: str
    left: Node
    right: Node


@dataclass(frozen=True)
class IsNull(Node):
    operand: Node


@dataclass(frozen=True)
class In(Node):
    operand: Node
    choices: tuple[Node, ...]


@dataclass(frozen=True)
class Between(Node):
    operand: Node
    low: Node
    high: Node


@dataclass(frozen=True)
class Like(Node):
    operand: Node
    pattern: Node
    escape: Node | None = None


@dataclass(frozen=True)
class Operation(Node):
    # One of + - * /
    operator: str
    left: Node
    right: Node


@dataclass(frozen=True)
class Call(Node):
    """The function's name is in upper case. `EXTRACT(HOUR FROM x)` has the arguments 'HOUR' and x. || is CONCAT."""

    function: str
    arguments: tuple[Node, ...]


@dataclass(frozen=True)
class Case(Node):
    conditions: tuple[Node, ...]
    results: tuple[Node, ...]
    otherwise: Node


def walk(tree: Node) -> Iterator[Node]:
    """Every node, parents first, from left to right."""
    pending = [tree]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(list(node.children())))


def names_in(tree: Node) -> frozenset[str]:
    """The dotted names that `evaluate` may ask for."""
    return frozenset(node.dotted for node in walk(tree) if isinstance(node, Name))


def uses_clock(tree: Node) -> bool:
    """Whether the result can change as time passes."""
    return any(
        isinstance(node, Clock) or (isinstance(node, Call) and node.function in _READ_DATES and _omits_year(node))
        for node in walk(tree)
    )


def _omits_year(to_date: Call) -> bool:
    # TO_DATE takes a missing year and month from today.
    return any(not (isinstance(each, Literal) and "YYYY" in str(each.value).upper()) for each in to_date.arguments[1:2])
