"""Chains as a kind of definition: what saving and dropping one does."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Max

from chains.events import subscribe_chains
from chains.models import ChainVersion
from chains.spec import ChainSpec
from jobs import control
from jobs.models import Job, Run
from schedulerweb.core.access import SCHEDULER, Actor
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.definitions.plans import Change
from schedulerweb.core.definitions.switch import SwitchedKind
from schedulerweb.core.errors import Conflict, Invalid, Problem
from schedulerweb.core.models import SYSTEM_NAMESPACE, Definition
lazy from chains.checking import check_chain, why_it_cannot_run

VERSIONED = {"steps", "rules", "parameters", "evaluation_interval"}
MOST_PROBLEMS = 20


def versioned(spec: ChainSpec) -> dict[str, Any]:
    return {name: value for name, value in spec.brief().items() if name in VERSIONED}


class ChainKind(SwitchedKind[ChainSpec]):
    key = "chain"
    spec = ChainSpec
    icon = "workflow"
    about = "A chain is steps, and rules that say which of them start when others have ended."
    pages = "chains.pages.routes"
    api = "chains.api"
    columns = ("number_of_steps", "number_of_rules", "version", "enabled", "comments")
    when_disabled = "runs in progress finish, and its jobs then fail when they run."

    def keeping(self, spec: ChainSpec, current: ChainSpec) -> ChainSpec:
        return spec if spec.layout else spec.model_copy(update={"layout": current.layout})

    def check(self, spec: ChainSpec, current: Definition | None, catalog: Catalog) -> None:
        if spec.namespace == SYSTEM_NAMESPACE:
            raise Invalid.at("namespace", f"Every user can see {SYSTEM_NAMESPACE}, so it holds no chains.")
        if spec.enabled and (errors := why_it_cannot_run(spec, catalog)[:MOST_PROBLEMS]):
            about_rules = ("unknown_step", "no_start") if spec.steps else ()
            raise Invalid(
                *(Problem(each.message, ("rules" if each.code in about_rules else "steps",)) for each in errors)
            )

    def saved(self, actor: Actor, changes: Sequence[Change], catalog: Catalog) -> None:
        super().saved(actor, changes, catalog)
        altered = [each for each in changes if not each.before or VERSIONED & each.differences.keys()]
        numbers = _newest_numbers([each.row for each in altered if each.before])
        # The empty version that a chain was created with cannot have run, and gives way to the first real one.
        empty = [each.row.pk for each in altered if numbers.get(each.row.pk) == 1 and not versioned(each.before)]
        ChainVersion.objects.filter(chain__in=empty).delete()
        numbers |= dict.fromkeys(empty, 0)
        ChainVersion.objects.bulk_create(
            ChainVersion(
                chain=each.row,
                number=numbers.get(each.row.pk, 0) + 1,
                stored_spec=versioned(each.spec),
                created_by=actor.name,
            )
            for each in altered
        )
        subscribe_chains(changes, catalog)

    def prepare_drop(self, actor: Actor, definition: Definition, *, force: bool, defer: bool) -> bool:
        running = Run.objects.active().filter(chain_run__version__chain=definition).order_by("pk")
        if not force and (run := running.first()):
            raise Conflict(f"{definition} is running ({run}). Drop it with force to stop the run.")
        list(Job.objects.locked().filter(pk__in=running.values("job")).values_list("pk"))
        for run in list(running):
            if running.filter(pk=run.pk).exists():
                # Whoever may drop it may stop it, also where a job of another namespace runs it.
                control.stop_run(Actor(actor.name, SCHEDULER.everywhere), run)
        return True

    def dropped(self, definition: Definition) -> None:
        definition.drafts.all().delete()

    def reports(self, definitions: Sequence[Definition]) -> list[dict[str, Any]]:
        numbers = _newest_numbers(definitions)
        return [
            report
            | {"number_of_steps": len(report["steps"]), "number_of_rules": len(report["rules"])}
            | {"version": numbers.get(each.pk)}
            for report, each in zip(super().reports(definitions), definitions, strict=True)
        ]

    def remarks(self, definition: Definition) -> list[str]:
        findings = check_chain(definition.spec, Catalog()).findings
        warnings = [f"Warning: {each.message}" for each in findings if each.severity != "note"][:MOST_PROBLEMS]
        return warnings if definition.spec.enabled else ["It is disabled, so its jobs fail when they run.", *warnings]


def _newest_numbers(chains: Sequence[Definition]) -> dict[int, int]:
    return dict(ChainVersion.objects.filter(chain__in=chains).values_list("chain").annotate(Max("number")))


CHAIN = ChainKind()
