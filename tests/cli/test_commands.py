import subprocess
import sys

from tests.support.installation import CHECKOUT


def test_calendar_prints_dates_words_and_warnings_without_django_or_a_data_folder(untouched):
    options = ["--tz", "Europe/Berlin", "--start", "2027-01-01T09:00", "--after", "2027-01-01T12:00", "--count", 2]
    answer = untouched.json(
        "calendar", "FREQ=DAILY;BYDAY=MON;EXCLUDE=off", "--schedule", "off=FREQ=YEARLY;BYDATE=0111", *options
    )
    assert answer == {
        "next": ["2027-01-04T09:00:00+01:00", "2027-01-18T09:00:00+01:00"],
        "description": "Every Monday at 09:00, except on the days of OFF",
        "warnings": [],
    }
    command = [sys.executable, "-X", "importtime", "-m", "schedulerweb", "calendar", "@daily"]
    imports = subprocess.run(command, env=untouched.environment, cwd=CHECKOUT, capture_output=True, text=True).stderr
    assert [name for name in ("jobs.calendar", "django", "typer", "pydantic") if name in imports] == ["jobs.calendar"]
    assert not untouched.home.exists()


def test_calendar_is_listed_and_takes_a_western_offset_but_no_count_of_zero(untouched):
    assert "Explain a calendar" in untouched.cli("--help").stdout
    assert untouched.json("calendar", "@daily", "--tz", "-05:00")["next"][0].endswith("T00:00:00-05:00")
    assert "--count: 0 is out of range" in untouched.cli("calendar", "@daily", "--count", 0, status=2).stderr


def test_calendar_points_at_a_mistake(untouched):
    lines = untouched.cli("calendar", "FREQ=DAILY;BYHOUR=24", status=2).stderr.splitlines()
    assert lines[1:] == [" " * 18 + "^", "BYHOUR at position 19: 24 is out of range. Use 0 to 23."]


def test_a_job_is_defined_run_and_dropped_with_no_engine_up(untouched):
    untouched.forks = True
    script = ["--script", 'echo "$1 $REGION"; exit $2', "--arg", "a b", "--arg", "0", "--env", "REGION=eu"]
    created = untouched.cli("job", "create", "sales.nightly", *script, "--repeat-interval", "30 2 1 1 *", "--enable")
    assert "On the 1st of January at 02:30. Next run:" in created.stdout
    assert untouched.cli("job", "run", "nightly", "--wait").stdout == "a b eu\n"
    assert "FAILED. Exit code 3" in untouched.cli("job", "run", "nightly", "--wait", "--arg", "2=3", status=1).stderr
    untouched.cli("job", "set", "nightly", "--owner", "Sales IT", "--repeat-interval", "@yearly")
    [job] = untouched.json("job", "list")
    assert (job["namespace"], job["name"], job["state"], job["owner"]) == ("SALES", "NIGHTLY", "SCHEDULED", "Sales IT")
    assert job["next_run_date"].endswith("-01-01T00:00:00+00:00")
    assert "Did you mean" in untouched.cli("job", "set", "nightly", "--tz", "Europe/Pari", status=2).stderr
    untouched.cli("job", "hold", "nightly", "--reason", "Audit")
    assert (
        "2020-01-01"
        in untouched.cli(
            "job", "backfill", "nightly", "--from", "2019-06-01", "--until", "2020-06-01", "--dry-run"
        ).stdout
    )
    assert [run["cause"] for run in untouched.json("rerun", "--job", "nightly")] == ["RERUN"]
    untouched.cli("job", "drop", "nightly")
    runs = untouched.json("runs", "--job", "nightly")
    assert [(run["status"], run["error_code"], run["step_name"]) for run in runs] == [
        ("SKIPPED", None, None),
        ("FAILED", 3, None),
        ("SUCCEEDED", 0, None),
    ]
    assert untouched.cli("logs", runs[-1]["id"], "--attempt", 1).stdout == "a b eu\n"


def test_apply_previews_and_names_the_line_of_a_file_that_is_not_utf_8(embedded):
    (file := embedded.folder / "jobs.yaml").write_text("\ufeffjobs:\n- {name: café, action: {script: 'true'}}\n")
    assert "create job DEFAULT.CAFÉ" in embedded.cli("apply", file, "--dry-run").stdout
    assert embedded.json("job", "list") == []
    file.write_bytes(file.read_text("utf-8-sig").encode("latin-1"))
    assert "line 2: The byte 0xE9 is not UTF-8" in embedded.cli("apply", file, status=2).stderr
