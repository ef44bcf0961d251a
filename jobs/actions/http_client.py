"""One streamed HTTP request, which a stop interrupts at any stage. It imports httpx, so import it late."""

import ssl
import time
from base64 import b64encode
from collections.abc import Awaitable, Callable, Container, Iterator, Mapping
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from typing import Any

import httpx
from anyio.from_thread import BlockingPortal, start_blocking_portal

from jobs.actions.base import ActionFailed
from jobs.credentials.login import Login, PasswordRejected, logging_in, logging_in_outside_run
from jobs.engine.execution import Execution
from schedulerweb.core.durations import write_duration
from schedulerweb.core.models import Definition
from schedulerweb.core.tls import accepting_private_authorities

CONNECT_SECONDS = 30
# For a call without a timeout of its own.
SILENCE_SECONDS = 300
MOST_REDIRECTS = 10
# All that another server gets of a call's headers.
_HARMLESS_HEADERS = ("accept", "accept-encoding", "content-length", "content-type", "user-agent")


@dataclass(frozen=True)
class Call:
    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    credential: Definition | None = None
    # Carries the bare password, in place of Basic or Bearer authorization.
    credential_header: str = ""
    # For all of it: redirects and the whole body too.
    timeout: timedelta | None = None
    # A redirect with one of these statuses is the answer.
    final_statuses: Container[int] = ()
    ca_file: str = ""


@dataclass(frozen=True)
class Answer:
    response: httpx.Response
    # The body, decompressed, as it arrives.
    chunks: Iterator[bytes]

    @property
    def status(self) -> str:
        return status_of(self.response)


class _NoVerdict(Exception):
    """The answer says nothing about the password."""


def status_of(response: httpx.Response) -> str:
    return f"HTTP {response.status_code} {response.reason_phrase}".strip()


def shown(url: httpx.URL) -> str:
    """Without its query, which in a redirect often holds a signature."""
    return f"{url.scheme}://{url.netloc.decode()}{url.raw_path.decode().partition('?')[0]}"


@contextmanager
def requesting(call: Call, execution: Execution | None = None) -> Iterator[Answer]:
    """Gives the answer, whatever its status. Raises ActionFailed, also from `chunks`, or Held for a rejected password.

    Without an execution, as for a preview, a rejected password holds the credential too, and is ActionFailed.
    """
    limits = httpx.Timeout(None if call.timeout else SILENCE_SECONDS, connect=CONNECT_SECONDS)
    client = httpx.AsyncClient(verify=_trust(call.ca_file), timeout=limits, headers={"User-Agent": "schedulerweb"})
    # Only an asynchronous request can be cancelled while it connects, so it gets an event loop on a thread.
    with start_blocking_portal() as portal, ExitStack() as cleanup:
        cleanup.callback(portal.call, client.aclose)
        exchange = _Exchange(call, execution, client, portal)
        response = exchange.log_in(call.credential) if call.credential else exchange.send({})
        cleanup.callback(portal.call, response.aclose)
        yield Answer(response, exchange.chunks(response))


@cache
def _usual_trust() -> ssl.SSLContext:
    """The public authorities, and the system's, where companies put their own."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    return context


def _trust(ca_file: str) -> ssl.SSLContext:
    try:
        return accepting_private_authorities(ssl.create_default_context(cafile=ca_file) if ca_file else _usual_trust())
    except OSError as error:
        raise ActionFailed(f"Cannot read the certificates in {ca_file or 'SSL_CERT_FILE'}: {error}.") from error


def _same_server(one: httpx.URL, other: httpx.URL) -> bool:
    """httpx gives a scheme's usual port as None, so the usual move from http to https stays on the server."""
    upgraded = other.scheme == "https" and other.port is None
    return (one.host, one.port) == (other.host, other.port) and (one.scheme == other.scheme or upgraded)


def _cause_of(error: BaseException) -> str:
    """httpx often wraps the telling error in ones that say little or nothing."""
    said = str(error)
    while inner := error.exceptions[0] if isinstance(error, ExceptionGroup) else error.__cause__ or error.__context__:
        error = inner
        if isinstance(error, ConnectionRefusedError):
            return "Connection refused"
    return (said or str(error) or "The connection was lost").rstrip(".")


