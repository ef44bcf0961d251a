"""Writes the SVG. It carries classes and no style: static/css/graph.css colours it."""

import math
import re
from functools import lru_cache
from html import escape
from pathlib import Path

from django.contrib.staticfiles import finders
from django.utils.safestring import SafeString, mark_safe

from chains.graph.diagram import WHOLE, Arrow, Diagram, Node
from chains.graph.geometry import Box, Route
from chains.graph.marks import NO_MARKS, Mark, Marks, look_of, state_in_words
from chains.graph.measures import ICON_ROOM, NAME_LINE, PADDING, SMALL_LINE, lines_of, shortened
from chains.graph.placing import place
from chains.graph.routing import ARROWS_REMEMBERED, failure_port
from schedulerweb.core.templatetags.ui import icon

KIND_ICONS = {
    "program": "square-terminal",
    "chain": "workflow",
    "event": "zap",
    "unknown": "circle-question-mark",
    "start": "play",
    "end": "flag",
    "failure": "octagon-x",
}
LONGEST_TITLE = 200
_PILL_TITLES = {"start": "The chain starts", "end": "The chain succeeds", "failure": "The chain fails"}
_HANDLE_TITLES = {
    "always": "Drag to what starts next",
    "succeeded": "Drag to what follows if it succeeds",
    "failed": "Drag to what follows if it fails",
}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


# Names recur in a drawing, and in the next one of the same chain.
@lru_cache(maxsize=8192)
def _text(text: str) -> str:
    return escape(_NOT_IN_XML.sub("\ufffd", text)).replace("\n", "&#10;")


def _place(x: float, y: float) -> str:
    """In whole pixels, as a layout is stored. So what only moves, or is stored, is not drawn anew in the editor."""
    return f' transform="translate({round(x)} {round(y)})"'


@lru_cache(maxsize=ARROWS_REMEMBERED)
def _line(route: Route, label: str, is_editable: bool) -> tuple[str, str]:
    """An arrow's place, and what is drawn from there."""
    left, top = map(round, route.curve[0])
    points = (*route.curve[1:], route.tip, route.label or route.tip)
    *curve, (tip_x, tip_y), (label_x, label_y) = [(round(x) - left, round(y) - top) for x, y in points]
    x, y = curve[-1]
    angle = math.atan2(tip_y - y, tip_x - x)
    aside_x, aside_y = -4 * math.sin(angle), 4 * math.cos(angle)
    head = f"{tip_x},{tip_y} {x + aside_x:.1f},{y + aside_y:.1f} {x - aside_x:.1f},{y - aside_y:.1f}"
    words = f'<text x="{label_x}" y="{label_y + 3}">{_text(label)}</text>' if route.label else ""
    path = f'd="M0,0C{" ".join(f"{x},{y}" for x, y in curve)}"'
    reach = f'<path class="reach" {path}/>' * is_editable
    return _place(left, top), f'{reach}<path {path}/><polygon points="{head}"/>{words}'


def draw(diagram: Diagram, title: str, marks: Marks = NO_MARKS, *, across: bool | None = None) -> SafeString:
    return mark_safe(_Drawing(diagram, marks).svg(title, across, ""))


def draw_for_editing(diagram: Diagram, title: str, marks: Marks) -> SafeString:
    """With handles to draw arrows from, and arrows that are easy to hit."""
    return mark_safe(_Drawing(diagram, marks, is_editable=True).svg(title, None, ""))


def draw_as_file(diagram: Diagram, title: str, marks: Marks = NO_MARKS) -> str:
    """With its stylesheets inside."""
    sheets = "".join(Path(str(finders.find(f"css/{name}.css"))).read_text() for name in ("tokens", "graph"))
    return _Drawing(diagram, marks).svg(title, None, f"<style>{escape(sheets, quote=False)}</style>")


