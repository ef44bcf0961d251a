import subprocess
import sys
from datetime import timedelta

import pytest

from chains.rules import parse_outcome, simulate, verify
from tests.chains.rules.shapes import HANDLER, JOIN, NIGHT_BATCH, NOON, chain, long, wide, with_suggestion


def found(rules, *severities):
    findings = verify(rules, NOON).findings
    return [(each.code, *each.steps) for each in findings if each.severity in (severities or ("error", "warning"))]


def test_night_batch():
    report = verify(NIGHT_BATCH, NOON)
    assert report.can_stall is True
    assert not report.errors
    assert [(each.code, each.outcomes) for each in report.findings] == [
        ("stall", {"LOAD": "FAILED"}),
        ("stall", {"LOAD": "SUCCEEDED", "VALIDATE": "FAILED"}),
        ("success_despite_failure", {"LOAD": "SUCCEEDED", "VALIDATE": "SUCCEEDED", "ROLLUP": "FAILED"}),
    ]


def test_a_chain_that_handles_every_failure_stalls_only_on_a_stop():
    assert verify(HANDLER, NOON).can_stall is False
    assert found(HANDLER) == []
    assert ("stall_if_stopped", "JOB_2") in found(HANDLER, "note")


@pytest.mark.parametrize(
    "rules",
    [
        NIGHT_BATCH,
        JOIN,
        chain("TRUE -> START a", "a SUCCEEDED -> START b"),
        chain("TRUE -> START a", "a SUCCEEDED -> END", "a ERROR_CODE = 7 -> START fix", "fix SUCCEEDED -> END 7"),
        chain("TRUE -> START a", "a SUCCEEDED -> END", "a FAILED -> START mail", "a FAILED -> END 1"),
        chain("1=1 -> START a", ":a.completed = 'TRUE' -> START b", ":b.completed = 'TRUE' -> END"),
        chain("TRUE -> START a", "a NOT SUCCEEDED -> END 1", "a SUCCEEDED -> END"),
        chain("TRUE -> START laod", "load COMPLETED -> END load.ERROR_CODE", steps=["LOAD"]),
        chain("a COMPLETED -> END a.ERROR_CODE"),
    ],
)
def test_following_the_suggestions_clears_the_findings(rules):
    assert found(rules)
    for _ in range(12):
        findings = sorted(verify(rules, NOON).findings, key=lambda finding: finding.code != "true_too_soon")
        if not findings:
            return
        rules = with_suggestion(rules, findings[0].suggestion)
    pytest.fail(f"Still found: {findings}")


def test_a_handler_that_the_end_cuts_off_is_never_suggested_to_start_at_once():
    def suggested(ending):
        lines = ["TRUE -> START a", "a SUCCEEDED -> START b", "b SUCCEEDED -> END", "a FAILED -> START mail"]
        findings = verify(chain(*lines, f"{ending} -> END 1"), NOON).findings
        (finding,) = [each for each in findings if each.code == "never_starts"]
        return finding.suggestion and (finding.suggestion.condition, finding.suggestion.action.strip())

    assert suggested("a FAILED OR b FAILED") == ("MAIL COMPLETED OR B FAILED", "END 1")
    assert suggested("a FAILED /* or lost */ OR b FAILED") is None
    assert suggested("a COMPLETED AND a NOT SUCCEEDED") is None


def test_only_a_chain_that_cannot_run_has_errors():
    assert found(chain("TRUE -> START a, b", "a COMPLETED -> END", steps="A"), "error") == [("unknown_step", "B")]
    assert found(chain("a FAILED -> START a"), "error") == [("no_start",)]
    assert found(chain(), "error") == [("no_start",)]
    assert found(chain("TRUE -> START a"), "error") == []


def test_steps_that_wait_for_each_other_never_start():
    rules = chain(
        "TRUE -> START a", "a COMPLETED -> END a.ERROR_CODE", "b SUCCEEDED -> START c", "c SUCCEEDED -> START b"
    )
    assert found(rules) == [("never_starts", "B"), ("never_starts", "C"), ("never_fires", "B"), ("never_fires", "C")]


def test_a_race_comes_with_both_orders():
    rules = chain("TRUE -> START a, b", "a COMPLETED -> END a.ERROR_CODE", "b FAILED -> END b.ERROR_CODE")
    (race,) = [finding for finding in verify(rules, NOON).findings if finding.code == "order_dependent"]
    outcomes = {step: parse_outcome(text) for step, text in race.outcomes.items()}
    assert simulate(rules, outcomes, NOON, order=race.order).result == "SUCCEEDED"
    assert simulate(rules, outcomes, NOON, order=race.other_order).result == "FAILED"
    assert "order_dependent" not in dict(each[:2] for each in found(with_suggestion(rules, race.suggestion)))


def at_hours(test, interval=None):
    ending = f":a.state = 'SUCCEEDED' AND {test} -> END"
    return chain("TRUE -> START a", "a FAILED -> END 1", ending, interval=interval)


def test_a_stall_at_another_time_of_day_is_found():
    rules = at_hours("TO_CHAR(SYSDATE, 'HH24') >= '06'")
    report = verify(rules, NOON)
    assert report.can_stall is True
    assert simulate(rules, {}, report.findings[0].at).result == "STALLED"


def test_what_cannot_be_proved_is_undecided():
    report = verify(at_hours("TO_CHAR(SYSDATE, 'MM-DD') <> '12-25'"), NOON)
    assert report.can_stall is None
    assert "undecided" in [finding.code for finding in report.findings]


def test_with_an_interval_only_a_hopeless_wait_is_a_stall():
    interval = timedelta(minutes=1)
    assert verify(at_hours("TO_CHAR(SYSDATE, 'HH24') = '06'", interval), NOON).can_stall is False
    report = verify(chain("TRUE -> START a", "a SUCCEEDED -> END", interval=interval), NOON)
    assert report.can_stall is True
    assert "waits for ever" in report.findings[0].message


@pytest.mark.parametrize(
    ("lines", "can_stall"),
    [
        (wide(100, "none"), True),
        (wide(100, "one rule"), False),
        (wide(100, "rule each"), False),
        (wide(100, "handlers"), False),
        ([line for line in wide(100, "rule each") if not line.startswith("b57 FAILED")], True),
        ([*wide(100, "one rule"), "a1 FAILED -> STOP a2"], False),
        (long(500), False),
    ],
)
def test_large_chains_are_decided(lines, can_stall):
    report = verify(chain(*lines), NOON)
    assert report.can_stall is can_stall
    assert "undecided" not in [finding.code for finding in report.findings]


def test_importing_loads_no_framework_and_no_solver():
    script = "import sys, chains.rules; print({'django', 'pydantic', 'pysat', 'lark'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
