"""Time zones and clock changes. Days are ordinals, and instants are whole seconds since 1970."""

import re
from bisect import bisect_left
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones
lazy from difflib import get_close_matches

from jobs.calendar.errors import CalendarError

DAY = 86400
EPOCH = date(1970, 1, 1).toordinal()
_WIDEST_OFFSET = 15 * 3600


@cache
def _regions() -> dict[str, str]:
    return {name.upper(): name for name in available_timezones()}


@lru_cache(maxsize=1024)
def find_zone(name: str) -> tzinfo:
    """A region in any case, or a fixed offset such as +02:00."""
    name = name.strip()
    if match := re.fullmatch(r"([+-])(0?[0-9]|1[0-4]):?([0-5][0-9])", name):
        offset = timedelta(hours=int(match[1] + match[2]), minutes=int(match[1] + match[3]))
        return timezone(offset, f"{match[1]}{int(match[2]):02}:{match[3]}")
    try:
        return ZoneInfo(name)
    except KeyError, ValueError, OSError:
        wanted = name.upper().replace(" ", "_")
    if wanted in _regions():
        return ZoneInfo(_regions()[wanted])
    by_city = {key.rpartition("/")[2]: region for key, region in sorted(_regions().items()) if "/" in key}
    close = get_close_matches(wanted.rpartition("/")[2], by_city, n=1, cutoff=0.75)
    fix = f"Did you mean {by_city[close[0]]}?" if close else "Use a region such as Europe/Berlin, or UTC."
    raise CalendarError(f"there is no time zone '{name}'", fix)


class ClockDay(NamedTuple):
    """One local day: offset `before` holds until the instant `change`, and `after` from then on."""

    wall_midnight: int
    before: int
    after: int
    change: int

    def instant(self, second: int) -> int:
        """When the clock first shows this second of the day; if it never does, the end of the gap."""
        wall = self.wall_midnight + second
        return wall - self.before if wall - self.before < self.change else max(wall - self.after, self.change)


def _offset_at(instant: int, zone: tzinfo) -> int:
    return int((datetime.fromtimestamp(instant, zone).utcoffset() or timedelta()).total_seconds())


@lru_cache(maxsize=8192)
def clock_day(day: int, zone: tzinfo) -> ClockDay:
    wall_midnight = (day - EPOCH) * DAY
    around = range(wall_midnight - _WIDEST_OFFSET, wall_midnight + DAY + _WIDEST_OFFSET)
    before, after = _offset_at(around[0], zone), _offset_at(around[-1], zone)
    if before == after:
        return ClockDay(wall_midnight, before, after, around[-1])
    change = around[bisect_left(around, True, key=lambda instant: _offset_at(instant, zone) != before)]
    return ClockDay(wall_midnight, before, after, change)


@lru_cache(maxsize=256)
def changes_in_a_year(first_day: int, zone: tzinfo) -> list[tuple[int, ClockDay]]:
    """The days on which the clocks change."""
    days = ((day, clock_day(day, zone)) for day in range(first_day, first_day + 367))
    return [(day, clock) for day, clock in days if clock.before != clock.after]


def second_of_day(moment: datetime) -> int:
    return moment.hour * 3600 + moment.minute * 60 + moment.second


def in_zone(moment: datetime, zone: tzinfo) -> datetime:
    """The moment in `zone`, in whole seconds. One without an offset is read off that zone's clock."""
    if moment.tzinfo:
        return moment.astimezone(zone).replace(microsecond=0)
    return datetime.fromtimestamp(clock_day(moment.toordinal(), zone).instant(second_of_day(moment)), zone)


def midnight(moment: datetime, zone: tzinfo) -> datetime:
    """The default start date. It stays 00:00 where the clock skips that time, so that no hour is passed on."""
    return datetime.combine(moment.astimezone(zone).date(), time(), zone)
