from concurrent.futures import ThreadPoolExecutor

from tests.support.waiting import lines_of, wait_for

ROUNDS, EACH = 3, 12


def test_each_event_fires_once_while_two_dispatchers_are_killed(production, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()

    def job(name, variable, **fields):
        return {"name": name, "enabled": True, "action": {"script": f"echo ${variable} >> {tmp_path}/{name}"}} | fields

    production.apply(
        file_watchers=[{"name": "inbox", "directory_path": str(inbox), "steady_state_duration": "0.01s"}],
        jobs=[
            job("posted", "EVENT_DATA_N", event_name="go"),
            job("filed", "EVENT_DATA_ACTUAL_FILE_NAME", schedule_name="inbox", parallel_instances=True),
            job("after", "EVENT_DATA_LOG_ID", event_job="filed"),
        ],
    )
    production.start_separately(dispatchers=2)

    def post(number):
        production.api("POST", "/events", {"name": "go", "key": str(number), "payload": {"n": number}})

    for first in range(0, ROUNDS * EACH, EACH):
        for number in range(first, first + EACH):
            (inbox / str(number)).touch()
            with ThreadPoolExecutor(2) as twice:
                list(twice.map(post, [number, number]))
        wait_for(lambda first=first: len(production.runs("filed")) > first, "this round's first file")
        if first + EACH < ROUNDS * EACH:
            for process in [each for each in production.processes if "beat" in each.args]:
                process.kill()
                process.wait()
            production.start("beat"), production.start("beat")

    numbers = [str(number) for number in range(ROUNDS * EACH)]
    for name in ("filed", "posted", "after"):
        production.wait_for_runs(name, "SUCCEEDED", len(numbers))
    assert lines_of(tmp_path / "posted") == numbers
    assert sorted(lines_of(tmp_path / "filed"), key=int) == numbers
    assert sorted(map(int, lines_of(tmp_path / "after"))) == sorted(run["id"] for run in production.runs("filed"))
    events = production.api("GET", "/events?limit=1000")
    assert [listener["outcome"] for event in events for listener in event["listeners"]] == ["STARTED"] * 3 * len(
        numbers
    )
    assert not any("Traceback" in process.output() for process in production.processes)
