"""Puts each of the verifier's questions to the SAT solver."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from chains.rules.checking.encoding import Chain, Run, is_exact
from chains.rules.checking.evidence import (
    HIDDEN_FAILURE,
    NEVER_FIRES,
    NEVER_STARTS,
    RACE,
    STALL,
    STALL_IF_STOPPED,
    STALLS,
    Evidence,
    faults_in,
    verdict,
)
from chains.rules.checking.formula import Formula, Model, OutOfBudget
from chains.rules.conditions import Is
from chains.rules.states import STOPPED, State

# Examples of one kind that may fail their replay before the question is left to the search.
MAX_MISSES = 3


def solve(evidence: Evidence, conflicts: int) -> None:
    with closing(Formula(conflicts)) as formula:
        solver = _Solver(evidence, formula)
        questions: dict[str, Callable[[], bool]] = {
            STALL: partial(solver.stalls, STALL),
            STALL_IF_STOPPED: partial(solver.stalls, STALL_IF_STOPPED),
            HIDDEN_FAILURE: solver.hidden_failures,
            NEVER_STARTS: solver.steps_that_never_start,
            NEVER_FIRES: solver.rules_that_never_fire,
            RACE: solver.race,
        }
        for code, ask in questions.items():
            try:
                decided = ask()
            except OutOfBudget:
                decided = False
            if not decided:
                evidence.open.add(code)


class _Solver:
    """Each question answers whether it was settled."""

    def __init__(self, evidence: Evidence, formula: Formula) -> None:
        self.evidence, self.formula, self.rules = evidence, formula, evidence.rules
        self.chain = Chain(formula, evidence.rules, evidence.flags, evidence.now)
        self.run = Run(self.chain)
        self.runs = [self.run]
        self.exact = is_exact(evidence.rules, evidence.flags)
        # Asked first: after the other questions, the solver's habits make it up to fifty times slower.
        self.cannot_race = self.exact and formula.rules_out([self.run.rival_ends(), self.chain.no_stops])

    def model(self, *assumed: int) -> Model | None:
        while model := self.formula.solve(list(assumed)):
            if not any(run.forbid_self_support(model) for run in self.runs):
                return model
        return None

    def simplest(self, *assumed: int) -> Model | None:
        """A model in which no step goes wrong without need."""
        if not (model := self.model(*assumed)):
            return None
        succeeds = self.chain.succeeds.values()
        groups = [list(succeeds)]
        while groups:
            if not (faults := [literal for literal in groups.pop() if literal not in model]):
                continue
            if simpler := self.model(*assumed, *faults, *(literal for literal in succeeds if literal in model)):
                model = simpler
            elif half := len(faults) // 2:
                groups += [faults[:half], faults[half:]]
        return model

    def stalls(self, code: str) -> bool:
        chain, formula = self.chain, self.formula
        if code == STALL_IF_STOPPED and self.evidence.examples[STALL]:
            return True
        cause = chain.no_stops
        if code == STALL_IF_STOPPED:
            cause = formula.any(formula.all((it, chain.chosen[step][STOPPED])) for step, it in self.run.before.items())
        new, misses = formula.variable(), 0
        while not self.evidence.is_full(code) and misses < MAX_MISSES:
            if not (model := self.simplest(self.run.results[STALLS], cause, new)):
                break
            outcomes = chain.outcomes(model)
            misses += not self.evidence.add_stall(code, outcomes, self.run.order(model))
            formula.require(-new, *(-chain.chosen[step][outcome] for step, outcome in faults_in(outcomes).items()))
        return not misses

    def hidden_failures(self) -> bool:
        success, misses = (self.run.results[0], self.chain.no_stops), 0
        untried = {step: self.run.holds(Is(step, State.FAILED), self.run.after) for step in self.rules.steps}
        while not self.evidence.is_full(HIDDEN_FAILURE) and misses < MAX_MISSES:
            if not (some := self.model(*success, self.formula.any(untried.values()))):
                break
            step = next(step for step, failed in untried.items() if failed in some)
            model = self.simplest(*success, untried.pop(step)) or some
            misses += not self.evidence.add_hidden_failure(step, self.chain.outcomes(model), self.run.order(model))
        return not misses

    def steps_that_never_start(self) -> bool:
        run, evidence = self.run, self.evidence
        doubtful = [step for step in self.rules.steps if step not in evidence.can_start]
        starts = {step: self.formula.all((run.started[step], run.under_way)) for step in doubtful}
        return self.find_impossible(starts, evidence.never_start)

    def rules_that_never_fire(self) -> bool:
        doubtful = [rule for rule in self.rules.rules if rule.name not in self.evidence.can_fire]
        fires = {rule.name: self.run.holds(rule.condition, self.run.after) for rule in doubtful}
        return self.find_impossible(fires, self.evidence.never_fire)

    def find_impossible(self, literals: dict[str, int], found: set[str]) -> bool:
        count = len(literals)
        while literals:
            name, literal = literals.popitem()
            if model := self.model(literal):
                literals = {other: it for other, it in literals.items() if it not in model}
            else:
                found.add(name)
        return self.exact or len(found) == count

    def race(self) -> bool:
        if self.cannot_race:
            return True
        formula, one, other = self.formula, self.run, Run(self.chain)
        self.runs.append(other)
        # Success against failure or a stall matters more than one code against another, so it is asked first.
        verdicts = [
            formula.all((one.results[0], formula.any((other.fails, other.results[STALLS])))),
            formula.all((one.fails, other.results[STALLS])),
        ]
        codes = [
            formula.all((literal, other.fails, -other.results[result]))
            for result, literal in one.results.items()
            if verdict(result) == 1
        ]
        decided = True
        for differences in (verdicts, codes):
            if model := self.simplest(formula.any(differences), self.chain.no_stops):
                if self.evidence.add_race(self.chain.outcomes(model), one.order(model), other.order(model)):
                    break
                decided = False
        return decided
