"""Definitions that are saved although something that they need is not there."""

from collections.abc import Iterator, Sequence, Set
from typing import Any

from jobs.databases.action import defaults_of
from schedulerweb.core.access import Actor
from schedulerweb.core.batches import in_batches
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.definitions.kinds import KINDS, kind_of
from schedulerweb.core.definitions.plans import Change
from schedulerweb.core.definitions.spec import DefinitionSpec, Spec
from schedulerweb.core.definitions.types import split_name
from schedulerweb.core.errors import FieldPath, Problem
from schedulerweb.core.models import SYSTEM_NAMESPACE, Definition
from schedulerweb.transfer.models import Lack


def missing_names(actor: Actor, spec: DefinitionSpec, catalog: Catalog) -> list[Problem]:
    """Only those that the actor could use if they were there, since whoever creates them later is not asked."""
    if spec.namespace == SYSTEM_NAMESPACE and not kind_of(spec).is_system and hasattr(spec, "enabled"):
        return []
    return [
        Problem(marker.missing(name), path)
        for path, marker, name in spec.references()
        if not catalog.resolve(marker.kinds, name, spec.namespace)
        and all(actor.may(KINDS[kind].role_to_use, split_name(name, spec.namespace)[0]) for kind in marker.kinds)
    ]


def parts_of(spec: Spec, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """The spec, and those inside it: its action and its steps."""
    yield path, spec
    if isinstance(action := vars(spec).get("action"), Spec):
        yield from parts_of(action, (*path, "action"))
    for index, step in enumerate(vars(spec).get("steps", ())):
        yield from parts_of(step, (*path, "steps", index))


def missing_connections(spec: DefinitionSpec, catalog: Catalog) -> list[Problem]:
    return [
        Problem(f"It names no connection, and namespace {spec.namespace} has no default one.", (*path, "connection"))
        for path, part in parts_of(spec)
        if vars(part).get("connection") == "" and not defaults_of(catalog, spec.namespace)
    ]


def must_wait(spec: DefinitionSpec, *, only_for_connection: bool) -> bool:
    """Whether lacking something keeps it disabled. A program works as soon as there is a default connection."""
    kind = kind_of(spec)
    is_switched = hasattr(spec, "enabled") and not kind.outlives_what_it_uses
    return is_switched and not (only_for_connection and kind.key == "program")


def record_lacks(changes: Sequence[Change]) -> None:
    """In the transaction that has saved them."""
    lacking = [change for change in changes if change.lacks and change.action != "unchanged"]
    for batch in in_batches(lacking):
        Lack.objects.filter(user__in=[change.row for change in batch]).delete()
    Lack.objects.bulk_create(
        Lack(user=change.row, name=name.rpartition(".")[2])
        for change in lacking
        for path, marker, name in change.spec.references()
        if Problem(marker.missing(name), path) in change.lacks
    )


def awaiting(names: Set[str]) -> Iterator[Definition]:
    for batch in in_batches(names) if Lack.objects.exists() else ():
        yield from Definition.objects.current().filter(pk__in=Lack.objects.filter(name__in=batch).values("user"))
