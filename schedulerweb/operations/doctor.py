"""Checks what this host's processes depend on. It changes nothing, and sends no mail."""

import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import psutil
from django.conf import settings
from django.core import checks
from django.db import DatabaseError, connection
from django.db.models.functions import Now
from django.utils import timezone

from jobs.engine.presence import engine_health
from monitoring.oncall.mail_settings import mail_setup
from monitoring.oncall.models import Delivery
from schedulerweb import config
from schedulerweb.core.access import Actor
from schedulerweb.core.database import is_embedded, prepare_database, require_installation
from schedulerweb.core.durations import roughly
from schedulerweb.core.models import Definition, Installation
from schedulerweb.operations.load import current_load
from schedulerweb.operations.pausing import scheduler_settings
lazy from jobs.engine.broker import app

Verdict = Literal["ok", "warning", "failed"]
Findings = Iterator[tuple[Verdict, str]]

NOTABLE_SKEW, HARMFUL_SKEW = timedelta(seconds=1), timedelta(seconds=10)
LITTLE_ROOM, NO_ROOM = 2**30, 100 * 2**20
_NETWORK_FILE_SYSTEMS = ("nfs", "nfs4", "cifs", "smb3", "smbfs", "fuse.sshfs", "glusterfs", "fuse.glusterfs", "ceph")
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Finding:
    check: str
    verdict: Verdict
    message: str


def examine(actor: Actor) -> list[Finding]:
    actor.require_admin()
    found = _findings("database", _database)
    has_database = all(each.verdict != "failed" for each in found)
    others: dict[str, tuple[Callable[[], Findings], bool]] = {
        "broker": (_broker, True),
        "mail": (_mail, has_database),
        "clock": (_clock, has_database),
        "disk": (_disk, True),
        "settings": (_settings, has_database),
        "processes": (lambda: _processes(actor), has_database),
    }
    for name, (check, is_possible) in others.items():
        found += _findings(name, check) if is_possible else [Finding(name, "warning", "Not checked: no database.")]
    return found


def _findings(name: str, check: Callable[[], Findings]) -> list[Finding]:
    try:
        return [Finding(name, verdict, message) for verdict, message in check()]
    except (config.ConfigError, DatabaseError, OSError) as error:
        return [Finding(name, "failed", " ".join(str(error).split()))]


def _database() -> Findings:
    require_installation()
    prepare_database()
    version = ".".join(map(str, connection.get_database_version()))
    with connection.cursor() as cursor:
        if is_embedded():
            cursor.execute("PRAGMA quick_check(1)")
            if (damage := cursor.fetchone()[0]) != "ok":
                yield "failed", f"The file is damaged, so restore a backup: {' '.join(damage.split())}"
                return
        else:
            cursor.execute("SELECT name, setting FROM pg_settings")
            server = dict(cursor.fetchall())
            if server["transaction_read_only"] == "on":
                yield "failed", "It is read-only, as a standby is."
                return
            for name in ("fsync", "synchronous_commit"):
                if server[name] == "off":
                    yield "warning", f"With {name} off, a crash can forget that a run started, and run it again."
            if server["server_encoding"] != "UTF8":
                yield "warning", f"Its encoding is {server['server_encoding']}. Create it with UTF8."
    yield "ok", f"{connection.display_name} {version} is up to date, and the key fits it."


def _broker() -> Findings:
    if settings.BROKER_URL.startswith("memory://"):
        yield "ok", "In memory, which serves `up` on one host."
        return
    patience = {"socket_timeout": 5, "socket_connect_timeout": 5}
    try:
        with app.connection_for_write(transport_options=patience) as broker:
            broker.ensure_connection(max_retries=0).default_channel.client.ping()
    except Exception as error:  # Kombu's and Redis's errors have no other base in common.
        yield "failed", f"Redis does not answer, so workers find new runs only by polling: {error}"
    else:
        yield "ok", "Redis answers."


