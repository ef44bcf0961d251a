"""Runs commands on an input of the usual size and on one of ten times that, and prints how their time grows."""

import os
import resource
import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import django

from tests.chains.graph import samples
from tests.support.installation import Installation

# Defines something of this size, and gives the command that works on it.
Preparation = Callable[[Installation, int], list[str]]


def _chain(installation: Installation, steps: int, rules_each: int) -> list[str]:
    rules = [("TRUE", "START S0"), (f"S{steps - 1} SUCCEEDED", "END")]
    rules += [(f"S{step} SUCCEEDED", f"START S{step + 1}") for step in range(steps - 1)]
    rules += [(f"S{step} FAILED", "END 1") for step in range(steps)]
    rules += [(f"S{step} ERROR_CODE = {code}", "END 1") for step in range(steps) for code in range(2, rules_each)]
    chain = {
        "name": "CHAIN",
        "steps": [{"name": f"S{step}", "action": {"script": "true"}} for step in range(steps)],
        "rules": [{"condition": condition, "action": action} for condition, action in rules],
    }
    installation.apply(chains=[chain])
    return ["chain", "check", "CHAIN"]


def _log(installation: Installation, lines: int) -> list[str]:
    installation.apply(jobs=[{"name": "LOUD", "action": {"script": f"seq {lines}"}}])
    return ["job", "run", "LOUD", "--wait"]


def _load(installation: Installation, rows: int) -> list[str]:
    source, target = installation.folder / "orders.csv", installation.folder / "warehouse.sqlite3"
    source.write_text("id,day,amount\n" + "".join(f"{row},2027-01-{row % 28 + 1:02},{row}.5\n" for row in range(rows)))
    with closing(sqlite3.connect(target)) as warehouse:
        warehouse.executescript("DROP TABLE IF EXISTS orders; CREATE TABLE orders (id INTEGER, day DATE, amount REAL)")
    installation.apply(
        connections=[{"name": "WAREHOUSE", "dialect": "sqlite", "database": str(target), "default": True}],
        data_loads=[{"name": "ORDERS", "source": str(source), "table": "orders"}],
        jobs=[{"name": "LOAD", "action": {"data_load_name": "ORDERS"}}],
    )
    return ["job", "run", "LOAD", "--wait"]


INPUTS: dict[str, tuple[Preparation, int]] = {
    "Checking a chain, steps": (lambda installation, size: _chain(installation, size, 2), 50),
    "Checking 50 steps, rules": (lambda installation, size: _chain(installation, 50, size // 50), 200),
    "A run's log, lines": (_log, 1_000_000),
    "A data load, rows": (_load, 50_000),
}


def _cpu_seconds(installation: Installation, command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    installation.cli(*command)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def _layout_seconds(steps: list[str], rules: list[tuple[str, str]]) -> float:
    """In this process, as no command draws."""
    from chains.graph.diagram import diagram_of
    from chains.graph.folding import fold
    from chains.graph.layout import lay_out

    diagram, before = fold(diagram_of(samples.rule_set(steps, rules), {})), time.process_time()
    lay_out(diagram)
    return time.process_time() - before


with tempfile.TemporaryDirectory() as folder:
    installation = Installation(Path(folder))
    print(f"{'CPU seconds, start included':40}{'size':>10}{'usual':>7}{'ten times':>11}")
    for name, (prepare, size) in INPUTS.items():
        usual, large = (_cpu_seconds(installation, prepare(installation, each)) for each in (size, size * 10))
        print(f"{name:40}{size:10,}{usual:7.1f}{large:11.1f}", flush=True)
    os.environ |= installation.environment | {"DJANGO_SETTINGS_MODULE": "schedulerweb.settings"}
    django.setup()
    for shape in (samples.batch, samples.wide, samples.layers):
        usual, large = (_layout_seconds(*shape(each)) for each in (200, 2000))
        print(f"{f'Laying out {shape.__name__}, steps':40}{200:10,}{usual:7.1f}{large:11.1f}", flush=True)
