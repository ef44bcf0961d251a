"""The commands that only chains have."""

import sys
import time
from datetime import datetime
from typing import Annotated, Any

import typer
from django.db.models import Q

from chains import versions as chain_versions
from chains.checking import check_chain, check_report
from chains.control import start_chain
from chains.kind import CHAIN
from chains.progress import progress_report, required_progress
from chains.repair import Repair, Verb, carry_out, preview
from chains.rules import Finding, RuleError, State, parse_outcome
from chains.simulation import Scenario, simulation_report
from jobs.history import find_run, run_report
from jobs.models import ChainState, Run
from schedulerweb.cli import chain_drafts
from schedulerweb.cli.following import POLL_SECONDS, executed_here_if_need_be
from schedulerweb.cli.installation import NameArgument, RunArgument, connect
from schedulerweb.cli.kinds.program import switch_commands
from schedulerweb.cli.options import moment_option
from schedulerweb.cli.output import AsJson, print_json, print_table
from schedulerweb.cli.runs import stop as stop_run
from schedulerweb.core.definitions.catalog import Catalog, find_definition
from schedulerweb.core.definitions.fields import pairs_in
from schedulerweb.core.durations import roughly
from schedulerweb.core.errors import Invalid
lazy from chains.editor.drafts import draft_of

commands = switch_commands(CHAIN)
commands.add_typer(chain_drafts.commands, name="draft")

StepArgument = Annotated[str, typer.Argument(metavar="STEP")]
Wait = Annotated[bool, typer.Option("--wait", help="Until it ends or stalls. Exit with 1 unless it goes well.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show what would be run again.")]
_REPAIR = "Repair"
_WAITS_FOR_OTHERS = Q(chain_state__in=[ChainState.PAUSED, ChainState.PAUSED_BEFORE]) | Q(waiting_reason__gt="")


def _names(items: list[str] | None) -> list[str]:
    return [name for item in items or [] for name in item.split(",") if name.strip()]


@commands.command()
def check(name: NameArgument, as_json: AsJson = False) -> None:
    """Consider every way in which a chain's steps can end. Exit with 1 on an error or a warning."""
    report = check_chain(find_definition(connect(), CHAIN, name).spec, Catalog())
    if as_json:
        print_json(check_report(report))
    else:
        for finding in report.findings:
            print(*_finding_lines(finding), sep="\n  ")
        verdicts = {True: "It can stall.", False: "It cannot stall, whichever steps succeed or fail."}
        print("Whether it can stall is undecided." if report.can_stall is None else verdicts[report.can_stall])
    raise typer.Exit(int(any(finding.severity != "note" for finding in report.findings)))


def _finding_lines(finding: Finding) -> list[str]:
    lines = [f"{finding.severity.capitalize()}: {finding.message}"]
    if outcomes := [f"{step} {outcome}" for step, outcome in finding.outcomes.items() if outcome != "SUCCEEDED"]:
        lines.append(f"Example: {', '.join(outcomes)}")
    return [*lines, str(finding.suggestion)] if finding.suggestion else lines


