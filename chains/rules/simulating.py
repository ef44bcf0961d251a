"""Plays a run with chosen outcomes, and runs nothing."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from chains.rules.deciding import Decision, Ending, decide
from chains.rules.ruleset import RuleSet
from chains.rules.states import ACTIVE, COMPLETED, NO_FLAGS, SUCCEEDED, Flags, State, States, StepState

STEP_TIME = timedelta(minutes=1)
# Eight days at the shortest evaluation interval, so that a wait for a weekday ends.
PATIENCE = 8 * 24 * 60


class Turn(NamedTuple):
    """One evaluation: after `step` finished or, with no step, at the start or at the evaluation interval."""

    time: datetime
    step: str
    outcome: StepState | None
    decision: Decision


@dataclass(slots=True)
class Simulation:
    rules: RuleSet
    initial: States
    turns: list[Turn] = field(default_factory=list)
    states: dict[str, StepState] = field(default_factory=dict)

    @property
    def end(self) -> Ending | None:
        return self.turns[-1].decision.end

    @property
    def result(self) -> str:
        """SUCCEEDED, FAILED, STALLED, PAUSED, or WAITING for an idle chain with an evaluation interval."""
        last = self.turns[-1].decision
        if last.end:
            return "FAILED" if last.end.code else "SUCCEEDED"
        return "STALLED" if last.stalled else "WAITING" if last.idle else "PAUSED"

    @property
    def outcomes(self) -> dict[str, StepState]:
        """The steps that finished by themselves, in that order."""
        return {turn.step: turn.outcome for turn in self.turns if turn.outcome}

    def states_after(self, turn_number: int) -> dict[str, StepState]:
        """The states as the rules left them. Steps that END cuts off are STOPPED only in `states`."""
        states = dict(self.initial)
        for turn in self.turns[: turn_number + 1]:
            if turn.outcome:
                states[turn.step] = turn.outcome
            states |= turn.decision.states
        return states


def simulate(
    rules: RuleSet,
    outcomes: Mapping[str, StepState],
    now: datetime,
    *,
    order: Sequence[str] = (),
    flags: Flags = NO_FLAGS,
    states: States | None = None,
    takes: Mapping[str, timedelta] = {},
    patience: int = PATIENCE,
) -> Simulation:
    """Steps succeed unless `outcomes` says otherwise.

    Of the steps under way, the first in `order` finishes next. The rest follow by the time that each `takes`,
    a minute unless it is given, and ties by name.
    `states` are those to begin from, to preview a repair.
    A wait for the clock is given up after `patience` evaluation intervals in which nothing happened.
    """
    if unknown := sorted({*outcomes, *order} - rules.known):
        raise ValueError(f"The chain has no step {unknown[0]}.")
    if any(outcome.state not in COMPLETED for outcome in outcomes.values()):
        raise ValueError("An outcome is SUCCEEDED, FAILED or STOPPED.")
    return _Player(Simulation(rules, dict(states or {})), outcomes, order, flags, takes, now).play(patience)


class _Player:
    def __init__(
        self,
        simulation: Simulation,
        outcomes: States,
        order: Sequence[str],
        flags: Flags,
        takes: Mapping[str, timedelta],
        now: datetime,
    ) -> None:
        self.simulation, self.outcomes, self.flags, self.now = simulation, outcomes, flags, now
        self.rules, self.states, self.takes = simulation.rules, simulation.states, takes
        self.ranks = {step: rank for rank, step in enumerate(dict.fromkeys(order))}
        self.queue: list[tuple[int, datetime, str]] = []
        self.active: set[str] = set()
        self.delayed: dict[str, datetime] = {}
        for step, state in simulation.initial.items():
            self.set(step, state)
            if state.state in ACTIVE - {State.PAUSED}:
                self.launch(step, timedelta())

    def play(self, patience: int) -> Simulation:
        interval = self.rules.evaluation_interval if self.rules.triggers(()) else None
        decision = self.record("", None, decide(self.rules, self.states, self.now, flags=self.flags))
        tick, quiet = self.now + (interval or timedelta()), 0
        while not decision.end:
            while self.queue and self.queue[0][2] not in self.active:
                heapq.heappop(self.queue)
            if interval and quiet < patience and (tick < self.queue[0][1] if self.queue else True):
                self.advance(tick)
                tick += interval
                decision = self.judge(())
                quiet += 1 if self.rules.uses_clock else patience
                if decision.states or decision.end:
                    self.record("", None, decision)
                    quiet = 0
            elif self.queue:
                decision, quiet = self.finish_next(), 0
                if interval and tick < self.now:
                    tick = self.now + interval
            else:
                return self.simulation
        for step in list(self.active):
            self.set(step, self.states[step]._replace(state=State.STOPPED, end_date=self.now))
        return self.simulation

    def finish_next(self) -> Decision:
        _, due, step = heapq.heappop(self.queue)
        self.advance(due)
        chosen = self.outcomes.get(step, SUCCEEDED)
        state = State.PAUSED if step in self.flags.pause else chosen.state
        outcome = StepState(state, chosen.error_code, self.states[step].start_date, self.now)
        self.set(step, outcome)
        return self.record(step, outcome, self.judge((step,)))

    def advance(self, moment: datetime) -> None:
        self.now = max(self.now, moment)
        for step, start in list(self.delayed.items()):
            if start <= self.now:
                del self.delayed[step]
                if step in self.active:
                    self.set(step, StepState(State.RUNNING, None, start))

    def judge(self, changed: tuple[str, ...]) -> Decision:
        # Knowing of one step that no rule can stop spares `decide` a look at all the others.
        busy = not self.active <= self.rules.stoppers.keys()
        return decide(self.rules, self.states, self.now, changed=changed, flags=self.flags, others_active=busy)

    def record(self, step: str, outcome: StepState | None, decision: Decision) -> Decision:
        self.simulation.turns.append(Turn(self.now, step, outcome, decision))
        for moved, state in decision.states.items():
            self.set(moved, state)
        for move in decision.starts:
            self.launch(move.step, move.delay)
        return decision

    def launch(self, step: str, delay: timedelta) -> None:
        if delay:
            self.delayed[step] = self.now + delay
        end = self.now + delay + self.takes.get(step, STEP_TIME)
        heapq.heappush(self.queue, (self.ranks.get(step, len(self.ranks)), end, step))

    def set(self, step: str, state: StepState) -> None:
        self.states[step] = state
        if state.state in ACTIVE:
            self.active.add(step)
        else:
            self.active.discard(step)