class _Drawing:
    def __init__(self, diagram: Diagram, marks: Marks, *, is_editable: bool = False) -> None:
        self._diagram, self._marks, self._is_editable = diagram, marks, is_editable
        self._across = True
        self._icons: dict[str, None] = {}
        self._unreached = marks.unreached(diagram)
        self._titles = {
            rule.name: _text(
                f"{rule.name}: {shortened(rule.condition_text, LONGEST_TITLE)} → "
                f"{shortened(rule.action_text, LONGEST_TITLE)}"
            )
            for rule in diagram.rules.rules
        }

    def svg(self, title: str, across: bool | None, style: str) -> str:
        layout = place(self._diagram, across)
        self._across, frame = layout.across, layout.frame
        routed = list(zip(self._diagram.arrows, layout.routes, strict=True))
        if is_taken := self._marks.is_taken:
            # Where arrows share a trunk, those that the run took lie on top.
            routed.sort(key=lambda pair: is_taken(pair[0]))
        arrows = [self._arrow(*pair) for pair in routed]
        nodes = map(self._node, [*self._diagram.nodes.values(), *self._diagram.spares], layout.boxes, strict=False)
        # Each on a line of its own, so that the editor replaces only those that have changed.
        lines = "\n".join([*arrows, *nodes])
        icons = "".join(f'<g id="graph-{name}">{icon(name)}</g>' for name in self._icons)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="graph" role="group" aria-label="{_text(title)}" '
            f'width="{frame.width}" height="{frame.height}" data-direction="{"across" if layout.across else "down"}" '
            f'viewBox="{frame.x:.0f} {frame.y:.0f} {frame.width} {frame.height}">'
            f"{style}<defs>{icons}</defs>\n{lines}\n</svg>"
        )

    def _icon(self, name: str, x: float, y: float) -> str:
        self._icons[name] = None
        return f'<use href="#graph-{name}" x="{x:g}" y="{y:g}"/>'

    def _opening(self, arrow: Arrow, kind: str, place: str = "") -> str:
        classes = [kind, arrow.outcome, *["flagged"] * (arrow.rule in self._marks.flagged_rules)]
        if self._marks.is_taken:
            classes.append("taken" if self._marks.is_taken(arrow) else "untaken")
        return (
            f'<g class="{" ".join(classes)}" data-rule="{_text(arrow.rule)}" data-tail="{_text(arrow.tail)}" '
            f'data-head="{_text(arrow.head)}" data-place="{arrow.place}"{place}>'
            f"<title>{self._titles.get(arrow.rule, 'Several rules')}</title>"
        )

    def _arrow(self, arrow: Arrow, route: Route) -> str:
        place, line = _line(route, arrow.label, self._is_editable)
        return f"{self._opening(arrow, 'arrow', place)}{line}</g>"

    def _node(self, node: Node, box: Box) -> str:
        mark = self._marks.steps.get(node.label, Mark()) if node.is_step else Mark()
        classes = ["node", node.kind]
        if node.is_step:
            classes += ["step", *["flagged"] * (node.label in self._marks.flagged_steps)]
            classes += ["chosen"] * (node.label == self._marks.chosen)
            classes += ["marked", look_of(mark.state).tone] if mark.state else []
            inside = self._step(node, box, mark)
        else:
            classes += ["unreached"] * (node.id in self._unreached)
            classes += ["spare"] * (node.id not in self._diagram.nodes)
            inside = self._pill(node, box)
        inside += self._handles(node, box) if self._is_editable else ""
        tag, link = ("a", f' href="{_text(mark.url)}"') if mark.url else ("g", "")
        return (
            f'<{tag}{link} class="{" ".join(classes)}" data-node="{_text(node.id)}" '
            f'data-size="{box.width} {box.height}"{_place(box.x, box.y)}>{inside}</{tag}>'
        )

    def _handles(self, node: Node, box: Box) -> str:
        x, y = (box.width, box.height / 2) if self._across else (box.width / 2, box.height)
        aside = failure_port(self._across)
        handles = []
        if node.is_step:
            handles = [("succeeded", x, y), ("failed", *((x, y + aside) if self._across else (x + aside, y)))]
        elif node.kind == "start" or (node.kind == "junction" and node.id.endswith(f":{WHOLE}")):
            handles = [("always", x, y)]
        return "".join(
            f'<circle class="handle {outcome}" data-handle="{outcome}" cx="{x:g}" cy="{y:g}" r="5">'
            f"<title>{_HANDLE_TITLES[outcome]}</title></circle>"
            for outcome, x, y in handles
        )

    def _name(self, node: Node, top: int) -> str:
        return "".join(
            f'<text class="label" x="{ICON_ROOM}" y="{top + NAME_LINE * number}">{_text(line)}</text>'
            for number, line in enumerate(lines_of(node.label))
        )

    def _pill(self, node: Node, box: Box) -> str:
        shape = f'<rect width="{box.width}" height="{box.height}" rx="{min(box.height // 2, 15)}"/>'
        if node.kind in KIND_ICONS:
            symbol = self._icon(KIND_ICONS[node.kind], 10, box.height / 2 - 8)
            return f"<title>{_PILL_TITLES[node.kind]}</title>{shape}{symbol}{self._name(node, 19)}"
        title = self._titles.get(node.rule, "These arrows are written at the foot of their steps.")
        return f'<title>{title}</title>{shape}<text x="{box.width / 2:g}" y="14.5">{_text(node.label)}</text>'

    def _step(self, node: Node, box: Box, mark: Mark) -> str:
        width, height = box.width, box.height
        look = look_of(mark.state) if mark.state else None
        state = state_in_words(mark)
        pieces = [f"<title>{_text(' · '.join(filter(None, [node.label, node.caption, state])))}</title>"]
        if node.kind == "event":
            pieces.append(f'<path class="shape" d="M9,0H{width - 9}l9,9V{height - 9}l-9,9H9l-9,-9V9Z"/>')
        else:
            pieces.append(f'<rect width="{width}" height="{height}" rx="7"/>')
        if node.kind == "chain":
            pieces.append(f'<rect x="3" y="3" width="{width - 6}" height="{height - 6}" rx="4"/>')
        pieces += [self._icon(KIND_ICONS[node.kind], 9, 7), self._name(node, 19)]
        y = 19 + NAME_LINE * len(lines_of(node.label))
        if look:
            words = f'<text x="{ICON_ROOM}" y="{y}">{_text(state_in_words(mark, width))}</text>'
            pieces.append(f'<g class="standing">{self._icon(look.icon, 9, y - 11)}{words}</g>')
        else:
            pieces.append(f'<text x="{ICON_ROOM}" y="{y}">{_text(shortened(node.caption))}</text>')
        for number, note in enumerate(node.notes, 1):
            words = f'<text x="{PADDING}" y="{y + SMALL_LINE * number}">{_text(shortened(note.label))}</text>'
            pieces.append(f"{self._opening(note, 'note')}{words}</g>")
        if warning := self._marks.warnings.get(node.label):
            # Inside the box, as an arrow may end anywhere on its edge.
            badge = f'<circle cx="17" cy="{y - 3}" r="9"/>{self._icon("triangle-alert", 9, y - 11)}'
            pieces.append(f'<g class="badge"><title>{_text(warning)}</title>{badge}</g>')
        return "".join(pieces)
