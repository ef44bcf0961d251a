"""Definitions as files. The commands import late what they need, since every command line loads this module."""

import gc
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated, Any

import typer

from schedulerweb.cli.installation import connect
from schedulerweb.cli.output import AsJson, print_json
from schedulerweb.core.definitions.differences import lines_of
from schedulerweb.core.definitions.fields import pairs_in
from schedulerweb.core.definitions.plans import Differences
from schedulerweb.core.errors import Invalid
from schedulerweb.core.text import printable
from schedulerweb.transfer import exporting
from schedulerweb.transfer.files import OR_ANOTHER_ENCODING, read_files
lazy from schedulerweb.cli.kinds.schedule import print_preview
lazy from schedulerweb.transfer.applying import Application
lazy from schedulerweb.transfer.importing.order import Options, Order
lazy from schedulerweb.transfer.importing.planning import ImportPlan
lazy from schedulerweb.transfer.importing.preview import Preview, Row

commands = typer.Typer()
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="- is standard input.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")]
LONGEST_VALUE = 2000
# A dry run describes every definition. An import that is already saved only names those after this many.
MOST_IN_FULL = 300


def _repeated(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


def _opened(paths: list[Path]) -> Iterator[tuple[str, IO[bytes]]]:
    for path in paths:
        try:
            with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
                yield str(path), file
        except OSError as error:
            raise Invalid(f"Cannot read {path}: {error.strerror}.") from error


def _say(text: str) -> None:
    print(printable(text))


def _print_differences(differences: Differences) -> None:
    for field, within, *sides in lines_of(differences):
        old, new = ((each or "none").replace("\n", "\\n")[:LONGEST_VALUE] for each in sides)
        _say(f"    {' / '.join([field, *within])}: {old} -> {new}")


def _print_row(row: Row, *, in_full: bool) -> None:
    change = row.change
    state = {True: ", enabled", False: ", disabled", None: ""}[row.enabled]
    _say(f"{change.action} {change.kind.label} {change.spec.full_name}{state}")
    if not in_full:
        return
    _print_differences(row.differences)
    outlook, report = row.outlook, row.chain_report
    times = ", ".join(f"{each:%a %Y-%m-%d %H:%M:%S %Z}" for each in outlook.next_runs)
    lines = [
        row.remark,
        f"{outlook.in_words}. Next: {times}" if times else outlook.in_words,
        *(f"Warning: {each}" for each in outlook.warnings),
        row.worker and f"Runs on {row.worker}",
        *(f"Connection: {each}" for each in row.connections),
        *(f"When {' '.join(rule.condition.split())}: {rule.action}" for rule in getattr(change.spec, "rules", ())),
        *(f"{each.severity.capitalize()}: {each.message}" for each in (report.findings if report else ())),
    ]
    for line in filter(None, lines):
        _say(f"    {line}")


@commands.command("import", rich_help_panel="Definitions")
def import_files(
    files: Files,
    enable: Annotated[bool, typer.Option("--enable", help="Keep the states that the files give their jobs.")] = False,
    dry_run: DryRun = False,
    time_zone: Annotated[str | None, typer.Option("--tz", metavar="ZONE", help="For times without a zone.")] = None,
    namespace: Annotated[list[str] | None, _repeated("--namespace", "[FILE=]N", "For names without a schema.")] = None,
    connection: Annotated[list[str] | None, _repeated("--connection", "[FILE=]NAME", "Where SQL runs.")] = None,
    file_format: Annotated[
        list[str] | None,
        _repeated("--format", "[FILE=]FORMAT", "oracle, crontab or system-crontab, if the text does not tell."),
    ] = None,
    encoding: Annotated[str, typer.Option(metavar="E", help="If not UTF-8, such as windows-1252.")] = "",
    queue: Annotated[str | None, typer.Option(help="The worker queue of commands.")] = None,
    os_user: Annotated[str, typer.Option(help="Whom commands run as, unless the file says.")] = "",
    define: Annotated[list[str] | None, _repeated("--define", "NAME=VALUE", "The value of a script's &NAME.")] = None,
    keep_dropped: Annotated[
        bool, typer.Option("--keep-dropped", help="Keep what is created and then dropped.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Bring in Oracle scheduler scripts and crontabs. Exits with 1 if something could not be carried over."""
    substitutions = pairs_in("define", define)
    options = Options.read(
        {"enable": enable, "time_zone": time_zone, "queue": queue, "os_user": os_user, "substitutions": substitutions}
        | {"keep_dropped": keep_dropped}
    )
    texts = read_files(_opened(files), encoding, OR_ANOTHER_ENCODING)
    chosen = {"namespace": namespace, "connection": connection, "format": file_format}
    order = Order.of(texts, options, **{name: given or [] for name, given in chosen.items()})
    actor = connect()
    gc.set_threshold(5_000_000)  # Nearly all that an import makes lives to its end. Searching that took an eighth.
    preview = Preview(plan := ImportPlan(actor, order))
    if not dry_run:
        plan.save()
    if as_json:
        print_json(preview.report())
        raise typer.Exit(preview.has_errors)
    for number, row in enumerate(row for row in preview.rows if row.change.action != "unchanged"):
        _print_row(row, in_full=dry_run or number < MOST_IN_FULL)
    for skipped in plan.reading.skipped:
        _say(f"{skipped.file}, line {skipped.line}: not run: {skipped.action}")
    for problem in preview.remarks:
        _say(f"{problem.file}, line {problem.line}: {problem.severity}: {problem.message}")
    if not (queue or os_user) and any(row.worker for row in preview.rows if row.change.action == "create"):
        print("To choose where commands run, and as whom, give --queue and --os-user.")
    if preview.waits_for_enable:
        print("Jobs arrive disabled. Once the old scheduler has stopped running them, import again with --enable.")
    print(f"{preview.summary} Nothing was saved." if dry_run else preview.summary)
    raise typer.Exit(preview.has_errors)


@commands.command(rich_help_panel="Definitions")
def apply(
    files: Files,
    dry_run: DryRun = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Drop what the files leave out, of their own kinds and namespaces.")
    ] = False,
    prune_in: Annotated[
        list[str] | None, _repeated("--prune-in", "N", "Prune these namespaces instead, and of every kind.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Create and update definitions from YAML: all of them, or none."""
    application = Application(connect(), read_files(_opened(files)), pruning=prune, prune_in=prune_in or [])
    entries = application.carry_out(dry_run=dry_run)
    if as_json:
        print_json(entries)
        return
    for entry in entries:
        if entry["action"] != "unchanged" or entry["remark"]:
            print(f"{entry['action']} {entry['kind'].replace('_', ' ')} {entry['name']}")
        if entry["remark"]:
            _say(f"    {entry['remark']}")
        _print_differences(entry["differences"] if entry["action"] != "create" else {})
    if dry_run and application.moves.effects:
        print("Runs that move:")
        print_preview(application.moves)
    if application.not_compared:
        print(f"The runs of {application.not_compared} more were not compared.")
    print(f"{application.summary} Nothing was saved." if dry_run else application.summary)


@commands.command(rich_help_panel="Definitions")
def export(
    namespace: Annotated[str, typer.Option(help="Only this namespace.")] = "",
    file_format: Annotated[
        exporting.ExportFormat, typer.Option("--format", help="schema is the JSON Schema of the YAML, for editors.")
    ] = "yaml",
) -> None:
    """Print the definitions, without their secrets: as YAML for `apply`, or as DBMS_SCHEDULER calls."""
    made = exporting.export(connect(), file_format, namespace)
    sys.stdout.buffer.write(made.text.encode())
    if made.losses:
        print(f"In {made.losses} places a comment says what Oracle cannot express.", file=sys.stderr)
