"""`chain draft`: the editor's edits, on a draft that all users of the command line share."""

from typing import Annotated

import typer
lazy from django.db import transaction

from chains.kind import CHAIN
from schedulerweb.cli.definitions import announce
from schedulerweb.cli.installation import NameArgument, connect
from schedulerweb.cli.output import AsJson, print_json
from schedulerweb.core.access import Actor
from schedulerweb.core.definitions.catalog import find_definition
from schedulerweb.core.definitions.yaml_text import read_yaml_value
lazy from chains.editor import drafts
lazy from chains.editor.drafts import OPERATIONS, Draft, apply, draft_of, published_base
lazy from chains.editor.edits import read_edit
lazy from chains.versions import difference

commands = typer.Typer(help="Edit a chain step by step, and publish it when it is ready.", no_args_is_help=True)


def _draft(name: str) -> tuple[Actor, Draft]:
    return (actor := connect()), draft_of(actor, find_definition(actor, CHAIN, name))


def _show(draft: Draft, as_json: bool) -> None:
    report = draft.report()
    if as_json:
        print_json(report)
        return
    print(*difference(published_base(draft), draft.spec) or ["Its steps and rules are unchanged."], sep="\n")
    for finding in report["findings"]:
        print(f"{finding['severity'].capitalize()}: {finding['message']}")
    if draft.is_outdated:
        print(f"Someone has published meanwhile. Take that in with: schedulerweb chain draft merge {draft.chain}")


@commands.command()
def show(name: NameArgument, as_json: AsJson = False) -> None:
    """Show what the draft changes, and its findings."""
    _show(_draft(name)[1], as_json)


@commands.command()
def edit(
    name: NameArgument,
    edits: Annotated[list[str], typer.Argument(metavar="EDIT...", help="Such as '{do: delete, nodes: [step:LOAD]}'.")],
    as_json: AsJson = False,
) -> None:
    """Make edits, each written in YAML or JSON. If one is refused, none is made."""
    actor, draft = _draft(name)
    with transaction.atomic():
        for text in edits:
            draft = apply(actor, draft, read_edit(read_yaml_value(text)))
    _show(draft, as_json)


@commands.command()
def publish(
    name: NameArgument, enable: Annotated[bool, typer.Option("--enable", help="Enable the chain too.")] = False
) -> None:
    """Save the draft as the chain's next version."""
    announce("Published", drafts.publish(*_draft(name), enable=enable))


def _add(verb: str, about: str) -> None:
    @commands.command(verb, help=about)
    def command(name: NameArgument, as_json: AsJson = False) -> None:
        _show(OPERATIONS[verb](*_draft(name)), as_json)


_add("undo", "Take back the last edit.")
_add("redo", "Make the edit that was taken back.")
_add("merge", "Take in what was published since the draft was begun.")
_add("discard", "Throw the draft away.")
