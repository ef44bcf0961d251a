from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.clock import FAILURE, SUCCESS, at, run_due
from tests.support.defining import change, define, make_job, working
from tests.support.waiting import wait_for

JOB = {
    "name": "sales.nightly",
    "action": {"script": "echo $1", "arguments": ["usual"]},
    "repeat_interval": "FREQ=HOURLY",
}


def test_a_job_from_creation_to_drop(api):
    assert api("POST", "/jobs", JOB, 201)["state"] == "DISABLED"
    changed = api("PATCH", "/jobs/nightly?revision=1", {"action": {"script": "echo now $1"}, "timeout": 90})
    assert (changed["action"]["arguments"], changed["timeout"]) == (["usual"], "1m30s")
    api("PATCH", "/jobs/nightly?revision=1", {"owner": "Late"}, 409)
    run = api("POST", "/jobs/nightly/run", {"arguments": {"1": "other"}}, 202)
    with working():
        log = wait_for(lambda: (log := api("GET", f"/runs/{run['id']}/log"))["ended"] and log)
    assert log["text"] == "now other\n"
    assert api("POST", "/jobs/nightly/enable")["next_run_date"]
    assert not api("POST", "/jobs/nightly/disable?reason=Test")["enabled"]
    api("POST", "/jobs/nightly/copy", {"name": "hr.nightly"}, 201)
    assert "Several namespaces" in api("GET", "/jobs/nightly", status=400)["errors"][0]["message"]
    assert api("DELETE", "/jobs/sales.nightly") == {"dropped": True}
    assert [job["namespace"] for job in api("GET", "/jobs")] == ["HR"]
    assert len(api("GET", "/runs?job=sales.nightly&status=SUCCEEDED")) == 1


def test_backfill_rerun_skip_and_hold(api, clock):
    api("POST", "/jobs", JOB | {"enabled": True}, 201)
    span = {"since": "2031-03-01 08:00", "until": "2031-03-01 09:00"}
    assert len(api("POST", "/jobs/nightly/backfill?dry_run=true", span)) == 2
    runs = api("POST", "/jobs/nightly/backfill", span)
    run_due(FAILURE)
    assert len(api("POST", "/runs/rerun", {"runs": [run["id"] for run in runs]})["started"]) == 2
    api("POST", "/jobs/nightly/skip", {"reason": "No"})
    api("POST", "/jobs/nightly/hold", {"reason": "Wait", "at": "2031-03-01 11:00"})
    for time in ["10:00", "11:00"]:
        clock.move_to(at(time))
        run_due()
    assert [run["status"] for run in api("GET", "/runs?limit=2")] == ["WAITING", "SKIPPED"]
    assert api("POST", "/jobs/nightly/release")["state"] == "READY TO RUN"


@pytest.mark.parametrize(
    ("body", "field", "part"),
    [
        (JOB | {"repeat_intervall": "x"}, "repeat_intervall", "Did you mean repeat_interval?"),
        (JOB | {"repeat_interval": "FREQ=YEARLY;BYDATE=0230"}, "repeat_interval", "no such date"),
        (JOB | {"action": {"type": "executable"}}, "action.path", "required"),
        (JOB | {"action": {}}, "action", "EXTERNAL_SCRIPT"),
        (JOB | {"name": "a/b"}, "name", "letters"),
        (JOB | {"comments": "\ud800"}, "comments", ""),
        ("{not json", None, "parse"),
    ],
)
def test_errors_name_the_field(api, body, field, part):
    [error] = api("POST", "/jobs", body, 400)["errors"]
    assert (error["field"], part in error["message"]) == (field, True)


def test_the_schema_describes_jobs_and_their_actions(api):
    assert {"JobSpec", "ScriptAction", "ExecutableAction"} <= api("GET", "/openapi.json")["components"][
        "schemas"
    ].keys()


@pytest.mark.parametrize("path", ["/jobs", "/jobs/nightly/run"])
def test_too_big_a_body_is_refused(api, path):
    assert "at most" in api("POST", path, {"comments": "x" * 3_000_000}, 413)["errors"][0]["message"]


def test_an_unknown_route_or_method_is_refused_in_the_usual_form(api):
    assert "no such route" in api("GET", "/nothing", status=404)["errors"][0]["message"]
    assert "method" in api("PUT", "/jobs", status=405)["errors"][0]["message"]


