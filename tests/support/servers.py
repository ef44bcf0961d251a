"""Real servers on free loopback ports. A test that needs one that is not installed is skipped."""

import email
import email.message
import email.policy
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest
from aiosmtpd.controller import Controller

from tests.support.waiting import wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def find_program(name, *patterns):
    candidates = [shutil.which(name), *(path for pattern in patterns for path in sorted(Path("/").glob(pattern)))]
    return next(filter(None, candidates), None) or pytest.skip(f"{name} is not installed")


def unprivileged(folder):
    """Popen's options for a server that refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "cwd": folder}


class Postgres:
    """Its superuser is postgres, who needs no password. Every other role needs its own."""

    def __init__(self, durable=False, parent=None, environment=None):
        self._bin = Path(find_program("initdb", "usr/lib/postgresql/*/bin/initdb")).resolve().parent
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="schedulerweb-postgres-", dir=parent)), free_port()
        self._options, self._durable = unprivileged(self.folder) | {"stdout": subprocess.DEVNULL}, durable
        self._options["env"] = os.environ | (environment or {})
        command = [self._bin / "initdb", "--no-sync", "-U", "postgres", "-E", "UTF8", "--no-locale", "-A", "trust"]
        subprocess.run([*command, self.folder], check=True, **self._options)
        rules = "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        (self.folder / "pg_hba.conf").write_text(rules)
        self.start()

    def start(self):
        command = [self._bin / "postgres", "-D", self.folder, "-p", str(self.port), "-h", "127.0.0.1", "-k", ""]
        with (self.folder / "server.log").open("a") as log:
            self._process = subprocess.Popen(command + ([] if self._durable else ["-F"]), stderr=log, **self._options)
        wait_for(self._answers, "PostgreSQL")

    def start_if_ended(self):
        """It gives up when its disk is too full to recover on."""
        wait_for(lambda: self._process.poll() is not None or self._answers(), "PostgreSQL")
        if self._process.poll() is not None:
            self.start()

    def _answers(self):
        try:
            return self.query("SELECT 1")
        except psycopg.OperationalError:
            return False

    def stop(self, by=signal.SIGINT):
        self._process.send_signal(by)
        self._process.wait()

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def query(self, statement, parameters=None, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, template="template1"):
        self.query(f"CREATE DATABASE {(name := f'test_{uuid.uuid4().hex}')} TEMPLATE {template}")
        return name


class Redis:
    def __init__(self):
        self._program, self.port = find_program("redis-server"), free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = [self._program, "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port), "Redis")

    def stop(self):
        self._process.kill()
        self._process.wait()


class Mail(email.message.EmailMessage):
    def get_content(self):
        """Of one in several forms, the plain text."""
        return self.get_body(["plain"]).get_content() if self.is_multipart() else super().get_content()


class MailServer:
    is_full = False

    def __init__(self):
        self.port, self.messages, self._controller = free_port(), [], None
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.start()

    def start(self, **options):
        self._controller = Controller(
            self, hostname="127.0.0.1", port=self.port, ready_timeout=30, server_hostname="test", **options
        )
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
        self._controller = None

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("unknown@"):
            return "550 No such user"
        if self.is_full:
            return "452 Insufficient system storage"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, Mail, policy=email.policy.default))
        return "250 OK"

    @property
    def subjects(self):
        # Python's parser keeps the space of a subject that is folded before its first word.
        return [message["Subject"].lstrip().removeprefix("[schedulerweb] ") for message in self.messages]

    def has_named(self, text):
        """In a mail of its own, or in a digest."""
        return any(text in f"{message['Subject']} {message.get_content()}" for message in self.messages)

    def wait_for(self, subject):
        return wait_for(lambda: [each for each in self.messages if subject in each["Subject"]], f"mail {subject!r}")[0]


@pytest.fixture(scope="session")
def postgres():
    yield (server := Postgres())
    server.remove()


@pytest.fixture
def redis():
    yield (server := Redis())
    server.stop()


@pytest.fixture
def smtp():
    yield (server := MailServer())
    server.stop()
