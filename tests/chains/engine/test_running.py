from datetime import timedelta

import pytest
from django.utils import timezone

from chains.checking import check_chain
from chains.control import start_chain
from chains.engine.timers import keep_time
from chains.progress import progress_of
from jobs import control
from jobs.engine.dispatch import dispatch_due
from jobs.engine.recover import close_runs_of_ended_process
from jobs.history import recent_runs
from jobs.models import Event, Job, Process, Run
from schedulerweb.core.access import Actor
from schedulerweb.core.definitions import operations
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.errors import Conflict, Forbidden, Invalid
from schedulerweb.core.models import Role
from tests.support.chains import at_rest, chain_fields, in_turn, make_chain, start, states_of, step_reaches, step_run
from tests.support.defining import ADMIN, change, define, finished, fresh, make_job, output_of, reached, working
from tests.support.waiting import is_gone, lines_of, wait_for

pytestmark = pytest.mark.usefixtures("db")
FOR_EVER = "sleep 600"


def job_of(chain, **fields):
    return make_job(action={"chain": chain.name} | fields.pop("action", {}), **fields)


def run_job(job, arguments=None):
    return control.run_now(ADMIN, job.definition, arguments)


def ticking_until(run, condition):
    return reached(run, lambda run: keep_time() or condition(run))


def test_a_job_runs_its_chain_on_one_slot_and_counts_one_run(tmp_path):
    steps = dict.fromkeys("ABC", f"echo $JOB_SUBNAME >> {tmp_path}/order")
    job = job_of(make_chain("C", steps, *in_turn("A", "B", "C")))
    run = run_job(job)
    with working(slots=1):
        assert finished(run).went_well
    assert lines_of(tmp_path / "order") == ["A", "B", "C"]
    assert {step.due_at for step in run.steps.all()} == {run.due_at}
    assert [step.rule for step in progress_of(run).steps.values()] == ["RULE_1", "RULE_2", "RULE_3"]
    assert (fresh(job).run_count, fresh(job).state) == (1, "DISABLED")
    assert recent_runs([job])[job.pk] == [(run.pk, run.due_at, run.verdict)]


def test_parameters_values_and_outputs_reach_steps_as_values():
    arguments = [{"name": "rows", "type": "INTEGER"}, {"name": "note"}, {"name": "fixed"}]
    define("program", "SHOW", action={"script": 'echo "$1|$2|$3|$CHAIN_REGION"'}, arguments=arguments)
    values = {"rows": "${load.ROWS}", "note": "${region} $${x} ${load.odd}", "fixed": "f"}
    steps = {
        "LOAD": "echo '::output rows=7'; echo '::output odd=$(id) ${region}'",
        "SHOW": {"program": "SHOW", "values": values},
    }
    chain = make_chain("C", steps, *in_turn("LOAD", "SHOW"), parameters={"region": "EU", "day": "1"})
    job = job_of(chain, action={"values": {"region": "US"}})
    with working():
        for run, region in [(finished(run_job(job)), "US"), (finished(run_job(job, {"Region": "JP"})), "JP")]:
            assert output_of(step_run(run, "SHOW")) == f"7|{region} ${{x}} $(id) ${{region}}|f|{region}\n"
            assert run.outputs["rows"] == "7"
    with pytest.raises(Invalid, match=r"no parameter nope\. The chain has REGION, DAY"):
        start(chain, parameters={"nope": "1"})


def test_a_missing_output_fails_the_step_that_needs_it():
    second = {"action": {"script": "true", "arguments": [""]}, "values": {"1": "${a.rows}"}}
    run = start(make_chain("C", {"A": "true", "B": second}, *in_turn("A", "B"), "B FAILED -> END 5"))
    with working():
        assert (finished(run).status, run.error_code) == ("FAILED", 5)
    assert "It needs ${a.rows}, but A has not set rows." in run.error


def test_end_stops_what_still_runs_and_waits_for_it(tmp_path):
    steps = {"SLOW": f"echo $$ > {tmp_path}/pid; exec {FOR_EVER}", "LATER": "true"}
    steps["QUICK"] = f"until [ -s {tmp_path}/pid ]; do sleep 0.02; done; exit 3"
    rules = ["TRUE -> START slow, quick", "TRUE -> AFTER 01:00:00 START later", "quick FAILED -> END quick.ERROR_CODE"]
    run = start(make_chain("C", steps, *rules))
    with working():
        assert finished(run).error_code == 3
        assert is_gone(int((tmp_path / "pid").read_text()))
    assert states_of(run) == {"SLOW": "STOPPED", "LATER": "STOPPED", "QUICK": "FAILED 3"}


def test_a_delayed_step_and_a_stop_rule_make_a_timeout():
    rules = ["TRUE -> START slow", "TRUE -> AFTER 00:00:01 START clock", "clock COMPLETED -> STOP slow"]
    run = start(make_chain("C", {"SLOW": FOR_EVER, "CLOCK": "true"}, *rules, "slow STOPPED -> END 9"))
    with working():
        assert finished(run).error_code == 9
    assert step_run(run, "CLOCK").started_at - run.started_at >= timedelta(seconds=1)


