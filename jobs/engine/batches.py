"""Sends several SQL statements at once. On PostgreSQL, round trips and planning cost more than the work itself."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from django.db import DEFAULT_DB_ALIAS, connection, connections

Rows = list[tuple[Any, ...]]
_prepared: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()


class Statement(NamedTuple):
    # Values never go into `text`, so there are few different texts, and each is planned once.
    text: str
    values: Sequence[Any] = ()


class _Outbox(threading.local):
    statements: list[Statement] | None = None


_outbox = _Outbox()


def execute(*statements: Statement) -> list[Rows]:
    """In order, on the calling thread's connection. Returns the rows of each."""
    if waiting := _outbox.statements:
        _outbox.statements = []
        return _send([*waiting, *statements])[len(waiting) :]
    return _send(statements) if statements else []


def write(*statements: Statement) -> None:
    """For statements whose rows nobody needs."""
    if _outbox.statements is None:
        execute(*statements)
    else:
        _outbox.statements += statements


@contextmanager
def sharing_trips() -> Iterator[None]:
    """Inside a transaction. In this block a `write` goes out with the next statement, or before the ORM's next."""

    def after_writes(send: Callable[..., Any], *query: Any) -> Any:
        execute()
        return send(*query)

    _outbox.statements = []
    try:
        with connection.execute_wrapper(after_writes):
            yield
        execute()
    finally:
        _outbox.statements = None


def _send(statements: Sequence[Statement]) -> list[Rows]:
    # Each look through `connection`, and on SQLite Django's cursor, takes about as long as a statement.
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor != "postgresql":
        database.ensure_connection()
        database.validate_no_broken_transaction()
        send = database.connection.execute
        with database.wrap_database_errors:
            return [send(text.replace("%s", "?"), values).fetchall() for text, values in statements]
    with database.cursor() as cursor:
        known = _prepared.setdefault(database.connection, set())
        for text in {statement.text for statement in statements} - known:
            cursor.execute(_as_prepared(text)[0])
            known.add(text)
        calls = ";".join(_as_prepared(statement.text)[1] for statement in statements)
        cursor.execute(calls, [value for statement in statements for value in statement.values])
        answers = []
        for _ in statements:
            answers.append(cursor.fetchall() if cursor.rownumber is not None else [])
            cursor.nextset()
        return answers


@cache
def _as_prepared(text: str) -> tuple[str, str]:
    """The statement that prepares it, and the one that calls it."""
    name, count = f"schedulerweb_{sha256(text.encode()).hexdigest()[:16]}", text.count("%s")
    numbered = text % tuple(f"${number + 1}" for number in range(count))
    return f"PREPARE {name} AS {numbered}", f"EXECUTE {name}" + f"({', '.join(['%s'] * count)})" * bool(count)
