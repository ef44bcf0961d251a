"""Tells a service elsewhere that all is well, so that it can raise the alarm when this host falls silent."""

import ssl
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from http.client import HTTPException
from urllib.error import HTTPError
lazy from urllib.request import urlopen

from django.urls import reverse

from jobs.engine.presence import engine_health
from monitoring.conditions.keeping import Condition
from monitoring.incidents import Trouble
from monitoring.models import IncidentCause
from monitoring.tasks import Task
from monitoring.watchdog_settings import heartbeat_url, watchdog_settings
from schedulerweb.core import clock
from schedulerweb.core.tls import accepting_private_authorities

FAILING_FOR = timedelta(minutes=5)
_TIMEOUT_SECONDS = 10


class Heartbeat:
    def __init__(self, is_watching: Callable[[], bool]) -> None:
        self._is_watching = is_watching
        self._sent: tuple[str, datetime] | None = None
        self._error = ""

    def task(self) -> Task:
        failing = Condition(IncidentCause.NO_HEARTBEAT, self._beat, "It gets through, or was turned off.", FAILING_FOR)
        return failing.task("send the heartbeat", 10, lane="heartbeat")

    def _beat(self) -> Iterator[Trouble]:
        if not (url := heartbeat_url()):
            return
        now = clock.now()
        is_due = (
            not self._sent or self._sent[0] != url or abs(now - self._sent[1]) >= watchdog_settings().heartbeat_every
        )
        if is_due and self._is_watching() and engine_health().runs_jobs:
            self._sent, self._error = (url, now), _get(url)
        if self._error or not self._sent:
            detail = f"{self._error} Until it does, nothing would report the death of this host."
            title, page = "The heartbeat does not get through", reverse("watchdog_settings:list")
            yield Trouble(IncidentCause.NO_HEARTBEAT, title, detail, url=page, opens=bool(self._error))


def _get(url: str) -> str:
    """What went wrong, without the URL, which is a secret."""
    try:
        trust = accepting_private_authorities(ssl.create_default_context())
        urlopen(url, timeout=_TIMEOUT_SECONDS, context=trust).close()
    except HTTPError as error:
        with error:
            return f"The service answered {error.code}."
    except OSError as error:
        return f"The service cannot be reached: {getattr(error, 'reason', error)}."
    except (HTTPException, ValueError) as error:
        return f"The request failed: {type(error).__name__}."
    return ""
