"""Turns evidence into findings, each with its example and a rule to suggest."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from chains.rules.actions import End
from chains.rules.checking.evidence import (
    HIDDEN_FAILURE,
    NEVER_FIRES,
    NEVER_STARTS,
    RACE,
    STALL,
    STALL_IF_STOPPED,
    Evidence,
    Race,
    faults_in,
)
from chains.rules.checking.findings import Finding, Severity, Suggestion
from chains.rules.checking.inspecting import completed_and, failed_and
from chains.rules.conditions import Code, Is, Or, leaves, steps_in
from chains.rules.explaining import listed, waiting_rules
from chains.rules.parsing import written
from chains.rules.ruleset import Rule, RuleSet
from chains.rules.simulating import Simulation, simulate
from chains.rules.states import COMPLETED, State, StepState
from chains.rules.writing import condition_text, is_rewritable

_QUESTIONS = {
    STALL: "the chain can stall",
    STALL_IF_STOPPED: "a stopped step can stall it",
    HIDDEN_FAILURE: "it can succeed although a step failed",
    RACE: "its result depends on the order in which steps finish",
    NEVER_STARTS: "every step can start",
    NEVER_FIRES: "every rule can fire",
}


def findings_from(evidence: Evidence) -> Iterator[Finding]:
    rules, examples = evidence.rules, evidence.examples
    places = {step: place for place, step in enumerate(rules.steps)}
    for code in (STALL, HIDDEN_FAILURE) if examples[STALL] else (HIDDEN_FAILURE, STALL_IF_STOPPED):
        found = [
            _hidden_failure(str(key), run) if code == HIDDEN_FAILURE else _stall(code, run)
            for key, run in islice(examples[code].items(), evidence.most_examples(code))
        ]
        yield from sorted(found, key=lambda finding: (len(finding.steps), [places[step] for step in finding.steps]))
        if evidence.is_full(code):
            message = f"{len(found)} findings of the kind {code} are shown, and there are more."
            yield Finding("more", "note", message)
    if evidence.race:
        yield _race(evidence.race)
    yield from _never(evidence)
    answered = {code for code, found in examples.items() if found} | ({RACE} if evidence.race else set())
    unanswered = evidence.open - answered - ({STALL_IF_STOPPED} if examples[STALL] else set())
    if unanswered:
        questions = "; ".join(f"whether {text}" for code, text in _QUESTIONS.items() if code in unanswered)
        reason = "Some rules read times or running states" if rules.sql else "There are too many orders to try"
        severity: Severity = "warning" if STALL in unanswered else "note"
        yield Finding("undecided", severity, f"{reason}, so the check could not decide: {questions}.")


def _with_example(finding: Finding, run: Simulation) -> Finding:
    outcomes = {step: str(outcome) for step, outcome in run.outcomes.items()}
    at = run.turns[0].time if run.rules.uses_clock else None
    when = f" This is so for a run that starts at {at:%H:%M on a %A}." if at else ""
    return replace(finding, message=finding.message + when, outcomes=outcomes, order=tuple(outcomes), at=at)


def _supposing(run: Simulation) -> str:
    faults = [_happens(run.rules, step, outcome) for step, outcome in faults_in(run.outcomes).items()]
    return f"If {listed(faults)}" if faults else "Even if no step fails"


def _happens(rules: RuleSet, step: str, outcome: StepState) -> str:
    if outcome.state == State.STOPPED:
        return f"{step} is stopped or lost"
    return f"{step} fails with code {outcome.code}" if _code_tests(rules, step) else f"{step} fails"


def _code_tests(rules: RuleSet, step: str) -> list[Code]:
    found = (leaf for trigger in rules.triggers([step]) for leaf in leaves(trigger.condition))
    return list(dict.fromkeys(leaf for leaf in found if isinstance(leaf, Code) and leaf.step == step))


def _test_for(rules: RuleSet, step: str, outcome: StepState) -> list[str]:
    """Picks out this outcome, and leaves alone the error codes that other rules handle."""
    tests = [f"{written(step)} {outcome.state}"]
    for test in _code_tests(rules, step) if outcome.state == State.FAILED else ():
        text = condition_text(test)
        tests.append(text if test.accepts(outcome.code or 0) else f"NOT ({text})")
    return tests


def _stall(code: str, run: Simulation) -> Finding:
    rules, faults = run.rules, faults_in(run.outcomes)
    completed = {step for step, seen in run.states.items() if seen.state in COMPLETED}
    # The suggested END waits for whatever runs because of the fault, such as its handler.
    after = rules.following(faults) & completed if faults else completed
    last = [step for step in rules.steps if step in after and not (rules.next_steps(step) - {step}) & completed]
    tests = [test for step, outcome in faults.items() for test in _test_for(rules, step, outcome)]
    tests += [
        f"{written(step)} {'COMPLETED' if faults else run.states[step].state}" for step in last if step not in faults
    ]
    action = f"END {written(list(faults)[-1])}.ERROR_CODE" if faults else "END"
    tests = tests or [f"{written(step)} COMPLETED" for step in sorted(completed)]
    fate = "waits for ever" if rules.evaluation_interval else "stalls"
    has_end = any(isinstance(rule.action, End) for rule in rules.rules)
    message = f"{_supposing(run)}, the chain {fate}: {'no rule ends it' if has_end else 'it has no END rule'}."
    suggestion = Suggestion(" AND ".join(tests), action) if tests else None
    finding = Finding(
        code, "warning" if code == STALL else "note", message, tuple(faults or last), suggestion=suggestion
    )
    return _with_example(finding, run)


def _hidden_failure(step: str, run: Simulation) -> Finding:
    assert run.end
    rule, name = run.rules.named[run.end.rule], written(step)
    # It fires together with the rule that ends the chain now, and wins, so all that ran before still runs.
    condition = f"{name} FAILED"
    if not rule.condition.holds({step: run.states[step]}, run.turns[-1].time):
        condition = failed_and(step, rule)
    message = f"{_supposing(run)}, rule {rule.name} ends the chain as a success although {step} failed."
    suggestion = Suggestion(condition, f"END {name}.ERROR_CODE")
    return _with_example(Finding(HIDDEN_FAILURE, "warning", message, (step,), (rule.name,), suggestion=suggestion), run)


def _race(race: Race) -> Finding:
    one, other = sorted(race, key=lambda run: (run.result != "SUCCEEDED", not run.end))
    rules, first, second = one.rules, list(one.outcomes), list(other.outcomes)
    outcomes = other.outcomes | one.outcomes
    rivals = _rivals(first, second)
    fates = [
        "stalls" if not run.end else f"fails with code {run.end.code}" if run.end.code else "succeeds"
        for run in (one, other)
    ]
    faults = [_happens(rules, step, outcome) for step, outcome in faults_in(outcomes).items()]
    message = (
        f"The result depends on which step finishes first. {f'If {listed(faults)}, the' if faults else 'The'} chain "
        f"{fates[0]} when {rivals[0]} finishes first, and {fates[1]} when {rivals[-1]} does."
    )
    assert one.end
    rule = rules.named[one.end.rule]
    suggestion = Suggestion(completed_and(rivals[-1], rule), rule.action_text, rule.name)
    enders = tuple(dict.fromkeys(run.end.rule for run in race if run.end))
    finding = Finding(RACE, "note" if one.result == other.result else "warning", message, rivals, enders)
    return replace(
        _with_example(finding, one),
        outcomes={step: str(outcome) for step, outcome in outcomes.items()},
        other_order=tuple(second),
        suggestion=suggestion,
    )


def _rivals(first: list[str], second: list[str]) -> tuple[str, ...]:
    """Two steps that finish in opposite orders; best of all, the two that bring the runs to their ends."""
    if first and second and first[-1] not in second and second[-1] not in first:
        return first[-1], second[-1]
    return next(
        (pair for pair in zip(first, second, strict=False) if pair[0] != pair[1]), (max(first, second, key=len)[-1],)
    )


def _never(evidence: Evidence) -> Iterator[Finding]:
    rules, dead = evidence.rules, evidence.never_start
    if not dead and not evidence.never_fire:
        return
    usual = simulate(rules, {}, evidence.now, flags=evidence.flags, patience=0)
    example = {step: str(outcome) for step, outcome in usual.outcomes.items()}
    reasons = {wait.rule: wait.reason for wait in waiting_rules(rules, usual.states, evidence.now)}
    for step in [step for step in rules.steps if step in dead]:
        starters = rules.starters[step]
        names = tuple(rule.name for rule in starters)
        if not starters:
            why = "no rule starts it"
        elif evidence.never_fire.issuperset(names):
            why = f"rule {listed(names)} can never fire"
        else:
            why = f"the chain ends first, whenever rule {listed(names)} is true"
        suggestion = _way_to_start(evidence, step)
        message = f"{step} can never start: {why}."
        yield Finding(NEVER_STARTS, "warning", message, (step,), names, example, suggestion=suggestion)
    for rule in [rule for rule in rules.rules if rule.name in evidence.never_fire]:
        message = f"Rule {rule.name} can never fire."
        if waited := [step for step in steps_in(rule.condition) if step in dead]:
            message = f"Rule {rule.name} can never fire: {listed(waited)} can never start."
        elif rule.name in reasons:
            message += f" When no step fails, {reasons[rule.name]}."
        steps, suggestion = steps_in(rule.condition), _way_to_fire(rule)
        yield Finding(NEVER_FIRES, "warning", message, steps, (rule.name,), example, suggestion=suggestion)


def _way_to_start(evidence: Evidence, step: str) -> Suggestion | None:
    """Where the same condition also ends the chain, the END should wait for the step."""
    conditions = [rule.condition for rule in evidence.rules.starters[step] if rule.name not in evidence.never_fire]
    if not conditions:
        return Suggestion("TRUE", f"START {written(step)}")
    done = Is(step, "COMPLETED")
    for rule in [rule for rule in evidence.rules.rules if isinstance(rule.action, End)]:
        if rule.condition in conditions:
            return Suggestion(condition_text(done), rule.action_text, rule.name)
        if isinstance(either := rule.condition, Or) and is_rewritable(rule):
            sides = tuple(dict.fromkeys(done if side in conditions else side for side in either.parts))
            if done in sides and sides != either.parts:
                return Suggestion(condition_text(Or(sides)), rule.action_text, rule.name)
    # Starting it at once would run a failure's handler every night.
    return None


def _way_to_fire(rule: Rule) -> Suggestion:
    """`a FAILED AND a STOPPED` most likely means OR."""
    tests = list(leaves(rule.condition))
    plain = [f"{written(test.step)} {test.test}" for test in tests if isinstance(test, Is) and not test.negated]
    if len(plain) == len(tests) > 1 and len(steps_in(rule.condition)) == 1:
        return Suggestion(" OR ".join(plain), rule.action_text, rule.name)
    return Suggestion("", "", rule.name)
