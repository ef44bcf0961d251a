"""The preview of a data load."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from jobs.loads.kinds import DATA_LOAD
from jobs.loads.specs import FillingSpec
from schedulerweb.cli.installation import NameArgument, connect
from schedulerweb.cli.output import AsJson, print_json, print_table
from schedulerweb.core.access import Actor
from schedulerweb.core.definitions.catalog import find_definition
lazy from jobs.loads import previews

commands = typer.Typer()


def print_preview(actor: Actor, spec: FillingSpec, as_json: bool) -> None:
    made = previews.preview(actor, spec)
    if as_json:
        print_json(asdict(made))
    else:
        if made.columns:
            headings = [each["name"] + (f" ({each['type']})" if "type" in each else "") for each in made.columns]
            print_table(headings, made.rows, "No rows.")
        print(*made.notes, sep="\n")
        if made.problem:
            print(made.problem, file=sys.stderr)
    raise typer.Exit(int(bool(made.problem)))


@commands.command()
def preview(
    name: NameArgument,
    source: Annotated[str, typer.Option(help="Try this path or glob in place of the saved source.")] = "",
    as_json: AsJson = False,
) -> None:
    """Show the first rows as they would be loaded, and write nothing. Exits with 1 if a run would fail on them."""
    spec = find_definition(actor := connect(), DATA_LOAD, name).spec
    print_preview(actor, spec.changed(source=str(Path(source).absolute()), credential="") if source else spec, as_json)
