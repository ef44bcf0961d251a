"""The base of every spec, and the reading of one from plain data."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from difflib import get_close_matches
from functools import cache, partial
from typing import Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from schedulerweb.core.definitions.types import KeysReferTo, Name, Prose, RefersTo, split_name
from schedulerweb.core.errors import FieldPath, Invalid, Problem
from schedulerweb.core.models import DEFAULT_NAMESPACE, SYSTEM_NAMESPACE

Naming = tuple[FieldPath, RefersTo, str]

_PLAIN = (str, int, float, datetime, timedelta)
_STORED = sentinel("_STORED")
# Neither PostgreSQL nor a command line can hold these.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def field_error(field: str, message: str) -> PydanticCustomError:
    """For a validator of the whole spec, to put its message beside one field."""
    return PydanticCustomError("about_field", "{message}", {"field": field, "message": message})


def _is_unstorable(value: Any) -> bool:
    if isinstance(value, str):
        return _UNSTORABLE.search(value) is not None
    if isinstance(value, (dict, list, tuple)):
        return any(map(_is_unstorable, [*value, *value.values()] if isinstance(value, dict) else value))
    return False


@cache
def _defaults(spec: type[Spec]) -> dict[str, Any]:
    return {name: field.default for name, field in spec.model_fields.items()}


@cache
def _always_said(spec: type[Spec]) -> set[str]:
    """A type tells which spec this is, and a default that is worked out may differ on another installation."""
    return {name for name, field in spec.model_fields.items() if name == "type" or field.default_factory}


class Spec(BaseModel):
    # A slot is no part of a spec's value, so pydantic neither compares it nor hands it on to a changed copy.
    __slots__ = ("_references",)
    # Deferred, since apps register their action types after the specs that hold them are defined.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict):
            return data
        if info.context is _STORED:
            defaults = _defaults(cls)
            return {key: value for key, value in data.items() if value is not None and value != defaults.get(key)}
        for key in data.keys() - _defaults(cls):
            close = get_close_matches(str(key).lower(), cls.model_fields, n=1, cutoff=0.6)
            hint = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(cls.model_fields)}."
            raise field_error(str(key), f"There is no such key. {hint}")
        return {key: value for key, value in data.items() if value is not None}

    @field_validator("*")
    @classmethod
    def _storable(cls, value: Any) -> Any:
        if _is_unstorable(value):
            raise ValueError("This holds a NUL or a byte that is not text.")
        return value

    @classmethod
    def read(cls, data: Any) -> Self:
        """Validates users' data, and raises Invalid with a problem for each field."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise Invalid(*map(problem_of, error.errors())) from error

    @classmethod
    def from_stored(cls, data: dict[str, Any]) -> Self:
        """What was validated when it was saved. Most of its fields have their default, and need no second look."""
        return cls.model_validate(data, context=_STORED)

    def data(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def brief(self) -> dict[str, Any]:
        """Without the fields that have their default."""
        data = self.model_dump(mode="json", exclude_defaults=True)
        if unsaid := _always_said(type(self)) - data.keys():
            data |= self.model_dump(mode="json", include=unsaid)
        values = vars(self)
        return {
            name: value.brief() if isinstance(value := values[name], Spec) else data[name]
            for name in ("type", *type(self).model_fields)
            if name in data
        }

    def references(self) -> Sequence[Naming]:
        """Each name of another definition, with the field that holds it. Saving a spec asks for them many times."""
        found: Sequence[Naming] | None = getattr(self, "_references", None)
        if found is None:
            fields = self._referring_fields()
            found = tuple((path, marker, name) for path, marker, text in fields for name in marker.names(text))
            object.__setattr__(self, "_references", found)
        return found

    def with_references(self, rename: Callable[[RefersTo, str], str]) -> Self:
        data = self.data()
        for (*parents, last), marker, text in self._referring_fields():
            holder: Any = data
            for key in parents:
                holder = holder[key]
            renamed = marker.renamed(text, partial(rename, marker))
            if isinstance(marker, KeysReferTo):
                holder[renamed] = holder.pop(last)
            else:
                holder[last] = renamed
        return self.read(data)

    def _referring_fields(self) -> Iterator[Naming]:
        markers = _markers(type(self))
        for name, value in vars(self).items():
            if not value or (isinstance(value, _PLAIN) and name not in markers):
                continue
            marker = markers.get(name)
            for path, item in _items(name, value):
                if isinstance(item, Spec):
                    yield from (((*path, *inner), *rest) for inner, *rest in item._referring_fields())  # type: ignore[misc]
                elif marker:
                    yield path, marker, str(path[-1]) if isinstance(marker, KeysReferTo) else item


@cache
def _markers(spec: type[Spec]) -> dict[str, RefersTo]:
    return {
        name: each for name, field in spec.model_fields.items() for each in field.metadata if isinstance(each, RefersTo)
    }


def _items(name: str, value: Any) -> list[tuple[FieldPath, Any]]:
    if isinstance(value, dict | list):
        return [((name, key), item) for key, item in (value.items() if isinstance(value, dict) else enumerate(value))]
    return [((name,), value)]


def problem_of(error: ErrorDetails | Mapping[str, Any]) -> Problem:
    # A union of action types puts its tag in the path, where users never wrote one.
    location = error["loc"]
    path = tuple(
        part
        for before, part in zip((None, *location), location, strict=False)
        if part != "[key]" and not (before == "action" and str(part).isupper())
    )
    if error["type"] == "about_field":
        path = (*path, error["ctx"]["field"])
    message = "This is required." if error["type"] == "missing" else error["msg"].removeprefix("Value error, ")
    return Problem(message if message.endswith((".", "?", ";")) else f"{message}.", path)


class DefinitionSpec(Spec):
    name: Name = Field(description="Case is ignored.")
    namespace: Name = Field(default=DEFAULT_NAMESPACE, description="Like an Oracle schema: roles are per namespace.")
    comments: Prose = Field(default="", description="What it is for, for whoever reads it in three years.")

    @model_validator(mode="before")
    @classmethod
    def _split_qualified_name(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(data.get("name"), str) and "." in data["name"]:
            try:
                namespace, name = split_name(data["name"], "")
            except ValueError as error:
                raise field_error("name", str(error)) from error
            if str(data.get("namespace") or DEFAULT_NAMESPACE).upper() not in (namespace, DEFAULT_NAMESPACE):
                raise field_error("name", f"The name says namespace {namespace}, but the namespace is another.")
            return data | {"namespace": namespace, "name": name}
        return data

    @property
    def full_name(self) -> str:
        return f"{self.namespace}.{self.name}"

    def given_secrets(self) -> dict[str, str]:
        return {name: value.get_secret_value() for name, value in vars(self).items() if type(value) is SecretStr}

    def changed(self, /, **fields: Any) -> Self:
        """With these fields replaced. A part of an action changes that part, unless it names another type."""
        data = self.data()
        if "." in str(fields.get("name")):
            del data["namespace"]
        old, new = data.get("action"), fields.get("action")
        if old and isinstance(new, dict) and str(new.get("type") or old["type"]).upper() == old["type"]:
            fields["action"] = old | new
        return self.read(data | fields)


class SystemSpec(DefinitionSpec):
    """A definition that belongs to the whole installation."""

    namespace: Name = Field(default=SYSTEM_NAMESPACE, pattern=f"^{SYSTEM_NAMESPACE}$")
