"""What earlier imports brought, and what that means for this one."""

from collections.abc import Iterable, Iterator, Mapping, Set
from datetime import datetime
from pathlib import PurePath
from typing import Any

from django.db.models import F

from schedulerweb.core.access import Actor
from schedulerweb.core.definitions.catalog import Catalog, Key
from schedulerweb.core.errors import Invalid
from schedulerweb.core.inserting import insert_rows
from schedulerweb.core.models import Definition
from schedulerweb.transfer.importing import clocks
from schedulerweb.transfer.importing.items import IF_TWO, Item, Remarks
from schedulerweb.transfer.importing.merging import as_if_imported, merged, moved_place, said_by
from schedulerweb.transfer.importing.order import Order
from schedulerweb.transfer.models import Imported
from schedulerweb.transfer.reading import Reading, Remark

MOST_NAMED = 10


def renamed() -> dict[Key, str]:
    """From what files call them to their names now. Or a second import would put a twin beside each."""
    rows = Imported.objects.filter(definition__archived_at=None).exclude(name=F("definition__name"))
    fields = ("definition__kind", "definition__namespace", "name", "definition__name")
    return {(kind, namespace, old): new for kind, namespace, old, new in rows.values_list(*fields)}


def other_zones(reading: Reading, usual: str) -> dict[str, str]:
    """By file, the zone that the last import read it in. Or importing again to enable would move every job."""
    rows = Imported.objects.filter(definition__archived_at=None).exclude(time_zone__in=("", usual))
    fields = ("definition__kind", "definition__namespace", "name", "time_zone")
    zones = {(kind, namespace, name): zone for kind, namespace, name, zone in rows.values_list(*fields)}
    timed = (found for found in reading.found if "time_zone" in found.data)
    return {found.file: zones[found.key] for found in timed if found.key in zones}


def over_stored(item: Item, row: Definition | None, catalog: Catalog, remarks: Remarks) -> Any:
    """The spec to save. It keeps the stored one's state and password, and what was edited here. Raises Invalid."""
    item.said = said_by(item.spec)
    if not row:
        return item.spec
    stored = said_by(row.spec)
    before = item.last.said | {"name": row.name} if item.last else as_if_imported(row.spec, item.spec, catalog)
    if kept := clocks.kept(item, before):
        item.said |= kept
        remarks.about(item, "note", f"keeps its {' and '.join(sorted(kept))}, which the script takes from the clock.")
    data = merged(before, item.said, stored)
    if item.last:
        _check_it_is_the_same(
            item, item.last, remarks, changes=data != stored, runs=row.kind == "job" and row.spec.enabled
        )
        if edited := [name for name in before if before[name] == item.said.get(name) != data.get(name)]:
            remarks.about(item, "note", f"keeps what was changed here since the last import: {', '.join(edited)}.")
    # An import that is not told the queue or connection again still remembers it.
    item.said = merged(before, item.said, before) if item.last else item.said
    secrets = {name: value for name, value in item.spec.given_secrets().items() if value and name not in row.secrets}
    if any(value and value != row.secrets.get(name, value) for name, value in item.spec.given_secrets().items()):
        remarks.about(item, "warning", "keeps its password, though this file has another. To change it, edit it.")
    if row.kind == "job" and row.spec.enabled and not item.spec.enabled:
        remarks.about(item, "warning", "stays enabled, though this file leaves it disabled.")
    state = {"enabled": row.spec.enabled} if hasattr(row.spec, "enabled") else {}
    return row.spec if data == stored and not secrets else item.kind.spec.read(data | secrets | state)


def _check_it_is_the_same(item: Item, last: Imported, remarks: Remarks, *, changes: bool, runs: bool) -> None:
    """Two hosts or schemas often have jobs of one name, and the second must not quietly replace the first."""
    is_other_file = PurePath(last.file).name != PurePath(item.found.file).name
    if changes and (place := moved_place(last.said, item.said)) and (is_other_file or runs):
        raise Invalid(f"It was imported from {last.file}, for {place}. {IF_TWO} To move it, edit it.")
    if changes and is_other_file:
        remarks.about(item, "warning", f"was imported from {last.file}, and this file says otherwise. {IF_TWO}")


def leftovers(actor: Actor, order: Order, present: Set[Key]) -> Iterator[Remark]:
    """A crontab's line whose command was edited is a new job, and the old one would run beside it."""
    for name, file in order.files.items():
        if file.format == "oracle":
            continue
        jobs = Definition.objects.current().filter(kind="job", namespace=file.namespace).order_by("name")
        brought = actor.visible(jobs).filter(pk__in=Imported.objects.filter(file=name).values("pk"))
        names = brought.values_list("name", flat=True)
        if gone := [job for job in names if ("job", file.namespace, job) not in present]:
            listed = ", ".join(gone[:MOST_NAMED]) + f" and {len(gone) - MOST_NAMED} more" * (len(gone) > MOST_NAMED)
            message = f"An earlier import of this file name brought jobs that it no longer has. They stay: {listed}."
            yield Remark(name, 1, "warning", message)


def record(items: Iterable[Item], now: datetime, zones: Mapping[str, str]) -> None:
    """In the transaction that has saved them."""
    rows = (
        {
            "definition_id": item.change.row.pk,
            "file": item.found.file,
            "name": item.name_in_file,
            "said": item.said,
            "was_enabled": getattr(item.change.spec, "enabled", False) or bool(item.last and item.last.was_enabled),
            "time_zone": zones[item.found.file],
            **clocks.to_record(item, now),
        }
        for item in items
        if item.change
    )
    insert_rows(Imported, rows, replace=True)
