"""Works out what a repair of a chain's run would do, and changes nothing."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from django.utils import timezone
from pydantic import Field, model_validator

from chains.action import StepsAction
from chains.control import step_names
from chains.models import ChainRun, ChainVersion
from chains.progress import Progress, StepProgress, progress_of, required_progress
from chains.rules import COMPLETED, FAILED, SUCCEEDED, RuleSet, State, StepState, decide, describe, steps_to_resume
from chains.rules.explaining import listed
from chains.spec import ChainSpec
from jobs.actions.base import ActionFailed
from jobs.models import ChainState, Run, Status
from jobs.repeats import refuse_if_run_again
from jobs.spec import Snapshot
from schedulerweb.core import clock
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.definitions.spec import Spec, field_error
from schedulerweb.core.errors import Conflict

Verb = Literal[
    "resume", "upgrade", "evaluate",
    "stop", "skip", "unskip", "pause", "pause_before", "release", "retry", "rerun", "succeed", "fail",
]  # fmt: skip
OF_THE_RUN = ("resume", "upgrade", "evaluate")
_WENT_WRONG = (State.FAILED, State.STOPPED)


class Repair(Spec):
    verb: Verb
    step: str = Field(default="", description="For all but resume, upgrade and evaluate.")
    error_code: int = Field(default=1, ge=1, lt=2**31, description="For fail.")
    force: bool = Field(default=False, description="For stop: kill it at once.")

    @model_validator(mode="after")
    def _names_a_step_if_need_be(self) -> Self:
        if bool(self.step) == (self.verb in OF_THE_RUN):
            raise field_error("step", f"To {self.verb}, name {'no' if self.step else 'a'} step.")
        return self


@dataclass
class Preview:
    progress: Progress
    summary: str = ""
    # Their runs are set aside, so that they run again when a rule starts them.
    reset: set[str] = field(default_factory=set)
    # Nested chains that go on from their own failure.
    nested: dict[str, Preview] = field(default_factory=dict)
    marks: dict[str, StepState] = field(default_factory=dict)
    flags: dict[str, dict[str, bool]] = field(default_factory=dict)
    reveals: str = ""
    stops: str = ""
    newest: tuple[ChainSpec, ChainVersion | None] | None = None
    # Whether a run that has ended goes on.
    reopens: bool = False
    # What the rules then do at once.
    then: list[str] = field(default_factory=list)

    @property
    def reruns(self) -> list[str]:
        """Those that have run, and run again if a rule starts them. A nested chain's are OUTER.INNER."""
        own = [
            name
            for name, step in self.progress.steps.items()
            if name in self.reset and step.run and step.run.started_at
        ]
        return own + [f"{outer}.{name}" for outer, inner in self.nested.items() for name in inner.reruns]

    @property
    def kept(self) -> list[str]:
        changed = {*self.reset, *self.marks, *self.nested}
        return [name for name, seen in self.progress.states.items() if seen.state in COMPLETED and name not in changed]

    def lines(self) -> list[str]:
        again = [f"Set aside, to run again when a rule starts them: {', '.join(self.reruns)}."]
        kept = [f"Kept: {listed(self.kept, 20)}."] if self.reruns and self.kept else []
        return [self.summary, *(again if self.reruns else ["Nothing is run again."]), *kept, *self.then]

    def report(self) -> dict[str, Any]:
        return {"summary": self.summary, "reruns": self.reruns, "kept": self.kept, "then": self.then}


def preview(run: Run, repair: Repair) -> Preview:
    """Changes nothing. Raises a refusal if the repair does not fit the run as it is."""
    _require_repairable(progress := required_progress(run))
    planned = Preview(progress)
    if repair.verb == "resume":
        _resume(planned)
    elif repair.verb == "upgrade":
        _upgrade(planned)
    elif repair.verb == "evaluate":
        require(not run.ended_at, f"Run {run.pk} has ended.")
        planned.summary = "The rules are judged again."
    else:
        _of_step(planned, progress.steps[step_names(progress.spec, [repair.step], "step")[0]], repair)
    _require_idle(planned)
    planned.then = _what_follows(planned) if planned.reopens or not run.ended_at else []
    if planned.reopens and run.ended_at:
        refuse_if_run_again(run)
    planned.then += _cautions(planned)
    return planned


def _cautions(planned: Preview) -> list[str]:
    progress, catalog, run = planned.progress, Catalog(), planned.progress.run
    steps = [] if planned.newest else [progress.steps[name].spec for name in sorted(planned.reset)]
    programs = sorted({step.program for step in steps if step.program})
    catalog.preload(("program", progress.spec.namespace, name) for name in programs)
    lines = [
        f"The program {name} was renamed or dropped, so it runs as it was. Upgrade the run to take it as it is now."
        for name in programs
        if not catalog.resolve(["program"], name, progress.spec.namespace)
    ]
    later = run.job.runs.own().filter(pk__gt=run.pk, attempt__gt=0).order_by("-pk")
    if planned.reopens and run.ended_at and (latest := later.first()):
        lines.append(f"The job has run since, most recently as {latest}.")
    return lines


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Conflict(otherwise)


