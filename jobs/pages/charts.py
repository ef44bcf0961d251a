"""The geometry of charts. Across is in per cent, so a chart fits any width and its text keeps its size."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from math import ceil
from typing import Self

from django.urls import reverse
from django.utils import timezone
from django.utils.safestring import SafeString

from jobs.history import RecentRun
from jobs.models import Run
from schedulerweb.core.templatetags.ui import tone

TOP, BASELINE = 8, 108
FEWEST_PLACES = 20
_STEPS_SECONDS = (
    0.005,
    0.01,
    0.02,
    0.05,
    0.1,
    0.2,
    0.5,
    1,
    2,
    5,
    10,
    15,
    30,
    60,
    120,
    300,
    600,
    900,
    1800,
    3600,
    7200,
    21600,
)


@dataclass(frozen=True)
class Bar:
    run: Run
    x: str
    width: str
    y: int
    height: int


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    gridlines: list[tuple[int, timedelta]]


@dataclass(frozen=True)
class DurationAxis:
    """Up to four round steps, which reach at least to the longest duration."""

    step: float
    steps: int

    @classmethod
    def reaching(cls, seconds: float) -> Self:
        step = next((step for step in _STEPS_SECONDS if step * 4 >= seconds), (seconds // 345600 + 1) * 86400)
        return cls(step, max(ceil(seconds / step), 1))

    def height(self, seconds: float) -> int:
        return max(round(seconds * (BASELINE - TOP) / (self.steps * self.step)), 2)

    @property
    def gridlines(self) -> list[tuple[int, timedelta]]:
        rise = (BASELINE - TOP) / self.steps
        return [(round(BASELINE - n * rise), timedelta(seconds=n * self.step)) for n in range(self.steps + 1)]


def duration_chart(runs: Sequence[Run]) -> Chart | None:
    timed = [(run, run.duration.total_seconds()) for run in runs if run.ended_at and run.duration is not None]
    if len(timed) < 2:
        return None
    axis, place = DurationAxis.reaching(max(seconds for _, seconds in timed)), 100 / max(len(timed), FEWEST_PLACES)
    heights = [axis.height(seconds) for _, seconds in timed]
    return Chart(
        [
            Bar(run, f"{100 - (len(timed) - index) * place:.2f}%", f"{place * 0.8:.2f}%", BASELINE - height, height)
            for index, ((run, _), height) in enumerate(zip(timed, heights, strict=True))
        ],
        axis.gridlines,
    )


def run_strip(runs: Sequence[RecentRun]) -> SafeString:
    """Not a template: a list has hundreds of these marks. None holds a user's text."""
    runs_url, zone = reverse("run:list"), timezone.get_current_timezone()

    def mark(run: RecentRun) -> str:
        title = f"{run.verdict.capitalize()}, {run.due_at.astimezone(zone):%a %d %b %H:%M:%S}"
        return f'<a href="{runs_url}{run.id}/" class="{tone(run.verdict)}" title="{title}" tabindex="-1"></a>'

    return SafeString("".join(map(mark, runs)))
