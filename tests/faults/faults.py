"""What goes wrong. Each fault returns once it is over, and its services are restarted as systemd would restart them."""

import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import psutil
import redis

OUTAGE_SECONDS = 20
RESTART_SECONDS = 1
# The lease is 20 s.
FREEZE_SECONDS = 28


@dataclass(frozen=True)
class Fault:
    kind: str
    # Two faults that share one of these never overlap.
    targets: tuple[str, ...]
    strike: Callable[[], None]
    weight: float = 1


def _kill_service(site, name):
    site.services[name].kill()
    site.services[name].wait()
    time.sleep(RESTART_SECONDS)
    site.start_service(name)
    time.sleep(RESTART_SECONDS)


def _kill_under(site, service, word):
    if process := site.descendant(service, word):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    time.sleep(RESTART_SECONDS * 2)


def _freeze(find):
    if process := find():
        with suppress(psutil.NoSuchProcess):
            process.suspend()
            time.sleep(FREEZE_SECONDS)
            process.resume()


def _interrupt(server, seconds, **how):
    server.stop(**how)
    time.sleep(seconds)
    server.start()


def _repeat_messages(site):
    """Celery's broadcast is a Redis channel, so whoever listens can send each message again."""
    client, seen, until = redis.Redis.from_url(site.redis.url), set(), time.monotonic() + 10
    with client, client.pubsub(ignore_subscribe_messages=True) as channels:
        channels.psubscribe("*")
        while time.monotonic() < until:
            if (message := channels.get_message(timeout=0.1)) and message["data"] not in seen:
                seen.add(message["data"])
                client.publish(message["channel"], message["data"])


def _fill_disk(site):
    site.disk.fill()
    time.sleep(8)
    site.disk.empty()
    if site.postgres:
        site.postgres.start_if_ended()


def _step_clock(site, host, seconds):
    site.clocks.step(host, seconds)
    time.sleep(6)
    site.clocks.step(host, 0)


def faults_of(site):
    faults = [Fault("mail server down", ("mail",), partial(_interrupt, site.mail, OUTAGE_SECONDS), 2)]
    engines = [name for name in site.commands if name.startswith(("worker", "up"))]
    for name in site.commands:
        faults.append(Fault(f"{name.rstrip('12')} killed", (name,), partial(_kill_service, site, name), 2))
    for name in engines:
        faults.append(Fault("guardian killed", (name,), partial(_kill_under, site, name, "guardian"), 1))
    for host in [*site.commands, *["database"] * bool(site.postgres)]:
        for seconds, way in ((3600, "forward"), (-3600, "back")):
            kind = f"{'database' if host in ('database', 'up') else 'host'}'s clock stepped {way}"
            faults.append(Fault(kind, (f"clock of {host}",), partial(_step_clock, site, host, seconds), 0.5))
    if site.disk.can_fill:
        faults.append(Fault("disk full", ("database", "up"), partial(_fill_disk, site)))
    if not site.postgres:
        return [
            *faults,
            Fault("engine killed", ("up",), partial(_kill_under, site, "up", "engine ["), 3),
            Fault("web killed", ("up",), partial(_kill_under, site, "up", "gunicorn: master")),
            Fault("watchdog killed", ("up",), partial(_kill_under, site, "up", "watchdog [")),
            Fault("engine frozen", ("up",), partial(_freeze, partial(site.descendant, "up", "engine [")), 0.5),
        ]
    for name in engines:
        find = partial(lambda name: psutil.Process(site.services[name].pid), name)
        faults.append(Fault("worker frozen", (name,), partial(_freeze, find)))
    return [
        *faults,
        Fault("Redis restarted empty", ("redis",), partial(_interrupt, site.redis, 2), 2),
        Fault("messages delivered twice", ("redis",), partial(_repeat_messages, site), 2),
        Fault("PostgreSQL down", ("database",), partial(_interrupt, site.postgres, OUTAGE_SECONDS), 0.7),
        Fault("PostgreSQL crashed", ("database",), partial(_interrupt, site.postgres, 0, by=signal.SIGQUIT), 0.7),
    ]
