"""Import, apply and export. The form keeps the files, and sends them again with each preview and with the yes."""

from collections.abc import Callable
from hashlib import sha256
from io import BytesIO
from typing import Any, cast, get_args

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django_htmx.http import HttpResponseClientRedirect

from schedulerweb.core.definitions.catalog import listed
from schedulerweb.core.definitions.kinds import KINDS
from schedulerweb.core.errors import Forbidden, Invalid, Refused
from schedulerweb.core.models import Namespace, Role
from schedulerweb.core.pages.request import Request
from schedulerweb.transfer import exporting
from schedulerweb.transfer.api import download, named
from schedulerweb.transfer.files import OR_ANOTHER_ENCODING, read_files
lazy from chains.graph.marks import Marks
lazy from chains.graph.svg import draw
lazy from chains.pages.drawing import diagram_for
lazy from schedulerweb.transfer.applying import Application
lazy from schedulerweb.transfer.importing.order import FORMATS, Options, Order
lazy from schedulerweb.transfer.importing.planning import ImportPlan
lazy from schedulerweb.transfer.importing.preview import Preview, Row

PASTED = "pasted text"
MOST_ROWS, MOST_GRAPHS = 300, 20
CHANGED_MEANWHILE = "Something has changed since the preview, so nothing was saved. This is how it stands now."
Context = dict[str, Any]


def _namespaces(request: Request, role: Role) -> list[str]:
    names = Namespace.objects.order_by("name").values_list("name", flat=True)
    return [name for name in names if request.actor.may(role, name)]


def _texts(request: Request, *how: str) -> dict[str, str]:
    texts = read_files(named(request.FILES.getlist("files")), *how)
    if pasted := request.POST.get("text", "").strip() and request.POST["text"]:
        texts |= read_files([(PASTED, BytesIO(pasted.encode()))])
    if not texts:
        raise Invalid("Choose a file, or paste some text.")
    return texts


def _is_confirmed(request: Request, context: Context, *seen: Any) -> bool:
    """A yes counts only for the preview that it was given to."""
    context["basis"] = sha256(repr(seen).encode()).hexdigest()
    if (yes := request.POST.get("confirmed")) and yes != context["basis"]:
        context["refusals"] = [CHANGED_MEANWHILE]
    return bool(yes == context["basis"])


def _page(request: Request, template: str, step: Callable[[Request, Context], HttpResponse | None]) -> HttpResponse:
    if not request.actor.may_somewhere(Role.EDITOR):
        raise Forbidden("This needs the editor role.")
    context: Context = {"typed": request.POST, "time_zone": settings.TIME_ZONE, "most_rows": MOST_ROWS}
    context["namespaces"] = _namespaces(request, Role.EDITOR)
    context["connections"] = listed(request.actor, KINDS["connection"])
    if request.method != "POST":
        return render(request, template, context)
    try:
        if response := step(request, context):
            return response
    except Refused as error:
        context["refusals"] = error.problems
        context["basis"] = ""
    return render(request, f"{template}#preview", context)


def _order(request: Request, context: Context) -> Order:
    typed = {name: request.POST.get(name, "").strip() for name in request.POST if name != "text"}
    texts = _texts(request, typed.get("encoding", ""), OR_ANOTHER_ENCODING.replace(" (--encoding)", " above"))
    # These are asked for in the preview, and stay when it is refused, so that they can be put right.
    own = ("format", "namespace", "connection")
    context["formats"] = FORMATS
    context["files"] = [{"name": name} | {key: typed.get(f"{key}:{name}", "") for key in own} for name in texts]
    substitutions = {name.removeprefix("define:"): typed[name] for name in typed if name.startswith("define:")}
    context["substitutions"] = substitutions
    given = {name: typed.get(name) or None for name in ("enable", "keep_dropped", "time_zone", "queue", "os_user")}
    options = Options.read(given | {"substitutions": {name: value for name, value in substitutions.items() if value}})
    per_file = {key: [f"{file['name']}={file[key]}" for file in context["files"] if file[key]] for key in own}
    per_file["connection"].append(typed.get("connection", ""))
    per_file["namespace"].append(typed.get("namespace", ""))
    order = Order.of(texts, options, **per_file)
    for file in context["files"]:
        file["read_as"] = FORMATS[order.files[file["name"]].format]
    return order


def _graph(row: Row) -> str:
    serious = [each for each in row.chain_report.findings if each.severity != "note"] if row.chain_report else []
    marks = Marks(flagged_steps=frozenset(step for each in serious for step in each.steps))
    return draw(diagram_for(row.change.spec), f"The chain {row.change.spec.full_name}", marks)


def _import(request: Request, context: Context) -> HttpResponse | None:
    order = _order(request, context)
    preview = Preview(plan := ImportPlan(request.actor, order))
    if _is_confirmed(request, context, order, preview.basis):
        plan.save()
        messages.success(request, f"Imported: {preview.summary}")
        kinds = [row.change.kind.key for row in preview.rows]
        return HttpResponseClientRedirect(reverse(f"{'job' if 'job' in kinds or not kinds else kinds[0]}:list"))
    rows = sorted(preview.rows, key=lambda row: row.change.action == "unchanged")
    chains = [row for row in rows if row.change.kind.key == "chain"][:MOST_GRAPHS]
    worst_first = sorted(preview.remarks, key=lambda each: ("error", "warning", "note").index(each.severity))
    context["substitutions"] = dict.fromkeys(sorted(plan.reading.missing_substitutions), "") | context["substitutions"]
    context |= {"preview": preview, "rows": rows, "problems": worst_first, "skipped": plan.reading.skipped}
    context["chains"] = [(row, _graph(row)) for row in chains]
    context["has_drops"] = any("DROP" in each.action or "REMOVE" in each.action for each in plan.reading.skipped)
    context["has_commands"] = any(row.worker for row in rows)
    return None


def _apply(request: Request, context: Context) -> HttpResponse | None:
    texts, pruning = _texts(request), "prune" in request.POST
    whole = request.POST.get("prune_in", "").replace(",", " ").split() if pruning else []
    application = Application(request.actor, texts, pruning=pruning, prune_in=whole)
    revisions = [each.before and each.row.revision for each in application.changes]
    if _is_confirmed(request, context, texts, revisions, [each.definition.pk for each in application.pruned]):
        application.save()
        messages.success(request, f"Applied: {application.summary}")
        return HttpResponseClientRedirect(reverse("job:list"))
    application.rehearse()
    entries = [each for each in application.entries() if each["action"] != "unchanged" or each["remark"]]
    context |= {"application": application, "entries": sorted(entries, key=lambda each: each["action"] != "drop")}
    return None


def export_page(request: Request) -> HttpResponse:
    if (chosen := request.GET.get("format")) in get_args(exporting.ExportFormat):
        file_format = cast("exporting.ExportFormat", chosen)
        return download(exporting.export(request.actor, file_format, request.GET.get("namespace", "")))
    context = {"namespaces": _namespaces(request, Role.VIEWER), "may_edit": request.actor.may_somewhere(Role.EDITOR)}
    return render(request, "transfer/export.html", context)


def import_page(request: Request) -> HttpResponse:
    if request.method != "POST" and not request.actor.may_somewhere(Role.EDITOR):
        return export_page(request)
    return _page(request, "transfer/import.html", _import)


def apply_page(request: Request) -> HttpResponse:
    return _page(request, "transfer/apply.html", _apply)


urlpatterns = [
    path("", import_page, name="import"),
    path("apply/", apply_page, name="apply"),
    path("export/", export_page, name="export"),
]
