"""What is to come, and what is getting slower."""

from datetime import datetime

import typer

from schedulerweb.cli.installation import connect
from schedulerweb.cli.output import AsJson, print_json, print_table
from schedulerweb.core.durations import roughly
lazy from monitoring.forecast import paces
lazy from monitoring.forecast.report import forecast_report

commands = typer.Typer()


def _clock(text: str | None) -> str:
    return f"{datetime.fromisoformat(text):%a %H:%M}" if text else ""


@commands.command()
def forecast(as_json: AsJson = False) -> None:
    """Show when running jobs should end, and the next 12 hours with their windows and collisions."""
    report = forecast_report(connect())
    if as_json:
        return print_json(report)
    running = (
        [
            *(f"{each['namespace']}.{each['job_name']}", each["id"]),
            *(_clock(each[key]) for key in ("actual_start_date", "expected_end")),
            _clock(each["deadline"]) + " WILL BE MISSED" * each["will_miss_deadline"],
        ]
        for each in report["running"]
    )
    print_table(["running", "run", "since", "should end", "deadline"], running, "No job is running.")
    print(f"\n{sum(each['runs'] for each in report['load']):,} run(s) are due by {_clock(report['until'])}.")
    coming = (
        [
            f"{each['namespace']}.{each['job_name']}",
            *(_clock(each[key]) for key in ("start", "expected_end", "deadline")),
        ]
        for each in report["next_runs"]
    )
    if report["next_runs"]:
        print_table(["job", "next run", "should end", "deadline"], coming, "")
    print()
    for each in report["windows"]:
        print(f"The window {each['window_name']} is open from {_clock(each['opens'])} to {_clock(each['closes'])}.")
    lines = [f"{_clock(each['at'])}  {each['text']}" for each in report["collisions"]]
    return print("\n".join(["Collisions:", *lines]) if lines else "No collision is in sight.")


@commands.command()
def slowing(as_json: AsJson = False) -> None:
    """List the jobs that are getting slower."""
    found = paces.slowing(connect())
    if as_json:
        return print_json([paces.pace_report(each) for each in found])
    rows = (
        [each.job, roughly(each.earlier), each.earlier_day, roughly(each.lately), f"{each.factor:.1f}"]
        for each in found
    )
    return print_table(["job", "took", "around", "takes now", "factor"], rows, "No job is getting slower.")
