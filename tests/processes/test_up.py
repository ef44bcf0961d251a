"""`schedulerweb up`, with real processes and signals."""

import os
import signal
import socket
import sqlite3
import stat
import time
from datetime import datetime

import psutil
import psycopg
import pytest

from jobs.models import LEASE
from tests.support.waiting import is_gone, lines_of, wait_for


def gated_job(installation, name="SLOW", **fields):
    """It writes its process id, and goes on until the file `go` appears."""
    script = "echo $$ >> pids; until [ -e go ]; do sleep 0.1; done; echo finished"
    return {
        "name": name,
        "enabled": True,
        "action": {"script": script, "working_folder": str(installation.folder)},
    } | fields


def pids(installation, count=1):
    wait_for(lambda: len(lines_of(installation.folder / "pids")) >= count, "the job to start")
    return [int(line) for line in lines_of(installation.folder / "pids")]


def test_first_start_is_private_and_a_second_or_a_busy_port_gets_a_plain_message(untouched):
    untouched.home.mkdir(mode=0o755)
    with socket.create_server(("127.0.0.1", untouched.port)):
        busy = untouched.cli("up", "--port", untouched.port, status=2)
    assert busy.stderr == f"Port {untouched.port} on 127.0.0.1 is in use. Choose another with --port.\n"
    # Its children inherit the deafness to SIGHUP, and must still end with it.
    untouched.command = ["nohup", *untouched.command]
    up = untouched.up()
    for path in [untouched.home, untouched.home / "secret.key", *untouched.home.glob("*.sqlite3*")]:
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path
    second = untouched.cli("up", "--port", 0, status=2)
    assert second.stderr.count("\n") == 1
    assert all(part in second.stderr for part in ["already running", str(up.pid), untouched.url])

    killed = {name: untouched.child_of(up, name) for name in ("web", "watchdog")}
    for child in killed.values():
        child.kill()
    wait_for(lambda: all(untouched.child_of(up, name) not in (None, old) for name, old in killed.items()), "new ones")
    untouched.wait_until_healthy()

    family = psutil.Process(up.pid).children(recursive=True)
    up.kill()
    wait_for(lambda: all(is_gone(member.pid) for member in family), "the children of a killed `up` to end")


def test_ctrl_c_lets_runs_finish_and_starts_no_more(embedded):
    embedded.apply(jobs=[gated_job(embedded, repeat_interval="FREQ=SECONDLY")])
    up = embedded.up()
    pids(embedded)
    os.killpg(up.pid, signal.SIGINT)
    wait_for(lambda: "Waiting for 1 run to finish" in up.output() and embedded.request("GET", "/healthz")[0] == 503)
    (embedded.folder / "go").touch()
    assert up.wait(60) == 0
    assert [run["status"] for run in embedded.json("runs") if run["actual_start_date"]] == ["SUCCEEDED"]
    assert "Traceback" not in up.output()


def test_a_second_ctrl_c_stops_runs_and_that_is_mailed(embedded, smtp, mailing):
    embedded.set(**mailing)
    embedded.apply(jobs=[gated_job(embedded)])
    up = embedded.up()
    [pid] = pids(embedded)
    os.killpg(up.pid, signal.SIGINT)
    wait_for(lambda: "Press Ctrl-C again" in up.output())
    os.killpg(up.pid, signal.SIGINT)
    assert up.wait(60) == 0
    assert is_gone(pid)
    assert [(run["status"], run["end_reason"]) for run in embedded.json("runs")] == [("STOPPED", "SHUTDOWN")]
    assert smtp.subjects == ["DEFAULT.SLOW was stopped by a shutdown"]


