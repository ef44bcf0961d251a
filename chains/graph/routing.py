"""Arrows between boxes that were put down by hand: a plain curve, or a way round whatever lies on it."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from chains.graph.geometry import ARROWHEAD, Box, Floor, Point, Route, Size, turned

FAILURES = ("failed", "error-code", "stopped")
SHORTEST_GAP, CLEARANCE, TWIN_GAP = 20, 18, 14
MOST_DETOURS = 3
# An arrow is looked at in points so far apart, and in no more of them than this for each curve.
_STRIDE, _MOST_POINTS = 20, 200
# A straight piece of more points is looked at as a whole.
_LONG = 30
ARROWS_REMEMBERED = 4096
_LABEL_PLACES = (0.5, 0.62, 0.38, 0.72, 0.28)


class Link(NamedTuple):
    """What routing needs of an arrow. Its ends are indexes of boxes."""

    tail: int
    head: int
    label: Size
    is_failure: bool
    # As `write_route` gave it.
    kept: str


def failure_port(across: bool) -> int:
    """How far from the middle of its side a step's failure handle is."""
    return 17 if across else 40


def write_point(x: float, y: float) -> str:
    return f"{round(x)},{round(y)}"


def read_point(text: str) -> Point:
    x, _, y = text.partition(",")
    return int(x), int(y)


def write_route(route: Route, tail: Box) -> str:
    """From its tail's corner, so that boxes which move together keep it."""

    def written(*points: Point) -> str:
        return " ".join(write_point(round(x) - round(tail.x), round(y) - round(tail.y)) for x, y in points)

    return f"{written(*route.curve)} > {written(route.tip)}" + (f" @ {written(route.label)}" if route.label else "")


@lru_cache(maxsize=ARROWS_REMEMBERED)
def read_route(text: str, tail: Box, head: Box) -> Route | None:
    """None unless it still joins these boxes."""
    if not text:
        return None
    points = [(x + tail.x, y + tail.y) for x, y in map(read_point, re.findall(r"-?\d+, ?-?\d+", text))]
    label, tip = points.pop() if "@" in text else None, points.pop()
    ends = ((tail, points[0]), (head, tip))
    touches = all(box.grown(3).holds(point) and not box.grown(-3).holds(point) for box, point in ends)
    return Route(tuple(points), tip, label) if touches else None


def routes_between(boxes: Sequence[Box], links: Sequence[Link], across: bool) -> list[Route]:
    floor, routes = Floor(boxes), []
    twins: Counter[tuple[int, int, bool]] = Counter()
    for link in links:
        tail, head = boxes[link.tail], boxes[link.head]
        route = read_route(link.kept, tail, head)
        if not route or boxes_under(route.curve, floor) - {tail, head}:
            twin = twins[pair := (link.tail, link.head, link.is_failure)]
            twins[pair] += 1
            route = _loop(tail) if tail == head else _fresh(tail, head, link.is_failure, twin, across, floor)
        routes.append(route if link.label[0] else route._replace(label=None))
    for route, link in zip(routes, links, strict=True):
        if route.label:
            floor.add(label_box(route.label, link.label))
    return [_labelled(route, link.label, floor) for route, link in zip(routes, links, strict=True)]


def _loop(box: Box) -> Route:
    x, y = box.x + 20, box.y
    return Route(((x + 30, y), (x + 36, y - 36), (x, y - 36), (x, y - ARROWHEAD)), (x, y), (x + 15, y - 36))


def _gap(tail: Box, head: Box) -> float:
    return max(head.x - tail.right, tail.x - head.right)


