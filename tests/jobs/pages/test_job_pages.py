import csv
import io
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from jobs import control
from jobs.actions.base import Outcome
from jobs.models import Job, Run
from jobs.spec import JobSpec
from schedulerweb.core.definitions import plans
from schedulerweb.core.models import Role
from tests.support.clock import FAILURE, at, run_due
from tests.support.defining import ADMIN, change, define, fresh, make_job, run_to_end
from tests.support.forms import fields_in, submit

SCRIPT = "action-EXTERNAL_SCRIPT-script"
MARKUP = '<img src=x onerror="alert(1)">'


def test_errors_stand_beside_their_fields_and_what_was_typed_stays(visitor):
    typed = {"name": "ok", SCRIPT: "echo kept", "repeat_interval": "FREQ=DAYLY;BYHOUR=25", "timeout": "soon"}
    response = submit(visitor(), "/jobs/new/", typed | {"action-EXTERNAL_SCRIPT-environment": "A B=1"})
    errors = response.context["form"].errors
    assert errors.keys() == {"repeat_interval", "timeout", "action-EXTERNAL_SCRIPT-environment"}
    assert "BYHOUR at position 19" in errors["repeat_interval"][0]
    assert fields_in(response).items() >= typed.items()
    assert not Job.objects.exists()


def test_saving_an_untouched_form_changes_nothing(visitor):
    action = {
        "script": "\necho a\n",
        "arguments": ["", "two\nlines"],
        "environment": {"A": "=b"},
        "failure_patterns": [],
    }
    job = make_job(action=action, timeout="90m", start_date="2031-10-26T02:30+01:00", time_zone="Europe/Berlin")
    assert submit(visitor(), f"/jobs/{job.pk}/edit/").status_code == 302
    assert fresh(job).definition.revision == 1


def test_saving_over_a_newer_change_is_refused_with_the_difference(visitor):
    client, path = visitor(), f"/jobs/{(job := make_job()).pk}/edit/"
    mine = fields_in(client.get(path)) | {"owner": "Mine"}
    change(job, action={"script": "echo theirs"})
    refused = client.post(path, mine)
    assert "changed meanwhile by admin" in refused.text
    assert "<ins>echo theirs</ins>" in refused.text
    assert (fresh(job).spec.owner, fields_in(refused)["owner"]) == ("", "Mine")
    client.post(path, fields_in(refused))
    assert fresh(job).spec.owner == "Mine"


def test_a_job_links_once_to_what_it_names_and_gives_its_schedules_zone(visitor):
    holidays = define("schedule", "HOLIDAYS", holidays=["PK"])
    nights = define("schedule", "NIGHTS", repeat_interval="FREQ=DAILY;EXCLUDE=holidays", time_zone="Asia/Karachi")
    page = visitor().get(make_job(schedule_name="nights").get_absolute_url())
    facts = {fact.title: fact.lines for fact in page.context["summary"]()}
    assert (facts["Named schedule"], "Uses schedule" in facts) == ([("NIGHTS", nights)], False)
    assert "(Asia/Karachi)" in page.text
    assert f'href="{holidays.get_absolute_url()}"' in visitor().get(nights.get_absolute_url()).text


def test_a_form_offers_to_make_what_it_names_to_those_who_may(visitor):
    page = visitor(Role.EDITOR).get("/jobs/new/").text
    assert ('href="/connections/new/"' in page, 'href="/job-classes/new/"' in page) == (True, False)


def test_creating_never_overwrites(visitor):
    make_job("sales.nightly")
    response = submit(visitor(), "/jobs/new/", {"name": "Sales.Nightly", SCRIPT: "echo other"})
    assert "already a job" in response.context["form"].errors["name"][0]


def test_users_text_stays_text_in_pages_and_csv(visitor):
    job = make_job(script=f"echo '=1+1{MARKUP}'", comments=MARKUP, owner=MARKUP)
    change(job, action={"failure_patterns": ["^="]})
    run, client = run_to_end(job), visitor()
    for path in [
        "/jobs/",
        f"/jobs/{job.pk}/",
        f"/jobs/{job.pk}/edit/",
        "/runs/",
        f"/runs/{run.pk}/",
        f"/runs/{run.pk}/log/",
    ]:
        text = client.get(path).text
        assert ("<img" in text, "&lt;img" in text) == (False, True), path
    [row] = csv.DictReader(io.StringIO(b"".join(client.get("/runs/export/").streaming_content).decode("utf-8-sig")))
    assert row["error"] == f"'=1+1{MARKUP}"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("job=default.a", [4, 1]),
        ("job=a", [5, 4, 2, 1]),
        ("status=FAILED", [6, 5, 4]),
        ("error=BROKE&job=b", [6, 5]),
        ("since=2031-03-01T10:30", [6, 5, 4]),
        ("until=2031-03-01T10:30&before=3", [2, 1]),
    ],
)
def test_runs_are_filtered(visitor, clock, query, expected):
    for name in ["A", "AB", "B"]:
        make_job(name, repeat_interval="FREQ=HOURLY", enabled=True)
    for time, outcome in [("10:00", Outcome()), ("11:00", FAILURE)]:
        clock.move_to(at(time))
        run_due(outcome)
    assert [run.pk for run in visitor().get(f"/runs/?{query}").context["runs"]] == expected


