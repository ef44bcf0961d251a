"""Every command that works on an installation."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import typer

from schedulerweb.cli import (
    audit,
    calendar,
    definitions,
    demo,
    events,
    forecast,
    incidents,
    oncall,
    operations,
    runs,
    serve,
    transfer,
    users,
)
from schedulerweb.core.definitions.kinds import KINDS, Kind


def app_for(first_words: list[str]) -> typer.Typer:
    app = typer.Typer(
        help="Oracle Scheduler's model, self-hosted. A job never stops silently.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    add_to(app, first_words)

    # It reads its own options.
    as_typed = {"allow_extra_args": True, "ignore_unknown_options": True}

    @app.command("calendar", help=calendar.ABOUT, add_help_option=False, context_settings=as_typed)
    def pass_on(context: typer.Context) -> None:
        calendar.run(context.args)

    return app


def add_to(app: typer.Typer, first_words: list[str]) -> None:
    app.add_typer(serve.commands)
    app.add_typer(operations.commands)
    app.add_typer(runs.commands)
    app.add_typer(forecast.commands)
    app.add_typer(transfer.commands)
    app.add_typer(events.commands, name="event", help="Post events, and see what they started.", no_args_is_help=True)
    app.add_typer(incidents.commands, name="incident", help="See and answer incidents.", no_args_is_help=True)
    app.add_typer(oncall.commands, name="on-call", help="See who is told, and what was sent.", no_args_is_help=True)
    for kind in KINDS.values():
        name = kind.key.replace("_", "-")
        # Typer builds every command that it is given, and a kind's take dozens of options.
        group = _commands_of(kind) if name in first_words else typer.Typer()
        about = f"Show or set the {kind.label} settings." if kind.singleton else f"Define and manage {kind.plural}."
        app.add_typer(group, name=name, help=about, no_args_is_help=True, rich_help_panel="Definitions")
    app.add_typer(users.commands, name="user", help="Manage users, roles and API tokens.", no_args_is_help=True)
    app.add_typer(users.namespace_commands, name="namespace", help="Manage namespaces.", no_args_is_help=True)
    app.add_typer(demo.commands, name="demo", help="Load or remove the demo.", no_args_is_help=True)
    app.command()(audit.audit)


def _commands_of(kind: Kind[Any]) -> typer.Typer:
    """The common ones, and those of the module in `kinds` that has this kind's key as its name."""
    group = definitions.commands_for(kind)
    if find_spec(own := f"schedulerweb.cli.kinds.{kind.key}"):
        group.add_typer(import_module(own).commands)
    return group
