"""The editor's forms whose fields come from specs, and the edits that they make."""

from collections.abc import Iterable
from typing import Any, get_args

from django import forms
from django.forms import BoundField
from django.http import QueryDict

from chains.editor.edits.whole import Setting
from chains.spec import FLAGS, ChainSpec, StepSpec
from jobs.programs.kind import PROGRAM
from schedulerweb.core.access import Actor
from schedulerweb.core.definitions import operations
from schedulerweb.core.definitions.fields import Shape, fields_of
from schedulerweb.core.definitions.spec import Spec
from schedulerweb.core.definitions.yaml_text import read_yaml_value
from schedulerweb.core.errors import Invalid
from schedulerweb.core.pages.forms import SpecForm
from schedulerweb.core.pages.inputs import SpecInput

Typed = dict[str, str]
_WORK = ("program", "chain", "event", "action")


class PartForm(forms.Form):
    """Some fields of a spec, and of a spec inside it. The first ones stand in the open, and the others are folded."""

    def __init__(self, actor: Actor, namespace: str) -> None:
        super().__init__(label_suffix="")
        self._actor, self._namespace = actor, namespace
        self._inputs: dict[str, SpecInput] = {}
        self._first: list[str] = []

    def add(self, spec: Spec, names: Iterable[str], *, inside: str = "", is_first: bool = False) -> None:
        known = fields_of(type(spec))
        current = spec.model_dump(mode="json", include=set(names := list(names)))
        for name in names:
            if (key := f"{inside}.{name}".lstrip(".")) not in self._inputs:
                self._inputs[key] = SpecInput(known[name], current[name])
                self.fields[key] = self._inputs[key].form_field(self._actor, self._namespace)
                self._first += [key] * is_first

    def first(self) -> list[BoundField]:
        return [self[key] for key in self._first]

    def folded(self) -> list[BoundField]:
        return [self[key] for key in self._inputs if key not in self._first]

    def values(self, typed: Typed) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for key, each in self._inputs.items():
            inside, _, name = key.rpartition(".")
            try:
                value = each.value(key in typed if each.field.shape is Shape.FLAG else typed.get(key, each.initial))
            except (ValueError, Invalid) as error:
                raise Invalid.at(key, str(error)) from error
            (data.setdefault(inside, {}) if inside else data)[name] = value
        return data


def step_form(actor: Actor, spec: ChainSpec, step: StepSpec) -> PartForm:
    form = PartForm(actor, spec.namespace)
    form.add(step, ["name"], is_first=True)
    if step.event:
        sources = [name for name in ("event_name", "event_job", "file_watcher") if getattr(step.event, name)]
        more = ["job_events"] * bool(step.event.event_job)
        form.add(step.event, [*sources, *more, "event_condition"], inside="event", is_first=True)
    elif step.action:
        form.add(step.action, step.action.common_fields, inside="action", is_first=True)
    else:
        form.add(step, [step.kind, "values"], is_first=True)
    form.add(step, ["timeout", "comments"] if step.event else ["timeout", "retries", "comments"], is_first=True)
    form.add(step, [*FLAGS, *(name for name in StepSpec.model_fields if name not in _WORK)])
    if step.action:
        form.add(step.action, [name for name in type(step.action).model_fields if name != "type"], inside="action")
    return form


def step_fields(actor: Actor, spec: ChainSpec, step: StepSpec, typed: Typed) -> dict[str, Any]:
    if "yaml" in typed:
        if not isinstance(whole := read_yaml_value(typed["yaml"]), dict):
            raise Invalid.at("yaml", "Write the step's fields, such as name: LOAD.")
        return dict.fromkeys(StepSpec.model_fields) | whole
    fields = step_form(actor, spec, step).values(typed)
    return fields | ({"action": fields["action"] | {"type": step.action.type}} if step.action else {})


def settings_form(actor: Actor, spec: ChainSpec) -> PartForm:
    form = PartForm(actor, spec.namespace)
    form.add(spec, get_args(Setting), is_first=True)
    return form


def program_form(actor: Actor, namespace: str, typed: Typed | None = None) -> SpecForm:
    data = QueryDict(mutable=True)
    data.update((typed or {}) | {"enabled": "on"})
    if "." not in data.get("name", ""):
        data["namespace"] = namespace
    form = SpecForm(PROGRAM, actor, None, None if typed is None else data)
    form.auto_id = "program_%s"
    return form


def new_step(actor: Actor, spec: ChainSpec, typed: Typed) -> dict[str, Any]:
    """Creates the program first, if it is to be a new one."""
    if (kind := typed.get("kind")) == "new_program":
        form = program_form(actor, spec.namespace, typed)
        try:
            program = operations.create(actor, form.spec())
        except Invalid as error:
            form.show(error.problems)
            found = [Invalid.at(name, str(each)) for name, messages in form.errors.items() for each in messages]
            raise Invalid(*(each.problems[0] for each in found)) from error
        return {"program": program.name if program.namespace_id == spec.namespace else str(program)}
    if not (target := typed.get("target", "")).strip():
        raise Invalid.at("target", "This is required.")
    works = {"script": {"action": {"script": target}}, "event": {"event": {"event_name": target}}}
    return {"name": typed.get("name", "").strip(), **works.get(kind or "", {kind or "program": target.strip()})}
