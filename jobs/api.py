"""The API routes for what only jobs and runs can do."""

from functools import partial
from typing import Annotated, Any

from ninja import Header, Query, Router, Schema, Status
from pydantic import Field

from jobs import control, orders, repeats
from jobs.engine.presence import engine_health
from jobs.history import find_run, run_report, run_reports, why_waiting
from jobs.idempotency import start_once
from jobs.kind import JOB
from jobs.logs import read_log
from jobs.run_search import STATUS_CHOICES, find_runs, matching
from schedulerweb.core.definitions.api import ApiRequest, Page, Report, report
from schedulerweb.core.definitions.catalog import find_definition
from schedulerweb.core.definitions.spec import Spec
from schedulerweb.core.definitions.types import Moment
from schedulerweb.core.spreadsheets import csv_response

router = Router()

_ABOUT_KEY = "A request that repeats it starts nothing, and gets the run that the first one started."
IdempotencyKey = Annotated[str, Header(alias="Idempotency-Key", max_length=200, description=_ABOUT_KEY)]


class RunOptions(Spec):
    arguments: dict[str, str] = Field(default={}, description="By name or position, for this run alone.")


class BackfillOptions(Spec):
    since: Moment
    until: Moment
    again: bool = False


class OrderOptions(Spec):
    reason: str
    at: Moment | None = Field(default=None, description="The default is the next run.")


class RunQuery(Schema):
    job: str = Field(default="", description="NAME or NAMESPACE.NAME, also of a dropped job.")
    status: str = Field(default="", description=", ".join(value for value, _ in STATUS_CHOICES))
    since: str = Field(default="", description="Due from this time, such as 2027-03-01T22:00Z.")
    until: str = Field(default="", description="Due until this time. The runs then come in the order of due times.")
    error: str = Field(default="", description="Part of the error's text.")


class RunPage(Page):
    offset: int = Field(default=0, ge=0, le=10_000)
    before: int = Field(default=0, ge=0, le=2**62, description="The last id of the page before.")


class LogPosition(Schema):
    attempt: int = Field(default=0, ge=0, le=2**31 - 1, description="The default is the latest.")
    position: int = Field(default=0, ge=0, le=2**62)


class RerunOptions(Spec):
    runs: list[int] = Field(max_length=repeats.MOST_RUNS)


@router.post("/jobs/{name}/run", response={202: Report}, tags=["jobs"])
def run_job(request: ApiRequest, name: str, options: RunOptions | None = None, key: IdempotencyKey = "") -> Any:
    """Starts a run now, and leaves the schedule as it is."""
    definition, arguments = find_definition(request.auth, JOB, name), options.arguments if options else {}
    start = partial(control.run_now, request.auth, definition, arguments)
    return Status(202, run_report(start_once(request.auth, definition, key, arguments, start)))


@router.post("/jobs/{name}/backfill", tags=["jobs"])
def backfill_job(request: ApiRequest, name: str, options: BackfillOptions, dry_run: bool = False) -> list[Report]:
    """Answers with the new runs, or for a dry run with each time in the range."""
    definition = find_definition(request.auth, JOB, name)
    if dry_run:
        return [time.report() for time in repeats.plan_backfill(definition.job, **dict(options))]
    return [run_report(run) for run in repeats.backfill(request.auth, definition, **dict(options))]


@router.post("/jobs/{name}/skip", tags=["jobs"])
def skip_run(request: ApiRequest, name: str, order: OrderOptions) -> Report:
    definition = find_definition(request.auth, JOB, name)
    return {"due_at": orders.give_order(request.auth, definition, order.at, order.reason, hold=False).due_at}


@router.post("/jobs/{name}/hold", tags=["jobs"])
def hold_run(request: ApiRequest, name: str, order: OrderOptions) -> Report:
    definition = find_definition(request.auth, JOB, name)
    return {"due_at": orders.give_order(request.auth, definition, order.at, order.reason, hold=True).due_at}


@router.post("/jobs/{name}/release", tags=["jobs"])
def release_runs(request: ApiRequest, name: str, at: Moment | None = None) -> Report:
    orders.release(request.auth, definition := find_definition(request.auth, JOB, name), at)
    return report(definition)


