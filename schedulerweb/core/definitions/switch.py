"""Enabling and disabling something that jobs use, by Oracle's force rules."""

from collections.abc import Sequence
from typing import ClassVar

from django.db import transaction

from schedulerweb.core.access import Actor
from schedulerweb.core.definitions import plans
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.definitions.kinds import Kind
from schedulerweb.core.definitions.operations import list_names, lock_current
from schedulerweb.core.definitions.references import affected_by_drop
from schedulerweb.core.definitions.spec import DefinitionSpec
from schedulerweb.core.errors import Conflict
from schedulerweb.core.models import Definition


class SwitchedKind[D: DefinitionSpec](Kind[D]):
    # What becomes of its users when it is disabled with force.
    when_disabled: ClassVar[str]

    def affected_by_disabling(self, definition: Definition) -> list[Definition]:
        return affected_by_drop(definition)

    def refuse_disabling(self, actor: Actor, definition: Definition, users: list[Definition]) -> None:
        if users:
            raise Conflict(
                f"The {self.label} {definition} is used by {list_names(actor, users)}. "
                f"Use Disable, with force: {self.when_disabled}"
            )

    def saved(self, actor: Actor, changes: Sequence[plans.Change], catalog: Catalog) -> None:
        """An edit is no way round force. A change with a note comes from `disable`, or from a forced drop."""
        for change in changes:
            if change.before and change.before.enabled and not change.spec.enabled and not change.note:
                users = self.affected_by_disabling(change.row)
                self.refuse_disabling(
                    actor, change.row, [each for each in users if getattr(each.spec, "enabled", True)]
                )


@transaction.atomic
def enable(actor: Actor, definition: Definition) -> None:
    actor.require(definition.of_kind.role, definition.namespace_id)
    current = lock_current(definition)
    plans.write(
        actor, plans.validated(actor, [plans.change_of(current.spec.changed(enabled=True), current)], Catalog())
    )


@transaction.atomic
def disable(actor: Actor, definition: Definition, *, force: bool = False) -> list[Definition]:
    """Returns what it affects."""
    kind = definition.of_kind
    assert isinstance(kind, SwitchedKind)
    actor.require(kind.role, definition.namespace_id)
    current = lock_current(definition)
    users = kind.affected_by_disabling(current)
    if current.spec.enabled and not force:
        kind.refuse_disabling(actor, current, users)
    plans.write(actor, [plans.change_of(current.spec.changed(enabled=False), current, "With force" * force)])
    return users
