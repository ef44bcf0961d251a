"""The kinds of definition. Each app registers its own in `AppConfig.ready()`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from django.db.models import Q

from schedulerweb.core.access import Actor
from schedulerweb.core.definitions.spec import DefinitionSpec, SystemSpec
from schedulerweb.core.models import DEFAULT_NAMESPACE, SYSTEM_NAMESPACE, Definition, Role

if TYPE_CHECKING:
    from schedulerweb.core.definitions.catalog import Catalog
    from schedulerweb.core.definitions.plans import Change


@dataclass(frozen=True)
class Section:
    """A group of fields in a form."""

    title: str
    fields: tuple[str, ...]
    folded: bool = False
    # Lays the fields out in place of the plain list.
    template: str = ""


class Kind[D: DefinitionSpec]:
    key: ClassVar[str]
    spec: type[D]
    icon: ClassVar[str]
    # What one is, for an empty list.
    about: ClassVar[str] = ""
    group: ClassVar[str] = "Define"
    # Modules of its own: one with `urlpatterns` that go before the common pages, and one with an API `router`.
    pages: ClassVar[str] = ""
    api: ClassVar[str] = ""
    # Fields that no section names go into a last, folded one.
    sections: ClassVar[tuple[Section, ...]] = ()
    # The keys of its report that a list shows beside the name.
    columns: ClassVar[tuple[str, ...]] = ("comments",)
    # What `in_state` can narrow a list to.
    states: ClassVar[tuple[str, ...]] = ()
    # What a new one starts with in the form.
    form_defaults: ClassVar[dict[str, Any]] = {}
    # Form fields that a link to a new one may fill in. Never code, which a stranger's link could then slip in.
    set_by_links: ClassVar[tuple[str, ...]] = ()
    role: ClassVar[Role] = Role.EDITOR
    # What it takes to name one from another namespace.
    role_to_use: ClassVar[Role] = Role.EDITOR
    # It only lists what it names, so that may be dropped without force, and it stays enabled.
    outlives_what_it_uses: ClassVar[bool] = False
    # A singleton holds settings: it has a fixed name and no list.
    singleton: ClassVar[bool] = False

    @property
    def has_owner(self) -> bool:
        return "owner" in self.spec.model_fields

    @property
    def label(self) -> str:
        return self.key.replace("_", " ")

    @property
    def plural(self) -> str:
        return f"{self.label}s"

    @property
    def slug(self) -> str:
        return self.plural.replace(" ", "-")

    @property
    def title(self) -> str:
        return (self.label if self.singleton else self.plural).capitalize()

    @property
    def is_system(self) -> bool:
        return issubclass(self.spec, SystemSpec)

    @property
    def default_namespace(self) -> str:
        return SYSTEM_NAMESPACE if self.is_system else DEFAULT_NAMESPACE

    def form_context(self) -> dict[str, Any]:
        """For a form template of its own, KEY/form.html."""
        return {}

    def keeping(self, spec: D, current: D) -> D:
        """A file's spec, with whatever of the stored one a file need not repeat."""
        return spec

    def permit(self, actor: Actor, change: Change) -> None:
        """Raises Forbidden for what takes more than the kind's role. A plan asks, and so does its writing."""

    def check(self, spec: D, current: Definition | None, catalog: Catalog) -> None:
        """Raises Invalid for what the spec alone cannot tell, because it depends on others or on the time."""

    def finished(self, specs: Sequence[D]) -> list[Definition]:
        """None of these is stored. Gives those that did this very work and were dropped for it, and stay dropped."""
        return []

    def lock(self, definitions: Sequence[Definition]) -> None:
        """Before these are written: locks the rows that the engine locks before it touches a definition."""

    def saved(self, actor: Actor, changes: Sequence[Change], catalog: Catalog) -> None:
        """Brings this kind's own tables in line, in the transaction that saved the changes."""

    def dependency_changed(self, definitions: Sequence[Definition], catalog: Catalog) -> None:
        """Something that these use, directly or through others, was changed or dropped."""

    def prepare_drop(self, actor: Actor, definition: Definition, *, force: bool, defer: bool) -> bool:
        """Raises a refusal, or says whether the definition is to be archived right now."""
        return True

    def dropped(self, definition: Definition) -> None:
        """It has just been archived, in this transaction."""

    def in_state(self, state: str) -> Q:
        raise NotImplementedError

    def reports(self, definitions: Sequence[Definition]) -> list[dict[str, Any]]:
        """What the CLI and the API say about each: its spec, and whatever state it has."""
        return [definition.data() | {"revision": definition.revision} for definition in definitions]

    def cells(self, definition: Definition, report: dict[str, Any]) -> dict[str, Any]:
        """Its columns on the page that lists them."""
        return {column: report.get(column) for column in self.columns}

    def exported(self, definitions: Sequence[Definition]) -> list[D]:
        """As another installation should get them."""
        return [definition.spec for definition in definitions]

    def remarks(self, definition: Definition) -> list[str]:
        """What whoever has just saved it should know."""
        return []


KINDS: dict[str, Kind[Any]] = {}
# By format, what writes one spec as text, for apps that may not import the one that registers it.
WRITERS: dict[str, Callable[[Any], str]] = {}
_BY_SPEC: dict[type[DefinitionSpec], Kind[Any]] = {}


def register_kind(kind: Kind[Any]) -> None:
    KINDS[kind.key] = _BY_SPEC[kind.spec] = kind


def kind_of(spec: DefinitionSpec) -> Kind[Any]:
    return _BY_SPEC[type(spec)]
