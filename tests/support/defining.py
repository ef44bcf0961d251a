"""Defines and runs things inside the test's own process. These need the `db` fixture."""

import threading
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

from jobs import control
from jobs.engine.guardian import Guardian
from jobs.engine.worker import Worker
from jobs.logs import read_log
from jobs.models import Job
from schedulerweb.core.access import Actor
from schedulerweb.core.definitions import operations
from schedulerweb.core.definitions.kinds import KINDS
from schedulerweb.core.models import Definition, Role
from tests.support.waiting import wait_for

ADMIN = Actor("admin", everywhere=Role.ADMIN)


def define(kind, name=None, /, **fields):
    return operations.create(ADMIN, KINDS[kind].spec.read({"name": name} | fields))


def change(thing, /, **fields):
    definition = Definition.objects.get(pk=thing.pk)
    return operations.update(ADMIN, definition, definition.spec.changed(**fields))


def make_job(name="JOB", script="true", **fields):
    return fresh(define("job", name, **{"action": {"script": script}} | fields))


def fresh(job):
    return Job.objects.with_state().get(pk=job.pk)


class _LastingGuardian(Guardian):
    """A real one, for all workers of this process, since hundreds of tests would each start theirs."""

    def close(self):
        pass


_guardian = cache(_LastingGuardian)


@contextmanager
def working(slots=4, queues=("default",)):
    """A real worker, on a thread of this process."""
    _guardian().feed()
    with patch("jobs.engine.worker.Guardian", _guardian):
        worker = Worker(slots, list(queues))
    thread = threading.Thread(target=worker.work, daemon=True)
    thread.start()
    try:
        yield worker
    finally:
        worker.stop_runs()
        thread.join()


def reached(run, condition):
    def check():
        run.refresh_from_db()
        return condition(run)

    wait_for(check, f"{run} to meet its condition")
    return run


def finished(run):
    return reached(run, lambda run: run.ended_at)


def run_to_end(job, arguments=None):
    run = control.run_now(ADMIN, Definition.objects.get(pk=job.pk), arguments)
    with working():
        return finished(run)


def output_of(run):
    return read_log(run, run.attempt)[0]
