"""The commands that every kind of definition has."""

from typing import Annotated, Any

import typer

from schedulerweb.cli.installation import NameArgument, connect
from schedulerweb.cli.options import SpecOptions
from schedulerweb.cli.output import AsJson, print_json, print_table
from schedulerweb.core.definitions import operations, plans
from schedulerweb.core.definitions.catalog import find_definition, listed, stored_settings
from schedulerweb.core.definitions.kinds import Kind
from schedulerweb.core.definitions.references import full_report
from schedulerweb.core.models import Definition
lazy from schedulerweb.core.definitions.yaml_text import write_yaml

NewName = Annotated[str, typer.Argument(metavar="NEW_NAME", help="NAME, or NAMESPACE.NAME.")]


def commands_for(kind: Kind[Any]) -> typer.Typer:
    commands = typer.Typer()
    for add in [_add_settings] if kind.singleton else [_add_reading, _add_writing, _add_handling]:
        add(commands, kind)
    return commands


def announce(verb: str, definition: Definition, as_json: bool = False) -> None:
    kind = definition.of_kind
    if as_json:
        print_json(kind.reports([definition])[0])
    else:
        print(f"{verb} {kind.label} {definition}.", *kind.remarks(definition), sep="\n")


def _add_reading(commands: typer.Typer, kind: Kind[Any]) -> None:
    @commands.command("list", help=f"List the {kind.plural}.")
    def list_all(
        namespace: Annotated[str, typer.Option(help="Only those in this namespace.")] = "",
        name: Annotated[str, typer.Option(help="Only those with this in their names.")] = "",
        state: Annotated[str, typer.Option(help=", ".join(kind.states), hidden=not kind.states)] = "",
        owner: Annotated[
            str, typer.Option(help="Only those with this in their owners.", hidden=not kind.has_owner)
        ] = "",
        as_json: AsJson = False,
    ) -> None:
        reports = kind.reports(list(listed(connect(), kind, namespace, name, state, owner)))
        if as_json:
            print_json(reports)
            return
        rows = ([f"{report['namespace']}.{report['name']}", *map(report.get, kind.columns)] for report in reports)
        is_narrowed = namespace or name or state or owner
        nothing = f"No {kind.label} matches." if is_narrowed else f"There are no {kind.plural} yet."
        print_table(["name", *kind.columns], rows, nothing)

    @commands.command(help=f"Show one {kind.label}.")
    def show(name: NameArgument, as_json: AsJson = False) -> None:
        report = full_report(actor := connect(), find_definition(actor, kind, name))
        if as_json:
            print_json(report)
        else:
            print(write_yaml({key: value for key, value in report.items() if value not in (None, "", [], {})}), end="")


def _add_writing(commands: typer.Typer, kind: Kind[Any]) -> None:
    fields = SpecOptions(kind.spec, leave_out=("name",))

    @commands.command(help=f"Create a {kind.label}.")
    @fields.added_to
    def create(name: NameArgument, as_json: AsJson = False, **options: Any) -> None:
        actor = connect()
        announce("Created", operations.create(actor, kind.spec.read({"name": name} | fields.data(options))), as_json)

    @commands.command("set", help=f"Change a {kind.label}. An empty value puts a field back to its default.")
    @fields.added_to
    def set_fields(name: NameArgument, as_json: AsJson = False, **options: Any) -> None:
        definition = find_definition(actor := connect(), kind, name)
        announce(
            "Saved", operations.update(actor, definition, definition.spec.changed(**fields.data(options))), as_json
        )


def _add_handling(commands: typer.Typer, kind: Kind[Any]) -> None:
    @commands.command(help=f"Rename a {kind.label}. Its history, and whatever names it, follow.")
    def rename(name: NameArgument, new_name: NewName) -> None:
        definition = find_definition(actor := connect(), kind, name)
        print(f"Renamed {definition} to {operations.rename(actor, definition, new_name)}.")

    @commands.command(help=f"Copy a {kind.label}.")
    def copy(name: NameArgument, new_name: NewName) -> None:
        announce("Created", operations.copy(actor := connect(), find_definition(actor, kind, name), new_name))

    @commands.command(help=f"Drop a {kind.label}. Its history stays.")
    def drop(
        name: NameArgument,
        force: Annotated[bool, typer.Option("--force", help="Stop its run, and disable whatever uses it.")] = False,
        defer: Annotated[bool, typer.Option("--defer", help="Let its run finish.", hidden=kind.key != "job")] = False,
    ) -> None:
        definition = find_definition(actor := connect(), kind, name)
        dropped = operations.drop(actor, definition, force=force, defer=defer)
        print(f"Dropped {definition}." if dropped else f"{definition} will be dropped when its run has ended.")


def _add_settings(commands: typer.Typer, kind: Kind[Any]) -> None:
    fields = SpecOptions(kind.spec, leave_out=("name", "namespace", "comments"))

    @commands.command(help="Show the stored settings.")
    def show(as_json: AsJson = False) -> None:
        connect()
        data = stored_settings(kind).model_dump(mode="json", exclude={"name", "namespace", "comments"})
        print_json(data) if as_json else print(write_yaml(data), end="")

    @commands.command("set", help="Change the settings. An empty value puts a field back to its default.")
    @fields.added_to
    def set_fields(**options: Any) -> None:
        actor = connect()
        plans.apply(actor, plans.plan(actor, [stored_settings(kind).changed(**fields.data(options))]))
        print("Saved.")
