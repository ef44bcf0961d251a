"""Each person's unpublished changes to a chain, with the way back through them."""

from collections import deque
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from django.db import transaction

from chains.checking import check_chain, check_report
from chains.editor.applying import edited
from chains.editor.edits import Edit
from chains.editor.merging import Content, merge, with_shared_names
from chains.kind import CHAIN, VERSIONED
from chains.models import ChainDraft, DraftState
from chains.spec import ChainSpec
from schedulerweb.core import clock
from schedulerweb.core.access import Actor
from schedulerweb.core.definitions import operations
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.definitions.references import resolve_references
from schedulerweb.core.errors import Conflict, Invalid
from schedulerweb.core.models import Definition

DRAFTED = (*sorted(VERSIONED), "comments", "layout")
# Each edit that can be undone stores the whole chain, so a large chain keeps fewer.
MOST_UNDOS, FEWEST_UNDOS, STEPS_IN_HISTORY = 200, 10, 20_000
MOST_OTHERS = 10
# What the last edits led to, since the next gesture or an undo begins there and need not validate it again.
_LATEST: deque[tuple[Content, ChainSpec]] = deque(maxlen=4)


class DraftMoved(Conflict):
    def __init__(self) -> None:
        super().__init__("The chain or your draft was changed elsewhere meanwhile, so this was not done.")


def content_of(spec: ChainSpec) -> Content:
    return {name: value for name, value in spec.brief().items() if name in DRAFTED}


def _whole(chain: Definition, content: Content) -> Content:
    return content | {"name": chain.name, "namespace": chain.namespace_id, "enabled": chain.stored_spec["enabled"]}


def _with_content(chain: Definition, content: Content) -> ChainSpec:
    whole = _whole(chain, content)
    return next((spec for known, spec in _LATEST.copy() if known == whole), None) or ChainSpec.read(whole)


@dataclass(frozen=True)
class Draft:
    """Until the first edit it has no row, and is the chain as it was published."""

    chain: Definition
    row: ChainDraft | None
    spec: ChainSpec
    # What the editor selects after the edit that led here.
    chosen: str = ""
    # Of that edit, if it has only just been made.
    label: str = ""
    # The names of others who have unpublished changes to the chain.
    others: tuple[str, ...] = ()

    @property
    def revision(self) -> str:
        return f"{self.row.pk}.{self.row.revision}" if self.row else f"0.{self.chain.revision}"

    @cached_property
    def is_outdated(self) -> bool:
        """Whether someone has published since it was begun."""
        if not self.row or self.row.base_revision == self.chain.revision:
            return False
        return bool(self.row.base != content_of(self.chain.spec))

    @cached_property
    def _labels(self) -> dict[int, str]:
        """Of the edit that led here, under 0, and of the next, under 1."""
        if self.label or not (row := self.row):
            return {0: self.label}
        states = row.states.filter(number__range=(row.number - 1, row.number + 1)).values_list("number", "label")
        near = {number - row.number: label for number, label in states}
        return near if -1 in near else near | {0: ""}

    @property
    def undo(self) -> str:
        return self._labels.get(0, "")

    @property
    def redo(self) -> str:
        return self._labels.get(1, "")

    @property
    def has_changes(self) -> bool:
        return bool(self.row and self.row.has_changes)

    def report(self) -> dict[str, Any]:
        standing = {"has_changes": self.has_changes, "is_outdated": self.is_outdated}
        history = {"revision": self.revision, "undo": self.undo, "redo": self.redo}
        return history | standing | check_report(check_chain(self.spec, Catalog())) | {"chain": self.spec.data()}


def draft_of(actor: Actor, chain: Definition, revision: str = "") -> Draft:
    """With a `revision`, refuses any other."""
    actor.require(CHAIN.role, chain.namespace_id)
    if chain.archived_at:
        raise Conflict(f"{chain} has been dropped.")
    rows = list(ChainDraft.objects.filter(chain=chain).defer("base"))
    row = next((each for each in rows if each.owner_id == actor.user_id), None)
    content = next(iter(row.states.filter(number=row.number).values_list("content", flat=True)), None) if row else None
    if row and content is None:
        raise DraftMoved
    rivals = [each for each in rows if each is not row and each.has_changes][:MOST_OTHERS]
    others = tuple(each.owner.username if each.owner else "the command line" for each in rivals)
    draft = Draft(chain, row, chain.spec if content is None else _with_content(chain, content), others=others)
    if revision and revision != draft.revision:
        raise DraftMoved
    return draft


def has_draft(actor: Actor, chain: Definition) -> bool:
    return any(row.has_changes for row in chain.drafts.filter(owner=actor.user_id).defer("base"))


