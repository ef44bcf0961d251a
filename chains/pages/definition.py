"""The list of chains, and a chain's page with its graph and findings."""

from dataclasses import dataclass, replace
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Max, OuterRef, Q, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from chains.checking import check_chain
from chains.editor.applying import edited
from chains.editor.drafts import has_draft
from chains.editor.edits import read_edit
from chains.graph.marks import Mark
from chains.graph.svg import KIND_ICONS, draw
from chains.kind import CHAIN
from chains.models import ChainVersion
from chains.pages.drawing import diagram_for, marks_of_findings, picture, step_look
from chains.spec import ChainSpec, StepSpec
from chains.steps import nested_chain
from chains.versions import version_or_404
from jobs.models import Job, Run
from schedulerweb.core.access import Actor
from schedulerweb.core.definitions import operations
from schedulerweb.core.definitions.catalog import Catalog, listed
from schedulerweb.core.definitions.types import split_name
from schedulerweb.core.models import Definition, Role
from schedulerweb.core.pages.definitions import PAGE_SIZE, definition_or_404, detail_context, may_create
from schedulerweb.core.pages.request import Request, number_in
from schedulerweb.core.text import printable

TONES = {"error": "bad", "warning": "warn", "note": "calm"}


@dataclass(frozen=True)
class StepRow:
    spec: StepSpec
    icon: str
    # The program or nested chain, if the viewer may see it.
    target: Definition | None

    @property
    def settings(self) -> dict[str, Any]:
        shown_elsewhere = ("name", "comments", self.spec.kind)
        return {name: value for name, value in self.spec.brief().items() if name not in shown_elsewhere}


def runs_of(actor: Actor, chain: Definition | OuterRef) -> QuerySet[Run]:
    """Newest first, nested runs too. A run belongs to its job's namespace, which may not be the chain's."""
    runs = Run.objects.filter(Q(chain_run__version__chain=chain)).order_by("-pk")
    return runs if actor.everywhere else runs.filter(job__in=actor.visible(Job.objects.all(), "definition__namespace"))


def index(request: Request) -> HttpResponse:
    text = printable(request.GET.get("name", "")).strip()
    chains = listed(request.actor, CHAIN).filter(name__contains=text.upper())
    page = Paginator(chains, PAGE_SIZE).get_page(request.GET.get("page"))
    shown = list(page)
    latest = Subquery(runs_of(request.actor, OuterRef("pk")).values("pk")[:1])
    last_ids = dict(Definition.objects.filter(pk__in=[each.pk for each in shown]).values_list("pk", latest))
    runs = Run.objects.defer("snapshot").in_bulk(filter(None, last_ids.values()))
    versions = dict(ChainVersion.objects.filter(chain__in=shown).values_list("chain").annotate(Max("number")))
    rows = [(each, versions.get(each.pk), runs.get(last_ids[each.pk])) for each in shown]
    context = {"kind": CHAIN, "page": page, "rows": rows, "text": text, "may_create": may_create(request, CHAIN)}
    return render(request, "chain/list.html", context)


def step_rows(actor: Actor, spec: ChainSpec, catalog: Catalog) -> list[StepRow]:
    keys = {
        step.name: ("program" if step.program else "chain", *split_name(name, spec.namespace))
        for step in spec.steps
        if (name := step.program or nested_chain(step))
    }
    catalog.preload(keys.values())
    targets = {name: catalog.stored(key) for name, key in keys.items() if actor.may(Role.VIEWER, key[1])}
    return [StepRow(step, KIND_ICONS[step_look(step).kind], targets.get(step.name)) for step in spec.steps]


def links_of(rows: list[StepRow]) -> dict[str, Mark]:
    return {row.spec.name: Mark(url=row.target.get_absolute_url()) for row in rows if row.target}


def detail(request: Request, pk: int) -> HttpResponse:
    definition = definition_or_404(request, CHAIN, pk)
    spec, catalog = definition.spec, Catalog()
    rows, report = step_rows(request.actor, spec, catalog), check_chain(spec, catalog)
    marks = replace(marks_of_findings(report), steps=links_of(rows))
    numbered = [(number, each, TONES[each.severity]) for number, each in enumerate(report.findings)]
    context = {
        "graph": draw(diagram_for(spec), f"The chain {definition}", marks),
        "report": report,
        "findings": [each for each in numbered if each[1].severity != "note"],
        "notes": [each for each in numbered if each[1].severity == "note"],
        "steps": rows,
        "has_draft": has_draft(request.actor, definition),
        "last_run": runs_of(request.actor, definition).defer("snapshot").first(),
    }
    return render(request, "chain/detail.html", detail_context(request, definition) | context)


@require_POST
def take_suggestion(request: Request, pk: int) -> HttpResponse:
    definition = definition_or_404(request, CHAIN, pk, CHAIN.role)
    fix = read_edit(
        {"do": "set_rule"} | {name: request.POST.get(name, "") for name in ("condition", "action", "replaces")}
    )
    spec = edited(definition.spec, fix).spec
    operations.update(request.actor, definition, spec, number_in(request, "revision"))
    messages.success(request, "Saved as a new version.")
    return redirect(definition)


def download(request: Request, pk: int) -> HttpResponse:
    definition = definition_or_404(request, CHAIN, pk)
    number = number_in(request, "version")
    version = version_or_404(definition, number) if number else None
    return picture(diagram_for((version or definition).spec, version), definition.name, request.GET.get("as", "svg"))
