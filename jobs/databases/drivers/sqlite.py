import sqlite3
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from jobs.actions.base import ActionFailed
from jobs.databases.binds import Values, with_binds
from jobs.databases.drivers.base import Driver
from jobs.databases.own import NOT_OUR_OWN, is_our_file
from jobs.databases.tokens import leading_words

# SQLite does not notice an interrupt while it waits for a lock. Only the wait to begin has no limit.
BUSY_SECONDS = 30
# Inside a transaction these fail, or like PRAGMA foreign_keys do nothing.
_BEGIN_NO_TRANSACTION = ("PRAGMA", "VACUUM", "ATTACH", "DETACH")


def _storable(value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() and abs(value) < 2**63 else float(value)
    return str(value) if isinstance(value, date | datetime) else value


class Sqlite(Driver):
    scheme = "sqlite+pysqlite"
    errors = (sqlite3.Error, OverflowError)
    version_query = "SELECT 'SQLite ' || sqlite_version(), count(*) FROM sqlite_master"
    _autocommit = _cancelled = False

    def connect(self) -> Any:
        if is_our_file(path := self.spec.database):
            raise ActionFailed(NOT_OUR_OWN)
        # A mistyped path must not become a new, empty database.
        try:
            raw = sqlite3.connect(
                f"{Path(path).as_uri()}?mode=rw", timeout=BUSY_SECONDS, isolation_level=None, uri=True
            )
        except sqlite3.OperationalError as error:
            raise ActionFailed(f"Cannot open {path}. The file must exist; an empty one will do.") from error
        raw.set_authorizer(_authorize)
        return raw

    @classmethod
    def describe(cls, error: Any) -> tuple[str, int]:
        if not (number := getattr(error, "sqlite_errorcode", None)):
            return str(error), 1
        if number == sqlite3.SQLITE_AUTH:
            return "ATTACH takes a plain path in quotes, and never the scheduler's own database.", number
        return f"{error.sqlite_errorname}: {error}", number

    def commit_each_statement(self) -> None:
        self._autocommit = True

    def begin(self) -> None:
        if self._autocommit or self.raw.in_transaction:
            return
        self.raw.execute("PRAGMA busy_timeout = 200")
        while not self.raw.in_transaction:
            try:
                self.raw.execute("BEGIN IMMEDIATE" if self.may_write else "BEGIN")
            except sqlite3.OperationalError as error:
                if self._cancelled or error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
        self.raw.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")

    def run(self, sql: str, values: Values) -> None:
        verb = leading_words(sql, "sqlite")
        if verb == "BEGIN" and not self._autocommit:
            self.begin()
            return
        if verb not in _BEGIN_NO_TRANSACTION:
            self.begin()
        sql, used = with_binds(sql, "sqlite", values, lambda *_: "?")
        with closing(self.raw.execute(sql, [_storable(value) for value in used])) as cursor:
            self.show(cursor)

    def cancel(self) -> None:
        self._cancelled = True
        self.raw.interrupt()


def _authorize(action: int, path: str | None, *_: str | None) -> int:
    """VACUUM INTO attaches too. The path is None when an expression gives it, and a URI can disguise it."""
    is_refused = action == sqlite3.SQLITE_ATTACH and (path is None or path.startswith("file:") or is_our_file(path))
    return sqlite3.SQLITE_DENY if is_refused else sqlite3.SQLITE_OK


DRIVER = Sqlite
