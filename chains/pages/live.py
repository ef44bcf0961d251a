"""A chain's run as it goes: the graph, the chosen step, and the Gantt. It stands on the run's own page."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import HTMX_STOP_POLLING

from chains.graph.gantt import Axis, critical_path
from chains.graph.marks import Mark, Marks, StateLook, look_of
from chains.graph.svg import draw
from chains.pages.drawing import diagram_for, picture, was_taken
from chains.pages.offers import is_repairable, offers_for
from chains.pages.standing import TROUBLE, standing_of
from chains.progress import Progress, StepProgress, progress_of
from chains.rules import StepState, waiting_rules
from chains.steps import nested_chain
from jobs.engine.presence import engine_health
from jobs.history import find_run, why_waiting
from jobs.logs import log_end
from jobs.models import Attempt, ChainState, Run, Status
from schedulerweb.core import clock
from schedulerweb.core.durations import roughly
from schedulerweb.core.errors import NotFound
from schedulerweb.core.models import Role
from schedulerweb.core.pages.request import Request

# A larger chain's page refreshes less often: one second more for each so many steps.
STEPS_PER_SECOND = 150
LOG_LINES = 12


@dataclass(frozen=True)
class StepView:
    step: StepProgress
    url: str
    is_critical: bool
    # Tone, left edge and width of each try.
    bars: list[tuple[str, str, str]]
    # Of the rule that started it.
    condition: str

    @property
    def look(self) -> StateLook:
        return look_of(standing_of(self.step.run))

    @property
    def is_nested(self) -> bool:
        return bool(nested_chain(self.step.spec))

    @property
    def earlier(self) -> list[tuple[Run | Attempt, str]]:
        return _earlier_tries(self.step)


def _earlier_tries(step: StepProgress) -> list[tuple[Run | Attempt, str]]:
    """Each with the address of its log."""
    tries: list[tuple[Run | Attempt, str]] = []
    for run in [*step.earlier, *filter(None, [step.run])]:
        past = (each for each in run.attempts.all() if each.number < run.attempt or run.status == Status.WAITING)
        tries += [(each, f"{run.get_absolute_url()}?attempt={each.number}") for each in past]
        tries += [(run, run.get_absolute_url())] if run.superseded else []
    return tries


def _step_url(run_url: str, name: str) -> str:
    return f"{run_url}?{urlencode({'step': name})}#chain"


def _as_rules_saw(progress: Progress) -> dict[str, StepState]:
    """Without the steps that the chain's own end stopped."""
    steps = progress.steps.values()
    return {step.name: step.state for step in steps if step.run and step.run.chain_state != ChainState.CUT_OFF}


def marks_of(progress: Progress, *, linked: bool = False) -> Marks:
    run, url = progress.run, progress.run.get_absolute_url()

    def mark(step: StepProgress) -> Mark:
        took = step.run.duration if step.run and not step.was_skipped else None
        detail = roughly(took) if took else ", ".join(flag.replace("_", " ") for flag in step.flags if not step.run)
        standing = "NOT_RUN" if run.ended_at and not step.run else standing_of(step.run)
        return Mark(standing, detail, _step_url(url, step.name) if linked else "")

    ended_by_rule = bool(run.ended_at) and not run.end_reason
    started_by = {name: step.rule for name, step in progress.steps.items()}
    now = (run.ended_at or clock.now()).astimezone(run.job.zone)
    is_taken = partial(was_taken, _as_rules_saw(progress), started_by, ended_by_rule, now)
    return Marks({name: mark(step) for name, step in progress.steps.items()}, is_taken)


