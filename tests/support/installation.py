"""An installation in a folder of its own, driven from outside as its users drive it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.forked import Forked
from tests.support.servers import free_port
from tests.support.waiting import wait_for

ONCALL = "oncall@example.com"
PASSWORD = "correct horse battery"
CHECKOUT = Path(__file__).parents[2]
USUAL_COMMAND = [sys.executable, "-m", "schedulerweb"]


class Installation:
    def __init__(self, folder, command=None, *, forks=False, **settings):
        """With `forks`, processes skip their imports, unless they have a command or an environment of their own."""
        self.folder, self.home, self.port = folder, folder / "home", free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command, self.forks = command or USUAL_COMMAND, forks
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("DJANGO_")}
        self.environment |= {} if command else {"PYTHONPATH": str(CHECKOUT)}
        self.set(HOME=str(self.home), **settings)
        self.processes, self._token = [], None

    def set(self, **settings):
        self.environment |= {f"SCHEDULERWEB_{name}": value for name, value in settings.items()}

    def _launch(self, arguments, streams, added):
        arguments = list(map(str, arguments))
        if self.forks and self.command == USUAL_COMMAND and not added:
            return Forked(arguments, self.environment, self.folder, streams)
        with streams[0].open() as stdin, streams[1].open("a") as stdout, streams[2].open("a") as stderr:
            options = {"stdin": stdin, "stdout": stdout, "stderr": stderr, "start_new_session": True}
            return subprocess.Popen(
                [*self.command, *arguments], env=self.environment | added, cwd=self.folder, **options
            )

    def cli(self, *arguments, status=0, input=""):
        with tempfile.TemporaryDirectory() as folder:
            streams = [Path(folder, name) for name in ("in", "out", "error")]
            for stream, text in zip(streams, (input, "", ""), strict=True):
                stream.write_text(text)
            process = self._launch(arguments, streams, {})
            try:
                result = subprocess.CompletedProcess(arguments, process.wait(), *map(Path.read_text, streams[1:]))
            finally:
                process.kill()
        assert result.returncode == status, f"{arguments} gave {result.returncode}:\n{result.stdout}{result.stderr}"
        return result

    def json(self, *arguments):
        return json.loads(self.cli(*arguments, "--json").stdout)

    def apply(self, **lists):
        """Such as apply(jobs=[{...}]). JSON is YAML."""
        return self.cli("apply", "-", input=json.dumps(lists))

    def start(self, *arguments, environment=None):
        (log := self.folder / f"{arguments[0]}-{len(self.processes)}.log").write_text("")
        process = self._launch(arguments, [Path(os.devnull), log, log], environment or {})
        process.output = log.read_text
        self.processes.append(process)
        return process

    def up(self, *options):
        process = self.start("up", "--port", self.port, *options)
        wait_for(lambda: "Press Ctrl-C" in process.output() or process.poll() is not None, "up")
        assert process.poll() is None, process.output()
        self.wait_until_healthy()
        return process

    def start_separately(self, workers=1, dispatchers=1, slots=8, queues=()):
        """As in production. Returns the workers."""
        self.set(BASE_URL=self.url)
        for arguments in [("web", "--port", self.port), ("watchdog",), *[("beat",)] * dispatchers]:
            self.start(*arguments)
        started = [self.start("worker", "--slots", slots) for _ in range(workers)]
        started += [self.start("worker", "--slots", slots, "--queue", queue) for queue in queues]
        self.wait_until_healthy()
        return started

    def wait_until_healthy(self):
        wait_for(lambda: self.request("GET", "/healthz")[0] == 200, "/healthz")

    def request(self, method, path, body=None, headers=None):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, headers or {}, method=method)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
                return response.status, response.read()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read()
        except OSError:
            return None, b""

    def create_admin(self):
        """Unless there is one."""
        if not self._token:
            self.cli("user", "create", "admin", "--admin", input=PASSWORD)
            self._token = self.cli("user", "token", "admin", "--role", "admin").stdout.strip()

    def copy_home_of(self, model):
        shutil.copytree(model.home, self.home)
        self._token = model._token

    def api(self, method, path, body=None):
        """Much quicker than the CLI, for polling."""
        self.create_admin()
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        status, answer = self.request(method, f"/api/v1{path}", body, headers)
        assert status and status < 300, f"{method} {path} gave {status}: {answer}"
        return json.loads(answer)

    def runs(self, job, status=""):
        """Newest first."""
        return self.api("GET", f"/runs?limit=1000&job={job}" + f"&status={status}" * bool(status))

    def wait_for_runs(self, job, status, count=1):
        return wait_for(lambda: len(runs := self.runs(job, status)) >= count and runs, f"{count} {status} of {job}")

    def setup_link(self, up):
        return re.search(r"http\S+/setup/\S+", up.output())[0]

    def child_of(self, up, name):
        """`up`'s engine, watchdog or web server, by the title that `ps` shows."""
        title = "gunicorn: master" if name == "web" else name
        for child in psutil.Process(up.pid).children():
            with suppress(psutil.NoSuchProcess):
                if " ".join(child.cmdline()).startswith(title):
                    return child
        return None

    def kill_all(self):
        for process in self.processes:
            if process.poll() is None:
                family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
                process.send_signal(signal.SIGCONT)
                for member in family:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
                process.wait()

    def shut_down(self):
        self.kill_all()
        for process in self.processes:
            print(f"--- {process.args}\n{process.output()}")


@pytest.fixture
def untouched(tmp_path):
    """With no data folder yet, and with processes that start as a user's do."""
    yield (installation := Installation(tmp_path))
    installation.shut_down()


# Migrating and making the admin take seconds, so that is done once, and each test gets a copy.
@pytest.fixture(scope="session")
def embedded_model(tmp_path_factory, bare_tables):
    model = Installation(tmp_path_factory.mktemp("model"), forks=True)
    model.home.mkdir()
    shutil.copy(bare_tables, model.home)
    model.create_admin()
    return model


@pytest.fixture(scope="session")
def production_model(tmp_path_factory, postgres):
    database = postgres.new_database()
    model = Installation(tmp_path_factory.mktemp("model"), forks=True, DATABASE_URL=postgres.url(database))
    model.cli("migrate")
    model.create_admin()
    return model, database


@pytest.fixture
def embedded(tmp_path, embedded_model):
    installation = Installation(tmp_path, forks=True)
    installation.copy_home_of(embedded_model)
    yield installation
    installation.shut_down()


@pytest.fixture
def production(tmp_path, postgres, redis, production_model):
    model, database = production_model
    installation = Installation(
        tmp_path, forks=True, DATABASE_URL=postgres.url(postgres.new_database(database)), BROKER_URL=redis.url
    )
    installation.copy_home_of(model)
    yield installation
    installation.shut_down()


@pytest.fixture(params=["embedded", "production"])
def installation(request):
    """Both ways to run."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def mailing(smtp):
    """The settings that make an installation mail its alerts to `smtp`."""
    return {"EMAIL_URL": smtp.url, "ONCALL": ONCALL}
