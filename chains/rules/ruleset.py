"""A chain's rules, indexed so that one step's end touches only the rules that name it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from chains.rules.actions import Action, Start, Stop
from chains.rules.conditions import Condition, Or, Sql, leaves, steps_in
from chains.rules.parsing import parse_action, parse_condition
from chains.rules.states import NO_FLAGS, Flags


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    condition: Condition
    action: Action
    condition_text: str
    action_text: str


def parse_rule(name: str, condition: str, action: str) -> Rule:
    return Rule(name, parse_condition(condition), parse_action(action), condition, action)


class Trigger(NamedTuple):
    """One side of a rule's outer OR. Judged apart, `a FAILED OR b FAILED OR ...` costs one test for each hop."""

    rule: Rule
    condition: Condition
    reads: tuple[str, ...]


class RuleSet:
    """Never changes, so build it once for each version of a chain. Names are in upper case; rules' names are unique."""

    def __init__(
        self, steps: Iterable[str], rules: Iterable[Rule], evaluation_interval: timedelta | None = None
    ) -> None:
        self.steps = tuple(dict.fromkeys(steps))
        self.known = frozenset(self.steps)
        self.rules = tuple(sorted(rules, key=lambda rule: rule.name))
        self.named = {rule.name: rule for rule in self.rules}
        if len(self.named) < len(self.rules):
            raise ValueError("Two rules of the chain have the same name.")
        self.evaluation_interval = evaluation_interval
        self.sql = [leaf for rule in self.rules for leaf in leaves(rule.condition) if isinstance(leaf, Sql)]
        self.uses_clock = any(leaf.uses_clock for leaf in self.sql)
        self.starters: dict[str, list[Rule]] = {step: [] for step in self.steps}
        self.stoppers: dict[str, list[Rule]] = {}
        self._triggers: list[Trigger] = []
        self._reading: dict[str, list[int]] = defaultdict(list)
        # These can act although no step that they name has just completed.
        self._always: list[int] = []
        for rule in self.rules:
            self._add(rule)

    def _add(self, rule: Rule) -> None:
        for step in self.known.intersection(rule.action.steps):
            if isinstance(rule.action, Start):
                self.starters[step].append(rule)
            elif isinstance(rule.action, Stop):
                self.stoppers.setdefault(step, []).append(rule)
        for side in rule.condition.parts if isinstance(rule.condition, Or) else (rule.condition,):
            trigger = Trigger(rule, side, steps_in(side))
            for step in trigger.reads:
                self._reading[step].append(len(self._triggers))
            if isinstance(rule.action, Stop) or any(isinstance(leaf, Sql) for leaf in leaves(side)):
                self._always.append(len(self._triggers))
            self._triggers.append(trigger)

    def triggers(self, changed: Iterable[str] | None) -> list[Trigger]:
        """What must be judged after these steps completed, in the order of the rules' names."""
        if changed is None:
            return self._triggers
        numbers = set(self._always)
        for step in changed:
            numbers.update(self._reading.get(step, ()))
        return [self._triggers[number] for number in sorted(numbers)]

    def needs(self, changed: Iterable[str], flags: Flags = NO_FLAGS) -> set[str]:
        """The steps whose states `decide` reads, given the same `changed` and `flags`."""
        completing = set(changed)
        needed, fresh = set(completing), set(completing)
        while True:
            triggers, fresh = self.triggers(fresh), set()
            for rule, _, reads in triggers:
                needed.update(reads, rule.action.steps)
                # Stopped and skipped steps complete within the same decision.
                if isinstance(rule.action, Stop):
                    fresh.update(rule.action.steps)
                elif isinstance(rule.action, Start):
                    fresh.update(flags.skip.intersection(rule.action.steps))
            fresh -= completing
            if not fresh:
                return needed & self.known
            completing |= fresh

    def next_steps(self, step: str) -> set[str]:
        """The steps started by a rule that reads this one."""
        actions = (self._triggers[number].rule.action for number in self._reading.get(step, ()))
        return {target for action in actions if isinstance(action, Start) for target in action.steps} & self.known

    def following(self, steps: Iterable[str]) -> set[str]:
        """These steps and all that follows them."""
        found = set(steps)
        unvisited = list(found)
        while unvisited:
            fresh = self.next_steps(unvisited.pop()) - found
            found |= fresh
            unvisited += fresh
        return found
