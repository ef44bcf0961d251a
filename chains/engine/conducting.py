"""Judges a chain's rules and carries out what they decide. The caller holds the job's lock."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime

from django.db import DatabaseError, InterfaceError
from django.db.models import Q

from chains.engine import sql
from chains.engine.ending import close_if_quiet, end_chain, stop_steps, trouble_in
from chains.engine.live import BY_RULE, LiveChain, add_step
from chains.engine.states import ended_now
from chains.models import ChainRun
from chains.rules import SUCCEEDED, Decision, Start, State, StepState, decide, waiting_rules
from jobs.actions.base import Outcome
from jobs.engine.batches import Rows
from jobs.engine.execution import stopped, timed_out
from jobs.engine.finish import end_without_worker
from jobs.engine.settle import raise_event
from jobs.engine.wake import wake_engine
from jobs.models import IDLE, ChainState, EventType, Job, Run, Status, StopRequest
from schedulerweb.core import clock

logger = logging.getLogger(__name__)

_WAITS_NAMED = 3


first_question = sql.read_chain


def steps_ended(run_id: int, alarming: Mapping[str, bool], answer: Rows | None = None) -> None:
    """These steps have ended for good. It says of each whether people should hear of that."""
    try:
        if chain := LiveChain.read(run_id, answer):
            _after_steps(chain, alarming)
    except DatabaseError, InterfaceError:
        raise
    except Exception as error:
        # Raising would refuse the step's result for ever, and with it the worker's other results.
        give_up(run_id, error)


def give_up(run_id: int, error: Exception) -> None:
    logger.error("Run %s could not go on", run_id, exc_info=error)
    end_chain(run_id, Outcome.failed(f"The scheduler could not go on: {type(error).__name__}: {error}"))


def _after_steps(chain: LiveChain, alarming: Mapping[str, bool]) -> None:
    if chain.is_ending:
        close_if_quiet(chain.run_id)
        return
    if pausing := chain.flags.pause.intersection(alarming):
        Run.objects.steps_of(chain.run_id).filter(step_name__in=pausing, chain_state="").update(
            chain_state=ChainState.PAUSED
        )
    names = list(alarming)
    if len(names) <= 1 or not _order_matters(chain, names):
        judge(chain, names, failed=[name for name in names if alarming[name]])
        return
    # As the simulator and the verifier have it, steps end one at a time.
    for index, name in enumerate(names):
        if (current := LiveChain.read(chain.run_id)) and not current.is_ending:
            judge(current, [name], failed=[name] * alarming[name], yet_to_end=names[index + 1 :])


def _order_matters(chain: LiveChain, names: list[str]) -> bool:
    """Otherwise conditions only turn true, and judging the steps together starts the same ones."""
    if not chain.is_simple:
        return True
    triggers = chain.open_triggers(names)
    deciding = [each for each in triggers if not isinstance(each.rule.action, Start) or each.rule.action.delay]
    states = chain.states({step for each in deciding for step in each.reads}) if deciding else {}
    return any(each.condition.holds(states, clock.now()) for each in deciding)


def judge(
    chain: LiveChain, changed: Collection[str] | None, failed: Collection[str] = (), yet_to_end: Collection[str] = ()
) -> None:
    """`changed` is as for `decide`. The `failed` steps alert here, unless the chain's end or stall now does."""
    rules, failed, stops = chain.plan.rules, list(failed), []
    while True:
        now = clock.now()
        states = chain.states_to_judge(changed)
        for name in yet_to_end:
            if (seen := states.get(name, StepState())).state != State.STOPPED or not chain.was_stopped_by_rule(name):
                states[name] = seen._replace(state=State.RUNNING, end_date=None)
        decision = decide(rules, states, now.astimezone(chain.plan.zone), changed=changed, flags=chain.flags)
        stops += _record(chain, decision, states.keys(), now)
        if not (changed := chain.start(decision.starts, now)):
            break
        failed += changed
    if end := decision.end:
        why = f"Rule {end.rule} ended the chain with code {end.code}."
        end_chain(chain.run_id, Outcome.failed(why, end.code) if end.code else Outcome())
        return
    is_stuck = decision.stuck and not _has_active_step(chain)
    if failed and not is_stuck:
        for step in (
            Run.objects.steps_of(chain.run_id).filter(step_name__in=failed).exclude(chain_state=ChainState.STOPPED)
        ):
            _alert(EventType.JOB_STEP_FAILED, chain, step)
    _set_state(chain, "" if not is_stuck else ChainState.STALLED if decision.stalled else ChainState.STUCK)
    # Last, since a nested chain that ends at once has this chain judged again.
    for step_id, by in stops:
        stop_steps(Run.objects.filter(pk=step_id), by)


