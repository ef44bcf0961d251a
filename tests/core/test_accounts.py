"""Users, namespaces, roles, tokens, passwords and the audit log."""

import csv
import io
import re
from datetime import timedelta

import pytest
from django.test import Client

from jobs import control
from schedulerweb.core import accounts
from schedulerweb.core.accounts import passwords, users
from schedulerweb.core.errors import Conflict
from schedulerweb.core.models import ApiToken, AuditEntry, Role, User
from tests.support.defining import ADMIN, change, define, make_job
from tests.support.waiting import wait_for

PASSWORD, NEW = "a long password", {"new_password1": "another long one", "new_password2": "another long one"}


def stranger(**options):
    return Client(HTTP_HOST="localhost", **options)


def bearer(token):
    client = stranger(headers={"Authorization": f"Bearer {token}"})
    return lambda method, path, **body: getattr(client, method)(f"/api/v1{path}", body, content_type="application/json")


def api_of(client, role=Role.ADMIN, days=None):
    return bearer(accounts.create_token(ADMIN, client.user, "test", role, days))


def log_in(client, username, password=PASSWORD):
    return client.post("/login/", {"username": username, "password": password}).status_code


def audited():
    return list(AuditEntry.objects.order_by("pk").values_list("actor", "action", "subject"))


def test_a_users_life_through_the_api_is_audited_with_differences(visitor):
    api = api_of(visitor())
    assert api("post", "/users", username="night", password=PASSWORD).status_code == 201
    assert api("post", "/users", username="NIGHT").status_code == 409
    assert api("post", "/users", username="a b", email="x").json()["errors"][0]["field"] == "username"
    assert api("post", "/namespaces", name="sales").json() == {"name": "SALES"}
    assert api("put", "/namespaces/sales/roles/night", role="editor").status_code == 200
    assert api("patch", "/users/night", email="night@example.com").json()["roles"] == {"SALES": "editor"}
    theirs, session = bearer(api("post", "/tokens", name="ci", username="night").json()["token"]), stranger()
    assert (log_in(session, "night"), theirs("get", "/jobs").status_code) == (302, 200)
    api("patch", "/users/night", active=False)
    assert (session.get("/jobs/").status_code, theirs("get", "/jobs").status_code) == (302, 401)
    assert api("delete", "/users/night").status_code == api("delete", "/namespaces/sales").status_code == 200
    log = api("get", "/audit", subject="NIGHT").json()[::-1]
    assert [(each["action"], each["differences"]) for each in log[1:]] == [
        ("set role", {"role": [None, "editor"]}),
        ("change user", {"email": ["", "night@example.com"]}),
        ("create token", {}),
        ("log in", {}),
        ("change user", {"active": [True, False]}),
        ("drop user", {"roles": [{"SALES": "editor"}, None]}),
    ]
    assert PASSWORD not in str(list(AuditEntry.objects.values()))


def test_the_last_admin_stays(admin):
    first, second = (accounts.create_user(admin, name, None, admin=True) for name in "ab")
    users.change_user(admin, second, active=False)
    for removal in ({"admin": False}, {"active": False}):
        with pytest.raises(Conflict, match="last administrator"):
            users.change_user(admin, first, **removal)
    with pytest.raises(Conflict, match="last administrator"):
        users.drop_user(admin, first)
    users.change_user(admin, second, active=True)
    users.drop_user(admin, first)


def test_a_namespaces_admin_gives_roles_and_reads_the_log_there_alone(visitor):
    make_job("sales.ours"), make_job("hr.theirs")
    boss, other = visitor(Role.ADMIN, "SALES"), visitor(Role.VIEWER, "HR")
    given = {"form": "role", "username": other.user.username, "role": Role.ADMIN}
    assert [boss.post(f"/namespaces/{name}/", given).status_code for name in ("sales", "hr", "sys")] == [302, 404, 403]
    log = api_of(boss)("get", "/audit").json()
    assert [(each["action"], each["namespace"]) for each in log] == [("set role", "SALES"), ("create", "SALES")]
    assert api_of(boss, Role.EDITOR)("get", "/audit").status_code == 403
    assert "history of dropped" in api_of(visitor())("delete", "/namespaces/sales").text


def test_a_token_expires_and_cannot_make_a_stronger_or_longer_one(clock, visitor):
    owner = visitor()
    api = api_of(owner, Role.OPERATOR, days=2)
    assert api("post", "/tokens", name="up", role="editor").status_code == 403
    assert api("post", "/tokens", name="theirs", username="admin").status_code == 403
    child = bearer(api("post", "/tokens", name="longer", days=300).json()["token"])
    assert child("delete", "/tokens/1").status_code == 403
    assert visitor(Role.ADMIN).post("/account/tokens/1/revoke/").status_code == 404
    clock.shift(timedelta(days=2, seconds=-1))
    assert child("get", "/jobs").status_code == 200
    clock.shift(1)
    for answer in (api("get", "/jobs"), child("get", "/jobs")):
        assert (answer.status_code, "expired at" in answer.text) == (401, True)
    owner.post("/account/tokens/1/revoke/")
    assert ApiToken.objects.get().name == "longer"


