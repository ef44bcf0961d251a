"""Windows, window groups and resource plans as kinds of definition."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from jobs.calendar import CalendarError, in_zone
from jobs.schedules.resolve import calendar_timing
from jobs.timing import Timing, read_timing
from jobs.windows.effects import enforce_plan
from jobs.windows.engine import Turn
from jobs.windows.models import LogEntry, Window, open_span
from jobs.windows.specs import ResourcePlanSpec, WindowGroupSpec, WindowSpec
from schedulerweb.core import clock
from schedulerweb.core.access import SCHEDULER, Actor
from schedulerweb.core.definitions import plans
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.definitions.kinds import Kind, Section
from schedulerweb.core.definitions.references import dependents_of, users_of
from schedulerweb.core.definitions.switch import SwitchedKind
from schedulerweb.core.errors import Conflict, Invalid
from schedulerweb.core.models import Definition, Role


def _timing_of(spec: WindowSpec, created_at: datetime, catalog: Catalog) -> Timing:
    if not spec.schedule_name:
        return calendar_timing(spec, spec.namespace, created_at, catalog)
    if schedule := catalog.find(["schedule"], spec.schedule_name, spec.namespace):
        return read_timing(schedule.job_timing(catalog).as_text())
    return Timing(time_zone=spec.time_zone, trigger=f"Never: {spec.schedule_name} was dropped")


def _first_start(spec: WindowSpec, timing: Timing, now: datetime) -> datetime | None:
    """A calendar's span that has begun is not caught up. A one-time window opens for what is left of it."""
    if timing.calendar or timing.trigger or not timing.start:
        return timing.next_after(now)
    start = in_zone(timing.start, timing.zone).astimezone(UTC)
    return start if start + spec.duration > now else None


def _has_ended(spec: WindowSpec) -> bool:
    now = clock.now()
    try:
        timing = _timing_of(spec, now, Catalog())
        return bool(timing.start) and not _first_start(spec, timing, now)
    except CalendarError:
        return False


def _refuse_shared_name(spec: WindowSpec | WindowGroupSpec, other_kind: str, catalog: Catalog) -> None:
    if catalog.resolve([other_kind], spec.name, spec.namespace):
        raise Invalid.at("name", f"A {other_kind.replace('_', ' ')} has this name, so a job could not tell them apart.")


class WindowKind(SwitchedKind[WindowSpec]):
    key = "window"
    spec = WindowSpec
    icon = "app-window"
    group = "Windows and limits"
    about = "A window is a recurring span of time. It starts jobs when it opens, and can put a resource plan in force."
    role, role_to_use = Role.ADMIN, Role.VIEWER
    pages, api = "jobs.windows.pages", "jobs.windows.api"
    columns = ("state", "schedule", "duration", "window_priority", "resource_plan", "next_start_date")
    when_disabled = "its jobs stay enabled, but it no longer starts them. If it is open, it stays open."
    sections = (
        Section("Window", ("name", "duration", "window_priority", "resource_plan", "comments")),
        Section(
            "When it opens",
            ("repeat_interval", "schedule_name", "time_zone", "start_date", "end_date", "enabled"),
            template="parts/schedule_editor.html",
        ),
    )

    def check(self, spec: WindowSpec, current: Definition | None, catalog: Catalog) -> None:
        _refuse_shared_name(spec, "window_group", catalog)
        now = clock.now()
        field = "schedule_name" if spec.schedule_name else "repeat_interval" if spec.repeat_interval else "start_date"
        try:
            timing = _timing_of(spec, current.created_at if current else now, catalog)
            first = _first_start(spec, timing, now)
        except CalendarError as error:
            raise Invalid.at(field, str(error)) from error
        if timing.trigger:
            raise Invalid.at(field, "A window follows a calendar, and this schedule has none.")
        if spec.enabled and not (current and current.spec.enabled) and timing.start and not first:
            raise Invalid.at(field, "The schedule has no more dates, so the window would never open.")
        loses_schedule = current and spec.enabled and current.window.next_start and not timing.start
        if current and loses_schedule and any(job.spec.enabled for job in self.affected_by_disabling(current)):
            advice = "If it is to be opened only by hand, disable it, change it, and enable it again."
            raise Invalid.at("repeat_interval", f"Without a schedule it would no longer start its jobs. {advice}")

    def exported(self, definitions: Sequence[Definition]) -> list[WindowSpec]:
        """One that has ended could not be created enabled elsewhere."""
        return [each.spec.changed(enabled=False) if _has_ended(each.spec) else each.spec for each in definitions]

    def keeping(self, spec: WindowSpec, current: WindowSpec) -> WindowSpec:
        return current if _has_ended(current) and spec == current.changed(enabled=False) else spec

    def affected_by_disabling(self, definition: Definition) -> list[Definition]:
        return [each for each in dependents_of([definition]) if each.kind == "job"]

    def saved(self, actor: Actor, changes: Sequence[plans.Change], catalog: Catalog) -> None:
        super().saved(actor, changes, catalog)
        enabled = {change.row.pk for change in changes if not (change.before and change.before.enabled)}
        _sync_windows([change.row for change in changes], enabled, catalog)

    def dependency_changed(self, definitions: Sequence[Definition], catalog: Catalog) -> None:
        _sync_windows(definitions, set(), catalog)

    def prepare_drop(self, actor: Actor, definition: Definition, *, force: bool, defer: bool) -> bool:
        if not force and definition.window.spans.filter(is_open=True).exists():
            raise Conflict(f"The window {definition.name} is open. Dropping it with force closes it.")
        turn = Turn()
        turn.withdraw(definition.pk, f"{actor.name} dropped it", close=True)
        turn.finish()
        Window.objects.filter(pk=definition.pk).update(next_start=None)
        groups = [each for each in users_of(definition) if each.kind == WINDOW_GROUP.key]
        plans.write(actor, [_without_member(group, definition) for group in groups])
        return True

    def reports(self, definitions: Sequence[Definition]) -> list[dict[str, Any]]:
        windows, span = Window.objects.in_bulk([each.pk for each in definitions]), open_span()
        reports = super().reports(definitions)
        for report, definition in zip(reports, definitions, strict=True):
            timing = read_timing((window := windows[definition.pk]).timing)
            until = span.ends_at if span and span.window_id == window.pk else None
            idle = "SCHEDULED" if window.next_start else "COMPLETED" if timing.start else "MANUAL"
            report["state"] = "OPEN" if until else idle if definition.spec.enabled else "DISABLED"
            report["schedule"] = timing.in_words()
            for key, moment in (("next_start_date", window.next_start), ("open_until", until)):
                report[key] = window.time_as_text(moment)
        return reports

    def remarks(self, definition: Definition) -> list[str]:
        report = self.reports([definition])[0]
        upcoming = report["next_start_date"]
        return [f"{report['schedule']}." + (f" Its next span begins at {upcoming}." if upcoming else "")]


