"""What an import does, as pages, the command line and the API show it."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from jobs.databases.action import defaults_of
from schedulerweb.core.definitions import plans
from schedulerweb.core.definitions.catalog import key_of
from schedulerweb.transfer.importing.items import Item
from schedulerweb.transfer.importing.placing import connections_of, runs_command
from schedulerweb.transfer.importing.planning import ImportPlan
from schedulerweb.transfer.outlook import Outlook, outlook_of
from schedulerweb.transfer.reading import Remark
lazy from chains.checking import check_chain, check_report

if TYPE_CHECKING:
    from chains.rules import Report

ALWAYS_COUNTED = ("jobs", "programs", "schedules", "chains", "windows")
MOST_ALIKE, MOST_LINES_NAMED = 3, 200


@dataclass
class Row:
    """Each part is worked out when it is asked for, since a page shows few of thousands."""

    plan: ImportPlan
    item: Item
    change: plans.Change

    @cached_property
    def outlook(self) -> Outlook:
        return outlook_of(self.change.spec, self.plan.catalog, self.plan.now)

    @property
    def enabled(self) -> bool | None:
        return getattr(self.change.spec, "enabled", None)

    @property
    def differences(self) -> plans.Differences:
        return self.change.differences if self.change.before else {}

    @property
    def remark(self) -> str:
        return plans.FINISHED if self.change.note == plans.FINISHED else self.item.held

    @property
    def connections(self) -> list[str]:
        """That its SQL runs on; "none" where it lacks one."""
        catalog, found = self.plan.catalog, set()
        for namespace, name in connections_of(self.change.spec, catalog):
            named = [catalog.find(["connection"], name, namespace)] if name else defaults_of(catalog, namespace)
            found.add(named[0].full_name if named and named[0] else "none")
        return sorted(found)

    @property
    def worker(self) -> str:
        """Where a job's command runs, and as whom."""
        spec, catalog = self.change.spec, self.plan.catalog
        if self.change.kind.key != "job" or not runs_command(spec, catalog):
            return ""
        program = (
            catalog.find(["program"], name, spec.namespace) if (name := vars(spec.action).get("program")) else None
        )
        holder = program or spec
        named = holder.action.credential and catalog.find(["credential"], holder.action.credential, holder.namespace)
        job_class = spec.job_class and catalog.find(["job_class"], spec.job_class, spec.namespace)
        queue = spec.queue or (job_class and job_class.queue) or "default"
        return f"queue {queue}, as {named.os_user if named else 'the user of the worker'}"

    @cached_property
    def chain_report(self) -> Report | None:
        if self.change.kind.key != "chain":
            return None
        return check_chain(self.change.spec, self.plan.catalog)

    def report(self) -> dict[str, Any]:
        change, outlook = self.change, self.outlook
        report = {
            "kind": change.kind.key,
            "name": change.spec.full_name,
            "action": change.action,
            "file": self.item.found.file,
            "line": self.item.found.line,
            "enabled": self.enabled,
            "remark": self.remark,
            "differences": self.differences,
            "schedule": outlook.in_words,
            "next_runs": [each.isoformat("T", "seconds") for each in outlook.next_runs],
            "warnings": outlook.warnings,
            "connections": self.connections,
            "worker": self.worker,
        }
        if not self.chain_report:
            return report
        return report | check_report(self.chain_report)


def _with_the_rest(remark: Remark, rest: list[Remark]) -> Remark:
    if not rest:
        return remark
    lines = list(dict.fromkeys(str(each.line) for each in rest))
    listed = ", ".join(lines[:MOST_LINES_NAMED]) + " and others" * (len(lines) > MOST_LINES_NAMED)
    more = f"The same holds for {len(rest):,} more, in line{'s' * (len(lines) > 1)} {listed}."
    return replace(remark, message=f"{remark.message} {more}")


class Preview:
    def __init__(self, plan: ImportPlan) -> None:
        self.plan = plan
        self.rows = [Row(plan, item, item.change) for item in plan.items.values() if item.change]

    def _counts(self, *actions: str) -> dict[str, int]:
        counts = Counter(row.change.kind.plural.replace(" ", "_") for row in self.rows if row.change.action in actions)
        return dict.fromkeys(ALWAYS_COUNTED, 0) | counts

    @property
    def has_errors(self) -> bool:
        return any(each.severity == "error" for each in self.plan.problems)

    @property
    def remarks(self) -> list[Remark]:
        """For people to read. An export can earn one warning thousands of times, which would bury the others."""
        alike: defaultdict[tuple[str, str], list[Remark]] = defaultdict(list)
        shown: list[tuple[Remark, list[Remark]]] = []
        for each in self.plan.problems:
            # What follows the subject, as in "Job NIGHTLY: its start date has ...".
            gist = each.message.partition(": ")[2] or each.message
            (group := [] if each.severity == "error" else alike[each.file, gist]).append(each)
            if len(group) <= MOST_ALIKE:
                shown.append((each, group if len(group) == MOST_ALIKE else []))
        return [_with_the_rest(each, group[MOST_ALIKE:]) for each, group in shown]

    @property
    def to_save(self) -> int:
        return sum(row.change.action != "unchanged" for row in self.rows)

    @property
    def waits_for_enable(self) -> bool:
        """Some jobs are disabled only because nobody asked for more."""
        jobs = (row for row in self.rows if row.change.kind.key == "job" and row.change.note != plans.FINISHED)
        return any(row.item.spec.enabled and not row.enabled and not row.item.held for row in jobs)

    @property
    def summary(self) -> str:
        actions = Counter(row.change.action for row in self.rows)
        left_out = len(self.plan.unread) + len(self.plan.items) - len(self.rows)
        counts = (
            f"{actions['create']} new, {self.to_save - actions['create']} changed, {actions['unchanged']} unchanged"
        )
        return f"{counts}, {left_out} left out." if left_out else f"{counts}."

    @property
    def basis(self) -> list[Any]:
        """What must still hold when the user, who has seen this, says yes."""
        return [
            (key_of(row.change.spec), row.change.action, row.enabled, row.change.before and row.change.row.revision)
            for row in self.rows
        ]

    def report(self) -> dict[str, Any]:
        return {
            "created": self._counts("create"),
            "changed": self._counts("update", "enable"),
            "unchanged": self._counts("unchanged"),
            "problems": list(map(asdict, self.plan.problems)),
            "skipped": list(map(asdict, self.plan.reading.skipped)),
            "missing_substitutions": sorted(self.plan.reading.missing_substitutions),
            "definitions": [row.report() for row in self.rows],
        }
