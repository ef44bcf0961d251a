"""Import, apply and export through the API, the pages and the command line."""

import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from schedulerweb.core import accounts
from schedulerweb.core.models import Definition, Role
from tests.support.defining import ADMIN, change, make_job
from tests.support.importing import stored

CRONTAB = "# Caf\xe9\n30 2 * * * /opt/backup <b>\n"
YAML = "jobs: [{name: new, action: {script: x}}]"


def upload(text, encoding="utf-8"):
    return SimpleUploadedFile("file", text.encode(encoding))


@pytest.fixture
def api(visitor):
    def client(role):
        token = accounts.create_token(ADMIN, visitor(Role.EDITOR).user, role.label, role)
        return Client(HTTP_HOST="localhost", headers={"Authorization": f"Bearer {token}"})

    return client


def test_the_api_imports_applies_and_exports_within_the_tokens_role(api):
    editor, viewer = api(Role.EDITOR), api(Role.VIEWER)
    make_job("hr.hidden")

    def send(client, path, text, **fields):
        return client.post(f"/api/v1/{path}", {"files": upload(text, "latin-1")} | fields)

    assert "line 1: The byte 0xE9" in send(editor, "import", CRONTAB).json()["errors"][0]["message"]
    assert send(editor, "import", CRONTAB, encoding="latin-1", dry_run=True).json()["created"]["jobs"] == 1
    assert send(editor, "apply?dry_run=true", YAML).status_code == 400
    assert [send(viewer, path, YAML).status_code for path in ("import", "apply")] == [403, 403]
    assert Definition.objects.count() == 1
    send(editor, "import", CRONTAB, encoding="latin-1", queue="night", enable=True)
    assert (stored("backup").spec.comments, stored("backup").job.queue) == ("Café", "night")
    applied = send(editor, "apply", YAML, prune=True, prune_in=["default", "hr"]).json()
    assert [each["action"] for each in applied] == ["create", "drop"]
    assert re.findall(r"name: (\w+)", viewer.get("/api/v1/export").text) == ["NEW"]
    assert "CREATE_JOB" in viewer.get("/api/v1/export?format=plsql").text
    assert viewer.get("/api/v1/export?namespace=hr").status_code == 404


def test_a_yes_counts_only_for_the_preview_that_was_seen(visitor):
    editor, job = visitor(Role.EDITOR), make_job("new")

    def send(**fields):
        return editor.post("/transfer/apply/", {"text": YAML} | fields)

    def basis(response):
        return re.search(r'name="confirmed" value="(\w+)"', response.text)[1]

    seen = basis(send())
    change(job, owner="Somebody")
    again = send(confirmed=seen)
    assert ("changed since the preview" in again.text, stored("new").spec.owner) == (True, "Somebody")
    assert "HX-Redirect" in send(confirmed=basis(again))
    assert stored("new").spec.action.script == "x"
    assert "&lt;b&gt;" in editor.post("/transfer/", {"files": upload(CRONTAB)}).text
    assert visitor(Role.VIEWER).post("/transfer/", {"text": CRONTAB}).status_code == 403


def test_a_warning_that_recurs_is_shown_three_times_and_reported_each_time(visitor, api):
    call = """EXEC DBMS_SCHEDULER.CREATE_JOB('J{}', 'EXECUTABLE', '/bin/true', 0, TIMESTAMP '{}', '{}')\n"""
    starts = [f"2024-03-05 01:00:00 {zone}" for zone in ["+01:00"] * 5 + ["+02:00"] + ["UTC"] * 4]
    calendars = ["FREQ=DAILY"] * 6 + ["FREQ=NEVER"] * 4
    script = "".join(map(call.format, range(10), starts, calendars, strict=True))
    page = visitor().post("/transfer/", {"text": script}).text
    assert re.findall(r"<strong>(Error|Warning)\..*?\bJ(\d)", page) == [
        *(("Error", number) for number in "6789"),
        *(("Warning", number) for number in "0125"),
    ]
    assert re.findall("The same holds for .*?\\.", page) == ["The same holds for 2 more, in lines 4, 5."]
    report = api(Role.EDITOR).post("/api/v1/import", {"files": upload(script), "dry_run": True}).json()
    assert sum("fixed offset" in each["message"] for each in report["problems"]) == 6


def test_the_form_names_no_zone_by_itself_which_would_move_the_jobs_of_an_earlier_import(visitor):
    assert "value=" not in re.search(r'<input id="time_zone"[^>]*>', visitor(Role.EDITOR).get("/transfer/").text)[0]


def test_the_command_line(embedded, tmp_path):
    (crontab := tmp_path / "crontab").write_bytes((CRONTAB + "nonsense\n").encode("latin-1"))
    options = ["--encoding", "latin-1", "--tz", "Asia/Tokyo", "--namespace", f"{crontab}=ops", "--json"]
    report = json.loads(embedded.cli("import", str(crontab), *options, status=1).stdout)
    assert report["created"] == {"jobs": 1, "programs": 0, "schedules": 0, "chains": 0, "windows": 0}
    assert [each["line"] for each in report["problems"] if each["severity"] == "error"] == [3]
    edited = embedded.cli("export").stdout.replace("30 2", "45 2")
    shown = embedded.cli("apply", "-", "--dry-run", "--prune", input=edited).stdout
    assert re.search(
        r"(?s)update job OPS.BACKUP.* - \w+ \S+ 02:30:00 JST.* \+ \w+ \S+ 02:45:00 JST.*Nothing was saved", shown
    )
