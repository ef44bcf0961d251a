"""`schedulerweb calendar`: what a calendar means and when it fires.

It needs no installation, and reads its options with argparse: typer and the pydantic behind it would treble its time.
"""

import sys
from argparse import ArgumentParser
from datetime import UTC, datetime, timezone, tzinfo
from itertools import islice
lazy import json

from jobs.calendar import (
    CalendarError,
    NamedSchedule,
    build_calendar,
    describe,
    find_surprises,
    find_zone,
    in_zone,
    midnight,
)
from schedulerweb import config

ABOUT = "Explain a calendar and list its next times."
MAX_COUNT = 100_000


def parser() -> ArgumentParser:
    parser = ArgumentParser("schedulerweb calendar", description=ABOUT, allow_abbrev=False)
    add = parser.add_argument
    add("expression", metavar="EXPR", help="A calendar or a five-field cron line.")
    add("--start", metavar="T", help="The start date. Default: midnight.")
    add("--after", metavar="T", help="List the times after this. Default: now.")
    add("--tz", metavar="ZONE", help="Default: the installation's zone.")
    add("--count", metavar="N", type=int, default=10, help="How many times to list. Default: %(default)s.")
    add("--schedule", metavar="NAME[@START]=EXPR", action="append", default=[], help="A schedule that EXPR names.")
    add("--json", dest="as_json", action="store_true", help="Print JSON.")
    return parser


def run(words: list[str]) -> None:
    _explain(**vars(parser().parse_args(words)))


def _explain(
    expression: str,
    start: str | None,
    after: str | None,
    tz: str | None,
    count: int,
    schedule: list[str],
    as_json: bool,
) -> None:
    if not 1 <= count <= MAX_COUNT:
        raise CalendarError(f"--count: {count} is out of range", f"Use 1 to {MAX_COUNT}.")
    given_start = _moment(start, "--start") if start else None
    zone = find_zone(tz) if tz else _default_zone(given_start)
    now = in_zone(_moment(after, "--after") if after else datetime.now(UTC), zone)
    named = dict(map(_named_schedule, schedule))
    try:
        built = build_calendar(expression, given_start or midnight(now, zone), zone, lookup=named.get)
    except CalendarError as error:
        if error.position and expression.isprintable():
            print(f"{expression}\n{'^':>{error.position}}", file=sys.stderr)
        raise
    times, warnings = list(islice(built.times_after(now), count)), find_surprises(built, now)
    if as_json:
        answer = {"next": [time.isoformat() for time in times], "description": describe(built), "warnings": warnings}
        print(json.dumps(answer, indent=2))
        return
    print(f"{describe(built)} ({zone})\n")
    for time in times:
        print(f"  {time:%a} {time.isoformat(' ')}")
    for warning in warnings:
        print(f"\nWarning: {warning}")


def _default_zone(start: datetime | None) -> tzinfo:
    """As in Oracle, a start date with an offset gives the zone."""
    offset = start.utcoffset() if start else None
    return find_zone(config.time_zone()) if offset is None else timezone(offset)


def _moment(text: str, option: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise CalendarError(f"{option}: '{text}' is not a date and time", "Write it as 2027-03-01T22:30.") from None
    if not 1900 <= moment.year <= 9000:
        raise CalendarError(f"{option}: the year must lie between 1900 and 9000")
    return moment


def _named_schedule(option: str) -> tuple[str, NamedSchedule]:
    head, _, text = option.partition("=")
    name, _, start = head.partition("@")
    if not text or name.strip().upper() == "FREQ":
        raise CalendarError(f"--schedule: '{option}' has no name", "Write it as HOLIDAYS=FREQ=YEARLY;BYDATE=1225.")
    return name.strip().upper(), NamedSchedule(text, _moment(start, "--schedule") if start else None)
