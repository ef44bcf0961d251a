"""Channels, rotas and routes as kinds of definition, and who may change them."""

from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any

from django.db.models import OuterRef, Subquery

from jobs.notifications.recipients import RECIPIENT_KINDS
from jobs.spec import JobSpec
from monitoring.oncall.models import Delivery, Summary
from monitoring.oncall.outbox import give_up
from monitoring.oncall.posting import check_url, needs_admin
from monitoring.oncall.routing import is_within_reach
from monitoring.oncall.shifts import Turns
from monitoring.oncall.specs import ChannelSpec, RotaSpec, RouteSpec
from monitoring.oncall.summary_times import check_summary, plan_summaries
from schedulerweb.core import clock
from schedulerweb.core.access import Actor
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.definitions.kinds import Kind, Section
from schedulerweb.core.definitions.operations import list_names
from schedulerweb.core.definitions.plans import Change
from schedulerweb.core.definitions.references import users_of
from schedulerweb.core.definitions.spec import DefinitionSpec
from schedulerweb.core.errors import Conflict, Forbidden, Invalid, Problem
from schedulerweb.core.models import SYSTEM_NAMESPACE, Definition, Namespace, Role

_NAMING = ("name", "namespace", "comments")


def way_state(is_set_up: bool, last_error: str | None) -> str:
    """Of a channel or the mail server, by how the last message went."""
    if not is_set_up:
        return "NOT SET UP"
    return "UNTRIED" if last_error is None else "FAILING" if last_error else "IN ORDER"


def may_keep(actor: Actor, namespace: str) -> bool:
    """What stands in SYS can be sent any namespace's alerts, so it is for administrators."""
    return actor.is_admin if namespace == SYSTEM_NAMESPACE else actor.may(Role.EDITOR, namespace)


def require_keeper(actor: Actor, namespace: str) -> None:
    actor.require_admin() if namespace == SYSTEM_NAMESPACE else actor.require(Role.EDITOR, namespace)


def _check_reach(spec: DefinitionSpec, catalog: Catalog, kinds: Collection[str]) -> None:
    for path, marker, name in spec.references():
        key = catalog.resolve(marker.kinds, name, spec.namespace) if marker.kinds[0] in kinds else None
        if key and not is_within_reach(key[1], spec.namespace):
            places = " or ".join(dict.fromkeys([spec.namespace, SYSTEM_NAMESPACE]))
            raise Invalid.at(path, f"Through {name}, {key[1]} would decide who is told. Use a {key[0]} in {places}.")


def check_recipients(spec: JobSpec, catalog: Catalog, **_: Any) -> None:
    if spec.notifications:
        _check_reach(spec, catalog, RECIPIENT_KINDS)


class OnCallKind[D: DefinitionSpec](Kind[D]):
    group = "Alerts"

    def check(self, spec: D, current: Definition | None, catalog: Catalog) -> None:
        _check_reach(spec, catalog, [*RECIPIENT_KINDS, "schedule"])

    def permit(self, actor: Actor, change: Change) -> None:
        if any(spec and spec.namespace == SYSTEM_NAMESPACE for spec in (change.spec, change.before)):
            actor.require_admin()

    def prepare_drop(self, actor: Actor, definition: Definition, *, force: bool, defer: bool) -> bool:
        require_keeper(actor, definition.namespace_id)
        return True


class RecipientKind[D: DefinitionSpec](OnCallKind[D]):
    role_to_use = Role.VIEWER

    def check(self, spec: D, current: Definition | None, catalog: Catalog) -> None:
        super().check(spec, current, catalog)
        for other in set(RECIPIENT_KINDS) - {self.key}:
            if catalog.spec((other, spec.namespace, spec.name)):
                raise Invalid.at("name", f"There is a {other} of this name, and a recipient must mean one thing.")
        if current and spec.namespace not in (current.namespace_id, SYSTEM_NAMESPACE) and users_of(current):
            raise Invalid.at("namespace", "It is in use, and would be out of its users' reach there.")

    def prepare_drop(self, actor: Actor, definition: Definition, *, force: bool, defer: bool) -> bool:
        """Force would disable the jobs that only notify through it, and leave routes leading nowhere."""
        super().prepare_drop(actor, definition, force=force, defer=defer)
        if users := users_of(definition):
            raise Conflict(f"{definition} is a recipient of {list_names(actor, users)}. Take it out there first.")
        return True


