"""Which of several definitions come first."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from schedulerweb.core.definitions.catalog import Catalog, Key
from schedulerweb.core.definitions.spec import DefinitionSpec


def dependencies_of(spec: DefinitionSpec, catalog: Catalog) -> list[Key]:
    keys = (catalog.resolve(marker.kinds, name, spec.namespace) for _, marker, name in spec.references())
    return list(dict.fromkeys(filter(None, keys)))


def used_first[T](uses: Mapping[T, Iterable[T]]) -> list[T]:
    """The keys, each after those that it uses. Those in or behind a circle come last."""
    sorter: TopologicalSorter[T] = TopologicalSorter(dict.fromkeys(uses, ()))
    for user, used in uses.items():
        sorter.add(user, *(each for each in used if each in uses and each != user))
    with suppress(CycleError):
        sorter.prepare()
    order: list[T] = []
    while ready := sorter.get_ready():
        order += ready
        sorter.done(*ready)
    return list(dict.fromkeys([*order, *uses]))
