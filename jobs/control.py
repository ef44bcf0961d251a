"""What operators do to jobs and runs. Pages, the API and the CLI all call these."""

import json
from collections.abc import Mapping
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet

from jobs.calendar import in_zone
from jobs.engine.enqueue import enqueue
from jobs.engine.settle import call_off_waiting_runs, has_run_out, settle_run
from jobs.engine.steps import conductor
from jobs.engine.waiting import end_unstarted
from jobs.engine.wake import wake_engine
from jobs.lifecycle import activate, deactivate
from jobs.models import Cause, Job, Run, Status, StopRequest
from jobs.spec import Snapshot
from schedulerweb.core import clock
from schedulerweb.core.access import Actor
from schedulerweb.core.definitions import plans
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.definitions.operations import lock_current
from schedulerweb.core.errors import Conflict, Forbidden, Invalid
from schedulerweb.core.models import Definition, Role
from schedulerweb.core.text import printable


def lock_job(definition: Definition) -> Job:
    job = Job.objects.locked().get(pk=definition.pk)
    # Read after the lock is ours, so a drop that we waited for is seen.
    if job.definition.archived_at:
        raise Conflict(f"{job} has been dropped.")
    return job


@transaction.atomic
def enable(actor: Actor, definition: Definition) -> None:
    """Also starts a BROKEN or finished job afresh."""
    actor.require(Role.EDITOR, definition.namespace_id)
    current = lock_current(definition)
    spec, job = current.spec.changed(enabled=True), lock_job(current)
    if not current.spec.enabled:
        plans.write(actor, plans.validated(actor, [plans.change_of(spec, current)], Catalog()))
    elif not job.enabled:
        note = f"It was {job.ended_as or 'being dropped'}"
        activate(job, clock.now())
        if has_run_out(job):
            raise Conflict(f"The schedule of {job} has no more dates. Change it first.")
        job.save()
        actor.audit("enable", current, note)
        wake_engine()


@transaction.atomic
def disable(
    actor: Actor,
    definition: Definition,
    *,
    force: bool = False,
    reason: str = "",
    until: datetime | str | None = None,
    retired: bool = False,
) -> None:
    """With force, a run in progress goes on to its end. The watchdog enables it at `until`."""
    actor.require(Role.EDITOR, definition.namespace_id)
    current = lock_current(definition)
    if (running := lock_job(current).running) and not force:
        raise Conflict(f"{current} is running ({running}). Disable it with force, which lets that run finish.")
    retired |= current.spec.retired and not until
    spec = current.spec.changed(enabled=False, disabled_until=until or None, retired=retired)
    if spec.disabled_until and in_zone(spec.disabled_until, spec.zone) <= clock.now():
        raise Invalid.at("disabled_until", f"This time has passed in {spec.time_zone}.")
    if spec.disabled_until and not current.spec.enabled:
        # The watchdog must not enable for anyone what they could not enable themselves.
        plans.validated(actor, [plans.change_of(spec.changed(enabled=True), current)], Catalog())
    note = [printable(reason[:4000]), f"With force, during {running}" if running else ""]
    plans.write(actor, [plans.change_of(spec, current, " · ".join(filter(None, note)))])


@transaction.atomic
def run_now(actor: Actor, definition: Definition, arguments: Mapping[str, str] | None = None) -> Run:
    """Works on a disabled job too, and leaves the schedule as it is. `arguments` hold for this run alone."""
    actor.require(Role.OPERATOR, definition.namespace_id)
    job = lock_job(definition)
    if active := job.runs.active().own().order_by("pk").first():
        doing = "is already running" if active.status == Status.RUNNING else "already has a run waiting to start"
        raise Conflict(f"{job} {doing} ({active}), and its runs never overlap.")
    overrides = Snapshot.model_validate(job.snapshot).action.checked_overrides(arguments) if arguments else {}
    require_right_to_override(actor, job, overrides)
    run = enqueue(job, Cause.MANUAL, clock.now(), {"arguments": overrides} if overrides else None, actor.name)
    actor.audit("run", definition, f"Run {run.pk}" + (f", with {json.dumps(overrides)}" if overrides else ""))
    return run


def require_right_to_override(actor: Actor, job: Job, overrides: Mapping[str, str]) -> None:
    if not overrides or actor.may(Role.EDITOR, job.namespace):
        return
    action = Snapshot.model_validate(job.snapshot).action
    actor.require(action.role_to_override, job.namespace)
    if as_code := overrides.keys() & action.code_arguments(Catalog(), job.namespace):
        raise Forbidden(
            f"{min(as_code)} is text for an executable, which may run it as code. "
            f"Setting it needs the editor role in namespace {job.namespace}."
        )


@transaction.atomic
def stop_job(actor: Actor, definition: Definition, *, force: bool = False) -> list[Run]:
    """Stops the run in progress, and calls off those that wait behind it."""
    actor.require(Role.OPERATOR, definition.namespace_id)
    job = lock_job(definition)
    if not (runs := list(job.runs.active().own().order_by("-pk"))):
        raise Conflict(f"{job} is not running.")
    for run in runs:
        stop_run(actor, run, force=force)
    return runs[::-1]


@transaction.atomic
def stop_run(actor: Actor, run: Run, *, force: bool = False) -> None:
    """A running run ends when its worker has ended its processes; one that has not started ends here."""
    actor.require(Role.OPERATOR, run.job.namespace)
    Job.objects.locked().get(pk=run.job_id)
    this_run = Run.objects.filter(pk=run.pk)
    if end_unstarted(this_run, actor.name):
        settle_run(run.pk)
    elif this_run.active().exists():
        request_stop(this_run, actor.name, force=force)
    else:
        raise Conflict(f"Run {run.pk} has already ended.")
    actor.audit("stop", run.job.definition, f"Run {run.pk}{', with force' * force}")


def request_stop(runs: QuerySet[Run], by: str, *, force: bool) -> None:
    """Of those that are running. The caller holds the job's lock."""
    running, request = runs.filter(status=Status.RUNNING), StopRequest.FORCE if force else StopRequest.GRACEFUL
    running.filter(stop_request__lt=request).update(stop_request=request, stopped_by=by)
    for run_id in list(running.filter(worker_id=None).values_list("pk", flat=True)):
        conductor().stop(run_id)


def retire(actor: Actor, job: Job, *, stop: bool) -> bool:
    """Prepares a locked job to be dropped, and says whether it can be archived right now."""
    why = "The job was dropped before this run started."
    deactivate(job, why, clock.now())
    call_off_waiting_runs(job, why, manual_too=True)
    running = list(job.runs.active().own())
    job.drop_when_idle = job.needs_settling = bool(running) and not stop
    job.save()
    for run in running if stop else ():
        stop_run(actor, run)
    if job.drop_when_idle:
        actor.audit("drop", job.definition, "Deferred until its run ends")
    return not job.drop_when_idle