def _mail() -> Findings:
    spec = (mail := mail_setup()).spec
    has_routes = Definition.objects.current().filter(kind="route").exists()
    if not spec.host:
        yield "warning" if has_routes else "failed", "No mail server is set, so no failure is mailed."
        return
    try:
        with mail.connection():
            pass
    except (OSError, ValueError) as error:
        yield "failed", f"Cannot use {spec.host}:{spec.port}: {error}"
    else:
        yield "ok", f"{spec.host}:{spec.port} answers{', and takes the password' * bool(spec.username)}."
    if not spec.oncall:
        yield "warning" if has_routes else "failed", "No on-call address is set, for the alerts that no route takes."
    if stuck := Delivery.objects.failing().order_by("-pk").first():
        yield "failed", f"Alerts are not getting through: {stuck.error[:200]}"


def _clock() -> Findings:
    if is_embedded():
        yield "ok", "There is one host, and so one clock."
        return
    before = timezone.now()  # Not clock.now(), which follows the database.
    theirs = Installation.objects.annotate(now=Now()).values_list("now", flat=True).get()
    skew = max(before - theirs, theirs - timezone.now(), timedelta())
    if skew < NOTABLE_SKEW:
        yield "ok", "This host's clock is within a second of the database's."
    else:
        how = f"{roughly(skew)} {'ahead of' if before > theirs else 'behind'}"
        yield "failed" if skew > HARMFUL_SKEW else "warning", f"This host's clock is {how} the database's. Use NTP."


def _disk() -> Findings:
    home = next(folder for folder in [settings.HOME, *settings.HOME.parents] if folder.exists()).resolve()
    for what, folder in [("the data folder", home), ("temporary files", Path(tempfile.gettempdir()))]:
        free = shutil.disk_usage(folder).free
        verdict: Verdict = "failed" if free < NO_ROOM else "warning" if free < LITTLE_ROOM else "ok"
        yield verdict, f"{free / 2**30:.2f} GiB are free for {what}, in {folder}."
    mounts = [each for each in psutil.disk_partitions(all=True) if home.is_relative_to(each.mountpoint)]
    mount = max(mounts, key=lambda each: len(each.mountpoint), default=None)
    if is_embedded() and mount and mount.fstype in _NETWORK_FILE_SYSTEMS:
        yield "failed", f"The data folder is on {mount.fstype}, and SQLite's locks need a local disk."


def _settings() -> Findings:
    found = [*_exposed_files(), *_misspelt_settings(), *_address()]
    yield from found or [("ok", f"Links lead to {settings.BASE_URL}, and the time zone is {settings.TIME_ZONE}.")]


def _exposed_files() -> Findings:
    for path in (config.key_file(), settings.HOME / config.SETTINGS_FILE):
        if path.exists() and path.stat().st_mode & stat.S_IROTH and path.parent.stat().st_mode & stat.S_IXOTH:
            yield "failed", f"Every user of this host can read {path}. Run: chmod 600 {path}"


def _misspelt_settings() -> Findings:
    for name in sorted(config.names_given() - config.names_read):
        if meant := get_close_matches(name, config.names_read, n=1, cutoff=0.8):
            yield "warning", f"{config.PREFIX}{name} is not used. Did you mean {meant[0]}?"


def _address() -> Findings:
    address = urlsplit(settings.BASE_URL)
    if address.scheme == "https":
        for message in checks.run_checks(include_deployment_checks=True):
            if message.level >= checks.WARNING and not message.is_silenced():
                yield "warning", f"{message.msg} ({message.id})"
    elif address.hostname not in _LOOPBACK:
        yield "warning", f"{settings.BASE_URL} is not https, so passwords cross the network in the clear."
    elif not is_embedded():
        yield "warning", f"Links in alerts lead to {settings.BASE_URL}. Set {config.PREFIX}BASE_URL."


def _processes(actor: Actor) -> Findings:
    health = engine_health()
    alive = {"dispatcher": health.dispatcher, "worker": health.queues, "watchdog": health.watchdog}
    if missing := [role for role, is_alive in alive.items() if not is_alive]:
        yield "warning", f"Not running: {', '.join(missing)}."
    else:
        yield "ok", "A dispatcher, a worker and a watchdog are alive."
    for queue in current_load(actor).queues if health.queues else ():
        if not queue.workers:
            yield "warning", f"No worker serves the queue {queue.name}, which jobs need."
    if (scheduler := scheduler_settings()).paused:
        yield "warning", f"The scheduler is paused. {scheduler.pause_reason}".strip()
