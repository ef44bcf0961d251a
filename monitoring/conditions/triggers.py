"""Enabled jobs that nothing will start any more."""

from collections.abc import Iterator

from django.db.models import Max, Q

from jobs.models import Job
from jobs.schedules.coverage import running_out
from jobs.timing import read_timing
from jobs.triggers.models import Source, Subscription
from jobs.windows.models import Window
from monitoring.conditions.keeping import Condition
from monitoring.incidents import Trouble
from monitoring.models import IncidentCause
from monitoring.spacing import DAY
from monitoring.tasks import Task
from schedulerweb.core import clock
from schedulerweb.core.models import Definition, Reference


def trigger_tasks() -> Iterator[Task]:
    orphans = Condition(IncidentCause.NO_TRIGGER, _without_trigger, "Something starts it again, or it is disabled.")
    yield orphans.task("look for jobs that nothing starts", 30, "SELECT 1 FROM core_reference")
    # It loads the holidays package, so it is seldom done.
    schedules = Condition(IncidentCause.RUNNING_OUT, _running_out, "It has more days, or nothing enabled needs them.")
    yield schedules.task("look at schedules' days", 600)


def _running_out() -> Iterator[Trouble]:
    for schedule, shortage, users in running_out():
        yield Trouble(
            IncidentCause.RUNNING_OUT,
            f"The schedule {schedule} is running out of days",
            f"{shortage.message} {len(users)} enabled job(s) or window(s) depend on it.",
            subject=str(schedule.pk),
            namespace=schedule.namespace_id,
            url=schedule.get_absolute_url(),
        )


def _without_trigger() -> Iterator[Trouble]:
    enabled = Job.objects.filter(enabled=True).select_related("definition").defer("snapshot")
    for trigger, why in _dead_triggers():
        for job in enabled.filter(definition__uses__target=trigger):
            detail = f"{why} Give the job another way to start, or retire it."
            yield Trouble.of_job(IncidentCause.NO_TRIGGER, job, "will not start again", detail)


def _dead_triggers() -> Iterator[tuple[Definition, str]]:
    followers = Subscription.objects.filter(source=Source.JOB).values("listener")
    followed = Definition.objects.filter(pk__in=Reference.objects.filter(source__in=followers).values("target"))
    for dropped in followed.filter(kind="job", archived_at__isnull=False):
        yield dropped, f"It follows the job {dropped}, which was dropped."
    is_over = Q(stored_spec__retired=True) | Q(job__ended_as="COMPLETED")
    for over in followed.filter(is_over, kind="job", archived_at=None):
        why = "which is retired" if over.spec.retired else "whose schedule is over"
        yield over, f"It follows the job {over}, {why}."
    triggers = list(Definition.objects.current().filter(kind__in=["window", "window_group", "file_watcher"]))
    dead = {each: "is disabled" for each in triggers if not each.stored_spec["enabled"] and _is_forgotten(each)}
    by_hand = set()
    for window in Window.objects.filter(next_start=None).select_related("definition"):
        timing, definition = read_timing(window.timing), window.definition
        if not (timing.start or timing.trigger):
            by_hand.add(definition)
        elif definition in triggers and definition.stored_spec["enabled"] and not window.spans.exists():
            dead[definition] = "has ended for good"
    for group in (each for each in triggers if each.kind == "window_group" and each not in dead):
        members = set(Definition.objects.current().filter(used_by__source=group))
        # One that is opened by hand does not make up for those that have stopped opening.
        if group.stored_spec["enabled"] and (members - by_hand or members) <= dead.keys():
            dead[group] = "has no window that will open again by itself"
    for trigger, why in dead.items():
        yield trigger, f"Its {trigger.of_kind.label} {trigger.name} {why}."


def _is_forgotten(disabled: Definition) -> bool:
    changes = disabled.audit.filter(differences__has_key="enabled")
    return clock.now() - (changes.aggregate(at=Max("at"))["at"] or disabled.created_at) > DAY
