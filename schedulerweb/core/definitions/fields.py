"""A spec's fields as forms and the command line see them, and their values as text."""

import types
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from functools import cache
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import SecretStr
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from schedulerweb.core.definitions.spec import Spec
from schedulerweb.core.definitions.types import Multiline
from schedulerweb.core.definitions.variants import Variants
from schedulerweb.core.durations import write_duration
from schedulerweb.core.errors import Invalid
lazy from schedulerweb.core.definitions.yaml_text import write_yaml


class Shape(Enum):
    TEXT = auto()
    MULTILINE = auto()
    SECRET = auto()
    FLAG = auto()
    CHOICE = auto()
    MOMENT = auto()
    LIST = auto()
    PAIRS = auto()
    # A list or mapping of specs, written as YAML.
    NESTED = auto()
    # One of several specs, told apart by its `type`.
    VARIANT = auto()


@dataclass(frozen=True)
class SpecField:
    name: str
    info: FieldInfo
    shape: Shape
    annotation: Any

    @property
    def title(self) -> str:
        return self.info.title or self.name.replace("_", " ").capitalize()

    @property
    def choices(self) -> list[str]:
        return [str(choice) for choice in get_args(self.annotation)]

    def marker(self, kind: type[Any]) -> Any:
        return next((each for each in self.info.metadata if isinstance(each, kind)), None)

    def default(self) -> Any:
        return None if self.info.is_required() else self.info.get_default(call_default_factory=True)

    def plain_default(self) -> Any:
        """As it would stand in a spec's `data()`."""
        default = self.default()
        return write_duration(default) if isinstance(default, timedelta) else to_jsonable_python(default)

    def as_text(self, value: Any) -> str:
        """From the value in a spec's `data()`."""
        if value is None:
            return ""
        if self.shape is Shape.LIST:
            return "\n".join(map(str, value))
        if self.shape is Shape.PAIRS:
            return "\n".join(f"{name}={item}" for name, item in value.items())
        if self.shape is Shape.NESTED:
            return write_yaml(value) if value else ""
        return str(value)

    def type_field(self) -> SpecField:
        """For a variant: the choice between its types."""
        info = FieldInfo(default="", description="It can be left out where the other fields tell.")
        return SpecField("type", info, Shape.CHOICE, Literal[tuple(self.marker(Variants).specs)])

    def from_items(self, items: list[str]) -> Any:
        """A list or mapping from its lines, or from a repeated option."""
        return items if self.shape is Shape.LIST else read_pairs(items)


def read_pairs(items: list[str]) -> dict[str, str]:
    if bad := [item for item in items if "=" not in item]:
        raise ValueError(f"Write each as NAME=value; '{bad[0]}' has no =.")
    pairs = {name.strip(): value for name, _, value in (item.partition("=") for item in items)}
    if len(pairs) < len(items):
        raise ValueError("A name is given twice.")
    return pairs


def pairs_in(option: str, items: list[str] | None) -> dict[str, str]:
    """For a repeated option. Raises Invalid."""
    try:
        return read_pairs(items or [])
    except ValueError as error:
        raise Invalid.at(option, str(error)) from error


def _bare(annotation: Any) -> Any:
    origin = get_origin(annotation)
    if origin is Annotated or origin in (Union, types.UnionType):
        return _bare(get_args(annotation)[0])
    return annotation


def _shape(info: FieldInfo, annotation: Any) -> Shape:
    origin = get_origin(annotation)
    if any(isinstance(each, Variants) for each in info.metadata):
        return Shape.VARIANT
    inner = _bare(get_args(annotation)[-1]) if origin in (list, dict) else annotation
    if isinstance(inner, type) and issubclass(inner, Spec):
        return Shape.NESTED
    if any(isinstance(each, Multiline) for each in info.metadata):
        return Shape.MULTILINE
    shapes = {list: Shape.LIST, dict: Shape.PAIRS, Literal: Shape.CHOICE}
    return (shapes | {bool: Shape.FLAG, datetime: Shape.MOMENT, SecretStr: Shape.SECRET}).get(
        origin or annotation, Shape.TEXT
    )


def fields_of(spec: type[Spec]) -> dict[str, SpecField]:
    return dict(_fields_of(spec))


@cache
def _fields_of(spec: type[Spec]) -> dict[str, SpecField]:
    bare = {name: (info, _bare(info.annotation)) for name, info in spec.model_fields.items()}
    return {name: SpecField(name, info, _shape(info, kind), kind) for name, (info, kind) in bare.items()}
