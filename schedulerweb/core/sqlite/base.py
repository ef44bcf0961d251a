"""SQLite with a queue for writers.

SQLite's own busy handler sleeps and tries again, so a busy engine can keep the web process out for seconds.
A lock on a side file hands over as soon as a transaction ends, between threads and processes alike.
"""

import fcntl
import os
import re
from io import FileIO
from pathlib import Path
from typing import Any

from django.db.backends.sqlite3 import base, features
from django.db.models.lookups import IContains, IRegex


def _contains_in_any_case(lookup: IContains, compiler: Any, connection: Any) -> Any:
    """SQLite's LIKE, which is far quicker, ignores case only in ASCII."""
    if isinstance(lookup.rhs, str) and not lookup.rhs.isascii():
        return IRegex(lookup.lhs, re.escape(lookup.rhs)).as_sql(compiler, connection)
    return lookup.as_sql(compiler, connection)


IContains.as_sqlite = _contains_in_any_case  # type: ignore[attr-defined]


class DatabaseFeatures(features.DatabaseFeatures):
    # Or Django writes `flag = 1`, which no partial index on `flag` serves. Stored databases and our own SQL have those.
    has_native_boolean_field = True


class DatabaseWrapper(base.DatabaseWrapper):
    features_class = DatabaseFeatures
    _turn: FileIO
    _opened: os.stat_result

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        path = Path(conn_params["database"])
        # Not touch(): closing any descriptor of the database would drop this process's POSIX locks on it.
        if not path.exists():
            path.touch(mode=0o600)
        self._turn = FileIO(os.open(f"{path}.lock", os.O_CREAT | os.O_RDONLY, 0o600))
        self._opened = path.stat()
        return super().get_new_connection(conn_params)

    def is_usable(self) -> bool:
        """A file that has been deleted goes on working, until its last connection closes."""
        path = Path(self.settings_dict["NAME"])
        return path.exists() and os.path.samestat(self._opened, path.stat())

    def _start_transaction_under_autocommit(self) -> None:
        fcntl.flock(self._turn, fcntl.LOCK_EX)
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            fcntl.flock(self._turn, fcntl.LOCK_UN)
            raise

    def _set_autocommit(self, autocommit: bool) -> None:
        """Django calls this as each outermost atomic block ends, by commit or by rollback."""
        super()._set_autocommit(autocommit)  # type: ignore[misc]
        if autocommit:
            fcntl.flock(self._turn, fcntl.LOCK_UN)

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self._turn.close()
