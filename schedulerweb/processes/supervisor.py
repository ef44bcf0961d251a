"""`schedulerweb up`: everything in one command, restarted when it dies or freezes."""

import gc
import os
import signal
import socket
import time
from contextlib import suppress
from functools import partial
from mmap import mmap

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection

from jobs.engine.recover import close_runs_of_ended_process
from jobs.models import Process, Run, Status
from monitoring.oncall.mail_settings import fixed_by_settings, mail_setup
from schedulerweb import config
from schedulerweb.core.accounts import setup_token
from schedulerweb.operations.upgrading import hold_data_folder, upgrade_database
from schedulerweb.processes.children import Child
from schedulerweb.processes.signals import Shutdown, say
from schedulerweb.processes.starting import alerting_if_it_fails, wait_for_database_and_alert
from schedulerweb.processes.web import WebServer, listen_on
lazy from schedulerweb.processes.engine import run_engine
lazy from schedulerweb.processes.watchdog import run_watchdog

GUARDIAN_SECONDS = 5
CLOSING_SECONDS = 10
# A little more than the watchdog gives its last mails.
STOPPING_SECONDS = 16
HURRIED_SECONDS = 2


def _answer_at(host: str, listener: socket.socket) -> None:
    """Without a BASE_URL, links lead to where we listen."""
    if config.setting("BASE_URL"):
        return
    everywhere = host in ("0.0.0.0", "::")
    name = socket.gethostname() if everywhere else f"[{host}]" if ":" in host else host
    settings.BASE_URL = f"http://{name}:{listener.getsockname()[1]}"
    settings.CSRF_TRUSTED_ORIGINS = [settings.BASE_URL]
    settings.ALLOWED_HOSTS += ["*" if everywhere and not config.setting("ALLOWED_HOSTS") else name]


def _close_runs_of(pid: int) -> None:
    with suppress(DatabaseError, InterfaceError):  # The lease will run out instead.
        close_runs_of_ended_process(pid)


class Supervisor:
    def __init__(self, host: str, port: int, slots: int, queues: list[str]) -> None:
        self._slots, self._queues = slots, queues
        with alerting_if_it_fails():
            self._lock = hold_data_folder()
            self._listener = listen_on(host, port)
            _answer_at(host, self._listener)
            about = f"Its process id is {os.getpid()}, and its address {settings.BASE_URL}/"
            print(about, file=self._lock, flush=True)
            wait_for_database_and_alert(upgrade_database)
            fixed_by_settings()
        self._children_end, self._our_end = os.pipe()
        # A byte that the watchdog shares, which is set once the engine is meant to end.
        self._is_ending = mmap(-1, 1)
        # Its guardian is in its session, and ends once it has killed the engine's runs.
        self._engine = Child("engine", self._run_engine, GUARDIAN_SECONDS)
        self._web = Child("web server", lambda: WebServer(self._listener, workers=1).run())
        self._watchdog = Child("watchdog", self._run_watchdog)
        self._shutdown = Shutdown()

    def run(self) -> None:
        gc.freeze()  # A collection would copy every page that the children share.
        announced = False
        while not self._shutdown.level:
            self._keep_running(self._web, self._engine, self._watchdog)
            announced = announced or self._announce_if_ready()
            self._shutdown.wait(0.5 if announced else 0.05)
        self._shut_down()

    def _keep_running(self, *children: Child) -> None:
        for child in children:
            if (status := self._reap(child)) is not None:
                say(f"The {child.name} ended with status {status}. Starting it again.")
            child.start_if_due(self._part_from_parent)

    def _part_from_parent(self) -> None:
        self._lock.close()
        os.close(self._our_end)
        os.dup2(self._children_end, 0)

    def _run_engine(self) -> None:
        self._listener.close()
        run_engine(dispatches=True, slots=self._slots, queues=self._queues)

    def _run_watchdog(self) -> None:
        self._listener.close()
        run_watchdog(expects_engine=lambda: not self._is_ending[0])

    def _reap(self, child: Child) -> int | None:
        """Its exit status, if it has just ended."""
        child.kill_if_frozen()
        if not (ended := child.reap()):
            return None
        pid, status = ended
        if child is not self._web:
            # In a fork, since a frozen child may hold the database's lock, and we must stay free to kill that.
            closer = Child("closer", partial(_close_runs_of, pid))
            closer.run_once(self._part_from_parent, CLOSING_SECONDS)
        return status

    def _announce_if_ready(self) -> bool:
        pids = [child.pid for child in (self._engine, self._watchdog) if child.pid]
        try:
            # The engine is a dispatcher and a worker.
            if Process.objects.alive().filter(host=socket.gethostname(), pid__in=pids).count() < 3:
                return False
            token, is_told = setup_token(), mail_setup().is_complete
        except DatabaseError, InterfaceError:
            connection.close()
            return False
        say(f"schedulerweb is running at {settings.BASE_URL}/ with its data in {settings.HOME}")
        if token:
            say(f"Create the first admin with this one-time link:\n\n    {settings.BASE_URL}/setup/{token}/\n")
        if not is_told:
            say("Nobody will be told when a job fails until a mail server and an on-call address are set.")
        say("Press Ctrl-C to shut down.")
        return True

    def _shut_down(self) -> None:
        self._is_ending[0] = 1
        self._pass_on_request()
        while self._engine.pid and self._reap(self._engine) is None:
            self._keep_running(self._watchdog)
            if self._shutdown.wait(0.05):
                self._pass_on_request()
        deadline = time.monotonic() + (STOPPING_SECONDS if self._shutdown.level < 3 else HURRIED_SECONDS)
        for child in (self._web, self._watchdog):
            child.send(signal.SIGTERM)
        for child in (self._web, self._watchdog):
            child.wait_or_kill(deadline)
        say("schedulerweb has stopped.")

    def _pass_on_request(self) -> None:
        level = min(self._shutdown.level, 3)
        self._engine.send({1: signal.SIGTERM, 2: signal.SIGQUIT, 3: signal.SIGKILL}[level])
        if level == 2:
            say("\nStopping the runs.")
        with suppress(DatabaseError, InterfaceError):
            if level == 1 and (count := Run.objects.filter(status=Status.RUNNING).exclude(worker_id=None).count()):
                say(f"\nWaiting for {count} run{'s' * (count > 1)} to finish. Press Ctrl-C again to stop them.")
