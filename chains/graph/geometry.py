"""Where things are, in pixels from the top left."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

Point = tuple[float, float]
Size = tuple[int, int]
ARROWHEAD = 8


class Box(NamedTuple):
    x: float
    y: float
    width: int
    height: int

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def middle(self) -> Point:
        return self.x + self.width / 2, self.y + self.height / 2

    def grown(self, by: int) -> Box:
        return Box(self.x - by, self.y - by, self.width + 2 * by, self.height + 2 * by)

    def holds(self, point: Point) -> bool:
        return self.x <= point[0] <= self.right and self.y <= point[1] <= self.bottom

    def turned(self, across: bool) -> Box:
        return self if across else Box(self.y, self.x, self.height, self.width)


class Edge(NamedTuple):
    """What the layout needs of an arrow. Its ends are indexes of boxes."""

    tail: int
    head: int
    label: Size
    outcome: str
    weight: int
    port: str | None
    # It closes a loop.
    is_back: bool


class Route(NamedTuple):
    # A start, then three points for each cubic curve.
    curve: tuple[Point, ...]
    tip: Point
    label: Point | None


@dataclass(frozen=True)
class Layout:
    """Boxes and routes are in the order of the diagram's nodes and arrows."""

    frame: Box
    across: bool
    boxes: tuple[Box, ...]
    routes: tuple[Route, ...]


class Floor:
    """The boxes put down so far, by squares, so that finding those at one place does not read them all."""

    _SQUARE = 128

    def __init__(self, boxes: Iterable[Box] = ()) -> None:
        self._squares: dict[tuple[int, int], list[Box]] = {}
        self._boxes: list[Box] = []
        self._lines: dict[tuple[bool, float], list[Box]] = {}
        for box in boxes:
            self.add(box)

    def _under(self, box: Box) -> Iterator[tuple[int, int]]:
        size = self._SQUARE
        columns = range(int(box.x // size), int(box.right // size) + 1)
        return product(columns, range(int(box.y // size), int(box.bottom // size) + 1))

    def add(self, box: Box) -> None:
        self._boxes.append(box)
        self._lines.clear()
        for square in self._under(box):
            self._squares.setdefault(square, []).append(box)

    def overlapping(self, box: Box) -> Box | None:
        for square in self._under(box):
            for other in self._squares.get(square, ()):
                if other.x < box.right and box.x < other.right and other.y < box.bottom and box.y < other.bottom:
                    return other
        return None

    def on_line(self, start: Point, end: Point) -> set[Box]:
        """It is level or upright. The arrows of a wide fan share one line, so its boxes are remembered."""
        is_level = start[1] == end[1]
        (one, height), (other, _) = turned(start, is_level), turned(end, is_level)
        if (key := (is_level, height)) not in self._lines:
            flat = (box.turned(is_level) for box in self._boxes)
            self._lines[key] = [box for box in flat if box.y < height < box.bottom]
        low, high = sorted((one, other))
        return {box.turned(is_level) for box in self._lines[key] if box.x < high and low < box.right}

    def at(self, points: Iterable[Point]) -> set[Box]:
        size, squares = self._SQUARE, self._squares
        return {
            box
            for x, y in points
            for box in squares.get((int(x // size), int(y // size)), ())
            if box.x < x < box.x + box.width and box.y < y < box.y + box.height
        }


def turned(point: Point, across: bool) -> Point:
    """Sums are written for left to right. This takes a point there from top to bottom, and back."""
    return point if across else (point[1], point[0])
