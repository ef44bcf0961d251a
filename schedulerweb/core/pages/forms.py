"""The form for any kind of definition. It only lays out fields: the spec judges them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django import forms
from django.forms import BoundField
from django.http import QueryDict
from django.urls import reverse
from django.utils.html import format_html

from schedulerweb.core.access import Actor
from schedulerweb.core.definitions.fields import Shape, SpecField, fields_of
from schedulerweb.core.definitions.kinds import KINDS, Kind, Section
from schedulerweb.core.definitions.types import RefersTo
from schedulerweb.core.definitions.variants import Variants
from schedulerweb.core.errors import Invalid, Problem
from schedulerweb.core.models import SYSTEM_NAMESPACE, Definition, Namespace
from schedulerweb.core.pages.inputs import SpecInput, SuggestingInput


@dataclass(frozen=True)
class VariantLayout:
    """The fields of one type of action. All are on the page, so switching loses nothing that was typed."""

    type: str
    common: list[BoundField]
    folded: list[BoundField]

    @property
    def needs_attention(self) -> bool:
        return any(field.errors for field in self.folded)

    @property
    def folded_titles(self) -> str:
        return " · ".join(str(field.label) for field in self.folded)


@dataclass(frozen=True)
class SectionLayout:
    section: Section
    fields: list[BoundField]
    variants: list[VariantLayout]

    @property
    def needs_attention(self) -> bool:
        return any(field.errors for field in self.fields)


class SpecForm(forms.Form):
    revision = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, kind: Kind[Any], actor: Actor, definition: Definition | None, data: QueryDict | None) -> None:
        super().__init__(data, label_suffix="", initial={"revision": definition and definition.revision})
        self._kind, self._actor, self._inputs = kind, actor, dict[str, SpecInput]()
        namespaces = [name for name in Namespace.objects.values_list("name", flat=True) if actor.may(kind.role, name)]
        start = kind.default_namespace if actor.may(kind.role, kind.default_namespace) else min(namespaces, default="")
        self._current: dict[str, Any] = (
            definition.spec.data() if definition else {"namespace": start} | kind.form_defaults
        )
        self._current |= dict.fromkeys(definition.secrets if definition else (), True)
        fixed = {"name", "namespace", "comments"} if kind.singleton else {"namespace"} if kind.is_system else set()
        self._spec_fields = {name: field for name, field in fields_of(kind.spec).items() if name not in fixed}
        for name, field in self._spec_fields.items():
            self._add_variants(field) if field.shape is Shape.VARIANT else self._add(name, field, self._current)
        if "namespace" in self.fields:
            self.fields["namespace"].widget = SuggestingInput(sorted(set(namespaces) - {SYSTEM_NAMESPACE}))

    def _add(self, name: str, field: SpecField, current: dict[str, Any]) -> None:
        self._inputs[name] = SpecInput(field, current[field.name] if field.name in current else field.plain_default())
        self.fields[name] = self._inputs[name].form_field(self._actor, self._current["namespace"])
        if field.shape is Shape.TEXT and type(marker := field.marker(RefersTo)) is RefersTo:
            self._offer_new(self.fields[name], KINDS[marker.kinds[0]])
        if field.shape is Shape.SECRET and current.get(field.name):
            title = field.title.lower().replace("url", "URL")
            self.fields[f"{name}-remove"] = forms.BooleanField(required=False, label=f"Remove the {title}")

    def _offer_new(self, field: forms.Field, kind: Kind[Any]) -> None:
        """In another tab, so that nothing typed here is lost."""
        place = SYSTEM_NAMESPACE if kind.is_system else self._current["namespace"]
        if kind is not self._kind and self._actor.may(kind.role, place):
            link = '{} <a href="{}" target="_blank" rel="noopener">New {}</a>'
            field.help_text = format_html(link, field.help_text, reverse(f"{kind.key}:new"), kind.label)

    def _add_variants(self, holder: SpecField) -> None:
        specs, current = holder.marker(Variants).specs, self._current.get(holder.name) or {}
        self.fields[holder.name] = forms.ChoiceField(
            label="Type",
            choices=[(name, spec.label) for name, spec in specs.items()],
            initial=current.get("type", next(iter(specs))),
            widget=forms.Select({"data-variant-switch": ""}),
        )
        for variant, spec in specs.items():
            for name, field in fields_of(spec).items():
                # A program's own arguments stand in for those of its action.
                if name != "type" and name not in self._spec_fields:
                    self._add(
                        f"{holder.name}-{variant}-{name}", field, current if current.get("type") == variant else {}
                    )

    def _bound(self, names: Iterable[str]) -> list[BoundField]:
        return [self[each] for name in names for each in (name, f"{name}-remove") if each in self.fields]

    def sections(self) -> Iterator[SectionLayout]:
        placed = {name for section in self._kind.sections for name in section.fields}
        rest = tuple(name for name in self._spec_fields if name not in placed)
        last = Section("More settings" if placed else self._kind.label.capitalize(), rest, folded=bool(placed))
        for section in (*self._kind.sections, last):
            fields = [self._spec_fields[name] for name in section.fields if name in self._spec_fields]
            variants = [layout for field in fields if field.shape is Shape.VARIANT for layout in self._variants(field)]
            if fields:
                yield SectionLayout(section, self._bound(section.fields), variants)

    def _variants(self, holder: SpecField) -> Iterator[VariantLayout]:
        for variant, spec in holder.marker(Variants).specs.items():
            others = [name for name in spec.model_fields if name not in spec.common_fields]
            groups = ([f"{holder.name}-{variant}-{name}" for name in names] for names in (spec.common_fields, others))
            yield VariantLayout(variant, *map(self._bound, groups))

    def spec(self) -> Any:
        """Raises Invalid, for `show` to put beside the fields."""
        if not self.is_valid():
            raise Invalid()
        data: dict[str, Any] = {}
        for name, field in self._spec_fields.items():
            if field.shape is Shape.VARIANT:
                prefix = f"{name}-{self.cleaned_data[name]}-"
                given = {
                    each.removeprefix(prefix): self._value(each) for each in self._inputs if each.startswith(prefix)
                }
                data[name] = {"type": self.cleaned_data[name]} | given
            else:
                data[name] = self._value(name)
        if "." in (data.get("name") or "") and data.get("namespace") == self._current["namespace"]:
            del data["namespace"]
        spec = self._kind.spec.read(data)
        if self.errors:
            raise Invalid()
        return spec

    def _value(self, name: str) -> Any:
        try:
            return "" if self.cleaned_data.get(f"{name}-remove") else self._inputs[name].value(self.cleaned_data[name])
        except (ValueError, Invalid) as error:
            self.add_error(name, str(error))
            return None

    def show(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            name, *inner = problem.field or ("",)
            if (of_variant := f"{name}-{self.data.get(str(name))}-{inner[0]}" if inner else "") in self.fields:
                name, inner = of_variant, inner[1:]
            place = ", ".join(f"item {part + 1}" if isinstance(part, int) else part for part in inner)
            if name in self.fields:
                self.add_error(str(name), f"{place}: {problem.message}" if place else problem.message)
            else:
                self.add_error(None, str(problem))
