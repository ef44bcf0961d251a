"""Finds definitions by name."""

from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet

from schedulerweb.core.access import Actor
from schedulerweb.core.batches import in_batches
from schedulerweb.core.definitions.kinds import KINDS, Kind, kind_of
from schedulerweb.core.definitions.spec import DefinitionSpec
from schedulerweb.core.definitions.types import normal_name, split_name
from schedulerweb.core.errors import Invalid, NotFound
from schedulerweb.core.models import SYSTEM_NAMESPACE, Definition, Role
from schedulerweb.core.text import printable

Key = tuple[str, str, str]


def key_of(spec: DefinitionSpec) -> Key:
    return kind_of(spec).key, spec.namespace, spec.name


class Catalog:
    """The stored definitions, as they would be with `planned` saved over them. It remembers what it has read."""

    def __init__(self, planned: Iterable[DefinitionSpec] = (), *, after_rename: bool = False) -> None:
        # Runs that wait hold old names, and must then follow.
        self.after_rename = after_rename
        self._planned = {key_of(spec): spec for spec in planned}
        self._stored: dict[Key, Definition | None] = {}
        # Kept alive here, so that checking, saving and reporting a plan build each calendar once.
        self.timings: dict[str, Any] = {}

    def preload(self, keys: Iterable[Key]) -> None:
        for batch in in_batches(sorted({key for key in keys if key not in self._stored})):
            kinds, namespaces, names = map(set, zip(*batch, strict=True))
            rows = Definition.objects.current().filter(kind__in=kinds, namespace__in=namespaces, name__in=names)
            found = {(row.kind, row.namespace_id, row.name): row for row in rows}
            self._stored.update({key: found.get(key) for key in batch})

    def preload_named_by(self, specs: Iterable[DefinitionSpec]) -> None:
        self.preload(
            key
            for spec in specs
            for _, marker, name in spec.references()
            if (key := (marker.kinds[0], *split_name(name, spec.namespace))) not in self._planned
        )

    def remember(self, rows: Iterable[Definition]) -> None:
        """These have just been written."""
        self._stored.update({(row.kind, row.namespace_id, row.name): row for row in rows})

    def replan(self, key: Key, spec: DefinitionSpec | None) -> None:
        """With None, it is no longer planned."""
        if spec:
            self._planned[key] = spec
        else:
            self._planned.pop(key, None)

    def planned(self, kind: str, namespace: str) -> list[Any]:
        return [spec for key, spec in self._planned.items() if key[:2] == (kind, namespace)]

    def stored(self, key: Key) -> Definition | None:
        if key not in self._stored:
            self.preload([key])
        return self._stored[key]

    def spec(self, key: Key) -> Any:
        """None if there is no such definition."""
        return self._planned.get(key) or ((stored := self.stored(key)) and stored.spec)

    def resolve(self, kinds: Iterable[str], name: str, namespace: str) -> Key | None:
        """What `name` means inside `namespace`. A bare name that is not there may be the installation's.

        But only of a kind that anyone may use: dropping one's own credential must not lay bare another's.
        """
        known = [kind for kind in kinds if kind in KINDS]
        place = split_name(name, namespace) if known and "." in name else (namespace, name)
        for kind in known:
            if self._has(key := (kind, *place)):
                return key
        for kind in known if "." not in name else ():
            if KINDS[kind].role_to_use == Role.VIEWER and self._has(key := (kind, SYSTEM_NAMESPACE, name)):
                return key
        return None

    def _has(self, key: Key) -> bool:
        return key in self._planned or self.stored(key) is not None

    def find(self, kinds: Iterable[str], name: str, namespace: str) -> Any:
        """The spec that `name` means inside `namespace`, or None."""
        return (key := self.resolve(kinds, name, namespace)) and self.spec(key)


def find_definition(actor: Actor, kind: Kind[Any], name: str, *, or_dropped: bool = False) -> Definition:
    """By the name that a user typed. A bare name will do while only one namespace has it."""
    rows = actor.visible(Definition.objects.filter(kind=kind.key))
    try:
        namespace, bare = split_name(name, "") if "." in name else ("", normal_name(name))
    except ValueError as error:
        raise NotFound(f"There is no {kind.label} {name}. {error}") from error
    rows = rows.filter(namespace=namespace, name=bare) if namespace else rows.filter(name=bare)
    found = list(rows.filter(archived_at__isnull=True)) or (list(rows.order_by("-pk")[:1]) if or_dropped else [])
    if len(found) > 1:
        raise Invalid(f"Several namespaces have {bare}. Name one of {', '.join(sorted(map(str, found)))}.")
    if not found:
        raise NotFound(f"There is no {kind.label} {name.upper()}.")
    return found[0]


def singleton(kind: Kind[Any]) -> Definition | None:
    return Definition.objects.current().filter(kind=kind.key).first()


def listed(
    actor: Actor, kind: Kind[Any], namespace: str = "", name: str = "", state: str = "", owner: str = ""
) -> QuerySet[Definition]:
    """`name` and `owner` are parts of those."""
    among = Definition.objects.all() if state.lower() == "dropped" else Definition.objects.current()
    # Dropped ones can share a name.
    rows = actor.visible(among.filter(kind=kind.key)).order_by("namespace", "name", *["pk"] * bool(state))
    if owner and not kind.has_owner:
        raise Invalid.at("owner", f"{kind.title} have no owner.")
    rows = rows.filter(stored_spec__owner__icontains=printable(owner)) if owner else rows
    if state and state.lower() not in kind.states:
        raise Invalid.at("state", f"Use {', '.join(kind.states)}." if kind.states else f"{kind.title} have no state.")
    rows = rows.filter(kind.in_state(state.lower())) if state else rows
    rows = rows.filter(name__contains=printable(name).upper()) if name else rows
    return rows.filter(namespace=printable(namespace).upper()) if namespace else rows


def stored_settings(kind: Kind[Any]) -> Any:
    """The spec of a singleton."""
    return stored.spec if (stored := singleton(kind)) else kind.spec()
