"""One trial: start the workload, strike at seeded moments, let it recover, and check."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tests.faults import checker
from tests.faults.faults import faults_of
from tests.faults.workload import Workload
from tests.support.waiting import lines_of, wait_for

RECOVERY_SECONDS = 120


@dataclass
class Report:
    faults: Counter
    records: list
    mails: int
    seconds_to_resume: float
    breaches: list[str]


class Striker:
    """The seed fixes the order of the faults and the pauses. One whose target is taken waits for it."""

    def __init__(self, seed):
        self.random, self.struck = random.Random(seed), Counter()
        self._threads, self._busy, self._all = ThreadPoolExecutor(32), {}, []

    def strike(self, fault, mean_pause):
        time.sleep(self.random.expovariate(1 / mean_pause))
        earlier = [self._busy[target] for target in fault.targets if target in self._busy]

        def when_free():
            for each in earlier:
                each.result()
            print(f"{time.strftime('%X')} {fault.kind} ({', '.join(fault.targets)})", flush=True)
            fault.strike()

        self._all.append(future := self._threads.submit(when_free))
        self._busy |= dict.fromkeys(fault.targets, future)
        self.struck[fault.kind] += 1

    def wait(self):
        for future in self._all:
            future.result()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """A fault that outlived the trial would start services that nobody ends."""
        self._threads.shutdown(cancel_futures=True)


def _long_runs(workload):
    return sum(line.job.startswith("LONG") for line in workload.lines())


def each_kind_once(site, workload, striker):
    faults = faults_of(site)
    striker.random.shuffle(faults)
    workload.add_limits()
    # At a seeded moment a kill may meet no run. So these come first, when one that takes seconds has just begun.
    kills = [fault for fault in faults if fault.kind in ("worker killed", "engine killed")]
    earlier = _long_runs(workload)
    wait_for(lambda: _long_runs(workload) > earlier, "a long run to begin")
    for fault in kills:
        striker.strike(fault, mean_pause=0.001)
    for fault in {fault.kind: fault for fault in faults if fault not in kills}.values():
        striker.strike(fault, mean_pause=0.7)


def until(site, workload, striker, *, runs, faults, mean_pause):
    kinds = faults_of(site)
    while (number := striker.struck.total()) < faults or len(lines_of(workload.ledger)) < runs:
        if number == faults // 2:
            striker.wait()
            site.installation.wait_until_healthy()
            workload.add_limits()
        striker.strike(*striker.random.choices(kinds, [each.weight for each in kinds]), mean_pause)


def _breaches_that_last(check):
    """Mail, and the end of a process, may take a moment."""
    deadline = time.monotonic() + RECOVERY_SECONDS
    while (breaches := list(check())) and time.monotonic() < deadline:
        time.sleep(1)
    return breaches


def _not_resumed(workload, since):
    resumed = {line.job for line in workload.lines() if since < line.due <= time.time()}
    return (f"did not resume: {job}" for job in workload.periods.keys() - resumed)


def run_trial(site, quick_jobs, strike, seed):
    workload = Workload(site, quick_jobs)
    workload.define()
    site.start()
    wait_for(lambda: len(lines_of(workload.ledger)) > quick_jobs, "the first runs")
    with Striker(seed) as striker:
        strike(site, workload, striker)
        striker.wait()

    healed_at = time.time()
    breaches = _breaches_that_last(lambda: _not_resumed(workload, healed_at))
    seconds_to_resume = time.time() - healed_at
    breaches += [f"ended by itself: {name}" for name in site.ended_by_themselves()]
    breaches += _breaches_that_last(lambda: checker.every_lost_run_alerted(site, checker.history(site)))
    site.shut_down_engine()

    lines, records = workload.lines(), checker.history(site)
    last_dues = {line.job: line.due for line in sorted(lines, key=lambda line: line.due) if line.due <= time.time()}
    breaches += [
        *checker.nothing_ran_twice(lines),
        *checker.no_limit_was_exceeded(lines),
        *checker.history_is_true(lines, records),
        *checker.every_due_time_is_accounted_for(records, workload.periods, last_dues),
        *checker.no_process_is_left(workload.ledger),
    ]
    return Report(striker.struck, records, len(site.mail.messages), seconds_to_resume, breaches)