@router.post("/runs/rerun", tags=["runs"])
def rerun_runs(request: ApiRequest, options: RerunOptions) -> Report:
    started, refusals = repeats.rerun_all(request.auth, [find_run(request.auth, run_id) for run_id in options.runs])
    return {"started": [run_report(run) for run in started], "refused": refusals}


@router.post("/jobs/{name}/stop", response={202: list[int]}, tags=["jobs"])
def stop_job(request: ApiRequest, name: str, force: bool = False) -> Any:
    """Answers with the ids of the runs that are stopping."""
    runs = control.stop_job(request.auth, find_definition(request.auth, JOB, name), force=force)
    return Status(202, [run.pk for run in runs])


@router.post("/jobs/{name}/enable", tags=["jobs"])
def enable_job(request: ApiRequest, name: str) -> Report:
    control.enable(request.auth, find_definition(request.auth, JOB, name))
    return report(find_definition(request.auth, JOB, name))


@router.post("/jobs/{name}/disable", tags=["jobs"])
def disable_job(
    request: ApiRequest, name: str, force: bool = False, reason: str = "", until: str = "", retired: bool = False
) -> Report:
    """At `until`, a time in the job's zone, it is enabled again."""
    definition = find_definition(request.auth, JOB, name)
    control.disable(request.auth, definition, force=force, reason=reason, until=until, retired=retired)
    return report(find_definition(request.auth, JOB, name))


def _wanted(request: ApiRequest, query: RunQuery) -> dict[str, str]:
    job = query.job and str(find_definition(request.auth, JOB, query.job, or_dropped=True))
    return query.model_dump() | {"job": job}


@router.get("/runs", tags=["runs"])
def list_runs(request: ApiRequest, page: Query[RunPage], query: Query[RunQuery]) -> list[Report]:
    """Newest first."""
    matching(request.auth, wanted := _wanted(request, query))
    return [run_report(run) for run in find_runs(request.auth, wanted, page.rows.stop, page.before)[page.rows]]


@router.get("/runs.csv", tags=["runs"])
def export_runs(request: ApiRequest, query: Query[RunQuery]) -> Any:
    return csv_response(run_reports(matching(request.auth, _wanted(request, query))), "runs.csv")


@router.get("/runs/{int:run_id}", tags=["runs"])
def show_run(request: ApiRequest, run_id: int) -> Report:
    run = find_run(request.auth, run_id)
    return run_report(run) | {"waits_for": None if run.ended_at else why_waiting(run, engine_health()) or None}


@router.get("/runs/{int:run_id}/attempts", tags=["runs"])
def list_attempts(request: ApiRequest, run_id: int) -> list[Report]:
    """Those that have ended, oldest first."""
    attempts = find_run(request.auth, run_id).attempts.order_by("number")
    shown = attempts.values("number", "status", "error_code", "error", "started_at", "ended_at", "worker_name")
    return [dict(each) for each in shown]


@router.post("/runs/{int:run_id}/release", tags=["runs"])
def release_hold(request: ApiRequest, run_id: int) -> Report:
    """Ends the hold that this run waits for, and so frees every run that waits for the same."""
    orders.release_by_hand(request.auth, orders.find_hold(request.auth, find_run(request.auth, run_id).held_by))
    return run_report(find_run(request.auth, run_id))


@router.get("/runs/{int:run_id}/log", tags=["runs"])
def show_log(request: ApiRequest, run_id: int, start: Query[LogPosition]) -> Report:
    """To follow a log, ask again with the `position` of the answer until `ended` is true."""
    run = find_run(request.auth, run_id)
    text, position = read_log(run, start.attempt or run.attempt, start.position)
    return {"text": text, "position": position, "ended": run.ended_at is not None}


@router.post("/runs/{int:run_id}/stop", response={202: Report}, tags=["runs"])
def stop_run(request: ApiRequest, run_id: int, force: bool = False) -> Any:
    control.stop_run(request.auth, find_run(request.auth, run_id), force=force)
    return Status(202, run_report(find_run(request.auth, run_id)))
