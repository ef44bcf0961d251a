"""Where mail goes out and who gets it: set in the browser, unless the installation's settings say."""

import re
import socket
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any, Literal
from urllib.parse import unquote, urlsplit

from django.conf import settings
from django.core.mail.backends.smtp import EmailBackend
from pydantic import AfterValidator, BeforeValidator, Field

from jobs.notifications.recipients import checked_address
from monitoring.oncall.letter import Letter
from monitoring.oncall.message import one_line
from monitoring.oncall.specs import SummaryTime
from monitoring.oncall.summary_times import check_summary, plan_summaries
from schedulerweb.config import ConfigError
from schedulerweb.core.access import Actor
from schedulerweb.core.accounts.passwords import Send
from schedulerweb.core.definitions.catalog import Catalog, singleton
from schedulerweb.core.definitions.kinds import Kind, Section
from schedulerweb.core.definitions.plans import Change
from schedulerweb.core.definitions.spec import SystemSpec
from schedulerweb.core.definitions.types import Line, Name, Secret
from schedulerweb.core.errors import Invalid
from schedulerweb.core.models import Definition, Role
from schedulerweb.core.tls import accepting_private_authorities

SMTP_TIMEOUT_SECONDS = 10
_SECURITY_BY_SCHEME = {"smtp": "automatic", "smtp+tls": "STARTTLS", "smtp+ssl": "TLS", "smtps": "TLS"}


def _addresses(given: Any) -> Any:
    items = given if isinstance(given, list) else [given]
    return list(dict.fromkeys(address for item in items for address in re.findall(r"[^\s,;]+", str(item))))


Address = Annotated[Line, AfterValidator(checked_address)]


class MailSpec(SystemSpec):
    name: Name = Field(default="MAIL", pattern="^MAIL$")
    host: Line = Field(default="", title="Mail server", description="The SMTP server's host name.")
    port: int = Field(default=25, ge=1, le=65535)
    security: Literal["automatic", "STARTTLS", "TLS", "none"] = Field(
        default="automatic", description="Automatic: TLS on port 465, and STARTTLS on 587 or to log in on another host."
    )
    username: Line = Field(default="", title="User name")
    password: Secret = None
    sender: Address = Field(default="", description="The default is schedulerweb at this host.")
    oncall: Annotated[list[Address], BeforeValidator(_addresses)] = Field(
        default=[], max_length=100, title="On-call addresses", description="They get every alert that no route takes."
    )
    summary: SummaryTime = ""


class MailKind(Kind[MailSpec]):
    key = "mail"
    spec = MailSpec
    icon = "mail"
    role = Role.ADMIN
    group = "Alerts"
    singleton = True
    sections = (
        Section("Who is told", ("oncall", "summary")),
        Section("Server", ("host", "port", "security", "sender", "username", "password")),
    )

    def check(self, spec: MailSpec, current: Definition | None, catalog: Catalog) -> None:
        check_summary(spec, catalog)

    def saved(self, actor: Actor, changes: Sequence[Change], catalog: Catalog) -> None:
        actor.require_admin()
        plan_summaries((change.row for change in changes), catalog)

    def dependency_changed(self, definitions: Sequence[Definition], catalog: Catalog) -> None:
        plan_summaries(definitions, catalog)

    def form_context(self) -> dict[str, Any]:
        return {"mail": mail_setup(), "fixed": fixed_by_settings().keys()}


MAIL = MailKind()


class _Server(EmailBackend):
    @cached_property
    def ssl_context(self) -> ssl.SSLContext:
        return accepting_private_authorities(ssl.create_default_context())

    def open(self) -> bool | None:
        # smtplib's own error would quote a piece of the password.
        if self.username and self.password and not (self.username + self.password).isascii():
            raise OSError("The user name and password may hold only ASCII characters.")
        return super().open()


@dataclass(frozen=True)
class MailSetup:
    spec: MailSpec
    password: str

    @property
    def is_complete(self) -> bool:
        return bool(self.spec.host and self.spec.oncall)

    def connection(self) -> EmailBackend:
        spec, security = self.spec, self.spec.security
        if security == "automatic":
            sends_password_away = spec.username and spec.host not in ("localhost", "127.0.0.1", "::1")
            security = "TLS" if spec.port == 465 else "STARTTLS" if spec.port == 587 or sends_password_away else "none"
        # Not from settings.MAILERS, since an admin sets the server in the browser.
        return _Server(
            alias="alerts",
            host=spec.host,
            port=spec.port,
            username=spec.username,
            password=self.password,
            use_tls=security == "STARTTLS",
            use_ssl=security == "TLS",
            timeout=SMTP_TIMEOUT_SECONDS,
        )

    def message(self, subject: str, body: str, recipients: list[str], *, tagged: bool = True) -> Letter:
        sender = self.spec.sender or f"schedulerweb@{socket.gethostname()}"
        # A mail program would decode =?...?= in a job's error.
        line = "[schedulerweb] " * tagged + one_line(subject).replace("=?", "= ?")
        return Letter(line, body, sender, recipients, headers={"Auto-Submitted": "auto-generated"})

    def send_now(self, address: str, subject: str, body: str) -> None:
        """One plain mail, past the outbox and without the database. Raises OSError or ValueError."""
        self.connection().send_messages([self.message(subject, body, [address])])


def _from_url(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    if parts.scheme not in _SECURITY_BY_SCHEME or not parts.hostname:
        raise ValueError("write it as smtp://host:port, with smtp+tls:// for STARTTLS or smtps:// for TLS")
    security = _SECURITY_BY_SCHEME[parts.scheme]
    return {
        "host": parts.hostname,
        "port": parts.port or {"automatic": 25, "STARTTLS": 587, "TLS": 465}[security],
        "security": security,
        "username": unquote(parts.username or ""),
        "password": unquote(parts.password or ""),
    }


@cache
def _read_fixed(url: str, sender: str, oncall: str) -> dict[str, Any]:
    try:
        given = _from_url(url) if url else {}
    except ValueError as error:
        raise ConfigError(f"SCHEDULERWEB_EMAIL_URL: {error}") from error
    given |= {name: value for name, value in {"sender": sender, "oncall": oncall}.items() if value}
    try:
        spec = MailSpec.read(given)
    except Invalid as error:
        raise ConfigError(f"The mail settings are wrong. {error}") from error
    return {name: getattr(spec, name) for name in given}


def fixed_by_settings() -> dict[str, Any]:
    """The fields that the environment or settings.env give."""
    return _read_fixed(settings.SERVER_EMAIL_URL, settings.SERVER_EMAIL_FROM, settings.ONCALL)


def mail_setup() -> MailSetup:
    stored = singleton(MAIL)
    return mail_setup_over(stored.spec, stored.secrets.get("password", "")) if stored else mail_setup_over(MailSpec())


def mail_setup_over(stored: MailSpec, password: str = "") -> MailSetup:
    spec = stored.model_copy(update=fixed_by_settings())
    return MailSetup(spec, spec.given_secrets().get("password", password))


def mail_sender() -> Send | None:
    """For password resets. Their links are never stored, so they are no Delivery."""
    return mail.send_now if (mail := mail_setup()).spec.host else None
