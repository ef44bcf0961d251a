"""The one function that judges rules. Real runs, the simulator and the verifier all call it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from chains.rules.actions import End, Start, Stop
from chains.rules.ruleset import Rule, RuleSet, Trigger
from chains.rules.states import ACTIVE, NO_FLAGS, NOT_STARTED, STOPPABLE, Flags, State, States, StepState


class Move(NamedTuple):
    step: str
    rule: str
    delay: timedelta = timedelta()


class Ending(NamedTuple):
    code: int
    rule: str


@dataclass(slots=True)
class Decision:
    starts: list[Move] = field(default_factory=list)
    # These count as STOPPED from now on, whatever their processes still do.
    stops: list[Move] = field(default_factory=list)
    # These count as SUCCEEDED without running. One that also has PAUSE shows as PAUSED.
    skips: list[Move] = field(default_factory=list)
    # These are due, but held by PAUSE_BEFORE.
    pauses: list[Move] = field(default_factory=list)
    # At the end nothing starts, and the caller stops whatever has not completed.
    end: Ending | None = None
    # The new state of each step above.
    states: dict[str, StepState] = field(default_factory=dict)
    # The rules that were judged and found true, whether or not they had anything left to do.
    held: set[str] = field(default_factory=set)
    # Nothing is active and the chain has not ended.
    idle: bool = False
    # Oracle's CHAIN_STALLED: idle, with no evaluation_interval.
    stalled: bool = False
    # Only an operator can move it on: stalled, or idle with an interval but no rule that reads the clock.
    stuck: bool = False


def decide(
    rules: RuleSet,
    states: States,
    now: datetime,
    *,
    changed: Collection[str] | None = None,
    flags: Flags = NO_FLAGS,
    others_active: bool = False,
) -> Decision:
    """What happens next.

    With `changed`, the steps that completed since the last decision, `states` need hold only `rules.needs(changed)`,
    and `others_active` says whether a step that it leaves out is ACTIVE. The result is that of judging every rule,
    provided that the last decision was carried out. At the start and after any repair, leave `changed` out.
    """
    decision, current = Decision(), states
    while True:
        triggers = rules.triggers(changed)
        if rules.sql and changed is not None:
            triggers = [each for each in triggers if not _is_spent(each, changed, current)]
        held = {rule.name: rule for rule, side, _ in triggers if side.holds(current, now)}
        if not held:
            break
        decision.held.update(held)
        endings = [
            Ending(rule.action.code_in(current), name) for name, rule in held.items() if isinstance(rule.action, End)
        ]
        if endings:
            decision.end = min(endings, key=lambda ending: (ending.code == 0, ending.rule))
            _withdraw_starts(decision)
            return decision
        # Copied only where a step completes, as that would make each hop cost the chain's size.
        if stopped := _stop(held.values(), current, now, decision):
            current = {**states, **decision.states}
        changed = stopped + _start(_due(rules, held.values(), current), now, flags, decision)
        if not changed:
            break
        current = {**states, **decision.states}
    if not others_active:
        # The steps that started last are the likeliest to be active.
        decision.idle = not any(step.state in ACTIVE for step in reversed({**states, **decision.states}.values()))
    decision.stalled = decision.idle and not rules.evaluation_interval
    decision.stuck = decision.stalled or (decision.idle and not rules.uses_clock)
    return decision


def _is_spent(trigger: Trigger, changed: Collection[str], current: States) -> bool:
    """A SQL test is judged at every hop, which is of no use once its rule has nothing left to start."""
    if not isinstance(action := trigger.rule.action, Start):
        return False
    for step in action.steps:
        if current.get(step, NOT_STARTED).state == State.NOT_STARTED:
            return False
    return set(changed).isdisjoint(trigger.reads)


def _stop(held: Collection[Rule], current: States, now: datetime, decision: Decision) -> list[str]:
    stopped: dict[str, StepState] = {}
    for rule in held:
        for step in rule.action.steps if isinstance(rule.action, Stop) else ():
            if step not in stopped and current.get(step, NOT_STARTED).state in STOPPABLE:
                stopped[step] = current[step]._replace(state=State.STOPPED, end_date=now)
                decision.stops.append(Move(step, rule.name))
    if stopped:
        decision.states |= stopped
        # A step that an earlier round of this decision started is never launched.
        decision.starts = [move for move in decision.starts if move.step not in stopped]
    return list(stopped)


def _due(rules: RuleSet, held: Collection[Rule], current: States) -> list[Move]:
    due: dict[str, Move] = {}
    for rule in held:
        if isinstance(rule.action, Start):
            for step in rule.action.steps:
                startable = step in rules.known and current.get(step, NOT_STARTED).state == State.NOT_STARTED
                if startable and (step not in due or rule.action.delay < due[step].delay):
                    due[step] = Move(step, rule.name, rule.action.delay)
    return sorted(due.values())


def _start(due: list[Move], now: datetime, flags: Flags, decision: Decision) -> list[str]:
    """Gives back the steps that completed at once."""
    completed = []
    for move in due:
        if move.step in flags.pause_before:
            decision.pauses.append(move)
            state = StepState(State.PAUSED)
        elif move.step in flags.skip:
            decision.skips.append(move._replace(delay=timedelta()))
            state = StepState(State.PAUSED if move.step in flags.pause else State.SUCCEEDED, 0, now, now)
            if state.state == State.SUCCEEDED:
                completed.append(move.step)
        else:
            decision.starts.append(move)
            state = StepState(State.SCHEDULED) if move.delay else StepState(State.RUNNING, None, now)
        decision.states[move.step] = state
    return completed


def _withdraw_starts(decision: Decision) -> None:
    for move in decision.starts + decision.pauses:
        del decision.states[move.step]
    decision.starts, decision.pauses = [], []
