"""An installation with its servers, kept running as a service manager would keep it."""

import signal
import sqlite3
import sys
import threading
from contextlib import closing, suppress
from datetime import UTC, datetime

import psutil
import psycopg

from tests.faults.hardware import Clocks, Disk
from tests.support.installation import ONCALL, Installation
from tests.support.servers import MailServer, Postgres, Redis


class Site:
    """Each service has a host, and so a clock, of its own."""

    def __init__(self, folder, *, production, program="schedulerweb"):
        self.folder, self.clocks, self.disk, self.mail = folder, Clocks(), Disk(), MailServer()
        self.installation = Installation(folder, forks=True, EMAIL_URL=self.mail.url, ONCALL=ONCALL, TIME_ZONE="UTC")
        self.installation.command = [sys.executable, "-m", program]
        self.postgres = self.redis = None
        self.services, self._starting = {}, threading.Lock()
        port = ("--port", self.installation.port)
        if production:
            self.postgres = Postgres(
                durable=True, parent=self.disk.folder, environment=self.clocks.environment("database")
            )
            self.redis = Redis()
            self.installation.set(
                DATABASE_URL=self.postgres.url(), BROKER_URL=self.redis.url, BASE_URL=self.installation.url
            )
            self.commands = {"web": ("web", *port), "watchdog": ("watchdog",)}
            for number in (1, 2):
                self.commands |= {f"beat{number}": ("beat",), f"worker{number}": ("worker", "--slots", 16)}
        else:
            self.installation.set(HOME=str(self.disk.folder / "home"))
            self.commands = {"up": ("up", *port)}
        self.installation.cli("migrate")

    def start(self):
        for name in self.commands:
            self.start_service(name)
        self.installation.wait_until_healthy()

    def start_service(self, name):
        with self._starting:
            self.services[name] = self.installation.start(
                *self.commands[name], environment=self.clocks.environment(name)
            )

    def ended_by_themselves(self):
        return [name for name, process in self.services.items() if process.poll() is not None]

    def descendant(self, service, words):
        """The first process under a service that has these words in its command line."""
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self.services[service].pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    if words in " ".join(child.cmdline()):
                        return child
        return None

    def shut_down_engine(self):
        """Runs in progress finish. The watchdog goes on, or under `up` makes a last pass."""
        ending = [process for name, process in self.services.items() if name not in ("web", "watchdog")]
        for process in ending:
            process.send_signal(signal.SIGTERM)
        for process in ending:
            process.wait(120)

    def query(self, statement):
        """Times come back as seconds since 1970."""
        if self.postgres:
            with psycopg.connect(self.postgres.url()) as database:
                rows = database.execute(statement).fetchall()
        else:
            with closing(sqlite3.connect(self.disk.folder / "home" / "schedulerweb.sqlite3", timeout=30)) as database:
                cursor = database.execute(statement)
                times = [column[0].endswith(("_at", "_until")) for column in cursor.description]
                rows = [
                    [_moment(value) if is_time else value for value, is_time in zip(row, times, strict=True)]
                    for row in cursor
                ]
        return [tuple(value.timestamp() if isinstance(value, datetime) else value for value in row) for row in rows]

    def remove(self):
        self.installation.kill_all()
        self.mail.stop()
        if self.postgres:
            self.redis.stop()
            self.postgres.remove()
        self.disk.remove()
        self.clocks.remove()


def _moment(text):
    return text and datetime.fromisoformat(text).replace(tzinfo=UTC)