@commands.command()
def simulate(
    name: NameArgument,
    outcomes: Annotated[
        list[str] | None, typer.Option("--outcome", metavar="STEP=OUTCOME", help="FAILED, 'FAILED n' or STOPPED.")
    ] = None,
    failing: Annotated[list[str] | None, typer.Option("--fail", metavar="STEPS", help="These fail.")] = None,
    order: Annotated[list[str] | None, typer.Option(metavar="STEPS", help="Which end first, such as b,a.")] = None,
    at: Annotated[datetime | None, moment_option("--at", help="When the run starts.")] = None,
    draft: Annotated[bool, typer.Option("--draft", help="Of `chain draft`, not the published version.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show which rules fire, and why, for chosen outcomes. Other steps succeed, and nothing runs."""
    chosen = dict.fromkeys(_names(failing), "FAILED") | pairs_in("--outcome", outcomes)
    scenario = Scenario.read({"outcomes": chosen, "order": _names(order), "at": at})
    chain = find_definition(actor := connect(), CHAIN, name)
    report = simulation_report(draft_of(actor, chain).spec if draft else chain.spec, scenario)
    if as_json:
        print_json(report)
        return
    for number, turn in enumerate(report["turns"]):
        occasion = f"At {turn['time']}" if number else "The chain starts"
        print(f"{turn['step']} {turn['outcome']}" if turn["step"] else occasion, *turn["effects"], sep="\n  ")
    for wait in report["waiting"]:
        print(f"Rule {wait['rule']} is not true: {wait['reason']}.")
    print(f"Result: {report['result']}", *[report["error_code"]] * bool(report["error_code"]))


@commands.command()
def versions(name: NameArgument, as_json: AsJson = False) -> None:
    """List a chain's versions, newest first."""
    reports = [each.report() for each in find_definition(connect(), CHAIN, name).versions.order_by("-number")]
    rows = ([each["version"], each["created_at"], each["created_by"]] for each in reports)
    print_json(reports) if as_json else print_table(["version", "saved", "by"], rows, "")


@commands.command()
def restore(name: NameArgument, version: Annotated[int, typer.Argument(min=1)]) -> None:
    """Make an earlier version the newest."""
    restored = chain_versions.restore(actor := connect(), find_definition(actor, CHAIN, name), version)
    print(f"Version {version} of {restored} is restored, as a new version.")


@commands.command()
def run(
    name: NameArgument,
    wait: Wait = False,
    parameters: Annotated[list[str] | None, typer.Option("--param", metavar="NAME=VALUE")] = None,
    start_steps: Annotated[
        list[str] | None, typer.Option(metavar="STEPS", help="Only these start, such as b,d.")
    ] = None,
    states: Annotated[
        list[str] | None, typer.Option("--state", metavar="STEP=OUTCOME", help="It has this outcome, and does not run.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run a chain now, without a job of yours."""
    started = start_chain(
        actor := connect(),
        find_definition(actor, CHAIN, name),
        parameters=pairs_in("--param", parameters),
        start_steps=_names(start_steps),
        step_states=pairs_in("--state", states),
    )
    if wait:
        _wait_for(started)
    if as_json:
        print_json(run_report(started))
    elif not wait:
        print(f"Started run {started.pk}. To see its steps: schedulerweb chain status {started.pk}")
    raise typer.Exit(int(wait and not started.went_well))


def _wait_for(run: Run) -> None:
    """Says how each step ends. Returns with `run` up to date."""
    said = set(run.steps.filter(ended_at__isnull=False).values_list("pk", flat=True)) if run.attempt else set()
    waits_said: set[int] = set()
    with executed_here_if_need_be(run):
        while True:
            run.refresh_from_db()
            ended = run.steps.filter(ended_at__isnull=False)
            fresh = [pk for pk in ended.values_list("pk", flat=True) if pk not in said]
            for step in Run.objects.filter(pk__in=fresh).defer("snapshot").order_by("ended_at"):
                print(f"{step.step_name} {step.verdict} (run {step.pk}). {step.error}".strip(), file=sys.stderr)
            said.update(fresh)
            if run.ended_at or run.is_stalled:
                break
            for step in run.steps.filter(_WAITS_FOR_OTHERS).exclude(pk__in=waits_said).defer("snapshot"):
                waits_said.add(step.pk)
                print(f"{step.step_name}: {step.waiting_reason or 'Paused until it is released.'}", file=sys.stderr)
            time.sleep(POLL_SECONDS)
    print(f"Run {run.pk} {run.verdict}. {run.error or run.waiting_reason}".strip(), file=sys.stderr)


@commands.command()
def status(run_id: RunArgument, as_json: AsJson = False) -> None:
    """Show the steps of a chain's run."""
    progress = required_progress(found := find_run(connect(), run_id))
    if as_json:
        print_json(progress_report(progress))
        return
    version = f", version {progress.version.number}" if progress.version else ""
    print(
        f"Run {found.pk} of {progress.spec.full_name}{version}: {found.verdict}. {found.error or found.waiting_reason}"
    )
    rows: list[list[Any]] = []
    for step in progress.steps.values():
        state, own = "SKIPPED" if step.was_skipped else step.state, step.run
        earlier = ", ".join(str(each.pk) for each in step.earlier)
        took, note = own and own.duration and roughly(own.duration), own and (own.error or own.waiting_reason)
        rows.append([step.name, state, own and own.pk, earlier, step.rule, took, note or ", ".join(step.flags)])
    print_table(["step", "state", "run", "earlier", "rule", "took", "note"], rows, "")


def _repair(run_id: int, dry_run: bool, as_json: bool, wait: bool = False, **fields: Any) -> None:
    repair, found = Repair.read(fields), find_run(actor := connect(), run_id)
    planned = preview(found, repair)
    if not as_json:
        print(*planned.lines(), sep="\n", flush=True)
    if not dry_run:
        if planned.reruns and not as_json and sys.stdin.isatty() and sys.stdout.isatty():
            typer.confirm("Go ahead?", default=True, abort=True)
        planned = carry_out(actor, found, repair)
        if wait:
            _wait_for(found)
    if as_json:
        print_json(planned.report() | run_report(find_run(actor, run_id)))
    raise typer.Exit(int(wait and not dry_run and not found.went_well))


def _add_run_repair(verb: Verb, about: str) -> None:
    @commands.command(verb, help=about, rich_help_panel=_REPAIR)
    def command(run_id: RunArgument, wait: Wait = False, dry_run: DryRun = False, as_json: AsJson = False) -> None:
        _repair(run_id, dry_run, as_json, wait, verb=verb)


def _add_step_repair(verb: Verb, about: str) -> None:
    @commands.command(verb.replace("_", "-"), help=about, rich_help_panel=_REPAIR)
    def command(
        run_id: RunArgument, step: StepArgument, wait: Wait = False, dry_run: DryRun = False, as_json: AsJson = False
    ) -> None:
        _repair(run_id, dry_run, as_json, wait, verb=verb, step=step)


_add_run_repair("resume", "Go on from the failure, keeping what succeeded.")
_add_run_repair("upgrade", "Move a run to the newest version of its chain.")
_add_run_repair("evaluate", "Judge a run's rules now.")
_add_step_repair("retry", "Try a failed or stopped step again.")
_add_step_repair("rerun", "Run a step again, and all that follows it.")
_add_step_repair("skip", "Let a step count as succeeded without running.")
_add_step_repair("unskip", "Let a step run after all.")
_add_step_repair("pause", "Let a step run, and hold what follows it.")
_add_step_repair("pause_before", "Hold a step when it is due.")
_add_step_repair("release", "End a step's pause.")


@commands.command(rich_help_panel=_REPAIR)
def mark(
    run_id: RunArgument,
    step: StepArgument,
    outcome: Annotated[str, typer.Argument(help="SUCCEEDED, FAILED or 'FAILED n'.")],
    wait: Wait = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Give a step an outcome."""
    try:
        state = parse_outcome(outcome)
    except RuleError as error:
        raise Invalid(str(error)) from error
    if state.state == State.STOPPED:
        raise Invalid("A step is marked as SUCCEEDED or FAILED. To stop it, use: chain stop RUN STEP")
    verb = "fail" if state.code else "succeed"
    _repair(run_id, dry_run, as_json, wait, verb=verb, step=step, error_code=state.code or None)


@commands.command(rich_help_panel=_REPAIR)
def stop(
    run_id: RunArgument,
    step: StepArgument = "",
    force: Annotated[bool, typer.Option("--force", help="Kill it at once.")] = False,
    as_json: AsJson = False,
) -> None:
    """Stop one step, or else the whole run with its nested chains."""
    if step:
        _repair(run_id, False, as_json, verb="stop", step=step, force=force)
    stop_run(run_id, force, as_json)
