from itertools import islice
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from monitoring.oncall.kinds import ROTA, may_keep
from monitoring.oncall.overrides import add_override, remove_override
from monitoring.oncall.shifts import Turns
from schedulerweb.core import clock
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.errors import Conflict, Invalid
from schedulerweb.core.pages.definitions import definition_or_404, detail_context
from schedulerweb.core.pages.inputs import SuggestingInput
from schedulerweb.core.pages.request import Request, number_in

SHIFTS_SHOWN = 8
_MOMENT = forms.TextInput({"type": "datetime-local"})


class OverrideForm(forms.Form):
    who = forms.CharField(help_text="A mail address or a channel.")
    start = forms.CharField(label="From", required=False, widget=_MOMENT, help_text="Now, if it is left empty.")
    end = forms.CharField(label="Until", widget=_MOMENT)


def detail(request: Request, pk: int) -> HttpResponse:
    rota, now = definition_or_404(request, ROTA, pk), clock.now()
    form = OverrideForm(request.POST if request.method == "POST" else None, label_suffix="")
    form.fields["who"].widget = SuggestingInput(list(dict.fromkeys(rota.spec.members)))
    try:
        if form.is_valid():
            add_override(request.actor, rota, form.cleaned_data)
            messages.success(request, "Added the override.")
            return redirect(rota)
    except Invalid as error:
        for problem in error.problems:
            name = str(problem.field[-1]) if problem.field else ""
            form.add_error(name if name in form.fields else None, problem.message)
    turns, context = Turns(rota.spec, Catalog()), detail_context(request, rota)
    context["may_edit"] &= may_keep(request.actor, rota.namespace_id)
    spans: list[Any] = [
        (number, each.who, *each.span(rota.spec.zone)) for number, each in enumerate(rota.spec.overrides, 1)
    ]
    context |= {"form": form, "trouble": turns.trouble, "overrides": [span for span in spans if span[-1] > now]}
    context["hand_over"] = turns.in_words
    return render(request, "rota/detail.html", context | {"shifts": list(islice(turns.shifts(now), SHIFTS_SHOWN))})


@require_POST
def remove(request: Request, pk: int) -> HttpResponse:
    rota = definition_or_404(request, ROTA, pk)
    if number_in(request, "revision") != rota.revision:
        raise Conflict(f"{rota} was changed meanwhile. Look again.")
    remove_override(request.actor, rota, number_in(request, "number"))
    messages.success(request, "Removed the override.")
    return redirect(rota)


urlpatterns = [path("<int:pk>/", detail, name="detail"), path("<int:pk>/overrides/remove/", remove, name="remove")]