def _require_repairable(progress: Progress) -> None:
    run = progress.run
    if run.ended_at or run.superseded:
        require(not run.parent_id, f"This nested chain has ended. Repair run {run.parent_id}, which it is a step of.")
        require(not run.went_well, f"Run {run.pk} went well, so there is nothing to repair.")
    else:
        is_under_way = run.status == Status.RUNNING and not run.worker_id and not progress.is_ending
        require(is_under_way, f"Run {run.pk} is ending, or waits to go on. Repair it once it has.")


def _require_idle(planned: Preview) -> None:
    for name in sorted({*planned.reset, *planned.marks}):
        run = planned.progress.steps[name].run
        is_at_work = run and run.status == Status.RUNNING and "event" not in run.given
        require(not is_at_work, f"The step {name} is running. Stop it first, or let it end.")


def _has_errors(step: StepProgress) -> bool:
    """The rules saw a success, but it is to be mended like a failure."""
    return step.state.state == State.SUCCEEDED and step.run is not None and step.run.with_errors


def has_step_to_resume(run: Run) -> bool:
    """A chain can also stall with every step in order, as when it has no END rule."""
    steps = progress.steps.values() if (progress := progress_of(run)) else ()
    return any(_has_errors(step) or step.state.state not in (State.SUCCEEDED, State.NOT_STARTED) for step in steps)


def _resume(planned: Preview) -> None:
    progress, now = planned.progress, clock.now()
    with_errors = {name: FAILED for name, step in progress.steps.items() if _has_errors(step)}
    reset = steps_to_resume(progress.rules, progress.states | with_errors, now) | _cut_off(progress)
    _reset_or_descend(planned, reset)
    for name, step in progress.steps.items():
        if step.run and step.run.is_stalled and name not in reset and (inner := progress_of(step.run)):
            _resume(planned.nested.setdefault(name, Preview(inner)))
    hint = "Skip or mark a step, or mend the rules and upgrade the run."
    require(progress.run.ended_at or reset or planned.nested, f"No step of run {progress.run.pk} has failed. {hint}")
    planned.summary, planned.reopens = f"Run {progress.run.pk} goes on from its failure.", True


def _reset_or_descend(planned: Preview, reset: set[str]) -> None:
    """A nested chain keeps what succeeded in it too, unless it ran only because of what is reset."""
    progress = planned.progress
    kept = {name: seen for name, seen in progress.states.items() if name not in reset}
    for name in sorted(reset):
        step = progress.steps[name]
        is_due = _is_due(progress.rules, name, kept) and (step.state.state in _WENT_WRONG or _has_errors(step))
        has_steps = step.spec.chain or (step.spec.action and step.spec.action.has_steps)
        if has_steps and is_due and step.run and step.run.ended_at and (inner := progress_of(step.run)):
            _resume(planned.nested.setdefault(name, Preview(inner)))
        else:
            planned.reset.add(name)


def _is_due(rules: RuleSet, name: str, states: dict[str, StepState]) -> bool:
    return any(rule.condition.holds(states, timezone.localtime()) for rule in rules.starters[name])


def _cut_off(progress: Progress) -> set[str]:
    """Stopped only because the chain ended."""
    stopped = (step for step in progress.steps.values() if step.state.state == State.STOPPED)
    return {step.name for step in stopped if step.run and step.run.chain_state == ChainState.CUT_OFF}


def _upgrade(planned: Preview) -> None:
    progress, run = planned.progress, planned.progress.run
    if progress.version:
        newest = progress.version.chain.versions.latest()
        require(newest != progress.version, f"Run {run.pk} has the newest version already.")
        require(newest.chain.spec.enabled and not newest.chain.archived_at, f"{newest.chain} is disabled or dropped.")
        planned.newest = newest.spec, newest
        planned.summary = f"Run {run.pk} moves from version {progress.version.number} to version {newest.number}."
    else:
        job = Snapshot.model_validate(run.job.snapshot)
        if run.parent_id or not isinstance(job.action, StepsAction):
            raise Conflict(f"There is no newer version of the steps of run {run.pk}.")
        try:
            planned.newest = job.action.chain_to_run(job.namespace, job.job_name)
        except ActionFailed as failure:
            raise Conflict(str(failure)) from failure
        planned.summary = f"Run {run.pk} moves to the job's steps as they are now."
    if gone := progress.states.keys() - {step.name for step in planned.newest[0].steps}:
        planned.reset = gone
        planned.summary += f" It no longer has {listed(sorted(gone))}."