def _without_member(group: Definition, window: Definition) -> plans.Change:
    rest = [name for name in group.spec.windows if name not in (window.name, str(window))]
    if not rest and group.spec.enabled and users_of(group):
        raise Conflict(
            f"{window.name} is the last window of the group {group.name}, whose jobs would never start again. "
            "Give the group another window, or disable or drop it."
        )
    return plans.change_of(group.spec.changed(windows=rest), group, f"The window {window} was dropped")


def _sync_windows(definitions: Sequence[Definition], newly_enabled: set[int], catalog: Catalog) -> None:
    # First, so that what came due before this change is accounted for by the schedule that it came due under.
    turn = Turn()
    for definition in definitions:
        spec = definition.spec
        window = Window.objects.filter(pk=definition.pk).first() or Window(definition=definition)
        try:
            timing = _timing_of(spec, definition.created_at, catalog)
            first = _first_start(spec, timing, turn.now)
        except CalendarError as error:
            timing, first = Timing(time_zone=spec.time_zone, trigger=f"Never: {error}".rstrip(".")), None
            if spec.enabled and window.next_start:
                turn.miss(window, window.next_start, f"its calendar no longer works. {error}".rstrip("."))
        if not spec.enabled:
            window.next_start = None
            turn.withdraw(window.pk, "it was disabled", close=False)
        elif window.pk in newly_enabled or timing.as_text() != window.timing:
            has_begun = first and (window.spans.filter(starts_at=first).exists() or window.log.filter(due_at=first))
            window.next_start = None if has_begun else first
        window.timing, window.duration, window.high = timing.as_text(), spec.duration, spec.window_priority == "HIGH"
        window.save()
    turn.finish()
    # Again, since a new priority or start can change which window is open.
    Turn().finish()
    if span := open_span():
        enforce_plan(span.window)
        LogEntry.objects.filter(closed_at=None).update(plan=span.window.definition.spec.plan_name)


class WindowGroupKind(SwitchedKind[WindowGroupSpec]):
    key = "window_group"
    spec = WindowGroupSpec
    icon = "group"
    group = "Windows and limits"
    about = "A job that names a window group starts whenever one of its windows opens."
    role, role_to_use = Role.ADMIN, Role.VIEWER
    pages = api = "jobs.windows.group_routes"
    columns = ("windows", "enabled", "comments")
    when_disabled = "its jobs stay enabled, but it no longer starts them. Its windows still open."
    outlives_what_it_uses = True

    def check(self, spec: WindowGroupSpec, current: Definition | None, catalog: Catalog) -> None:
        _refuse_shared_name(spec, "window", catalog)
        if current and current.spec.windows and not spec.windows and spec.enabled and users_of(current):
            raise Invalid.at("windows", "Jobs use this group, and would never start again. Keep at least one window.")


class ResourcePlanKind(Kind[ResourcePlanSpec]):
    """An edit or a drop reaches the limits through the windows that name the plan."""

    key = "resource_plan"
    spec = ResourcePlanSpec
    icon = "chart-pie"
    group = "Windows and limits"
    about = "A resource plan gives job classes other numbers of slots while a window is open."
    role, role_to_use = Role.ADMIN, Role.VIEWER
    columns = ("slots", "in_force", "comments")
    outlives_what_it_uses = True

    def dependency_changed(self, definitions: Sequence[Definition], catalog: Catalog) -> None:
        """A class that was dropped leaves the plan, which could otherwise not be saved or imported again."""
        for plan in definitions:
            named = plan.spec.slots.items()
            kept = {name: slots for name, slots in named if catalog.resolve(["job_class"], name, plan.namespace_id)}
            plans.write(SCHEDULER, [plans.change_of(plan.spec.changed(slots=kept), plan, "A job class was dropped")])

    def reports(self, definitions: Sequence[Definition]) -> list[dict[str, Any]]:
        in_force = (span := open_span()) and span.window.definition.spec.plan_name
        return [report | {"in_force": report["name"] == in_force} for report in super().reports(definitions)]


WINDOW, WINDOW_GROUP = WindowKind(), WindowGroupKind()
