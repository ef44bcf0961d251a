"""Skipping or holding one upcoming run, and releasing what is held."""

from datetime import UTC, datetime, timedelta

from django.db import transaction

from jobs.calendar import in_zone
from jobs.control import lock_job
from jobs.engine.waiting import release_hold
from jobs.models import DueTimeOrder, Hold, Job, Run, Status
from jobs.timing import read_timing
from jobs.windows.outlook import Outlook, named_window
from schedulerweb.core.access import Actor
from schedulerweb.core.errors import Conflict, Invalid, NotFound
from schedulerweb.core.models import Definition, Role
from schedulerweb.core.text import printable


def next_due(job: Job) -> datetime | None:
    """By its calendar, or else by its window."""
    if job.next_run_at or not job.enabled or not (named := named_window(job)):
        return job.next_run_at
    stretch = Outlook().next_stretch(named[1])
    return stretch.span.starts_at if stretch else None


def _upcoming(job: Job, due_at: datetime | None) -> datetime:
    if not (first := next_due(job)):
        raise Conflict(f"{job} has no upcoming run.")
    timing = read_timing(job.timing)
    instant = int((in_zone(due_at, timing.zone) if due_at else first).timestamp())
    if instant == int(first.timestamp()):
        return first
    following = timing.next_after(max(first, datetime.fromtimestamp(instant - 1, UTC)))
    if not following or following.timestamp() != instant:
        nearest = (following or first).astimezone(timing.zone)
        raise Invalid.at("at", f"No run of {job} is due then. One is due at {nearest:%Y-%m-%d %H:%M:%S}.")
    return following


@transaction.atomic
def give_order(
    actor: Actor, definition: Definition, due_at: datetime | None, reason: str, *, hold: bool
) -> DueTimeOrder:
    """For the next run, unless `due_at` names a later one."""
    actor.require(Role.OPERATOR, definition.namespace_id)
    if not (reason := printable(reason).strip()[:1000]):
        raise Invalid.at("reason", "Say why, for whoever wonders about that run.")
    job = lock_job(definition)
    fields = {"hold": hold, "reason": reason, "ordered_by": actor.name}
    order, _ = job.orders.update_or_create(due_at=_upcoming(job, due_at), defaults=fields)
    actor.audit("hold" if hold else "skip", definition, f"The run of {order.due_at.astimezone(job.zone)}: {reason}")
    return order


@transaction.atomic
def release(actor: Actor, definition: Definition, due_at: datetime | None = None) -> None:
    """Takes back the job's orders to skip or hold, and releases its held runs: all, or those of one due time."""
    actor.require(Role.OPERATOR, definition.namespace_id)
    job = lock_job(definition)
    second = in_zone(due_at, job.zone) if due_at else None
    only = {"due_at__gte": second, "due_at__lt": second + timedelta(seconds=1)} if second else {}
    withdrawn, _ = job.orders.filter(**only).delete()
    holds = list(Hold.objects.filter(key__in=job.runs.active().filter(**only).values("held_by")))
    if not withdrawn and not holds:
        raise Conflict(f"No run of {job} is held or set to be skipped.")
    for hold in holds:
        release_by_hand(actor, hold)
    actor.audit("release", definition, f"The run of {second}" if second else "")


def find_hold(actor: Actor, key: str) -> Hold:
    if hold := actor.visible(Hold.objects.filter(key=printable(key))).first():
        return hold
    raise NotFound("This hold has been released.")


def held_runs(hold: Hold) -> list[Run]:
    held = Run.objects.filter(status__in=[Status.WAITING, Status.QUEUED], held_by=hold.key)
    return list(held.select_related("job__definition").order_by("pk")[:200])


@transaction.atomic
def release_by_hand(actor: Actor, hold: Hold) -> None:
    actor.require(Role.OPERATOR, hold.namespace)
    if hold.url:
        raise Conflict(f"This hold ends when its cause is mended, at {hold.url}. {hold.reason}")
    release_hold(hold.key)
    actor.audit("release", hold.key, hold.reason, namespace=hold.namespace)
