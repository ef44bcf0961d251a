"""`schedulerweb up`: everything in one command, restarted when it dies or freezes."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection

from jobs.engine.recover import close_runs_of_ended_process
from jobs.engine.sessions import kill_sessions, members
from jobs.models import Process, Run, Status
from monitoring.oncall.mail_settings import mail_setup
from monitoring.watchdog import Watchdog
from schedulerweb import config
from schedulerweb.core.accounts import setup_token
from schedulerweb.operations.upgrading import hold_data_folder, upgrade_database
from schedulerweb.processes.pulses import Pulse, keep_probing
from schedulerweb.processes.signals import SUPERVISED, Shutdown, say
from schedulerweb.processes.timed_waits import guard_timed_waits
from schedulerweb.processes.web import listen_on

# A child that lived this long is restarted at once; one that keeps dying waits longer each time.
STABLE_SECONDS = 10
LONGEST_DELAY_SECONDS = 15
GUARDIAN_SECONDS = 5
WEB_STOPPING_SECONDS = 10


@dataclass
class Child:
    name: str
    arguments: list[str]
    environment: dict[str, str]
    descriptors: tuple[int, ...]
    pulse: Pulse
    process: subprocess.Popen[bytes] | None = None
    start_at: float = 0.0
    quick_deaths: int = 0

    def start_if_due(self) -> None:
        if self.process is None and time.monotonic() >= self.start_at:
            self.start_at = time.monotonic()
            self.pulse.expect_start()
            # In a session of its own, so that Ctrl-C reaches us alone and we decide what it means.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "schedulerweb", *self.arguments],
                stdin=subprocess.PIPE,
                env=self.environment,
                pass_fds=self.descriptors,
                start_new_session=True,
            )

    def reap(self) -> subprocess.Popen[bytes] | None:
        """Its process, if that has just ended."""
        if not (process := self.process) or process.poll() is None:
            return None
        # The engine's guardian is in this session, and ends once it has killed the engine's runs.
        deadline = time.monotonic() + (GUARDIAN_SECONDS if self.name == "engine" else 0)
        while members({process.pid}) and time.monotonic() < deadline:
            time.sleep(0.02)
        kill_sessions({process.pid})
        process.communicate()
        self.quick_deaths = self.quick_deaths + 1 if time.monotonic() - self.start_at < STABLE_SECONDS else 0
        self.process = None
        self.start_at = time.monotonic() + min(2**self.quick_deaths - 1, LONGEST_DELAY_SECONDS)
        return process

    def kill_if_frozen(self) -> None:
        if self.process and self.pulse.has_stopped():
            say(f"The {self.name} does not answer, and is killed.")
            self.pulse.expect_start()
            self.process.kill()

    def send(self, number: int) -> None:
        if self.process:
            self.process.send_signal(number)


def _address_settings(host: str, listener: socket.socket) -> dict[str, str]:
    """Without a BASE_URL, links lead to where we listen."""
    if config.setting("BASE_URL"):
        return {}
    everywhere = host in ("0.0.0.0", "::")
    name = socket.gethostname() if everywhere else f"[{host}]" if ":" in host else host
    settings.BASE_URL = f"http://{name}:{listener.getsockname()[1]}"
    hosts = {f"{config.PREFIX}ALLOWED_HOSTS": "*"} if everywhere and not config.setting("ALLOWED_HOSTS") else {}
    return {f"{config.PREFIX}BASE_URL": settings.BASE_URL} | hosts


class Supervisor:
    def __init__(self, host: str, port: int, slots: int, queues: list[str]) -> None:
        self._lock = hold_data_folder()
        self._listener = listen_on(host, port)
        pulse = Pulse()
        environment = os.environ | _address_settings(host, self._listener) | {SUPERVISED: str(pulse.writer)}
        print(f"Its process id is {os.getpid()}, and its address {settings.BASE_URL}/", file=self._lock, flush=True)
        upgrade_database()
        descriptor = self._listener.fileno()
        self._web = Child("web server", ["web", f"--listener={descriptor}"], environment, (descriptor,), Pulse())
        served = [f"--queue={queue}" for queue in queues]
        self._engine = Child(
            "engine", ["worker", "--beat", f"--slots={slots}", *served], environment, (pulse.writer,), pulse
        )
        self._watchdog = Watchdog()
        self._shutdown = Shutdown()

    def run(self) -> None:
        announced = False
        guard_timed_waits()
        keep_probing(self._listener, self._web.pulse)
        while not self._shutdown.level:
            self._watchdog.keep_running()
            for child in (self._engine, self._web):
                if ended := self._reap(child):
                    say(f"The {child.name} ended with status {ended.returncode}. Starting it again.")
                child.start_if_due()
            announced = announced or self._announce_if_ready()
            self._shutdown.wait(0.25 if announced else 0.05)
        self._shut_down()

    def _reap(self, child: Child) -> subprocess.Popen[bytes] | None:
        child.kill_if_frozen()
        if ended := child.reap():
            try:
                close_runs_of_ended_process(ended.pid)
            except DatabaseError, InterfaceError:
                connection.close()  # The lease will run out instead.
        return ended

    def _announce_if_ready(self) -> bool:
        engine = self._engine.process
        try:
            if not engine or Process.objects.alive().filter(host=socket.gethostname(), pid=engine.pid).count() < 2:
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
        self._watchdog.expects_engine = False
        self._pass_on_request()
        while self._engine.process and not self._reap(self._engine):
            if self._shutdown.wait(0.05):
                self._pass_on_request()
        self._web.send(signal.SIGTERM)
        self._watchdog.stop(patience_seconds=15 if self._shutdown.level < 3 else 2)
        deadline = time.monotonic() + WEB_STOPPING_SECONDS
        while self._web.process and not self._web.reap():
            if time.monotonic() > deadline:
                self._web.send(signal.SIGKILL)
            time.sleep(0.02)
        say("schedulerweb has stopped.")

    def _pass_on_request(self) -> None:
        level = min(self._shutdown.level, 3)
        self._engine.send({1: signal.SIGTERM, 2: signal.SIGQUIT, 3: signal.SIGKILL}[level])
        if level == 2:
            say("\nStopping the runs.")
        with suppress(DatabaseError, InterfaceError):
            if level == 1 and (count := Run.objects.filter(status=Status.RUNNING).exclude(worker_id=None).count()):
                say(f"\nWaiting for {count} run{'s' * (count > 1)} to finish. Press Ctrl-C again to stop them.")
