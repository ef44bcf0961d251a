"""Writes rows by the thousand. `bulk_create` needs an instance for each, and asks of each value if it is SQL."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models

from schedulerweb.core.batches import in_batches

# Every driver takes their values as they are.
_PLAIN = (models.CharField, models.TextField, models.IntegerField, models.BooleanField)


def insert_rows(model: type[models.Model], rows: Iterable[Mapping[str, Any]], *, replace: bool = False) -> list[Any]:
    """Returns their primary keys, by which `replace` also goes.

    Rows are by attribute, such as `source_id`, and defaults fill the rest. The database gives automatic keys.
    """
    connection, meta = connections[DEFAULT_DB_ALIAS], model._meta
    quoted = connection.ops.quote_name
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = [quoted(str(field.column)) for field in fields]
    head = f"INSERT INTO {quoted(meta.db_table)} ({', '.join(columns)}) VALUES"
    one_row = f"({', '.join(['%s'] * len(fields))})"
    key = quoted(str(meta.pk.column))
    updates = ", ".join(f"{column} = EXCLUDED.{column}" for column in columns if column != key)
    tail = f"ON CONFLICT ({key}) DO UPDATE SET {updates}" if replace else ""

    def values_of(field: models.Field[Any, Any], batch: Iterable[Mapping[str, Any]]) -> list[Any]:
        name = field.attname
        values = [row[name] if name in row else field.get_default() for row in batch]
        if isinstance(field.target_field if isinstance(field, models.ForeignKey) else field, _PLAIN):
            return values
        return [field.get_db_prep_save(value, connection) for value in values]

    keys: list[Any] = []
    for batch in in_batches(rows):
        by_row = zip(*(values_of(field, batch) for field in fields), strict=True)
        with connection.cursor() as cursor:
            statement = f"{head} {', '.join([one_row] * len(batch))} {tail} RETURNING {key}"
            cursor.execute(statement, list(chain.from_iterable(by_row)))
            keys += chain.from_iterable(cursor.fetchall())
    return keys
