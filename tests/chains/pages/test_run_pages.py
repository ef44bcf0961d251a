"""Starting, watching and repairing a chain's run, with a real worker."""

import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chains.control import start_chain
from chains.progress import progress_of
from jobs.models import Hold, Run
from schedulerweb.core.models import Role
from tests.support.defining import ADMIN, change, define, finished, reached, working
from tests.support.forms import fields_in, submit


def ran(chain, **choices):
    with working():
        return finished(start_chain(ADMIN, chain, **choices))


def offered(page):
    return [html.unescape(url) for url in re.findall(r'href="(/chains/runs/\d+/(?!graph)\w+/[^"]*)"', page.text)]


def test_a_run_starts_with_parameters_from_a_given_step(visitor, night):
    client, url = visitor(Role.OPERATOR), f"/chains/{night.pk}/run/"
    assert "The chain has no step NOPE." in submit(client, url, {"step_states": "nope=FAILED"}).text
    response = submit(
        client,
        url,
        {"parameter-DAY": "31", "start_steps": "REPORT", "step_states": "extract=SUCCEEDED\nload=SUCCEEDED"},
    )
    assert client.get(response.url).status_code == 200
    with working():
        run = finished(Run.objects.get(parent=None))
    assert (response.url, run.status, progress_of(run).parameters) == (
        run.get_absolute_url(),
        "SUCCEEDED",
        {"DAY": "31"},
    )


def test_a_failed_run_opens_on_its_failed_step(visitor, night):
    run = ran(night)
    page = visitor().get(run.get_absolute_url()).text
    card = page[page.index('aria-label="Step LOAD"') :].partition("</section>")[0]
    assert "no &lt;b&gt;file&lt;/b&gt;" in card
    assert "Rule THEN_LOAD" in card
    assert '"Rule THEN_LOAD: extract SUCCEEDED">extract SUCCEEDED</code>' in page
    assert page.count('<tr class="critical">') == 2
    assert 'class="node failure" data-node="end:20001"' in page
    assert 'class="node end unreached"' in page
    dot = visitor().get(f"/chains/runs/{run.pk}/graph/?as=dot").text
    assert "Failed" in dot
    assert 'label=END color="#8c94a3"' in dot
    assert 'label="END 20001" color="#b42323"' in dot


def test_a_run_opens_on_a_stopped_step(visitor, night):
    run = ran(night)
    run.steps.filter(step_name="LOAD").update(status="STOPPED")
    assert 'aria-label="Step LOAD"' in visitor().get(run.get_absolute_url()).text


def test_a_run_opens_on_a_held_step_with_the_way_to_release_it(visitor, night):
    run = ran(night)
    run.steps.filter(step_name="EXTRACT").update(status="WAITING", ended_at=None, held_by="key")
    Hold.objects.create(key="key", reason="Wrong password.")
    assert 'Held: Wrong password. <a href="/runs/held/?key=key">' in visitor().get(run.get_absolute_url()).text


def test_resuming_shows_what_it_reruns_and_keeps_the_failure_in_sight(visitor, night, switch):
    run, client = ran(night), visitor(Role.OPERATOR)
    failure, url = run.steps.get(step_name="LOAD"), f"/chains/runs/{run.pk}/resume/"
    shown = client.get(url)
    assert "<strong>LOAD</strong>" in shown.text
    assert "<dt>Kept</dt><dd>EXTRACT</dd>" in shown.text
    assert "has changed since you looked" in client.post(url, {"shown": "something else"}).text
    assert run.steps.get(step_name="LOAD").superseded == 0

    switch.touch()
    assert client.post(url, fields_in(shown)).url == run.get_absolute_url()
    with working():
        assert finished(run).status == "SUCCEEDED"
    assert f'href="{failure.get_absolute_url()}"' in client.get(f"{run.get_absolute_url()}?step=LOAD").text
    assert 'class="good again"' in client.get(f"/chains/{night.pk}/history/").text
    assert "nothing to repair" in client.get(url).text


