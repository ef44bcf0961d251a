"""What names mean as definitions are dropped, created again, renamed and exported."""

import json

import pytest

from jobs import control
from jobs.spec import JobSpec
from schedulerweb.core.definitions import operations
from schedulerweb.core.definitions.references import full_report, users_of
from schedulerweb.core.errors import Invalid
from schedulerweb.core.models import Definition
from schedulerweb.transfer.yaml_files import export_yaml
from tests.support.clock import claim, run_due
from tests.support.defining import define, finished, make_job, output_of, run_to_end, working

WITH_SECRET = {"script": 'echo "$P" | rev', "secrets": {"P": "dba"}}


def test_dropping_ones_own_credential_does_not_lay_bare_the_installations(admin):
    define("credential", "sys.dba", password="the installation's")
    own = define("credential", "dba", password="my own")
    job = make_job(action=WITH_SECRET)
    operations.drop(admin, own, force=True)
    run = run_to_end(job)
    assert (run.error, output_of(run)) == ("There is no credential named DBA.", "")


def test_a_waiting_run_follows_a_rename(admin):
    credential = define("credential", "dba", password="secret-word")
    run = control.run_now(admin, make_job(action=WITH_SECRET).definition)
    operations.rename(admin, credential, "operations")
    with working():
        assert finished(run).went_well


def test_what_is_created_again_is_used_again(admin):
    program = define("program", "load", action={"script": "echo old"})
    job = make_job(action={"program": "load"}, repeat_interval="FREQ=DAILY", enabled=True)
    operations.drop(admin, program, force=True)
    assert users_of(define("program", "load", action={"script": "echo new"})) == [job.definition]
    assert output_of(run_to_end(job)) == "new\n"


def test_a_member_that_is_created_again_is_incompatible_again(clock, admin):
    first, second = make_job("A"), make_job("B")
    define("incompatibility", "either", jobs=["a", "b"])
    operations.drop(admin, first.definition)
    assert "EITHER" not in export_yaml(admin)
    for job in (make_job("A"), second):
        control.run_now(admin, job.definition)
    assert len(claim()) == 1


def test_a_jobs_units_and_its_programs_must_fit_together(db):
    define("resource", "tape", units=1)
    define("program", "backup", action={"script": "true"}, resources={"tape": 1})
    with pytest.raises(Invalid, match="a run needs 2"):
        make_job(action={"program": "backup"}, resources={"tape": 1})


def test_a_job_that_has_ended_is_exported_as_disabled(clock, admin):
    make_job(enabled=True)
    assert "enabled: true" in export_yaml(admin)
    run_due()
    assert (Definition.objects.get().spec.enabled, "enabled" in export_yaml(admin)) == (True, False)


def test_a_programs_typed_arguments_fit_an_ordinary_postgresql_procedure(db, postgres):
    database = postgres.new_database()
    body = "BEGIN RAISE NOTICE '% % %', a::time, b + 1, c; END"
    postgres.query(f"CREATE PROCEDURE p(a timestamp, b int, c text) LANGUAGE plpgsql AS $${body}$$", database=database)
    define("credential", "db", username="postgres", password="unused-here")
    define(
        "connection",
        "db",
        dialect="postgresql",
        host="127.0.0.1",
        port=postgres.port,
        database=database,
        credential="db",
        default=True,
    )
    arguments = [
        {"type": "TIMESTAMP", "default": "2031-03-01 22:30"},
        {"type": "NUMBER", "default": "5"},
        {"type": "TEXT", "metadata": "job_run_id"},
    ]
    define("program", "p", action={"procedure": "p"}, arguments=arguments)
    run = run_to_end(make_job(action={"program": "p"}, time_zone="Asia/Tokyo"))
    assert f"22:30:00 6 {run.pk}" in output_of(run)


def test_a_definition_is_shown_in_its_own_order_however_the_database_keeps_keys(admin):
    definition = make_job().definition
    shown = json.dumps(full_report(admin, definition))
    Definition.objects.filter(pk=definition.pk).update(
        stored_spec=json.loads(json.dumps(definition.stored_spec, sort_keys=True))
    )
    assert json.dumps(full_report(admin, Definition.objects.get(pk=definition.pk))) == shown


def test_a_copy_of_a_spec_has_its_own_references_and_equals_the_original_until_changed():
    spec = JobSpec.read({"name": "a", "action": {"script": "true"}, "job_class": "old"})
    assert [name for *_, name in spec.references()] == ["OLD"]
    assert spec.model_copy() == spec
    assert [name for *_, name in spec.model_copy(update={"job_class": "NEW"}).references()] == ["NEW"]
