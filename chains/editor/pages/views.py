"""A refused edit is answered like any other, with its problems, as a form is."""

import re
from contextlib import nullcontext
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from pydantic import ValidationError

from chains.checking import check_chain
from chains.editor import drafts
from chains.editor.arrows import AllOrAny
from chains.editor.drafts import Draft, DraftMoved, draft_of
from chains.editor.edits import read_edit
from chains.editor.pages.forms import new_step, program_form, settings_form, step_fields
from chains.editor.pages.palette import shelves
from chains.editor.pages.parts import parts_of
from chains.kind import CHAIN
from chains.versions import difference
from schedulerweb.core.access import Actor
from schedulerweb.core.definitions import operations
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.definitions.spec import Spec
from schedulerweb.core.errors import Conflict, Forbidden, Invalid, NotFound, Problem, Refused
from schedulerweb.core.pages.definitions import definition_or_404, may_create
from schedulerweb.core.pages.forms import SpecForm
from schedulerweb.core.pages.request import Request
from schedulerweb.core.text import printable

_AT_CHARACTER = re.compile(r"\(at character (\d+)\)")


class Posted(Spec):
    revision: str
    edit: dict[str, Any]
    # What was typed into a form whose fields come from a spec.
    form: dict[str, str] | None = None


def new(request: Request) -> HttpResponse:
    """An empty chain cannot run, so it is disabled until it is published."""
    if not may_create(request, CHAIN):
        raise Forbidden(f"This needs the {CHAIN.role.label.lower()} role.")
    form = SpecForm(CHAIN, request.actor, None, request.POST.copy() if request.method == "POST" else None)
    if form.is_bound:
        try:
            return redirect("chain:edit", operations.create(request.actor, form.spec()).pk)
        except (Invalid, Conflict, Forbidden) as error:
            form.show(error.problems)
    return render(
        request, "chain/new.html", {"form": form, "fields": [form[n] for n in ("name", "namespace", "comments")]}
    )


def _draft(request: Request, pk: int) -> Draft:
    return draft_of(request.actor, definition_or_404(request, CHAIN, pk, CHAIN.role))


def editor(request: Request, pk: int) -> HttpResponse:
    draft = _draft(request, pk)
    context = {
        "definition": draft.chain,
        "parts": parts_of(request, draft),
        "shelves": shelves(request.actor, draft.chain, ""),
    }
    return render(request, "chain/editor/page.html", context)


def palette(request: Request, pk: int) -> HttpResponse:
    chain, text = definition_or_404(request, CHAIN, pk, CHAIN.role), printable(request.GET.get("q", "")).strip()
    return render(request, "chain/editor/palette.html", {"shelves": shelves(request.actor, chain, text), "text": text})


def dialog(request: Request, pk: int, name: str) -> HttpResponse:
    draft = _draft(request, pk)
    context: dict[str, Any] = {"name": name, "draft": draft, "definition": draft.chain}
    if name == "program":
        context["form"] = program_form(request.actor, draft.spec.namespace)
    elif name in ("publish", "discard"):
        base = drafts.published_base(draft)
        context |= {"lines": difference(base, draft.spec), "is_moved": base.layout != draft.spec.layout}
        context |= {"is_reworded": base.comments != draft.spec.comments, "is_first": not base.steps}
        if draft.is_outdated:
            context |= {"theirs": difference(base, draft.chain.spec), "clashes": drafts.merged_content(draft)[1]}
        context["report"] = check_chain(draft.spec, Catalog())
    elif name not in ("script", "event", "keys"):
        raise NotFound("There is no such dialog.")
    return render(request, "chain/editor/dialog.html", context)


def exchange(request: Request, pk: int) -> HttpResponse:
    """GET gives the page's parts. POST makes an edit first."""
    draft = _draft(request, pk)
    if request.method != "POST":
        is_drawn = request.headers.get("X-Drawn-Revision") == draft.revision
        try:
            return JsonResponse(parts_of(request, draft, only_panel=is_drawn))
        except Conflict as error:
            return JsonResponse({"problems": list(map(_shown, error.problems))})
    try:
        posted = Posted.model_validate_json(request.body)
    except ValidationError:
        return JsonResponse({"problems": [{"message": "This is not an edit."}]}, status=400)
    try:
        if posted.revision != draft.revision:
            raise DraftMoved
        if posted.edit.get("do") == "publish":
            return _publish(request, draft, enable="enable" in posted.edit)
        return JsonResponse(parts_of(request, _carry_out(request.actor, draft, posted)))
    except AllOrAny as question:
        return JsonResponse({"question": render_to_string("chain/editor/question.html", {"question": question})})
    except Refused as error:
        answer = {"problems": list(map(_shown, error.problems))}
        return JsonResponse(answer | (parts_of(request, _draft(request, pk)) if isinstance(error, Conflict) else {}))


def _shown(problem: Problem) -> dict[str, Any]:
    found = _AT_CHARACTER.search(problem.message)
    return {"message": problem.message, "field": list(map(str, problem.field)), "position": found and int(found[1]) - 1}


def _carry_out(actor: Actor, draft: Draft, posted: Posted) -> Draft:
    edit, typed, spec = posted.edit, posted.form, draft.spec
    if operation := drafts.OPERATIONS.get(str(edit.get("do"))):
        return operation(actor, draft)
    if typed is not None and edit.get("do") == "add_step":
        # A new program is kept only with its step.
        with transaction.atomic() if typed.get("kind") == "new_program" else nullcontext():
            return drafts.apply(actor, draft, read_edit(edit | {"step": new_step(actor, spec, typed)}))
    if typed is not None:
        step = next((step for step in spec.steps if step.name == edit.get("step")), None)
        fields = step_fields(actor, spec, step, typed) if step else settings_form(actor, spec).values(typed)
        edit = edit | {"fields": fields}
    return drafts.apply(actor, draft, read_edit(edit))


def _publish(request: Request, draft: Draft, *, enable: bool) -> HttpResponse:
    before = draft.chain.versions.latest()
    chain = drafts.publish(request.actor, draft, enable=enable)
    new = chain.versions.latest()
    messages.success(request, "Saved, with no new version." if new == before else f"Published as version {new.number}.")
    return JsonResponse({"go": chain.get_absolute_url()})
