from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from jobs.models import Status
from schedulerweb.core.definitions.spec import Spec
from schedulerweb.core.definitions.variants import Variants
from schedulerweb.core.errors import Invalid
from schedulerweb.core.models import Role
from schedulerweb.core.text import printable

if TYPE_CHECKING:
    from jobs.engine.execution import Execution
    from schedulerweb.core.definitions.catalog import Catalog

# Linux holds at most 128 KiB in one argument or variable, and a character takes up to four bytes.
MAX_VALUE = 32_000


@dataclass(frozen=True)
class Outcome:
    status: str = Status.SUCCEEDED
    error_code: int = 0
    error: str = ""
    with_errors: bool = False
    end_reason: str = ""
    held_by: str = ""
    # The run goes on without its worker, from this call, which is made in a transaction that holds the job's lock.
    hand_over: Callable[[], None] | None = None

    @classmethod
    def failed(cls, error: str, error_code: int = 1) -> Self:
        return cls(Status.FAILED, error_code, error)


class ActionFailed(Exception):
    """Fails the run with this message."""

    def __init__(self, message: str, error_code: int = 1) -> None:
        super().__init__(message)
        self.error_code = error_code


class Held(Exception):
    """Before any work is done: puts the run back, to wait until the Hold with this key is released."""

    def __init__(self, key: str) -> None:
        self.key = key


@dataclass(frozen=True)
class Argument:
    """It reaches the work as a value: never pasted into a command or a statement."""

    name: str  # empty if it only has a position
    value: str | int | Decimal | bool | date | datetime | None

    @property
    def text(self) -> str:
        if isinstance(self.value, bool):
            return str(self.value).lower()
        return self.value.isoformat() if isinstance(self.value, date) else "" if self.value is None else str(self.value)


class Action(Spec):
    label: ClassVar[str]
    # A form shows these fields at once, and folds the others.
    common_fields: ClassVar[tuple[str, ...]]
    role_to_override: ClassVar[Role] = Role.OPERATOR
    # Its work is done by steps, each with a run of its own.
    has_steps: ClassVar[bool] = False

    type: str

    def resolved(self, catalog: Catalog, namespace: str) -> Self:
        """For the job's snapshot: with whatever must be fixed when the run is created, such as a program's text."""
        return self

    def check(self, catalog: Catalog, namespace: str) -> None:
        """Raises Invalid for what depends on other definitions. A problem's field is one of this action's."""

    def argument_names(self) -> list[str]:
        """What a single run may override: a name, or else a position counted from 1."""
        return [str(position + 1) for position in range(len(getattr(self, "arguments", ())))]

    def code_arguments(self, catalog: Catalog, namespace: str) -> set[str]:
        """Those whose text reaches an executable, which may run it, as sh -c does. Only an editor overrides them."""
        return set()

    def checked_overrides(self, given: Mapping[str, str]) -> dict[str, str]:
        """Raises Invalid, or gives them as `bound_arguments` will find them."""
        known = self.argument_names()
        for name, value in given.items():
            if name not in known:
                raise Invalid.at("arguments", f"There is no argument {name}. It has {', '.join(known) or 'none'}.")
            if len(value) > MAX_VALUE or printable(value) != value:
                raise Invalid.at(("arguments", name), f"This must be text of at most {MAX_VALUE} characters.")
        return dict(given)

    def bound_arguments(self, execution: Execution) -> list[Argument]:
        """For `execution.arguments`. Most types have a list of text named `arguments`."""
        overrides = execution.parameters.get("arguments", {})
        given = zip(self.argument_names(), getattr(self, "arguments", ()), strict=True)
        return [Argument("", overrides.get(position, value)) for position, value in given]

    @property
    def summary(self) -> str:
        """Oracle's job_action."""
        raise NotImplementedError

    def execute(self, execution: Execution) -> Outcome:
        """Does the work in a worker's slot, which may only wait: on a child process, a database or a request."""
        raise NotImplementedError


def check_action(action: Action, catalog: Catalog, namespace: str) -> None:
    try:
        action.check(catalog, namespace)
    except Invalid as error:
        raise Invalid(*(replace(problem, field=("action", *problem.field)) for problem in error.problems)) from error


ACTIONS = Variants()
AnyAction = Annotated[Action, ACTIONS]
