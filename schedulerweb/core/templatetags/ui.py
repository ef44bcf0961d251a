"""The small parts that every page is made of."""

import json
import re
from datetime import datetime, timedelta, tzinfo
from functools import cache
from importlib.resources import files
from io import BytesIO
from typing import Any
lazy from zipfile import ZipFile

from django import template
from django.utils import timezone
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from schedulerweb.core import clock
from schedulerweb.core.definitions.differences import Line, in_words, lines_of
from schedulerweb.core.durations import roughly
from schedulerweb.core.pages.shell import PANELS

register = template.Library()

# A state is an icon and a word as well as a colour.
_STATES = {
    "SUCCEEDED": ("good", "circle-check"),
    "COMPLETED": ("good", "circle-check"),
    "RESOLVED": ("good", "circle-check"),
    "ALIVE": ("good", "heart-pulse"),
    "DRAINING": ("warn", "hourglass"),
    "SILENT": ("bad", "unplug"),
    "ENDED": ("off", "power"),
    "IN ORDER": ("good", "circle-check"),
    "WATCHING": ("calm", "eye"),
    "FAILING": ("bad", "circle-x"),
    "NOT SET UP": ("warn", "triangle-alert"),
    "SENT": ("good", "circle-check"),
    "FAILED": ("bad", "circle-x"),
    "BROKEN": ("bad", "octagon-x"),
    "CHAIN_STALLED": ("bad", "octagon-pause"),
    "LOST": ("bad", "unplug"),
    "OPEN": ("bad", "siren"),
    "WITH ERRORS": ("warn", "triangle-alert"),
    "ACKNOWLEDGED": ("warn", "user-check"),
    "SNOOZED": ("calm", "bell-off"),
    "MISSED": ("warn", "calendar-x"),
    "RETRY SCHEDULED": ("warn", "rotate-cw"),
    "HELD": ("warn", "hand"),
    "BLOCKED": ("warn", "hand"),
    "STOPPED": ("warn", "circle-stop"),
    "RUNNING": ("busy", "loader-circle"),
    "SCHEDULED": ("calm", "clock"),
    "DISABLED": ("off", "circle-pause"),
    "SKIPPED": ("off", "skip-forward"),
    "DROPPED": ("off", "archive"),
}
_WAITING = ("calm", "hourglass")


@cache
def _icons() -> ZipFile:
    """Lucide's own tag reads the archive's long index anew for each icon, which a first page would wait for."""
    return ZipFile(BytesIO(files("lucide").joinpath("lucide.zip").read_bytes()))


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    """On one line, since the editor tells the parts of a graph apart by lines."""
    rest = " ".join(_icons().read(f"{name}.svg").decode().split()).partition("viewBox")[2]
    return mark_safe(f'<svg class="icon" aria-hidden="true" width="16" height="16" viewBox{rest}')


@register.filter
def tone(word: str) -> str:
    return _STATES.get(word, _WAITING)[0]


@register.simple_tag
def state(word: str) -> SafeString:
    colour, symbol = _STATES.get(word, _WAITING)
    return format_html('<span class="state {}">{}{}</span>', colour, icon(symbol), word.replace("_", " ").capitalize())


@register.filter
def duration(length: timedelta | None) -> str:
    return "" if length is None else roughly(length)


@register.filter
def from_now(moment: datetime) -> str:
    length = moment - clock.now()
    words = roughly(timedelta(seconds=round(abs(length).total_seconds()))).split()
    text = " ".join(words if words[1] == "h" else words[:2])
    if words[1] == "ms":
        return "now" if length > timedelta() else "just now"
    return f"in {text}" if length > timedelta() else f"{text} ago"


@register.simple_tag
def when(moment: datetime | None, zone: tzinfo | None = None) -> str:
    """In the viewer's zone, with how long ago and the time in the job's `zone` on hover."""
    if not moment:
        return ""
    local = timezone.localtime(moment)
    year = "" if local.year == clock.now().year else f" {local.year}"
    hover = f"{from_now(moment)}, {moment.astimezone(zone or local.tzinfo):%Y-%m-%d %H:%M:%S} {zone or local.tzinfo}"
    text = f"{local:%a} {local.day} {local:%b}{year} {local:%H:%M:%S}"
    return format_html('<time datetime="{}" title="{}">{}</time>', local.isoformat("T", "seconds"), hover, text)


@register.filter
def in_other_zone(moment: datetime, zone: tzinfo) -> str:
    """The time on the job's clock, if that is not the viewer's."""
    there = moment.astimezone(zone)
    return "" if there.utcoffset() == timezone.localtime(moment).utcoffset() else f", {there:%H:%M %Z}"


@register.filter
def as_text(value: Any) -> str:
    """A value of a spec."""
    return json.dumps(value, ensure_ascii=False) if value and isinstance(value, dict | list) else in_words(value)


@register.filter
def as_cell(value: Any) -> str:
    """The same in a list's table, where nothing is an empty cell."""
    if isinstance(value, dict):
        value = [f"{name}={as_text(item)}" for name, item in value.items()]
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    return "" if value in (None, "") else as_text(value)


@register.filter
def as_lines(differences: dict[str, list[Any]]) -> list[Line]:
    return list(lines_of(differences))


@register.filter
def heading(name: str) -> str:
    return name.replace("_", " ").replace(".", " ").capitalize()


@register.simple_tag(takes_context=True)
def panels(context: template.Context, place: str) -> SafeString:
    """What other apps add to a page."""
    assert context.template
    return mark_safe("".join(context.template.engine.get_template(name).render(context) for name in PANELS[place]))


@register.filter
def breakable(names: str) -> SafeString:
    """So that a narrow page breaks addresses and names where they have a joint."""
    return mark_safe(re.sub(r"(?=@)|(?<=[A-Z0-9][._])(?=[A-Z])", "<wbr>", escape(names)))


@register.filter
def long_breakable(text: str) -> SafeString:
    """The same for long names alone. A short one reads better whole, on the next line."""
    return mark_safe(re.sub(r"[A-Z0-9_$#]{21,}", lambda name: name[0].replace("_", "_<wbr>"), escape(text)))
