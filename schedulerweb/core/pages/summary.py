"""A definition's card of facts: the fields that are not at their default, with the names in them as links."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass

from schedulerweb.core.definitions.fields import Shape, SpecField, fields_of
from schedulerweb.core.definitions.spec import Spec
from schedulerweb.core.definitions.types import RefersTo
from schedulerweb.core.models import SYSTEM_NAMESPACE, Definition


@dataclass(frozen=True)
class Fact:
    title: str
    # Each with the definition that it names, if any.
    lines: list[tuple[str, Definition | None]]
    is_code: bool = False


class Summary:
    def __init__(self, definition: Definition, uses: Iterable[Definition], omit: Set[str]) -> None:
        self._namespace, self._columns = definition.namespace_id, definition.of_kind.columns
        self._uses = {(each.kind, str(each)): each for each in uses}
        omit |= {"name", "namespace", "comments"}
        self.facts = list(self._facts(definition.spec, set(definition.secrets), omit))
        linked = {named for fact in self.facts for _, named in fact.lines}
        # These are named within a longer text, such as a calendar or a list of steps.
        others = (each for each in self._uses.values() if each not in linked)
        self.facts += [Fact(f"Uses {each.of_kind.label}", [("", each)]) for each in others]

    def _facts(self, spec: Spec, secrets: Set[str], omit: Set[str]) -> Iterator[Fact]:
        given, fields = spec.brief(), fields_of(type(spec))
        for name, field in sorted(fields.items(), key=lambda each: each[1].shape is not Shape.VARIANT):
            if field.shape is Shape.VARIANT:
                yield Fact("Type", [(getattr(spec, name).label, None)])
                yield from self._facts(getattr(spec, name), set(), {"type"})
            elif name in secrets:
                yield Fact(field.title, [("Set, and stored encrypted", None)])
            elif name in given and name not in omit:
                yield self._fact(field, given[name])
            # A choice that the list shows matters at its default too, as that a recipe replaces its table.
            elif name in self._columns and name not in omit and field.shape is Shape.CHOICE:
                yield self._fact(field, getattr(spec, name))

    def _fact(self, field: SpecField, value: object) -> Fact:
        text = ("yes" if value else "no") if field.shape is Shape.FLAG else field.as_text(value) or "none"
        if field.shape is Shape.MOMENT:
            text = text.replace("T", " ")
        is_calendar = text.upper().startswith("FREQ")
        if (marker := field.marker(RefersTo)) and field.shape in (Shape.TEXT, Shape.LIST) and not is_calendar:
            return Fact(field.title, [(line, self._named(marker, line)) for line in text.split("\n")])
        is_code = is_calendar or field.shape in (Shape.MULTILINE, Shape.LIST, Shape.PAIRS, Shape.NESTED)
        return Fact(field.title, [(text, None)], is_code)

    def _named(self, marker: RefersTo, name: str) -> Definition | None:
        meanings = (name, f"{self._namespace}.{name}", f"{SYSTEM_NAMESPACE}.{name}")
        return next(filter(None, (self._uses.get((kind, each)) for each in meanings for kind in marker.kinds)), None)
