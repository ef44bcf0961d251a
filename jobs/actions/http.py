"""HTTP: one request, whose status decides the run."""

import codecs
import json
import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlencode, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from jobs.actions.base import Argument, Outcome
from jobs.actions.commands import split_codes
from jobs.actions.named_arguments import NamedArguments
from jobs.credentials.spec import ActionCredential
from jobs.engine.execution import Execution
from jobs.logs import LogWriter
from schedulerweb.core.definitions.spec import field_error
from schedulerweb.core.definitions.types import Code, Duration, Line
lazy from jobs.actions.http_client import Call, requesting

LOGGED_BYTES = 1 << 16
QUOTED_CHARACTERS = 300
_BODY_METHODS = ("POST", "PUT", "PATCH")


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or " " in parts.netloc or parts.port == 0:
        raise ValueError("Write a URL such as https://example.com/path.")
    if parts.username or parts.password:
        raise ValueError("Anyone who sees the job sees its URL. Put the user name and password in a credential.")
    return url


def _header_name(name: str) -> str:
    if name and not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError(f"'{name}' is not a header's name.")
    return name


def _own_header(name: str) -> str:
    if name.lower() in ("authorization", "proxy-authorization"):
        raise ValueError("Anyone who sees the job sees its headers. Put the password or token in a credential.")
    if name.lower() in ("content-length", "transfer-encoding"):
        raise ValueError(f"{name} follows from the body. Leave it out.")
    return _header_name(name)


def _status(status: str) -> str:
    if not re.fullmatch(r"[1-5](\d\d|xx)", status.lower(), re.ASCII):
        raise ValueError(f"'{status}' is not a status such as 204, or a class such as 2xx.")
    return status.lower()


WebAddress = Annotated[Line, AfterValidator(_web_address)]
Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"],
    BeforeValidator(lambda method: str(method).strip().upper()),
]


class HttpAction(NamedArguments):
    label = "HTTP request"
    common_fields = ("url", "method", "credential", "body")

    type: Literal["HTTP"] = "HTTP"
    url: WebAddress = Field(title="URL", description="An http or https address.", examples=["https://example.com/run"])
    method: Method = "GET"
    headers: dict[Annotated[str, Field(min_length=1), AfterValidator(_own_header)], Line] = Field(
        default={}, max_length=100, description="Headers of the request. Secrets belong in the credential."
    )
    body: Code = Field(default="", description="Sent as it is written. JSON gets its Content-Type by itself.")
    credential: ActionCredential = ""
    credential_header: Annotated[Line, AfterValidator(_header_name)] = Field(
        default="", description="Sends the bare token in this header, such as X-API-Key, and not as Basic or Bearer."
    )
    accepted_statuses: Annotated[list[Annotated[str, AfterValidator(_status)]], BeforeValidator(split_codes)] = Field(
        default=["2xx"], min_length=1, max_length=100, description="Any other status fails the run."
    )
    request_timeout: Duration = Field(
        default=timedelta(minutes=5), description="The run fails if the whole answer takes longer."
    )
    ca_file: Line = Field(
        default="", title="CA file", description="A PEM file on the worker, to trust in place of the usual authorities."
    )

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.body.strip() and self.method in ("GET", "HEAD"):
            raise field_error("method", f"A {self.method} has no body. Choose POST, PUT or PATCH.")
        if self.credential_header and not self.credential:
            raise field_error("credential", "Name the credential whose token goes into the header.")
        return self

    @property
    def summary(self) -> str:
        return f"{self.method} {self.url}"

    def execute(self, execution: Execution) -> Outcome:
        with execution.database():
            credential = execution.lookup("credential", self.credential) if self.credential else None
        url, body = self._carrying(self.all_arguments(execution))
        accepted = {code for code in range(100, 600) if {str(code), f"{code // 100}xx"} & set(self.accepted_statuses)}
        call = Call(
            url,
            self.method,
            self._headers_for(body),
            body.encode(),
            credential,
            self.credential_header,
            self.request_timeout,
            accepted,
            self.ca_file,
        )
        execution.log.note(self.summary)
        with requesting(call, execution) as answer:
            execution.outputs["http_status"] = status = answer.response.status_code
            execution.log.note(answer.status)
            beginning = _log_body(execution.log, answer.chunks, answer.response.encoding or "utf-8")
        if status in accepted:
            return Outcome()
        return Outcome.failed(f"{answer.status}{f': {beginning}' if beginning else '.'}", status)

    def _carrying(self, arguments: Sequence[Argument]) -> tuple[str, str]:
        """The URL and the body, with the arguments as a JSON object where there is room for one, or else as a query."""
        named = {each.name or f"arg{position}": each for position, each in enumerate(arguments, 1)}
        if named and self.method in _BODY_METHODS and not self.body.strip():
            members = (f"{json.dumps(name)}: {_as_json(argument)}" for name, argument in named.items())
            return self.url, f"{{{', '.join(members)}}}"
        parts = urlsplit(self.url)
        added = urlencode({name: argument.text for name, argument in named.items() if argument.value is not None})
        return parts._replace(query="&".join(filter(None, [parts.query, added]))).geturl(), self.body

    def _headers_for(self, body: str) -> dict[str, str]:
        if not body or "content-type" in map(str.lower, self.headers):
            return self.headers
        is_json = body.lstrip().startswith(("{", "["))
        return self.headers | {"Content-Type": "application/json" if is_json else "text/plain; charset=utf-8"}


def _as_json(argument: Argument) -> str:
    value: Any = argument.value
    # A float would lose a decimal's digits.
    return str(value) if isinstance(value, Decimal) else json.dumps(argument.text if isinstance(value, date) else value)


def _log_body(log: LogWriter, chunks: Iterable[bytes], encoding: str) -> str:
    """Reads all of it, since hanging up may cancel the server's work. Returns its masked beginning, on one line."""
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    size, logged = 0, b""
    for chunk in chunks:
        if size < LOGGED_BYTES:
            logged += log.write(decoder.decode(chunk[: LOGGED_BYTES - size]).encode(errors="replace"))
        size += len(chunk)
    if size > LOGGED_BYTES:
        log.break_off()
        log.note(f"The answer has {size:,} bytes, of which the first {LOGGED_BYTES:,} are shown.")
    return " ".join((logged + log.flush()).decode(errors="replace").split())[:QUOTED_CHARACTERS]
