"""A temporary table that holds new rows until they go into the target. Making one commits on no database."""

import re
from collections.abc import Sequence
from typing import Any

from jobs.actions.base import ActionFailed
from jobs.databases.binds import Values
from jobs.loads.reading.messages import quoted
from jobs.loads.target import Target

# A load's rows carry where they came from.
POSITION = "schedulerweb_position"
# An Aria or MyISAM key holds at least 1,000 bytes, and a character takes up to four.
_INDEX_CHARACTERS = 224
_NAMES = {"mssql": "#schedulerweb_rows", "oracle": "ora$ptt_schedulerweb_rows"}
_CREATE = {
    "postgresql": "CREATE TEMPORARY TABLE {name} ON COMMIT DROP AS SELECT * FROM ({query}\n) q",
    "mysql": "CREATE TEMPORARY TABLE {name} AS SELECT * FROM ({query}\n) q",
    "sqlite": "CREATE TEMPORARY TABLE {name} AS SELECT * FROM ({query}\n) q",
    "mssql": "SELECT * INTO {name} FROM ({query}\n) q",
    "oracle": "CREATE PRIVATE TEMPORARY TABLE {name} ON COMMIT PRESERVE DEFINITION AS SELECT * FROM ({query}\n) q",
}
_UPDATE = {
    "postgresql": "UPDATE {table} t SET {changes} FROM {name} s WHERE {condition}",
    "sqlite": "UPDATE {table} AS t SET {changes} FROM {name} s WHERE {condition}",
    "mysql": "UPDATE {table} t JOIN {name} s ON {condition} SET {changes}",
    "mssql": "UPDATE t SET {changes} FROM {table} t JOIN {name} s ON {condition}",
    "oracle": "MERGE INTO {table} t USING {name} s ON ({condition}) WHEN MATCHED THEN UPDATE SET {changes}",
}


class Staging:
    def __init__(self, target: Target, query: str, values: Values | None = None) -> None:
        self._target, self.name = target, _NAMES.get(target.dialect, "schedulerweb_rows")
        target.run(_CREATE[target.dialect].format(name=self.name, query=query), values)
        with target.run(f"SELECT * FROM {self.name} WHERE 1 = 0") as empty:
            self.columns = [name for name in empty.keys() if name != POSITION]  # noqa: SIM118

    @classmethod
    def like(cls, target: Target, columns: Sequence[str]) -> Staging:
        # Through an outer join, its columns get the target's types but not its NOT NULL or its counters.
        number = {"mysql": "DECIMAL(19)", "oracle": "NUMBER(19)"}.get(target.dialect, "BIGINT")
        one_row = "SELECT 1 AS n" + " FROM dual" * (target.dialect == "oracle")
        return cls(
            target,
            f"SELECT {target.listed(columns, 't.')}, CAST(0 AS {number}) AS {POSITION}"
            f" FROM ({one_row}) o LEFT JOIN {target.sql_name} t ON 1 = 0 WHERE 1 = 0",
        )

    def index(self, key: Sequence[str]) -> None:
        """Without an index on either side, MariaDB's UPDATE compares every row with every other.

        This commits, so it must come before the first write to the target.
        """
        target = self._target
        if target.dialect != "mysql":
            return
        types = {row.Field: str(row.Type) for row in target.run(f"SHOW COLUMNS FROM {self.name}")}
        most, parts = _INDEX_CHARACTERS // len(key), []
        for name in key:
            text = re.match(r"\w*(?:text|blob)|\w*(?:char|binary)\((\d+)", types[name])
            parts.append(target.quote(name) + f"({most})" * bool(text and int(text[1] or most + 1) > most))
        target.run(f"CREATE INDEX by_key ON {self.name} ({', '.join(parts)})")

    def count(self) -> int:
        return int(self._target.run(f"SELECT count(*) FROM {self.name}").scalar_one())

    def repeated_key(self, key: Sequence[str], also: str = "count(*) AS times") -> tuple[str, Sequence[Any]] | None:
        """A key that several rows have, as text, and what `also` selects about those rows."""
        names = self._target.listed(key)
        query = f"SELECT {names}, {also} FROM {self.name} GROUP BY {names} HAVING count(*) > 1"
        if not (row := self._target.run(self._target.first_rows(query, 1)).first()):
            return None
        return ", ".join(f"{name} {quoted(value)}" for name, value in zip(key, row, strict=False)), row[len(key) :]

    def refuse_empty_key(self, key: Sequence[str]) -> None:
        for name in key:
            query = f"SELECT count(*) FROM {self.name} WHERE {self._target.quote(name)} IS NULL"
            if count := self._target.run(query).scalar_one():
                raise ActionFailed(f"The key {name} is NULL in {count:,} of the query's rows.")

    def insert(self, columns: Sequence[str], rest: str = "") -> int:
        """`columns` are the target's, in the order of ours."""
        target = self._target
        into = f"INSERT INTO {target.sql_name} ({target.listed(columns)})"
        return target.run(f"{into} SELECT {target.listed(self.columns, 's.')} FROM {self.name} s {rest}").rowcount

    def merge(self, columns: Sequence[str], key: Sequence[str], positions: range | None = None) -> int:
        """Gives the number of rows that were new. The key needs no unique index."""
        target = self._target
        pairs = {
            theirs: (target.quote(theirs), target.quote(ours))
            for theirs, ours in zip(columns, self.columns, strict=True)
        }
        same = " AND ".join("t.{} = s.{}".format(*pairs[name]) for name in key)
        within = f" AND s.{POSITION} BETWEEN {positions[0]} AND {positions[-1]}" if positions else ""
        alias = "" if target.dialect in ("postgresql", "sqlite") else "t."
        if changes := ", ".join(alias + "{} = s.{}".format(*pairs[name]) for name in columns if name not in key):
            update = _UPDATE[target.dialect]
            target.run(update.format(table=target.sql_name, name=self.name, changes=changes, condition=same + within))
        unmatched = f"LEFT JOIN {target.sql_name} t ON {same} WHERE t.{target.quote(key[0])} IS NULL{within}"
        return self.insert(columns, unmatched)