def test_a_link_from_the_command_line_leads_to_where_up_listens(db, monkeypatch, tmp_path):
    monkeypatch.delenv("SCHEDULERWEB_BASE_URL", raising=False)
    monkeypatch.setattr("schedulerweb.config.home", lambda: tmp_path)
    (tmp_path / "up.lock").write_text("Its process id is 7, and its address http://127.0.0.1:8123/\n")
    user = User.objects.create(username="ann")
    assert passwords.make_reset_link(ADMIN, user).startswith("http://127.0.0.1:8123/reset/")
    monkeypatch.setenv("SCHEDULERWEB_BASE_URL", "https://scheduler.example.com")
    assert "8123/" not in passwords.make_reset_link(ADMIN, user)


def test_a_reset_link_works_once_for_a_day_and_ends_sessions_and_lockouts(clock, admin):
    user, session, guesser = accounts.create_user(admin, "night", PASSWORD), stranger(), stranger()
    log_in(session, "night")
    user.refresh_from_db()
    old = passwords.make_reset_link(admin, user)
    clock.shift(timedelta(hours=24, seconds=1))
    link = passwords.make_reset_link(admin, user)
    assert [log_in(guesser, "night", "wrong") for _ in range(10)][-2:] == [200, 429]
    assert "too short" in stranger().post(link, dict.fromkeys(NEW, "short")).text
    assert [stranger().post(each, NEW).status_code for each in (old, link[:-2] + "x/", link, link)] == [
        404,
        404,
        302,
        404,
    ]
    assert session.get("/account/").status_code == 302
    assert log_in(guesser, "night", NEW["new_password1"]) == 302


def test_a_forgotten_password_is_reset_by_mail_without_telling_who_exists(admin, smtp):
    accounts.create_user(admin, "night", PASSWORD, email="night@example.com")
    accounts.create_user(admin, "federated", None, email="night@example.com")
    User.objects.filter(username="federated").update(identity="issuer subject")
    assert "user reset-link" in stranger().get("/reset/").text
    define("mail", host="127.0.0.1", port=smtp.port)
    answers = {stranger().post("/reset/", {"name": name}).text for name in ("nobody", "Night@example.com", "night")}
    assert len(answers) == 1
    assert [entry for entry in audited() if "reset" in entry[1]] == [("anonymous", "ask for reset link", "night")]
    mail = wait_for(lambda: smtp.messages, "the mail")[0]
    assert mail["To"] == "night@example.com"
    assert stranger().post(re.search(r"http://127.0.0.1:8000/reset/\S+", mail.get_content())[0], NEW).status_code == 302
    assert log_in(stranger(), "night", NEW["new_password1"]) == 302


def test_logins_are_audited_and_an_address_that_tries_many_names_is_stopped(clock, admin):
    accounts.create_user(admin, "night", PASSWORD)
    client = stranger()
    log_in(client, PASSWORD, "in the wrong field"), log_in(client, "night"), client.post("/logout/")
    for _ in range(15):
        log_in(client, "night", "wrong")
    assert audited()[1:] == [
        ("anonymous", "failed login", "(unknown user)"),
        ("night", "log in", "night"),
        ("night", "log out", "night"),
        *[("anonymous", "failed login", "night")] * 9,
        ("anonymous", "lock out", "night"),
    ]
    clock.shift(timedelta(minutes=5, seconds=1))
    assert [log_in(client, f"guess{number}") for number in range(100)][-2:] == [200, 429]
    assert (log_in(client, "night"), log_in(stranger(REMOTE_ADDR="192.0.2.7"), "night")) == (429, 302)


def test_the_audit_log_filters_shows_differences_and_exports_inert_csv(clock, visitor):
    job = make_job("sales.nightly", "echo old", enabled=True, repeat_interval="FREQ=DAILY")
    clock.shift(3600)
    change(job, action={"script": "echo <new>"})
    control.disable(ADMIN, job.definition, reason="=HYPERLINK(1)")
    client = visitor()
    page = client.get("/audit/", {"action": "upd", "namespace": "sales"}).text
    assert "<del>echo old</del> <ins>echo &lt;new&gt;</ins>" in page and "HYPERLINK" not in page
    assert "is not a date and time" in client.get("/audit/", {"since": "soon"}).text
    assert client.get("/audit/export/", {"since": "soon"}).status_code == 400
    since = f"{AuditEntry.objects.latest('pk').at:%Y-%m-%dT%H:%M}"
    for answer in (client.get("/audit/export/", {"since": since}), api_of(client)("get", "/audit.csv", since=since)):
        rows = csv.DictReader(io.StringIO(b"".join(answer.streaming_content).decode("utf-8-sig")))
        assert [(row["action"], row["note"], row["differences"]) for row in rows if row["kind"]] == [
            ("disable", "'=HYPERLINK(1)", '{"enabled": [true, false]}'),
            ("update", "", '{"action.script": ["echo old", "echo <new>"]}'),
        ]
