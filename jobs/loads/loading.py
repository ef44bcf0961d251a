"""Writes the rows of a data load, and finds the one that a database refuses."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from sqlalchemy.exc import DBAPIError
lazy import psycopg

from jobs.actions.base import ActionFailed
from jobs.loads.filling import Counts, Note, created_if_missing, delete_if_replacing, take_turn
from jobs.loads.reading.messages import Batch, Layout
from jobs.loads.specs import DataLoadSpec
from jobs.loads.staging import POSITION, Staging
from jobs.loads.target import Target

# MySQL's numbers for a wrong value, a missing value, a SIGNAL and a CHECK, which its drivers call operational.
_ROW_ERRORS = {1265, 1292, 1364, 1366, 1644, 3140, 3819, 4025}
_RAISED_BY_TRIGGER = "P0001"
_ROW_BITS = 40


class RowRefused(Exception):
    def __init__(self, place: str, error: DBAPIError) -> None:
        super().__init__(place)
        self.place, self.cause = place, error.orig


def key_columns(target: Target, layout: Layout) -> list[str]:
    return target.matching(target.spec.key, [each.name for each in layout.columns], "No heading gives the key")


def refuse_no_rows(spec: DataLoadSpec) -> None:
    """A failed export often leaves an empty file."""
    if spec.mode == "REPLACE" and not spec.allow_empty:
        raise ActionFailed(f"The source has no rows, and REPLACE would empty {spec.table}. allow_empty permits that.")


def load(target: Target, layout: Layout, batches: Iterable[Batch], note: Note) -> Counts:
    names, key = [column.name for column in layout.columns], key_columns(target, layout)
    with created_if_missing(target, partial(target.create, layout.columns, key), note):
        if others := [column.name for column in target.columns or () if column.name not in names]:
            note(f"The source has no values for {', '.join(others)}. New rows get the table's defaults there.")
        if key:
            return _merge(target, names, key, layout.files, batches)
        take_turn(target)
        counts = Counts(deleted=delete_if_replacing(target))
        for batch in batches:
            counts.inserted += _write(target, target.sql_name, names, batch)
            counts.read += len(batch.rows)
        return counts


def _merge(target: Target, names: list[str], key: list[str], files: list[str], batches: Iterable[Batch]) -> Counts:
    def place(position: int) -> str:
        file, row = divmod(int(position), 1 << _ROW_BITS)
        return f"{files[file]}, row {row}"

    staging, counts, last = Staging.like(target, names), Counts(), 0
    starts = {file: number << _ROW_BITS for number, file in enumerate(files)}
    for batch in batches:
        start = starts[batch.file]
        rows = [(*row, start + number) for row, number in zip(batch.rows, batch.numbers, strict=True)]
        counts.read += _write(target, staging.name, [*names, POSITION], Batch(batch.file, batch.numbers, rows))
        last = rows[-1][-1]
    staging.index(key)
    if repeated := staging.repeated_key(key, f"min({POSITION}) AS low, max({POSITION}) AS high"):
        text, (first, second) = repeated
        raise ActionFailed(f"{place(second)}: The key {text} is also in {place(first)}.")
    take_turn(target)
    counts.inserted = _blaming(target, partial(staging.merge, names, key), range(last + 1), place)
    counts.updated = counts.read - counts.inserted
    return counts


def _write(target: Target, table: str, names: Sequence[str], batch: Batch) -> int:
    def insert(part: range) -> int:
        _insert(target, f"{table} ({target.listed(names)})", batch.rows[part.start : part.stop])
        return len(part)

    return _blaming(target, insert, range(len(batch.rows)), lambda at: f"{batch.file}, row {batch.numbers[at]}")


def _insert(target: Target, into: str, rows: list[tuple[Any, ...]]) -> None:
    if target.dialect == "postgresql":
        _copy(target, into, rows)
        return
    marks = ", ".join(target.placeholder(place + 1) for place in range(len(rows[0])))
    into = into.replace("%", "%%") if target.dialect == "mysql" else into
    target.connection.exec_driver_sql(f"INSERT INTO {into} VALUES ({marks})", rows)


def _copy(target: Target, into: str, rows: list[tuple[Any, ...]]) -> None:
    driver: Any = target.connection.connection.driver_connection
    try:
        with driver.cursor() as cursor, cursor.copy(f"COPY {into} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    except psycopg.Error as error:
        raise DBAPIError.instance(None, None, error, psycopg.Error, dialect=target.connection.dialect) from error


def _blaming(target: Target, write: Callable[[range], int], places: range, describe: Callable[[int], str]) -> int:
    """A database does not say which of many rows it refused, so they are written again by halves."""

    def attempt(part: range) -> int | DBAPIError:
        savepoint = target.connection.begin_nested()
        try:
            written = write(part)
        except DBAPIError as error:
            if not _is_about_a_row(error):
                raise
            savepoint.rollback()
            return error
        savepoint.commit()
        return written

    if isinstance(refusal := attempt(places), int):
        return refusal
    while len(places) > 1:
        first, second = places[: len(places) // 2], places[len(places) // 2 :]
        places = second if isinstance(attempt(first), int) else first
    if isinstance(alone := attempt(places), int):
        raise refusal
    raise RowRefused(describe(places[0]), alone)


def _is_about_a_row(error: DBAPIError) -> bool:
    return (
        type(error).__name__ in ("IntegrityError", "DataError")
        or getattr(error.orig, "sqlstate", None) == _RAISED_BY_TRIGGER
        or next(iter(getattr(error.orig, "args", ())), None) in _ROW_ERRORS
    )
