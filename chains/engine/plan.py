"""All that a run needs of its chain and the programs, worked out once so that a hop looks nothing up."""

import json
from collections import Counter
from functools import lru_cache
from hashlib import sha256
from typing import Any, Self

from chains.models import ChainRun
from chains.rules.conditions import awaited, early_tests
from chains.spec import ChainSpec, StepSpec
from chains.steps import action_of, late_values
from jobs.calendar import find_zone
from jobs.engine.limits import Needs
from jobs.spec import RunPolicy, Snapshot
from schedulerweb.core.definitions.catalog import Catalog

PLANS_KEPT = 200
WIDE = 16
_by_digest: dict[str, Plan] = {}


class Plan:
    def __init__(self, text: str) -> None:
        self.text, self.digest = text, sha256(text.encode()).hexdigest()
        data = json.loads(text)
        self.spec = ChainSpec.model_validate(data["spec"])
        self.zone = find_zone(data["time_zone"])
        # For each step but those that wait for an event: its run's snapshot and needs, as JSON text.
        self.launches: dict[str, list[str]] = data["launches"]
        self.steps = {step.name: step for step in self.spec.steps}
        self.rules = self.spec.rule_set()
        self.conditions_stay_true = not (
            self.rules.sql or self.rules.stoppers or any(any(early_tests(rule.condition)) for rule in self.rules.rules)
        )
        # The steps that each wide join waits for, by the identity of its condition.
        self.joins = {
            id(each.condition): awaited(each.condition) for each in self.rules.triggers(None) if len(each.reads) > WIDE
        }
        self.late_values = {step.name: values for step in self.spec.steps if (values := late_values(step))}
        # From the JSON text of ChainRun.flags.
        self.flags = lru_cache(maxsize=8)(lambda changed: self.spec.flags(json.loads(changed)))

    @classmethod
    def of(cls, spec: ChainSpec, job: Snapshot, held: Needs, class_id: int | None, before: Self | None = None) -> Plan:
        """`held` is what the chain's own run holds. A program that is not found stays as it was `before`."""
        catalog, launches = Catalog(), {}
        catalog.preload(("program", spec.namespace, step.program) for step in spec.steps if step.program)
        for step in spec.steps:
            is_gone = any(not catalog.resolve(mark.kinds, name, spec.namespace) for _, mark, name in step.references())
            if is_gone and before and before.steps.get(step.name) == step and step.name in before.launches:
                launches[step.name] = before.launches[step.name]
            elif action := action_of(step):
                snapshot = {name: value for name, value in step.brief().items() if name in RunPolicy.model_fields}
                snapshot |= {"namespace": job.namespace, "job_name": job.job_name, "time_zone": job.time_zone}
                snapshot["action"] = action.resolved(catalog, spec.namespace).brief()
                snapshot |= {"names_in": spec.namespace} if spec.namespace != job.namespace else {}
                needs = _needs(step, spec.namespace, catalog, held, class_id)
                launches[step.name] = [json.dumps(snapshot), needs.as_text()]
        return _parsed(json.dumps({"spec": spec.brief(), "time_zone": job.time_zone, "launches": launches}))


@lru_cache(maxsize=16)
def _parsed(text: str) -> Plan:
    return Plan(text)


def _needs(step: StepSpec, namespace: str, catalog: Catalog, held: Needs, class_id: int | None) -> Needs:
    def stored(kind: str, name: str, namespace: str) -> Any:
        return name and (key := catalog.resolve([kind], name, namespace)) and catalog.stored(key)

    units = Counter({class_id: 1} if class_id else {})
    if program := stored("program", step.program or getattr(step.action, "program", ""), namespace):
        for name, count in program.spec.resources.items():
            # A step that waited for what its own chain holds would wait for ever.
            if (resource := stored("resource", name, program.namespace_id)) and resource.pk not in held.units:
                units[resource.pk] += count
    return Needs(units=units, program=program.pk if program else None, role="step")


def remember(plan: Plan) -> Plan:
    if len(_by_digest) >= PLANS_KEPT:
        _by_digest.clear()
    _by_digest[plan.digest] = plan
    return plan


def plan_of(run_id: int, digest: str) -> Plan:
    return _by_digest.get(digest) or remember(_parsed(ChainRun.objects.values_list("plan", flat=True).get(pk=run_id)))
