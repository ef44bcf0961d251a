"""Asks Graphviz where things go. It is told only sizes, so no user's text reaches it."""

import json
import threading
from collections import Counter, defaultdict
from functools import lru_cache
from typing import NamedTuple

lazy import graphviz
lazy import pygraphviz

from chains.graph.buses import with_buses
from chains.graph.diagram import Diagram
from chains.graph.folding import rows_of
from chains.graph.geometry import Box, Layout, Point, Route, Size, turned
from chains.graph.measures import label_size, node_size
from chains.graph.routing import FAILURES, failure_port

MARGIN = 16
# Of its nodes times the rows that its arrows cross, past which a graph is laid out with less care.
TANGLED = 30_000
# With fewer nodes, straightening a tangle saves more time on its curves than it takes.
FEWEST_IN_A_TANGLE = 300
# A round of uncrossing takes the square of a row's width.
WIDE_ROW = 150
POINTS_PER_INCH = 72
# What a desktop shows at once, and what one row and one step abreast take, across and down.
_VIEW, _CELL_ACROSS, _CELL_DOWN = (720, 650), (230, 66), (185, 85)
_FAILURE_PORT = "failed"
# Graphviz keeps state between its layout and its output.
_GRAPHVIZ = threading.Lock()


class _Edge(NamedTuple):
    tail: int
    head: int
    label: Size
    weight: int
    port: str | None


def reads_better_across(diagram: Diagram) -> bool:
    """Left to right suits a short or wide chain, and top to bottom a long one."""
    if diagram.layout.direction or not diagram.rules.steps:
        return diagram.layout.direction != "down"
    abreast = Counter(rows_of(diagram).values())
    length, breadth = len(abreast), max(abreast.values())
    across = min(_VIEW[0] / (length * _CELL_ACROSS[0]), _VIEW[1] / (breadth * _CELL_ACROSS[1]))
    down = min(_VIEW[0] / (breadth * _CELL_DOWN[0]), _VIEW[1] / (length * _CELL_DOWN[1]))
    return across > down


def is_tangle(diagram: Diagram) -> bool:
    rows = rows_of(diagram)
    from_steps = (arrow for arrow in diagram.arrows if diagram.nodes[arrow.tail].is_step)
    crossed = sum(abs(rows[arrow.head] - rows[arrow.tail] - 1) for arrow in from_steps)
    return len(rows) >= FEWEST_IN_A_TANGLE and len(rows) * crossed > TANGLED


def _ports(diagram: Diagram, across: bool) -> list[str | None]:
    """An arrow leaves a step by the editor's handle for its outcome, or a success would seem to follow a failure."""
    rows, side = rows_of(diagram), "e" if across else "s"
    if any(rows[arrow.head] <= rows[arrow.tail] for arrow in diagram.arrows):
        # Graphviz may turn any arrow of a loop round, and then often fails to reach its port.
        return [None] * len(diagram.arrows)
    return [
        f"{_FAILURE_PORT}:" * (arrow.outcome in FAILURES) + side if diagram.nodes[arrow.tail].is_step else None
        for arrow in diagram.arrows
    ]


def _with_failure_port(size: Size, across: bool) -> dict[str, str]:
    """Graphviz has ports only at the middles of sides, so the box is two cells, the second centred on the handle."""
    (length, breadth), before = turned(size, across), 2 * failure_port(across)
    cell = '<TD FIXEDSIZE="TRUE" WIDTH="{}" HEIGHT="{}" PORT="{}"></TD>'
    parts = {"before": before, _FAILURE_PORT: breadth - before}
    cells = (cell.format(*turned((length, each), across), port) for port, each in parts.items())
    rows = ("</TR><TR>" if across else "").join(cells)
    table = f'<<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="0"><TR>{rows}</TR></TABLE>>'
    return {"shape": "plain", "fixedsize": "false", "label": table}


def spacing(diagram: Diagram, across: bool) -> frozendict[str, str]:
    """Graphviz's attributes. `nslimit` bounds its rounds of straightening, and `mclimit` those of uncrossing."""
    is_wide = max(Counter(rows_of(diagram).values()).values()) > WIDE_ROW
    effort = {"nslimit": "0.2" if is_tangle(diagram) else "8", "mclimit": "0.1" if is_wide else "0.5"}
    return frozendict(rankdir="LR" if across else "TB", nodesep="0.26", ranksep="0.42", **effort)


