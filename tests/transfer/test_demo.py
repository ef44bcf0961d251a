"""tests/processes/test_wheel.py shows the demo's batch succeeding."""

import gc

import pytest

from jobs.models import Run
from schedulerweb.cli import demo as commands
from schedulerweb.core.definitions import operations
from schedulerweb.core.models import Definition
from schedulerweb.transfer import demo
from schedulerweb.transfer.applying import Application


@pytest.fixture
def warehouse(settings, tmp_path):
    settings.HOME = tmp_path / 'the "data": ü'
    settings.HOME.mkdir()
    return settings.HOME / "demo" / "warehouse.sqlite3"


def current():
    return {str(each): each for each in Definition.objects.current()}


def test_loading_again_keeps_edits_and_removing_leaves_nothing(admin, warehouse):
    assert demo.load()
    assert current()["DEMO.WAREHOUSE"].spec.database == str(warehouse)
    batch = current()["DEMO.BATCH"]
    operations.update(admin, batch, batch.spec.changed(comments="Mine"))
    operations.drop(admin, current()["DEMO.MONTH_END"])

    assert not demo.load()
    assert current()["DEMO.BATCH"].spec.comments == "Mine"
    assert "DEMO.MONTH_END" not in current()

    demo.remove(admin)
    assert (current(), warehouse.exists(), Run.objects.active().count()) == ({}, False, 0)
    assert demo.load()
    assert "DEMO.MONTH_END" in current()


def test_the_users_own_definitions_and_what_they_use_are_left_alone(admin, warehouse):
    Application(admin, {"": "windows: [{name: demo_maintenance, duration: 3h}]"}).save()
    demo.load()
    Application(admin, {"": "jobs: [{name: demo.mine, action: {sql: SELECT 1}, event_name: GO, enabled: true}]"}).save()

    demo.remove(admin)

    assert current().keys() == {"SYS.DEMO_MAINTENANCE", "DEMO.MINE", "DEMO.WAREHOUSE"}
    assert current()["SYS.DEMO_MAINTENANCE"].revision == 1
    assert current()["DEMO.MINE"].spec.enabled
    assert warehouse.exists()


def test_loading_leaves_garbage_collection_alone_since_up_runs_on_after_it(admin, warehouse, monkeypatch):
    monkeypatch.setattr(gc, "set_threshold", lambda *_: pytest.fail("The threshold was changed."))
    commands.load()
    assert "DEMO.BATCH" in current()
