"""Waits for a run and prints its output as it comes."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from django.conf import settings

from chains.engine.timers import keep_time
from chains.models import ChainRun
from jobs.control import stop_run
from jobs.engine.duties import Duty, DutyRunners
from jobs.engine.execution import stopped
from jobs.engine.presence import engine_health
from jobs.engine.worker import Worker
from jobs.history import why_waiting
from jobs.logs import read_log
from jobs.models import Run
from schedulerweb.cli.installation import connect
from schedulerweb.core.database import is_embedded
from schedulerweb.core.errors import Conflict
from schedulerweb.processes.timed_waits import guard_timed_waits

POLL_SECONDS = 0.05
# A wait for a slot that is over sooner is not worth a line.
PATIENCE_SECONDS = 2


def follow(run: Run, output: TextIO) -> None:
    """Returns when the run has ended or its chain has stalled, with `run` up to date."""
    attempt, position, said = max(run.attempt, 1), 0, ""
    started, steps_shown = time.monotonic(), set[int]()
    while True:
        run.refresh_from_db()
        text, position = read_log(run, attempt, position)
        print(text, end="", file=output, flush=True)
        if attempt < run.attempt:
            attempt, position = attempt + 1, 0
            continue
        print_step_logs(run, output, steps_shown)
        if run.ended_at or run.is_stalled:
            return
        if time.monotonic() - started > PATIENCE_SECONDS and (why := why_waiting(run, engine_health())) not in (
            "",
            said,
        ):
            print(said := why, file=sys.stderr)
        time.sleep(POLL_SECONDS)


def print_step_logs(run: Run, output: TextIO, shown: set[int]) -> None:
    """A chain has no output of its own. Each step's is printed once it has ended, and is then added to `shown`."""
    steps = Run.objects.steps_of(run.pk).exclude(started_at=None).order_by("ended_at", "pk")
    for pk, ended_at, worker_id in list(steps.values_list("pk", "ended_at", "worker_id")):
        if pk in shown or (worker_id and not ended_at):
            continue
        step = Run.objects.defer("snapshot").get(pk=pk)
        if not worker_id:
            print_step_logs(step, output, shown)
        if ended_at:
            shown.add(pk)
            text = f"--- {step.step_name} {step.verdict} (run {pk})\n{read_log(step, step.attempt)[0]}"
            print(text.removesuffix("\n"), file=output, flush=True)


@contextmanager
def executed_here_if_need_be(run: Run) -> Iterator[None]:
    """An embedded installation that is not up has no worker, so its owner's command line is one for this run."""
    if not is_embedded() or settings.HOME.stat().st_uid != os.geteuid() or engine_health().queues:
        yield
        return
    guard_timed_waits()
    worker = Worker(slots=32, queues=[], only_run=run.pk)
    thread = threading.Thread(target=worker.work, daemon=True)
    thread.start()
    clock = DutyRunners([Duty(keep_time, seconds=1)])
    clock.start()
    try:
        yield
    except KeyboardInterrupt:
        # A chain would otherwise go on with its next steps whenever a worker comes up.
        with suppress(Conflict):
            if ChainRun.objects.filter(pk=run.pk).exists():
                stop_run(connect(), run)
        raise
    finally:
        clock.stop()
        worker.stop_runs(stopped("Stopped by Ctrl-C."))
        thread.join()
