from tests.faults.site import Site
from tests.support.waiting import wait_for


def test_timeouts_and_restarts_do_not_wait_for_a_clock_that_was_set_back(tmp_path):
    site = Site(tmp_path, production=False)
    try:
        script = f"touch {tmp_path}/started; sleep 9999"
        site.installation.apply(jobs=[{"name": "HANGS", "action": {"script": script}, "timeout": "2s"}])
        site.start()
        site.installation.cli("job", "run", "HANGS")
        wait_for((tmp_path / "started").exists, "the run to start")
        site.clocks.step("up", -3600)
        wait_for(lambda: site.query("SELECT id FROM jobs_run WHERE end_reason = 'TIMEOUT'"), "the timeout")
        site.descendant("up", "engine [").kill()
        wait_for(lambda: "Starting it again" in site.services["up"].output(), "the engine's restart")
    finally:
        site.remove()
