"""Times every route with each of its methods, and every command, on a nearly empty installation and on a full one.

They run in this process, so a command's start is left out, and each is rolled back.
"""

import re
import socket
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

import typer
from typer.testing import CliRunner
lazy from django.db import connection, transaction
lazy from django.test import Client
lazy from django.test.utils import CaptureQueriesContext

from benchmarks.in_process import with_installation
from tests.support.installation import Installation
lazy from benchmarks.filling import fill
lazy from schedulerweb.cli import commands
lazy from schedulerweb.core.definitions.kinds import KINDS
lazy from schedulerweb.core.models import User
lazy from tests.support.routes import World, known_routes
lazy from tests.support.walker import Walker, methods_of

SAMPLES, SLOWEST_SHOWN = 3, 14
# Services, what cannot be rolled back, and what grows with its input or output, which the other programs time.
LEFT_OUT = re.compile(r"^(up|web|beat|worker|watchdog|migrate|backup|restore|import|apply)$|purge|export|runs\.csv")

# Says whether it was carried out. One that is refused is timed all the same.
Action = Callable[[], bool]


class Figure(NamedTuple):
    milliseconds: float
    queries: int
    was_done: bool


def _routes(world: Any) -> Iterator[tuple[str, Action]]:
    client = Client(HTTP_HOST="localhost")
    client.user = User.objects.create(username="admin", is_superuser=True)
    client.force_login(client.user, "django.contrib.auth.backends.ModelBackend")
    walker = Walker("root", "root", client)

    def ask(*request: Any) -> bool:
        return bool(walker.ask(*request)[0].status_code < 400)

    for route in known_routes().values():
        request = world.request_for(route)
        for method in methods_of(route, request[0], walker.api):
            if (route.read if method == "GET" else route.change) != "-" and not LEFT_OUT.search(route.pattern):
                yield f"{method} /{route.pattern}", partial(ask, route, method, *request)


def _leaves(command: Any, words: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for word, inner in getattr(command, "commands", {}).items():
        yield from _leaves(inner, (*words, word))
    if not hasattr(command, "commands"):
        yield words, command


def _arguments(world: Any, group: str) -> dict[str, Any]:
    """By the name of a command's parameter."""
    kind, names = KINDS.get(group.replace("-", "_")), world.names
    own = world.definitions.get(kind.slug if kind else "jobs")
    return (
        {"name": own, "new_name": "NEW", "run_id": names["stalled" if group == "chain" else "run"], "step": "HUSH"}
        | {"event_id": names["event"], "incident_id": names["incident"], "ids": names["incident"], "number": 1}
        | {"delivery": names["delivery_id"], "username": names["username"], "namespace": "SALES", "role": "editor"}
        | {"since": "2020-01-01", "until": "2021-06-01", "end": "2041-01-01", "days": "2040-12-24", "version": 1}
        | {"outcome": "SUCCEEDED", "who": "other@example.com", "reason": "Timing"}
    )


def _commands(world: Any) -> Iterator[tuple[str, Action]]:
    def run(*words: str) -> bool:
        commands.add_to(app := typer.Typer(), list(words[:1]))
        with transaction.atomic():
            result = CliRunner().invoke(app, words)
            transaction.set_rollback(True)
        return result.exit_code == 0

    commands.add_to(whole := typer.Typer(), [key.replace("_", "-") for key in KINDS])
    for words, command in _leaves(typer.main.get_command(whole)):
        if not LEFT_OUT.search(" ".join(words)):
            known, given = _arguments(world, words[0]), []
            for parameter in (each for each in command.params if each.required):
                given += [*parameter.opts[: parameter.param_type_name == "option"], str(known.get(parameter.name))]
            yield " ".join(words), partial(run, *words, *given)


def _timed(action: Action) -> Figure:
    with CaptureQueriesContext(connection) as queries:
        was_done = action()
    count, times = len(queries), []
    connection.queries_log.clear()
    while len(times) < SAMPLES and sum(times) < 1000:
        began = time.perf_counter()
        action()
        times.append((time.perf_counter() - began) * 1000)
    return Figure(statistics.median(times), count, was_done)


def _report(title: str, empty: dict[str, Figure], full: dict[str, Figure]) -> None:
    medians = (statistics.median(each.milliseconds for each in figures.values()) for figures in (empty, full))
    refused = sum(not each.was_done for each in full.values())
    print(f"\n{title}: {len(full)} timed, {refused} of them refused.", end=" ")
    print("Median {:.0f} ms, and {:.0f} when full.".format(*medians))
    slowest = sorted(full, key=full.__getitem__, reverse=True)[:SLOWEST_SHOWN]
    print(f"{'ms':>6}{'full':>6}{'queries':>9}{'full':>6}  The slowest, and those with many more queries when full")
    for name in dict.fromkeys([*slowest, *(name for name in full if full[name].queries > empty[name].queries + 10)]):
        before, after = empty[name], full[name]
        print(f"{before.milliseconds:6.0f}{after.milliseconds:6.0f}{before.queries:9}{after.queries:6}  {name}")


def measure(installation: Installation) -> None:
    world = World(installation.folder)
    # Some test a channel or a connection.
    with patch.object(socket.socket, "connect", side_effect=OSError("The benchmark connects to nothing.")):
        groups = {"Routes": dict(_routes(world)), "Commands": dict(_commands(world))}
        empty = {title: {name: _timed(each) for name, each in actions.items()} for title, actions in groups.items()}
        fill()
        for title, actions in groups.items():
            _report(title, empty[title], {name: _timed(each) for name, each in actions.items()})


with_installation(measure, __doc__)