def _gantt(progress: Progress) -> tuple[Axis, list[StepView]]:
    """Steps in the order in which they began."""
    run, url = progress.run, progress.run.get_absolute_url()
    now = run.ended_at or clock.now()
    tries = {
        name: [each for each in [*(effort for effort, _ in _earlier_tries(step)), step.run] if each and each.started_at]
        for name, step in progress.steps.items()
    }
    starts = {name: efforts[0].started_at or now for name, efforts in tries.items() if efforts}
    # A stalled chain's bars keep their size while it waits.
    ends = (each.ended_at or now for efforts in tries.values() for each in efforts)
    axis = Axis(min(starts.values(), default=now), max(ends, default=now))
    critical = set(
        critical_path(progress.rules, _as_rules_saw(progress), {n: s.rule for n, s in progress.steps.items()}, now)
    )

    def view(step: StepProgress) -> StepView:
        bars = [
            (look_of(each.verdict).tone, *axis.span(each.started_at or now, each.ended_at or now))
            for each in tries[step.name]
            if each.status != Status.WAITING
        ]
        rule = progress.rules.named.get(step.rule)
        condition = rule.condition_text if rule else ""
        return StepView(step, _step_url(url, step.name), step.name in critical, bars, condition)

    in_order = sorted(progress.steps.values(), key=lambda step: (not step.run, starts.get(step.name, now)))
    return axis, [view(step) for step in in_order]


def _chosen(views: list[StepView], name: str) -> StepView | None:
    """The one that was asked for, or else the first that needs someone."""
    asked = (view for view in views if view.step.name == name)
    troubled = (view for view in views if standing_of(view.step.run) in (*TROUBLE, "PAUSED"))
    held = (view for view in views if (run := view.step.run) and run.held_by and not run.ended_at)
    stopped = (view for view in views if standing_of(view.step.run) == "STOPPED")
    return next(asked, None) or next(held, None) or next(troubled, None) or next(stopped, None)


def live_context(request: Request, run: Run) -> dict[str, Any]:
    if not (progress := progress_of(run)):
        return {"seconds": 1}
    axis, views = _gantt(progress)
    chosen = _chosen(views, request.GET.get("step", ""))
    marks = replace(marks_of(progress, linked=True), chosen=chosen.step.name if chosen else "")
    may_repair = request.actor.may(Role.OPERATOR, run.job.namespace) and is_repairable(progress)
    version = progress.version
    context: dict[str, Any] = {
        "seconds": 1 + len(views) // STEPS_PER_SECOND,
        "progress": progress,
        "graph": draw(diagram_for(progress.spec, progress.version), f"The steps of run {run.pk}", marks),
        "ticks": axis.ticks,
        "steps": views,
        "done": sum(bool(view.step.run and view.step.run.ended_at) for view in views),
        "may_repair": may_repair,
        "chain": version.chain if version and request.actor.may(Role.VIEWER, version.chain.namespace_id) else None,
        "is_outdated": _is_outdated(progress),
        "waits": waiting_rules(progress.rules, progress.states, clock.now()) if progress.is_stalled else [],
    }
    if chosen:
        step = chosen.step
        context |= {
            "chosen": chosen,
            "rule": progress.rules.named.get(step.rule),
            "starters": [] if step.run else progress.rules.starters[step.name],
            "why_waiting": why_waiting(step.run, engine_health()) if step.run and not step.run.ended_at else "",
            "log": log_end(step.run, LOG_LINES) if step.run else "",
            "offers": offers_for(progress, step) if may_repair else [],
        }
    return context


def _is_outdated(progress: Progress) -> bool:
    if version := progress.version:
        return version.chain.versions.filter(number__gt=version.number).exists()
    run = progress.run
    return not run.parent_id and (run.snapshot or {}).get("action") != run.job.snapshot["action"]


def refresh(request: Request, pk: int) -> HttpResponse:
    run = find_run(request.actor, pk)
    context = {"run": run, "live": live_context(request, run)}
    return render(request, "chain/run_panel.html#live", context, status=HTMX_STOP_POLLING if run.ended_at else 200)


def download(request: Request, pk: int) -> HttpResponse:
    if not (progress := progress_of(find_run(request.actor, pk))):
        raise NotFound(f"Run {pk} is not the run of a chain that has begun.")
    diagram = diagram_for(progress.spec, progress.version)
    return picture(diagram, f"{progress.spec.name}-run-{pk}", request.GET.get("as", "svg"), marks_of(progress))