def test_a_repeated_idempotency_key_gets_the_first_run(api):
    api("POST", "/jobs", JOB, 201)
    steps, rules = [{"name": "a", "action": {"script": "true"}}], [{"condition": "TRUE", "action": "START a"}]
    define("chain", "BATCH", steps=steps, rules=rules, enabled=True)
    key = {"Idempotency-Key": "deploy 7"}
    for path in ("/jobs/nightly/run", "/chains/batch/run"):
        with ThreadPoolExecutor(4) as threads:
            ids = set(threads.map(lambda path: api("POST", path, status=202, **key)["id"], [path] * 4))
        assert len(ids) == 1
    run_due()
    assert api("POST", "/jobs/nightly/run", status=202, **key)["status"] == "SUCCEEDED"
    assert "other values" in str(api("POST", "/jobs/nightly/run", {"arguments": {"1": "x"}}, 409, **key))
    assert len(api("GET", "/runs")) == 2


def test_a_key_is_not_used_up_by_a_refusal(api):
    api("POST", "/jobs", JOB, 201)
    first = api("POST", "/jobs/nightly/run", status=202)
    api("POST", "/jobs/nightly/run", status=409, **{"Idempotency-Key": "a"})
    run_due()
    assert api("POST", "/jobs/nightly/run", status=202, **{"Idempotency-Key": "a"})["id"] > first["id"]


def test_lists_have_the_filters_of_their_pages(api, clock):
    make_job("GOOD", repeat_interval="FREQ=HOURLY", enabled=True)
    change(make_job("IDLE").definition, owner="Desk")
    for time, outcome in [("10:00", SUCCESS), ("11:00", FAILURE), ("12:00", FAILURE)]:
        clock.move_to(at(time))
        run_due(outcome)

    def hours(query):
        return [run["req_start_date"][11:13] for run in api("GET", f"/runs?{query}")]

    assert hours("error=BROKE") == hours("since=2031-03-01T10:30Z") == hours("status=FAILED") == ["12", "11"]
    assert hours("until=2031-03-01T11:00Z&job=good") == hours(f"before={api('GET', '/runs')[0]['id']}") == ["11", "10"]
    assert (hours("limit=1&offset=1"), hours("job=idle")) == (["11"], [])
    assert api("GET", "/runs?since=soon", status=400)["errors"][0]["field"] == "since"
    assert api("GET", "/runs.csv?status=FAILED").count("It broke.") == 2
    [attempt] = api("GET", f"/runs/{api('GET', '/runs')[0]['id']}/attempts")
    assert attempt["error"] == "It broke."
    assert [[job["name"] for job in api("GET", f"/jobs?{query}")] for query in ("state=trouble", "name=dl")] == [
        ["GOOD"],
        ["IDLE"],
    ]
    assert [entry["action"] for entry in api("GET", "/jobs/idle/changes")] == ["update", "create"]


def test_jobs_are_listed_by_owner_and_once_they_are_dropped(api):
    for name, owner in [("A", "Night Desk"), ("B", "Über (Sales)"), ("C", "night desk")]:
        make_job(name, owner=owner)
    api("DELETE", "/jobs/c")

    def found(query):
        return [(job["name"], job["state"]) for job in api("GET", f"/jobs?{query}")]

    assert found("owner=NIGHT") == [("A", "DISABLED")]
    assert (found("owner=üBER (s"), found("owner=ü.er")) == ([("B", "DISABLED")], [])
    assert found("state=dropped") == found("state=dropped&owner=desk") == [("C", "DROPPED")]
    assert api("GET", "/programs?owner=desk", None, 400)["errors"][0]["field"] == "owner"


def test_calendars_settings_and_versions(api, clock):
    answer = api("POST", "/calendar", {"repeat_interval": "0 9 * * 1", "time_zone": "Europe/Berlin", "count": 1})
    assert answer["next"] == ["2031-03-03T09:00:00+01:00"]
    assert api("POST", "/calendar", {"repeat_interval": "FREQ=OFTEN"}, 400)["errors"][0]["message"].count("OFTEN")
    assert {"code": "DE-BY", "name": "Bayern"} in api("GET", "/holidays?country=de")
    assert api("GET", "/holidays?country=Narnia", None, 400)["errors"][0]["field"] == "country"
    assert api("PATCH", "/scheduler", {"max_running": 3})["max_running"] == 3
    steps, rules = [{"name": "a", "action": {"script": "true"}}], [{"condition": "TRUE", "action": "START a"}]
    change(define("chain", "BATCH", steps=steps, rules=rules), steps=[{"name": "a", "action": {"script": "false"}}])
    assert api("POST", "/chains/batch/versions/1/restore")["steps"][0]["action"]["script"] == "true"
    assert [each["version"] for each in api("GET", "/chains/batch/versions")] == [3, 2, 1]
