import random
from datetime import timedelta
from itertools import permutations, product

import pytest

from chains.rules import (
    ACTIVE,
    FAILED,
    STOPPED,
    SUCCEEDED,
    Flags,
    RuleSet,
    State,
    StepState,
    Wait,
    decide,
    describe,
    simulate,
    steps_to_resume,
    waiting_rules,
)
from tests.chains.rules.shapes import HANDLER, JOIN, NIGHT_BATCH, NOON, PARALLEL, SEQUENCE, chain, long
from tests.chains.rules.test_against_brute_force import Reference

RUNNING = StepState(State.RUNNING)
JOBS = ["JOB_1", "JOB_2", "JOB_3"]
MINUTE = timedelta(minutes=1)


def only(*steps):
    return frozenset(steps)


@pytest.mark.parametrize("works", list(product([True, False], repeat=4)))
def test_the_four_shapes_end_as_drawn(works):
    one, two, three, extra = works

    def play(rules, order=()):
        outcomes = {step: SUCCEEDED if ok else FAILED for step, ok in zip(rules.steps, works, strict=False)}
        run = simulate(rules, outcomes, NOON, order=order)
        return run.end.code if run.end else run.result, list(run.outcomes)

    in_turn = JOBS[: 1 + one + (one and two)]
    assert play(SEQUENCE) == (0 if one and two and three else "STALLED", in_turn)
    for order in map(list, permutations(JOBS)):
        assert play(PARALLEL, order) == (0 if one and two and three else "STALLED", order)
        assert play(JOIN, order) == (0 if all(works) else "STALLED", order + ["FINAL"] * (one and two and three))
    if one:
        assert play(HANDLER) == (20002 if not two else 20003 if not three else 0, in_turn)
    else:
        assert play(HANDLER) == (20001 if extra else 20004, ["JOB_1", "HANDLER"])


def test_a_failing_end_wins_then_the_first_name_and_nothing_starts():
    rules = chain("a FAILED -> END", "a FAILED -> START b", "a FAILED -> END 9", "a FAILED -> END 2")
    decision = decide(rules, {"A": FAILED}, NOON)
    assert (decision.end, decision.starts) == ((9, "R0003"), [])


@pytest.mark.parametrize(
    ("state", "code"), [(SUCCEEDED, 0), (StepState(State.FAILED, -20100), 20100), (STOPPED, 1013), (RUNNING, 27435)]
)
def test_end_with_a_steps_code(state, code):
    assert decide(chain("TRUE -> END a.ERROR_CODE"), {"A": state}, NOON).end.code == code


def test_the_shortest_delay_wins_and_the_timer_never_restarts():
    rules = chain("TRUE -> AFTER 00:05:00 START a", "TRUE -> AFTER 00:01:00 START a")
    decision = decide(rules, {}, NOON)
    assert decision.starts == [("A", "R0002", MINUTE)]
    later = decide(rules, decision.states, NOON)
    assert not later.starts
    assert not later.stalled


def test_stop_comes_before_start_and_its_effects_are_judged_at_once():
    rules = chain("a FAILED -> STOP b, c, d, e", "a FAILED -> START d", "c STOPPED -> START f")
    decision = decide(rules, {"A": FAILED, "B": RUNNING, "C": StepState(State.SCHEDULED), "E": SUCCEEDED}, NOON)
    assert [move.step for move in decision.stops][:2] == ["B", "C"]
    assert [move.step for move in decision.starts] == ["F"]
    assert [move.step for move in decide(rules, {"A": FAILED}, NOON).starts] == ["D"]


def test_skipped_steps_count_as_succeeded_at_once():
    decision = decide(SEQUENCE, {}, NOON, flags=Flags(skip=only("JOB_1", "JOB_2")))
    assert [move.step for move in decision.skips + decision.starts] == JOBS
    assert len(decision.starts) == 1


@pytest.mark.parametrize(
    ("flags", "ran"),
    [
        (Flags(pause=only("JOB_2")), JOBS[:2]),
        (Flags(pause_before=only("JOB_2")), JOBS[:1]),
        (Flags(pause=only("JOB_2"), skip=only("JOB_2")), JOBS[:1]),
    ],
)
def test_a_paused_chain_is_not_stalled(flags, ran):
    run = simulate(SEQUENCE, {}, NOON, flags=flags)
    assert (run.result, list(run.outcomes), run.states["JOB_2"].state) == ("PAUSED", ran, State.PAUSED)


def test_with_an_interval_a_chain_waits_and_may_still_be_stuck():
    decision = decide(chain("TRUE -> START a", interval=MINUTE), {"A": FAILED}, NOON)
    assert (decision.idle, decision.stalled, decision.stuck) == (True, False, True)


