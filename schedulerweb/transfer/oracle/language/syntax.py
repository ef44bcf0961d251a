"""The syntax tree of PL/SQL."""

from dataclasses import dataclass, field
from typing import Literal

from jobs.expressions import Node, Value
from schedulerweb.transfer.oracle.values import Unknown


@dataclass(slots=True)
class Constant:
    value: Value | Unknown


@dataclass(slots=True)
class Reference:
    """A variable or a call. Each part of the path is a name in upper case, or a list of arguments."""

    path: list[str | Arguments]

    @property
    def name(self) -> str:
        return ".".join([part for part in self.path if type(part) is str])

    @property
    def arguments(self) -> Arguments:
        return self.path[-1] if isinstance(self.path[-1], list) else []


@dataclass(slots=True)
class Formula:
    """A tree of `jobs.expressions`, in which :p0, :p1 ... stand for the operands."""

    tree: Node
    operands: dict[str, Expression]
    only_joins: bool = False
    # It cuts a date down to its day, or might.
    truncates: bool = False


Expression = Constant | Reference | Formula
# Each with its name, or with "" if it is positional.
Arguments = list[tuple[str, Expression]]


@dataclass(slots=True)
class Selection:
    # By their names. COUNT(*) is None.
    columns: list[tuple[str, Expression | None]]
    table: str | Expression
    alias: str
    where: Expression | None
    # The texts that the condition names.
    texts: list[str]


@dataclass(slots=True)
class Query:
    """Selections joined by UNION ALL. There are none if it is more than that."""

    selections: list[Selection]


@dataclass(slots=True)
class Statement:
    line: int


@dataclass(slots=True)
class Declare(Statement):
    """A variable, a collection's type or a cursor."""

    name: str
    value: Expression | Query | Literal["type"]


@dataclass(slots=True)
class Block(Statement):
    declarations: list[Statement]
    body: list[Statement]
    # The names of exceptions, and what is done for them.
    handlers: list[tuple[list[str], list[Statement]]]


@dataclass(slots=True)
class Parameter:
    name: str
    default: Expression | None
    is_out: bool


@dataclass(slots=True)
class Subprogram(Statement):
    name: str
    parameters: list[Parameter]
    block: Block


@dataclass(slots=True)
class Package(Statement):
    name: str
    declarations: list[Statement]


@dataclass(slots=True)
class Assign(Statement):
    target: Reference
    value: Expression


@dataclass(slots=True)
class Call(Statement):
    callee: Reference
    reached: bool = False


@dataclass(slots=True)
class If(Statement):
    # ELSE has the condition TRUE.
    branches: list[tuple[Expression, list[Statement]]]


@dataclass(slots=True)
class Loop(Statement):
    label: str
    body: list[Statement]
    variable: str = ""
    condition: Expression | None = None
    # A range with its direction, a query or a cursor.
    over: tuple[Expression, Expression, int] | Query | Reference | None = None


@dataclass(slots=True)
class Jump(Statement):
    word: Literal["EXIT", "CONTINUE", "RETURN", "RAISE"]
    # A loop's label, or an exception.
    name: str = ""
    value: Expression | None = None


@dataclass(slots=True)
class Select(Statement):
    """Also FETCH, RETURNING and whatever else fills variables from the database."""

    query: Query
    into: list[Reference]
    bulk: bool
    reads_clock: bool


@dataclass(slots=True)
class Dynamic(Statement):
    """EXECUTE IMMEDIATE."""

    code: Expression
    using: list[Expression]
    # Whether one of its texts names the scheduler.
    is_relevant: bool


@dataclass(slots=True)
class Broken(Statement):
    message: str
    # The name of the object that it would have changed: "" for none, and None if that cannot be told.
    subject: str | None = ""
    is_reported: bool = False


@dataclass(slots=True)
class Unit:
    """What a client sends to the database at once."""

    statement: Statement
    # Whether its text names one of the scheduler's packages.
    is_relevant: bool = True
    # Its calls that define or change something.
    sites: list[Call] = field(default_factory=list)
    mistakes: list[Broken] = field(default_factory=list)
    # Such as "procedure SETUP", if it only stores code.
    stores: str = ""
    # The objects that a block which could not be read would have changed.
    lost_names: list[str] = field(default_factory=list)