def test_a_step_is_retried_before_the_rules_see_its_failure(tmp_path):
    flaky = {"action": {"script": f"test -e {tmp_path}/again || ! touch {tmp_path}/again"}, "restart_on_failure": True}
    run = start(make_chain("C", {"A": flaky}, *in_turn("A"), "A FAILED -> END 1"))
    with working():
        assert finished(run).went_well
    assert [each.status for each in step_run(run, "A").attempts.all()] == ["FAILED", "SUCCEEDED"]


def test_a_retry_of_the_job_starts_its_chain_from_the_beginning(tmp_path):
    steps = {"A": f"echo >> {tmp_path}/a", "B": f"test $(wc -l < {tmp_path}/a) = 2"}
    job = job_of(make_chain("C", steps, *in_turn("A", "B"), "B FAILED -> END 1"), retries=1, retry_delay="0.01s")
    run = run_job(job)
    with working():
        assert (finished(run).went_well, run.attempt, fresh(job).run_count) == (True, 2, 1)
    assert [each.status for each in progress_of(run).steps["B"].earlier] == ["FAILED"]


@pytest.mark.parametrize("recovers", [False, True])
def test_a_lost_step_is_stopped_or_run_again(recovers, tmp_path):
    script = f"test -e {tmp_path}/again || {{ touch {tmp_path}/again; {FOR_EVER}; }}"
    run = start(make_chain("C", {"A": {"action": {"script": script}, "restart_on_recovery": recovers}}, *in_turn("A")))
    with working():
        wait_for((tmp_path / "again").exists)
        close_runs_of_ended_process(Process.objects.get().pid)
        assert at_rest(run).verdict == ("SUCCEEDED" if recovers else "CHAIN_STALLED")


def test_the_timeout_of_the_job_ends_its_chain():
    run = run_job(job_of(make_chain("C", {"A": FOR_EVER}, *in_turn("A")), timeout="0.3s"))
    with working():
        ticking_until(run, lambda run: run.ended_at)
    assert (run.status, run.end_reason, states_of(run)) == ("FAILED", "TIMEOUT", {"A": "STOPPED"})


def test_rules_that_read_the_clock_are_judged_at_each_interval():
    rules = ["1=1 -> START a", "SYSTIMESTAMP > :a.end_date + INTERVAL '1' SECOND -> END"]
    run = start(make_chain("C", {"A": "true"}, *rules, evaluation_interval="1s"))
    with working():
        assert ticking_until(run, lambda run: run.ended_at).went_well
    assert not Event.objects.filter(type="JOB_CHAIN_STALLED").exists()


def test_a_stalled_chain_makes_its_job_miss_due_times():
    job = job_of(make_chain("C", {"A": "false"}, *in_turn("A")), repeat_interval="FREQ=HOURLY", enabled=True)
    run = run_job(job)
    with working():
        at_rest(run)
    assert fresh(job).state == "CHAIN_STALLED"
    for hours in (1, 2):
        dispatch_due(timezone.now() + timedelta(hours=hours))
    (missed,) = job.runs.own().exclude(pk=run.pk)
    assert (missed.status, missed.missed_count, missed.error) == (
        "MISSED",
        2,
        "An earlier run of its chain had stalled.",
    )
    control.stop_job(ADMIN, job.definition)
    assert (finished(run).status, fresh(job).state) == ("STOPPED", "SCHEDULED")


def test_a_nested_chain_is_one_step_with_its_code_and_outputs():
    inner = {"X": 'echo "::output got=$CHAIN_P"', "Y": "exit 4"}
    make_chain("INNER", inner, *in_turn("X", "Y"), "Y FAILED -> END 77", parameters={"p": ""})
    steps = {"N": {"chain": "INNER", "values": {"p": "<${q}>"}}}
    run = start(make_chain("C", steps, *in_turn("N"), "N ERROR_CODE = 77 -> END 78", parameters={"q": "deep"}))
    with working(slots=1):
        assert (finished(run).error_code, run.outputs) == (78, {"got": "<deep>"})


def test_stopping_a_chain_stops_its_nested_chains(tmp_path):
    make_chain("INNERMOST", {"X": f"echo $$ > {tmp_path}/pid; exec {FOR_EVER}"}, *in_turn("X"))
    make_chain("INNER", {"M": {"chain": "INNERMOST"}, "NEXT": "true"}, "TRUE -> START m", "m COMPLETED -> START next")
    run = start(make_chain("C", {"N": {"chain": "INNER"}}, *in_turn("N")))
    with working():
        (pid,) = wait_for(lambda: lines_of(tmp_path / "pid"))
        control.stop_run(ADMIN, run)
        assert finished(run).error == "Stopped by admin."
        assert is_gone(int(pid))
    assert list(Run.objects.values_list("status", flat=True)) == ["STOPPED"] * 4


