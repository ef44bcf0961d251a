"""Sets of days as bit masks, a year at a time, so that no answer depends on how old the start date is."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import cache, reduce
from operator import or_

HORIZON_YEARS = 400  # The Gregorian calendar repeats after this.
FIRST_YEAR, LAST_YEAR = 4, 9995  # Leaves room for offsets and spans within what `date` can hold.


@cache
def new_year(year: int) -> int:
    return date(year, 1, 1).toordinal()


def year_length(year: int) -> int:
    return new_year(year + 1) - new_year(year)


def year_of(day: int) -> int:
    return date.fromordinal(day).year


def run_of_days(year: int, first: int, length: int) -> int:
    """The mask of those of `length` days from `first` on that lie in `year`."""
    low = max(first - new_year(year), 0)
    high = min(first + length - new_year(year), year_length(year))
    return ((1 << (high - low)) - 1) << low if high > low else 0


def whole_year(year: int) -> int:
    return (1 << year_length(year)) - 1


def union(masks: Iterable[int]) -> int:
    return reduce(or_, masks, 0)


def mask_of(year: int, days: Iterable[int]) -> int:
    first, length = new_year(year), year_length(year)
    return union(1 << (day - first) for day in days if 0 <= day - first < length)


def days_in(year: int, mask: int) -> Iterator[int]:
    before = new_year(year) - 1
    while mask:
        yield before + (mask & -mask).bit_length()
        mask &= mask - 1


class DaySet:
    """Days given by a function from a year to its mask, in which bit 0 is 1 January."""

    def __init__(self, mask_for: Callable[[int], int]) -> None:
        self._mask_for = mask_for
        self._masks: dict[int, int] = {}

    def mask(self, year: int) -> int:
        if year not in self._masks:
            self._masks[year] = self._mask_for(year) if FIRST_YEAR <= year <= LAST_YEAR else 0
        return self._masks[year]

    def first_from(self, day: int, last_year: int) -> int | None:
        year = year_of(day)
        mask = self.mask(year) >> (day - new_year(year))
        while not mask:
            year += 1
            if year > last_year:
                return None
            day, mask = new_year(year), self.mask(year)
        return day + (mask & -mask).bit_length() - 1

    def between(self, first: int, last: int) -> list[int]:
        return [
            day
            for year in range(year_of(first), year_of(last) + 1)
            for day in days_in(year, self.mask(year) & run_of_days(year, first, last - first + 1))
        ]

    def later_by(self, days: int) -> DaySet:
        def moved(year: int) -> int:
            earlier = year - 2  # An offset is at most 376 days.
            joined = union(self.mask(part) << (new_year(part) - new_year(earlier)) for part in range(earlier, year + 1))
            return (joined << days) >> (new_year(year) - new_year(earlier)) & whole_year(year)

        return DaySet(moved) if days else self

    def within(self, first: int, last: int) -> DaySet:
        return DaySet(lambda year: (bounds := run_of_days(year, first, last - first + 1)) and bounds & self.mask(year))

    def __and__(self, other: DaySet) -> DaySet:
        return DaySet(lambda year: (mask := self.mask(year)) and mask & other.mask(year))

    def __sub__(self, other: DaySet) -> DaySet:
        return DaySet(lambda year: (mask := self.mask(year)) and mask & ~other.mask(year))


def any_of(sets: list[DaySet]) -> DaySet:
    return DaySet(lambda year: union(days.mask(year) for days in sets))