def test_the_interval_lets_a_rule_wait_for_the_clock():
    lines = "TRUE -> START a", ":a.completed = 'TRUE' AND TO_CHAR(SYSDATE, 'HH24') = '18' -> END"
    assert simulate(chain(*lines), {}, NOON).result == "STALLED"
    run = simulate(chain(*lines, interval=MINUTE), {}, NOON)
    assert (run.result, run.turns[-1].time) == ("SUCCEEDED", NOON.replace(hour=18))


def test_a_hop_needs_the_same_few_steps_in_a_chain_of_any_length():
    for length in (100, 1000):
        rules = chain(*long(length))
        assert rules.needs(["S50"]) == {"S50", "S51"}
        assert len(rules.triggers(["S50"])) == 2


def test_the_needed_states_suffice_whatever_the_order_of_rules():
    dice = random.Random(2)
    for seed in range(400):
        reference = Reference(seed, monotone=False)
        rules, flags = reference.parsed(), Flags(skip=frozenset(reference.skip))
        shuffled = RuleSet(rules.steps[::-1], dice.sample(rules.rules, len(rules.rules)))
        decision, states = decide(rules, {}, NOON, flags=flags), {}
        while not decision.end and not decision.stalled:
            states |= decision.states
            active = sorted(step for step, seen in states.items() if seen.state in ACTIVE)
            step = active.pop(dice.randrange(len(active)))
            states[step] = dice.choice([SUCCEEDED, FAILED, STOPPED])
            needed = shuffled.needs([step], flags)
            some = {name: states[name] for name in needed if name in states}
            quick = decide(shuffled, some, NOON, changed=[step], flags=flags, others_active=not needed >= set(active))
            decision = decide(rules, states, NOON, flags=flags)
            quick.held = decision.held
            assert quick == decision


def test_a_simulation_says_what_fired_and_why_the_rest_waits():
    run = simulate(NIGHT_BATCH, {"VALIDATE": FAILED}, NOON)
    assert describe(NIGHT_BATCH, run.turns[1].decision) == ["VALIDATE starts, by rule R0002 (LOAD SUCCEEDED)."]
    assert waiting_rules(NIGHT_BATCH, run.states_after(1), NOON)[0] == Wait("R0003", "VALIDATE is running", True)
    assert waiting_rules(NIGHT_BATCH, run.states, NOON)[0] == Wait("R0003", "VALIDATE failed", False)
    with pytest.raises(ValueError, match="no step LAOD"):
        simulate(NIGHT_BATCH, {"LAOD": FAILED}, NOON)


def test_a_step_and_all_that_follows_it():
    assert JOIN.following(["JOB_2"]) == {"JOB_2", "FINAL"}
    assert HANDLER.following(["JOB_1"]) == {*JOBS, "HANDLER"}


TIMEOUT = chain(
    "TRUE -> START timer, wait", "timer COMPLETED -> STOP wait", "wait STOPPED -> END 1", "wait SUCCEEDED -> END"
)
FIRST_WINS = chain(
    "TRUE -> START a, b", "a SUCCEEDED -> STOP b", "a SUCCEEDED -> START c", "c COMPLETED -> END c.ERROR_CODE"
)
CUT_OFF = chain("TRUE -> START a, b, c", "b FAILED -> END 1", "a SUCCEEDED AND b SUCCEEDED AND c SUCCEEDED -> END")


@pytest.mark.parametrize(
    ("rules", "failing", "reset"),
    [
        (HANDLER, ["JOB_1"], {"JOB_1", "HANDLER"}),
        (HANDLER, ["JOB_3"], {"JOB_3"}),
        (JOIN, ["JOB_2"], {"JOB_2"}),
        (CUT_OFF, ["B"], {"B", "C"}),
        (TIMEOUT, [], {"TIMER", "WAIT"}),
        (FIRST_WINS, ["C"], {"C"}),
    ],
)
def test_resuming_keeps_what_succeeded_and_can_end_well(rules, failing, reset):
    states = simulate(rules, dict.fromkeys(failing, FAILED), NOON).states
    assert steps_to_resume(rules, states, NOON) == reset
    kept = {step: seen for step, seen in states.items() if step not in reset}
    assert simulate(rules, {}, NOON, states=kept, order=rules.steps[::-1]).result == "SUCCEEDED"


def test_a_time_test_is_judged_at_every_hop_only_until_its_step_has_started():
    rules = chain("TRUE -> START a", "TO_CHAR(SYSDATE, 'HH24') >= '06' -> START b")
    states = {"A": StepState(State.SUCCEEDED)}
    assert decide(rules, states, NOON, changed=["A"]).held == {"R0002"}
    assert not decide(rules, states | {"B": StepState(State.RUNNING)}, NOON, changed=["A"]).held
