from collections.abc import Iterable
lazy from difflib import get_close_matches


class CalendarError(ValueError):
    """What is wrong with a calendar, where (`position` counts from 1), and the likely fix."""

    def __init__(self, problem: str, fix: str = "", *, clause: str = "", position: int | None = None) -> None:
        self.problem, self.fix, self.clause, self.position = problem, fix, clause, position
        place = " ".join(filter(None, [clause, f"at position {position}" if position else ""]))
        sentence = f"{place}: {problem}" if place else problem
        super().__init__(f"{sentence[0].upper()}{sentence[1:]}. {fix}".strip())


def suggest(word: str, known: Iterable[str], otherwise: str) -> str:
    by_upper = {name.upper(): name for name in known}
    close = get_close_matches(word.upper(), by_upper, n=1, cutoff=0.7)
    return f"Did you mean {by_upper[close[0]]}?" if close else otherwise
