"""`export`, in each of its formats."""

import json
from dataclasses import dataclass
from typing import Literal

from schedulerweb.core.access import Actor
from schedulerweb.core.errors import NotFound
from schedulerweb.core.models import Namespace, Role
from schedulerweb.core.text import printable
lazy from schedulerweb.transfer.plsql.script import blocks_of, script_of
lazy from schedulerweb.transfer.schema import json_schema
lazy from schedulerweb.transfer.yaml_files import export_yaml, exported

ExportFormat = Literal["yaml", "plsql", "schema"]


@dataclass(frozen=True)
class Export:
    text: str
    file_name: str
    media_type: str
    # How many things the format cannot express. The text says which.
    losses: int = 0


def export(actor: Actor, file_format: ExportFormat = "yaml", namespace: str = "") -> Export:
    name = printable(namespace).upper()
    if name and not (actor.may(Role.VIEWER, name) and Namespace.objects.filter(name=name).exists()):
        raise NotFound(f"There is no namespace {name}.")
    if file_format == "schema":
        return Export(json.dumps(json_schema(), indent=2) + "\n", "schedulerweb.schema.json", "application/json")
    if file_format == "yaml":
        return Export(export_yaml(actor, name), "definitions.yaml", "application/yaml; charset=utf-8")
    blocks = blocks_of(exported(actor, name))
    losses = sum(len(block.losses) for block in blocks)
    return Export(script_of(blocks), "definitions.sql", "text/plain; charset=utf-8", losses)
