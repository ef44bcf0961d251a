import pytest

from jobs import control
from jobs.credentials.login import PASSWORD_TESTS, PasswordRejected
from jobs.databases.trial import try_connection
from jobs.models import Hold, Run
from schedulerweb.core.definitions import plans
from schedulerweb.core.definitions.kinds import KINDS
from schedulerweb.core.errors import Invalid
from schedulerweb.core.models import AuditEntry
from tests.support.databases import PASSWORD, SERVERS, on
from tests.support.defining import change, make_job, output_of, run_to_end, working
from tests.support.waiting import wait_for

WRONG = "last-year's-password"


@on("postgresql")
def test_60_jobs_try_a_rejected_password_once(database, postgres, admin):
    def failed_logins():
        log = (postgres.folder / "server.log").read_text()
        return log.count(f'password authentication failed for user "{database.url.username}"')

    change(database.credential, password=WRONG)
    specs = [KINDS["job"].spec.read({"name": f"J{number}", "action": {"sql": "SELECT 1"}}) for number in range(60)]
    plans.apply(admin, changes := plans.plan(admin, specs))
    for each in changes:
        control.run_now(admin, each.row)
    with working(slots=16):
        wait_for(lambda: Run.objects.filter(status="WAITING").count() == 60, "all runs to be held")
        assert not try_connection(admin, database.definition).ok
        assert (failed_logins(), Hold.objects.count()) == (1, 1)
        assert WRONG not in Hold.objects.get().reason

        change(database.credential, password=PASSWORD)
        wait_for(lambda: not Run.objects.active().exists(), "all runs to end", seconds=180)
    assert (Run.objects.filter(status="SUCCEEDED", attempt=1).count(), failed_logins()) == (60, 1)


@on(*SERVERS)
def test_the_test_button_holds_a_rejected_password(database, admin):
    change(database.credential, password=WRONG)
    trial = try_connection(admin, database.definition)
    assert "DEFAULT.DB_LOGIN was rejected" in trial.message
    assert "not tried again" in try_connection(admin, database.definition).message
    assert WRONG not in trial.message + str(list(AuditEntry.objects.values()))


@on(*SERVERS)
def test_a_new_password_is_tested_and_a_missing_database_is_not_its_fault(database):
    test, url = PASSWORD_TESTS["connection"], database.url
    with pytest.raises(PasswordRejected):
        test(database.definition, url.username, WRONG)
    test(database.definition, url.username, url.password)
    with pytest.raises(Invalid, match="Cannot connect"):
        test(change(database.definition, database="no_password_here"), url.username, url.password)


@on("postgresql")
def test_the_password_stays_out_of_logs_and_errors(database, caplog):
    run = run_to_end(make_job(action={"block": "RAISE NOTICE 'a %', :1; RAISE 'b %', :1;", "arguments": [PASSWORD]}))
    assert "NOTICE: a " in output_of(run)
    assert "P0001: b " in run.error
    assert PASSWORD not in output_of(run) + run.error + caplog.text
