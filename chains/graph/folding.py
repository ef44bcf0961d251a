"""Turns arrows that would bury a large graph, and take Graphviz minutes, into notes on their steps."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from operator import itemgetter

from chains.graph.buses import FEWEST_BRANCHES
from chains.graph.diagram import Arrow, Diagram, Node, words_for
from chains.rules import And, Or

MOST_ARROWS_IN = 8
# Arrows that begin within so many rows of each other are a join, which reads well however wide it is.
JOIN_DEPTH = 4
# Graphviz's work grows with the rows that arrows cross, all added up.
MOST_ROWS_CROSSED = 400


def rows_of(diagram: Diagram) -> dict[str, int]:
    """Each node's distance from the beginning by its longest path. Arrows that close a loop do not count."""
    heads = defaultdict(list)
    for arrow in diagram.arrows:
        heads[arrow.tail].append(arrow.head)
    finished: list[str] = []
    seen: set[str] = set()
    stack = [(node, False) for node in reversed(diagram.nodes)]
    while stack:
        node, is_finished = stack.pop()
        if is_finished:
            finished.append(node)
        elif node not in seen:
            seen.add(node)
            stack += [(node, True), *((head, False) for head in heads[node])]
    rows: dict[str, int] = {}
    reached: dict[str, int] = defaultdict(int)
    for node in reversed(finished):
        rows[node] = reached[node]
        for head in heads[node]:
            reached[head] = max(reached[head], rows[node] + 1)
    return rows


def fold(diagram: Diagram) -> Diagram:
    """Changes the diagram, and gives it back."""
    rows = rows_of(diagram)
    from_steps = [arrow for arrow in diagram.arrows if diagram.nodes[arrow.tail].is_step]
    folded = {
        id(arrow): arrow for arrows in _by_head(from_steps).values() for arrow in arrows if len(arrows) > MOST_ARROWS_IN
    }
    for arrows in _by_head(list(folded.values())).values():
        depths = [rows[arrow.tail] for arrow in arrows]
        if max(depths) - min(depths) <= JOIN_DEPTH:
            for arrow in arrows:
                if arrow.outcome in ("succeeded", "completed"):
                    del folded[id(arrow)]
    crossed = 0
    lines = [(abs(rows[arrow.head] - rows[arrow.tail]), sources) for arrow, sources in _foldable(diagram)]
    for length, sources in sorted(lines, key=itemgetter(0)):
        if any(id(arrow) not in folded for arrow in sources):
            crossed += length - 1
            if crossed > MOST_ROWS_CROSSED and length > 1:
                folded |= {id(arrow): arrow for arrow in sources}
    diagram.arrows = [arrow for arrow in diagram.arrows if id(arrow) not in folded]
    for head, arrows in _by_head(list(folded.values())).items():
        _write_as_notes(diagram, diagram.nodes[head], arrows)
    _label_fans_once(diagram)
    return diagram


def _label_fans_once(diagram: Diagram) -> None:
    """A wide fan with a rule for each branch is drawn like one with a single rule."""
    fans = defaultdict(list)
    for index, arrow in enumerate(diagram.arrows):
        if arrow.label == arrow.outcome:
            fans[arrow.tail, arrow.label].append(index)
    for fan in fans.values():
        if len(fan) >= FEWEST_BRANCHES:
            del fan[len(fan) // 2]
            for index in fan:
                diagram.arrows[index] = replace(diagram.arrows[index], label="")


def _foldable(diagram: Diagram) -> Iterator[tuple[Arrow, list[Arrow]]]:
    """Each arrow with what to fold to be rid of its length. A junction that nothing holds back moves to its head."""
    into, leaving = _by_head(diagram.arrows), Counter(arrow.tail for arrow in diagram.arrows)

    def sources(arrow: Arrow) -> list[Arrow]:
        if diagram.nodes[arrow.tail].is_step:
            return [arrow]
        return [source for each in into[arrow.tail] for source in sources(each)] if leaving[arrow.tail] == 1 else []

    return ((arrow, sources(arrow)) for arrow in diagram.arrows)


def _by_head(arrows: list[Arrow]) -> dict[str, list[Arrow]]:
    grouped = defaultdict(list)
    for arrow in arrows:
        grouped[arrow.head].append(arrow)
    return grouped


def _write_as_notes(diagram: Diagram, head: Node, arrows: list[Arrow]) -> None:
    for arrow in arrows:
        rule = diagram.rules.named[arrow.rule]
        is_enough = not head.rule or (isinstance(rule.condition, Or) and head.id.endswith(":0"))
        target = " ".join(rule.action_text.upper().split()).removeprefix("START ")
        label = f"{words_for(arrow.condition) or 'test'}{'' if is_enough else ' + more'} → {target}"
        diagram.nodes[arrow.tail].notes.append(replace(arrow, label=label))
    tails = dict.fromkeys(arrow.tail for arrow in arrows)
    label = f"from {diagram.nodes[arrows[0].tail].label if len(tails) == 1 else f'{len(tails)} steps'}"
    gather = diagram.add(Node(f"gather:{head.id}", "gather", label))
    together = And if head.label.startswith("all") else Or
    condition = together(tuple(arrow.condition for arrow in arrows))
    outcome = arrows[0].outcome if len({arrow.outcome for arrow in arrows}) == 1 else "test"
    rule_name = arrows[0].rule if len({arrow.rule for arrow in arrows}) == 1 else ""
    diagram.arrows.append(Arrow(gather, head.id, outcome, "", rule_name, condition))