@pytest.mark.parametrize("path", ["/jobs/", "/jobs/1/", "/runs/", "/incidents/"])
def test_the_number_of_queries_does_not_grow(visitor, clock, path):
    client, counts = visitor(), []
    for batch in range(2):
        for number in range(1 + batch * 8):
            make_job(f"J{batch}{number}", repeat_interval="FREQ=MINUTELY", enabled=True)
        for _ in range(2 + batch * 13):
            clock.shift(timedelta(minutes=1))
            run_due()
        with CaptureQueriesContext(connection) as queries:
            client.get(path)
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_bulk_actions_name_the_jobs_and_ask_first(visitor):
    client, jobs = (
        visitor(),
        [make_job(name, repeat_interval="FREQ=DAILY", enabled=True) for name in ("ONE", "TWO", "KEPT")],
    )
    chosen = {"job": [job.pk for job in jobs[:2]], "verb": "Disable"}
    assert "TWO" in client.post("/jobs/bulk/", chosen).text
    assert Job.objects.filter(enabled=True).count() == 3
    client.post("/jobs/bulk/", chosen | {"confirmed": "", "reason": "Freeze"})
    assert [fresh(job).enabled for job in jobs] == [False, False, True]
    assert ": Freeze." in client.get(jobs[0].get_absolute_url()).text


def test_search_jumps_to_a_job_or_a_run(visitor):
    client, job = visitor(), make_job("sales.nightly")
    run = control.run_now(ADMIN, job.definition)
    assert client.get("/search/?q=night")["Location"] == job.get_absolute_url()
    assert client.get(f"/search/?q=run+{run.pk}")["Location"] == run.get_absolute_url()
    assert client.get("/search/?q=cred")["Location"] == "/credentials/"
    assert 'name="q" value="&lt;none"' in client.get("/search/?q=<none").text


def test_a_link_can_choose_a_new_jobs_chain_but_write_no_script(visitor):
    form = visitor().get("/jobs/new/?action=CHAIN&action-CHAIN-chain=NIGHT&action-EXTERNAL_SCRIPT-script=halt").text
    assert ('value="NIGHT"' in form, '"CHAIN" selected' in form, "halt" in form) == (True, True, False)


def test_an_operator_backfills_reruns_holds_and_overrides_from_pages(visitor, clock):
    client = visitor()
    job = make_job(action={"script": "true", "arguments": ["usual"]}, repeat_interval="FREQ=HOURLY", enabled=True)
    span = "/jobs/1/backfill/?since=2031-03-01T07:00&until=2031-03-01T08:00"
    assert "Start 2 runs" in client.get(span).text
    client.post(span)
    run_due(FAILURE)
    client.post("/runs/rerun/", {"run": [run.pk for run in client.get("/runs/rerun/").context["runs"]][1:]})
    run_due()
    submit(client, "/jobs/1/run-with/", {"argument-1": "other"})
    run_due()
    submit(client, "/jobs/1/skip-or-hold/", {"reason": "Wait", "hold": ""})
    clock.move_to(at("10:00"))
    run_due()
    client.post(f"/runs/held/?key={job.runs.get(status='WAITING').held_by}")
    run_due()
    assert [
        (run.cause, run.due_at.hour, run.parameters) for run in Run.objects.filter(status="SUCCEEDED").order_by("pk")
    ] == [
        ("RERUN", 8, None),
        ("MANUAL", 9, {"arguments": {"1": "other"}}),
        ("SCHEDULE", 10, None),
    ]


@pytest.mark.parametrize(
    "query", ["page=x", "page=99", "name=%00", "state=odd", "before=" + "9" * 30, "since=never", "q=%00."]
)
def test_odd_queries_are_no_server_error(visitor, query):
    make_job()
    assert {
        visitor().get(f"{path}?{query}").status_code for path in ["/jobs/", "/runs/", "/search/", "/resources/"]
    } <= {200, 302}


def test_a_rerun_of_over_a_thousand_jobs_is_refused_plainly(visitor):
    plans.apply(ADMIN, plans.plan(ADMIN, [JobSpec(name=f"J{n}", action={"script": "true"}) for n in range(1001)]))
    Run.objects.bulk_create(
        Run(job=job, cause="MANUAL", status="FAILED", due_at=at("08:00")) for job in Job.objects.all()
    )
    assert "Narrow the selection" in visitor().get("/runs/rerun/").text


@pytest.mark.parametrize("since", ["2099-13-01", "0001-01-01T00:00"])
def test_a_bad_filter_does_not_select_every_run_for_a_rerun(visitor, since):
    assert visitor().get(f"/runs/rerun/?since={since}").status_code == 400
