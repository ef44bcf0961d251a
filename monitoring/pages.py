"""Incidents and the health check."""

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.core.paginator import Paginator
from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import include, path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from jobs.engine.presence import engine_health
from monitoring import answers
from monitoring.links import read_link
from monitoring.oncall.log import delivery_log
from schedulerweb.core.errors import NotFound, Refused
from schedulerweb.core.models import Role
from schedulerweb.core.pages.definitions import PAGE_SIZE
from schedulerweb.core.pages.request import Request, numbers_in, render_live


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    try:
        health = engine_health()
    except DatabaseError, InterfaceError:
        return JsonResponse({"database": False}, status=503)
    parts = {
        "database": True,
        "dispatcher": health.dispatcher,
        "worker": bool(health.queues),
        "watchdog": health.watchdog,
    }
    return JsonResponse(parts, status=200 if all(parts.values()) else 503)


def index(request: Request) -> HttpResponse:
    incidents = answers.visible_incidents(request.actor, request.GET.get("job", ""))
    context = {
        "page": Paginator(incidents, PAGE_SIZE).get_page(request.GET.get("page")),
        "may_answer": request.actor.may_somewhere(Role.OPERATOR),
        "snoozes": answers.SNOOZES_OFFERED,
    }
    return render_live(request, "incident/list.html", context)


def detail(request: Request, pk: int) -> HttpResponse:
    incident = answers.find_incident(request.actor, pk)
    context = {
        "incident": incident,
        "deliveries": delivery_log(request.actor).filter(incident=incident)[:PAGE_SIZE],
        "may_answer": request.actor.may(Role.OPERATOR, incident.responsible_namespace),
        "snoozes": answers.SNOOZES_OFFERED,
    }
    return render_live(request, "incident/detail.html", context)


def _verb_and_length(request: HttpRequest) -> tuple[str, str]:
    length = request.POST.get("snooze", "")
    return "snooze" if length else request.POST.get("verb", ""), length


@require_POST
def answer(request: Request, pk: int) -> HttpResponse:
    answers.answer(request.actor, incident := answers.find_incident(request.actor, pk), *_verb_and_length(request))
    return redirect(incident)


@require_POST
def answer_many(request: Request) -> HttpResponse:
    ticked = answers.visible_incidents(request.actor, resolved_too=False).filter(pk__in=numbers_in(request, "incident"))
    done = 0
    for incident in ticked:
        try:
            answers.answer(request.actor, incident, *_verb_and_length(request))
            done += 1
        except Refused as error:
            messages.error(request, f"{incident.title}: {error}")
    messages.success(request, f"Done for {done} of {len(ticked)}.")
    return redirect("incident:list")


@csrf_exempt  # The link is the credential, and no cookie counts. A mail app's browser may keep none.
@login_not_required
def link(request: HttpRequest, token: str) -> HttpResponse:
    """Mail scanners open links, so only a button changes anything."""
    try:
        actor, incident = read_link(token)
    except NotFound as error:
        return render(request, "incident/link.html", {"error": error}, status=error.status)
    context = {"incident": incident, "snoozes": answers.SNOOZES_OFFERED}
    if request.method != "POST":
        return render(request, "incident/link.html", context)
    try:
        answers.answer(actor, incident, *_verb_and_length(request))
    except Refused as error:
        return render(request, "incident/link.html", context | {"error": error}, status=error.status)
    return redirect("incident:link", token)


_incident_urls = [
    path("", index, name="list"),
    path("answer/", answer_many, name="answer-many"),
    path("<int:pk>/", detail, name="detail"),
    path("<int:pk>/answer/", answer, name="answer"),
    path("link/<str:token>/", link, name="link"),
]
urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("incidents/", include((_incident_urls, "incident"))),
]
