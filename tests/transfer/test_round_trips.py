"""What is exported comes back the same, on an installation that has nothing yet and on the one that it left."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.models import Job
from schedulerweb.core.definitions import plans
from schedulerweb.core.definitions.kinds import KINDS
from schedulerweb.core.models import Definition
from schedulerweb.transfer.exporting import export
from tests.support.defining import ADMIN, define, make_job
from tests.support.importing import actions, apply_text, import_text

pytestmark = pytest.mark.usefixtures("clock")

TRAPS = ["22:30", "0101", "no", "ON", "null", "~", "it's", "&x", "a: b #c", "! x", "q'[", "--", "/*", "<<", "1e3", "é€"]
WORD = st.sampled_from(TRAPS) | st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6)
TEXT = st.lists(WORD | st.sampled_from([" ", "\n", "\n/\n", "\t", "\n\n"]), min_size=1, max_size=5).map(
    lambda parts: f"x{''.join(parts)};"
)
# A block is refused if it leaves a quote or a comment open.
BLOCK = TEXT.map(lambda text: f"say('{text.replace("'", "''")}');")
DURATION = st.sampled_from(["90s", "2h30m", "3d"])
WHEN = st.fixed_dictionaries(
    {
        "repeat_interval": st.sampled_from(["FREQ=DAILY;BYHOUR=2", "freq=weekly; byday=mon,fri", "FREQ=MINUTELY"]),
        "time_zone": st.sampled_from(["UTC", "Europe/Berlin", "America/St_Johns", "+05:30"]),
        "start_date": st.sampled_from(["2019-06-30 23:59:59", "2032-01-01 00:00"]),
    },
    optional={"end_date": st.just("2040-02-29 12:00")},
)


def some(always=None, /, **optional):
    fixed = {
        name: each if isinstance(each, st.SearchStrategy) else st.just(each) for name, each in (always or {}).items()
    }
    return st.fixed_dictionaries(fixed, optional={"comments": TEXT} | optional if "name" in fixed else optional)


@st.composite
def oracle_worlds(draw):
    """Every kind and field that Oracle has a word for. Each entry is a kind and its data."""
    at = {"namespace": draw(st.sampled_from(["DEFAULT", "SALES", "NIGHT SHIFT"]))}
    flag, arguments = st.booleans(), st.lists(WORD, max_size=2)
    direct = st.one_of(
        some({"block": BLOCK}, nls_env=st.just({"NLS_DATE_FORMAT": "DD.MM.YYYY"})),
        some({"procedure": "etl.load"}, arguments=arguments),
        some({"path": "/opt/run"}, arguments=arguments),
        some({"script": TEXT}, arguments=arguments),
        some({"sql": "SELECT '&' FROM dual\n/\nCOMMIT;"}),
    )
    action = direct | st.one_of(
        some({"program": "P", "values": some({"DAY": WORD})}),
        some({"chain": "C"}),
    )
    program = {"name": "P", "action": {"procedure": "p"}}
    program["arguments"] = [
        {"name": "DAY"},
        {"name": "N", "type": "NUMBER", "default": "1.5"},
        {"metadata": "job_name"},
    ][: draw(st.integers(1, 3))]
    steps = [
        draw(some({"program": "PLAIN"}, skip=flag, pause=flag, restart_on_failure=flag)) | {"name": "A"},
        draw(some({"event": some({"event_name": "GO"})}, timeout=DURATION)) | {"name": "B 2"},
    ]
    rules = [
        draw(some({"name": "R1", "condition": "TRUE", "action": "START A"})),
        {"condition": "A SUCCEEDED OR A ERROR_CODE IN (1, 2)", "action": 'AFTER 00:00:05 START "B 2"'},
        {"condition": '"B 2" COMPLETED', "action": "END"},
    ]
    world = [
        ("connection", at | {"name": "DB", "dialect": "postgresql", "host": "localhost", "default": True}),
        ("resource", at | draw(some({"name": "R", "units": st.integers(2, 9)}, status=st.just("BLOCKED_ALL_JOBS")))),
        ("job_class", draw(some({"name": "BATCH"}, log_history=st.integers(1, 99)))),
        ("schedule", at | draw(some({"name": "S"})) | draw(WHEN)),
        (
            "window",
            draw(some({"name": "W", "duration": DURATION}, window_priority=st.just("HIGH"), enabled=flag)) | draw(WHEN),
        ),
        ("window_group", draw(some({"name": "G", "windows": ["W"]}, enabled=flag))),
        (
            "file_watcher",
            at | draw(some({"name": "F", "directory_path": "/in"}, min_file_size=st.integers(0, 9), enabled=flag)),
        ),
        ("program", at | program),
        ("program", at | draw(some({"name": "PLAIN", "action": some({"script": TEXT})}, resources=st.just({"R": 1})))),
        (
            "chain",
            at | draw(some({"name": "C", "steps": steps, "rules": rules}, evaluation_interval=DURATION, enabled=flag)),
        ),
        ("incompatibility", at | draw(some({"name": "I", "programs": ["P", "PLAIN"]}, enabled=flag))),
    ]
    starts = WHEN | some({"schedule_name": st.sampled_from(["S", "W", "G", "F"])})
    starts |= some({"event_name": "GO"}, event_condition=st.just("tab.user_data.region = 'EU'"))
    for number, name in enumerate(
        draw(st.lists(st.sampled_from(["J", "0101", "NO", "A-B", "É$#"]), unique=True, min_size=1))
    ):
        job = some(
            {"name": name, "action": action},
            **dict.fromkeys(["enabled", "auto_drop", "restartable", "stop_on_window_close"], flag),
            **dict.fromkeys(["max_runs", "max_failures", "job_priority"], st.integers(1, 5)),
            **dict.fromkeys(["schedule_limit", "max_run_duration"], DURATION),
            job_class=st.just("BATCH"),
            resources=st.just({"R": 2}),
            notifications=st.lists(
                some({"recipients": "a@example.org, b@example.org"}, subject=WORD, events=st.just("JOB_FAILED")),
                max_size=1,
            ),
        )
        after = some({"event_job": f"{world[-1][1]['name']}"}, job_events=st.just(["JOB_FAILED", "JOB_STOPPED"]))
        world.append(("job", at | draw(job) | draw(starts | after if number else starts)))
    return world


@st.composite
def whole_worlds(draw):
    """Also what only we have."""
    world = draw(oracle_worlds())
    at = {"namespace": world[0][1]["namespace"]}
    actions = st.one_of(
        some(
            {"url": "https://example.org/run", "method": "POST"},
            body=TEXT,
            named_arguments=st.dictionaries(st.just("no"), WORD),
        ),
        some({"function": "a.b:c"}, environment=st.dictionaries(st.just("ON"), TEXT), secrets=st.just({"P": "KEY"})),
        some({"steps": st.lists(some({"script": TEXT}, step_name=WORD), min_size=1, max_size=2)}),
        some({"data_load_name": "L"}),
    )
    ours = some({"name": "OURS", "action": actions}, owner=WORD, timeout=DURATION, deadline=st.just("22:30"))
    layout = {"direction": "across", "positions": {"step:A": "10,20"}}
    return [
        *world,
        ("credential", at | draw(some({"name": "KEY", "password": "hunter2"}, username=WORD))),
        (
            "data_load",
            at | draw(some({"name": "L", "source": "/in/*.csv", "table": "t"}, null_values=st.lists(WORD, max_size=2))),
        ),
        ("recipe", at | {"name": "T", "table": "t", "query": "SELECT 1"}),
        ("resource_plan", {"name": "NIGHT", "slots": {"BATCH": 2}}),
        ("schedule", at | {"name": "OFF", "days": ["2031-12-24 no"]}),
        (
            "chain",
            at
            | {
                "name": "DRAWN",
                "enabled": False,
                "layout": layout,
                "steps": [{"name": "A", "action": {"script": draw(TEXT)}}],
            },
        ),
        ("retention", {}),
        ("channel", at | {"name": "CHAT", "url": "json://localhost/hunter2"}),
        ("rota", at | {"name": "DBAS", "members": ["a@example.org"], "start_date": "2031-01-06 09:00"}),
        ("route", at | {"name": "ALL", "recipients": ["DBAS", "CHAT"], "jobs": ["OURS"]}),
        (
            "job",
            at
            | draw(ours)
            | {"repeat_interval": draw(st.sampled_from(["*/5 * * * *", "@daily", "FREQ=DAILY;EXCLUDE=OFF"]))},
        ),
    ]


@contextmanager
def installation_with(world=()):
    with transaction.atomic():
        plans.apply(ADMIN, plans.plan(ADMIN, [KINDS[kind].spec.read(data) for kind, data in world]))
        yield
        transaction.set_rollback(True)


def definitions():
    return {(each.kind, str(each)): each.spec.brief() for each in Definition.objects.all()}


@settings(max_examples=15)
@given(whole_worlds())
def test_export_then_apply(world):
    with installation_with(world):
        before, text = definitions(), export(ADMIN).text
        assert set(actions(apply_text(text)).values()) == {"unchanged"}
    assert "hunter2" not in text
    with installation_with():
        apply_text(text)
        assert definitions() == before


@settings(max_examples=15)
@given(oracle_worlds())
def test_plsql_export_then_import(world):
    with installation_with(world):
        before, text = definitions(), export(ADMIN, "plsql").text
        assert set(actions(import_text(text))) == {"unchanged"}
    with installation_with(world[:1]):
        said = import_text(text, enable=True)["said"]
        assert definitions() == before, said


def test_a_cron_line_becomes_a_calendar_with_the_same_times():
    make_job("cron", repeat_interval="*/20 9-17 * jan,mar mon-fri", time_zone="Asia/Tokyo", enabled=True)
    text = export(ADMIN, "plsql").text
    same, other = import_text(text), import_text(text, namespace="other")
    assert actions(same) == ["unchanged"]
    assert other["definitions"][0]["next_runs"] == same["definitions"][0]["next_runs"]
    assert "BYMINUTE=0,20,40" in Definition.objects.get(namespace="OTHER").spec.repeat_interval


def test_a_list_of_steps_becomes_a_data_studio_job():
    define("connection", "db", dialect="postgresql", host="localhost", default=True)
    steps = [{"procedure": "a.b", "arguments": ["1"], "on_errors": "continue"}, {"procedure": "c", "step_name": "Last"}]
    before = make_job("listed", action={"steps": steps}, repeat_interval="FREQ=DAILY").spec.action
    import_text(export(ADMIN, "plsql").text, namespace="other")
    assert Definition.objects.get(namespace="OTHER").spec.action == before


def test_the_script_says_what_oracle_cannot_express():
    make_job("web", action={"url": "https://example.org/"})
    make_job("either", repeat_interval="0 6 13 * 5", owner="Us", timeout="1h", enabled=True)
    made = export(ADMIN, "plsql")
    assert [line.removeprefix("-- Oracle cannot express ") for line in made.text.split("\n") if "cannot" in line] == [
        'timeout: "1h"',
        'owner: "Us"',
        "the weekdays of '0 6 13 * 5', as either day, so it is not enabled",
        "the type HTTP, so this is left out",
    ]
    assert (made.losses, "ENABLE(" in made.text) == (4, False)


def test_a_calendar_that_counts_from_its_first_day_keeps_its_days_elsewhere(clock):
    with installation_with([("job", {"name": "J", "repeat_interval": "FREQ=WEEKLY", "action": {"script": "x"}})]):
        text, in_words = export(ADMIN).text, Job.objects.get().schedule_in_words
        assert actions(apply_text(text)) == {"J": "unchanged"}
    clock.shift(timedelta(days=3))
    apply_text(text)
    assert Job.objects.get().schedule_in_words == in_words == "Every Saturday at 00:00"


def test_a_window_that_has_ended_applies_elsewhere(clock):
    window = {"name": "W", "duration": "1h", "start_date": "2031-03-01 12:00"}
    job = {"name": "J", "schedule_name": "W", "enabled": True, "action": {"script": "x"}}
    with installation_with([("window", window), ("job", job)]):
        clock.shift(timedelta(days=3))
        text = export(ADMIN).text
        assert set(actions(apply_text(text)).values()) == {"unchanged"}
    assert actions(apply_text(text)) == {"J": "create", "SYS.W": "create"}
