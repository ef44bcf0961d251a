"""Keeps a query's list of values short enough for SQLite and for PostgreSQL's planner."""

from collections.abc import Iterable, Iterator
from itertools import batched

QUERY_BATCH = 500


def in_batches[T](items: Iterable[T]) -> Iterator[tuple[T, ...]]:
    return batched(list(items), QUERY_BATCH, strict=False)
