"""Which window is open when, by Oracle's rules. Pure: no Django, no I/O, and the time is an argument."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Protocol

from jobs.calendar import Calendar


class Contender(Protocol):
    """A time in which one window wants to be open."""

    @property
    def window_id(self) -> int: ...
    @property
    def starts_at(self) -> datetime: ...
    @property
    def ends_at(self) -> datetime: ...
    @property
    def high(self) -> bool: ...
    @property
    def forced(self) -> bool: ...


def choose[C: Contender](current: C | None, contenders: Iterable[C], now: datetime) -> C | None:
    """What is open at `now`, given what was open just before."""

    def claim(span: C) -> tuple[bool, float, timedelta, int]:
        length = span.ends_at - span.starts_at
        # Of two that begin together the longer has more left a moment later, so it wins in that first instant too.
        return span.high, (span.ends_at - now) / length, length, -span.window_id

    best = max((span for span in contenders if span.ends_at > now), key=claim, default=None)
    if current is None or current.ends_at <= now:
        return best
    return best if best and best.high and _gives_way(current) else current


def _gives_way(span: Contender) -> bool:
    return not span.high and not span.forced


@dataclass(frozen=True)
class PlannedSpan:
    window_id: int
    starts_at: datetime
    ends_at: datetime
    high: bool
    forced: bool = False


@dataclass(frozen=True)
class Recurrence:
    """A window's spans, from the one that begins at `first`. All times are UTC, so a duration is elapsed time."""

    window_id: int
    high: bool
    duration: timedelta
    first: datetime
    calendar: Calendar | None

    def span(self, start: datetime) -> PlannedSpan:
        return PlannedSpan(self.window_id, start, start + self.duration, self.high)

    def next_after(self, moment: datetime) -> datetime | None:
        found = self.first if moment < self.first else self.calendar and self.calendar.next_after(moment)
        return found.astimezone(UTC) if found else None

    def covering(self, moment: datetime) -> PlannedSpan | None:
        """Only the latest, which has more left than any earlier span of this window."""
        since = max(self.first, moment - self.duration)
        later = self.calendar.last_until(since, moment, 1) if self.calendar else []
        span = self.span(later[0].astimezone(UTC) if later else self.first)
        return span if span.starts_at <= moment < span.ends_at else None


@dataclass(frozen=True)
class Stretch:
    """A time in which one span is open without a break."""

    span: Contender
    opens_at: datetime
    closes_at: datetime


def stretches(
    recurrences: Sequence[Recurrence], now: datetime, begun: Sequence[Contender] = (), current: Contender | None = None
) -> Iterator[Stretch]:
    """From `now` on, perhaps for ever. `begun` are the spans before each `first`; `current` is the open one of them."""
    while True:
        current = choose(current, [*begun, *filter(None, (each.covering(now) for each in recurrences))], now)
        rivals = [each for each in recurrences if not current or (each.high and _gives_way(current))]
        changes = [*filter(None, (each.next_after(now) for each in rivals)), *([current.ends_at] if current else [])]
        if not changes:
            return
        if current:
            yield Stretch(current, now, min(changes))
        now = min(changes)
