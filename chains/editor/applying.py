"""Makes one edit to a spec, and keeps the boxes where the user last saw them."""

from typing import NamedTuple

from chains.editor.bench import Bench
from chains.editor.edits import Edit
from chains.graph.diagram import Diagram, end_node
from chains.graph.placing import as_shown, crowded
from chains.layouts import ChainLayout
from chains.pages.drawing import diagram_for
from chains.rules import End
from chains.rules.tokens import MAX_CODE
from chains.spec import ChainSpec


class Edited(NamedTuple):
    spec: ChainSpec
    label: str
    chosen: str


def diagram_to_edit(spec: ChainSpec) -> Diagram:
    diagram = diagram_for(spec)
    codes = [int(code) for node in diagram.nodes if (code := node.removeprefix("end:")).isdecimal()]
    # There is always one more failing END to draw to.
    spares = (end_node(End(code)) for code in (0, min(max(codes, default=0) + 1, MAX_CODE)))
    diagram.spares = [node for node in spares if node.id not in diagram.nodes]
    return diagram


def edited(spec: ChainSpec, edit: Edit) -> Edited:
    layout = spec.layout or ChainLayout()
    placed = {*layout.positions, *getattr(edit, "to", ())}
    before = diagram_to_edit(spec) if edit.holds_still or layout.positions else None
    bench = Bench(spec, as_shown(before) if before else layout)
    label = edit.apply(bench)
    after = bench.spec()
    if before and bench.positions:
        diagram = diagram_to_edit(after)
        diagram.spares = [spare for spare in diagram.spares if spare.id in placed]
        for node in crowded(before, diagram):
            del diagram.layout.positions[node]
        after = after.model_copy(update={"layout": as_shown(diagram)})
    return Edited(after, label, bench.chosen)
