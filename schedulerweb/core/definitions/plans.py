"""The one way to change definitions: `plan` validates and lists the differences, and `apply` writes them."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from django.db import transaction

from schedulerweb.core.access import Actor
from schedulerweb.core.batches import QUERY_BATCH
from schedulerweb.core.definitions.catalog import Catalog, Key, key_of
from schedulerweb.core.definitions.kinds import KINDS, Kind, kind_of
from schedulerweb.core.definitions.references import (
    dependents_of,
    resolve_references,
    users_left_behind,
    write_references,
)
from schedulerweb.core.definitions.spec import DefinitionSpec
from schedulerweb.core.encryption import seal
from schedulerweb.core.errors import Conflict, Invalid, Problem
from schedulerweb.core.inserting import insert_rows
from schedulerweb.core.models import AuditEntry, Definition, Installation, Namespace

Differences = dict[str, list[Any]]
HIDDEN = "(hidden)"
FINISHED = "It has finished and was dropped, so it is not created again."
# Each gives the definitions that were saved while one of these names meant nothing.
AWAITING: list[Callable[[Set[str]], Iterable[Definition]]] = []


@dataclass
class Change:
    kind: Kind[Any]
    spec: Any
    # Both are None for a new definition, until `apply` gives it its row.
    before: Any
    definition: Definition | None
    differences: Differences
    note: str = ""
    # Names that lead nowhere, and connections that are not there, with which it is to be saved all the same.
    lacks: Sequence[Problem] = ()

    @property
    def action(self) -> str:
        if self.before is None:
            return "create"
        if self.differences.keys() - {"disabled_until", "retired"} == {"enabled"}:
            return "enable" if self.spec.enabled else "disable"
        return "unchanged" if not self.differences else "rename" if "name" in self.differences else "update"

    @property
    def renames_without_new_work(self) -> bool:
        """Runs that wait may then take the new name, and still do what they were created to do."""
        names = self.differences.keys() & {"name", "namespace"}
        return bool(self.before and names) and not any(
            name.startswith(("action.", "arguments")) for name in self.differences
        )

    @property
    def row(self) -> Definition:
        assert self.definition is not None
        return self.definition


class Stale(Conflict):
    """Someone else saved first."""

    def __init__(self, definition: Definition) -> None:
        self.current = definition
        latest = definition.audit.exclude(differences={}).order_by("-pk").first()
        super().__init__(f"{definition} was changed meanwhile{f' by {latest.actor}' if latest else ''}.")


def _flattened(data: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in data.items():
        if name == "action" and isinstance(value, dict):
            yield from ((f"action.{key}", item) for key, item in value.items())
        else:
            yield name, value


def differences(before: DefinitionSpec | None, after: DefinitionSpec) -> Differences:
    old = dict(_flattened(before.data())) if before else {}
    new = dict(_flattened(after.data() if before else after.model_dump(mode="json", exclude_defaults=True)))
    return {name: [old.get(name), new.get(name)] for name in new | old if old.get(name) != new.get(name)}


def change_of(spec: DefinitionSpec, current: Definition | None, note: str = "") -> Change:
    found = differences(current.spec if current else None, spec)
    for name, value in spec.given_secrets().items():
        if value != (old := current.secrets.get(name, "") if current else ""):
            found[name] = [HIDDEN if old else None, HIDDEN if value else None]
    return Change(kind_of(spec), spec, current and current.spec, current, found, note)


def plan(actor: Actor, specs: Sequence[DefinitionSpec]) -> list[Change]:
    """Creates what is new and updates what exists, by name. Raises Invalid with every problem that it finds."""
    catalog = Catalog(specs)
    return validated(actor, changes_to(specs, catalog), catalog)


def changes_to(specs: Sequence[DefinitionSpec], catalog: Catalog) -> list[Change]:
    """Not yet validated."""
    catalog.preload(map(key_of, specs))
    catalog.preload_named_by(specs)
    finished = finished_among([spec for spec in specs if not catalog.stored(key_of(spec))])
    return [finished.get(key := key_of(spec)) or _change_over(spec, catalog.stored(key)) for spec in specs]


def _change_over(spec: DefinitionSpec, stored: Definition | None) -> Change:
    return change_of(kind_of(spec).keeping(spec, stored.spec) if stored else spec, stored)


def finished_among(new: Sequence[DefinitionSpec]) -> dict[Key, Change]:
    """For each that is not to be created again, a change that changes nothing."""
    return {
        key_of(row.spec): Change(kind, row.spec, row.spec, row, {}, FINISHED)
        for kind in set(map(kind_of, new))
        for row in kind.finished([spec for spec in new if kind_of(spec) is kind])
    }


def validated(actor: Actor, changes: list[Change], catalog: Catalog) -> list[Change]:
    problems: list[Problem] = []
    seen: set[Key] = set()
    for index, change in enumerate(changes):
        actor.require(change.kind.role, change.spec.namespace)
        try:
            if (key := key_of(change.spec)) in seen:
                raise Invalid.at("name", f"The {change.kind.label} {change.spec.full_name} is defined twice.")
            seen.add(key)
            check(actor, change, catalog)
        except Invalid as error:
            problems += (replace(problem, index=index) for problem in error.problems)
    if problems:
        raise Invalid(*problems)
    return changes


def check(actor: Actor, change: Change, catalog: Catalog) -> None:
    """Raises Invalid, for anything but what it is known to lack."""
    if change.action in ("unchanged", "disable"):
        return
    change.kind.permit(actor, change)
    names_nothing = False
    try:
        resolve_references(actor, change.spec, change.before, catalog)
    except Invalid as error:
        if others := [each for each in error.problems if each not in change.lacks]:
            raise Invalid(*others) from error
        names_nothing = True
    if names_nothing and not getattr(change.spec, "enabled", True):
        # A kind's check takes its names to mean something. It is made when this is enabled.
        return
    try:
        change.kind.check(change.spec, change.definition, catalog)
    except Invalid as error:
        lacking = {each.field for each in change.lacks}
        if others := [each for each in error.problems if each.field not in lacking]:
            raise Invalid(*others) from error


@transaction.atomic
def apply(actor: Actor, planned: Sequence[Change]) -> None:
    """All or nothing. Refuses a plan that someone else's change has overtaken."""
    for change in planned:
        actor.require(change.kind.role, change.spec.namespace)
    write(actor, planned)


