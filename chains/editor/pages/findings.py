"""The check's findings, as the editor lists and marks them."""

import json
from typing import Any, NamedTuple

from chains.editor.edits.rules import unhandled_steps
from chains.graph.diagram import step_id
from chains.pages.definition import TONES
from chains.rules import Finding, Report, RuleSet, steps_in
from chains.spec import ChainSpec

MOST_LISTED, MOST_IN_A_PATH = 40, 4


class Listed(NamedTuple):
    number: int
    finding: Finding
    tone: str
    # The end of the way that leads to it: each step with its outcome.
    path: list[tuple[str, str]]
    is_path_cut: bool
    # As JSON: the nodes to light up, and the edit that mends it.
    nodes: str
    fix: str


def _path_to(finding: Finding, rules: RuleSet) -> list[str]:
    """Back from its first step, through what each step waited for in the example."""
    path = dict.fromkeys(step for step in finding.steps[:1] if step in finding.order)
    while path:
        awaited = (step for rule in rules.starters[next(reversed(path))] for step in steps_in(rule.condition))
        if not (before := next((step for step in awaited if step in finding.outcomes and step not in path), None)):
            break
        path[before] = None
    return list(reversed(path))


def _listed(number: int, finding: Finding, rules: RuleSet) -> Listed:
    path, fix = _path_to(finding, rules), {}
    if suggested := finding.suggestion:
        fix = {"do": "set_rule", **vars(suggested)}
    return Listed(
        number,
        finding,
        TONES[finding.severity],
        [(step, finding.outcomes[step].split()[0].lower()) for step in path[-MOST_IN_A_PATH:]],
        len(path) > MOST_IN_A_PATH,
        json.dumps(list(map(step_id, dict.fromkeys([*finding.steps, *path[-50:]])))),
        json.dumps(fix),
    )


def findings_context(spec: ChainSpec, rules: RuleSet, report: Report) -> dict[str, Any]:
    stalling = {
        step
        for finding in report.findings
        if finding.code == "stall"
        for step, outcome in finding.outcomes.items()
        if outcome.startswith("FAILED")
    }
    unhandled = unhandled_steps(spec) if len(stalling) > 1 else []
    serious = [each for each in enumerate(report.findings) if each[1].severity != "note"]
    return {
        "report": report,
        "findings": [_listed(*each, rules) for each in serious[:MOST_LISTED]],
        "unlisted": max(len(serious) - MOST_LISTED, 0),
        "notes": [_listed(*each, rules) for each in enumerate(report.findings) if each[1].severity == "note"],
        "unhandled": unhandled if len(stalling.intersection(unhandled)) > 1 else [],
    }
