"""A way to reach people on the day on which the database is out of reach."""

import logging
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from django.conf import settings

from jobs.models import Job
from jobs.notifications.recipients import is_address
from monitoring.oncall.mail_settings import MailSetup
from monitoring.oncall.message import RECOVERED, Message, Tone
from monitoring.oncall.posting import NotPosted, post
from monitoring.oncall.routing import Router, once_each

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Emergency:
    """What no incident can record."""

    page: str
    subject: str
    harm: str

    @property
    def marker(self) -> Path:
        """It is there from the alert until the recovery, which may be for another process to tell."""
        return settings.HOME / f"told-of-{self.page}"


NO_DATABASE = Emergency(
    "database", "The scheduler cannot use its database", "No job starts, and no failure is reported, until it can."
)
CANNOT_START = Emergency(
    "start",
    f"The scheduler cannot start on {socket.gethostname()}",
    "Until it can, jobs may not run, and their failures may go unreported.",
)


@dataclass(frozen=True)
class Lifeline:
    """The on-call addresses, and whoever gets the installation's own alerts, as last read."""

    mail: MailSetup
    addresses: list[str]
    # By channel.
    urls: dict[str, str]
    # None where there have never been any. False where all were dropped.
    has_jobs: bool | None = None

    @classmethod
    def read(cls) -> Self:
        router = Router()
        found = once_each(router.on_call_addresses() + router.first_line("", None))
        addresses = [each.recipient for each in found if is_address(each.recipient) and router.mail.spec.host]
        urls = {each.recipient: each.channel.secrets.get("url", "") for each in found if each.channel}
        return cls(router.mail, addresses, urls, Job.objects.current().exists() if Job.objects.exists() else None)

    @property
    def is_complete(self) -> bool:
        return bool(self.addresses or self.urls)

    def tell(self, emergency: Emergency, trouble: str) -> bool:
        """With no trouble, that it is over. Whether that reached anyone."""
        subject = RECOVERED * (not trouble) + emergency.subject
        body = f"{emergency.harm}\n\n{trouble}" if trouble else "It can again."
        if not self.try_to_send(subject, body, "bad" if trouble else "good", emergency.page):
            return False
        with suppress(OSError):
            emergency.marker.touch(0o600) if trouble else emergency.marker.unlink()
        return True

    def try_to_send(self, subject: str, body: str, tone: Tone, page: str) -> bool:
        try:
            self.send(subject, f"{body}\n\n{settings.BASE_URL}/\n", tone, page)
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