def weights_of(diagram: Diagram) -> list[int]:
    """The way of success is kept straight. The middle arrow of a fan or a join pulls harder, or the graph drifts."""
    weights = [4 if arrow.outcome in ("always", "succeeded") else 1 for arrow in diagram.arrows]
    bundles = defaultdict(list)
    for index, arrow in enumerate(diagram.arrows):
        if weights[index] > 1:
            bundles["from", arrow.tail].append(index)
            bundles["to", arrow.head].append(index)
    for bundle in bundles.values():
        if len(bundle) > 1:
            weights[bundle[len(bundle) // 2]] = 12
    return weights


def run_graphviz(dot: str, output_format: str) -> bytes:
    with _GRAPHVIZ:
        graph = pygraphviz.AGraph(string=dot)
        try:
            return bytes(graph.draw(format=output_format, prog="dot"))
        finally:
            graph.close()


def lay_out(diagram: Diagram, across: bool | None = None) -> Layout:
    """As if nothing had been put anywhere by hand."""
    across = reads_better_across(diagram) if across is None else across
    number = {node: index for index, node in enumerate(diagram.nodes)}
    edges = tuple(
        _Edge(number[arrow.tail], number[arrow.head], label_size(arrow.label), weight, port)
        for arrow, weight, port in zip(diagram.arrows, weights_of(diagram), _ports(diagram, across), strict=True)
    )
    sizes = tuple(map(node_size, diagram.nodes.values()))
    last = tuple(number[node.id] for node in diagram.nodes.values() if node.kind == "end")
    return _laid_out(sizes, edges, last, across, spacing(diagram, across))


@lru_cache(maxsize=32)
def _laid_out(
    sizes: tuple[Size, ...],
    edges: tuple[_Edge, ...],
    last: tuple[int, ...],
    across: bool,
    attributes: frozendict[str, str],
) -> Layout:
    dot = graphviz.Digraph(
        graph_attr=dict(attributes),
        node_attr={"shape": "box", "fixedsize": "true", "label": ""},
        edge_attr={"arrowsize": "0.7"},
    )
    failing = {edge.tail for edge in edges if _FAILURE_PORT in (edge.port or "")}
    for index, size in enumerate(sizes):
        width, height = (f"{each / POINTS_PER_INCH:.4f}" for each in size)
        shape = _with_failure_port(size, across) if index in failing else {"width": width, "height": height}
        dot.node(str(index), **shape)
    for index, edge in enumerate(edges):
        room = '<<TABLE BORDER="0" FIXEDSIZE="TRUE" WIDTH="{}" HEIGHT="{}"><TR><TD></TD></TR></TABLE>>'
        label = room.format(*edge.label) if edge.label[0] else None
        dot.edge(str(edge.tail), str(edge.head), label, id=str(index), weight=str(edge.weight), tailport=edge.port)
    for index in last:
        with dot.subgraph(graph_attr={"rank": "max"}) as bottom:
            bottom.node(str(index))
    drawn = json.loads(run_graphviz(dot.source, "json0"))
    if any(edge.port for edge in edges) and not all("pos" in each for each in drawn["edges"]):
        # Graphviz leaves out an arrow that it cannot route from its port.
        return _laid_out(sizes, tuple(edge._replace(port=None) for edge in edges), last, across, attributes)
    left, low, right, high = map(float, drawn["bb"].split(","))

    def point(text: str) -> Point:
        x, y = map(float, text.split(",")[-2:])
        return round(x - left + MARGIN, 1), round(high - y + MARGIN, 1)

    centres = {int(each["name"]): point(each["pos"]) for each in drawn["objects"] if "pos" in each}
    boxes = [
        Box(round(centres[index][0] - width / 2, 1), round(centres[index][1] - height / 2, 1), width, height)
        for index, (width, height) in enumerate(sizes)
    ]
    routes = []
    for each in sorted(drawn.get("edges", ()), key=lambda each: int(each["id"])):
        tip, *curve = map(point, each["pos"].split())
        routes.append(Route(tuple(curve), tip, point(each["lp"]) if each.get("lp") else None))
    routes = with_buses(boxes, [(edge.tail, edge.head) for edge in edges], routes, across)
    frame = Box(0, 0, round(right - left) + 2 * MARGIN, round(high - low) + 2 * MARGIN)
    return Layout(frame, across, tuple(boxes), tuple(routes))
