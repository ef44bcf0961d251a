from django.template import Context, Template

from tests.support.defining import define


def test_only_long_names_get_places_to_break_and_all_stays_text():
    shown = Template("{{ title|long_breakable }}").render(Context({"title": "<A_B> LOAD_CUSTOMER_DIMENSION"}))
    assert shown == "&lt;A_B&gt; LOAD_<wbr>CUSTOMER_<wbr>DIMENSION"


def test_dropping_a_default_connection_warns_and_can_be_confirmed(db, visitor):
    default = define("connection", "MAIN", dialect="sqlite", database="/data/main.db", default=True)
    other = define("connection", "OTHER", dialect="sqlite", database="/data/other.db")
    client = visitor()
    for connection, is_default in [(default, True), (other, False)]:
        page = client.get(f"/connections/{connection.pk}/drop/").text
        assert ("It is the default of" in page, 'value="force"' in page) == (is_default, is_default)
