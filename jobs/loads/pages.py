"""The preview, of a saved definition or of what stands in its form."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_POST

from schedulerweb.core.definitions.kinds import KINDS
from schedulerweb.core.errors import Conflict, Invalid
from schedulerweb.core.models import Role
from schedulerweb.core.pages.definitions import definition_or_404
from schedulerweb.core.pages.forms import SpecForm
from schedulerweb.core.pages.request import Request
lazy from jobs.loads.previews import Preview, preview


@require_POST
def show_preview(request: Request, pk: int | None = None) -> HttpResponse:
    assert request.resolver_match
    kind = KINDS[request.resolver_match.namespace]
    definition = definition_or_404(request, kind, pk, Role.EDITOR) if pk else None
    typed = request.POST.copy()
    typed["name"] = typed.get("name") or "UNNAMED"
    form = SpecForm(kind, request.actor, definition, typed)
    try:
        made = preview(request.actor, definition.spec if definition else form.spec())
    except (Invalid, Conflict) as error:
        unread = [f"{name}: {message}" for name, messages in form.errors.items() for message in messages]
        made = Preview(problem="\n".join([*unread, *map(str, error.problems)]))
    return render(request, "data_load/preview.html#result", {"preview": made})


urlpatterns = [
    path("preview/", show_preview, name="preview_form"),
    path("<int:pk>/preview/", show_preview, name="preview"),
]
