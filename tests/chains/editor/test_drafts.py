"""Drafts through the editor's requests, the API and the command line."""

import json

import pytest
from django.test import Client
from typer.testing import CliRunner

from chains.editor import drafts
from chains.editor.edits import read_edit
from chains.models import ChainDraft
from schedulerweb.core import accounts
from schedulerweb.core.access import SCHEDULER
from schedulerweb.core.definitions import operations, plans
from schedulerweb.core.errors import Conflict
from schedulerweb.core.models import Definition, Role
from schedulerweb.transfer.yaml_files import export_yaml, plan_yaml
from tests.support.chains import at_rest, chain_fields, in_turn, make_chain, start
from tests.support.defining import change, define, working
from tests.support.forms import fields_in

MOVE = {"do": "move", "to": {"step:A": [-300, 40]}}


@pytest.fixture
def night(db):
    return make_chain("NIGHT", dict.fromkeys("AB", "true"), *in_turn("a", "b"))


def current(chain):
    return Definition.objects.get(pk=chain.pk)


def add(name, **work):
    return {"do": "add_step", "step": {"name": name, **(work or {"action": {"script": "true"}})}, "after": "step:A"}


class Tab:
    """One open editor."""

    def __init__(self, client, chain):
        self.client, self.url = client, f"/chains/{chain.pk}/draft/"
        self.revision = self.get()["revision"]

    def get(self, view=""):
        return self.client.get(f"{self.url}?{view}").json()

    def dialog(self, name):
        return self.client.get(f"{self.url}dialogs/{name}/").text

    def post(self, edit, form=None):
        edit = {"do": edit} if isinstance(edit, str) else edit
        body = {"revision": self.revision, "edit": edit, "form": form}
        answer = self.client.post(self.url, body, "application/json").json()
        self.revision = answer.get("revision", self.revision)
        return answer


def test_a_draft_changes_nothing_until_it_is_published(visitor, night):
    tab = Tab(visitor(), night)
    assert 'data-node="step:C"' in tab.post(add("c"))["graph"]
    assert current(night).spec == night.spec
    assert "Go on with your draft" in tab.client.get(night.get_absolute_url()).text
    assert "<ins>+- name: C</ins>" in tab.dialog("publish")
    assert tab.post("publish") == {"go": night.get_absolute_url()}
    assert (len(current(night).spec.steps), night.versions.count(), ChainDraft.objects.count()) == (3, 2, 0)


def test_only_the_empty_version_of_a_new_chain_is_replaced(admin, db):
    chain = make_chain("new", {}, enabled=False)
    for steps in ({"a": "true"}, {}, {"b": "true"}):
        chain = operations.update(admin, chain, chain.spec.changed(**chain_fields(steps)))
    assert [(each.number, len(each.spec.steps)) for each in chain.versions.order_by("number")] == [
        (1, 1),
        (2, 0),
        (3, 1),
    ]


def test_a_layout_makes_no_version_and_shows_in_a_run(visitor, night):
    tab = Tab(visitor(), night)
    tab.post(MOVE)
    tab.post("publish")
    assert night.versions.count() == 1
    with working():
        run = start(night)
        at_rest(run)
    for url in (night.get_absolute_url(), run.get_absolute_url(), f"/chains/{night.pk}/versions/1/"):
        assert 'transform="translate(-300 40)"' in tab.client.get(url).text


def test_a_layout_goes_out_and_in_with_yaml(admin, night):
    def applied(text):
        plans.apply(admin, plan_yaml(admin, {"file": text}))
        return current(night).spec.layout

    plain = export_yaml(admin)
    drafts.publish(admin, drafts.apply(admin, drafts.draft_of(admin, night), read_edit(MOVE)))
    layout, text = current(night).spec.layout, export_yaml(admin)
    assert "step:A: -300,40" in text
    assert applied(plain) == layout
    assert not applied(f"{plain}  layout: {{}}\n").positions
    assert applied(text) == layout
    assert night.versions.count() == 1


