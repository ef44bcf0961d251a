"""The API routes that every kind of definition has."""

from typing import Annotated, Any

from django.http import HttpRequest
from ninja import Body, Query, Router, Schema, Status
from pydantic import Field

from schedulerweb.core.access import Actor
from schedulerweb.core.definitions import operations, plans
from schedulerweb.core.definitions.catalog import find_definition, listed, singleton, stored_settings
from schedulerweb.core.definitions.kinds import Kind
from schedulerweb.core.definitions.references import full_report
from schedulerweb.core.models import Definition

Report = dict[str, Any]
_OF_EVERY_KIND = ("name", "namespace", "comments")


class ApiRequest(HttpRequest):
    auth: Actor


class Page(Schema):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    offset: Annotated[int, Field(ge=0, le=10**9)] = 0

    @property
    def rows(self) -> slice:
        return slice(self.offset, self.offset + self.limit)


class NewName(Schema):
    name: str


def report(definition: Definition) -> Report:
    return definition.of_kind.reports([definition])[0]


def router_for(kind: Kind[Any]) -> Router:
    router = Router()

    def route(method: str, path: str, verb: str, status: int = 200, response: Any = Report) -> Any:
        name = f"{verb}_{kind.key}"
        return router.api_operation(
            [method],
            path,
            operation_id=name,
            url_name=name,
            summary=verb.replace("_", " ").removesuffix(" of").capitalize(),
            response={status: response},
        )

    @route("GET", "", "list", response=list[Report])
    def list_all(
        request: ApiRequest, page: Query[Page], namespace: str = "", name: str = "", state: str = "", owner: str = ""
    ) -> list[Report]:
        """By namespace and name. `name` and `owner` are parts of those. Only jobs have owners, and the states trouble,
        running, enabled, disabled, broken, finished and dropped."""
        return kind.reports(list(listed(request.auth, kind, namespace, name, state, owner)[page.rows]))

    @route("POST", "", "create", 201)
    def create(request: ApiRequest, spec: Body[kind.spec]) -> Any:  # type: ignore[name-defined]
        return Status(201, report(operations.create(request.auth, spec)))

    @route("GET", "/{name}", "show")
    def show(request: ApiRequest, name: str) -> Report:
        return full_report(request.auth, find_definition(request.auth, kind, name))

    @route("GET", "/{name}/changes", "list_changes_of", response=list[Report])
    def changes(request: ApiRequest, name: str, page: Query[Page]) -> list[Report]:
        """What was changed or done, newest first."""
        entries = find_definition(request.auth, kind, name).audit.order_by("-pk")[page.rows]
        return [dict(each) for each in entries.values("at", "actor", "action", "note", "differences")]

    @route("PATCH", "/{name}", "change")
    def change(request: ApiRequest, name: str, fields: Body[dict[str, Any]], revision: int | None = None) -> Report:
        """Changes the given fields; null puts one back to its default. With `revision`, only if nobody else has."""
        definition = find_definition(request.auth, kind, name)
        return report(operations.update(request.auth, definition, definition.spec.changed(**fields), revision))

    @route("DELETE", "/{name}", "drop")
    def drop(request: ApiRequest, name: str, force: bool = False, defer: bool = False) -> Report:
        definition = find_definition(request.auth, kind, name)
        return {"dropped": operations.drop(request.auth, definition, force=force, defer=defer)}

    @route("POST", "/{name}/rename", "rename")
    def rename(request: ApiRequest, name: str, new: NewName) -> Report:
        return report(operations.rename(request.auth, find_definition(request.auth, kind, name), new.name))

    @route("POST", "/{name}/copy", "copy", 201)
    def copy(request: ApiRequest, name: str, new: NewName) -> Any:
        return Status(201, report(operations.copy(request.auth, find_definition(request.auth, kind, name), new.name)))

    return router


def settings_router(kind: Kind[Any]) -> Router:
    router = Router()

    @router.get("", operation_id=f"show_{kind.key}", url_name=f"show_{kind.key}", summary="Show the settings")
    def show(request: ApiRequest) -> Report:
        """As they are stored. In place of each secret there is `has_NAME`."""
        request.auth.require_admin()
        shown = {name: value for name, value in stored_settings(kind).data().items() if name not in _OF_EVERY_KIND}
        secrets = stored.secrets if (stored := singleton(kind)) else {}
        return shown | {f"has_{name}": True for name in secrets}

    @router.patch("", operation_id=f"change_{kind.key}", url_name=f"change_{kind.key}", summary="Change the settings")
    def change(request: ApiRequest, fields: Body[dict[str, Any]]) -> Report:
        """Changes the given fields; null puts one back to its default."""
        request.auth.require_admin()
        plans.apply(request.auth, plans.plan(request.auth, [stored_settings(kind).changed(**fields)]))
        return show(request)

    return router
