"""The commands that only jobs have."""

import sys
from datetime import datetime
from typing import Annotated

import typer

from jobs import control, orders, repeats
from jobs.engine.presence import engine_health
from jobs.history import run_report, why_waiting
from jobs.kind import JOB
from schedulerweb.cli.definitions import announce
from schedulerweb.cli.following import executed_here_if_need_be, follow
from schedulerweb.cli.installation import NameArgument, connect
from schedulerweb.cli.options import moment_option
from schedulerweb.cli.output import AsJson, one_line, print_json, print_table
from schedulerweb.core.definitions.catalog import find_definition
from schedulerweb.core.definitions.fields import pairs_in
lazy from monitoring.diagnosis import diagnose_named

commands = typer.Typer()

Reason = Annotated[str, typer.Option(help="Why, for whoever wonders about that run.")]
At = Annotated[datetime | None, moment_option("--at", help="Its due time, in the job's zone. Default: the next.")]


@commands.command()
def run(
    name: NameArgument,
    wait: Annotated[
        bool, typer.Option("--wait", help="Print its output, and exit with 1 unless it goes well.")
    ] = False,
    arguments: Annotated[
        list[str] | None, typer.Option("--arg", metavar="NAME=VALUE", help="Replaces an argument, by name or position.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run a job now, whether it is enabled or not."""
    overrides = pairs_in("--arg", arguments)
    started = control.run_now(actor := connect(), find_definition(actor, JOB, name), overrides)
    if wait:
        with executed_here_if_need_be(started):
            follow(started, sys.stderr if as_json else sys.stdout)
    if as_json:
        print_json(run_report(started))
    elif wait:
        print(f"Run {started.pk} {started.verdict}. {started.error or started.waiting_reason}".strip(), file=sys.stderr)
    else:
        print(f"Queued run {started.pk}. To follow it: schedulerweb logs {started.pk} --follow")
        if started.queue not in (health := engine_health()).queues:
            print(why_waiting(started, health), file=sys.stderr)
    raise typer.Exit(int(wait and not started.went_well))


@commands.command()
def why(
    name: NameArgument,
    tz: Annotated[str, typer.Option(metavar="ZONE", help="Your own time zone. Default: the installation's.")] = "",
    as_json: AsJson = False,
) -> None:
    """Say why a job is or is not running, and what to do about it."""
    diagnosis = diagnose_named(connect(), name, tz)
    if as_json:
        return print_json(diagnosis.report())
    for number, finding in enumerate(diagnosis.findings):
        print("\nAlso: " if number else f"{diagnosis.job}: ", one_line(finding.answer), sep="")
        print(f"  {one_line(finding.fix)}\n" * bool(finding.fix), end="")
    return None


@commands.command()
def stop(name: NameArgument, force: Annotated[bool, typer.Option("--force", help="Kill it at once.")] = False) -> None:
    """Stop a job's run: with SIGTERM, and with SIGKILL once its grace period is over."""
    for stopping in control.stop_job(actor := connect(), find_definition(actor, JOB, name), force=force):
        print(f"Stopping run {stopping.pk}.")


@commands.command()
def enable(name: NameArgument) -> None:
    """Put a job on its schedule, and reset its counters."""
    definition = find_definition(actor := connect(), JOB, name)
    control.enable(actor, definition)
    announce("Enabled", find_definition(actor, JOB, str(definition)))


@commands.command()
def disable(
    name: NameArgument,
    force: Annotated[bool, typer.Option("--force", help="Also while it runs; that run finishes.")] = False,
    reason: Annotated[str, typer.Option(help="Why, for whoever finds it disabled.")] = "",
    until: Annotated[datetime | None, moment_option("--until", help="Enable it then, in the job's zone.")] = None,
    retired: Annotated[bool, typer.Option("--retired", help="For good, so nobody is reminded of it.")] = False,
) -> None:
    """Take a job off its schedule."""
    definition = find_definition(actor := connect(), JOB, name)
    control.disable(actor, definition, force=force, reason=reason, until=until, retired=retired)
    print(f"Disabled job {definition}.")


@commands.command()
def backfill(
    name: NameArgument,
    since: Annotated[datetime, moment_option("--from", help="The first time, in the job's zone.")],
    until: Annotated[datetime, moment_option("--until", help="The last time. A date alone means its midnight.")],
    again: Annotated[bool, typer.Option("--again", help="Also the times that have succeeded.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the times.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run a job once for each of its calendar's times in a past range."""
    definition = find_definition(actor := connect(), JOB, name)
    if not dry_run:
        runs = repeats.backfill(actor, definition, since, until, again=again)
        print_json([run_report(each) for each in runs]) if as_json else print(f"Queued {len(runs)} run(s).")
        return
    times = [time.report() for time in repeats.plan_backfill(definition.job, since, until, again=again)]
    rows = ([time["due"], time["so_far"], "yes" if time["will_run"] else "no"] for time in times)
    print_json(times) if as_json else print_table(["due", "so far", "will run"], rows, "No time lies in the range.")


@commands.command()
def skip(name: NameArgument, reason: Reason, at: At = None) -> None:
    """Skip one upcoming run."""
    order = orders.give_order(actor := connect(), find_definition(actor, JOB, name), at, reason, hold=False)
    print(f"The run of {order.due_at.astimezone(order.job.zone)} will be skipped.")


@commands.command()
def hold(name: NameArgument, reason: Reason, at: At = None) -> None:
    """Hold one upcoming run until it is released."""
    order = orders.give_order(actor := connect(), find_definition(actor, JOB, name), at, reason, hold=True)
    print(f"The run of {order.due_at.astimezone(order.job.zone)} will be held.")


@commands.command()
def release(
    name: NameArgument, at: Annotated[datetime | None, moment_option("--at", help="Only this due time.")] = None
) -> None:
    """Release a job's held runs, and take back orders to skip or hold."""
    orders.release(actor := connect(), find_definition(actor, JOB, name), at)
    print("Released.")