def _of_step(planned: Preview, step: StepProgress, repair: Repair) -> None:
    name, state, verb, progress = step.name, step.state.state, repair.verb, planned.progress
    is_now = f"The step {name} is {state.value}"
    if verb == "stop":
        require(step.run and not step.run.ended_at, f"{is_now}, so there is nothing to stop.")
        planned.stops, planned.summary = name, f"{name} is stopped."
    elif verb == "pause" or verb == "pause_before":
        is_too_late = step.run and (step.run.ended_at or verb == "pause_before")
        require(not is_too_late, f"{is_now}, so it is too late for that.")
        planned.flags = {verb: {name: True}}
        planned.summary = f"{name} pauses {'once it has run' if verb == 'pause' else 'before it runs'}."
    elif verb == "unskip" or (verb == "skip" and not step.run):
        require(not step.run, f"{is_now}. Rerun it instead.")
        planned.flags = {"skip": {name: verb == "skip"}}
        planned.summary = f"{name} {'is skipped' if verb == 'skip' else 'runs'} when it is due."
    elif verb == "release":
        _release(planned, step)
    elif verb == "rerun":
        require(step.run, f"The step {name} has not run yet.")
        planned.reset = progress.rules.following([name]) & progress.states.keys() | _cut_off(progress)
        planned.flags = {"skip": {name: False}}
        planned.summary, planned.reopens = f"{name} and all that follows it run again.", True
    elif verb == "retry":
        require(state in _WENT_WRONG or _has_errors(step), f"{is_now}. Only one that failed or was stopped is retried.")
        _reset_or_descend(planned, {name} | _unfounded(progress, name, StepState()) | _cut_off(progress))
        planned.summary, planned.reopens = f"{name} is tried again.", True
    else:
        require(verb != "skip" or state != State.SUCCEEDED, f"{is_now} already.")
        mark = planned.marks[name] = StepState(State.FAILED, repair.error_code) if verb == "fail" else SUCCEEDED
        undone = _unfounded(progress, name, mark) if state in _WENT_WRONG else set()
        _reset_or_descend(planned, (undone | _cut_off(progress)) - {name})
        planned.summary, planned.reopens = f"{name} counts as {mark}{', without running' * (verb == 'skip')}.", True


def _release(planned: Preview, step: StepProgress) -> None:
    name, held_as = step.name, step.run.chain_state if step.run else ""
    require(step.state.state == State.PAUSED or {"pause", "pause_before"} & {*step.flags}, f"{name} is not paused.")
    planned.flags, planned.summary = {"pause": {name: False}, "pause_before": {name: False}}, f"{name} is released."
    if held_as == ChainState.PAUSED_BEFORE:
        planned.reset, planned.flags = {name}, {"pause_before": {name: False}}
    planned.reveals = name if held_as == ChainState.PAUSED else ""


def _unfounded(progress: Progress, name: str, new: StepState) -> set[str]:
    """The steps that started only because this one ended as it did, such as an error handler."""
    rules, states = progress.rules, progress.states
    doubtful = rules.following([name]) & states.keys() - {name}
    kept = {step: seen for step, seen in states.items() if step not in doubtful} | {name: new}
    unvisited = list(doubtful)
    while unvisited:
        if (step := unvisited.pop()) in doubtful and _is_due(rules, step, kept):
            doubtful.remove(step)
            kept[step] = states[step]
            unvisited += rules.next_steps(step)
    return doubtful


def flags_after(planned: Preview) -> dict[str, dict[str, bool]]:
    before = ChainRun.objects.values_list("flags", flat=True).get(pk=planned.progress.run.pk)
    return {flag: before.get(flag, {}) | planned.flags.get(flag, {}) for flag in {*before, *planned.flags}}


def _what_follows(planned: Preview) -> list[str]:
    progress = planned.progress
    spec, rules = (
        (planned.newest[0], planned.newest[0].rule_set()) if planned.newest else (progress.spec, progress.rules)
    )
    states = {name: seen for name, seen in progress.states.items() if name not in planned.reset} | planned.marks
    states |= {name: StepState(State.RUNNING) for name in {*planned.nested, *started_by_hand(planned)}}
    if planned.stops:
        states[planned.stops] = StepState(State.STOPPED)
    if planned.reveals and (run := progress.steps[planned.reveals].run):
        states[planned.reveals] = StepState(State(run.status), run.error_code, run.started_at, run.ended_at)
    now = clock.now().astimezone(progress.run.job.zone)
    return describe(rules, decide(rules, states, now, flags=spec.flags(flags_after(planned))))


def started_by_hand(planned: Preview) -> list[str]:
    """Those that the run began with, and that no rule may ever start again."""
    first = planned.reset.intersection(planned.progress.run.given.get("start_steps", ()))
    rules = planned.progress.rules
    return (
        []
        if planned.newest
        else [name for name in sorted(first) if name not in rules.following(planned.reset - {name})]
    )
