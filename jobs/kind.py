"""Jobs as a kind of definition: what saving and dropping one does."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import Q
from django.dispatch import Signal

from jobs import control
from jobs.actions.base import ACTIONS, check_action
from jobs.calendar import CalendarError, falls_silent, find_surprises, find_zone
from jobs.engine.limits import check_units, check_units_with_program
from jobs.expectations import Expectations
from jobs.lifecycle import sync_jobs, timing_of
from jobs.models import Job, Run, Status
from jobs.scheduled import Scheduled
from jobs.spec import JobSpec, RunPolicy
from jobs.timing import Timing, read_timing
from jobs.triggers.spec import EventFields, Triggered
from schedulerweb.core import clock
from schedulerweb.core.access import Actor
from schedulerweb.core.batches import in_batches
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.definitions.kinds import Kind, Section
from schedulerweb.core.definitions.plans import Change
from schedulerweb.core.errors import Conflict, Invalid
from schedulerweb.core.models import SYSTEM_NAMESPACE, Definition

# Sent with `changes` and `catalog`, inside the transaction, for apps that keep tables of their own about jobs.
jobs_saved = Signal()
# Sent with `definitions` and `catalog` when something that these jobs name has changed.
jobs_refreshed = Signal()
# Sent with `spec` and `catalog` before a job is saved. A receiver may raise Invalid.
checking_job = Signal()
# What a job does and when. With another owner or comment it is still the same job.
_WORK = {"action", "schedule_name", "max_runs", *Scheduled.model_fields, *EventFields.model_fields}

# What the list of jobs can be narrowed to.
STATES = {
    "trouble": ("In trouble", Q(troubled=True)),
    "running": ("Running", Q(pk__in=Run.objects.filter(status=Status.RUNNING).values("job"))),
    "enabled": ("Enabled", Q(enabled=True)),
    "disabled": ("Disabled", Q(enabled=False, ended_as="")),
    "broken": ("Broken", Q(ended_as="BROKEN")),
    "finished": ("Finished", ~Q(ended_as__in=["", "BROKEN"])),
    "dropped": ("Dropped", Q(definition__archived_at__isnull=False)),
}


class JobKind(Kind[JobSpec]):
    key = "job"
    spec = JobSpec
    icon = "calendar-clock"
    group = "Operate"
    api = "jobs.api"
    pages = "jobs.pages.jobs"
    columns = ("state", "schedule", "next_run_date", "owner")
    states = tuple(STATES)
    form_defaults = {"enabled": True}
    set_by_links = ("namespace", "action", "action-CHAIN-chain")
    sections = (
        Section("Job", ("name", "namespace", "comments", "owner", "escalation_contact")),
        Section("What it does", ("action",)),
        Section(
            "When",
            ("repeat_interval", "schedule_name", "time_zone", "start_date", "end_date", "enabled"),
            template="parts/schedule_editor.html",
        ),
        Section("Or start on an event", tuple(Triggered.model_fields), folded=True),
        Section("Timeout and retries", tuple(RunPolicy.model_fields), folded=True),
        Section("Deadline and alerts", tuple(Expectations.model_fields), folded=True),
        Section("Notifications", ("notifications",), folded=True),
        Section("Limits", ("job_class", "queue", "job_priority", "schedule_limit", "resources"), folded=True),
    )

    def check(self, spec: JobSpec, current: Definition | None, catalog: Catalog) -> None:
        if spec.namespace == SYSTEM_NAMESPACE:
            raise Invalid.at("namespace", f"Every user can see {SYSTEM_NAMESPACE}, so it holds no jobs.")
        now = clock.now()
        try:
            timing = timing_of(spec, current.created_at if current else now, catalog)
            due = timing.first_due(now)
        except CalendarError as error:
            raise Invalid.at("repeat_interval", str(error)) from error
        check_action(spec.action, catalog, spec.namespace)
        check_units(spec.resources, spec.namespace, catalog)
        check_units_with_program(spec, catalog)
        checking_job.send(self, spec=spec, catalog=catalog)
        _check_it_will_run(spec, current, timing, due, now)

    def finished(self, specs: Sequence[JobSpec]) -> list[Definition]:
        wanted = {(spec.namespace, spec.name): spec for spec in specs if spec.auto_drop}
        latest: dict[tuple[str, str], Definition] = {}
        for names in in_batches({name for _, name in wanted}):
            rows = Definition.objects.filter(kind=self.key, name__in=names).select_related("job").order_by("pk")
            latest |= {(row.namespace_id, row.name): row for row in rows}
        return [
            row
            for key, row in latest.items()
            if key in wanted
            and row.spec.auto_drop
            and row.job.ended_as in ("SUCCEEDED", "COMPLETED")
            and row.spec.model_dump(include=_WORK) == wanted[key].model_dump(include=_WORK)
        ]

    def lock(self, definitions: Sequence[Definition]) -> None:
        for ids in in_batches(sorted(each.pk for each in definitions)):
            list(Job.objects.locked().filter(pk__in=ids).values_list("pk"))

    def saved(self, actor: Actor, changes: Sequence[Change], catalog: Catalog) -> None:
        sync_jobs([change.row for change in changes], catalog, {change.row.pk: change.before for change in changes})
        jobs_saved.send(self, changes=changes, catalog=catalog)

    def dependency_changed(self, definitions: Sequence[Definition], catalog: Catalog) -> None:
        sync_jobs(definitions, catalog, {definition.pk: definition.spec for definition in definitions})
        jobs_refreshed.send(self, definitions=definitions, catalog=catalog)

    def prepare_drop(self, actor: Actor, definition: Definition, *, force: bool, defer: bool) -> bool:
        if force and defer:
            raise Invalid("Choose one: force stops the run in progress, and defer lets it finish.")
        job = control.lock_job(definition)
        if (running := job.running) and not (force or defer):
            raise Conflict(
                f"{job} is running ({running}). Drop it with force to stop the run, or defer to let it finish."
            )
        return control.retire(actor, job, stop=force)

    def in_state(self, state: str) -> Q:
        return Q(pk__in=Job.objects.filter(STATES[state][1]).values("pk"))

    def reports(self, definitions: Sequence[Definition]) -> list[dict[str, Any]]:
        jobs = Job.objects.with_state().defer("timing", "snapshot").in_bulk([each.pk for each in definitions])
        return [
            report
            | _state_report(jobs[definition.pk], report)
            | ({"state": "DROPPED"} if definition.archived_at else {})
            for report, definition in zip(super().reports(definitions), definitions, strict=True)
        ]

    def exported(self, definitions: Sequence[Definition]) -> list[JobSpec]:
        """One that has ended must not start again elsewhere."""
        ended = set(Job.objects.exclude(ended_as="").values_list("pk", flat=True))
        return [each.spec.changed(enabled=False) if each.pk in ended else each.spec for each in definitions]

    def remarks(self, definition: Definition) -> list[str]:
        job = Job.objects.get(pk=definition.pk)
        calendar = read_timing(job.timing).calendar
        if job.next_run_at:
            when = f"Next run: {job.next_run_at.astimezone(job.spec.zone):%Y-%m-%d %H:%M:%S %Z}."
        else:
            when = (
                ""
                if job.enabled
                else f"It is {job.ended_as or 'disabled'}, so it runs only by hand until it is enabled."
            )
        surprises = find_surprises(calendar, clock.now()) if calendar else []
        return [f"{job.schedule_in_words}. {when}".strip(), *(f"Warning: {each}" for each in surprises)]


def _check_it_will_run(
    spec: JobSpec, current: Definition | None, timing: Timing, due: datetime | None, now: datetime
) -> None:
    calendar_field = "schedule_name" if spec.schedule_name else "repeat_interval"
    if timing.calendar and (silence := falls_silent(timing.calendar, now)):
        raise Invalid.at(calendar_field, silence)
    if not spec.enabled:
        return
    was_enabled = current is not None and current.spec.enabled
    is_moved = current and was_enabled and spec.start_date != current.spec.start_date
    if is_moved and timing.is_one_time and timing.start and timing.covers(now):
        raise Invalid.at("start_date", "This has passed, and an edit never starts a run. Choose a later time.")
    if current and was_enabled and (job := current.job).enabled:
        _check_the_edit_does_not_end_it(spec, job, timing, now)
    if due is None and (not timing.trigger or timing.has_ended(now)):
        # A job whose last run is going, or over, may still have its other fields edited.
        is_cut_short = current and current.job.enabled and timing.as_text() != current.job.timing
        if is_cut_short or not was_enabled:
            advice = "Disable it, if that is meant." if was_enabled else ""
            message = f"The schedule has no more dates, so the job would never run. {advice}".strip()
            raise Invalid.at("end_date" if spec.end_date else calendar_field, message)


def _check_the_edit_does_not_end_it(spec: JobSpec, job: Job, timing: Timing, now: datetime) -> None:
    """It would count as finished, which alerts nobody."""
    advice = "so the job would not run again. Disable it, if that is meant."
    if timing.is_one_time and timing.covers(now) and not read_timing(job.timing).is_one_time:
        field = "schedule_name" if job.spec.schedule_name else "repeat_interval"
        raise Invalid.at(field, f"Nothing is left to start it, {advice}")
    if spec.max_runs and spec.max_runs != job.max_runs and spec.max_runs <= job.scheduled_count:
        raise Invalid.at("max_runs", f"It has had {job.scheduled_count} scheduled run(s) already, {advice}")


def _state_report(job: Job, data: dict[str, Any]) -> dict[str, Any]:
    action, zone = ACTIONS.specs[data["action"]["type"]].from_stored(data["action"]), find_zone(data["time_zone"])
    return {
        "job_type": action.type,
        "job_action": action.summary,
        "enabled": job.enabled,
        "state": job.state,
        "schedule": job.schedule_in_words,
        "next_run_date": job.next_run_at and job.next_run_at.astimezone(zone).isoformat("T", "seconds"),
        "run_count": job.run_count,
        "failure_count": job.failure_count,
    }


JOB = JobKind()
