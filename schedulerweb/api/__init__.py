"""The REST API, under /api/v1/. It mounts a router for each kind of definition, and those of the apps."""

from functools import cache
from importlib import import_module
from typing import Any

from django.http import HttpRequest
from ninja import NinjaAPI, Schema
from ninja.params.models import ParamModel
from ninja.security import HttpBearer
from pydantic import BaseModel

from schedulerweb.api import errors
from schedulerweb.core.access import Actor
from schedulerweb.core.accounts import actor_for_token
from schedulerweb.core.definitions.api import router_for, settings_router
from schedulerweb.core.definitions.kinds import KINDS
from schedulerweb.operations import api as operations


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        return actor_for_token(token)


# Ninja derives several models for each route from these. Built at once, they cost every web server 13 MiB.
_bases: list[type[BaseModel]] = [Schema, *ParamModel.__subclasses__()]
for _base in _bases:
    _base.model_config["defer_build"] = True

api = NinjaAPI(title="schedulerweb", version="1", auth=TokenAuth(), docs_url=None, openapi_url=None)


@api.get("/openapi.json", include_in_schema=False)
def openapi(request: HttpRequest) -> Any:
    return description()


@cache
def description() -> dict[str, Any]:
    """Each route is filed under its first tag, or else under the first word of its path."""
    schema = api.get_openapi_schema()
    for path, methods in schema["paths"].items():
        for operation in methods.values():
            operation.setdefault("tags", [path.split("/")[3].replace("-", " ")])
            operation["responses"]["4XX"] = errors.DESCRIPTION
    return schema


errors.answer_refusals(api)
api.add_router("", "schedulerweb.core.accounts.api.router", tags=["access"])
api.add_router("", operations.router)
api.add_router("", "monitoring.forecast.api.router")
for _kind in KINDS.values():
    if _kind.singleton:
        api.add_router(f"/{_kind.key.replace('_', '-')}", settings_router(_kind), tags=[_kind.label])
    else:
        api.add_router(f"/{_kind.slug}", router_for(_kind), tags=[_kind.plural])
    if _kind.api:
        api.add_router("", import_module(_kind.api).router)
api.add_router("", import_module("schedulerweb.transfer.api").router)
