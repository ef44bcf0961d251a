"""Which definitions name which."""

from collections.abc import Iterable, Sequence
from typing import Any

from schedulerweb.core.access import Actor
from schedulerweb.core.batches import QUERY_BATCH, in_batches
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.definitions.kinds import KINDS
from schedulerweb.core.definitions.spec import DefinitionSpec
from schedulerweb.core.errors import Invalid, Problem
from schedulerweb.core.inserting import insert_rows
from schedulerweb.core.models import Definition, Reference, Role


def resolve_references(actor: Actor, spec: DefinitionSpec, before: DefinitionSpec | None, catalog: Catalog) -> None:
    """Raises Invalid for each name that means nothing, or something that the actor may not borrow."""
    problems = []
    kept = set(before.references()) if before and before.namespace == spec.namespace else set()
    for path, marker, name in spec.references():
        key = catalog.resolve(marker.kinds, name, spec.namespace)
        if key and key[1] != spec.namespace:
            # Using a definition can mean acting with its password, so that takes the right to edit it.
            needed = KINDS[key[0]].role_to_use
            checked_before = needed == Role.VIEWER and (path, marker, name) in kept
            if not checked_before and not actor.may(needed, key[1]):
                if actor.may(Role.VIEWER, key[1]):
                    problems.append(Problem(f"Using {name} needs the {needed.label.lower()} role in {key[1]}.", path))
                else:
                    key = None
        if key is None:
            problems.append(Problem(marker.missing(name), path))
    if problems:
        raise Invalid(*problems)


def write_references(sources: Sequence[Definition], catalog: Catalog, *, are_new: bool = False) -> None:
    """A name whose definition was dropped keeps its row, so that `users_left_behind` can find it."""
    named = {source.pk: [(marker, name) for _, marker, name in source.spec.references()] for source in sources}
    pairs = {
        (source.pk, target.pk)
        for source in sources
        for marker, name in named[source.pk]
        if (key := catalog.resolve(marker.kinds, name, source.namespace_id)) and (target := catalog.stored(key))
    }
    for batch in () if are_new else in_batches(sources):
        old = Reference.objects.filter(source__in=batch)
        for row in old.filter(target__archived_at__isnull=False).select_related("source", "target"):
            if any(
                name in (row.target.name, str(row.target))
                and not catalog.resolve(marker.kinds, name, row.source.namespace_id)
                for marker, name in named[row.source_id]
            ):
                pairs.add((row.source_id, row.target_id))
        old.delete()
    insert_rows(Reference, ({"source_id": source, "target_id": target} for source, target in pairs))


def users_left_behind(successors: Iterable[Definition]) -> list[Definition]:
    """Whatever still names a dropped definition whose name one of these now has."""
    keys = {(each.kind, each.namespace_id, each.name) for each in successors}
    dangling = Reference.objects.filter(target__archived_at__isnull=False, source__archived_at__isnull=True)
    rows = dangling.values_list("source", "target__kind", "target__namespace", "target__name") if keys else []
    return list(Definition.objects.in_bulk({row[0] for row in rows if row[1:] in keys}).values())


def users_of(definition: Definition) -> list[Definition]:
    return list(Definition.objects.current().filter(uses__target=definition).order_by("kind", "namespace", "name"))


def affected_by_drop(definition: Definition) -> list[Definition]:
    lists = [key for key, kind in KINDS.items() if kind.outlives_what_it_uses]
    return [each for each in dependents_of([definition], except_kinds=lists) if each != definition]


def dependents_of(definitions: Iterable[Definition], except_kinds: Sequence[str] = ()) -> list[Definition]:
    """Whatever uses these, directly or through others."""
    found: dict[int, Definition] = {}
    pending = [definition.pk for definition in definitions]
    while pending:
        batch, pending = pending[:QUERY_BATCH], pending[QUERY_BATCH:]
        rows = Definition.objects.current().filter(uses__target__in=batch).exclude(kind__in=except_kinds)
        users = {user.pk: user for user in rows}
        pending += users.keys() - found.keys()
        found |= users
    return list(found.values())


def full_report(actor: Actor, definition: Definition) -> dict[str, Any]:
    users = [f"{user.kind} {user}" for user in users_of(definition) if actor.may(Role.VIEWER, user.namespace_id)]
    report = definition.of_kind.reports([definition])[0]
    # The same values, with the keys of each action, step and rule in their order, which PostgreSQL does not keep.
    in_order = {name: value for name, value in definition.spec.data().items() if (name, value) in report.items()}
    return report | in_order | {"used_by": users}
