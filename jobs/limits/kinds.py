"""The limits as kinds of definition. Whenever one changes, the gate is written anew."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.urls import reverse

from jobs.engine.claim import usage_now
from jobs.limits.gate import update_gate
from jobs.limits.specs import IncompatibilitySpec, JobClassSpec, ResourceSpec, SchedulerSpec
from jobs.models import Run, Status
from schedulerweb.core.access import Actor
from schedulerweb.core.definitions.catalog import Catalog, singleton
from schedulerweb.core.definitions.kinds import Kind
from schedulerweb.core.definitions.plans import Change
from schedulerweb.core.definitions.references import users_of
from schedulerweb.core.definitions.spec import DefinitionSpec
from schedulerweb.core.errors import Invalid
from schedulerweb.core.models import Definition, Role
from schedulerweb.core.pages.shell import Banner


class LimitKind[D: DefinitionSpec](Kind[D]):
    group = "Windows and limits"

    def saved(self, actor: Actor, changes: Sequence[Change], catalog: Catalog) -> None:
        update_gate()

    def dependency_changed(self, definitions: Sequence[Definition], catalog: Catalog) -> None:
        update_gate()

    def dropped(self, definition: Definition) -> None:
        update_gate()

    def reports(self, definitions: Sequence[Definition]) -> list[dict[str, Any]]:
        reports = super().reports(definitions)
        if "in_use" not in self.columns:
            return reports
        units = usage_now().units
        return [report | {"in_use": units[each.pk]} for report, each in zip(reports, definitions, strict=True)]


class JobClassKind(LimitKind[JobClassSpec]):
    key = "job_class"
    spec = JobClassSpec
    icon = "layers"
    role, role_to_use = Role.ADMIN, Role.VIEWER
    columns = ("slots", "in_use", "queue", "comments")
    about = "Jobs of one class share a number of slots, a worker queue and a retention."

    @property
    def plural(self) -> str:
        return "job classes"


class ResourceKind(LimitKind[ResourceSpec]):
    key = "resource"
    spec = ResourceSpec
    icon = "gauge"
    role_to_use = Role.VIEWER
    columns = ("units", "in_use", "status", "comments")
    about = "A resource has units, such as tape drives or licences, that jobs and programs hold while they run."

    def check(self, spec: ResourceSpec, current: Definition | None, catalog: Catalog) -> None:
        for user in users_of(current) if current and spec.units < current.spec.units else ():
            planned = catalog.spec((user.kind, user.namespace_id, user.name))
            for name, units in planned.resources.items():
                if units > spec.units and catalog.find(["resource"], name, user.namespace_id) is spec:
                    raise Invalid.at("units", f"The {user.kind} {user} needs {units}, and would never start.")


class IncompatibilityKind(LimitKind[IncompatibilitySpec]):
    key = "incompatibility"
    spec = IncompatibilitySpec
    icon = "split"
    columns = ("jobs", "programs", "enabled", "comments")
    about = "The jobs or programs of an incompatibility never run at the same time."
    outlives_what_it_uses = True

    @property
    def plural(self) -> str:
        return "incompatibilities"

    def exported(self, definitions: Sequence[Definition]) -> list[IncompatibilitySpec]:
        """Without members that were dropped, which no other installation would find."""
        catalog = Catalog()

        def present(kind: str, names: list[str], namespace: str) -> list[str]:
            return [name for name in names if catalog.resolve([kind], name, namespace)]

        specs = [
            spec.changed(
                jobs=present("job", spec.jobs, spec.namespace),
                programs=present("program", spec.programs, spec.namespace),
            )
            for spec in super().exported(definitions)
        ]
        return [spec for spec in specs if spec.programs or len(spec.jobs) > 1]

    def check(self, spec: IncompatibilitySpec, current: Definition | None, catalog: Catalog) -> None:
        if spec.jobs and spec.programs:
            raise Invalid.at("programs", "The members are all jobs, or all programs.")
        if spec.constraint_level == "PROGRAM_LEVEL" and not spec.programs:
            raise Invalid.at("constraint_level", "PROGRAM_LEVEL needs programs as members.")
        if not spec.programs and len(set(spec.jobs)) < 2:
            raise Invalid.at("jobs", "Name at least two jobs, or at least one program.")


class SchedulerKind(LimitKind[SchedulerSpec]):
    key = "scheduler"
    spec = SchedulerSpec
    icon = "sliders-horizontal"
    group = "Administration"
    role = Role.ADMIN
    singleton = True

    def check(self, spec: SchedulerSpec, current: Definition | None, catalog: Catalog) -> None:
        if current and current.spec.paused and not spec.paused:
            raise Invalid.at(
                "paused",
                "A pause is lifted with a preview of what will start: by the link in its banner, "
                "`schedulerweb scheduler resume` or POST /api/v1/scheduler/resume.",
            )


SCHEDULER = SchedulerKind()


def banners(actor: Actor) -> Iterator[Banner]:
    if not (settings := singleton(SCHEDULER)):
        return
    spec, link = settings.spec, ("Change", reverse("scheduler:list")) if actor.is_admin else ()
    if spec.paused:
        lift = ("Lift the pause", reverse("process:resume")) if actor.is_admin else ()
        reason = spec.pause_reason and f" ({spec.pause_reason})"
        yield Banner("warn", f"The scheduler is paused{reason}, so no run starts.", *lift)
    elif spec.max_running and usage_now().installation_is_full() and Run.objects.filter(status=Status.READY).exists():
        yield Banner("warn", f"Runs are waiting, because the installation allows {spec.max_running} at once.", *link)
