"""The base of every spec, and the reading of one from plain data."""

import re
from collections.abc import Callable, Iterator, Mapping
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

_PLAIN = (str, int, float, datetime, timedelta)
_STORED = sentinel("_STORED")
# Neither PostgreSQL nor a command line can hold these.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def field_error(field: str, message: str) -> PydanticCustomError:
    """For a validator of the whole spec, to put its message beside one field."""
    return PydanticCustomError("about_field", "{message}", {"field": field, "message": message})


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _texts(item)


@cache
def _defaults(spec: type[Spec]) -> dict[str, Any]:
    return {name: field.default for name, field in spec.model_fields.items()}


class Spec(BaseModel):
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
        for key in data.keys() - cls.model_fields.keys():
            close = get_close_matches(str(key).lower(), cls.model_fields, n=1, cutoff=0.6)
            hint = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(cls.model_fields)}."
            raise field_error(str(key), f"There is no such key. {hint}")
        return {key: value for key, value in data.items() if value is not None}

    @field_validator("*")
    @classmethod
    def _storable(cls, value: Any) -> Any:
        if _UNSTORABLE.search(value) if isinstance(value, str) else any(map(_UNSTORABLE.search, _texts(value))):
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
        fields = type(self).model_fields
        for name, value in vars(self).items():
            if name in data and isinstance(value, Spec):
                data[name] = value.brief()
            # A type tells which spec this is, and a default that is worked out may differ on another installation.
            elif name == "type" or fields[name].default_factory:
                data |= self.model_dump(mode="json", include={name})
        return {name: data[name] for name in ("type", *fields) if name in data}

    def references(self) -> Iterator[tuple[FieldPath, RefersTo, str]]:
        """Each name of another definition, with the field that holds it."""
        for path, marker, text in self._referring_fields():
            yield from ((path, marker, name) for name in marker.names(text))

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

    def _referring_fields(self) -> Iterator[tuple[FieldPath, RefersTo, str]]:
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
