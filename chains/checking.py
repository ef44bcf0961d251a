"""The verifier's findings, with those that depend on other definitions."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from functools import lru_cache
from typing import Any

from django.utils import timezone

from chains.rules import Finding, Flags, Report, RuleSet, errors_in, verify
from chains.rules.checking import BUDGET
from chains.spec import ChainSpec, StepSpec
from chains.steps import action_of, nested_chains
from jobs.triggers.subscriptions import check_condition
from schedulerweb.core.definitions.catalog import Catalog, Key, key_of
from schedulerweb.core.errors import Invalid

MAX_NESTING = 20


def check_chain(spec: ChainSpec, catalog: Catalog, budget: int = BUDGET) -> Report:
    report, about_steps = _verified(spec, budget), list(_about_steps(spec, catalog))
    if any(each.severity == "error" for each in about_steps):
        return Report(None, (*about_steps, *report.findings))
    known: dict[Key, bool] = {}
    doubts = [
        Finding(
            "nested_stall", "warning", f"The chain {key[2]}, in step {step.name}, may stall. Check it.", (step.name,)
        )
        for step in spec.steps
        for key in _nested_in(step, spec, catalog)
        if not step.skip and _may_stall(key, catalog, known)
    ]
    can_stall = report.can_stall or (None if doubts else report.can_stall)
    return Report(can_stall, (*about_steps, *report.findings, *doubts))


def _verified(spec: ChainSpec, budget: int = BUDGET) -> Report:
    hour = timezone.localtime().replace(minute=0, second=0, microsecond=0)
    return _verified_rules(spec.rule_set(), spec.flags().skip, hour, str(hour.tzinfo), budget)


@lru_cache(maxsize=32)
def _verified_rules(rules: RuleSet, skipped: frozenset[str], hour: datetime, zone: str, budget: int) -> Report:
    """`zone` is in the key because equal moments of different zones are equal."""
    return verify(rules, hour, flags=Flags(skip=skipped), budget=budget)


def _may_stall(key: Key, catalog: Catalog, known: dict[Key, bool]) -> bool:
    if key not in known:
        spec = catalog.spec(key)
        inner = (each for step in spec.steps if not step.skip for each in _nested_in(step, spec, catalog))
        known[key] = _verified(spec).can_stall is not False or any(_may_stall(each, catalog, known) for each in inner)
    return known[key]


def why_it_cannot_run(spec: ChainSpec, catalog: Catalog) -> list[Finding]:
    """This needs no solver."""
    return [*(each for each in _about_steps(spec, catalog) if each.severity == "error"), *errors_in(spec.rule_set())]


def check_report(report: Report) -> dict[str, Any]:
    """For the CLI and the API."""
    findings = [asdict(each) | {"at": each.at and each.at.isoformat()} for each in report.findings]
    return {"can_stall": report.can_stall, "findings": findings}


def _about_steps(spec: ChainSpec, catalog: Catalog) -> Iterator[Finding]:
    catalog.preload(("program", spec.namespace, step.program) for step in spec.steps if step.program)
    heights: dict[Key, int] = {}
    for step in spec.steps:
        missing = [
            Finding(f"unknown_{marker.kinds[0]}", "error", f"Step {step.name}: {marker.missing(name)}", (step.name,))
            for _, marker, name in step.references()
            if not catalog.resolve(marker.kinds, name, spec.namespace)
        ]
        yield from missing or _about_step(step, spec, catalog, heights)
    for name, problem in spec.unknown_sources():
        yield Finding("bad_values", "error", f"Step {name}: {problem}", (name,))


def _about_step(step: StepSpec, spec: ChainSpec, catalog: Catalog, heights: dict[Key, int]) -> Iterator[Finding]:
    try:
        _height(step, spec, catalog, {key_of(spec): spec.full_name}, heights)
    except Invalid as error:
        yield Finding("self_nesting", "error", f"Step {step.name}: {error}", (step.name,))
    try:
        if action := action_of(step):
            action.check(catalog, spec.namespace)
        if step.action and step.values:
            step.action.resolved(catalog, spec.namespace).checked_overrides(dict.fromkeys(step.values, ""))
        if step.event:
            check_condition(step.event)
    except Invalid as error:
        yield Finding("bad_values", "error", f"Step {step.name}: {error}", (step.name,))
    if (name := step.program or step.chain) and not catalog.find([step.kind], name, spec.namespace).enabled:
        message = f"Step {step.name} fails when it runs, as the {step.kind} {name} is disabled."
        yield Finding("disabled", "warning", message, (step.name,))


def _height(step: StepSpec, spec: ChainSpec, catalog: Catalog, path: dict[Key, str], heights: dict[Key, int]) -> int:
    """How many levels of chains lie in this step. Raises Invalid for a circle, or too many."""
    return max((_levels(key, catalog, path, heights) for key in _nested_in(step, spec, catalog)), default=0)


def _nested_in(step: StepSpec, spec: ChainSpec, catalog: Catalog) -> list[Key]:
    return [key for name in nested_chains(step) if (key := catalog.resolve(["chain"], name, spec.namespace))]


def _levels(key: Key, catalog: Catalog, path: dict[Key, str], heights: dict[Key, int]) -> int:
    if key in path:
        raise Invalid(f"A chain is nested in itself: {' runs '.join([*path.values(), path[key]])}.")
    if key not in heights and len(path) < MAX_NESTING:
        inner = catalog.spec(key)
        deeper = path | {key: inner.full_name}
        heights[key] = 1 + max((_height(each, inner, catalog, deeper, heights) for each in inner.steps), default=0)
    if len(path) + heights.get(key, 1) > MAX_NESTING:
        raise Invalid(f"Chains are nested more than {MAX_NESTING} deep.")
    return heights[key]
