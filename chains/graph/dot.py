"""Has Graphviz lay out one part of a graph. It is told only sizes, so no user's text reaches it."""

import json
import threading
from typing import NamedTuple

lazy import graphviz
lazy import pygraphviz

from chains.graph.geometry import Box, Edge, Point, Route, Size, turned
from chains.graph.routing import failure_port
from chains.graph.sections import Drawn

MARGIN = 16
POINTS_PER_INCH = 72
FAILURE_PORT = "failed"
# Graphviz keeps state between its layout and its output.
_GRAPHVIZ = threading.Lock()


class Part(NamedTuple):
    """What Graphviz is given at once. Nodes and edges have their numbers in the whole graph."""

    sizes: dict[int, Size]
    edges: dict[int, Edge]
    # A value of Graphviz's `rank`, with its nodes.
    ranks: list[tuple[str, list[int]]]


def run_graphviz(dot: str, output_format: str) -> bytes:
    with _GRAPHVIZ:
        graph = pygraphviz.AGraph(string=dot)
        try:
            return bytes(graph.draw(format=output_format, prog="dot"))
        finally:
            graph.close()


def _with_failure_port(size: Size, across: bool) -> dict[str, str]:
    """Graphviz has ports only at the middles of sides, so the box is two cells, the second centred on the handle."""
    (length, breadth), before = turned(size, across), 2 * failure_port(across)
    cell = '<TD FIXEDSIZE="TRUE" WIDTH="{}" HEIGHT="{}" PORT="{}"></TD>'
    parts = {"before": before, FAILURE_PORT: breadth - before}
    cells = (cell.format(*turned((length, each), across), port) for port, each in parts.items())
    rows = ("</TR><TR>" if across else "").join(cells)
    table = f'<<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="0"><TR>{rows}</TR></TABLE>>'
    return {"shape": "plain", "fixedsize": "false", "label": table}


def drawn_by_graphviz(part: Part, across: bool, attributes: frozendict[str, str]) -> Drawn:
    sizes, edges, ranks = part
    dot = graphviz.Digraph(
        graph_attr=dict(attributes),
        node_attr={"shape": "box", "fixedsize": "true", "label": ""},
        edge_attr={"arrowsize": "0.7"},
    )
    failing = {edge.tail for edge in edges.values() if FAILURE_PORT in (edge.port or "")}
    # Without their bus its branches are apart, and left to right Graphviz stacks what is apart upwards.
    apart = [index for rank, nodes in ranks if across and rank == "same" for index in nodes[:0:-1]]
    for index in dict.fromkeys([*apart, *sorted(sizes)]):
        size = sizes[index]
        width, height = (f"{each / POINTS_PER_INCH:.4f}" for each in size)
        shape = _with_failure_port(size, across) if index in failing else {"width": width, "height": height}
        dot.node(str(index), **shape)
    for index, edge in edges.items():
        room = '<<TABLE BORDER="0" FIXEDSIZE="TRUE" WIDTH="{}" HEIGHT="{}"><TR><TD></TD></TR></TABLE>>'
        label = room.format(*edge.label) if edge.label[0] else None
        # Left to itself, Graphviz might open a loop at a bus.
        tail, head, way = (edge.head, edge.tail, "back") if edge.is_back else (edge.tail, edge.head, None)
        dot.edge(str(tail), str(head), label, id=str(index), weight=str(edge.weight), tailport=edge.port, dir=way)
    for rank, nodes in ranks:
        with dot.subgraph(graph_attr={"rank": rank}) as row:
            for index in nodes:
                row.node(str(index))
    drawn = json.loads(run_graphviz(dot.source, "json0"))
    if any(edge.port for edge in edges.values()) and not all("pos" in each for each in drawn["edges"]):
        # Graphviz leaves out an arrow that it cannot route from its port.
        portless = {index: edge._replace(port=None) for index, edge in edges.items()}
        return drawn_by_graphviz(part._replace(edges=portless), across, attributes)
    left, low, right, high = map(float, drawn["bb"].split(","))

    def point(text: str) -> Point:
        x, y = map(float, text.split(",")[-2:])
        return round(x - left + MARGIN, 1), round(high - y + MARGIN, 1)

    centres = {int(each["name"]): point(each["pos"]) for each in drawn["objects"] if "pos" in each}
    boxes = {
        index: Box(round(centres[index][0] - width / 2, 1), round(centres[index][1] - height / 2, 1), width, height)
        for index, (width, height) in sizes.items()
    }
    routes = {}
    for each in drawn.get("edges", ()):
        tip, *curve = map(point, each["pos"].split())
        curve = curve[::-1] if edges[index := int(each["id"])].is_back else curve
        routes[index] = Route(tuple(curve), tip, point(each["lp"]) if each.get("lp") else None)
    return Drawn(Box(0, 0, round(right - left) + 2 * MARGIN, round(high - low) + 2 * MARGIN), boxes, routes)