def test_a_second_tab_is_refused_and_brought_up_to_date(visitor, night):
    one, other = Tab(visitor(), night), Tab(visitor(), night)
    one.post(add("c"))
    answer = other.post(add("d"))
    assert "changed elsewhere" in answer["problems"][0]["message"]
    assert ("step:C" in answer["graph"], "step:D" in answer["graph"]) == (True, False)
    assert "step:D" in other.post(add("d"))["graph"]


def test_of_two_edits_to_one_revision_only_the_first_is_made(admin, night):
    for names in ("cd", "ef"):
        one, other = (drafts.draft_of(admin, night) for _ in names)
        drafts.apply(admin, one, read_edit(add(names[0])))
        with pytest.raises(Conflict):
            drafts.apply(admin, other, read_edit(add(names[1])))
    assert [step.name for step in drafts.draft_of(admin, night).spec.steps] == list("ABCE")


def test_there_is_always_another_failing_end_to_draw_to(visitor, night):
    tab = Tab(visitor(), night)
    for step, code in [("A", 1), ("B", 2)]:
        assert f'failure spare" data-node="end:{code}"' in tab.get()["graph"]
        tab.post({"do": "connect", "tail": f"step:{step}", "outcome": "FAILED", "head": f"end:{code}"})
    tab.post("publish")
    assert [rule.action for rule in current(night).spec.rules[-2:]] == ["END 1", "END 2"]


def test_an_end_stays_in_its_place_when_it_gets_the_spare_ones_code(admin, night):
    edits = [
        {"do": "connect", "tail": "step:A", "outcome": "FAILED", "head": "end:1"},
        {"do": "move", "to": {"end:1": [900, 500]}},
        {"do": "change_end", "node": "end:1", "code": 2},
    ]
    for edit in edits:
        draft = drafts.apply(admin, drafts.draft_of(admin, night), read_edit(edit))
    assert draft.spec.layout.positions["end:2"] == "900,500"


def test_two_people_never_overwrite_each_other(visitor, night):
    mine, theirs = Tab(visitor(), night), Tab(visitor(Role.EDITOR), night)
    for tab, step, timeout in [(mine, "a", "1h"), (theirs, "b", "2h")]:
        tab.post({"do": "set_rule", "condition": f"{step} FAILED", "action": "END 1"})
        tab.post({"do": "change_step", "step": "a", "fields": {"timeout": timeout}})
    theirs.post({"do": "change_step", "step": "b", "fields": {"name": "last"}})
    assert "Also drafting: editor-of-default" in mine.get()["standing"]
    theirs.post("publish")

    assert "changed by editor-of-default" in mine.post("publish")["problems"][0]["message"]
    assert "You both changed: step A." in mine.dialog("publish")
    mine.post("merge")
    assert "<del>-  timeout: 2h</del>" in mine.dialog("publish")
    mine.post("publish")
    spec = current(night).spec
    assert [step.name for step in spec.steps] == ["A", "LAST"]
    assert {"a FAILED", "LAST FAILED", "LAST SUCCEEDED"} <= {rule.condition for rule in spec.rules}


@pytest.mark.parametrize("who_renames", [0, 1])
def test_a_merge_carries_a_rename_into_the_other_ones_rules(visitor, night, who_renames):
    mine, theirs = tabs = Tab(visitor(), night), Tab(visitor(Role.EDITOR), night)
    tabs[who_renames].post({"do": "change_step", "step": "a", "fields": {"name": "first"}})
    tabs[1 - who_renames].post({"do": "set_rule", "replaces": "RULE_2", "condition": "a SUCCEEDED", "action": "STOP b"})
    theirs.post("publish")
    assert "You both changed" not in mine.dialog("publish")
    mine.post("merge")
    mine.post("publish")
    rule = current(night).spec.rules[1]
    assert (rule.condition, rule.action) == ("FIRST SUCCEEDED", "STOP b")