def test_a_run_keeps_its_version_and_a_running_chain_is_not_dropped(tmp_path):
    steps = {"A": f"until [ -e {tmp_path}/go ]; do sleep 0.02; done", "B": "echo old"}
    run = start(chain := make_chain("C", steps, *in_turn("A", "B")))
    with working():
        step_reaches(run, "A", "RUNNING")
        change(chain, comments="No new version for this.")
        change(chain, **chain_fields(steps | {"B": "echo new"}, *in_turn("A", "B")))
        with pytest.raises(Conflict):
            operations.drop(ADMIN, chain)
        (tmp_path / "go").touch()
        assert output_of(step_run(finished(run), "B")) == "old\n"
        assert output_of(step_run(finished(start(chain)), "B")) == "new\n"
    assert [version.number for version in chain.versions.all()] == [1, 2]


def test_an_operator_runs_a_chain_from_given_steps_or_states():
    chain = make_chain("C", dict.fromkeys("ABC", "true"), *in_turn("A", "B", "C"))
    with pytest.raises(Forbidden):
        start_chain(Actor("viewer", roles={"DEFAULT": Role.VIEWER}), chain)
    from_b = start_chain(Actor("operator", roles={"DEFAULT": Role.OPERATOR}), chain, start_steps=["b"])
    given = start(chain, step_states={"a": "SUCCEEDED", "b": "succeeded"})
    with working():
        assert states_of(finished(from_b)) == {"A": "PAUSED", "B": "SUCCEEDED", "C": "SUCCEEDED"}
        assert [step.step_name for step in finished(given).steps.filter(attempt=1)] == ["C"]
    assert not Job.objects.current().exists()


def test_steps_obey_limits_and_a_chain_keeps_those_of_its_job(tmp_path):
    define("job_class", "ONE", slots=1)
    alone = f"mkdir {tmp_path}/busy && sleep 0.05 && rmdir {tmp_path}/busy"
    rules = ["TRUE -> START a, b, c", "a SUCCEEDED AND b SUCCEEDED AND c SUCCEEDED -> END"]
    job, rival = job_of(make_chain("C", dict.fromkeys("ABC", alone), *rules), job_class="ONE"), make_job("RIVAL")
    define("incompatibility", "APART", jobs=["JOB", "RIVAL"])
    run, other = run_job(job), run_job(rival)
    with working():
        assert at_rest(run).went_well
        assert finished(other).started_at >= run.ended_at


@pytest.mark.parametrize(
    ("steps", "rules", "message"),
    [
        ({"A": "true"}, ["TRUE -> START b"], "names B, which is not a step"),
        ({"A": "true"}, ["a SUCCEEDED -> END"], "No rule starts a step"),
        ({"A": "true"}, ["a SUCEEDED -> END"], r"rules.0.condition: .*at character 3"),
        ({"A": {"program": "NOPE"}}, in_turn("A"), "no program named NOPE"),
        ({"A": {"chain": "C"}}, in_turn("A"), "nested in itself: DEFAULT.C runs DEFAULT.C"),
        ({"A": {}}, in_turn("A"), "exactly one of"),
        (
            {"A": {"action": {"script": "true", "arguments": [""]}, "values": {"1": "${p}"}}},
            in_turn("A"),
            "no parameter P",
        ),
    ],
)
def test_a_chain_that_cannot_run_is_refused(steps, rules, message):
    with pytest.raises(Invalid, match=message):
        make_chain("C", steps, *rules)


def test_a_disabled_chain_may_be_unfinished_and_fails_its_job():
    run = run_job(job_of(make_chain("C", {}, enabled=False)))
    with working():
        assert finished(run).error == "The chain DEFAULT.C is disabled. Enable it, then run this again."


def test_steps_that_are_recorded_together_are_judged_one_at_a_time():
    rules = ["a COMPLETED AND b NOT COMPLETED -> END 1", "b COMPLETED AND a NOT COMPLETED -> END 2"]
    run = start(make_chain("C", dict.fromkeys("AB", FOR_EVER), "TRUE -> START a, b", *rules))
    with working():
        wait_for(lambda: run.steps.filter(status="RUNNING").count() == 2)
        close_runs_of_ended_process(Process.objects.get().pid)
        assert at_rest(run).error_code in (1, 2)


def test_the_check_does_not_clear_a_chain_whose_nested_chain_can_stall():
    make_chain("INNER", {"X": "true"}, *in_turn("X"))
    outer = make_chain("C", {"N": {"chain": "INNER"}}, "TRUE -> START n", "n COMPLETED -> END n.ERROR_CODE")
    report = check_chain(outer.spec, Catalog())
    assert (report.can_stall, [each.code for each in report.findings]) == (None, ["nested_stall"])


@pytest.mark.parametrize(("failing", "verdict"), [("", "SUCCEEDED"), ("S7", "CHAIN_STALLED")])
def test_a_wide_join_starts_only_once_all_its_steps_have_succeeded(failing, verdict):
    names = [f"S{number}" for number in range(40)]
    join = " AND ".join(f"{name} SUCCEEDED" for name in names)
    steps = dict.fromkeys([*names, "LAST"], f'test $JOB_SUBNAME != "{failing}"')
    run = start(
        make_chain("C", steps, f"TRUE -> START {', '.join(names)}", f"{join} -> START last", "last SUCCEEDED -> END")
    )
    with working():
        assert (at_rest(run).verdict, len(states_of(run))) == (verdict, 40 if failing else 41)
