"""For the dashboard and a job's page. The diagnosis is imported late, as the watchdog loads template tags too."""

import re
from datetime import datetime, timedelta
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from jobs.models import Job
from schedulerweb.core import clock
from schedulerweb.core.durations import roughly
lazy from monitoring.diagnosis import diagnose

register = template.Library()


@register.simple_tag(takes_context=True)
def findings_of(context: template.Context, job: Job) -> Any:
    return diagnose(context["request"].actor, job).findings


@register.filter
def with_commands(fix: str) -> SafeString:
    """What stands between backticks is a command."""
    return mark_safe(re.sub("`([^`]+)`", r"<code>\1</code>", escape(fix)))


@register.filter("clock")
def clock_time(moment: datetime) -> str:
    """With as much of its date as it takes to tell it from the hours around now."""
    local, distance = timezone.localtime(moment), abs(moment - clock.now())
    day = "" if distance <= timedelta(hours=12) else f"{local:%a} " if distance.days < 6 else f"{local.day} {local:%b} "
    return f"{day}{local:%H:%M}"


@register.filter
def briefly(length: timedelta) -> str:
    """Minutes without their seconds."""
    return roughly(timedelta(minutes=round(length.total_seconds() / 60)) if length.total_seconds() > 300 else length)
