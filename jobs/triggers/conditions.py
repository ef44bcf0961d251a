"""Conditions on an event's payload. `jobs.expressions` is imported late, as most installations have none."""

import json
from collections.abc import Collection
from datetime import datetime
from difflib import get_close_matches
from typing import Any

lazy from jobs import expressions
lazy from jobs.expressions import ExpressionError

PREFIXES = ("tab.user_data.", "event.")
_MISSING = object()
_VALUES_SHOWN = 5


def _path(name: str) -> str:
    return next((name.removeprefix(prefix) for prefix in PREFIXES if name.startswith(prefix)), "")


def _names(condition: str) -> list[str]:
    return sorted(expressions.names_in(expressions.parse_condition(condition)))


def readable_condition(condition: str) -> str:
    if condition := condition.strip():
        for name in _names(condition):
            if not _path(name):
                raise ValueError(f"Write a field of the payload as tab.user_data.{name}, and text in single quotes.")
    return condition


def check_fields(condition: str, fields: Collection[str]) -> None:
    """For payloads that we make ourselves, where any other name is a slip that would never match."""
    for path in map(_path, _names(condition) if condition else ()):
        if path not in fields:
            close = get_close_matches(path, fields, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"It has {', '.join(fields)}."
            raise ValueError(f"This event has no field {path}. {hint}")


def _field(payload: Any, path: str) -> Any:
    """Case is ignored, a number picks from a list, and a key may itself hold dots."""
    if not isinstance(payload, dict | list):
        return _MISSING
    items = payload.items() if isinstance(payload, dict) else enumerate(payload)
    keyed = [(str(key).lower(), value) for key, value in items]
    found = [value for key, value in keyed if key == path]
    found = found or [_field(value, path[len(key) + 1 :]) for key, value in keyed if path.startswith(f"{key}.")]
    if len(found := [value for value in found if value is not _MISSING]) > 1:
        raise ExpressionError(f"Several of the payload's fields are named {path}, if case is ignored")
    return found[0] if found else _MISSING


def why_unmet(condition: str, payload: dict[str, Any], at: datetime) -> str:
    """Empty if the payload meets it. Raises ExpressionError if that cannot be told."""
    if not condition:
        return ""
    read: dict[str, Any] = {}

    def value_of(name: str) -> Any:
        if (path := _path(name)) not in read:
            read[path] = _field(payload, path)
        return None if read[path] is _MISSING else read[path]

    if expressions.holds(expressions.parse(condition), value_of, at):
        return ""
    facts = [
        f"{path} is {'missing' if value is _MISSING else json.dumps(value, ensure_ascii=False)[:60]}"
        for path, value in list(read.items())[:_VALUES_SHOWN]
    ]
    return f"The condition was not met{': ' * bool(facts)}{', '.join(facts)}."
