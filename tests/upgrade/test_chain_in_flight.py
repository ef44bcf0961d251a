"""The upgrade that docs/upgrading.md describes, with real processes."""

import signal
import sys

from tests.support.chains import chain_fields, in_turn
from tests.support.waiting import lines_of, wait_for


def test_an_upgrade_with_a_chain_in_flight_and_the_way_back(embedded):
    lines, this_release = embedded.folder / "lines", embedded.command
    first = f"echo first >> {lines}; until [ -e {embedded.folder}/go ]; do sleep 0.1; done"
    chain = chain_fields({"FIRST": first, "SECOND": f"echo second >> {lines}"}, *in_turn("FIRST", "SECOND"), name="C")
    embedded.apply(chains=[chain], jobs=[{"name": "NIGHT", "action": {"chain": "C"}, "enabled": True}])
    up = embedded.up()
    wait_for(lambda: lines_of(lines))
    drain = embedded.start("drain", "--wait")
    wait_for(lambda: "FIRST" in drain.output())
    embedded.command = next_release = [sys.executable, "-m", "tests.upgrade.next_release"]
    assert "in use by the" in embedded.cli("migrate", status=2).stderr
    assert drain.poll() is None
    (embedded.folder / "go").touch()
    assert drain.wait(60) == 0
    up.send_signal(signal.SIGTERM)
    assert (up.wait(60), lines_of(lines)) == (0, ["first"])

    said = embedded.cli("migrate").stdout
    [backup] = embedded.home.glob("backups/before-upgrade-*")
    assert str(backup) in said
    embedded.command = this_release
    assert "newer schedulerweb" in embedded.cli("up", "--port", 0, status=2).stderr

    embedded.command = next_release
    up = embedded.up()
    assert [each["why"] for each in embedded.json("scheduler", "resume")["runs"]] == ["step SECOND"]
    assert embedded.cli("logs", 1, "--follow").stdout.count("SUCCEEDED") == 2
    up.send_signal(signal.SIGTERM)
    assert (up.wait(60), lines_of(lines)) == (0, ["first", "second"])

    embedded.command = this_release
    embedded.cli("restore", backup, "--replace")
    runs = embedded.json("runs")
    assert [(run["step_name"], run["status"]) for run in runs] == [
        ("SECOND", "STOPPED"),
        ("FIRST", "SUCCEEDED"),
        (None, "STOPPED"),
    ]
