"""Field types for specs. Each also accepts the text that a form, a command line or a YAML file gives."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, SecretStr, WithJsonSchema

from schedulerweb.core.durations import parse_duration, write_duration

MAX_NAME_LENGTH = 128
MAX_DURATION = timedelta(days=3660)
_NAME = re.compile(r"[\w$#]([\w$# -]*[\w$#])?")


def normal_name(name: str) -> str:
    name = name.strip().strip('"').upper()
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ValueError(f"A name has 1 to {MAX_NAME_LENGTH} characters.")
    if not _NAME.fullmatch(name):
        raise ValueError("A name is made of letters, digits, _, $ and #, with spaces or hyphens between them.")
    return name


def split_name(name: str, default_namespace: str) -> tuple[str, str]:
    """SALES.NIGHTLY is NIGHTLY in namespace SALES."""
    namespace, dot, rest = name.partition(".")
    return (normal_name(namespace), normal_name(rest)) if dot else (default_namespace, normal_name(name))


def _qualified_name(name: str) -> str:
    return name and ".".join(filter(None, split_name(name, "")))


def _one_line(text: str) -> str:
    if len(text.strip().splitlines()) > 1:
        raise ValueError("This must be a single line.")
    return text.strip()


def _duration(value: Any) -> timedelta:
    duration = value if isinstance(value, timedelta) else parse_duration(str(value))
    if not timedelta(milliseconds=1) <= duration <= MAX_DURATION:
        raise ValueError(f"This must be more than zero, and at most {MAX_DURATION.days} days.")
    return duration


def read_moment(value: Any) -> datetime:
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(f"'{value}' is not a date and time. Write it as 2027-03-01 22:30.") from None
    if not 1900 <= moment.year <= 9000:
        raise ValueError("The year must lie between 1900 and 9000.")
    return moment.replace(microsecond=0)


@dataclass(frozen=True)
class Multiline:
    """Marks text that gets a text area; `code` gets a fixed-width font."""

    code: bool = False


@dataclass(frozen=True)
class Suggestions:
    """Marks text for which a form offers values."""

    values: Callable[[], list[str]]


@dataclass(frozen=True)
class RefersTo:
    """Marks text that names other definitions, of any of these kinds."""

    kinds: tuple[str, ...]

    def names(self, text: str) -> list[str]:
        return [text] if text else []

    def renamed(self, text: str, rename: Callable[[str], str]) -> str:
        return text and rename(text)

    def missing(self, name: str) -> str:
        return f"There is no {self.kinds[0].replace('_', ' ')} named {name}."


@dataclass(frozen=True)
class KeysReferTo(RefersTo):
    """Marks a mapping whose keys name other definitions."""


Name = Annotated[str, AfterValidator(normal_name)]
# A name with or without its namespace, or "" for none. Annotate it with RefersTo.
QualifiedName = Annotated[str, AfterValidator(_qualified_name)]
Line = Annotated[str, Field(max_length=4000), AfterValidator(_one_line)]
# Browsers and Windows editors end lines with CR LF, which breaks scripts.
_UNIX_LINES = AfterValidator(lambda text: text.replace("\r\n", "\n"))
Prose = Annotated[str, Field(max_length=4000), _UNIX_LINES, Multiline()]
Code = Annotated[str, Field(max_length=1_000_000), _UNIX_LINES, Multiline(code=True)]
Moment = Annotated[datetime, BeforeValidator(read_moment)]
Duration = Annotated[
    timedelta,
    BeforeValidator(_duration),
    PlainSerializer(write_duration, return_type=str, when_used="json"),
    WithJsonSchema({"type": ["string", "number"], "examples": ["90s", "2h30m"]}),
]
# Stored encrypted and never given back. None keeps the stored value, and "" removes it. Top-level fields only.
Secret = Annotated[SecretStr | None, Field(exclude=True)]
