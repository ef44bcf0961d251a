"""What each release stored opens, whole, after all later migrations."""

import gzip
import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connection
from django.test import Client

from jobs import control
from jobs.actions.base import ACTIONS
from jobs.models import Job, Run, Status
from monitoring.models import Incident
from schedulerweb.core.accounts.tokens import actor_for_token
from schedulerweb.core.definitions.kinds import KINDS
from schedulerweb.core.models import Definition, Role
from schedulerweb.operations import pausing
from schedulerweb.operations.backups.archive import Archive
from schedulerweb.operations.upgrading import upgrade_database
from tests.support.chains import at_rest, repair
from tests.support.defining import ADMIN, finished, output_of, working
from tests.support.installation import PASSWORD
from tests.upgrade.filling import FOLDER, definitions_in, named, prepare_folder

RELEASES = Path(__file__).with_name("releases")
each_release = pytest.mark.parametrize("release", sorted(path.stem for path in RELEASES.glob("*.sql")))


def test_the_filling_has_every_kind_and_type_of_action(db, tmp_path):
    """Add what is missing to tests/upgrade/everything.yaml, or to SETTINGS in filling.py."""
    changes = definitions_in(tmp_path)
    assert {change.kind.key for change in changes} == set(KINDS)
    assert {change.spec.action.type for change in changes if change.kind.key == "job"} == set(ACTIONS.specs)


def stored(release, ending, folder):
    return (RELEASES / f"{release}.{ending}").read_text().replace(FOLDER, str(folder))


def contents(database):
    """Each column's values, by table. Django's own bookkeeping follows the models."""
    tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    found = {}
    for (table,) in tables:
        if table not in ("django_migrations", "django_content_type", "auth_permission", "sqlite_sequence"):
            rows = database.execute(f'SELECT * FROM "{table}" ORDER BY rowid')
            columns = zip([each[0] for each in rows.description], zip(*rows, strict=True), strict=False)
            found |= {(table, column): values for column, values in columns}
    return found


def partial_indexes(database):
    """SQLite uses one only for a query that words the condition alike, so old and new databases must agree."""
    return set(database.execute("SELECT sql FROM sqlite_master WHERE type = 'index' AND sql LIKE '% WHERE %'"))


def holds(now, before):
    """Later releases may add fields."""
    if isinstance(before, dict):
        return all(name in now and holds(now[name], value) for name, value in before.items())
    if isinstance(before, list):
        return len(now) == len(before) and all(map(holds, now, before, strict=True))
    return now == before


@each_release
def test_a_database_opens_whole_and_its_jobs_run(release, db, settings, tmp_path):
    keys, path = json.loads(stored(release, "json", tmp_path)), connection.settings_dict["NAME"]
    settings.SECRET_KEY, settings.PASSWORD_HASHERS = keys["key"], ["django.contrib.auth.hashers.PBKDF2PasswordHasher"]
    connection.ensure_connection()
    new_indexes = partial_indexes(connection.connection)
    connection.close()
    path.unlink()
    with closing(sqlite3.connect(path)) as database:
        database.executescript(stored(release, "sql", tmp_path))
        before = contents(database)

    upgrade_database()

    with closing(sqlite3.connect(path)) as database:
        # A migration that changes stored values on purpose says here how.
        assert {key: values for key, values in contents(database).items() if key in before} == before
        assert partial_indexes(database) == new_indexes
    assert named("WAREHOUSE", "credential").secrets == {"password": "grüße, 'secret'"}
    assert actor_for_token(keys["token"]).roles["SALES"] == Role.VIEWER
    client = Client(HTTP_HOST="localhost")
    assert client.post("/login/", {"username": "admin", "password": PASSWORD}).status_code == 302
    definitions = list(Definition.objects.all())
    for definition in definitions:
        assert holds(definition.spec.model_dump(mode="json"), definition.stored_spec), definition
    shown = [*(each for each in definitions if not each.of_kind.singleton), *Run.objects.own(), *Incident.objects.all()]
    assert {client.get(each.get_absolute_url()).status_code for each in shown} == {200}
    assert {each.title for each in Incident.objects.open()} == {"SALES.FLAKY failed", "SALES.STALLED has stalled"}
    assert output_of(named("SCRIPT").job.runs.first()) == "größe \ufffd\n"

    prepare_folder(tmp_path)
    (tmp_path / "open").touch()
    in_flight, stalled = (named(name).job.runs.own().get() for name in ("IN_FLIGHT", "STALLED"))
    pausing.resume(ADMIN, start_due=False)
    repair(stalled, "rerun", "GATE")
    with working():
        for run in (in_flight, stalled):
            assert finished(run).status == Status.SUCCEEDED
            assert output_of(run.steps.get(step_name="TELL")) == "Hello EU\n"
        assert in_flight.steps.get(step_name="LOAD").attempt == 1
        for job in Job.objects.filter(definition__namespace="SALES"):
            assert at_rest(run := control.run_now(ADMIN, job.definition)).went_well, (job, run.error)


def tables_in(backup):
    """Without what each restore itself writes."""
    found = {}
    for table in Archive(io.BytesIO(backup)).tables():
        rows = (json.dumps(list(map(_plain, row)), sort_keys=True) for rows in table.batches for row in rows)
        found[table.name] = sorted(row for row in rows if "Restored from" not in row)
    return found


def _plain(value):
    """PostgreSQL lays JSON out in its own way."""
    return json.loads(value) if isinstance(value, str) and value.startswith(('{"', '["')) else value


@each_release
def test_a_backup_restores_into_postgresql_as_it_does_into_sqlite(release, untouched, postgres, tmp_path):
    untouched.forks = True
    (tmp_path / "original").write_bytes(gzip.compress(stored(release, "jsonl", tmp_path).encode()))
    untouched.cli("restore", "original", "--move")
    untouched.cli("backup", "of-sqlite")
    # As a team does it: in the same data folder.
    untouched.set(DATABASE_URL=postgres.url(database := postgres.new_database()))
    assert "Every host needs the key" in untouched.cli("restore", "of-sqlite", "--move").stdout
    assert "an installation here already" in untouched.cli("restore", "original", status=2).stderr
    untouched.cli("restore", "original", "--replace")
    [aside] = untouched.home.glob("backups/replaced-*/schedulerweb.backup")
    of_sqlite, of_postgresql = tables_in((tmp_path / "of-sqlite").read_bytes()), tables_in(aside.read_bytes())
    assert of_postgresql == of_sqlite
    assert all(of_postgresql[table] for table in ("jobs_logchunk", "chains_chainrun", "windows_window", "core_user"))
    runs = "SELECT end_reason FROM jobs_run JOIN core_definition d ON d.id = job_id WHERE name = 'IN_FLIGHT' ORDER BY 1"
    assert postgres.query(runs, database=database) == [("",), ("LOST",), ("STOP",)]
