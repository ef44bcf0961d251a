"""Where everything goes. Graphviz decides until boxes are put down by hand. Then they stay, and new ones fit in."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from statistics import fmean

from chains.graph.diagram import START, Diagram
from chains.graph.dot import MARGIN
from chains.graph.folding import rows_of
from chains.graph.geometry import Box, Floor, Layout, Point
from chains.graph.layout import lay_out, reads_better_across
from chains.graph.measures import label_size, node_size
from chains.graph.routing import (
    FAILURES,
    Link,
    label_box,
    read_point,
    read_route,
    routes_between,
    write_point,
    write_route,
)
from chains.layouts import FARTHEST, ChainLayout

# Across and down: between a step and the next, with room for a label; beside a junction; and up to a spare END.
_STEP_GAP, _JUNCTION_GAP, _SPARE_GAP = {True: 96, False: 56}, {True: 40, False: 30}, {True: 130, False: 90}
ABREAST = 20
EMPTY_SPAN = 660
# Moving everything aside reads every box, so it is done only for the few new ones that an edit brings.
MOST_GIVEN_ROOM = 20


def place(diagram: Diagram, across: bool | None = None) -> Layout:
    """The boxes of the spare ENDs come last."""
    if diagram.layout.positions:
        across = reads_better_across(diagram)
        boxes = _boxes(diagram, across)
        layout = _routed(tuple(boxes[node] for node in diagram.nodes), _links(diagram), across)
    else:
        layout = lay_out(diagram, across)
        boxes = dict(zip(diagram.nodes, layout.boxes, strict=True))
    if not diagram.spares:
        return layout
    spares = _spare_boxes(diagram, boxes, layout.across)
    return replace(layout, frame=_frame([layout.frame.grown(-MARGIN), *spares], []), boxes=(*layout.boxes, *spares))


def as_shown(diagram: Diagram) -> ChainLayout:
    """The layout that holds every box where it is now, and nothing that the diagram no longer has."""
    across, nodes = reads_better_across(diagram), diagram.nodes
    if diagram.layout.positions:
        boxes = _boxes(diagram, across)
        routes = {
            key: text
            for key, arrow in zip(_keys(diagram), diagram.arrows, strict=True)
            if read_route(text := diagram.layout.routes.get(key, ""), boxes[arrow.tail], boxes[arrow.head])
        }
    else:
        layout = lay_out(diagram, across)
        boxes = dict(zip(nodes, layout.boxes, strict=True))
        routed = zip(_keys(diagram), diagram.arrows, layout.routes, strict=True)
        routes = {key: write_route(route, boxes[arrow.tail]) for key, arrow, route in routed}
    boxes |= zip((spare.id for spare in diagram.spares), _spare_boxes(diagram, boxes, across), strict=True)
    positions = {node: position(box.x, box.y) for node, box in boxes.items()}
    return ChainLayout(direction="across" if across else "down", positions=positions, routes=routes)


def crowded(before: Diagram, after: Diagram) -> set[str]:
    """The nodes that are new or have grown, as with a longer name, and now lie on another."""
    sizes, boxes = {node.id: node_size(node) for node in before.nodes.values()}, _given(after)
    grown = {node for node, box in boxes.items() if node in after.nodes and sizes.get(node) != box[2:]}
    floor, found = Floor(box for node, box in boxes.items() if node not in grown), set()
    for node in sorted(grown):
        if floor.overlapping(boxes[node]):
            found.add(node)
        else:
            floor.add(boxes[node])
    return found


def room_for_copies(diagram: Diagram, nodes: list[str]) -> list[str]:
    """The positions of copies of these nodes: abreast of them, at the first place where all are clear."""
    layout = place(diagram)
    boxes = {node: box.turned(layout.across) for node, box in zip(diagram.nodes, layout.boxes, strict=False)}
    floor, copies = Floor(boxes.values()), [boxes[node] for node in nodes]
    while hit := next(((box, other) for box in copies if (other := floor.overlapping(box.grown(ABREAST)))), None):
        copies = [box._replace(y=box.y + hit[1].bottom + ABREAST + 10 - hit[0].y) for box in copies]
    return [position(*box.turned(layout.across)[:2]) for box in copies]


def position(*point: float) -> str:
    return write_point(*(max(min(each, FARTHEST), -FARTHEST) for each in point))


def _keys(diagram: Diagram) -> list[str]:
    seen: Counter[str] = Counter()
    keys = []
    for arrow in diagram.arrows:
        seen[key := f"{arrow.tail} > {arrow.head}"] += 1
        keys.append(key if seen[key] == 1 else f"{key} > {seen[key]}")
    return keys


def _links(diagram: Diagram) -> tuple[Link, ...]:
    number = {node: index for index, node in enumerate(diagram.nodes)}
    return tuple(
        Link(
            number[arrow.tail],
            number[arrow.head],
            label_size(arrow.label),
            arrow.outcome in FAILURES and diagram.nodes[arrow.tail].is_step,
            diagram.layout.routes.get(key, ""),
        )
        for arrow, key in zip(diagram.arrows, _keys(diagram), strict=True)
    )


@lru_cache(maxsize=32)
def _routed(boxes: tuple[Box, ...], links: tuple[Link, ...], across: bool) -> Layout:
    routes = routes_between(boxes, links, across)
    labels = [label_box(route.label, link.label) for route, link in zip(routes, links, strict=True) if route.label]
    frame = _frame([*boxes, *labels], [point for route in routes for point in route.curve])
    return Layout(frame, across, boxes, tuple(routes))


def _frame(boxes: Sequence[Box], points: list[Point]) -> Box:
    xs, ys = zip(*points, *(box[:2] for box in boxes), *((box.right, box.bottom) for box in boxes), strict=True)
    return Box(round(min(xs)), round(min(ys)), round(max(xs) - min(xs)), round(max(ys) - min(ys))).grown(MARGIN)


def _given(diagram: Diagram) -> dict[str, Box]:
    positions = diagram.layout.positions
    nodes = (node for node in (*diagram.nodes.values(), *diagram.spares) if node.id in positions)
    return {node.id: Box(*read_point(positions[node.id]), *node_size(node)) for node in nodes}


def _boxes(diagram: Diagram, across: bool) -> dict[str, Box]:
    boxes = {node: box.turned(across) for node, box in _given(diagram).items()}
    new = [node for node in diagram.nodes if node not in boxes]
    if len(new) > max(len(boxes), MOST_GIVEN_ROOM) or not boxes:
        floor = Floor(boxes.values())
        for node, box in zip(diagram.nodes, lay_out(diagram, across).boxes, strict=True):
            boxes[node] = boxes.get(node) or _put_down(box.turned(across), floor, 0)
    elif new:
        _fit_in(diagram, new, boxes, across)
    return {node: box.turned(across) for node, box in boxes.items()}


def _fit_in(diagram: Diagram, new: list[str], boxes: dict[str, Box], across: bool) -> None:
    """Each goes after what leads to it. If what follows is too near, all from there on moves along."""
    tails, heads, rows, floor = defaultdict(list), defaultdict(list), rows_of(diagram), Floor(boxes.values())
    for arrow in diagram.arrows:
        tails[arrow.head].append(arrow.tail)
        heads[arrow.tail].append(arrow.head)
    for node in sorted(new, key=rows.__getitem__):
        box = Box(0, 0, *node_size(diagram.nodes[node])).turned(across)
        gap = (_JUNCTION_GAP if diagram.nodes[node].kind in ("junction", "gather") else _STEP_GAP)[across]
        before, after = ([boxes[each] for each in ends[node] if each in boxes] for ends in (tails, heads))
        if before:
            x = max(each.right for each in before) + gap
            after = [each for each in after if each.x >= x - gap]
            y = _level(after or before)
            spare = min((each.x for each in after), default=x + box.width + gap) - (x + box.width + gap)
            if spare < 0 and len(new) <= MOST_GIVEN_ROOM:
                line = min(each.x for each in after) - ABREAST
                boxes |= {key: each._replace(x=each.x - spare) for key, each in boxes.items() if each.x >= line}
                floor = Floor(boxes.values())
            x += max(spare, 0) / 2
        elif after:
            x, y = min(each.x for each in after) - gap - box.width, _level(after)
        else:
            first = boxes.get(START) or next(iter(boxes.values()))
            x, y = first.right + gap, first.middle[1]
        boxes[node] = _put_down(box._replace(x=round(x), y=round(y - box.height / 2)), floor)


def _level(boxes: Iterable[Box]) -> float:
    return fmean(box.middle[1] for box in boxes)


def _put_down(box: Box, floor: Floor, room: int = ABREAST) -> Box:
    """There, or at the first free place abreast of it."""
    while other := floor.overlapping(box.grown(room)):
        box = box._replace(y=other.bottom + ABREAST + 10)
    floor.add(box)
    return box


def _spare_boxes(diagram: Diagram, shown: dict[str, Box], across: bool) -> list[Box]:
    """They keep ahead of the chain as it grows, unless they were put somewhere."""
    if not diagram.spares:
        return []
    boxes = {node: box.turned(across) for node, box in shown.items()}
    floor, start, found = Floor(boxes.values()), boxes[START], []
    ahead = max(start.x + EMPTY_SPAN * across, *(box.right + _SPARE_GAP[across] for box in boxes.values()))
    x, y = (end.x, end.middle[1]) if (end := boxes.get("end:0")) else (ahead, start.middle[1])
    for node in diagram.spares:
        box = Box(0, 0, *node_size(node)).turned(across)
        wanted = box._replace(x=x, y=round(y - box.height / 2) + 130 * (node.kind == "failure"))
        found.append(shown.get(node.id) or _put_down(wanted, floor).turned(across))
    return found
