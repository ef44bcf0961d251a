"""What defines a chain. `chains.rules` is imported late, as many installations have no chain."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import timedelta
from functools import lru_cache
from itertools import starmap
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from chains.layouts import ChainLayout
from chains.values import sources_in
from jobs.actions.base import AnyAction
from jobs.programs.arguments import MAX_ARGUMENTS, ValueText
from jobs.spec import QueueName, RunPolicy
from jobs.triggers.spec import ListensFor
from schedulerweb.core.definitions.spec import DefinitionSpec, Spec, field_error
from schedulerweb.core.definitions.types import Duration, Name, Prose, QualifiedName, RefersTo, normal_name
lazy from chains.rules import Flags, Rule, RuleError, RuleSet, parse_rule

MAX_STEPS, MAX_RULES = 5000, 20_000
SHORTEST_INTERVAL = timedelta(seconds=1)
FLAGS = ("skip", "pause", "pause_before")
StepKind = Literal["program", "chain", "event", "action"]
_KINDS: tuple[StepKind, ...] = ("program", "chain", "event", "action")


class _StepWork(Spec):
    name: Name
    program: Annotated[QualifiedName, RefersTo(("program",))] = ""
    chain: Annotated[QualifiedName, RefersTo(("chain",))] = ""
    event: ListensFor | None = None
    action: AnyAction | None = None
    values: dict[str, ValueText] = Field(
        default={},
        max_length=MAX_ARGUMENTS,
        description="For its arguments. ${NAME} is a parameter of the chain, and ${STEP.name} a step's output.",
    )
    comments: Prose = ""


class StepSpec(RunPolicy, _StepWork):
    """Exactly one of a program, a nested chain, an event to wait for, and an action of its own."""

    skip: bool = Field(default=False, description="When due, it counts as SUCCEEDED without running.")
    pause: bool = Field(default=False, description="It runs, and what follows waits until it is released.")
    pause_before: bool = Field(default=False, description="When due, it waits until it is released.")
    queue: QueueName | None = Field(default=None, description="Without one, the job's.")

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if sum(bool(getattr(self, kind)) for kind in _KINDS) != 1:
            raise field_error("program", "Give a step exactly one of program, chain, event and action.")
        if self.event and (self.values or self.retries):
            raise field_error("event", "A step that waits for an event takes neither values nor retries.")
        if self.retries and (self.restartable or self.restart_on_failure):
            raise field_error("retries", "Choose one: retries of your own, or Oracle's restart on failure.")
        return self

    @property
    def kind(self) -> StepKind:
        return next(kind for kind in _KINDS if getattr(self, kind))

    @property
    def summary(self) -> str:
        if self.event:
            return self.event.trigger_in_words() or f"When {self.event.file_watcher} finds a file"
        return self.action.summary if self.action else self.program or self.chain


@lru_cache(maxsize=MAX_RULES)
def _parsed(name: str, condition: str, action: str) -> Rule:
    return parse_rule(name, condition, action)


@lru_cache(maxsize=32)
def _rule_set(steps: tuple[str, ...], rules: tuple[tuple[str, str, str], ...], interval: timedelta | None) -> RuleSet:
    return RuleSet(steps, starmap(_parsed, rules), interval)


class RuleSpec(Spec):
    name: Annotated[str, AfterValidator(lambda name: name and normal_name(name))] = ""
    condition: str
    action: str
    comments: Prose = ""

    @field_validator("condition", mode="before")
    @classmethod
    def _true_is_text(cls, given: Any) -> Any:
        return str(given).upper() if isinstance(given, bool) else given

    @model_validator(mode="after")
    def _is_readable(self) -> Self:
        try:
            self.parsed()
        except RuleError as error:
            raise field_error(error.part, str(error)) from error
        return self

    def parsed(self) -> Rule:
        return _parsed(self.name, self.condition, self.action)


def _refuse_twins(names: Iterable[str], what: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"Two {what} are named {repeated[0]}.")


class ChainSpec(DefinitionSpec):
    steps: list[StepSpec] = Field(
        default=[], max_length=MAX_STEPS, description="Each has a name, and a program, chain, event or action."
    )
    rules: list[RuleSpec] = Field(
        default=[], max_length=MAX_RULES, description="Each has a condition and an action. Their order never matters."
    )
    parameters: dict[str, ValueText] = Field(
        default={}, max_length=MAX_ARGUMENTS, description="With their defaults. A job or a single run can set them."
    )
    evaluation_interval: Duration | None = Field(
        default=None, description="Also judge the rules this often, for those that read the clock."
    )
    enabled: bool = Field(default=True, description="A disabled chain may be unfinished. Its jobs fail when they run.")
    layout: ChainLayout | None = Field(default=None, description="Where the editor's boxes were put by hand.")

    @field_validator("steps")
    @classmethod
    def _steps_differ(cls, steps: list[StepSpec]) -> list[StepSpec]:
        _refuse_twins((step.name for step in steps), "steps")
        return steps

    @field_validator("rules")
    @classmethod
    def _all_named(cls, rules: list[RuleSpec]) -> list[RuleSpec]:
        taken = [rule.name for rule in rules if rule.name]
        _refuse_twins(taken, "rules")
        known = set(taken)
        free = (name for number in range(1, len(rules) + 1) if (name := f"RULE_{number}") not in known)
        return [rule if rule.name else rule.model_copy(update={"name": next(free)}) for rule in rules]

    @field_validator("parameters")
    @classmethod
    def _named_like_variables(cls, parameters: dict[str, str]) -> dict[str, str]:
        if bad := [name for name in parameters if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,127}", name)]:
            raise ValueError(f"'{bad[0]}' cannot name a parameter: use letters, digits and _, and no digit first.")
        _refuse_twins(map(str.upper, parameters), "parameters")
        return {name.upper(): value for name, value in parameters.items()}

    @field_validator("evaluation_interval")
    @classmethod
    def _not_too_often(cls, interval: timedelta | None) -> timedelta | None:
        if interval and interval < SHORTEST_INTERVAL:
            raise ValueError("This must be at least a second.")
        return interval

    def brief(self) -> dict[str, Any]:
        return super().brief() | ({"steps": [step.brief() for step in self.steps]} if self.steps else {})

    def rule_set(self) -> RuleSet:
        """The same object for chains of one structure, so that it can be the key of a cache."""
        rules = tuple((rule.name, rule.condition, rule.action) for rule in self.rules)
        return _rule_set(tuple(step.name for step in self.steps), rules, self.evaluation_interval)

    def flags(self, otherwise: Mapping[str, Mapping[str, bool]] = {}) -> Flags:
        """`otherwise` is what a run sets, by flag and step."""

        def having(flag: str) -> frozenset[str]:
            changed = otherwise.get(flag, {})
            return frozenset(step.name for step in self.steps if changed.get(step.name, getattr(step, flag)))

        return Flags(**{flag: having(flag) for flag in FLAGS})

    def unknown_sources(self) -> list[tuple[str, str]]:
        """Each step whose values name a parameter or step that the chain lacks, with what is wrong."""
        steps, found = {step.name for step in self.steps}, []
        for step in self.steps:
            for source, name in sources_in(step.values.values()):
                if source not in steps if source else name not in self.parameters:
                    lacking = f"step {source}" if source else f"parameter {name}"
                    found.append((step.name, f"The chain has no {lacking}. For the text ${{, write $${{."))
        return found
