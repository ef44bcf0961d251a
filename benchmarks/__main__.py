"""Runs the workloads on every contender in turn, and prints each median with its ratio to the peer and the floor."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks import contenders
from benchmarks.contenders import Peer, Servers
from benchmarks.workloads import WORKLOADS
from tests.support.installation import CHECKOUT
from tests.support.servers import Postgres, Redis

OURS = {"embedded": contenders.Embedded, "production": contenders.Production}
BASES = {
    "floor": contenders.Floor,
    "beat": contenders.CeleryBeat,
    "canvas": contenders.CeleryCanvas,
    "apscheduler": contenders.ApScheduler,
    "dbos": contenders.Dbos,
}
CONTENDERS = BASES | OURS
_SCHEDULERS, _CHAINS = ("floor", "beat", "apscheduler", "dbos", *OURS), ("floor", "canvas", "dbos", *OURS)
ENTRANTS = {
    **dict.fromkeys(["burst", "lag"], _SCHEDULERS),
    **dict.fromkeys(["hop", "long-hop", "fan"], _CHAINS),
    "idle": ("beat", "apscheduler", "dbos", "embedded"),
    **dict.fromkeys(["run-now", "overload"], tuple(OURS)),
}
# Contenders take turns, so that a slow spell of the machine falls on all. A burst is over in seconds, and varies most.
ROUNDS = {"burst": 7, "overload": 3, "hop": 3, "long-hop": 3, "fan": 3}
# These have no peer, or start none. Each is a program of its own, here with its arguments.
PROGRAMS = {
    "quick-answers": [["benchmarks.quick_answers"]],
    "editor": [["benchmarks.editor"]],
    "growth": [["benchmarks.growth"]],
    "transfer": [["benchmarks.transfer"]],
    "pages": [["benchmarks.pages"], ["benchmarks.pages", "--postgres"]],
    "everything": [["benchmarks.everything"], ["benchmarks.everything", "--postgres"]],
}


def peer_python() -> str:
    """Peers get an environment of their own."""
    python = CHECKOUT / ".venv-peers" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    requirements = Path(__file__).parent / "peers" / "requirements.txt"
    subprocess.run([python, "-m", "pip", "install", "-qqq", "-r", requirements], check=True)
    return str(python)


def measure(workload: str, name: str, postgres: Postgres, idle_jobs: int) -> dict[str, float]:
    redis = Redis()
    with tempfile.TemporaryDirectory() as folder:
        contender = CONTENDERS[name](Path(folder), Servers(postgres, redis))
        try:
            return WORKLOADS[workload](contender, idle_jobs)
        finally:
            contender.stop()
            redis.stop()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS | PROGRAMS, default=list(WORKLOADS | PROGRAMS))
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--rounds", type=int, help="of each workload of the engine")
    parser.add_argument("--idle-jobs", type=int, default=10_000, help="defined in a peer while its lag is measured")
    options = parser.parse_args()
    if set(options.contenders) - {"floor", *OURS}:
        Peer.python = peer_python()
    figures: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    postgres = Postgres(durable=True)
    try:
        for workload in (each for each in options.workloads if each in WORKLOADS):
            names = [name for name in options.contenders if name in ENTRANTS[workload]]
            for name in names * (options.rounds or ROUNDS.get(workload, 1)):
                for figure, value in measure(workload, name, postgres, options.idle_jobs).items():
                    figures[figure][name].append(value)
                    print(f"{name}: {figure}: {value:.2f}", file=sys.stderr)
    finally:
        postgres.remove()
    for figure, by_name in figures.items():
        print(f"\n{figure}")
        medians = {name: statistics.median(values) for name, values in by_name.items()}
        bases = [name for name in BASES if medians.get(name)]
        for name, values in by_name.items():
            ratios = " ".join(f"{medians[name] / medians[base]:6.2f} x {base}" for base in bases)
            spread = f"({min(values):.1f} to {max(values):.1f})" if len(values) > 1 else ""
            print(f"  {name:20}{medians[name]:9.2f} {ratios} {spread}")
    for arguments in (each for workload in options.workloads for each in PROGRAMS.get(workload, [])):
        print("", *arguments, sep="\n", flush=True)
        subprocess.run([sys.executable, "-m", *arguments], check=True)


main()
