"""A program's arguments: their types, and which value each one gets."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from jobs.actions.base import MAX_VALUE, Argument
from schedulerweb.core.definitions.spec import Spec, field_error
from schedulerweb.core.errors import Invalid
from schedulerweb.core.text import printable

MAX_ARGUMENTS = 255
ArgumentType = Literal["TEXT", "INTEGER", "NUMBER", "BOOLEAN", "DATE", "TIMESTAMP"]
Metadata = Literal[
    "job_name",
    "job_subname",
    "job_owner",
    "job_run_id",
    "job_start",
    "job_scheduled_start",
    "window_start",
    "window_end",
    "event_message",
]
_SQL_TYPES = {
    **dict.fromkeys(["VARCHAR2", "NVARCHAR2", "VARCHAR", "CHAR", "CLOB"], "TEXT"),
    **dict.fromkeys(["INT", "BIGINT", "PLS_INTEGER", "BINARY_INTEGER"], "INTEGER"),
    **dict.fromkeys(["NUMERIC", "DECIMAL", "FLOAT"], "NUMBER"),
    **dict.fromkeys(["TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ"], "TIMESTAMP"),
}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def _number(text: str) -> Decimal:
    if not re.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?", text):
        raise ValueError
    return Decimal(text)


_READERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "INTEGER": (int, "a whole number"),
    "NUMBER": (_number, "a number such as 12.5"),
    "BOOLEAN": (lambda text: _TRUTH[text.lower()], "true or false"),
    "DATE": (date.fromisoformat, "a date such as 2027-03-01"),
    "TIMESTAMP": (datetime.fromisoformat, "a date and time such as 2027-03-01 22:30"),
}


def _as_text(value: Any) -> Any:
    """JSON gives booleans and null as they are."""
    return Argument("", value).text if value is None or isinstance(value, bool) else value


ValueText = Annotated[str, Field(max_length=MAX_VALUE), BeforeValidator(_as_text)]


class ProgramArgument(Spec):
    """Its position is its place in the program's list."""

    name: str = ""
    type: ArgumentType = "TEXT"
    # None: every job must give a value.
    default: ValueText | None = None
    metadata: Metadata | None = None

    @field_validator("name")
    @classmethod
    def _is_an_identifier(cls, name: str) -> str:
        if (name := name.strip()) and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$#]{0,127}", name):
            raise ValueError("An argument's name begins with a letter, and goes on with letters, digits, _, $ and #.")
        return name

    @field_validator("type", mode="before")
    @classmethod
    def _from_sql_type(cls, given: Any) -> str:
        name = " ".join(re.sub(r"\([^()]*\)", " ", str(given)).upper().split())
        return _SQL_TYPES.get(name, name)

    @field_validator("metadata", mode="before")
    @classmethod
    def _in_any_case(cls, given: Any) -> str | None:
        return str(given).lower().replace("scheduled_job_start", "job_scheduled_start") or None

    @model_validator(mode="after")
    def _default_fits(self) -> Self:
        if self.metadata and self.default is not None:
            raise field_error("default", "The scheduler fills in a metadata argument, so it has no default.")
        try:
            self.value_of(self.default or "")
        except ValueError as error:
            raise field_error("default", str(error)) from error
        return self

    def value_of(self, text: str) -> Any:
        """Empty text is NULL for every type but TEXT. Raises ValueError."""
        if len(text) > MAX_VALUE or printable(text) != text:
            raise ValueError(f"This must be text of at most {MAX_VALUE} characters.")
        if self.type == "TEXT":
            return text
        read, expected = _READERS[self.type]
        try:
            return read(text.strip()) if text.strip() else None
        except ValueError, KeyError:
            raise ValueError(f"'{text[:100]}' is not {expected}.") from None

    def from_metadata(self, metadata: Mapping[str, Any]) -> Any:
        value = metadata[str(self.metadata)]
        return value.date() if self.type == "DATE" and isinstance(value, datetime) else value


class Signature:
    """A program's arguments, each under its label: its name, or else its position."""

    def __init__(self, arguments: Sequence[ProgramArgument]) -> None:
        self.arguments = {each.name or str(position): each for position, each in enumerate(arguments, 1)}
        self._labels = {
            key: label for position, label in enumerate(self.arguments, 1) for key in (str(position), label.upper())
        }

    @property
    def settable(self) -> list[str]:
        return [label for label, argument in self.arguments.items() if not argument.metadata]

    def checked(self, given: Mapping[str, str], field: str) -> dict[str, str]:
        """From values by name or position to values by label. Raises Invalid at `field`."""
        values: dict[str, str] = {}
        for key, text in given.items():
            if not (label := self._labels.get(key.strip().upper())):
                known = ", ".join(self.settable) or "none"
                raise Invalid.at(field, f"There is no argument {printable(key)}. The program takes {known}.")
            if metadata := self.arguments[label].metadata:
                raise Invalid.at((field, key), f"The scheduler fills this in with {metadata}, so it cannot be set.")
            if label in values:
                raise Invalid.at((field, key), f"The argument {label} is given twice.")
            try:
                self.arguments[label].value_of(text)
            except ValueError as error:
                raise Invalid.at((field, key), str(error)) from error
            values[label] = text
        return values

    def complete(self, given: Mapping[str, str], field: str) -> dict[str, str]:
        """`checked`, with the defaults. Every argument must then have a value."""
        defaults = {label: each.default for label, each in self.arguments.items() if each.default is not None}
        values = defaults | self.checked(given, field)
        if missing := [label for label in self.settable if label not in values]:
            raise Invalid.at(field, f"There is neither a value nor a default for the argument {', '.join(missing)}.")
        return values

    def bind(self, values: Mapping[str, str], metadata: Mapping[str, Any]) -> list[Argument]:
        return [
            Argument(each.name, each.from_metadata(metadata) if each.metadata else each.value_of(values[label]))
            for label, each in self.arguments.items()
        ]