def test_killing_the_engine_in_mid_run(installation, smtp, mailing):
    installation.set(**mailing)
    ticks = installation.folder / "ticks"
    slow = gated_job(installation)
    slow["action"]["script"] = "timeout 600 sleep 600 & echo $! >> pids; " + slow["action"]["script"]
    tick = {"script": f"echo $JOB_SCHEDULED_START >> {ticks}"}
    installation.apply(
        jobs=[slow, {"name": "TICK", "enabled": True, "repeat_interval": "FREQ=SECONDLY", "action": tick}]
    )
    up = installation.up()
    children = pids(installation, 2)
    installation.wait_for_runs("TICK", "SUCCEEDED")

    installation.child_of(up, "engine").kill()

    [run] = installation.wait_for_runs("SLOW", "STOPPED")
    assert all(map(is_gone, children))
    assert (run["end_reason"], "outcome unknown" in run["error"]) == ("LOST", True)
    assert f"{installation.url}/runs/{run['id']}/" in smtp.wait_for("DEFAULT.SLOW was lost").get_content()
    installation.wait_for_runs("TICK", "SUCCEEDED", len(lines_of(ticks)) + 3)
    assert pids(installation) == children
    written = lines_of(ticks)
    assert len(set(written)) == len(written)
    # Every second from the first to the last has a run, or lies in a record of missed ones.
    records = sorted(installation.runs("TICK"), key=lambda run: run["req_start_date"])
    first, last = records[0]["req_start_date"], records[-1]["missed_until"] or records[-1]["req_start_date"]
    seconds = (datetime.fromisoformat(last) - datetime.fromisoformat(first)).total_seconds() + 1
    assert sum(run["missed_count"] or 1 for run in records) == seconds


def test_a_lock_that_outlasts_the_lease_loses_no_healthy_run(installation):
    other = {
        "name": "OTHER",
        "action": {"script": "until [ -e locked ]; do sleep 0.1; done", "working_folder": str(installation.folder)},
    }
    installation.apply(jobs=[gated_job(installation), other | {"enabled": True}])
    installation.up()
    [pid] = pids(installation)
    installation.wait_for_runs("OTHER", "RUNNING")
    if url := installation.environment.get("SCHEDULERWEB_DATABASE_URL"):
        (holder := psycopg.connect(url)).execute("SELECT * FROM jobs_job FOR UPDATE")
    else:
        (holder := sqlite3.connect(installation.home / "schedulerweb.sqlite3", timeout=60)).execute("BEGIN IMMEDIATE")
    (installation.folder / "locked").touch()
    time.sleep(LEASE.total_seconds() + 6)  # The length of the fault, not a wait for something.
    holder.close()
    installation.wait_for_runs("OTHER", "SUCCEEDED")
    installation.wait_until_healthy()
    assert not is_gone(pid)
    (installation.folder / "go").touch()
    installation.wait_for_runs("SLOW", "SUCCEEDED")


def test_200_mb_of_binary_output_succeeds_in_little_memory(embedded):
    script = r"printf 'start\n'; head -c 100000000 /dev/zero; head -c 100000000 /dev/urandom; printf '\n\377end\n'"
    jobs = [{"name": "WARM", "action": {"script": "echo"}}, {"name": "NOISY", "action": {"script": script}}]
    embedded.apply(jobs=jobs)
    engine = embedded.child_of(embedded.up(), "engine")
    embedded.cli("job", "run", "WARM", "--wait")
    memory = [engine.memory_info().rss]
    run = embedded.api("POST", "/jobs/NOISY/run")
    wait_for(
        lambda: memory.append(engine.memory_info().rss) or embedded.api("GET", f"/runs/{run['id']}")["end_date"],
        seconds=180,
    )
    assert embedded.api("GET", f"/runs/{run['id']}")["status"] == "SUCCEEDED"
    assert max(memory) - memory[0] < 50 * 2**20
    text = embedded.api("GET", f"/runs/{run['id']}/log")["text"]
    assert (text[:7], text[-5:], text.count("bytes of output were cut here")) == ("start\n\ufffd", "\ufffdend\n", 1)


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("TIME_ZONE", "Europe/Berln", "Did you mean Europe/Berlin?"),
        ("EMAIL_URL", "mail.example.com:25", "smtp://host:port"),
        ("ONCALL", "ops", "'ops' is not a mail address"),
        ("DATABASE_URL", "mysql://db/x", "must begin with postgresql://"),
    ],
)
def test_a_bad_setting_gets_a_plain_message(untouched, setting, value, message):
    untouched.home.mkdir()
    (untouched.home / "settings.env").write_text(f"\ufeff# Ours\r\nexport SCHEDULERWEB_{setting} = '{value}'\r\n")
    untouched.environment.pop("SCHEDULERWEB_TIME_ZONE")
    stderr = untouched.cli("up", "--port", 0, status=2).stderr
    assert message in stderr
    assert "Traceback" not in stderr
