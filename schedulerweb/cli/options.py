"""Command-line options made from a spec's fields, so that the two cannot drift apart."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from schedulerweb.core.definitions.fields import Shape, SpecField, fields_of
from schedulerweb.core.definitions.spec import Spec
from schedulerweb.core.definitions.types import read_moment
from schedulerweb.core.definitions.variants import Variants
from schedulerweb.core.errors import Invalid
lazy from schedulerweb.core.definitions.yaml_text import read_yaml_value

_ALIASES = {
    "arguments": ["--argument", "--arg"],
    "environment": ["--env"],
    "time_zone": ["--tz"],
    "enabled": ["--enable"],
}


@dataclass(frozen=True)
class FieldOption:
    field: SpecField
    # The field that holds it, for the fields of an action.
    holder: str = ""
    panel: str | None = None

    @property
    def parameter_name(self) -> str:
        return f"{self.holder}__{self.field.name}"

    def parameter(self) -> Parameter:
        field, flag = self.field, f"--{self.field.name.replace('_', '-')}"
        names, about = [flag, *_ALIASES.get(field.name, [])], field.info.description or f"{field.title}."
        kind: Any = str | None
        metavar = None
        if field.shape is Shape.CHOICE:
            about = f"{about} One of {', '.join(field.choices)}."
        if field.shape is Shape.FLAG:
            kind, names[0] = bool | None, f"{flag}/--no-{flag[2:]}"
        elif field.shape in (Shape.LIST, Shape.PAIRS):
            kind, about = list[str] | None, f"{about} Repeat it for each."
            metavar = "NAME=VALUE" if field.shape is Shape.PAIRS else None
        elif field.shape is Shape.SECRET:
            about = f"{about} - reads it from standard input."
        elif field.shape is Shape.NESTED:
            metavar = "YAML"
        option = typer.Option(*names, help=about, metavar=metavar, rich_help_panel=self.panel, show_default=False)
        return Parameter(self.parameter_name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option])

    def value(self, given: Any) -> Any:
        """Empty text puts a field back to its default."""
        shape = self.field.shape
        if shape is Shape.SECRET:
            return sys.stdin.readline().rstrip("\r\n") if given == "-" else given
        if given in ("", [""]):
            return None if given == "" else self.field.from_items([])
        if shape is Shape.NESTED:
            return read_yaml_value(given)
        try:
            return self.field.from_items(given) if shape in (Shape.LIST, Shape.PAIRS) else given
        except ValueError as error:
            raise Invalid.at(self.field.name, str(error)) from error


def _variant_options(holder: SpecField) -> Iterator[FieldOption]:
    variants = holder.marker(Variants)
    yield FieldOption(holder.type_field(), holder.name, holder.title)
    owners: dict[str, list[tuple[str, SpecField]]] = {}
    for name, spec in variants.specs.items():
        for field in fields_of(spec).values():
            owners.setdefault(field.name, []).append((name, field))
    for name, found in owners.items():
        if name != "type":
            yield FieldOption(found[0][1], holder.name, f"{holder.title}: {', '.join(owner for owner, _ in found)}")


class SpecOptions:
    def __init__(self, spec: type[Spec], leave_out: tuple[str, ...]) -> None:
        self._options: list[FieldOption] = []
        for field in fields_of(spec).values():
            if field.name not in leave_out:
                self._options += _variant_options(field) if field.shape is Shape.VARIANT else [FieldOption(field)]
        # A program's own arguments stand in for those of its action.
        self._options = [each for each in self._options if not (each.holder and each.field.name in spec.model_fields)]

    def added_to(self, command: Callable[..., None]) -> Callable[..., None]:
        """Puts the options in place of the command's `**options`."""
        own = signature(command)
        parameters = [each for each in own.parameters.values() if each.kind is not Parameter.VAR_KEYWORD]
        parameters += [option.parameter() for option in self._options]
        command.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    def data(self, options: dict[str, Any]) -> dict[str, Any]:
        """Only the fields that were given."""
        data: dict[str, Any] = {}
        for option in self._options:
            if (given := options[option.parameter_name]) is not None:
                holder = data.setdefault(option.holder, {}) if option.holder else data
                holder[option.field.name] = option.value(given)
        return data


def read_text(path: Path) -> str:
    try:
        return (sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()).decode("utf-8-sig")
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise Invalid(f"{path}, line {line}: This is not UTF-8 text. Save the file as UTF-8.") from error


def moment_option(name: str, help: str) -> Any:
    def read(text: str) -> datetime:
        try:
            return read_moment(text)
        except ValueError as error:
            raise typer.BadParameter(str(error)) from error

    return typer.Option(name, parser=read, metavar="T", help=help)
