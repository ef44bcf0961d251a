"""What a name means in a running script."""

from dataclasses import dataclass, field
from typing import Any

from schedulerweb.transfer.oracle.language.syntax import Query, Subprogram
from schedulerweb.transfer.oracle.values import Clock, Unknown


@dataclass(eq=False, frozen=True)
class Doubt:
    """Code that runs although only the database could tell whether it should, or how often."""

    line: int
    cause: Unknown


@dataclass(slots=True)
class Variable:
    value: Any
    clock: Clock = Clock.NONE
    # If it was set under one, its value is unknown outside it.
    doubt: Doubt | None = None


@dataclass
class Routine:
    overloads: list[Subprogram]
    scope: Scope
    # A stored procedure that never names the scheduler is the users' own work, and is not run.
    is_relevant: bool = True


class CollectionType:
    """Its name constructs one."""


@dataclass
class Scope:
    """Also a package."""

    outer: Scope | None = None
    names: dict[str, Variable | Routine | Scope | Query | CollectionType] = field(default_factory=dict)

    def find(self, name: str) -> Variable | Routine | Scope | Query | CollectionType | None:
        scope: Scope | None = self
        while scope:
            if name in scope.names:
                return scope.names[name]
            scope = scope.outer
        return None

    def holding(self, name: str, value: Any) -> Scope:
        return Scope(self, {name: Variable(value)})