def test_the_palette_puts_the_typed_name_first(visitor, night):
    for name in ("DOWNLOAD", "LOAD"):
        define("program", name, action={"script": "true"})
    shelves = visitor().get(f"/chains/{night.pk}/draft/palette/?q=load").text
    assert shelves.index(">LOAD<") < shelves.index(">DOWNLOAD<")


def test_renaming_or_disabling_the_chain_does_not_outdate_a_draft(visitor, admin, night):
    tab = Tab(visitor(), night)
    tab.post(add("c"))
    operations.rename(admin, change(night, enabled=False), "DAY")
    assert "go" in tab.post("publish")
    assert (current(night).name, current(night).spec.enabled, len(current(night).spec.steps)) == ("DAY", False, 3)


def test_a_refused_publication_keeps_the_draft(visitor, night):
    tab = Tab(visitor(), night)
    tab.post({"do": "set_rule", "condition": "gone FAILED", "action": "END 1"})
    assert "names GONE" in tab.post("publish")["problems"][0]["message"]
    assert tab.post("undo")["redo"] == "Add RULE_4"


def test_history_is_bounded_and_a_new_edit_ends_redo(admin, night, monkeypatch):
    monkeypatch.setattr(drafts, "MOST_UNDOS", 10)
    draft = drafts.draft_of(admin, night)
    for number in range(13):
        draft = drafts.apply(admin, draft, read_edit({"do": "change_settings", "fields": {"comments": number}}))
    while draft.undo:
        draft = drafts.undo(admin, draft)
    assert draft.spec.comments == "2"
    assert not drafts.apply(admin, draft, read_edit(MOVE)).redo


def test_a_steps_form_changes_only_what_was_typed(visitor, db):
    work = {"action": {"script": "echo\n", "arguments": [""]}, "retries": 3, "skip": True}
    tab = Tab(visitor(), chain := make_chain("NIGHT", {"A": work}, *in_turn("a")))
    edit = {"do": "change_step", "step": "A"}
    assert tab.post(edit, {"timeout": "soon"})["problems"][0]["field"] == ["timeout"]
    tab.post(edit, {"timeout": "2h", "skip": "on"})
    tab.post("publish")
    assert current(chain).spec.steps[0].data() == chain.spec.steps[0].data() | {"timeout": "2h"}


def test_a_new_program_is_kept_only_with_its_step(visitor, night):
    tab = Tab(visitor(), night)
    form = fields_in(tab.client.get(f"{tab.url}dialogs/program/")) | {"name": "load", "action": "EXTERNAL_SCRIPT"}
    assert tab.post("add_step", form)["problems"][0]["field"] == ["action-EXTERNAL_SCRIPT-script"]
    form["action-EXTERNAL_SCRIPT-script"] = "true"
    assert "problems" in tab.post({"do": "add_step", "after": "step:GONE"}, form)
    assert "step:LOAD" in tab.post("add_step", form)["graph"]
    assert Definition.objects.get(kind="program").spec.enabled


def test_every_kind_of_selection_has_its_panel_and_text_stays_text(visitor, night):
    text = '"]; <img src=x> a -> b {{x}}'
    define("program", "P", action={"script": "true"}, comments=text)
    tab = Tab(visitor(), night)
    for edit in [
        add("e", event={"event_name": "go"}, comments=text),
        add("p", program="p"),
        add("s", action={"script": text}),
        {"do": "set_rule", "condition": '"<img src=x>" FAILED AND (a FAILED OR b STOPPED)', "action": "END 3"},
    ]:
        assert "problems" not in tab.post(edit)
    pages = [tab.client.get(f"/chains/{night.pk}/edit/").text, tab.dialog("publish"), tab.dialog("program")]
    views = [f"node={node}" for node in ("step:E", "step:P", "step:S", "step:<IMG SRC=X>", "start", "end:3", "x")]
    views += ["node=junction:RULE_7:0.1", "rule=RULE_1&tail=start&head=step:A", "rule=RULE_7", "several=<img"]
    for view in [*views, *(f"tab={name}&node=step:S" for name in ("table", "simulate", "yaml", "plsql"))]:
        pages += map(str, tab.get(view).values())
    assert not any("<img" in page.lower() for page in pages)
    assert "DEFINE_CHAIN_RULE" in tab.get("tab=plsql")["panel"].upper()


