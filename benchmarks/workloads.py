"""Each workload takes a contender that has not started, and gives figures by name."""

import statistics
import time

from benchmarks.contenders import Contender, Embedded, Task
from benchmarks.stamps import burst_rate, command, median_lag_ms, wait_for_stamps

BURST_JOBS, OVERLOAD_JOBS = 1000, 500
LAG_SAMPLES = 15
# Time to define the jobs and to start, so that none is due before its scheduler has settled.
LEAD_SECONDS = 14
FAR_AHEAD = 200 * 86400


def _start_before(contender: Contender, due: int) -> None:
    contender.start()
    if time.time() > due - 1:
        raise RuntimeError("The scheduler was not ready in time. Is the machine busy?")


def burst(contender: Contender, _: int) -> dict[str, float]:
    file, due = contender.folder / "stamps", int(time.time()) + LEAD_SECONDS
    contender.define("burst", [Task(command(file), due)] * BURST_JOBS)
    _start_before(contender, due)
    return {"Burst, runs/s": burst_rate(wait_for_stamps(file, BURST_JOBS), due)}


def overload(contender: Contender, _: int) -> dict[str, float]:
    """More jobs are due each second than can be run, so all keep missing runs, and the watchdog hears of each."""
    assert isinstance(contender, Embedded)
    file = contender.folder / "stamps"
    job = {"action": {"script": command(file)}, "repeat_interval": "FREQ=SECONDLY", "enabled": True}
    contender.installation.apply(jobs=[job | {"name": f"BUSY_{number}"} for number in range(OVERLOAD_JOBS)])
    contender.start()
    stamps = wait_for_stamps(file, 5 * OVERLOAD_JOBS)[OVERLOAD_JOBS:]
    return {"Overload, runs/s": len(stamps) / (stamps[-1] - stamps[0])}


def lag(contender: Contender, idle_jobs: int) -> dict[str, float]:
    file, now = contender.folder / "stamps", int(time.time())
    # The target sets us ten times the peers' load.
    idle_jobs *= 10 if isinstance(contender, Embedded) else 1
    contender.define("idle", [Task("true", now + FAR_AHEAD + number) for number in range(idle_jobs)])
    first = int(time.time()) + LEAD_SECONDS
    contender.define("lag", [Task(command(file), first + number) for number in range(LAG_SAMPLES)])
    _start_before(contender, first)
    return {"Start lag, median ms": median_lag_ms(wait_for_stamps(file, LAG_SAMPLES), first)}


def run_now(contender: Contender, _: int) -> dict[str, float]:
    """From sending the API's request."""
    assert isinstance(contender, Embedded)
    file, lags = contender.folder / "stamps", []
    contender.installation.apply(jobs=[{"name": "NOW", "action": {"script": command(file)}}])
    contender.start()
    contender.installation.create_admin()
    for _ in range(LAG_SAMPLES):
        asked_at = time.time()
        contender.installation.api("POST", "/jobs/NOW/run")
        lags.append(wait_for_stamps(file, 1)[0] - asked_at)
        file.unlink()
        time.sleep(0.2)
    return {"Run now, median ms": statistics.median(lags) * 1000}


def idle(contender: Contender, _: int) -> dict[str, float]:
    contender.define("idle", [Task("true", int(time.time()) + FAR_AHEAD)])
    contender.start()
    time.sleep(LEAD_SECONDS)
    if not (processes := contender.processes()):
        return {}
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(seconds := 20)
    used = sum(sum(process.cpu_times()[:2]) for process in processes) - before
    memory = sum(process.memory_full_info().pss for process in processes)
    return {"Idle memory, MiB (PSS)": memory / 2**20, "Idle CPU, % of a core": used / seconds * 100}


def _chain_ms(contender: Contender, widths: list[int], runs: int) -> float:
    """From the first step's stamp to the last one's: the median of some runs in the same processes."""
    file, spans = contender.folder / "stamps", []
    contender.define_chain([[command(file)] * width for width in widths])
    contender.start()
    for _ in range(runs):
        contender.start_chain()
        stamps = wait_for_stamps(file, sum(widths))
        spans.append(stamps[-1] - stamps[0])
        file.unlink()
    return statistics.median(spans) * 1000


def hop(contender: Contender, _: int) -> dict[str, float]:
    return {"Hop in a 100-step chain, ms": _chain_ms(contender, [1] * 100, runs=5) / 99}


def long_hop(contender: Contender, _: int) -> dict[str, float]:
    return {
        "Hop in a 1,000-step chain, ms": _chain_ms(
            contender, [1] * 1000, runs=3 if isinstance(contender, Embedded) else 1
        )
        / 999
    }


def fan(contender: Contender, _: int) -> dict[str, float]:
    return {"1→100→1 chain, ms": _chain_ms(contender, [1, 100, 1], runs=5)}


WORKLOADS = {
    "burst": burst,
    "overload": overload,
    "lag": lag,
    "run-now": run_now,
    "idle": idle,
    "hop": hop,
    "long-hop": long_hop,
    "fan": fan,
}
