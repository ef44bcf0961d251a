"""Where things go while nothing has been put anywhere by hand."""

from collections import Counter, defaultdict
from functools import lru_cache

from chains.graph.buses import Bus, buses_among, with_buses
from chains.graph.diagram import Diagram
from chains.graph.dot import FAILURE_PORT, Part, drawn_by_graphviz
from chains.graph.folding import rows_of
from chains.graph.geometry import Edge, Layout, Size
from chains.graph.measures import label_size, node_size
from chains.graph.routing import FAILURES
from chains.graph.sections import joined, latest_rows, sections_of

# Of its nodes times the rows that its arrows cross, past which a graph is laid out with less care.
TANGLED = 30_000
# With fewer nodes, straightening a tangle saves more time on its curves than it takes.
FEWEST_IN_A_TANGLE = 300
# A round of uncrossing takes the square of a row's width.
WIDE_ROW = 150
# `nslimit` bounds Graphviz's rounds of straightening, and `mclimit` those of uncrossing.
_THOROUGH = {"nslimit": "8", "mclimit": "0.5"}
# Graphviz's time grows faster than the square of a fan's width. Of so many branches it is given only the first.
FEWEST_WITHHELD = 30
# What a desktop shows at once, and what one row and one step abreast take, across and down.
_VIEW, _CELL_ACROSS, _CELL_DOWN = (720, 650), (230, 66), (185, 85)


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


def _ports(diagram: Diagram, rows: dict[str, int], across: bool) -> list[str | None]:
    """An arrow leaves a step by the editor's handle for its outcome, or a success would seem to follow a failure."""
    side = "e" if across else "s"
    if any(rows[arrow.head] <= rows[arrow.tail] for arrow in diagram.arrows):
        # Among loops, Graphviz often fails to reach a port.
        return [None] * len(diagram.arrows)
    return [
        f"{FAILURE_PORT}:" * (arrow.outcome in FAILURES) + side if diagram.nodes[arrow.tail].is_step else None
        for arrow in diagram.arrows
    ]


def spacing(diagram: Diagram, across: bool) -> frozendict[str, str]:
    """Graphviz's attributes."""
    is_wide = max(Counter(rows_of(diagram).values()).values()) > WIDE_ROW
    hurry = ({"nslimit": "0.2"} if is_tangle(diagram) else {}) | ({"mclimit": "0.1"} if is_wide else {})
    return frozendict(rankdir="LR" if across else "TB", nodesep="0.26", ranksep="0.42", **_THOROUGH | hurry)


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


def lay_out(diagram: Diagram, across: bool | None = None) -> Layout:
    """As if nothing had been put anywhere by hand."""
    across = reads_better_across(diagram) if across is None else across
    number = {node: index for index, node in enumerate(diagram.nodes)}
    rows = latest_rows(diagram)
    ports = _ports(diagram, rows, across)
    edges = tuple(
        Edge(
            number[arrow.tail],
            number[arrow.head],
            label_size(arrow.label),
            arrow.outcome,
            weight,
            port,
            is_back=rows[arrow.head] < rows[arrow.tail],
        )
        for arrow, weight, port in zip(diagram.arrows, weights_of(diagram), ports, strict=True)
    )
    sizes = tuple(map(node_size, diagram.nodes.values()))
    ends = tuple(number[node.id] for node in diagram.nodes.values() if node.kind == "end")
    sections = tuple(tuple(number[node] for node in section) for section in sections_of(diagram, rows))
    # A tangle's fans give Graphviz its first order of the rows, and without that it takes far longer.
    fewest = WIDE_ROW if is_tangle(diagram) else FEWEST_WITHHELD
    buses = tuple(buses_among(edges, {number[node]: row for node, row in rows.items()}, fewest))
    return _laid_out(sizes, edges, ends, sections, buses, across, spacing(diagram, across))


@lru_cache(maxsize=32)
def _laid_out(
    sizes: tuple[Size, ...],
    edges: tuple[Edge, ...],
    ends: tuple[int, ...],
    sections: tuple[tuple[int, ...], ...],
    buses: tuple[Bus, ...],
    across: bool,
    attributes: frozendict[str, str],
) -> Layout:
    # A node that two sections share counts for the later one.
    section_of = {node: index for index, nodes in enumerate(sections) for node in nodes}
    parts = [Part({node: sizes[node] for node in nodes}, {}, []) for nodes in sections]

    def part_with(edge: Edge) -> Part:
        return parts[min(section_of[edge.tail], section_of[edge.head])]

    for before, after, nodes in zip(parts, parts[1:], sections, strict=False):
        before.ranks.append(("sink", [nodes[-1]]))
        after.ranks.append(("source", [nodes[-1]]))
    parts[-1].ranks.extend(("max", [end]) for end in ends if end in parts[-1].sizes)
    stand_ins = {index: bus.arrows[0] for bus in buses for index in bus.arrows}
    for index, edge in enumerate(edges):
        if index not in stand_ins:
            part_with(edge).edges[index] = edge
    for bus in buses:
        branches = [edges[index] for index in bus.arrows]
        part, label = part_with(branches[0]), max(edge.label for edge in branches)
        part.edges[bus.arrows[0]] = branches[0]._replace(label=label, weight=sum(edge.weight for edge in branches))
        part.ranks.append(("same", [edge.head if bus.is_fan else edge.tail for edge in branches]))
    # Or Graphviz may put a step that nothing holds between two rows, on a trunk.
    attributes |= {"TBbalance": "min"} if buses else {}
    efforts = (attributes if len(part.sizes) > WIDE_ROW else attributes | _THOROUGH for part in parts)
    whole = joined([drawn_by_graphviz(part, across, effort) for part, effort in zip(parts, efforts, strict=True)])
    boxes = [whole.boxes[index] for index in range(len(sizes))]
    drawn = (whole.routes[stand_ins.get(index, index)] for index in range(len(edges)))
    routes = [route if edge.label[0] else route._replace(label=None) for route, edge in zip(drawn, edges, strict=True)]
    routes = with_buses(boxes, edges, routes, buses, across)
    return Layout(whole.frame, across, tuple(boxes), tuple(routes))
