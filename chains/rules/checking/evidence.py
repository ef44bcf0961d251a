"""What the solver and the search have found out. An example counts only once the simulator has replayed it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from chains.rules.actions import End
from chains.rules.conditions import Code, leaves
from chains.rules.deciding import Ending
from chains.rules.ruleset import RuleSet
from chains.rules.simulating import Simulation, simulate
from chains.rules.states import STOPPED, SUCCEEDED, Flags, State, StepState

STALL = "stall"
STALL_IF_STOPPED = "stall_if_stopped"
HIDDEN_FAILURE = "success_despite_failure"
RACE = "order_dependent"
NEVER_STARTS = "never_starts"
NEVER_FIRES = "never_fires"

MAX_EXAMPLES, FEW_EXAMPLES = 10, 3
# Each example is a solution and a replay of the whole chain, and the editor checks after every gesture.
LARGE_CHAIN = 200
MOMENTS, STEPS_RETRIED = 24, 1200
# What a run comes to, besides the number that an END rule gives.
STALLS, STEPS_CODE = -1, -2

Outcomes = dict[str, StepState]


class Race(NamedTuple):
    one: Simulation
    other: Simulation


def result_of(rules: RuleSet, end: Ending | None) -> int:
    """The codes of failed steps count as one result: which of two failures is reported is no race."""
    if not end:
        return STALLS
    action = rules.named[end.rule].action
    return STEPS_CODE if end.code and isinstance(action, End) and action.step else end.code


def verdict(result: int) -> int:
    return result if result in (STALLS, 0) else 1


def faults_in(outcomes: Outcomes) -> Outcomes:
    return {step: outcome for step, outcome in outcomes.items() if outcome.state != State.SUCCEEDED}


def possible_outcomes(rules: RuleSet) -> dict[str, list[StepState]]:
    """Success first and a stop last. Between them, a failure for each class of codes that the rules tell apart."""
    tests = defaultdict(set)
    for rule in rules.rules:
        for leaf in leaves(rule.condition):
            if isinstance(leaf, Code):
                tests[leaf.step].add(leaf)
    outcomes = {}
    for step in rules.steps:
        near = {value + offset for test in tests[step] for value in test.values for offset in (0, 1)}
        classes: dict[tuple[bool, ...], int] = {}
        for code in sorted((near | {1}) - {0}):
            classes.setdefault(tuple(test.accepts(code) for test in tests[step]), code)
        outcomes[step] = [SUCCEEDED, *(StepState(State.FAILED, code) for code in classes.values()), STOPPED]
    return outcomes


@dataclass
class Evidence:
    rules: RuleSet
    flags: Flags
    now: datetime
    # By the code of the finding, and then by the faults that cause it (for a hidden failure, by the step).
    examples: dict[str, dict[object, Simulation]] = field(default_factory=lambda: defaultdict(dict))
    race: Race | None = None
    # Proved, one way or the other.
    can_start: set[str] = field(default_factory=set)
    can_fire: set[str] = field(default_factory=set)
    never_start: set[str] = field(default_factory=set)
    never_fire: set[str] = field(default_factory=set)
    # The codes of the findings of which there may be more than were found.
    open: set[str] = field(default_factory=set)
    _retries: int = 0

    def most_examples(self, code: str) -> int:
        """Most chains stall if any one step is stopped, and ten notes of that say no more than three."""
        return FEW_EXAMPLES if code == STALL_IF_STOPPED or len(self.rules.steps) > LARGE_CHAIN else MAX_EXAMPLES

    def is_full(self, code: str) -> bool:
        """One more than is shown, to know whether there are more."""
        return len(self.examples[code]) > self.most_examples(code)

    def add_stall(self, code: str, outcomes: Outcomes, order: Sequence[str]) -> bool:
        faults = frozenset(faults_in(outcomes).items())
        if any(isinstance(known, frozenset) and known <= faults for known in self.examples[code]):
            return True
        for moment in self._moments():
            run = self._replay(outcomes, order, moment)
            # With no interval nothing is judged again, so a run that stalls before it gets that far will do as well.
            is_stall = code == STALL and not self.rules.evaluation_interval
            if not run.end and (is_stall or run.outcomes.keys() >= set(order)):
                self.examples[code][frozenset(fault for fault in faults if fault[0] in run.outcomes)] = run
                return True
        return False

    def add_hidden_failure(self, step: str, outcomes: Outcomes, order: Sequence[str]) -> bool:
        for moment in self._moments():
            run = self._replay(outcomes, order, moment)
            if run.result == "SUCCEEDED" and step in faults_in(run.outcomes):
                self.examples[HIDDEN_FAILURE][step] = run
                return True
        return False

    def add_race(self, outcomes: Outcomes, *orders: Sequence[str]) -> bool:
        for moment in self._sorted_moments[0]:
            race = Race(*(self._replay(outcomes, order, moment) for order in orders))
            waits_for_clock = self.rules.uses_clock and any(run.result == "WAITING" for run in race)
            if len({result_of(self.rules, run.end) for run in race}) > 1 and not waits_for_clock:
                self.race = race
                return True
        return False

    def _replay(self, outcomes: Outcomes, order: Sequence[str], moment: datetime) -> Simulation:
        return simulate(self.rules, outcomes, moment, order=order, flags=self.flags, patience=2)

    def _moments(self) -> Iterator[datetime]:
        """At which to try an example: those that the clock's tests tell apart, and others while the allowance lasts."""
        distinct, others = self._sorted_moments
        yield from distinct
        for moment in others:
            if self._retries >= max(MOMENTS, STEPS_RETRIED // len(self.rules.steps)):
                return
            self._retries += 1
            yield moment

    @cached_property
    def _sorted_moments(self) -> tuple[list[datetime], list[datetime]]:
        """Seven hours apart, they meet every hour of the day and every day of the week."""
        moments = [self.now + timedelta(hours=7 * number) for number in range(MOMENTS if self.rules.uses_clock else 1)]
        tests = [leaf for leaf in self.rules.sql if leaf.uses_clock and not leaf.steps]
        first: dict[tuple[bool, ...], datetime] = {}
        for moment in moments:
            first.setdefault(tuple(test.holds({}, moment) for test in tests), moment)
        return list(first.values()), [moment for moment in moments if moment not in first.values()]
