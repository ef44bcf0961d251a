"""Leases: how a process says that it is alive, and what that says about the installation."""

import os
import socket
import time
from dataclasses import dataclass

from django.db import connection, transaction
from django.db.models.functions import Now

from jobs.models import Process, ProcessRole
from schedulerweb.core import clock

HEARTBEAT_SECONDS = 4


class Presence:
    def __init__(self, role: ProcessRole, slots: int = 0) -> None:
        self._process = Process(role=role, host=socket.gethostname(), pid=os.getpid(), slots=slots)
        self.name = f"{self._process.host}:{self._process.pid}"
        self._renewed_at = float("-inf")

    @property
    def id(self) -> int:
        return self._process.pk

    def renew(self, queues: list[str] | None = None) -> None:
        """Does nothing until a heartbeat is due, or the queues change."""
        if time.monotonic() - self._renewed_at < HEARTBEAT_SECONDS and (queues or []) == self._process.queues:
            return
        started = time.monotonic()
        self._process.queues, self._process.heartbeat_at = queues or [], Now()
        with transaction.atomic():
            self._process.save()
        self._renewed_at = started

    def leave(self) -> None:
        with transaction.atomic():
            Process.objects.filter(pk=self._process.pk).update(stopped_at=Now())


def connect_for_engine() -> None:
    """Opens this thread's connection, if need be, and keeps in step with the database's clock."""
    if connection.connection is None and connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            # A process that freezes in a transaction must not keep its locks.
            cursor.execute("SET idle_in_transaction_session_timeout = '10s'")
            # Nor may someone else's lock keep us from renewing our lease: we give up, renew, and try again.
            cursor.execute("SET lock_timeout = '4s'")
            # Our queries all have an index. Statistics lag behind a burst, and would have each claim scan every run.
            cursor.execute("SET enable_seqscan = off; SET enable_bitmapscan = off")
            cursor.execute("SET plan_cache_mode = force_generic_plan")
    clock.follow_database()


@dataclass(frozen=True)
class Health:
    dispatcher: bool
    watchdog: bool
    queues: frozenset[str]

    @property
    def runs_jobs(self) -> bool:
        return self.dispatcher and bool(self.queues)


def engine_health() -> Health:
    alive = list(Process.objects.alive().values_list("role", "queues"))
    roles = {role for role, _ in alive}
    queues = frozenset(queue for _, served in alive for queue in served)
    return Health(ProcessRole.DISPATCHER in roles, ProcessRole.WATCHDOG in roles, queues)
