"""The three job types, on every database at hand."""

import socket
import uuid

import pytest
from django.conf import settings

from jobs.databases.models import ServerSession
from schedulerweb.core.errors import Invalid
from tests.support.databases import SERVERS, on
from tests.support.defining import change, make_job, output_of, run_to_end

NASTY = "'; rm -rf x; -- \\' %s :1 ? $1 é"
KEEP_NOTE = {
    "postgresql": "CREATE PROCEDURE keep_note(t text, i int) LANGUAGE sql AS 'INSERT INTO notes VALUES (t, i)'",
    "mysql": "CREATE PROCEDURE keep_note(t TEXT, i INT) INSERT INTO notes VALUES (t, i)",
    "oracle": "CREATE OR REPLACE PROCEDURE keep_note(t VARCHAR2, i NUMBER) AS "
    "BEGIN INSERT INTO notes VALUES (t, i); END;",
    "mssql": "CREATE OR ALTER PROCEDURE keep_note @t nvarchar(200), @i int AS INSERT INTO notes VALUES (@t, @i)",
}
SAY_AND_FAIL = {
    "postgresql": ("RAISE NOTICE 'half way'; RAISE 'no rates' USING ERRCODE = '22023';", 22023),
    "mysql": ("SELECT 'half way'; SIGNAL SQLSTATE '45000' SET MYSQL_ERRNO = 5001, MESSAGE_TEXT = 'no rates';", 5001),
    "oracle": ("DBMS_OUTPUT.PUT_LINE('half way'); RAISE_APPLICATION_ERROR(-20001, 'no rates');", 20001),
    "mssql": ("PRINT 'half way'; THROW 50001, 'no rates', 1;", 50001),
}
DUPLICATE_KEY = {"postgresql": 23505, "mysql": 1062, "sqlite": 2067, "oracle": 1, "mssql": 2627}


@pytest.fixture
def notes(database):
    database.query("CREATE TABLE notes (note VARCHAR(200), n INT UNIQUE)")
    return lambda: database.query("SELECT note, n FROM notes ORDER BY n")


def ran(time_zone="UTC", **action):
    return run_to_end(make_job(f"J{uuid.uuid4().hex}", action=action, time_zone=time_zone))


def ran_well(**action):
    run = ran(**action)
    assert run.went_well, run.error
    return output_of(run)


def test_a_script_commits_and_shows_its_rows(database, notes):
    output = ran_well(
        sql="INSERT INTO notes VALUES ('50% a;b :1', 1); -- it's one\n"
        "INSERT INTO notes VALUES (:1, :2);\nSELECT note, n FROM notes WHERE n = 1;",
        arguments=[NASTY, "2"],
    )
    assert notes() == [("50% a;b :1", 1), (NASTY, 2)]
    assert "note\tn\n50% a;b :1\t1\n(1 row)\n" in output.lower()
    assert not ServerSession.objects.exists()


def test_a_failed_script_rolls_back_and_keeps_the_error(database, notes):
    run = ran(sql="INSERT INTO notes VALUES ('a', 1);\n\nINSERT INTO notes VALUES ('b', 1);")
    assert (run.status, run.error_code, notes()) == ("FAILED", DUPLICATE_KEY[database.dialect], [])
    assert "unique" in run.error.lower() or "Duplicate entry" in run.error
    assert f"at line {1 if database.dialect == 'mssql' else 3}" in run.error
    assert "Rolled back" in output_of(run)


@on("sqlite", "postgresql", "mysql", "oracle")
def test_what_a_script_has_committed_stays(database, notes):
    insert = "INSERT INTO notes VALUES ('a', {});"
    assert ran(sql=f"{insert.format(1)} COMMIT; {insert.format(2)} {insert.format(2)}").status == "FAILED"
    assert ran(sql=insert.format(3) * 2, autocommit=True).status == "FAILED"
    assert notes() == [("a", 1), ("a", 3)]


