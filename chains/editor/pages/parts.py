"""The parts of the editor's page, for one draft and one view of it. The view is the page's query string."""

from collections.abc import Sequence
from typing import Any

from django.core.paginator import Page, Paginator
from django.http import QueryDict
from django.template.loader import render_to_string

from chains.checking import check_chain
from chains.editor.applying import diagram_to_edit
from chains.editor.drafts import Draft
from chains.editor.pages.findings import findings_context
from chains.editor.pages.inspector import Selection, inspector_context, selection_in
from chains.graph.diagram import Diagram, Node
from chains.graph.marks import NO_MARKS
from chains.graph.svg import draw, draw_for_editing
from chains.pages.drawing import marks_of_findings
from chains.pages.simulation import example_query, simulation_context
from chains.rules import Report
from chains.rules.checking import BUDGET
from chains.spec import ChainSpec, RuleSpec, StepSpec
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.definitions.kinds import WRITERS
from schedulerweb.core.definitions.yaml_text import write_yaml
from schedulerweb.core.pages.request import Request

TABS = {"details": "Details", "table": "Table", "simulate": "Simulate", "yaml": "YAML", "plsql": "PL/SQL"}
ROWS_IN_A_PAGE = 50
# Publishing checks with the whole budget.
BUDGET_OF_A_GESTURE = BUDGET // 8
_SELECTING = ("node", "rule", "place", "tail", "head")


def parts_of(request: Request, draft: Draft, *, only_panel: bool = False) -> dict[str, Any]:
    spec, view = draft.spec, request.GET.copy()
    tab = view["tab"] if view.get("tab") in TABS else "details"
    diagram, title = diagram_to_edit(spec), f"The draft of {draft.chain}"
    # In the table, a new step's fields would push away the form that is adding steps.
    if draft.chosen and (tab != "table" or "node" in view):
        view["node"] = draft.chosen
        view.pop("several", None)
    selection = selection_in(diagram, view)
    for name in _SELECTING:
        view.pop(name, None)
    view.update(selection.parameters())
    parts: dict[str, Any] = {"revision": draft.revision, "undo": draft.undo, "redo": draft.redo}
    context = {"spec": spec, "definition": draft.chain, "tab": tab, "tabs": TABS, "draft": draft}
    catalog = Catalog()
    if tab == "simulate" or not only_panel:
        report = check_chain(spec, catalog, BUDGET_OF_A_GESTURE)
        if tab == "simulate":
            view = _with_example(view, spec, report)
            context |= (played := simulation_context(spec, view))
            diagram.spares = []
            parts["graph"] = draw(diagram, title, played.get("marks", NO_MARKS))
        else:
            parts["graph"] = draw_for_editing(diagram, title, marks_of_findings(report))
        parts["isLaidOut"] = not diagram.layout.positions
        parts["findings"] = _render("findings", findings_context(spec, diagram.rules, report) | {"spec": spec})
        parts["standing"] = _render("standing", {"draft": draft})
    if tab in ("details", "table"):
        context |= inspector_context(request.actor, spec, diagram, selection, catalog)
        context["several"] = view.get("several")
    if tab == "table":
        context |= _table(spec, diagram, selection, view)
    elif tab == "yaml":
        context["text"] = write_yaml({"chains": [spec.model_copy(update={"layout": None}).brief()]})
    elif tab == "plsql":
        context["text"] = WRITERS["plsql"](spec)
    return parts | {"panel": _render("panel", context), "view": view.urlencode()}


def _render(part: str, context: dict[str, Any]) -> str:
    return render_to_string(f"chain/editor/{part}.html", context)


def _with_example(view: QueryDict, spec: ChainSpec, report: Report) -> QueryDict:
    number = view.get("example", "")
    if number not in map(str, range(len(report.findings))):
        return view
    query = example_query(spec, report.findings[int(number)], other="other" in view)
    return QueryDict(f"tab=simulate&{query.removeprefix('?')}")


def _table(spec: ChainSpec, diagram: Diagram, selection: Selection, view: QueryDict) -> dict[str, Any]:
    def page(rows: Sequence[StepSpec | RuleSpec], name: str, chosen: str) -> Page[Any]:
        index = next((index for index, row in enumerate(rows) if row.name == chosen), None)
        number = view.get(name) if index is None else index // ROWS_IN_A_PAGE + 1
        return Paginator(list(rows), ROWS_IN_A_PAGE).get_page(number)

    step = selection.node.label if selection.node and selection.node.is_step else ""
    ends: list[Node] = [node for node in diagram.nodes.values() if node.kind in ("end", "failure")]
    return {
        "steps": page(spec.steps, "steps", step),
        "rules": page(spec.rules, "rules", selection.rule),
        "ends": sorted([*ends, *diagram.spares], key=lambda node: node.kind)[:ROWS_IN_A_PAGE],
    }