class ChannelKind(RecipientKind[ChannelSpec]):
    key = "channel"
    spec = ChannelSpec
    icon = "message-square"
    about = "A channel is a Slack room, a pager or a webhook. Routes and jobs' notifications send to it."
    pages = "monitoring.oncall.pages.channels"
    api = "monitoring.oncall.api"
    columns = ("state", "comments")
    sections = (Section("Channel", ("name", "namespace", "url", "comments")),)

    def permit(self, actor: Actor, change: Change) -> None:
        super().permit(actor, change)
        if "url" in change.differences and (url := change.spec.given_secrets()["url"]):
            if not actor.is_admin and needs_admin(url):
                services = "Slack, Teams, PagerDuty, Opsgenie, Discord, Google Chat, Telegram or Pushover"
                message = f"Only an administrator may set this. Editors may give the plain URL of {services}."
                raise Forbidden(Problem(message, ("url",)))
            # Reading its options can open files, so this comes once it is known who asks.
            check_url(url)

    def saved(self, actor: Actor, changes: Sequence[Change], catalog: Catalog) -> None:
        for change in (each for each in changes if "url" in each.differences):
            change.row.deliveries.failing().filter(is_claimed=False).update(next_try_at=clock.now())

    def dropped(self, definition: Definition) -> None:
        give_up(Delivery.objects.filter(channel=definition), "The channel was dropped.")

    def reports(self, definitions: Sequence[Definition]) -> list[dict[str, Any]]:
        latest = Delivery.objects.filter(channel=OuterRef("pk")).latest_results().values("error")[:1]
        rows = Definition.objects.filter(pk__in=[each.pk for each in definitions])
        errors = dict(rows.annotate(error=Subquery(latest)).values_list("pk", "error"))
        return [
            report | {"state": way_state(bool(each.sealed_secrets), errors[each.pk]), "error": errors[each.pk] or ""}
            for report, each in zip(super().reports(definitions), definitions, strict=True)
        ]

    def remarks(self, definition: Definition) -> list[str]:
        return [] if definition.sealed_secrets else ["It has no URL, so nothing can be sent to it."]


class RotaKind(RecipientKind[RotaSpec]):
    key = "rota"
    spec = RotaSpec
    icon = "calendar-sync"
    about = "A rota is people who take turns on call. Name it in a route, and whoever has the turn is told."
    pages = "monitoring.oncall.pages.rotas"
    columns = ("on_call", "next", "comments")
    sections = (
        Section("Rota", _NAMING),
        Section("Turns", ("members", "start_date", "hand_over", "time_zone")),
        Section("Overrides", ("overrides",), folded=True),
    )

    def keeping(self, spec: RotaSpec, current: RotaSpec) -> RotaSpec:
        is_given = "overrides" in spec.model_fields_set
        return spec if is_given else spec.model_copy(update={"overrides": current.overrides})

    def check(self, spec: RotaSpec, current: Definition | None, catalog: Catalog) -> None:
        super().check(spec, current, catalog)
        if spec.start_date.year < 2000:
            raise Invalid.at("start_date", "This must be in the year 2000 or later.")
        if trouble := Turns(spec, catalog).trouble:
            raise Invalid.at("hand_over", trouble)

    def reports(self, definitions: Sequence[Definition]) -> list[dict[str, Any]]:
        catalog, found = Catalog(), super().reports(definitions)
        for report, definition in zip(found, definitions, strict=True):
            current, *following = islice(Turns(definition.spec, catalog).shifts(clock.now()), 2)
            report |= {"on_call": current.who, "until": current.report()["end"]}
            report["next"] = following[0].who if following else None
        return found

    def remarks(self, definition: Definition) -> list[str]:
        return [f"On call now: {Turns(definition.spec, Catalog()).on_call(clock.now())}."]


class RouteKind(OnCallKind[RouteSpec]):
    key = "route"
    spec = RouteSpec
    icon = "signpost"
    about = "A route sends the alerts of a namespace, a class or a job to people, rotas and channels."
    columns = ("takes", "to", "escalation")
    outlives_what_it_uses = True
    sections = (
        Section("Route", _NAMING),
        Section("Who is told", ("recipients", "summary")),
        Section("If nobody acknowledges", ("escalate_after", "escalate_to")),
        Section("Only some alerts", ("jobs", "job_classes", "namespaces")),
    )

    def check(self, spec: RouteSpec, current: Definition | None, catalog: Catalog) -> None:
        super().check(spec, current, catalog)
        for position, name in enumerate(spec.jobs):
            if (key := catalog.resolve(["job"], name, spec.namespace)) and key[1] != spec.namespace:
                raise Invalid.at(("jobs", position), f"A route for {name} belongs in the namespace {key[1]}.")
        check_summary(spec, catalog)

    def saved(self, actor: Actor, changes: Sequence[Change], catalog: Catalog) -> None:
        plan_summaries((change.row for change in changes), catalog)

    def dependency_changed(self, definitions: Sequence[Definition], catalog: Catalog) -> None:
        plan_summaries(definitions, catalog)

    def dropped(self, definition: Definition) -> None:
        Summary.objects.filter(definition=definition).delete()

    def reports(self, definitions: Sequence[Definition]) -> list[dict[str, Any]]:
        found = super().reports(definitions)
        for report, spec in zip(found, (each.spec for each in definitions), strict=True):
            next_in_line = ", then ".join(spec.escalate_to) or "the on-call addresses"
            escalation = f"After {report['escalate_after']}: {next_in_line}" if spec.escalate_after else ""
            report |= {"takes": spec.scope, "to": ", ".join(spec.recipients), "escalation": escalation}
        return found

    def remarks(self, definition: Definition) -> list[str]:
        unknown = set(definition.spec.namespaces) - set(Namespace.objects.values_list("name", flat=True))
        return [f"{definition.spec.scope}.", *(f"Warning: there is no namespace {name}." for name in sorted(unknown))]


CHANNEL, ROTA, ROUTE = ChannelKind(), RotaKind(), RouteKind()
