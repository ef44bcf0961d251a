"""History and logs."""

import sys
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

import typer
from django.utils import timezone

from jobs import control, repeats
from jobs.calendar import in_zone
from jobs.history import find_run, run_report, run_reports, visible_runs
from jobs.kind import JOB
from jobs.logs import read_log
from jobs.models import Run
from schedulerweb.cli.following import follow, print_step_logs
from schedulerweb.cli.installation import RunArgument, connect
from schedulerweb.cli.options import moment_option
from schedulerweb.cli.output import AsJson, print_json, print_table
from schedulerweb.core.definitions.catalog import find_definition
from schedulerweb.core.durations import roughly
from schedulerweb.core.errors import Invalid
from schedulerweb.core.spreadsheets import csv_pieces
lazy from jobs.run_search import matching  # Forms and filters would slow every other command's start.

commands = typer.Typer()


@commands.command(rich_help_panel="History")
def runs(
    job: Annotated[str, typer.Option(metavar="NAME", help="Only this job's, also if it was dropped.")] = "",
    status: Annotated[str, typer.Option(help="Such as FAILED. Also WITH_ERRORS, LOST, BLOCKED or UNSTARTED.")] = "",
    since: Annotated[str, typer.Option(metavar="T", help="Only those due from then.")] = "",
    until: Annotated[str, typer.Option(metavar="T", help="Only those due until then.")] = "",
    error: Annotated[str, typer.Option(metavar="TEXT", help="Only those whose error has this in it.")] = "",
    limit: Annotated[int | None, typer.Option(min=1, max=10**9, help="The default is 20, and all for CSV.")] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first."""
    found = matching(actor := connect(), {"status": status.upper(), "since": since, "until": until, "error": error})
    if job:
        found = found.filter(job=find_definition(actor, JOB, job, or_dropped=True).pk)
    if as_csv:
        sys.stdout.writelines(csv_pieces(run_reports(found[:limit])))
    else:
        _print_runs(found[: limit or 20].iterator(1000), as_json)


def _print_runs(found: Iterable[Run], as_json: bool) -> None:
    if as_json:
        print_json([run_report(run) for run in found])
    else:
        print_table(["run", "job", "status", "due", "took", "error"], map(_row, found), "There are no runs.")


def _row(run: Run) -> list[object]:
    status = f"{run.verdict} x{run.missed_count}" if run.missed_count > 1 else run.verdict
    due = f"{timezone.localtime(run.due_at):%Y-%m-%d %H:%M:%S}"
    return [
        run.pk,
        f"{run.job} / {run.step_name}" if run.step_name else run.job,
        status,
        due,
        run.duration and roughly(run.duration),
        run.error,
    ]


@commands.command(rich_help_panel="History")
def logs(
    run_id: RunArgument,
    attempt: Annotated[int | None, typer.Option(min=1, help="Of a run with retries. Default: the latest.")] = None,
    keep_following: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the run ends.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print a run's output."""
    run = find_run(connect(), run_id)
    if attempt and (attempt > run.attempt or keep_following):
        raise Invalid.at("--attempt", f"It takes no --follow, and this run has had {run.attempt}.")
    if keep_following:
        follow(run, sys.stderr if as_json else sys.stdout)
    if as_json:
        print_json(run_report(run) | {"output": read_log(run, attempt or run.attempt)[0]})
    elif not keep_following:
        print(read_log(run, attempt or run.attempt)[0], end="")
        print_step_logs(run, sys.stdout, set())


@commands.command(rich_help_panel="History")
def stop(
    run_id: RunArgument,
    force: Annotated[bool, typer.Option("--force", help="Kill it at once.")] = False,
    as_json: AsJson = False,
) -> None:
    """Stop one run, and leave the others of its job."""
    control.stop_run(actor := connect(), find_run(actor, run_id), force=force)
    print_json(run_report(find_run(actor, run_id))) if as_json else print(f"Stopping run {run_id}.")


@commands.command(rich_help_panel="History")
def rerun(
    run_ids: Annotated[list[int] | None, typer.Argument(metavar="[RUN]...", min=1, max=2**62)] = None,
    job: Annotated[str, typer.Option(metavar="NAME", help="All of this job's that went wrong.")] = "",
    since: Annotated[
        datetime | None, moment_option("--since", help="All that went wrong and were due from then.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list them.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run again what went wrong, with the same scheduled start and arguments."""
    if bool(run_ids) == bool(job or since):
        raise Invalid("Name the runs, or else select them with --job and --since.")
    found = visible_runs(actor := connect())
    found = found.filter(job=find_definition(actor, JOB, job).pk) if job else found
    found = found.filter(due_at__gte=in_zone(since, timezone.get_default_timezone())) if since else found
    chosen = [find_run(actor, run_id) for run_id in run_ids] if run_ids else repeats.to_rerun(found)
    listed, refusals = (chosen, []) if dry_run else repeats.rerun_all(actor, chosen)
    for refusal in refusals:
        print(refusal, file=sys.stderr)
    _print_runs(listed, as_json)
    raise typer.Exit(int(bool(run_ids and refusals)))
