"""A way to reach people on the day on which the database is out of reach."""

import json
import logging
import os
import socket
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from django.conf import settings
lazy from cryptography.fernet import InvalidToken

from jobs.notifications.recipients import is_address
from monitoring.oncall.mail_settings import MailSetup, MailSpec, mail_setup_over
from monitoring.oncall.message import Message, Tone
from monitoring.oncall.posting import NotPosted, post
from monitoring.oncall.routing import Router, once_each
from schedulerweb.core.encryption import seal, unseal

logger = logging.getLogger(__name__)

FILE = "lifeline"


@dataclass(frozen=True)
class Lifeline:
    """The on-call addresses, and whoever gets the installation's own alerts, as last read."""

    mail: MailSetup
    addresses: list[str]
    # By channel.
    urls: dict[str, str]

    @classmethod
    def read(cls) -> Self:
        router = Router()
        found = once_each(router.on_call_addresses() + router.first_line("", None))
        addresses = [each.recipient for each in found if is_address(each.recipient) and router.mail.spec.host]
        urls = {each.recipient: each.channel.secrets.get("url", "") for each in found if each.channel}
        return cls(router.mail, addresses, urls)

    @classmethod
    def last_known(cls) -> Self:
        """For a watchdog that has not reached the database yet. The installation's settings count as they are now."""
        try:
            kept = unseal((settings.HOME / FILE).read_text())
        except FileNotFoundError:
            kept = {}
        except (OSError, ValueError, InvalidToken) as error:
            logger.error("Cannot read whom to tell from %s: %r", settings.HOME / FILE, error)
            kept = {}
        mail = mail_setup_over(MailSpec.read(json.loads(kept.get("mail", "{}"))), kept.get("password", ""))
        addresses = dict.fromkeys([*mail.spec.oncall, *json.loads(kept.get("addresses", "[]"))])
        return cls(mail, list(addresses) if mail.spec.host else [], json.loads(kept.get("urls", "{}")))

    @staticmethod
    def was_kept() -> bool:
        return (settings.HOME / FILE).exists()

    def keep(self) -> None:
        """In the data folder, encrypted, for `last_known`. Raises OSError."""
        if not self.is_complete:
            (settings.HOME / FILE).unlink(missing_ok=True)
            return
        parts = {"mail": self.mail.spec.brief(), "addresses": self.addresses, "urls": self.urls}
        sealed = seal({name: json.dumps(part) for name, part in parts.items()} | {"password": self.mail.password})
        with tempfile.NamedTemporaryFile("w", dir=settings.HOME, delete_on_close=False) as draft:
            draft.write(sealed)
            draft.flush()
            os.fsync(draft.fileno())
            Path(draft.name).replace(settings.HOME / FILE)

    @property
    def is_complete(self) -> bool:
        return bool(self.addresses or self.urls)

    def tell_of_database(self, trouble: str) -> bool:
        """With no trouble, that it is back. Whether that reached anyone."""
        harm = "No job starts, and no failure is reported, until it can."
        return self._tell("The scheduler cannot use its database", harm, trouble, "database")

    def tell_of_start(self, trouble: str) -> bool:
        """Likewise."""
        harm = "Until it can, jobs may not run, and their failures may go unreported."
        host = socket.gethostname()
        return self._tell(f"The scheduler cannot start on {host}", harm, trouble, f"start-{host}")

    def _tell(self, subject: str, harm: str, trouble: str, page: str) -> bool:
        body = f"{harm}\n\n{trouble}" if trouble else "It can again."
        subject = "Recovered: " * (not trouble) + subject
        try:
            self.send(subject, f"{body}\n\n{settings.BASE_URL}/\n", "bad" if trouble else "good", page)
        except (OSError, ValueError) as error:
            logger.error("Cannot tell anyone (%s): %s", subject, error)
            return False
        return True

    def send(self, subject: str, body: str, tone: Tone, page: str = "") -> None:
        """Raises OSError if it reached nobody."""
        errors = []
        for address in self.addresses:
            try:
                self.mail.send_now(address, subject, body)
            except (OSError, ValueError) as error:
                errors.append(f"{address}: {error}")
        for channel, url in self.urls.items():
            try:
                post(url, Message(subject=subject, text=body, tone=tone), page)
            except NotPosted as error:
                errors.append(f"{channel}: {error}")
        if len(errors) == len(self.addresses) + len(self.urls):
            raise OSError("; ".join(errors))
        for each in errors:
            logger.error("Cannot reach %s", each)
