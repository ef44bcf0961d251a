"""What needs no scheduler beside it: a calendar's next date, and how soon the program answers."""

import statistics
import tempfile
import time
import timeit
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from cronsim import CronSim

from jobs.calendar import build_calendar
from tests.support.installation import Installation
from tests.support.waiting import wait_for

ZONE = ZoneInfo("Europe/Berlin")
NOW = datetime(2027, 5, 12, 13, 7, 20, tzinfo=ZONE)
SAME_SCHEDULES = {
    "*/5 * * * *": "FREQ=MINUTELY;INTERVAL=5",
    "0 9 * * 1-5": "FREQ=WEEKLY;BYDAY=MON,TUE,WED,THU,FRI;BYHOUR=9",
    "30 2 1 * *": "FREQ=MONTHLY;BYMONTHDAY=1;BYHOUR=2;BYMINUTE=30",
    "0 0 1 1 *": "FREQ=YEARLY;BYMONTH=JAN;BYMONTHDAY=1",
}
STEPS = 200


def _microseconds(walk: Callable[[], datetime]) -> float:
    return min(timeit.repeat(walk, number=1, repeat=5)) / STEPS * 1e6


def next_dates() -> None:
    """Each walks through 200 dates in a row, on a schedule that it has just parsed, so that no answer is remembered."""
    print(f"{'Next date, µs':16}{'cronsim':>9}{'ours':>7}{'ratio':>7}{'ours, begun 30 years ago':>26}")
    for cron, expression in SAME_SCHEDULES.items():

        def theirs(cron: str = cron) -> datetime:
            dates = CronSim(cron, NOW)
            return [next(dates) for _ in range(STEPS)][-1]

        def ours(year: int = NOW.year, expression: str = expression) -> datetime:
            calendar, moment = build_calendar(expression, datetime(year, 1, 1), ZONE), NOW
            for _ in range(STEPS):
                moment = calendar.next_after(moment) or moment
            return moment

        assert ours() == theirs(), cron
        base, young, old = _microseconds(theirs), _microseconds(ours), _microseconds(lambda: ours(NOW.year - 30))
        print(f"{cron:16}{base:9.1f}{young:7.1f}{young / base:7.2f}{old:26.1f}")


def _seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def starts() -> None:
    with tempfile.TemporaryDirectory() as folder:
        installation, ups = Installation(Path(folder)), []
        calendar = [_seconds(lambda: installation.cli("calendar", "FREQ=DAILY;BYHOUR=9")) for _ in range(7)]
        for _ in range(4):
            ups.append(_seconds(installation.up))
            installation.processes[-1].terminate()
            wait_for(lambda: installation.processes[-1].poll() is not None)
    print(f"`calendar`, s: {statistics.median(calendar):.2f}")
    print(f"`up` until ready, s: first {ups[0]:.1f}, later {statistics.median(ups[1:]):.1f}")


if __name__ == "__main__":
    next_dates()
    starts()
