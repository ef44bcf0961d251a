"""A chain's versions: what each changed, and going back to one."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render

from chains.graph.marks import Marks
from chains.graph.svg import draw
from chains.kind import CHAIN
from chains.pages.definition import links_of, step_rows
from chains.pages.drawing import diagram_for
from chains.versions import difference, restore, version_or_404
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.pages.definitions import PAGE_SIZE, definition_or_404, detail_context
from schedulerweb.core.pages.request import Request, number_in


def versions(request: Request, pk: int) -> HttpResponse:
    definition = definition_or_404(request, CHAIN, pk)
    page = Paginator(definition.versions.order_by("-number"), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "chain/versions.html", detail_context(request, definition) | {"page": page})


def version(request: Request, pk: int, number: int) -> HttpResponse:
    definition = definition_or_404(request, CHAIN, pk)
    shown = version_or_404(definition, number)
    if request.method == "POST":
        restore(request.actor, definition, number, number_in(request, "revision"))
        messages.success(request, f"Version {number} is restored, as a new version.")
        return redirect(definition)
    rows = step_rows(request.actor, shown.spec, Catalog())
    context = {
        "version": shown,
        "graph": draw(diagram_for(shown.spec, shown), f"Version {number} of {definition}", Marks(links_of(rows))),
        "steps": rows,
        "changed": difference(version_or_404(definition, number - 1).spec, shown.spec) if number > 1 else [],
        "to_restore": difference(definition.spec, shown.spec),
    }
    return render(request, "chain/version.html", detail_context(request, definition) | context)
