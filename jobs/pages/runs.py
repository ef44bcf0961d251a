"""The list of runs, and a run's page with its live log."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST
from django_htmx.http import HTMX_STOP_POLLING

from jobs import control, orders, repeats
from jobs.engine.presence import engine_health
from jobs.history import find_run, run_reports, visible_runs, why_waiting
from jobs.logs import read_log, stored_bytes
from jobs.models import Run
from jobs.run_search import filtered, find_runs, matching
from schedulerweb.core.models import Role
from schedulerweb.core.pages.definitions import PAGE_SIZE
from schedulerweb.core.pages.request import Request, number_in, numbers_in, render_live
from schedulerweb.core.spreadsheets import csv_response


def index(request: Request) -> HttpResponse:
    filters, before = filtered(request.actor, request.GET), number_in(request, "before")
    runs = find_runs(request.actor, request.GET, PAGE_SIZE + 1, before)
    context = {
        "filters": filters,
        "runs": runs[:PAGE_SIZE],
        "before": before,
        "may_operate": request.actor.may_somewhere(Role.OPERATOR),
        "older": runs[PAGE_SIZE - 1].pk if len(runs) > PAGE_SIZE else None,
        "is_filtered": any(request.GET.get(name) for name in filters.filters),
    }
    return render_live(request, "run/list.html", context)


def export(request: Request) -> StreamingHttpResponse:
    return csv_response(run_reports(matching(request.actor, request.GET)), "runs.csv")


def _log_context(request: Request, run: Run) -> dict[str, Any]:
    attempt = min(number_in(request, "attempt") or max(run.attempt, 1), 2**31 - 1)
    text, position = read_log(run, attempt, number_in(request, "position"))
    is_growing = run.ended_at is None and attempt >= run.attempt
    return {"run": run, "attempt": attempt, "log": text, "position": position, "is_growing": is_growing}


def detail(request: Request, pk: int) -> HttpResponse:
    run = find_run(request.actor, pk)
    context = {
        "run": run,
        "zone": run.job.zone,
        "why_waiting": "" if run.ended_at else why_waiting(run, engine_health()),
        "attempts": run.attempts.order_by("number"),
        "may_operate": request.actor.may(Role.OPERATOR, run.job.namespace),
    }
    response = render_live(
        request, "run/detail.html", context if request.htmx else context | _log_context(request, run)
    )
    if request.htmx and run.ended_at:
        response.status_code = HTMX_STOP_POLLING
    return response


def more_log(request: Request, pk: int) -> HttpResponse:
    return render(request, "run/detail.html#log", _log_context(request, find_run(request.actor, pk)))


def download_log(request: Request, pk: int) -> HttpResponse:
    run = find_run(request.actor, pk)
    pieces = stored_bytes(run, min(number_in(request, "attempt", run.attempt), run.attempt))
    headers = {"Content-Disposition": f'attachment; filename="run-{run.pk}.log"'}
    return HttpResponse(b"".join(data for data, _ in pieces), content_type="application/octet-stream", headers=headers)


def stop(request: Request, pk: int) -> HttpResponse:
    run = find_run(request.actor, pk)
    request.actor.require(Role.OPERATOR, run.job.namespace)
    if request.method == "POST":
        control.stop_run(request.actor, run, force="force" in request.POST)
    return redirect(run) if request.method == "POST" or run.ended_at else render(request, "run/stop.html", {"run": run})


@require_POST
def rerun_one(request: Request, pk: int) -> HttpResponse:
    return redirect(repeats.rerun(request.actor, find_run(request.actor, pk)))


def rerun(request: Request) -> HttpResponse:
    if request.method != "POST":
        return render(request, "run/rerun.html", {"runs": repeats.to_rerun(matching(request.actor, request.GET))})
    ticked = visible_runs(request.actor).filter(pk__in=numbers_in(request, "run"))
    started, refusals = repeats.rerun_all(request.actor, repeats.to_rerun(ticked))
    for refusal in refusals[:5]:
        messages.error(request, refusal)
    messages.success(request, f"Started {len(started)} of {len(started) + len(refusals)} again.")
    return redirect("run:list")


def hold(request: Request) -> HttpResponse:
    found = orders.find_hold(request.actor, request.GET.get("key", ""))
    runs = [run for run in orders.held_runs(found) if request.actor.may(Role.VIEWER, run.job.namespace)]
    if request.method == "POST":
        orders.release_by_hand(request.actor, found)
        return redirect(runs[0] if len(runs) == 1 else "run:list")
    context = {"hold": found, "runs": runs, "may_operate": request.actor.may(Role.OPERATOR, found.namespace)}
    return render(request, "run/hold.html", context)


urlpatterns = [
    path("rerun/", rerun, name="rerun"),
    path("held/", hold, name="hold"),
    path("<int:pk>/rerun/", rerun_one, name="rerun-one"),
    path("", index, name="list"),
    path("export/", export, name="export"),
    path("<int:pk>/", detail, name="detail"),
    path("<int:pk>/log/", more_log, name="log"),
    path("<int:pk>/log/download/", download_log, name="download"),
    path("<int:pk>/stop/", stop, name="stop"),
]
