"""The API routes for import, apply and export. Files come as multipart/form-data."""

from typing import Annotated, Any

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from ninja import File, Form, Query, Router, Schema, UploadedFile
from pydantic import Field

from schedulerweb.core.definitions.api import ApiRequest, Report
from schedulerweb.core.definitions.fields import pairs_in
from schedulerweb.core.errors import Invalid
from schedulerweb.transfer import exporting
from schedulerweb.transfer.files import OR_ANOTHER_ENCODING, read_files
lazy from schedulerweb.transfer.applying import Application
lazy from schedulerweb.transfer.importing.order import Options, Order
lazy from schedulerweb.transfer.importing.planning import ImportPlan
lazy from schedulerweb.transfer.importing.preview import Preview

router = Router(tags=["import and export"])
PerFile = Annotated[list[str], Field(description="VALUE for all files, or FILE=VALUE for one.")]


class ImportFields(Schema):
    dry_run: bool = False
    enable: bool = Field(default=False, description="Keep the states that the files give their jobs.")
    keep_dropped: bool = Field(default=False, description="Import what a script creates and then drops.")
    format: PerFile = []
    namespace: PerFile = []
    connection: PerFile = []
    time_zone: str = ""
    encoding: str = ""
    queue: str = ""
    os_user: str = ""
    define: list[str] = Field(default=[], description="NAME=VALUE, for a script's &NAME.")


class ApplyFields(Schema):
    dry_run: bool = False
    prune: bool = False
    prune_in: list[str] = []


def named(uploads: list[Any]) -> list[tuple[str, Any]]:
    return [(upload.name, upload) for upload in uploads]


def download(made: exporting.Export) -> HttpResponse:
    disposition = str(content_disposition_header(True, made.file_name))
    return HttpResponse(made.text, made.media_type, headers={"Content-Disposition": disposition})


def _refuse_query(request: ApiRequest) -> None:
    """Or ?dry_run=true, as other routes take it, would be overlooked and the files saved."""
    if request.GET:
        raise Invalid("Send the options as form fields beside the files, not in the address.")


@router.post("/import")
def import_files(request: ApiRequest, files: File[list[UploadedFile]], fields: Form[ImportFields]) -> Report:
    """Oracle scripts and crontabs. What cannot be carried over is among `problems`, and the rest is saved."""
    _refuse_query(request)
    substitutions = pairs_in("define", fields.define)
    given = {
        name: getattr(fields, name) or None for name in ("enable", "keep_dropped", "time_zone", "queue", "os_user")
    }
    order = Order.of(
        read_files(named(files), fields.encoding, OR_ANOTHER_ENCODING),
        Options.read(given | {"substitutions": substitutions}),
        **fields.model_dump(include={"format", "namespace", "connection"}),
    )
    plan = ImportPlan(request.auth, order)
    if not fields.dry_run:
        plan.save()
    return Preview(plan).report()


@router.post("/apply")
def apply_files(request: ApiRequest, files: File[list[UploadedFile]], fields: Form[ApplyFields]) -> list[Report]:
    """YAML: all of it, or none."""
    _refuse_query(request)
    application = Application(request.auth, read_files(named(files)), pruning=fields.prune, prune_in=fields.prune_in)
    return application.carry_out(dry_run=fields.dry_run)


@router.get("/export")
def export_definitions(
    request: ApiRequest, format: Query[exporting.ExportFormat] = "yaml", namespace: str = ""
) -> HttpResponse:
    """What the token may see, without secrets. `schema` is the JSON Schema of the YAML."""
    return download(exporting.export(request.auth, format, namespace))