def write(actor: Actor, planned: Sequence[Change]) -> None:
    """`apply` for callers that have checked a permission of their own, inside their transaction."""
    if not (changes := [change for change in planned if change.action != "unchanged"]):
        return
    for change in changes:
        change.kind.permit(actor, change)
    Installation.lock()
    for kind in KINDS.values():
        kind.lock([change.row for change in changes if change.before and change.kind is kind])
    _refuse_if_overtaken(changes)
    _write_rows(changes)
    catalog = Catalog(after_rename=any(change.renames_without_new_work for change in changes))
    catalog.remember(change.row for change in changes)
    catalog.preload_named_by(change.spec for change in changes)
    write_references([change.row for change in changes], catalog, are_new=not any(each.before for each in changes))
    newly_named = [each.row for each in changes if not each.before or key_of(each.before) != key_of(each.spec)]
    awaiting = (each for find in AWAITING if newly_named for each in find({row.name for row in newly_named}))
    write_references(reunited := list({*users_left_behind(newly_named), *awaiting}), catalog)
    insert_rows(AuditEntry, (_audit_entry(actor, change) for change in changes))
    for kind in KINDS.values():
        if of_kind := [change for change in changes if change.kind is kind]:
            kind.saved(actor, of_kind, catalog)
    refresh({*reunited, *dependents_of([*reunited, *(change.row for change in changes if change.before)])}, catalog)


def _audit_entry(actor: Actor, change: Change) -> dict[str, Any]:
    return {
        "actor": actor.name,
        "action": change.action,
        "subject": change.spec.full_name,
        "definition_id": change.row.pk,
        "note": change.note,
        "differences": change.differences,
    }


def refresh(dependents: Iterable[Definition], catalog: Catalog) -> None:
    for kind, definitions in groupby(sorted(dependents, key=lambda each: each.kind), lambda each: each.kind):
        KINDS[kind].dependency_changed(list(definitions), catalog)


def _refuse_if_overtaken(changes: list[Change]) -> None:
    catalog = Catalog()
    catalog.preload(key_of(spec) for change in changes for spec in (change.spec, change.before) if spec)
    for change in changes:
        planned = change.definition
        if (holder := catalog.stored(key_of(change.spec))) and holder != planned:
            raise Conflict(Problem(f"There is already a {change.kind.label} {holder}.", ("name",)))
        if planned and ((current := catalog.stored(key_of(change.before))) != planned or current is None):
            raise Conflict(f"{planned} was renamed or dropped meanwhile.")
        if planned and current and current.revision != planned.revision:
            raise Stale(current)


def _write_rows(changes: list[Change]) -> None:
    Namespace.objects.bulk_create(map(Namespace, {change.spec.namespace for change in changes}), ignore_conflicts=True)
    for change in changes:
        row = change.definition = change.definition or Definition(kind=change.kind.key, revision=0)
        row.stored_spec = change.spec.model_dump(mode="json", exclude={"name", "namespace"})
        row.namespace_id, row.name, row.spec = change.spec.namespace, change.spec.name, change.spec
        row.revision += 1
        if given := change.spec.given_secrets():
            row.sealed_secrets = seal({name: value for name, value in (row.secrets | given).items() if value})
    Definition.objects.bulk_create(
        [change.row for change in changes if change.row.pk],
        batch_size=QUERY_BATCH,
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["namespace", "name", "stored_spec", "sealed_secrets", "revision"],
    )
    new = [change.row for change in changes if not change.row.pk]
    for row, key in zip(new, insert_rows(Definition, map(vars, new)), strict=True):
        row.pk = key
