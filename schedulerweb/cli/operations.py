"""The commands that look after an installation."""

import sys
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from jobs.models import Process, Run
from schedulerweb.cli.installation import command_line_actor, connect
from schedulerweb.cli.output import AsJson, print_json, print_table
from schedulerweb.core.database import require_installation
from schedulerweb.core.durations import roughly
from schedulerweb.core.errors import Conflict, Invalid
from schedulerweb.operations import pausing
from schedulerweb.operations.load import current_load, running_report, still_running
lazy from schedulerweb.operations.backups import restore as restoring
lazy from schedulerweb.operations.backups.backup import own_folder, save_backup, timed_name, write_backup
lazy from schedulerweb.operations.doctor import examine

commands = typer.Typer()
command = partial(commands.command, rich_help_panel="Operations")

LOOK_SECONDS = 1


@command()
def processes(as_json: AsJson = False) -> None:
    """List dispatchers, workers and watchdogs with their load, and the queues."""
    report = current_load(connect()).report()
    if as_json:
        print_json(report | {"running": list(map(running_report, still_running()))})
        return
    columns = ["role", "host", "pid", "state", "load", "queues", "heartbeat_at"]
    parts = (each | {"queues": ",".join(each["queues"])} for each in report["processes"])
    print_table(columns, ([each[name] for name in columns] for each in parts), "No process is running.")
    if queues := report["queues"]:
        print()
        print_table(["queue", *list(queues[0])[1:]], (list(each.values()) for each in queues), "")


@command()
def drain(
    wait: Annotated[bool, typer.Option("--wait", help="Return only when nothing runs any more.")] = False,
    timeout: Annotated[int | None, typer.Option(min=0, help="Seconds to wait, before exiting with 1.")] = None,
    reason: Annotated[str, typer.Option(help="Shown on every page.")] = "",
    as_json: AsJson = False,
) -> None:
    """Start nothing new on any host, and list what still runs. `scheduler resume` undoes it."""
    pausing.drain(connect(), reason)
    wait = wait or timeout is not None
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    # A worker may have been claiming a run at the very moment of the pause.
    time.sleep(LOOK_SECONDS * wait)
    shown = None
    while True:
        running = list(still_running())
        if not as_json and running != shown:
            _print_running(shown := running)
        if not (wait and running and time.monotonic() < deadline):
            break
        if not Process.objects.alive().exists() and not _comes_alive():
            print("No process is alive to finish these. They are closed as lost at the next start.", file=sys.stderr)
            break
        time.sleep(LOOK_SECONDS)
        if not pausing.scheduler_settings().paused:
            raise Conflict("Someone has lifted the pause, so new runs are starting.")
    if as_json:
        print_json({"running": list(map(running_report, running))})
    raise typer.Exit(int(wait and bool(running)))


def _comes_alive() -> bool:
    """After the database was away or locked, every lease has run out for a moment."""
    time.sleep(5)
    return Process.objects.alive().exists()


def _print_running(runs: list[Run]) -> None:
    rows = [[run.pk, run.job, run.step_name, run.worker_name, run.duration and roughly(run.duration)] for run in runs]
    if rows:
        print(f"Nothing new starts. Still running: {len(rows)}.")
    done = "Nothing is running, and nothing starts until: schedulerweb scheduler resume"
    print_table(["run", "job", "step", "worker", "for"], rows, done)
    sys.stdout.flush()


@command()
def doctor(as_json: AsJson = False) -> None:
    """Check the database, broker, mail, clock, disk, settings and processes, from this host."""
    findings = examine(command_line_actor())
    if as_json:
        print_json(list(map(asdict, findings)))
    for finding in () if as_json else findings:
        print(f"{finding.verdict.upper() if finding.verdict != 'ok' else 'ok':8} {finding.check:10} {finding.message}")
    raise typer.Exit(int(any(finding.verdict == "failed" for finding in findings)))


@command()
def backup(
    target: Annotated[
        Path | None,
        typer.Argument(help="A new file, a folder, or - for standard output. Default: backups/ in the data folder."),
    ] = None,
    key: Annotated[bool, typer.Option(help="Include the key, without which no secret can be read.")] = True,
) -> None:
    """Write everything in the database, and its key, to one file. Jobs go on meanwhile."""
    # Not connect(): a database that has yet to be migrated is the one most worth backing up.
    require_installation()
    if target == Path("-"):
        if sys.stdout.isatty():
            raise Invalid("A backup is not text. Send it to a pipe, or name a file.")
        write_backup(sys.stdout.buffer, with_key=key)
        return
    target = target or own_folder()
    if (path := target / f"{timed_name('schedulerweb')}.backup" if target.is_dir() else target).exists():
        raise Conflict(f"There is a file {path} already.")
    print(save_backup(path, with_key=key))


@command()
def restore(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="What `backup` wrote, or - for standard input.")],
    replace: Annotated[bool, typer.Option("--replace", help="Set aside the installation that is here.")] = False,
    move: Annotated[
        bool,
        typer.Option("--move", help="The original did nothing after this backup: go on with what waited there."),
    ] = False,
) -> None:
    """Make this installation from a backup of either kind of database. It starts paused."""
    print(*restoring.restore(command_line_actor(), file, replace=replace, moving=move), sep="\n")
