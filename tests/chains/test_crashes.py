"""SIGKILL for the engine under `up`, at random points of many chains."""

import os
import random
import time
from collections import Counter

from tests.support.waiting import lines_of, wait_for

SEED = int(os.environ.get("CRASH_SEED", "4"))
# `up` waits longer after each death, so few kills must each hit many chains.
KILLS, JOBS_PER_CHAIN = 3, 8
STAGES = [["A"], ["B1", "B2", "B3"], ["C"], ["D"], ["E1", "E2"], ["F"]]
STEPS = [step for stage in STAGES for step in stage]


def staged(name, test, action, **others):
    """Each stage starts when all steps of the one before pass the test."""
    conditions = ["TRUE", *(" AND ".join(f"{step} {test}" for step in stage) for stage in STAGES)]
    actions = [*(f"START {', '.join(stage)}" for stage in STAGES), "END"]
    return {
        "name": name,
        "enabled": True,
        "steps": [{"name": step} | others.get(step, {"action": action}) for step in STEPS],
        "rules": [{"condition": when, "action": then} for when, then in zip(conditions, actions, strict=True)],
    }


def test_no_step_runs_twice_and_no_chain_hangs_unreported(installation, smtp, mailing):
    installation.set(**mailing)
    dice, starts = random.Random(SEED), installation.folder / "starts"
    action = {"script": f"echo $JOB_RUN_ID >> {starts}; sleep 0.0$(($JOB_RUN_ID % 5))"}
    chains = [
        staged("GOES_ON", "COMPLETED", action),
        staged("STALLS", "SUCCEEDED", action),
        staged("NESTS", "COMPLETED", action, C={"chain": "GOES_ON"}),
    ]
    jobs = {f"{chain['name']}_{number}": chain["name"] for number in range(JOBS_PER_CHAIN) for chain in chains}
    installation.apply(
        chains=chains, jobs=[{"name": job, "enabled": True, "action": {"chain": chain}} for job, chain in jobs.items()]
    )
    up = installation.start("up", "--port", installation.port, "--slots", 6)

    for share in range(KILLS):
        # One in each part of the steps that are sure to run.
        point = max(int((share + dice.random()) * len(STEPS) * 2 * JOBS_PER_CHAIN / KILLS), len(lines_of(starts)) + 1)
        wait_for(lambda: len(lines_of(starts)) >= point, "steps to start")  # noqa: B023
        time.sleep(dice.uniform(0, 0.02))  # Part of the random point, and no wait.
        (engine := installation.child_of(up, "engine")).kill()
        wait_for(lambda: installation.child_of(up, "engine") not in (None, engine), "a new engine")

    def at_rest(job):
        stalled = installation.api("GET", f"/jobs/{job}")["state"] == "CHAIN_STALLED"
        return (runs := installation.runs(job)) and (stalled or runs[-1]["end_date"]) and runs

    installation.wait_until_healthy()
    histories = {job: wait_for(lambda: at_rest(job), f"{job} to end or stall") for job in jobs}  # noqa: B023
    times_started, lost = Counter(map(int, lines_of(starts))), 0
    assert set(times_started.values()) == {1}
    for job, (*steps, root) in histories.items():
        unlucky = [step for step in steps if step["status"] != "SUCCEEDED"]
        assert all(step["end_reason"] == "LOST" for step in unlucky), job
        if jobs[job] == "STALLS" and unlucky:
            assert not root["end_date"], job
            assert len({step["step_name"] for step in steps}) == len(steps), job
        else:
            assert (root["status"], root["with_errors"]) == ("SUCCEEDED", bool(unlucky)), job
            assert len(steps) == len(STEPS) * (2 if jobs[job] == "NESTS" else 1), job
        # The step that is a chain has no process of its own.
        silent = [step for step in steps if step not in unlucky and step["id"] not in times_started]
        assert len(silent) == (jobs[job] == "NESTS"), job
        if unlucky:
            wait_for(lambda: smtp.has_named(f"DEFAULT.{job}"), f"a mail about {job}", seconds=120)  # noqa: B023
        lost += len(unlucky)
    assert lost, "No kill hit a step."