class _Exchange:
    def __init__(
        self, call: Call, execution: Execution | None, client: httpx.AsyncClient, portal: BlockingPortal
    ) -> None:
        self._call, self._execution, self._client, self._portal = call, execution, client, portal
        self._deadline = float("inf")
        try:
            self._url = httpx.URL(call.url)
        except httpx.InvalidURL as error:
            raise ActionFailed(f"This is not a URL: {error}") from error
        # Whether the latest request was still the call itself, with its credential: only then may it be repeated.
        self._is_original = True

    def log_in(self, credential: Definition) -> httpx.Response:
        execution, server = self._execution, self._url.netloc.decode()
        guard = logging_in(execution, credential, server) if execution else logging_in_outside_run(credential)
        with suppress(_NoVerdict), guard as login:
            response = self.send(self._authorization(login))
            if response.status_code == httpx.codes.UNAUTHORIZED and self._is_original:
                raise PasswordRejected(f"{shown(self._url)} answered {status_of(response)}.")
            if response.is_error:
                raise _NoVerdict
        return response

    def _authorization(self, login: Login) -> dict[str, str]:
        token = login.password.strip()
        if not (token or (login.username and not self._call.credential_header)):
            raise ActionFailed(f"The credential {self._call.credential} has no password or token.")
        if self._call.credential_header:
            return {self._call.credential_header: token}
        if not login.username:
            return {"Authorization": f"Bearer {token}"}
        encoded = b64encode(f"{login.username}:{login.password}".encode()).decode()
        if self._execution:
            self._execution.log.hide(encoded)
        return {"Authorization": f"Basic {encoded}"}

    def send(self, authorization: Mapping[str, str]) -> httpx.Response:
        call = self._call
        self._deadline = time.monotonic() + (call.timeout.total_seconds() if call.timeout else float("inf"))
        headers = httpx.Headers(call.headers, encoding="utf-8")
        headers.update(httpx.Headers(authorization, encoding="utf-8"))
        request = self._client.build_request(call.method, self._url, headers=headers, content=call.body or None)
        for _ in range(MOST_REDIRECTS + 1):
            response = self._await(self._client.send, request, stream=True)
            if not response.next_request or response.status_code in call.final_statuses:
                return response
            self._portal.call(response.aclose)
            request = self._redirected(response, response.next_request)
        raise ActionFailed(f"{shown(httpx.URL(call.url))} redirects more than {MOST_REDIRECTS} times.")

    def _redirected(self, response: httpx.Response, request: httpx.Request) -> httpx.Request:
        before = response.request
        told = f"{status_of(response)}, to {shown(request.url)}"
        if request.method != before.method and response.status_code != httpx.codes.SEE_OTHER:
            raise ActionFailed(
                f"{told}. That would turn the {before.method} into a GET. Correct the URL, or accept this status.",
                response.status_code,
            )
        stays = _same_server(before.url, request.url)
        if not stays:
            # httpx takes only Authorization away, but any header may hold a key.
            for name in set(request.headers) - {"host", *_HARMLESS_HEADERS}:
                del request.headers[name]
        self._is_original &= stays and request.method == before.method
        self._url = request.url
        if self._execution:
            self._execution.log.note(told if stays else f"{told}, which gets no credential and no headers")
        return request

    def chunks(self, response: httpx.Response) -> Iterator[bytes]:
        stream = response.aiter_bytes()

        async def next_chunk() -> bytes | None:
            return await anext(stream, None)

        while (chunk := self._await(next_chunk)) is not None:
            yield chunk

    def _await[T](self, step: Callable[..., Awaitable[T]], *arguments: Any, **options: Any) -> T:
        self._check_time()
        future = self._portal.start_task_soon(lambda: step(*arguments, **options))
        try:
            while not wait([future], timeout=0.05).done:
                self._check_time()
            return future.result()
        except httpx.TimeoutException as error:
            seconds = CONNECT_SECONDS if isinstance(error, httpx.ConnectTimeout) else SILENCE_SECONDS
            raise ActionFailed(f"{shown(self._url)} did not answer for {seconds} seconds.") from error
        except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError, UnicodeError) as error:
            raise ActionFailed(f"The request to {shown(self._url)} failed: {_cause_of(error)}.") from error
        finally:
            future.cancel()

    def _check_time(self) -> None:
        if self._execution and self._execution.ending:
            raise ActionFailed(self._execution.ending.error)
        if self._call.timeout and time.monotonic() > self._deadline:
            limit = write_duration(self._call.timeout)
            raise ActionFailed(f"{shown(self._url)} gave no complete answer within {limit}.")