def test_a_finding_is_played_in_the_editor(visitor, night):
    answer = Tab(visitor(), night).get("tab=simulate&example=0")
    assert answer["view"] == "tab=simulate&step=A&outcome=FAILED"
    assert "With these outcomes the chain stalls" in answer["panel"]


def test_the_editor_shows_and_takes_only_what_its_user_may_use(visitor, night):
    define("program", "SALES.SECRET", action={"script": "true"})
    tab = Tab(visitor(Role.EDITOR), night)
    assert "SECRET" not in tab.client.get(f"{tab.url}palette/").text
    assert "SALES.SECRET" in visitor().get(f"{tab.url}palette/?q=sec").text
    assert "no program named SALES.SECRET" in tab.post(add("c", program="sales.secret"))["problems"][0]["message"]
    for tail in ("edit/", "draft/", "draft/palette/", "draft/dialogs/publish/"):
        assert visitor(Role.OPERATOR).get(f"/chains/{night.pk}/{tail}").status_code == 403
        assert visitor(Role.ADMIN, "SALES").get(f"/chains/{night.pk}/{tail}").status_code == 404


def test_the_api_works_on_its_users_draft(visitor, night):
    tab = Tab(visitor(), night)
    token = accounts.create_token(SCHEDULER, tab.client.user, "test", Role.EDITOR)
    client, url = Client(HTTP_HOST="localhost", headers={"Authorization": f"Bearer {token}"}), "/api/v1/chains/night"

    def post(tail, body=None):
        return client.post(f"{url}/draft/{tail}", body or {}, "application/json")

    first = client.get(f"{url}/draft").json()
    assert first["can_stall"]
    assert post("edits", {"do": "end_on_failures"}).json()["can_stall"] is False
    assert tab.get()["undo"] == "End the chain on a failure"
    assert post(f"undo?revision={first['revision']}").status_code == 409
    assert post("edits", {"do": "connect", "tail": "step:A", "head": "end:0"}).status_code == 400
    assert post("simulate", {"outcomes": {"a": "FAILED"}}).json()["result"] == "FAILED"
    assert post("publish").json()["version"] == 2


def test_the_command_line_edits_and_publishes(night, monkeypatch):
    from schedulerweb.cli import chain_drafts
    from schedulerweb.cli.kinds import chain

    for module in (chain, chain_drafts):
        monkeypatch.setattr(module, "connect", lambda: SCHEDULER)

    def draft(*arguments):
        return CliRunner().invoke(chain_drafts.commands, arguments)

    assert draft("edit", "night", json.dumps(add("c")), "{do: fly}").exit_code
    assert "unchanged" in draft("show", "night").output
    assert "+- name: C" in draft("edit", "night", json.dumps(add("c")), "{do: delete, nodes: [step:B]}").output
    assert json.loads(draft("undo", "night", "--json").output)["redo"] == "Delete B"
    for options, has_new_step in [([], False), (["--draft"], True)]:
        assert (
            "C starts" in CliRunner().invoke(chain.commands, ["simulate", "night", *options]).output
        ) is has_new_step
    draft("publish", "night")
    assert [step.name for step in current(night).spec.steps] == list("ABC")


def test_a_new_step_takes_the_place_of_several_selected(visitor, night):
    tab = Tab(visitor(), night)
    tab.url += "?several=2"
    answer = tab.post(add("c"))
    assert (answer["view"], 'id="step-form"' in answer["panel"]) == ("node=step%3AC", True)
