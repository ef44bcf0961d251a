"""The lifeline's copy in the data folder, for a process that starts without its database."""

import logging
import os
import socket
import tempfile
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from pydantic import BaseModel, Field
lazy from cryptography.fernet import InvalidToken

from monitoring.oncall.lifeline import Lifeline
from monitoring.oncall.mail_settings import MailSpec, mail_setup_over
from schedulerweb.core.encryption import seal, unseal

logger = logging.getLogger(__name__)

_PASSWORD = "mail password"  # No channel has this name.
_EMPTY = """Its jobs are gone, so none of them runs. The database may have been deleted, or a setting may name another.
If that was not meant, stop the scheduler, and correct the setting or restore a backup."""


class _Kept(BaseModel):
    """Only the secrets are encrypted, so that a lost key can be reported too."""

    mail: MailSpec = Field(default_factory=MailSpec)
    addresses: list[str] = []
    has_jobs: bool | None = None
    sealed_secrets: str = ""


def _file() -> Path:
    return settings.HOME / "lifeline.json"


def was_kept() -> bool:
    return _file().exists()


def last_known() -> Lifeline:
    """The installation's settings count as they are now."""
    kept, secrets = _Kept(), {}
    try:
        with suppress(FileNotFoundError):
            kept = _Kept.model_validate_json(_file().read_bytes())
            secrets = unseal(kept.sealed_secrets)
    except (OSError, ValueError, InvalidToken) as error:
        logger.error("Cannot read all of %s: %r", _file(), error)
    mail = mail_setup_over(kept.mail, secrets.pop(_PASSWORD, ""))
    addresses = dict.fromkeys([*mail.spec.oncall, *kept.addresses])
    return Lifeline(mail, list(addresses) if mail.spec.host else [], secrets, kept.has_jobs)


def keep(lifeline: Lifeline) -> bool:
    """Whether the jobs of the last one are still there. If not, its people are told first."""
    earlier = last_known()
    if have_vanished := bool(earlier.has_jobs) and lifeline.has_jobs is None:
        subject = f"The scheduler on {socket.gethostname()} has an empty database"
        if not earlier.try_to_send(subject, _EMPTY, "bad", "empty"):
            return False
    try:
        if not lifeline.is_complete:
            _file().unlink(missing_ok=True)
        elif lifeline != earlier or not was_kept():
            _write(lifeline)
    except OSError as error:
        logger.error("Cannot keep whom to tell in the data folder: %s", error)
    return not have_vanished


def _write(lifeline: Lifeline) -> None:
    mail = lifeline.mail
    secrets = seal(lifeline.urls | ({_PASSWORD: mail.password} if mail.password else {}))
    kept = _Kept(mail=mail.spec, addresses=lifeline.addresses, has_jobs=lifeline.has_jobs, sealed_secrets=secrets)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=settings.HOME, delete_on_close=False) as draft:
        draft.write(kept.model_dump_json(exclude_defaults=True))
        draft.flush()
        os.fsync(draft.fileno())
        Path(draft.name).replace(_file())