def _alert(event_type: EventType, chain: LiveChain, run: Run, detail: str = "") -> None:
    raise_event(event_type, chain.run.job, run, detail)
    # So that the run which next goes well ends the incident, even if it is this one after a repair.
    Job.objects.filter(pk=chain.job_id).update(troubled=True, needs_settling=True)


def _record(chain: LiveChain, decision: Decision, with_runs: Collection[str], now: datetime) -> list[tuple[int, str]]:
    """All but the starts. Returns the steps that are yet to be stopped, and by what."""
    for name, rule, _ in decision.skips:
        state = ChainState.PAUSED if decision.states[name].state == State.PAUSED else ChainState.SKIPPED
        add_step(chain.run, name, BY_RULE + rule, chain_state=state, **ended_now(SUCCEEDED, now))
    for name, rule, _ in decision.pauses:
        add_step(chain.run, name, BY_RULE + rule, status=Status.QUEUED, chain_state=ChainState.PAUSED_BEFORE)
    stops = []
    for name, rule, _ in decision.stops:
        if name not in with_runs:
            add_step(chain.run, name, "", status=Status.QUEUED)
        step = Run.objects.steps_of(chain.run_id).filter(step_name=name)
        step.update(chain_state=ChainState.STOPPED)
        stops.append((step.values_list("pk", flat=True).get(), BY_RULE + rule))
    return stops


def _has_active_step(chain: LiveChain) -> bool:
    under_way = Run.objects.active().filter(job=chain.job_id, parent=chain.run_id)
    if under_way.exclude(chain_state__in=[ChainState.STOPPED, *IDLE]).exists():
        return True
    return Run.objects.steps_of(chain.run_id).filter(chain_state=ChainState.PAUSED).exists()


def _set_state(chain: LiveChain, state: str) -> None:
    if state == chain.chain_state:
        return
    reason = _why_stalled(chain) if state else ""
    Run.objects.filter(pk=chain.run_id).update(chain_state=state, waiting_reason=reason)
    # A stalled nested chain has raised its own alert.
    if state and not Run.objects.steps_of(chain.run_id).filter(chain_state__in=IDLE).exists():
        _alert(EventType.JOB_CHAIN_STALLED, chain, chain.run, reason)
    chain.chain_state = state
    if chain.parent_id and (outer := LiveChain.read(chain.parent_id)) and not outer.is_ending:
        judge(outer, None)


def _why_stalled(chain: LiveChain) -> str:
    rules, steps = chain.plan.rules, Run.objects.steps_of(chain.run_id)
    nested = steps.filter(chain_state__in=IDLE).values_list("step_name", flat=True)
    causes = trouble_in(steps, Q(status=Status.STOPPED)) + [f"The nested chain {name} has stalled." for name in nested]
    waits = waiting_rules(rules, chain.states(rules.steps), clock.now().astimezone(chain.plan.zone))
    waits = sorted(waits, key=lambda wait: wait.possible)[:_WAITS_NAMED]
    causes = causes or [f"Rule {wait.rule} is not true: {wait.reason}." for wait in waits]
    return " ".join(["The chain has stalled: no step is running, and no rule starts one or ends it.", *causes])


def judge_afresh(run_id: int) -> None:
    """At the start, and after a repair."""
    if (chain := LiveChain.read(run_id)) and not chain.is_ending:
        judge(chain, None)
        wake_engine()


def set_alarm(run_id: int) -> None:
    """For the chain's next evaluation, or its timeout."""
    if chain := LiveChain.read(run_id):
        interval = chain.plan.spec.evaluation_interval
        timeout = ChainRun.objects.values_list("times_out_at", flat=True).get(pk=run_id)
        times = [] if chain.is_ending else [each for each in (timeout, interval and clock.now() + interval) if each]
        Run.objects.filter(pk=run_id).update(not_before=min(times, default=None))


def look_at(run: Run) -> None:
    """Its alarm has rung."""
    timeout = ChainRun.objects.values_list("times_out_at", flat=True).get(pk=run.pk)
    if timeout and run.started_at and timeout <= clock.now():
        end_chain(run.pk, timed_out(timeout - run.started_at))
    else:
        steps_ended(run.pk, {})
        wake_engine()
    set_alarm(run.pk)


def stop(run_id: int) -> None:
    """Carries out the stop request of a run that is RUNNING with no worker: a chain, or a wait for an event."""
    if not (run := Run.objects.filter(pk=run_id, status=Status.RUNNING, worker_id=None).first()):
        return
    force = run.stop_request == StopRequest.FORCE
    outcome = stopped(f"Stopped{' with force' * force} by {run.stopped_by}.")
    if ChainRun.objects.filter(pk=run_id).exists():
        end_chain(run_id, outcome, by=run.stopped_by, force=force)
    elif run.parent_id:
        end_without_worker(run, replace(outcome, error=f"Stopped by {run.stopped_by} while it waited for its event."))
