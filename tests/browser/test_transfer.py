"""Moving in and out, in a browser."""

from playwright.sync_api import expect

from tests.support.browser import check_page, log_in

SCRIPT = """\
BEGIN
  DBMS_SCHEDULER.CREATE_PROGRAM('load', 'STORED_PROCEDURE', '&schema..load_day', 0, TRUE, 'Lädt einen Tag');
  DBMS_SCHEDULER.CREATE_CHAIN('night');
  DBMS_SCHEDULER.DEFINE_CHAIN_STEP('night', 'load', 'load');
  DBMS_SCHEDULER.DEFINE_CHAIN_STEP('night', 'again', 'load');
  DBMS_SCHEDULER.DEFINE_CHAIN_RULE('night', 'TRUE', 'START load');
  DBMS_SCHEDULER.DEFINE_CHAIN_RULE('night', 'load SUCCEEDED', 'START again');
  DBMS_SCHEDULER.DEFINE_CHAIN_RULE('night', 'again COMPLETED', 'END');
  DBMS_SCHEDULER.ENABLE('night');
  DBMS_SCHEDULER.CREATE_JOB('nightly', 'CHAIN', 'night', repeat_interval => 'FREQ=DAILY;BYHOUR=23', enabled => TRUE);
  DBMS_SCHEDULER.RUN_JOB('nightly');
END;
"""


def test_import_then_export_and_apply(embedded, page, tmp_path):
    embedded.up()
    embedded.api("POST", "/connections", {"name": "warehouse", "dialect": "postgresql", "host": "localhost"})
    log_in(page, embedded)
    page.get_by_role("link", name="Import and export").click()
    (script := tmp_path / "night.sql").write_bytes(SCRIPT.encode("cp1252"))
    preview = page.locator("#preview")

    def fill(label, value):
        with page.expect_response("**/transfer/**"):
            page.get_by_label(label).first.fill(value)
            page.get_by_label(label).first.blur()
        expect(page.locator("form.htmx-request")).to_have_count(0)

    page.get_by_label("Or paste the text").fill("# Backs up\n30 2 13 * fri /opt/backup.sh full\n@reboot /opt/start")
    page.get_by_label("Files", exact=True).set_input_files(script)
    expect(preview).to_contain_text("night.sql, line 2: The byte 0xE4 is not UTF-8")
    fill("Encoding", "windows-1252")
    fill("The value of &SCHEMA", "etl")
    expect(preview).to_contain_text("need a connection")
    expect(preview).to_contain_text("Choose one for the file, or")
    fill("Its own connection", "warehouse")
    fill("Worker queue", "backup-host")
    page.get_by_label("Enable the jobs").check()
    expect(preview).to_contain_text("Create job, enabled")
    for words in ("Lädt einen Tag", "Connection: DEFAULT.WAREHOUSE", "Every day at 23:00", "RUN_JOB", "backup-host"):
        expect(preview).to_contain_text(words)
    expect(preview.locator("svg .step")).to_have_count(2)
    check_page(page, "import")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("status").first).to_contain_text("Imported: 5 new")
    assert embedded.api("GET", "/jobs/nightly")["state"] == "SCHEDULED"

    page.goto(f"{embedded.url}/transfer/export/")
    check_page(page, "export")
    with page.expect_download() as download:
        page.get_by_role("button", name="YAML").click()
    page.set_viewport_size({"width": 1360, "height": 500})
    page.get_by_role("link", name="Apply YAML").click()
    page.get_by_label("Or paste the text").fill(download.value.path().read_text().replace("BYHOUR=23", "BYHOUR=22"))
    page.get_by_role("button", name="Preview").click()
    expect(preview).to_contain_text("Runs that move")
    expect(preview.get_by_text("Runs that move").first).to_be_in_viewport()
    check_page(page, "apply")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("status").first).to_contain_text("Applied: 0 new, 1 changed")
