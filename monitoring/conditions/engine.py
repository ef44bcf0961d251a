"""Parts of the installation that are gone, or about to give out."""

import shutil
import socket
from collections.abc import Callable, Iterator
from datetime import timedelta
from urllib.parse import urlsplit

from django.conf import settings
from django.db import connection
from django.db.models import F
lazy from redis import Redis, RedisError
lazy from redis.backoff import NoBackoff
lazy from redis.retry import Retry

from jobs.engine.presence import engine_health
from jobs.models import Process, ProcessRole, Run, Status
from monitoring.conditions.keeping import Condition
from monitoring.forecast.rivals import limits_now
from monitoring.incidents import Trouble
from monitoring.models import IncidentCause
from monitoring.tasks import PROMPT, Task
from monitoring.watchdog_settings import watchdog_settings
from schedulerweb.core import clock

UNSERVED_FOR = timedelta(minutes=1)
RESTART_TAKES = timedelta(minutes=1)
BROKER_GONE_FOR = timedelta(seconds=10)
_BROKER_SECONDS = 3
_MB = 1_000_000
_FREE_SHARE, _ENOUGH_FREE = 0.05, 5000 * _MB
# So that a disk which hovers around the limit is one incident.
_RECOVERY_MARGIN = 1.2


def engine_tasks(is_expected: Callable[[], bool]) -> Iterator[Task]:
    """While the engine is starting or being shut down, its absence opens no incident."""

    def no_dispatcher() -> Iterator[Trouble]:
        if not engine_health().dispatcher:
            detail = "No job is started when it is due. It has ended, is frozen, or cannot do its work."
            opens = is_expected() and not _may_be_restarting(ProcessRole.DISPATCHER)
            yield Trouble(IncidentCause.NO_DISPATCHER, "No dispatcher is running", detail, opens=opens)

    dispatcher = Condition(IncidentCause.NO_DISPATCHER, no_dispatcher, "A dispatcher is running again.")
    yield dispatcher.task("look for a dispatcher", 2, _if_none_is_alive("role = 'dispatcher'"), PROMPT)
    served = "A worker is there, or no run waits for one any more."
    workers = Condition(IncidentCause.NO_WORKER, lambda: _missing_workers(opens=is_expected()), served)
    none_alive = _if_none_is_alive("role = 'worker' AND CAST(queues AS text) <> '[]'")
    yield workers.task("look for workers", 4, f"{none_alive} UNION ALL SELECT 1 FROM jobs_run WHERE status = 'READY'")
    disk = Condition(IncidentCause.DISK_FULL, _full_disk, "There is room again.", subject=socket.gethostname())
    yield disk.task("look at the disk", 30, lane="host")
    if not settings.BROKER_URL.startswith("memory://"):
        broker = Condition(IncidentCause.NO_BROKER, _silent_broker, "It answers again.", BROKER_GONE_FOR)
        yield broker.task("look for the broker", 5, lane="host")


def _if_none_is_alive(which: str) -> str:
    """Errs towards a closer look: it takes a shorter lease than the real one."""
    shifted = "now() + interval '{} seconds'" if connection.vendor == "postgresql" else "datetime('now', '{} seconds')"
    lately = f"{shifted.format(-10)} AND {shifted.format(10)}"
    alive = f"SELECT 1 FROM jobs_process WHERE {which} AND stopped_at IS NULL AND heartbeat_at BETWEEN {lately}"
    return f"SELECT 1 WHERE NOT EXISTS ({alive})"


def _may_be_restarting(role: ProcessRole) -> bool:
    """One has just ended. If it had only just started, too, it may be doing that again and again."""
    lately = (clock.now() - RESTART_TAKES, clock.now() + RESTART_TAKES)
    ended = Process.objects.filter(role=role, stopped_at__range=lately)
    return ended.filter(started_at__lt=F("stopped_at") - RESTART_TAKES).exists()


def _missing_workers(*, opens: bool) -> Iterator[Trouble]:
    queues, opens = engine_health().queues, opens and not _may_be_restarting(ProcessRole.WORKER)
    unserved = Run.objects.filter(status=Status.READY, due_at__lt=clock.now() - UNSERVED_FOR)
    if not queues:
        # One that is alive is finishing its runs before it ends, which harms nobody until another run waits for it.
        is_draining = Process.objects.alive().filter(role=ProcessRole.WORKER).exists()
        matters = not is_draining or (unserved.exists() and not limits_now().is_paused)
        detail = "Runs wait, and none is executed."
        yield Trouble(IncidentCause.NO_WORKER, "No worker is running", detail, opens=opens and matters)
    for queue in unserved.exclude(queue__in=queues).values_list("queue", flat=True).distinct():
        detail = f"Runs are waiting on it. Start a worker with --queue {queue}."
        title = f"No worker serves the queue {queue}"
        yield Trouble(IncidentCause.NO_WORKER, title, detail, subject=queue, opens=opens and bool(queues))


def _full_disk() -> Iterator[Trouble]:
    usage, host, given = shutil.disk_usage(settings.HOME), socket.gethostname(), watchdog_settings().min_free_mb
    least = min(usage.total * _FREE_SHARE, _ENOUGH_FREE) if given is None else given * _MB
    if usage.free < least * _RECOVERY_MARGIN:
        detail = (
            f"{usage.free // _MB:,} MB of {usage.total // _MB:,} MB are free for {settings.HOME}. "
            "Make room, or shorten the retention."
        )
        title = f"The data disk of {host} is nearly full"
        yield Trouble(IncidentCause.DISK_FULL, title, detail, host, opens=usage.free < least)


def _silent_broker() -> Iterator[Trouble]:
    # Celery's spellings of a socket and of the checks on a certificate are not those of Redis's client.
    parts = urlsplit(settings.BROKER_URL.replace("redis+socket://", "unix://", 1))
    query = parts.query.replace("CERT_NONE", "none").replace("CERT_OPTIONAL", "optional")
    query = query.replace("CERT_REQUIRED", "required").replace("virtual_host=", "db=")
    limits = {"socket_timeout": _BROKER_SECONDS, "socket_connect_timeout": _BROKER_SECONDS}
    try:
        url = f"{parts.scheme}://{parts.netloc}{parts.path}?{query}"
        with Redis.from_url(url, retry=Retry(NoBackoff(), 0), **limits) as broker:
            broker.ping()
    except (RedisError, OSError) as error:
        detail = f"{error} Jobs still run, up to a second later, because workers also look for runs by themselves."
        yield Trouble(IncidentCause.NO_BROKER, "The broker does not answer", detail)
