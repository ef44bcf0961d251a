"""The values before and after a change, as lines that people can read."""

import json
from collections.abc import Iterator
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple

from schedulerweb.core.definitions.spec import Spec
from schedulerweb.core.durations import write_duration

_EMPTY: tuple[Any, ...] = (None, "", [], {})


class Line(NamedTuple):
    """A side is None where there was nothing to show."""

    field: str
    within: tuple[str, ...]
    old: str | None
    new: str | None


def lines_of(differences: dict[str, list[Any]]) -> Iterator[Line]:
    for field, (old, new) in differences.items():
        if field == "layout":  # A chain's coordinates tell a reader nothing.
            yield Line(field, (), None, "rearranged")
        else:
            yield from _compared(field, (), old, new)


def _compared(field: str, within: tuple[str, ...], old: Any, new: Any) -> Iterator[Line]:
    before, after = _parts(old), _parts(new)
    if before is None or after is None or not (before or after) or (within and not (before and after)):
        is_dropped = within and new is None
        yield Line(field, within, None if old is None else in_words(old), None if is_dropped else in_words(new))
        return
    for key in after | before:
        if before.get(key) != after.get(key):
            yield from _compared(field, (*within, key), before.get(key), after.get(key))
    if isinstance(new, list) and [key for key in before if key in after] != [key for key in after if key in before]:
        yield Line(field, (*within, "order"), ", ".join(before), ", ".join(after))


def _parts(value: Any) -> dict[str, Any] | None:
    """A mapping's values, or a list's mappings by name or else by place. Other values are compared whole."""
    if value is None or isinstance(value, dict):
        return value or {}
    if not isinstance(value, list) or not all(isinstance(each, dict) for each in value):
        return None
    named = {each.get("name"): each for each in value if isinstance(each.get("name"), str) and each["name"]}
    if len(named) == len(value):
        bare = {name: {key: part for key, part in each.items() if key != "name"} for name, each in named.items()}
        return {name: each or named[name] for name, each in bare.items()}
    return {str(place): each for place, each in enumerate(value, 1)}


def in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value in _EMPTY:
        return "none"
    if isinstance(value, dict):
        usual = _defaults().get(frozenset(value.keys() - {"name"}), {})
        said = {key: part for key, part in value.items() if key not in usual or part not in (None, usual[key])}
        return "; ".join(f"{key}: {_inner(part)}" for key, part in said.items()) or "nothing set"
    return ", ".join(map(_item, value)) if isinstance(value, list) else str(value)


def _inner(value: Any) -> str:
    return f"({in_words(value)})" if isinstance(value, dict) else in_words(value)


def _item(value: Any) -> str:
    """Quoted where it could be taken for two items, or for none."""
    is_unclear = isinstance(value, str) and ("," in value or not value)
    return json.dumps(value, ensure_ascii=False) if is_unclear else _inner(value)


@cache
def _defaults() -> dict[frozenset[str], dict[str, Any]]:
    """A stored step is mostly these. They are found by a spec's set of fields, so users' own mappings show whole."""
    found: dict[frozenset[str], dict[str, Any]] = {}
    specs = [Spec]
    while specs:
        spec = specs.pop()
        specs += spec.__subclasses__()
        own = {name: _stored(field.default) for name, field in spec.model_fields.items() if name != "type"}
        others = found.get(fields := frozenset(spec.model_fields.keys() - {"name"}), own)
        found[fields] = {name: value for name, value in own.items() if name in others and others[name] == value}
    return found


def _stored(default: Any) -> Any:
    return write_duration(default) if isinstance(default, timedelta) else default
