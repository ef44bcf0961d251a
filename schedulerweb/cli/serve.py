"""The commands that start processes. Each imports its own parts, so that no process carries another's."""

from functools import partial
from typing import Annotated

import typer
from django.conf import settings

from jobs.spec import DEFAULT_QUEUE
from schedulerweb.cli import demo
from schedulerweb.config import ConfigError
lazy from monitoring.oncall.mail_settings import fixed_by_settings
lazy from schedulerweb.operations.upgrading import upgrade_database
lazy from schedulerweb.processes.engine import run_engine
lazy from schedulerweb.processes.starting import wait_for_database
lazy from schedulerweb.processes.supervisor import Supervisor
lazy from schedulerweb.processes.watchdog import run_watchdog
lazy from schedulerweb.processes.web import WebServer, listen_on

commands = typer.Typer()
command = partial(commands.command, rich_help_panel="Processes")

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
Slots = Annotated[int, typer.Option(min=1, max=1000, help="How many runs to execute at once.")]
Queues = Annotated[list[str] | None, typer.Option("--queue", help=f"A queue to serve. Default: {DEFAULT_QUEUE}.")]


def _queue_names(queues: list[str] | None) -> list[str]:
    return [name.strip().lower() for given in queues or [DEFAULT_QUEUE] for name in given.split(",")]


@command()
def up(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    slots: Slots = 32,
    queues: Queues = None,
    with_demo: Annotated[bool, typer.Option("--demo", help="Load a small batch into the namespace DEMO.")] = False,
) -> None:
    """Start everything: web server, dispatcher, worker and watchdog."""
    supervisor = Supervisor(host, port, slots, _queue_names(queues))
    if with_demo:
        demo.load()
    supervisor.run()


@command()
def web(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=1, max=64, help="Processes that serve pages.")] = 1,
) -> None:
    """Serve the pages and the API."""
    wait_for_database()
    fixed_by_settings()
    WebServer(listen_on(host, port), workers).run()


@command()
def beat() -> None:
    """Create runs when jobs are due. Any number may run at once."""
    _run_engine(dispatches=True, slots=0, queues=[])


@command()
def worker(
    slots: Slots = 32,
    queues: Queues = None,
    with_beat: Annotated[bool, typer.Option("--beat", help="Also dispatch, in the same process.")] = False,
) -> None:
    """Execute runs. One SIGTERM or Ctrl-C lets them finish, and a second stops them."""
    _run_engine(dispatches=with_beat, slots=slots, queues=_queue_names(queues))


def _run_engine(*, dispatches: bool, slots: int, queues: list[str]) -> None:
    if settings.BROKER_URL.startswith("memory://") and not (dispatches and slots):
        raise ConfigError("A separate beat or worker needs SCHEDULERWEB_BROKER_URL. On one host, use `up`.")
    run_engine(dispatches=dispatches, slots=slots, queues=queues)


@command()
def watchdog() -> None:
    """Turn failures into incidents and mail them. Any number may run at once."""
    run_watchdog()


@command()
def migrate() -> None:
    """Create the database's tables, or bring them up to date. An embedded database is backed up first."""
    upgrade_database()
    print("The database is up to date.")
