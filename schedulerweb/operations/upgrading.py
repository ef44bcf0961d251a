"""Changes to the database's tables, which nothing else may be using meanwhile."""

import fcntl
import socket
from typing import TextIO

import psutil
from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from jobs.models import Process
from schedulerweb import config
from schedulerweb.core.database import is_embedded, prepare_database
lazy from schedulerweb.operations.backups.backup import own_folder, save_backup


def hold_data_folder() -> TextIO:
    """For as long as the file stays open. What is written to it is told to whoever tries next."""
    config.prepare_home()
    lock = (settings.HOME / config.UP_LOCK).open("a+")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.seek(0)
        message = f"schedulerweb is already running on {settings.HOME}. {lock.read()}"
        raise config.AlreadyRunning(message.strip()) from None
    lock.truncate(0)
    return lock


def refuse_while_running(verb: str) -> None:
    if Process._meta.db_table not in connection.introspection.table_names():
        return
    running = [
        f"the {role} {host}:{pid}"
        for role, host, pid in Process.objects.alive().order_by("pk").values_list("role", "host", "pid")
        if host != socket.gethostname() or psutil.pid_exists(pid)
    ]
    if running:
        raise config.ConfigError(
            f"Cannot {verb} the database while it is in use by {', '.join(running)}. "
            "Run `schedulerweb drain --wait`, stop every process, and try again."
        )


def upgrade_database() -> None:
    prepare_database(migrate=True, before_upgrade=_before_upgrade)


def _before_upgrade() -> None:
    refuse_while_running("migrate")
    if is_embedded():
        # Named so that an upgrade which is tried again and again neither fills the disk nor spoils its first backup.
        applied = len(MigrationRecorder(connection).applied_migrations())
        path = own_folder() / f"before-upgrade-{timezone.localdate()}-{applied}.backup"
        print(f"Backing the database up to {path} before it is migrated.", flush=True)
        save_backup(path)
