"""The list of jobs, a job's page, and their buttons."""

from collections.abc import Callable
from typing import Any

import django_filters
from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from jobs import control
from jobs.history import recent_runs
from jobs.kind import JOB, STATES
from jobs.models import Job
from jobs.pages import operating
from jobs.pages.charts import duration_chart, run_strip
from jobs.schedules.outlook import outlook
from jobs.spec import Snapshot
from jobs.timing import read_timing
from schedulerweb.core.access import Actor
from schedulerweb.core.definitions import operations
from schedulerweb.core.errors import Invalid, Refused
from schedulerweb.core.models import SYSTEM_NAMESPACE, Definition, Namespace, Role
from schedulerweb.core.pages.definitions import PAGE_SIZE, definition_or_404, detail_context, may_create
from schedulerweb.core.pages.request import Request, numbers_in, render_live

HISTORY_SHOWN = 15
TREND_LENGTH = 60
_BULK_ACTIONS: dict[str, Callable[[Actor, Definition, str], Any]] = {
    "Run": lambda actor, job, _: control.run_now(actor, job),
    "Enable": lambda actor, job, _: control.enable(actor, job),
    "Disable": lambda actor, job, reason: control.disable(actor, job, force=True, reason=reason),
    "Drop": lambda actor, job, _: operations.drop(actor, job, defer=True),
}


class JobFilter(django_filters.FilterSet):
    name = django_filters.CharFilter(method="by_text", label="Name or owner", widget=forms.SearchInput)
    namespace = django_filters.ChoiceFilter("definition__namespace", label="Namespace", empty_label="All")
    state = django_filters.ChoiceFilter(
        method="by_state",
        label="State",
        empty_label="All",
        choices=[(key, label) for key, (label, _) in STATES.items()],
    )

    def by_text(self, jobs: QuerySet[Job], _: str, text: str) -> QuerySet[Job]:
        return jobs.filter(Q(definition__name__contains=text.upper()) | Q(owner__icontains=text))

    def by_state(self, jobs: QuerySet[Job], _: str, state: str) -> QuerySet[Job]:
        return jobs.filter(STATES[state][1])


def index(request: Request) -> HttpResponse:
    actor = request.actor
    jobs = Job.objects.all() if request.GET.get("state") == "dropped" else Job.objects.current()
    filters = JobFilter(request.GET, actor.visible(jobs, "definition__namespace"))
    namespaces = actor.visible(Namespace.objects.exclude(name=SYSTEM_NAMESPACE), "name").order_by("name")
    filters.filters["namespace"].extra["choices"] = list(namespaces.values_list("name", "name"))
    ordered = filters.qs.order_by("definition__namespace", "definition__name")
    page = Paginator(ordered.values_list("pk", flat=True), PAGE_SIZE).get_page(request.GET.get("page"))
    by_id = Job.objects.with_state().select_related("definition").defer("snapshot").in_bulk(ids := list(page))
    recent = recent_runs(list(by_id.values()))
    context = {
        "filters": filters,
        "page": page,
        "rows": [(by_id[pk], run_strip(recent[pk])) for pk in ids],
        "is_filtered": any(request.GET.get(name) for name in filters.filters),
        "may_create": may_create(request, JOB),
        "may_operate": actor.may_somewhere(Role.OPERATOR),
    }
    return render_live(request, "job/list.html", context)


def detail(request: Request, pk: int) -> HttpResponse:
    definition = definition_or_404(request, JOB, pk)
    job = Job.objects.with_state().get(pk=pk)
    job.definition = definition
    runs = list(job.runs.own().defer("snapshot").order_by("-pk")[:TREND_LENGTH])
    active = job.runs.active().own().order_by("-has_turn", "pk").first()
    timing = read_timing(job.timing)
    context: dict[str, Any] = {
        "job": job,
        "runs": runs[:HISTORY_SHOWN],
        "active": active,
        "orders": job.orders.order_by("due_at"),
        "timing": timing,
        "has_arguments": lambda: Snapshot.model_validate(job.snapshot).action.argument_names(),
        "chart": duration_chart(runs[::-1]),
        "outlook": outlook(timing, count=5) if job.next_run_at else None,
    }
    # The page's heading gives the state, which for a job that has ended is not what the spec asks for.
    return render_live(request, "job/detail.html", detail_context(request, definition, omit={"enabled"}) | context)


@require_POST
def run(request: Request, pk: int) -> HttpResponse:
    return redirect(control.run_now(request.actor, definition_or_404(request, JOB, pk)))


@require_POST
def enable(request: Request, pk: int) -> HttpResponse:
    control.enable(request.actor, definition := definition_or_404(request, JOB, pk))
    return redirect(definition)


class DisableForm(forms.Form):
    reason = forms.CharField(required=False, max_length=4000, help_text="For whoever finds it disabled in three weeks.")
    until = forms.CharField(
        label="Enable it again at", required=False, widget=forms.TextInput({"type": "datetime-local"})
    )
    retired = forms.BooleanField(label="Retire it", required=False, help_text="Nobody is reminded that it is disabled.")


def disable(request: Request, pk: int) -> HttpResponse:
    definition = definition_or_404(request, JOB, pk, Role.EDITOR)
    form = DisableForm(request.POST if request.method == "POST" else None, label_suffix="")
    form.fields["until"].help_text = f"In {definition.spec.time_zone}. Leave it empty to enable it yourself."
    try:
        if form.is_valid():
            control.disable(request.actor, definition, force="force" in request.POST, **form.cleaned_data)
            return redirect(definition)
    except Invalid as error:
        form.add_error("until", [problem.message for problem in error.problems])
    return render(request, "job/disable.html", {"kind": JOB, "definition": definition, "form": form})


@require_POST
def bulk(request: Request) -> HttpResponse:
    ids = numbers_in(request, "job")
    jobs = list(
        request.actor.visible(Definition.objects.filter(kind=JOB.key, pk__in=ids)).order_by("namespace", "name")
    )
    verb = request.POST.get("verb", "")
    if not jobs or verb not in _BULK_ACTIONS:
        messages.error(request, "Tick the jobs first.")
    elif "confirmed" not in request.POST:
        return render(request, "job/bulk.html", {"jobs": jobs, "verb": verb})
    else:
        done = 0
        for job in jobs:
            try:
                _BULK_ACTIONS[verb](request.actor, job, request.POST.get("reason", ""))
                done += 1
            except Refused as error:
                messages.error(request, f"{job}: {error}")
        messages.success(request, f"{verb}: done for {done} of {len(jobs)}.")
    return redirect("job:list")


urlpatterns = [
    path("", index, name="list"),
    path("bulk/", bulk, name="bulk"),
    path("<int:pk>/", detail, name="detail"),
    path("<int:pk>/run/", run, name="run"),
    path("<int:pk>/enable/", enable, name="enable"),
    path("<int:pk>/disable/", disable, name="disable"),
    *operating.urlpatterns,
]
