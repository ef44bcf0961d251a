"""A chain's run in progress, as it is read under its job's lock, and the making of its steps' Runs."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Self

from chains.engine import sql
from chains.engine.plan import Plan, plan_of
from chains.engine.states import state_from
from chains.rules import Flags, Move, StepState
from chains.rules.ruleset import Trigger
from chains.values import filled, sources_in
from jobs.engine.batches import Rows, execute, write
from jobs.engine.sql import moment
from jobs.engine.wake import wake_engine
from jobs.models import Cause, ChainState, Run, Status
from schedulerweb.core.errors import Invalid

# What a step does not inherit from the parameters of its chain's run.
_OWN = ("arguments", "chain_parameters", "start_steps", "step_states", "direct")
BY_RULE = "rule "


def add_step(chain: Run, name: str, started_by: str, **fields: Any) -> Run:
    """For a step that no worker is to run."""
    shared = {"job_id": chain.job_id, "due_at": chain.due_at, "queue": chain.queue, "priority": chain.priority}
    return Run.objects.create(
        cause=Cause.STEP, parent=chain, step_name=name, requested_by=started_by, **shared | fields
    )


@dataclass
class LiveChain:
    run_id: int
    job_id: int
    parent_id: int | None
    chain_state: str
    parameters: dict[str, Any]
    plan: Plan
    flags: Flags
    is_ending: bool

    @classmethod
    def read(cls, run_id: int, rows: Rows | None = None) -> Self | None:
        """None unless it is under way. `rows` are those of `sql.read_chain`, if the caller has them."""
        for job_id, parent_id, state, parameters, digest, flags, ending in rows or execute(sql.read_chain(run_id))[0]:
            plan = plan_of(run_id, digest)
            return cls(run_id, job_id, parent_id, state, json.loads(parameters), plan, plan.flags(flags), bool(ending))
        return None

    @cached_property
    def run(self) -> Run:
        return Run.objects.select_related("job").defer("snapshot", "job__snapshot").get(pk=self.run_id)

    def states(self, names: Collection[str]) -> dict[str, StepState]:
        rows, reads_times = execute(sql.read_steps(self.run_id, names))[0], bool(self.plan.rules.sql)
        return {
            name: StepState(
                state_from(status, chain_state, attempt, held_by),
                code,
                *((each and moment(each).astimezone(self.plan.zone) for each in times) if reads_times else ()),
            )
            for name, status, chain_state, attempt, held_by, code, *times in rows
        }

    @property
    def is_simple(self) -> bool:
        """Its conditions only turn true, and no step completes within a decision."""
        return self.plan.conditions_stay_true and not self.flags.skip

    @cached_property
    def _unfinished(self) -> list[str]:
        return [name for (name,) in execute(sql.read_unfinished_step(self.job_id, self.run_id))[0]]

    def open_triggers(self, changed: Collection[str]) -> list[Trigger]:
        """For a simple chain. One unfinished step rules out a wide join, which spares each hop reading all of it."""
        joins = self.plan.joins
        return [
            each
            for each in self.plan.rules.triggers(changed)
            if id(each.condition) not in joins or joins[id(each.condition)].isdisjoint(self._unfinished)
        ]

    def states_to_judge(self, changed: Collection[str] | None) -> dict[str, StepState]:
        rules = self.plan.rules
        if changed is None or not (self.plan.joins and self.is_simple):
            return self.states(rules.steps if changed is None else rules.needs(changed, self.flags))
        named = (step for each in self.open_triggers(changed) for step in (*each.reads, *each.rule.action.steps))
        return self.states({*changed, *named, *self._unfinished})

    def was_stopped_by_rule(self, name: str) -> bool:
        return Run.objects.steps_of(self.run_id).filter(step_name=name, chain_state=ChainState.STOPPED).exists()

    def start(self, moves: Iterable[Move], now: datetime, by: str = "") -> list[str]:
        """Returns the steps that failed at once, for want of a value."""
        statements, failed, elsewhere = [], [], False
        for name, rule, delay in moves:
            step, started_by = self.plan.steps[name], by or BY_RULE + rule
            if step.event:
                self._listen(name, started_by, now, delay)
                continue
            try:
                parameters = self._parameters_of(name)
            except Invalid as error:
                ended = {"status": Status.FAILED, "error_code": 1, "started_at": now, "ended_at": now}
                add_step(self.run, name, started_by, error=str(error), **ended)
                failed.append(name)
                continue
            launch, not_before = self.plan.launches[name], now + delay if delay else None
            statements.append(
                sql.insert_step(self.run_id, name, started_by, launch, parameters, step.queue, not_before)
            )
            elsewhere = elsewhere or bool(step.queue)
        write(*statements)
        # The worker that records a result has a slot free for one step, and claims it in this transaction.
        if len(statements) > 1 or elsewhere:
            wake_engine()
        return failed

    def _listen(self, name: str, started_by: str, now: datetime, delay: timedelta) -> None:
        step = self.plan.steps[name]
        assert step.event
        fields: dict[str, Any] = {"status": Status.QUEUED, "not_before": now + delay}
        if not delay:
            until = step.timeout and now + step.timeout
            fields = {"status": Status.RUNNING, "attempt": 1, "started_at": now, "not_before": until}
        parameters = {"event": step.event.brief(), "timeout": step.timeout and step.timeout.total_seconds()}
        reason = f"Waits for an event: {step.summary}."
        add_step(self.run, name, started_by, parameters=parameters, waiting_reason=reason, **fields)

    def _parameters_of(self, name: str) -> dict[str, Any]:
        parameters = {key: value for key, value in self.parameters.items() if key not in _OWN}
        parameters["job_subname"] = name
        if not (self.plan.spec.parameters or name in self.plan.late_values):
            return parameters
        chosen = self.plan.spec.parameters | self.parameters.get("chain_parameters", {})
        variables = {f"CHAIN_{key}": value for key, value in chosen.items()}
        parameters["variables"] = parameters.get("variables", {}) | variables
        if values := self.plan.late_values.get(name):
            sources = {step for step, _ in sources_in(values.values()) if step}
            rows = Run.objects.steps_of(self.run_id).filter(step_name__in=sources).values_list("step_name", "outputs")
            outputs = {step: each or {} for step, each in rows}
            parameters["arguments"] = {key: filled(text, chosen, outputs) for key, text in values.items()}
        return parameters
