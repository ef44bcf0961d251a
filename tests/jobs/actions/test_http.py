import gzip
import json
import socket
from datetime import date
from decimal import Decimal
from urllib.parse import parse_qs, urlsplit

import pytest

from jobs import control
from jobs.actions.base import ActionFailed, Argument
from jobs.actions.http import LOGGED_BYTES, HttpAction
from jobs.actions.http_client import Call, requesting
from jobs.models import Hold
from schedulerweb.core.errors import Invalid
from tests.jobs.credentials.web import answer, basic, web, web_servers
from tests.support.certificates import privately_signed
from tests.support.defining import ADMIN, define, finished, make_job, output_of, run_to_end, working
from tests.support.servers import free_port
from tests.support.waiting import wait_for

__all__ = ["web", "web_servers"]
pytestmark = pytest.mark.usefixtures("db", "web_servers")
NASTY = "'; rm -rf x; -- \"&a=b#ü\n"


def request(url, **action):
    return run_to_end(make_job(action={"url": url} | action))


def test_sends_method_headers_and_body_and_logs_the_answer(web):
    web.routes["/go"] = answer(201, "größe".encode("latin-1"), Content_Type="text/plain; charset=latin-1")
    run = request(f"{web.url}/go?a=1", method="put", headers={"X-Team": "büro"}, body='{"n": "é"}')
    [got] = web.received
    assert (got.method, got.path, got.body.decode()) == ("PUT", "/go?a=1", '{"n": "é"}')
    assert (got.headers["X-Team"].encode("latin-1").decode(), got.headers["Content-Type"]) == (
        "büro",
        "application/json",
    )
    assert (run.status, run.outputs) == ("SUCCEEDED", {"http_status": 201})
    assert output_of(run).endswith("HTTP 201 Created\ngröße")


@pytest.mark.parametrize(
    ("status", "accepted", "expected"),
    [
        (503, ["2xx"], ("FAILED", 503, "HTTP 503 Service Unavailable: not now")),
        (401, ["2xx"], ("FAILED", 401, "HTTP 401 Unauthorized: not now")),
        (404, "2XX, 404", ("SUCCEEDED", 0, "")),
        (200, 202, ("FAILED", 200, "HTTP 200 OK: not now")),
        (302, ["3xx"], ("SUCCEEDED", 0, "")),
    ],
)
def test_the_status_decides(web, status, accepted, expected):
    web.routes["/"] = answer(status, b"not\nnow", Location="/elsewhere")
    run = request(web.url, accepted_statuses=accepted)
    assert (run.status, run.error_code, run.error) == expected
    assert len(web.received) == 1


def test_arguments_arrive_as_data(web):
    run_to_end(make_job("A", action={"url": f"{web.url}/?x=1", "named_arguments": {"q": "old"}}), {"q": NASTY})
    run_to_end(make_job("B", action={"url": web.url, "method": "POST", "named_arguments": {"q": NASTY}}))
    run_to_end(make_job("C", action={"url": web.url, "method": "POST", "body": "$q", "named_arguments": {"q": "1"}}))
    in_query, in_body, beside_body = web.received
    assert parse_qs(urlsplit(in_query.path).query) == {"x": ["1"], "q": [NASTY]}
    assert json.loads(in_body.body) == {"q": NASTY}
    assert (beside_body.path, beside_body.body) == ("/?q=1", b"$q")


def test_typed_arguments_keep_their_types(web, monkeypatch):
    values = {"N": 3, "SUM": Decimal("12345678901234567.89"), "DAY": date(2027, 1, 31), "ALL": True, "NO": None}
    arguments = [*(Argument(*pair) for pair in values.items()), Argument("", "x")]
    monkeypatch.setattr(HttpAction, "bound_arguments", lambda *_: arguments)
    request(web.url, method="POST")
    assert json.loads(web.received[0].body, parse_float=Decimal) == values | {"DAY": "2027-01-31", "arg6": "x"}


@pytest.mark.parametrize(
    ("username", "option", "header", "sent"),
    [
        ("etl", "", "Authorization", basic("etl", "s3cr/et+ü")),
        ("", "", "Authorization", "Bearer s3cr/et+ü"),
        ("", "X-API-Key", "X-API-Key", "s3cr/et+ü"),
    ],
)
def test_the_credential_is_sent_and_masked_when_echoed(web, username, option, header, sent):
    define("credential", "KEY", username=username, password="s3cr/et+ü")
    web.routes["/"] = answer(500, f"you sent {sent}".encode())
    run = request(web.url, credential="key", credential_header=option)
    assert web.received[0].headers[header].encode("latin-1").decode() == sent
    for text in (run.error, output_of(run)):
        assert text.endswith("********")
        assert sent.split()[-1] not in text


@pytest.mark.parametrize("header", ["", "X-API-Key"])
def test_credentials_and_headers_never_follow_a_redirect_to_another_server(web, web_servers, header):
    other = web_servers()
    define("credential", "KEY", password="token-123")
    web.routes = {"/": answer(302, Location="/near"), "/near": answer(307, Location=f"{other.url}/far?sig=abc")}
    other.routes["/far"] = answer(302, Location=f"{web.url}/back")
    web.routes["/back"] = answer(401)
    run = request(web.url, credential="KEY", credential_header=header, headers={"X-Tenant": "7"})
    hops = [*web.received[:2], *other.received, web.received[2]]
    assert ["token-123" in str(hop.headers) for hop in hops] == [True, True, False, False]
    assert [hop.headers["X-Tenant"] for hop in hops] == ["7", "7", None, None]
    assert (run.error_code, Hold.objects.count()) == (401, 0)
    assert "sig=abc" not in output_of(run)


