"""Times import, apply and export through the command line, at two sizes: python -m benchmarks.transfer"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET_JOBS, TARGET_SECONDS = 5000, 10
_CREATE = """BEGIN
  DBMS_SCHEDULER.CREATE_JOB(job_name => '"S{schema}"."JOB_{number}"', job_type => 'PLSQL_BLOCK',
    job_action => 'BEGIN load_part({number}); END;',
    start_date => TO_TIMESTAMP_TZ('2024/03/05 {hour}:{minute}:00 Europe/Berlin', 'yyyy/mm/dd hh24:mi:ss tzr'),
    repeat_interval => 'FREQ=MONTHLY;BYMONTHDAY={day};BYHOUR={hour};BYMINUTE={minute}', comments => 'Part {number}');
  DBMS_SCHEDULER.SET_ATTRIBUTE('"S{schema}"."JOB_{number}"', 'max_failures', 3);
  DBMS_SCHEDULER.ENABLE('"S{schema}"."JOB_{number}"');
END;
/
"""
# As Toad writes them: a program for each job, and a call for each attribute.
_WORDY = """BEGIN
  SYS.DBMS_SCHEDULER.CREATE_PROGRAM(program_name => 'S{schema}.LOAD_{number}', program_type => 'STORED_PROCEDURE',
    program_action => 'etl.load_{number}', number_of_arguments => 0, enabled => TRUE, comments => NULL);
  SYS.DBMS_SCHEDULER.CREATE_JOB(job_name => 'S{schema}.JOB_{number}', program_name => 'S{schema}.LOAD_{number}',
    start_date => TO_TIMESTAMP_TZ('2024/03/05 {hour}:{minute}:00.000000 +01:00', 'yyyy/mm/dd hh24:mi:ss.ff tzr'),
    repeat_interval => 'FREQ=MONTHLY;BYMONTHDAY={day}', end_date => NULL, job_class => 'DEFAULT_JOB_CLASS');
  SYS.DBMS_SCHEDULER.SET_ATTRIBUTE(name => 'S{schema}.JOB_{number}', attribute => 'RESTARTABLE', value => FALSE);
  SYS.DBMS_SCHEDULER.SET_ATTRIBUTE_NULL(name => 'S{schema}.JOB_{number}', attribute => 'MAX_FAILURES');
  SYS.DBMS_SCHEDULER.SET_ATTRIBUTE_NULL(name => 'S{schema}.JOB_{number}', attribute => 'MAX_RUNS');
  SYS.DBMS_SCHEDULER.SET_ATTRIBUTE(name => 'S{schema}.JOB_{number}', attribute => 'JOB_PRIORITY', value => 3);
  SYS.DBMS_SCHEDULER.SET_ATTRIBUTE(name => 'S{schema}.JOB_{number}', attribute => 'AUTO_DROP', value => FALSE);
  SYS.DBMS_SCHEDULER.ENABLE(name => 'S{schema}.JOB_{number}');
END;
/
"""
_YAML = """- name: s{schema}.job_{number}
  repeat_interval: FREQ=MONTHLY;BYMONTHDAY={day};BYHOUR={hour};BYMINUTE={minute}
  enabled: true
  action:
    script: /opt/load --part {number}
"""
# From a name to the command, what its file begins with, and the text of one job. No two jobs share a schedule.
WORKLOADS = {
    "YAML": (["apply"], "jobs:\n", _YAML),
    "crontab": (["import", "--enable"], "", "{minute} {hour} {day} * * /opt/load --part {number}\n"),
    "Oracle": (["import", "--enable", "--connection", "db"], "", _CREATE),
    "Toad": (["import", "--enable", "--connection", "db"], "", _WORDY),
}


def _timed(home: str, *arguments: str) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    command = [sys.executable, "-m", "schedulerweb", *arguments]
    subprocess.run(command, env=os.environ | {"SCHEDULERWEB_HOME": home}, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def text_of(workload: str, jobs: int) -> str:
    _, head, each = WORKLOADS[workload]
    return head + "".join(
        each.format(number=n, schema=n % 20, minute=n % 60, hour=n // 60 % 24, day=n // 1440 % 28 + 1)
        for n in range(jobs)
    )


def measure(workload: str, jobs: int) -> dict[str, tuple[float, float]]:
    with tempfile.TemporaryDirectory() as home:
        (file := Path(home, "jobs")).write_text(text_of(workload, jobs))
        _timed(home, "connection", "create", "db", "--dialect", "postgresql", "--host", "localhost")
        command = [*WORKLOADS[workload][0], str(file)]
        return {"first": _timed(home, *command), "again": _timed(home, *command), "export": _timed(home, "export")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    print(f"The target is {TARGET_SECONDS} s for {TARGET_JOBS:,} jobs. Growth is CPU for twice as many; 2 is linear.")
    print(f"{'':18}{'clock, s':>10}{'CPU, s':>10}{'growth':>10}")
    for workload in parser.parse_args().workloads:
        double = measure(workload, 2 * TARGET_JOBS)
        for step, (clock, cpu) in measure(workload, TARGET_JOBS).items():
            print(f"{f'{workload}, {step}':18}{clock:10.1f}{cpu:10.1f}{double[step][1] / cpu:10.2f}", flush=True)


if __name__ == "__main__":
    main()
