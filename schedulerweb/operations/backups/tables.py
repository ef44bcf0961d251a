"""Rows out of any model's table and into it, in a form that is the same for SQLite and PostgreSQL."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Field, Model

from schedulerweb.core.database import is_embedded
from schedulerweb.operations.backups.archive import Rows, Table

Conversions = Mapping[str, Callable[[Any], Any]]
_MICROSECOND = timedelta(microseconds=1)
# A chunk of a log may hold a megabyte.
_BATCH, _BATCH_WITH_BYTES = 200, 10


def _time_in_utc(time: datetime) -> str:
    return str(time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time)


# The file has each value as Django stores it in SQLite, but for bytes. Both drivers give and take JSON as text.
_OUT: Conversions = {
    "BinaryField": lambda data: b64encode(data).decode(),
    "DateTimeField": _time_in_utc,
    "DurationField": lambda length: length // _MICROSECOND if isinstance(length, timedelta) else length,
    "UUIDField": lambda value: UUID(str(value)).hex,
    "DateField": str,
    "TimeField": str,
    "DecimalField": str,
}
_INTO_SQLITE: Conversions = {"BinaryField": b64decode}
_INTO_POSTGRESQL: Conversions = {"BinaryField": b64decode, "DurationField": lambda count: count * _MICROSECOND}


def models_after(loader: MigrationLoader, migrations: Iterable[tuple[str, str]]) -> dict[str, type[Model]]:
    """By table, as these migrations left them, which need not be as they are in this release."""
    apps = loader.project_state([key for key in migrations if key in loader.graph.nodes]).apps
    return {
        model._meta.db_table: model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy
    }


def _fields(model: type[Model]) -> dict[str, Field[Any, Any]]:
    return {str(field.column): field for field in model._meta.local_concrete_fields if not field.generated}


def _type_of(field: Any) -> str:
    return _type_of(field.target_field) if field.is_relation else str(field.get_internal_type())


def _converter(fields: Iterable[Field[Any, Any]], conversions: Conversions) -> Callable[[Rows], Rows]:
    wanted = [(index, conversions[kind]) for index, kind in enumerate(map(_type_of, fields)) if kind in conversions]

    def convert(rows: Rows) -> Rows:
        converted = list(map(list, rows))
        for index, conversion in wanted:
            for row in converted:
                if row[index] is not None:
                    row[index] = conversion(row[index])
        return converted

    return convert


def _quoted(*names: str) -> str:
    return ", ".join(map(connection.ops.quote_name, names))


def read_table(model: type[Model]) -> Table:
    name, fields = model._meta.db_table, _fields(model)
    convert = _converter(fields.values(), _OUT)
    size = _BATCH_WITH_BYTES if "BinaryField" in map(_type_of, fields.values()) else _BATCH

    def batches() -> Iterator[Rows]:
        with connection.chunked_cursor() as cursor:
            cursor.execute(f"SELECT {_quoted(*fields)} FROM {_quoted(name)}")
            while rows := cursor.fetchmany(size):
                yield convert(rows)

    return Table(name, list(fields), batches())


def fill_table(model: type[Model], table: Table) -> None:
    known, target = _fields(model), f"{_quoted(table.name)} ({_quoted(*table.columns)})"
    convert = _converter([known[name] for name in table.columns], _INTO_SQLITE if is_embedded() else _INTO_POSTGRESQL)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute(f"DELETE FROM {_quoted(table.name)}")  # A migration may have put rows there.
        if is_embedded():
            for rows in table.batches:
                cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(rows[0]))})", convert(rows))
            return
        # Django's sessions are in UTC, which is how PostgreSQL then reads the times.
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for rows in table.batches:
                for row in convert(rows):
                    copy.write_row(row)
