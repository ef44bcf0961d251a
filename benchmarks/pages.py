"""Times every page that links lead to, the API's reading routes and commands, empty and full.

Then it starts the full installation, sets it summarising and purging, and measures how late a job starts.
"""

import html
import re
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterator

import httpx

from benchmarks.in_process import with_installation
from benchmarks.stamps import command
from tests.support.installation import Installation
from tests.support.waiting import wait_for

SAMPLES, SLOWEST_SHOWN, PURGED_RUNS = 20, 10, 20_000
# What no link leads to.
FILTERED = [
    *("/jobs/?page=200", "/jobs/?name=job_77", "/jobs/?state=trouble", "/search/?q=job_12", "/runs/?before=1000"),
    *("/runs/?status=FAILED", "/runs/?job=n19.job_5019", "/runs/?job=job_1", "/runs/?error=absent"),
    *("/runs/?until=2020-01-02T00:00", "/api/v1/runs?job=job_5019", "/api/v1/jobs?state=trouble", "/metrics"),
]
# These grow with the installation by design.
WHOLE = re.compile(r"export|\.csv|/static/")
NAMES = {"jobs": "N19.JOB_5019", "chains": "N19.CHAIN_19"}
COMMANDS = [
    *("runs", "runs --status FAILED", "logs 1", "job show N19.JOB_5019", "job why N19.JOB_5019", "job list"),
    *("job disable N19.JOB_5019", "job enable N19.JOB_5019", "chain check N19.CHAIN_19", "chain list", "forecast"),
    *("slowing", "incident list", "processes", "audit", "on-call show", "export", "runs --csv --limit 100000"),
]


def _log_in(installation: Installation, name: str) -> httpx.Client:
    from django.test import Client

    from schedulerweb.core.access import SCHEDULER
    from schedulerweb.core.accounts import namespaces, tokens
    from schedulerweb.core.models import Role, User

    user = User.objects.create(username=name, is_superuser=name == "admin")
    if name == "viewer":
        namespaces.set_role(SCHEDULER, user, "N19", Role.VIEWER)
    token = tokens.create_token(SCHEDULER, user, "benchmark", Role.ADMIN if name == "admin" else Role.VIEWER)
    (visitor := Client()).force_login(user, "django.contrib.auth.backends.ModelBackend")
    cookies = {name: cookie.value for name, cookie in visitor.cookies.items()}
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=installation.url, cookies=cookies, headers=headers, trust_env=False, timeout=60)


def _paths(client: httpx.Client) -> Iterator[str]:
    """One for each view that answers."""
    from schedulerweb.api import description

    routes = (path for path, methods in description()["paths"].items() if "get" in methods)
    of_api = (re.sub(r"{\w+}", "20", path.replace("{name}", NAMES.get(path.split("/")[3], "x"))) for path in routes)
    waiting, seen = deque(["/", *of_api, *FILTERED]), set()
    while waiting:
        path = waiting.popleft()
        shape = path if path in FILTERED else re.sub(r"\d+|\?.*", "", path)
        if shape in seen or WHOLE.search(path):
            continue
        seen.add(shape)
        if (response := client.get(path)).is_server_error:
            raise RuntimeError(f"{path} answered {response.status_code}")
        if response.is_success:
            yield path
            links = re.findall(rb'(?:href|hx-get)="(/[^"#]*)', response.content)
            waiting += (html.unescape(link.decode()) for link in links)


def _milliseconds(action: Callable[[], object], samples: int) -> list[float]:
    times = []
    for _ in range(samples):
        began = time.perf_counter()
        action()
        times.append((time.perf_counter() - began) * 1000)
    return times


def _p95(values: list[float]) -> float:
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def _report(title: str, figures: dict[str, float]) -> None:
    print(f"\n{title}: {len(figures)} timed, median {statistics.median(figures.values()):.0f} ms. The slowest:")
    for name in sorted(figures, key=figures.__getitem__, reverse=True)[:SLOWEST_SHOWN]:
        print(f"  {figures[name]:6.0f}  {name}", flush=True)


def time_pages(title: str, client: httpx.Client) -> None:
    figures = {path: _p95(_milliseconds(lambda path=path: client.get(path), SAMPLES)) for path in _paths(client)}
    _report(f"{title}, p95", figures)


def time_commands(title: str, installation: Installation, commands: list[str]) -> None:
    _report(title, {each: _milliseconds(lambda each=each: installation.cli(*each.split()), 1)[0] for each in commands})


def time_starts_under_load(installation: Installation, client: httpx.Client) -> None:
    from jobs.models import Run

    file, before = installation.folder / "stamps", Run.objects.count()
    installation.up()
    tick = {"name": "TICK", "action": {"script": command(file)}, "repeat_interval": "FREQ=SECONDLY", "enabled": True}
    installation.apply(jobs=[tick])
    # The dispatcher would come to purging only after many minutes of summarising.
    installation.start("retention", "purge")
    while Run.objects.count() > before - PURGED_RUNS:
        client.get("/dashboard/hours/")
        time.sleep(1)
    lags = [float(stamp) % 1 * 1000 for stamp in file.read_text().split()]
    print(
        f"\nStart lag while the history is summarised and {PURGED_RUNS:,} runs are purged, ms, of {len(lags)} starts:"
    )
    print(f"  median {statistics.median(lags):.0f}, p95 {_p95(lags):.0f}, worst {max(lags):.0f}")
    print(
        f"  due times on record as missed: {Run.objects.filter(job__definition__name='TICK', status='MISSED').count()}"
    )


def measure(installation: Installation) -> None:
    from benchmarks.filling import fill

    web = installation.start("web", "--port", installation.port)
    wait_for(lambda: installation.request("GET", "/login/")[0] == 200, "the web server")
    time_pages("Empty, as an admin", admin := _log_in(installation, "admin"))
    time_commands("Empty, commands", installation, [each for each in COMMANDS if not re.search(r"\d", each)])
    fill()
    time_pages("Full, as an admin", admin)
    time_pages("Full, as a viewer of one namespace", _log_in(installation, "viewer"))
    time_commands("Full, commands", installation, COMMANDS)
    web.terminate()
    web.wait()
    time_starts_under_load(installation, admin)


with_installation(measure, __doc__)