def _fresh(tail: Box, head: Box, is_failure: bool, twin: int, across: bool, floor: Floor) -> Route:
    """It runs the chain's way, unless the boxes stand side by side."""
    ahead, aside = (_gap(tail.turned(way), head.turned(way)) for way in (across, not across))
    way = across if ahead >= min(SHORTEST_GAP, aside) else not across
    one, other = tail.turned(way), head.turned(way)
    sign = 1 if other.middle[0] >= one.middle[0] else -1
    port = min(failure_port(way) * is_failure - TWIN_GAP * twin, one.height / 2 - 5)
    start = (one.right if sign > 0 else one.x, one.middle[1] + max(port, 5 - one.height / 2))
    tip = (other.x if sign > 0 else other.right, other.middle[1] - min(TWIN_GAP * twin, other.height / 2 - 5))
    end = (tip[0] - sign * ARROWHEAD, tip[1])

    def in_the_way(curve: list[Point]) -> set[Box]:
        return {box.turned(way) for box in boxes_under([turned(each, way) for each in curve], floor) - {tail, head}}

    best = _through([start, end])
    fewest = first = in_the_way(best)
    near_side = (start[1] + end[1]) / 2 >= sum(box.middle[1] for box in first) / max(len(first), 1)
    for below in (near_side, not near_side):
        obstacles = set(first)
        for _ in range(MOST_DETOURS if fewest else 0):
            curve = _round(start, end, obstacles, below, sign)
            if len(hit := in_the_way(curve)) < len(fewest):
                best, fewest = curve, hit
            if hit <= obstacles:
                break
            obstacles |= hit
    return Route(tuple(turned(each, way) for each in best), turned(tip, way), None)


def _round(start: Point, end: Point, obstacles: set[Box], below: bool, sign: int) -> list[Point]:
    lane = max(box.bottom for box in obstacles) + CLEARANCE if below else min(box.y for box in obstacles) - CLEARANCE
    low, high = sorted((start[0], end[0]))
    room = min(CLEARANCE, (high - low) / 2)
    left = max(min(box.x for box in obstacles) - ARROWHEAD, low + room)
    right = min(max(box.right for box in obstacles) + ARROWHEAD, high - room)
    return _through([start, *[(x, lane) for x in sorted((left, right))][::sign], end])


def _through(points: list[Point]) -> list[Point]:
    """Curves that pass each point level."""
    curve = [points[0]]
    for x, y in points[1:]:
        half = round((curve[-1][0] + x) / 2, 1)
        curve += [(half, curve[-1][1]), (half, y), (x, y)]
    return curve


def _along(curve: Sequence[Point], start: int, t: float) -> Point:
    (x0, y0), (x1, y1), (x2, y2), (x3, y3) = curve[start : start + 4]
    a, b, c, d = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3
    return a * x0 + b * x1 + c * x2 + d * x3, a * y0 + b * y1 + c * y2 + d * y3


def boxes_under(curve: Sequence[Point], floor: Floor) -> set[Box]:
    found: set[Box] = set()
    for start in range(0, len(curve) - 1, 3):
        first, last = curve[start], curve[start + 3]
        count = int((abs(last[0] - first[0]) + abs(last[1] - first[1])) // _STRIDE) + 1
        if count > _LONG and any(len(set(axis)) == 1 for axis in zip(*curve[start : start + 4], strict=True)):
            found |= floor.on_line(first, last)
        elif count > 1:
            count = min(count, _MOST_POINTS)
            found |= floor.at(_along(curve, start, number / count) for number in range(1, count))
    return found


def label_box(middle: Point, size: Size) -> Box:
    return Box(middle[0] - size[0] / 2, middle[1] - size[1] / 2, *size)


def _labelled(route: Route, size: Size, floor: Floor) -> Route:
    """On the arrow where there is room, or else beside it."""
    if route.label or not size[0]:
        return route
    middle = len(route.curve) // 6 * 3
    on = [_along(route.curve, middle, t) for t in _LABEL_PLACES]
    places = [(round(x), round(y + shift)) for shift in (0, -14, 14, -32, 32) for x, y in on]
    label = next((each for each in places if not floor.overlapping(label_box(each, size))), places[0])
    floor.add(label_box(label, size))
    return route._replace(label=label)