def _advance(row: ChainDraft, **fields: Any) -> None:
    """Only the one who read this revision may write the next."""
    fields |= {"revision": row.revision + 1, "changed_at": clock.now()}
    if not ChainDraft.objects.filter(pk=row.pk, revision=row.revision).update(**fields):
        raise DraftMoved
    vars(row).update(fields)


def _begin(actor: Actor, chain: Definition, content: Content | None = None) -> ChainDraft:
    base = content_of(chain.spec)
    fields = {"base": base, "base_revision": chain.revision, "is_merged": content is not None}
    row, is_new = ChainDraft.objects.get_or_create(chain=chain, owner_id=actor.user_id, defaults=fields)
    if not is_new:
        raise DraftMoved
    DraftState.objects.create(draft=row, number=0, content=base if content is None else content)
    return row


def _refuse_borrowing(actor: Actor, before: ChainSpec, after: ChainSpec) -> None:
    """Else the findings would tell of programs that the actor may not see."""
    had = {(marker, name) for step in before.steps for _, marker, name in step.references()}
    for step in after.steps:
        if any((marker, name) not in had for _, marker, name in step.references()):
            try:
                resolve_references(actor, after.model_copy(update={"steps": [step]}), None, Catalog())
            except Invalid as error:
                raise Invalid(*(replace(each, field=each.field[2:]) for each in error.problems)) from error


def apply(actor: Actor, draft: Draft, edit: Edit) -> Draft:
    spec, label, chosen = edited(draft.spec, edit)
    if spec == draft.spec:
        return draft
    if spec.steps != draft.spec.steps:
        _refuse_borrowing(actor, draft.spec, spec)
    content = content_of(spec)
    kept = max(FEWEST_UNDOS, min(MOST_UNDOS, STEPS_IN_HISTORY // max(len(spec.steps), 1)))
    with transaction.atomic():
        row = draft.row or _begin(actor, draft.chain)
        _advance(row, number=row.number + 1)
        row.states.exclude(number__range=(row.number - kept, row.number - 1)).delete()
        DraftState.objects.create(draft=row, number=row.number, label=label, content=content)
    _LATEST.appendleft((_whole(draft.chain, content), spec))
    return Draft(draft.chain, row, spec, chosen, label, draft.others)


def _step_through(actor: Actor, draft: Draft, by: int) -> Draft:
    if not draft.row or not (draft.redo if by > 0 else draft.undo):
        raise Conflict(f"There is nothing to {'redo' if by > 0 else 'undo'}.")
    _advance(draft.row, number=draft.row.number + by)
    return draft_of(actor, draft.chain)


def undo(actor: Actor, draft: Draft) -> Draft:
    return _step_through(actor, draft, -1)


def redo(actor: Actor, draft: Draft) -> Draft:
    return _step_through(actor, draft, 1)


def _remove(draft: Draft) -> None:
    if draft.row:
        _advance(draft.row)
        ChainDraft.objects.filter(pk=draft.row.pk).delete()


@transaction.atomic
def discard(actor: Actor, draft: Draft) -> Draft:
    _remove(draft)
    if draft.row:
        actor.audit("discard draft", draft.chain)
    return Draft(draft.chain, None, draft.chain.spec, others=draft.others)


def published_base(draft: Draft) -> ChainSpec:
    """The chain as it was when the draft was begun."""
    return _with_content(draft.chain, draft.row.base) if draft.row else draft.chain.spec


def merged_content(draft: Draft) -> tuple[Content, list[str]]:
    return merge(*map(content_of, with_shared_names(published_base(draft), draft.spec, draft.chain.spec)))


def merge_published(actor: Actor, draft: Draft) -> Draft:
    """The draft takes in what was published since it was begun. Its history starts anew."""
    if not draft.is_outdated:
        return draft
    spec = _with_content(draft.chain, merged_content(draft)[0])
    with transaction.atomic():
        _remove(draft)
        return Draft(draft.chain, _begin(actor, draft.chain, content_of(spec)), spec, others=draft.others)


@transaction.atomic
def publish(actor: Actor, draft: Draft, *, enable: bool = False) -> Definition:
    current = operations.lock_current(draft.chain)
    if (draft.row.base if draft.row else content_of(draft.spec)) != content_of(current.spec):
        latest = current.audit.exclude(differences={}).order_by("-pk").first()
        raise Conflict(
            f"{current} was changed{f' by {latest.actor}' if latest else ''} after this draft was begun. "
            "Merge that into the draft, or discard the draft."
        )
    spec = _with_content(current, content_of(draft.spec))
    _remove(draft)
    return operations.update(actor, current, spec.model_copy(update={"enabled": enable or spec.enabled}))


OPERATIONS = {"undo": undo, "redo": redo, "merge": merge_published, "discard": discard}
