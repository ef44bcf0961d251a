"""Graphviz takes the square of a graph's length to straighten it. So a long one is cut where it narrows to one node."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from chains.graph.diagram import START, Diagram
from chains.graph.folding import rows_of
from chains.graph.geometry import Box, Point, Route

FEWEST_NODES = 40


class Drawn(NamedTuple):
    """Boxes and routes by their numbers in the whole graph."""

    frame: Box
    boxes: dict[int, Box]
    routes: dict[int, Route]


def sections_of(diagram: Diagram, rows: dict[str, int]) -> list[list[str]]:
    """The nodes of each. One that follows another begins with the other's last node, and shares nothing else."""
    abreast = defaultdict(list)
    for node in diagram.nodes:
        abreast[rows[node]].append(node)
    passing: Counter[int] = Counter()
    for arrow in diagram.arrows:
        first, last = sorted((rows[arrow.tail], rows[arrow.head]))
        if rows[arrow.head] <= rows[arrow.tail]:
            # A loop needs room round its ends.
            first, last = first - 1, last + 1
        passing[first + 1] += 1
        passing[max(last, first + 1)] -= 1
    sections, left = [list[str]()], len(diagram.nodes)
    for row, passed in enumerate(accumulate(passing[row] for row in range(max(abreast) + 1))):
        sections[-1] += abreast[row]
        left -= len(abreast[row])
        if len(abreast[row]) == 1 and not passed and min(len(sections[-1]), left) >= FEWEST_NODES:
            sections.append(list(abreast[row]))
    return sections


def latest_rows(diagram: Diagram) -> dict[str, int]:
    """As Graphviz will put them: a junction that nothing holds back lies just before its head."""
    rows, heads = rows_of(diagram), defaultdict(list)
    for arrow in diagram.arrows:
        heads[arrow.tail].append(arrow.head)
    for node in sorted(heads, key=rows.__getitem__, reverse=True):
        if node != START and not diagram.nodes[node].is_step:
            rows[node] = max(rows[node], min(rows[head] for head in heads[node]) - 1)
    return rows


def joined(sections: Sequence[Drawn]) -> Drawn:
    """Each is moved until the box that it shares with the one before lies on that."""
    corners: list[Point] = [(0, 0)]
    for before, after in pairwise(sections):
        (shared,) = before.boxes.keys() & after.boxes.keys()
        (x, y), there, here = corners[-1], before.boxes[shared], after.boxes[shared]
        corners.append((x + there.x - here.x, y + there.y - here.y))
    left, top = map(min, zip(*corners, strict=True))
    moved = [_moved(each, x - left, y - top) for each, (x, y) in zip(sections, corners, strict=True)]
    return Drawn(
        Box(0, 0, round(max(each.frame.right for each in moved)), round(max(each.frame.bottom for each in moved))),
        {number: box for each in moved for number, box in each.boxes.items()},
        {number: route for each in moved for number, route in each.routes.items()},
    )


def _moved(drawn: Drawn, right: float, down: float) -> Drawn:
    def point(at: Point) -> Point:
        return round(at[0] + right, 1), round(at[1] + down, 1)

    def box(it: Box) -> Box:
        return Box(*point(it[:2]), *it[2:])

    def route(it: Route) -> Route:
        return Route(tuple(map(point, it.curve)), point(it.tip), it.label and point(it.label))

    if not right and not down:
        return drawn
    boxes, routes = drawn.boxes.items(), drawn.routes.items()
    return Drawn(box(drawn.frame), {key: box(it) for key, it in boxes}, {key: route(it) for key, it in routes})