@on(*SERVERS)
def test_a_procedure_gets_its_arguments_as_plain_text(database, notes):
    database.query(KEEP_NOTE[database.dialect])
    job = make_job(action={"procedure": "keep_note", "arguments": ["'; rm -rf x; --", "1"], "connection": "db"})
    assert run_to_end(job).went_well
    assert run_to_end(job, {"1": NASTY, "2": "2"}).went_well
    assert notes() == [("'; rm -rf x; --", 1), (NASTY, 2)]


@on(*SERVERS)
def test_a_block_reads_arguments_and_metadata(database, notes):
    job = make_job(
        "NIGHTLY",
        action={
            "block": "INSERT INTO notes VALUES (:1, 0); INSERT INTO notes VALUES (:JOB_NAME, :job_run_id)",
            "arguments": [f"{NASTY}$block$"],
        },
    )
    run = run_to_end(job)
    assert notes() == [(f"{NASTY}$block$", 0), ("NIGHTLY", run.pk)], run.error


@on(*SERVERS)
def test_a_failed_block_keeps_messages_and_the_error(database, notes):
    code, number = SAY_AND_FAIL[database.dialect]
    run = ran(block=f"BEGIN INSERT INTO notes VALUES ('a', 1); {code} END;\n/\n")
    assert (run.status, run.error_code, notes()) == ("FAILED", number, [])
    assert "no rates" in run.error
    assert "half way" in output_of(run)


def test_a_mistyped_bind_is_named(database, notes):
    assert "no value for :dya." in ran(sql="INSERT INTO notes VALUES (:dya, 1)").error


@on("sqlite")
def test_a_script_in_a_file(database, notes, tmp_path):
    (path := tmp_path / "my script.sql").write_bytes("\ufeffINSERT INTO notes\r\nVALUES ('é', 1);\r\n".encode())
    ran_well(sql=str(path))
    assert notes() == [("é", 1)]
    path.write_text("SELECT 1", "utf-16")
    assert "Save it as UTF-8" in ran(sql=str(path)).error
    path.unlink()
    assert "There is no file" in ran(sql=str(path)).error
    path.symlink_to(path)
    assert "Too many levels of symbolic links" in ran(sql=str(path)).error


@on("sqlite", "postgresql", "mysql")
def test_a_long_result_is_counted_but_not_logged(database):
    output = ran_well(
        sql="WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 900) SELECT i FROM n"
    )
    assert output.endswith("\n100\n(900 rows, of which the first 100 are shown)\n")


@on("postgresql")
def test_postgresql_routines(database, notes):
    ran_well(
        sql="""
        CREATE SCHEMA "Etl";
        CREATE FUNCTION "Etl".twice(i int) RETURNS int BEGIN ATOMIC SELECT i * 2; END;
        CREATE PROCEDURE in_batches() LANGUAGE plpgsql AS $$
        BEGIN INSERT INTO notes VALUES ('kept', 1); COMMIT;
        INSERT INTO notes VALUES ('undone', 2); RAISE 'late'; END $$;
        DO $$ BEGIN RAISE NOTICE 'got %', :1; END $$;
        SELECT 'infinity'::date;""",
        arguments=["x"],
    )
    assert ran_well(procedure='"Etl".TWICE', arguments=["21"]) == "twice\n42\n(1 row)\n"
    assert ran(procedure="in_batches").error.startswith("SQLSTATE P0001: late\nCONTEXT: PL/pgSQL function in_batches()")
    assert notes() == [("kept", 1)]
    assert ran_well(block="DO $$BEGIN RAISE NOTICE '%', :1; END$$", arguments=["$$"]) == "NOTICE: $$\n"


@on("postgresql")
def test_vacuum_needs_autocommit(database, notes):
    assert "A script with autocommit can do this." in ran(sql="VACUUM notes").error
    ran_well(sql="VACUUM notes", autocommit=True)