@pytest.mark.parametrize("stalls", [False, True])
def test_every_repair_that_is_offered_has_a_preview(visitor, night, stalls):
    chain = change(night, rules=night.spec.data()["rules"][: 4 if stalls else 5])
    with working():
        run = reached(start_chain(ADMIN, chain), lambda run: run.is_stalled or run.ended_at)
    change(night, parameters={"DAY": "later"})
    client = visitor(Role.OPERATOR)
    urls = {url for step in chain.spec.steps for url in offered(client.get(f"/runs/{run.pk}/?step={step.name}"))}
    verbs = {"resume", "upgrade", "retry", "rerun", "skip", "succeed", "fail", "pause", "pause_before"}
    assert {url.split("/")[4] for url in urls} == verbs | ({"evaluate"} if stalls else set())
    assert {url: client.get(url).status_code for url in urls} == dict.fromkeys(urls, 200)


def test_a_paused_step_is_released_and_then_stopped_from_the_page(visitor, db):
    rules = [{"condition": "TRUE", "action": "START slow"}, {"condition": "slow STOPPED", "action": "END 5"}]
    step = {"name": "SLOW", "action": {"script": "sleep 600"}, "pause_before": True}
    chain, client = define("chain", "HELD", steps=[step], rules=rules), visitor(Role.OPERATOR)
    with working():
        run = reached(start_chain(ADMIN, chain), lambda run: run.steps.exists())
        for verb, until in [("release", "RUNNING"), ("stop", "STOPPED")]:
            urls = offered(client.get(f"/runs/{run.pk}/?step=SLOW"))
            assert {client.get(url).status_code for url in urls} == {200}
            submit(client, next(url for url in urls if f"/{verb}/" in url))
            reached(run, lambda run, until=until: run.steps.filter(status=until).exists())
        assert finished(run).error_code == 5


def test_a_step_is_marked_failed_with_a_code(visitor, night):
    run = ran(night)
    submit(visitor(), f"/chains/runs/{run.pk}/fail/?step=EXTRACT", {"error_code": "42"})
    assert progress_of(run).steps["EXTRACT"].state.code == 42


def test_a_step_names_itself_and_its_chain_run_and_a_nested_chain_has_its_own_graph(visitor, night):
    rules = [{"condition": "TRUE", "action": "START inner"}, {"condition": "inner COMPLETED", "action": "END"}]
    run, client = ran(define("chain", "OUTER", steps=[{"name": "INNER", "chain": "NIGHT"}], rules=rules)), visitor()
    inner = run.steps.get()
    assert f'<a href="{inner.get_absolute_url()}">Chain</a>' in client.get(run.get_absolute_url()).text
    page = client.get(inner.get_absolute_url()).text
    assert f"Run {inner.pk}, step INNER" in page
    assert f'href="{run.get_absolute_url()}?step=INNER#chain"' in page
    assert 'data-node="step:LOAD"' in page
    assert f'Step LOAD of <a href="{inner.get_absolute_url()}">' in client.get("/runs/").text


def test_a_viewer_is_offered_no_repair_and_an_outsider_sees_nothing(visitor, night):
    run, viewer, outsider = ran(night), visitor(Role.VIEWER), visitor(Role.ADMIN, "SALES")
    assert offered(viewer.get(run.get_absolute_url())) == []
    assert viewer.post(f"/chains/runs/{run.pk}/resume/").status_code == 403
    assert {outsider.get(f"/chains/runs/{run.pk}/{tail}").status_code for tail in ("", "graph/", "resume/")} == {404}


def test_queries_do_not_grow_with_steps_or_runs(visitor, db):
    def counts(size):
        names = [f"S{size}_{number}" for number in range(size)]
        for name in names:
            define("program", name, action={"script": "false"})
        rules = [("TRUE", f"START {','.join(names)}"), (" AND ".join(f"{name} COMPLETED" for name in names), "END 1")]
        chain = define(
            "chain",
            f"OF_{size}",
            steps=[{"name": name, "program": name} for name in names],
            rules=[{"condition": condition, "action": action} for condition, action in rules],
        )
        run = [ran(chain) for _ in range(size // 2)][-1]
        of_chain = [f"/chains/{chain.pk}/{tail}" for tail in ("", "history/", "versions/", "simulate/", "edit/")]
        found = []
        for url in [
            "/chains/",
            "/runs/",
            f"/runs/{run.pk}/",
            f"/chains/runs/{run.pk}/resume/",
            *of_chain,
        ]:
            client.get(url)
            with CaptureQueriesContext(connection) as queries:
                assert client.get(url).status_code == 200
            found.append(len(queries))
        return found

    client = visitor()
    assert counts(2) == counts(6)