def test_a_post_is_not_quietly_turned_into_a_get(web):
    web.routes["/"] = answer(301, Location="/new")
    run = request(web.url, method="POST", body="x")
    assert (run.status, len(web.received)) == ("FAILED", 1)
    assert "would turn the POST into a GET" in run.error


def test_a_post_that_was_carried_out_is_not_held_to_be_sent_again(web):
    define("credential", "KEY", password="token-123")
    web.routes = {"/": answer(307, Location="/v2"), "/v2": answer(303, Location="/result"), "/result": answer(401)}
    run = request(web.url, method="POST", body="x", credential="KEY")
    assert [(each.method, each.body) for each in web.received] == [("POST", b"x"), ("POST", b"x"), ("GET", b"")]
    assert (run.status, Hold.objects.count()) == ("FAILED", 0)


@pytest.mark.parametrize(
    ("route", "error"),
    [
        (answer(302, Location="/"), "redirects more than 10 times"),
        (answer(302, Location="ftp://127.0.0.1/x"), "unsupported protocol"),
        (answer(200, b"abc", Content_Length=10), "without sending complete message body"),
        (answer(200, b"abc", Content_Encoding="gzip"), "decompressing"),
        (lambda handler: None, "without sending a response"),
    ],
)
def test_a_broken_answer_fails_with_its_cause(web, route, error):
    web.routes["/"] = route
    run = request(web.url)
    assert (run.status, error in run.error) == ("FAILED", True), run.error


def test_a_closed_port_is_named():
    url = f"http://127.0.0.1:{free_port()}/"
    assert request(url).error == f"The request to {url} failed: Connection refused."


def test_a_long_answer_is_cut_and_no_part_of_a_secret_stays_at_the_cut(web):
    define("credential", "KEY", password="token-123")
    body = b"x" * (LOGGED_BYTES - 7) + b"token-123" + b"y" * 5_000_000
    web.routes["/"] = answer(200, gzip.compress(body), Content_Encoding="gzip")
    log = output_of(request(web.url, credential="KEY"))
    assert len(log) < LOGGED_BYTES + 300
    assert f"xx\n[schedulerweb] The answer has {len(body):,} bytes" in log


def silent(handler):
    handler.server.closing.wait()


def dripping(handler):
    answer(Content_Length=10**9)(handler)
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b".")


@pytest.mark.parametrize("route", [silent, dripping])
def test_both_timeouts_and_a_stop_interrupt_it(web, route):
    web.routes["/"] = route
    jobs = [
        make_job("OWN", action={"url": web.url, "request_timeout": "0.5s"}),
        make_job("JOBS", action={"url": web.url}, timeout="0.5s"),
        make_job("STOPPED", action={"url": f"{web.url}/?stop"}),
    ]
    runs = [control.run_now(ADMIN, job.definition) for job in jobs]
    with working():
        wait_for(lambda: any("stop" in each.path for each in web.received))
        control.stop_run(ADMIN, runs[2])
        own, timed_out, stopped = map(finished, runs)
    assert "gave no complete answer within" in own.error
    assert (timed_out.end_reason, stopped.status) == ("TIMEOUT", "STOPPED")


def test_a_timeout_interrupts_a_handshake():
    with socket.create_server(("127.0.0.1", 0)) as never_accepts:
        url = f"https://127.0.0.1:{never_accepts.getsockname()[1]}"
        assert "gave no complete answer" in request(url, request_timeout="0.2s").error


def test_a_certificate_must_be_trusted(web_servers, tmp_path):
    tls = privately_signed(file := tmp_path / "server.pem")
    url = web_servers(tls).url
    assert "certificate verify failed" in request(url).error
    assert run_to_end(make_job("B", action={"url": url, "ca_file": str(file)})).status == "SUCCEEDED"
    assert "Cannot read the certificates" in run_to_end(make_job("C", action={"url": url, "ca_file": "/no"})).error


def test_streams_without_a_run(web):
    web.routes["/"] = dripping
    credential = define("credential", "KEY", password="token-123")
    with requesting(Call(web.url, credential=credential)) as got:
        assert next(got.chunks).startswith(b".")
    assert web.received[0].headers["Authorization"] == "Bearer token-123"
    with pytest.raises(ActionFailed, match="not a URL"), requesting(Call("http://127.0.0.1:port")):
        pass


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"url": "example.com"}, "Write a URL"),
        ({"url": "file:///etc/hostname"}, "Write a URL"),
        ({"url": "https://etl:pw@example.com"}, "in a credential"),
        ({"headers": {"authorization": "Bearer x"}}, "in a credential"),
        ({"headers": {"X": "a\r\nY: b"}}, "single line"),
        ({"headers": {"X Y": "a"}}, "not a header's name"),
        ({"body": "x"}, "A GET has no body"),
        ({"accepted_statuses": ["20"]}, "not a status"),
        ({"credential": "NOBODY"}, "no credential named NOBODY"),
        ({"credential_header": "X-Key"}, "Name the credential"),
    ],
)
def test_bad_definitions_are_refused(fields, message):
    with pytest.raises(Invalid, match=message):
        make_job(action={"url": "https://example.com"} | fields)
