import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect
from sqlalchemy import inspect

from jobs.loads.previews import preview
from jobs.loads.specs import DataLoadSpec, RecipeSpec
from schedulerweb.core.errors import Invalid
from schedulerweb.core.models import Role
from tests.support.browser import check_page, log_in
from tests.support.databases import on
from tests.support.defining import ADMIN, define


def load(source, **fields):
    return DataLoadSpec.read({"name": "L", "source": str(source), "table": "orders"} | fields)


def recipe(query, **fields):
    return RecipeSpec.read({"name": "R", "query": query, "table": "totals"} | fields)


def test_previews_show_rows_and_write_nothing(database, orders, tmp_path):
    (path := tmp_path / "f.csv").write_text("ID;Name\n7;a\n8;far too long a name\n")
    before, shown = orders(), preview(ADMIN, load(path, mode="REPLACE"))
    assert (shown.rows, shown.columns[0]) == ([["7", "a"]], {"name": "id", "type": "integer", "heading": "ID"})
    assert "row 3: Column 'Name': 'far too long a name' has 19 characters" in shown.problem
    assert preview(ADMIN, load(path, table="fresh")).notes[0] == "A run would create the table fresh."
    cooked = preview(ADMIN, recipe("SELECT sum(amount) AS total FROM orders WHERE :job_scheduled_start > '2020-01-01'"))
    assert (cooked.problem, cooked.rows) == (None, [["30"]])
    assert "nowhere" in preview(ADMIN, recipe("SELECT * FROM nowhere")).problem
    assert (orders(), inspect(database.engine).get_table_names()) == (before, ["orders"])


@on("postgresql", "mysql")
def test_a_recipes_preview_cannot_even_advance_a_sequence(database):
    database.query("CREATE SEQUENCE s")
    call = "nextval('s')" if database.dialect == "postgresql" else "nextval(s)"
    assert "read only" in preview(ADMIN, recipe(f"SELECT {call} AS n")).problem.lower().replace("-", " ")


@on("sqlite")
def test_the_data_folder_is_closed(database, settings, tmp_path):
    (settings.HOME / "private.csv").write_text("a\nhidden\n")
    (tmp_path / "link.csv").symlink_to(settings.HOME / "private.csv")
    home = settings.HOME
    for source in (home / "private.csv", home / "*", tmp_path / "link.csv", tmp_path / "l*.csv", f"{home}*/priv*"):
        shown = preview(ADMIN, load(source))
        assert (shown.rows, "own data folder" in shown.problem) == ([], True)


@on("sqlite")
def test_a_preview_needs_the_editor_role(database, visitor):
    url = define("recipe", "R", query="SELECT '<b>' AS tag", table="t").get_absolute_url()
    operator = visitor(Role.OPERATOR)
    assert "hx-post" not in operator.get(url).text
    assert operator.post(f"{url}preview/").status_code == 403
    typed = {"namespace": "DEFAULT", "query": "SELECT 1", "table": "t", "mode": "REPLACE"}
    assert operator.post("/recipes/preview/", typed).status_code == 403
    assert "<td>&lt;b&gt;</td>" in visitor(Role.EDITOR).post(f"{url}preview/").text


@pytest.mark.parametrize(
    "fields",
    [
        {"source": "orders.csv"},
        {"source": "https://me:secret@example.com/a.csv"},
        {"table": "a; drop table b"},
        {"source": "/in/**/a.csv"},
        {"key": "id"},
        {"encoding": "rot13"},
        {"delimiter": ";;"},
        {"time_zone": "Mars"},
    ],
)
def test_a_bad_field_is_refused(fields):
    with pytest.raises(Invalid, match=f"^{next(iter(fields))}: "):
        load(**{"source": "/a.csv"} | fields)


def test_from_the_form_to_the_table(embedded, page, tmp_path):
    (warehouse := tmp_path / "warehouse.db").touch()
    (path := tmp_path / "orders.csv").write_text(
        "Orders\n\nZip;Amount;Ordered on\n01234;1.234,50;01/02/2027\n10115;;\n"
    )
    embedded.apply(
        connections=[{"name": "DB", "dialect": "sqlite", "database": str(warehouse), "default": True}],
        recipes=[{"name": "TOTALS", "table": "totals", "query": "SELECT sum(amount) AS total FROM orders"}],
    )
    embedded.up()
    log_in(page, embedded)
    page.goto(f"{embedded.url}/data-loads/new/")
    for label, text in {"Name": "orders", "Source": str(path), "Table": "orders"}.items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview")).to_contain_text("Set date_order to DMY or MDY")
    page.get_by_text("Values", exact=True).click()
    page.get_by_label("Date order").select_option("DMY")
    page.get_by_role("button", name="Create data load").click()
    expect(page.get_by_text("Created data load")).to_be_visible()
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("cell", name="2027-02-01")).to_be_visible()
    check_page(page, "data-load")

    shown = embedded.json("data-load", "preview", "orders")
    assert shown["rows"] == [["01234", "1234.5", "2027-02-01"], ["10115", None, None]]
    assert embedded.api("POST", "/data-loads/orders/preview") == shown
    embedded.cli("recipe", "preview", "totals", status=1)
    for job, option, name in [("load", "--data-load-name", "orders"), ("cook", "--recipe-name", "totals")]:
        embedded.cli("job", "create", job, option, name)
        embedded.cli("job", "run", job, "--wait")
    assert embedded.api("POST", "/recipes/totals/preview")["rows"] == [["1234.5"]]
    page.goto(f"{embedded.url}/recipes/")
    page.get_by_role("link", name="TOTALS").click()
    expect(page.locator("dt:text-is('Mode') + dd")).to_have_text("REPLACE")
    page.get_by_role("link", name="Edit").click()
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("cell", name="1234.5")).to_be_visible()
    check_page(page, "recipe-form")
    with closing(sqlite3.connect(warehouse)) as connection:
        assert connection.execute("SELECT * FROM totals").fetchall() == [(1234.5,)]
