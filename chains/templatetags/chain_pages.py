"""Every process that renders a template imports this, so each tag imports what it needs."""

from typing import Any

from django import template

from chains.models import ChainRun
from jobs.actions.base import ACTIONS
from jobs.models import Job, Run
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.models import Role
lazy from chains.action import ChainAction, StepsAction
lazy from chains.graph.svg import draw
lazy from chains.pages.drawing import diagram_for
lazy from chains.pages.live import live_context
lazy from chains.previews import has_step_to_resume

register = template.Library()


@register.filter
def has_steps(run: Run) -> bool:
    action = ACTIONS.specs.get((run.snapshot or {}).get("action", {}).get("type", ""))
    return bool(getattr(action, "has_steps", False))


@register.filter
def is_resumable(run: Run) -> bool:
    if run.is_stalled:
        return has_step_to_resume(run)
    is_open_to_it = not (run.went_well or run.parent_id or run.job.definition.archived_at)
    return bool(run.ended_at) and is_open_to_it and ChainRun.objects.filter(pk=run.pk).exists()


@register.simple_tag(takes_context=True)
def live_chain(context: template.Context, run: Run) -> dict[str, Any]:
    return live_context(context["request"], run)


@register.simple_tag(takes_context=True)
def job_graph(context: template.Context, job: Job) -> dict[str, Any] | None:
    """Of the chain that the job runs, or that its action generates."""
    action, chain = job.spec.action, None
    if not isinstance(action, StepsAction):
        return None
    if isinstance(action, ChainAction):
        key = (catalog := Catalog()).resolve(["chain"], action.chain, job.namespace)
        chain = catalog.stored(key) if key else None
        if not chain or not context["request"].actor.may(Role.VIEWER, chain.namespace_id):
            return None
    spec = chain.spec if chain else action.generate(job.namespace, job.definition.name)
    revision = f"{job.definition.revision}-{chain.revision if chain else 0}"
    return {"chain": chain, "revision": revision, "graph": draw(diagram_for(spec), f"The steps of {job}")}
