from dataclasses import asdict
from typing import Any

from ninja import Router

from jobs.loads.kinds import DATA_LOAD, RECIPE
from schedulerweb.core.definitions.api import ApiRequest, Report
from schedulerweb.core.definitions.catalog import find_definition
from schedulerweb.core.definitions.kinds import Kind
lazy from jobs.loads.previews import preview

router = Router()


def _preview(request: ApiRequest, kind: Kind[Any], name: str) -> Report:
    return asdict(preview(request.auth, find_definition(request.auth, kind, name).spec))


@router.post("/data-loads/{name}/preview", tags=["data loads"])
def preview_data_load(request: ApiRequest, name: str) -> Report:
    """The first rows as they would be loaded. `problem` says why a run would fail. Nothing is written."""
    return _preview(request, DATA_LOAD, name)


@router.post("/recipes/{name}/preview", tags=["recipes"])
def preview_recipe(request: ApiRequest, name: str) -> Report:
    """The first rows of the query. `problem` says why a run would fail. Nothing is written."""
    return _preview(request, RECIPE, name)