@on("postgresql")
@pytest.mark.parametrize(("zone", "offset"), [("Asia/Kolkata", "+05:30"), ("-03:00", "-03")])
def test_a_postgresql_session_is_in_the_jobs_zone(database, zone, offset):
    assert ran_well(block="RAISE NOTICE '%', :job_scheduled_start;", time_zone=zone).endswith(f"{offset}\n")


@on("mysql")
def test_mariadb_scripts(database, notes):
    output = ran_well(
        sql="DELIMITER $$\nCREATE PROCEDURE p() BEGIN SELECT 'one'; SELECT 'two'; END$$\nDELIMITER ;\n"
        "CALL p(); DROP TABLE IF EXISTS nothing; SELECT 1 / 0;\n"
        "SELECT count(*) FROM notes WHERE note COLLATE utf8mb4_unicode_ci = :1 AND n < :job_start LIMIT :job_run_id",
        arguments=["x"],
    )
    for expected in ("one\n", "two\n", "Note 1051: Unknown table", "Warning 1365: Division by 0"):
        assert expected in output


@on("sqlite")
def test_sqlite_scripts_are_all_or_nothing_with_their_tables_and_pragmas(database):
    run = ran(
        sql="PRAGMA foreign_keys = ON; BEGIN; CREATE TABLE a (id INTEGER PRIMARY KEY);"
        "CREATE TABLE b (id REFERENCES a); INSERT INTO b VALUES (1); COMMIT;"
    )
    assert "FOREIGN KEY constraint failed" in run.error
    assert database.query("SELECT name FROM sqlite_master") == []


@on("sqlite")
def test_sqlite_attaches_any_file_but_ours(database, tmp_path):
    ours = settings.DATABASES["default"]["NAME"]
    (tmp_path / "link").symlink_to(ours)
    ran_well(sql=f"ATTACH '{tmp_path}/other.db' AS other; CREATE TABLE other.t (n); COMMIT; VACUUM")
    for path in (f"'{ours}'", f"'{tmp_path}/link'", f"'file:{ours}?mode=ro'", f"'{ours}' || ''", ":1"):
        assert "never the scheduler's own" in ran(sql=f"ATTACH {path} AS ours", arguments=[str(ours)]).error
    assert "never the scheduler's own" in ran(sql=f"VACUUM INTO '{ours}-journal'").error


@on("sqlite")
@pytest.mark.parametrize(
    ("action", "message"),
    [
        ({"procedure": "p"}, "SQLite has no procedures"),
        ({"block": "x"}, "SQLite has no blocks"),
        ({"procedure": "p(1); DROP TABLE t"}, "Give the name alone"),
        ({"sql": "SELECT 1;\nSELECT 'a"}, "action.sql: Line 2"),
        ({"sql": "-- nothing"}, "no statement"),
        ({"sql": "SELECT 1", "connection": "other"}, "no connection named OTHER"),
        ({"sql": "SELECT 1", "nls_env": {"X = 1 --": "a"}}, "not an NLS parameter"),
    ],
)
def test_refused_when_saved(database, action, message):
    with pytest.raises(Invalid, match=message):
        make_job(action=action)


@on("sqlite")
def test_a_run_uses_the_connection_as_it_is_now(database, tmp_path):
    job = make_job(action={"sql": "SELECT 1"})
    change(database.definition, database=f"{tmp_path}/typo.db")
    assert "The file must exist" in run_to_end(job).error
    assert not (tmp_path / "typo.db").exists()
    change(database.definition, default=False)
    assert run_to_end(job).error == "Name a connection, or make one the default of namespace DEFAULT."


@on(*SERVERS)
def test_a_server_that_is_down_fails_the_run(database):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        change(database.definition, host="127.0.0.1", port=deaf.getsockname()[1])
        run = ran(sql="SELECT 1")
    assert (run.status, run.error[:29]) == ("FAILED", "Cannot connect to DEFAULT.DB:")
