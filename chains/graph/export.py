"""The graph as DOT, and as a PNG."""

import math
import re
from html import escape

lazy import graphviz

from chains.graph.diagram import Arrow, Diagram, Node
from chains.graph.dot import POINTS_PER_INCH, run_graphviz
from chains.graph.geometry import Box, Point, Route
from chains.graph.layout import reads_better_across, spacing, weights_of
from chains.graph.marks import NO_MARKS, Mark, Marks, look_of, state_in_words
from chains.graph.measures import lines_of, node_size, shortened
from chains.graph.placing import place

MOST_PIXELS, LONGEST_SIDE = 16_000_000, 30_000
# A larger graph keeps the page's layout, as Graphviz would be slow over the whole of it.
MOST_LAID_OUT_ANEW = 100
_SHARP = 2
# Line and fill, as in static/css/tokens.css.
_TONES = {
    "good": ("#14703f", "#e3f5ea"),
    "bad": ("#b42323", "#fdeaea"),
    "warn": ("#82510a", "#fdf2d9"),
    "busy": ("#2f54d0", "#e9eefd"),
    "calm": ("#596273", "#f0f2f5"),
    "off": ("#8c94a3", "#ffffff"),
}
_NODE_TONES = {"start": "busy", "end": "good", "failure": "bad", "unknown": "bad", "junction": "calm"}
_SHAPES = {"chain": {"peripheries": "2"}, "event": {"shape": "octagon", "style": "filled"}}
_ARROWS = {
    "succeeded": ("good", "solid"),
    "failed": ("bad", "dashed"),
    "error-code": ("bad", "dashed"),
    "stopped": ("warn", "dashed"),
    "stop": ("warn", "dotted"),
    "completed": ("busy", "solid"),
}


def _label(*lines: str) -> str:
    # Graphviz reads backslash escapes and character entities in a label.
    plain = (re.sub(r"[\x00-\x1f]", " ", line).replace("\\", "\\\\").replace("&", "&amp;") for line in lines if line)
    return str(graphviz.nohtml("\\n".join(plain)))


def _attributes(node: Node, mark: Mark, *, is_reached: bool, is_fixed: bool) -> dict[str, str]:
    look = look_of(mark.state) if mark.state else None
    line, fill = _TONES[look.tone if look else _NODE_TONES.get(node.kind, "off") if is_reached else "off"]
    state = state_in_words(mark, node_size(node)[0] if is_fixed else math.inf)
    notes = (shortened(note.label) for note in node.notes)
    label = _label(*lines_of(node.label), state or shortened(node.caption), *notes)
    small = {} if node.is_step else {"height": "0.3", "width": "0.4"}
    return {"label": label, "color": line, "fillcolor": fill} | small | _SHAPES.get(node.kind, {})


def _point(point: Point) -> str:
    return f"{point[0]:.1f},{-point[1]:.1f}"


def _fixed_box(box: Box) -> dict[str, str]:
    size = {"width": f"{box.width / POINTS_PER_INCH:.3f}", "height": f"{box.height / POINTS_PER_INCH:.3f}"}
    return {"pos": _point(box.middle), "fixedsize": "true"} | size


def _fixed_route(arrow: Arrow, route: Route) -> dict[str, str]:
    line = {"pos": f"e,{' '.join(map(_point, (route.tip, *route.curve)))}"}
    # A label may lie on its line, so it has a ground.
    label = f'<<TABLE BORDER="0" BGCOLOR="white" CELLPADDING="0"><TR><TD>{escape(arrow.label)}</TD></TR></TABLE>>'
    return line | ({"lp": _point(route.label), "label": label} if route.label else {})


def as_dot(diagram: Diagram, marks: Marks = NO_MARKS, *, placed: bool = False, **graph_attributes: str) -> str:
    boxes: list[dict[str, str]] = [{}] * len(diagram.nodes)
    routes: list[dict[str, str]] = [{}] * len(diagram.arrows)
    if placed or diagram.layout.positions:
        layout = place(diagram)
        boxes, routes = (
            list(map(_fixed_box, layout.boxes)),
            list(map(_fixed_route, diagram.arrows, layout.routes, strict=True)),
        )
        graph_attributes["layout"] = "nop2"  # The engine that takes every position as given.
    dot = graphviz.Digraph(
        "chain",
        graph_attr={**spacing(diagram, reads_better_across(diagram)), "pad": "0.2", **graph_attributes},
        node_attr={"shape": "box", "style": "rounded,filled", "fontname": "Helvetica", "fontsize": "11"},
        edge_attr={"fontname": "Helvetica", "fontsize": "10", "arrowsize": "0.7"},
    )
    names = {node: f"n{number}" for number, node in enumerate(diagram.nodes)}
    unreached = marks.unreached(diagram)
    for node, box in zip(diagram.nodes.values(), boxes, strict=True):
        mark = marks.steps.get(node.label, Mark()) if node.is_step else Mark()
        dot.node(
            names[node.id], **_attributes(node, mark, is_reached=node.id not in unreached, is_fixed=bool(box)) | box
        )
    for arrow, weight, route in zip(diagram.arrows, weights_of(diagram), routes, strict=True):
        tone, style = _ARROWS.get(arrow.outcome, ("calm", "solid"))
        colour = _TONES["off" if marks.is_taken and not marks.is_taken(arrow) else tone][0]
        label = {"label": _label(f" {arrow.label} ")} if arrow.label else {}
        look = {"color": colour, "fontcolor": colour, "style": style, "weight": str(weight)}
        dot.edge(names[arrow.tail], names[arrow.head], **label | look | route)
    return str(dot.source)


def as_png(diagram: Diagram, marks: Marks = NO_MARKS) -> bytes:
    frame = place(diagram).frame
    scale = min(
        _SHARP, math.sqrt(MOST_PIXELS / (frame.width * frame.height)), LONGEST_SIDE / max(frame.width, frame.height)
    )
    dpi = 72 * scale
    placed = len(diagram.nodes) > MOST_LAID_OUT_ANEW
    return run_graphviz(
        as_dot(diagram, marks, placed=placed, dpi=f"{dpi:.1f}", size=f"{LONGEST_SIDE / dpi:.1f}"), "png"
    )
