from django.forms import model_to_dict

from schedulerweb.core.batches import QUERY_BATCH
from schedulerweb.core.inserting import insert_rows
from schedulerweb.core.models import AuditEntry, Definition
from schedulerweb.transfer.models import Imported


def test_rows_are_stored_as_the_orm_stores_them_and_keys_come_in_order(clock):
    common = {"actor": "100% 'ü' %s", "action": "create", "differences": {"a": [None, "?"]}}
    rows = [common | {"subject": str(number)} for number in range(QUERY_BATCH + 2)]
    stored = AuditEntry.objects.in_bulk(keys := insert_rows(AuditEntry, rows))
    assert [stored[key].subject for key in keys] == [row["subject"] for row in rows]
    expected = AuditEntry.objects.create(**rows[0])
    assert model_to_dict(stored[keys[0]], exclude=["id"]) == model_to_dict(expected, exclude=["id"])


def test_replacing_leaves_nothing_of_the_old_row(db):
    owner = Definition.objects.create(kind="job", namespace_id="DEFAULT", name="A", stored_spec={})
    row = {"definition_id": owner.pk, "file": "a.sql", "said": {}, "was_enabled": False}
    insert_rows(Imported, [row | {"time_zone": "UTC"}])
    insert_rows(Imported, [row | {"was_enabled": True}], replace=True)
    assert list(Imported.objects.values_list("was_enabled", "time_zone")) == [(True, "")]
