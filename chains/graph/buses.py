"""Graphviz gives each arrow of a wide fan or join a curve of its own. One trunk with branches reads better."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from chains.graph.geometry import ARROWHEAD, Box, Edge, Point, Route, turned

FEWEST_BRANCHES = 7
BRANCH, CORNER = 18, 6


class Bus(NamedTuple):
    is_fan: bool
    # Indexes of edges.
    arrows: tuple[int, ...]


def buses_among(edges: Sequence[Edge], rows: Mapping[int, int], fewest: int = FEWEST_BRANCHES) -> Iterator[Bus]:
    gaps: dict[int, dict[tuple[bool, int, str], list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, edge in enumerate(edges):
        if rows[edge.head] == rows[edge.tail] + 1:
            gaps[rows[edge.tail]][True, edge.tail, edge.outcome].append(index)
            gaps[rows[edge.tail]][False, edge.head, edge.outcome].append(index)
    for bundles in gaps.values():
        # Only the widest in each gap, as two trunks would lie on each other.
        (is_fan, *_), bundle = max(bundles.items(), key=lambda item: len(item[1]))
        distinct, labelled = {edges[index][:2] for index in bundle}, sum(any(edges[index].label) for index in bundle)
        if len(distinct) == len(bundle) >= fewest and labelled <= is_fan:
            yield Bus(is_fan, tuple(sorted(bundle, key=edges.__getitem__)))


def with_buses(
    boxes: Sequence[Box], edges: Sequence[Edge], routes: Sequence[Route], known: Sequence[Bus], across: bool
) -> list[Route]:
    """The known ones are drawn even if they pass a row. The sums are those for left to right."""
    turn = partial(turned, across=across)
    flat = [box.turned(across) for box in boxes]
    middles = [round(box.x + box.width / 2) for box in flat]
    row_at = {middle: row for row, middle in enumerate(sorted(set(middles)))}
    rows, abreast = {index: row_at[middle] for index, middle in enumerate(middles)}, defaultdict(list)
    for index, box in enumerate(flat):
        abreast[rows[index]].append(box)
    redrawn = list(routes)
    for is_fan, bundle in dict.fromkeys([*known, *buses_among(edges, rows)]):
        tails, heads = (abreast[rows[end]] for end in edges[bundle[0]][:2])
        trunk = min(box.x for box in heads) - BRANCH if is_fan else max(box.right for box in tails) + BRANCH - CORNER
        for index in bundle:
            curve, tip = _elbow(flat[edges[index].tail], flat[edges[index].head], trunk)
            label = routes[index].label
            if label:
                # Beside the stem, which all branches share.
                aside = -9 if across else abs(label[0] - turn(curve[0])[0])
                label = turn((turn(label)[0] - CORNER, curve[0][1] + aside))
            redrawn[index] = Route(tuple(map(turn, curve)), turn(tip), label)
    return redrawn


def _elbow(tail: Box, head: Box, trunk: float) -> tuple[list[Point], Point]:
    start, level = (tail.x + tail.width, tail.y + tail.height / 2), head.y + head.height / 2
    bend = max(min((level - start[1]) / 2, CORNER), -CORNER)
    first, second = (trunk, start[1]), (trunk, level)
    before, down, up = (trunk - CORNER, start[1]), (trunk, start[1] + bend), (trunk, level - bend)
    after, end = (trunk + CORNER, level), (head.x - ARROWHEAD, level)
    curve = [start, start, before, before, first, first, down, down, up, up, second, second, after, after, end, end]
    return curve, (head.x, level)
