"""Files as people save them, read in this process."""

import gzip
from datetime import date, datetime, time

import openpyxl
import pytest

from jobs.loads.reading.messages import Batch, Column, Layout, Note, Options, Request, Unreadable
from jobs.loads.reading.reader import Reader

ORDERS = [
    Column("id", "integer"),
    Column("zip"),
    Column("amount", "decimal", scale=2, precision=8),
    Column("day", "date"),
]
CLEAN = [(1, "01234", "1234.50", "2027-02-01"), (2, "90210", "-7.25", "2027-02-13")]


class Reading:
    def __init__(self, source, columns, arrived="", **options):
        self.rows, self.notes = [], ""
        Reader(Request(str(source), Options(**options), "postgresql", columns, "/closed", arrived), self.take).read()

    def take(self, message):
        if isinstance(message, Layout):
            self.kinds = {column.name: column.kind for column in message.columns}
        self.rows += message.rows if isinstance(message, Batch) else []
        self.notes += message.text if isinstance(message, Note) else ""


@pytest.fixture
def read(tmp_path):
    def read(content, columns=ORDERS, name="f.csv", **options):
        (path := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Reading(path, columns, **options)

    return read


@pytest.fixture
def value(read):
    return lambda text, column, **options: read(f'v\n"{text}"\n', [column], **options).rows[0][0]


@pytest.mark.parametrize("columns", [ORDERS, None], ids=["existing table", "new table"])
@pytest.mark.parametrize(
    "text",
    [
        "id,zip,amount,day\n1,01234,1234.50,2027-02-01\n2,90210,-7.25,2027-02-13",
        "\ufeffID;Zip;Amount;Day\r\n1;01234;1.234,50;01.02.2027\r\n2;90210;-7,25;13.02.2027\r\n",
        "Orders, February\n\nid;zip;amount;day\n\n1;01234;1234,50;01/02/2027\n;;;\n2;90210;-7,25;13/02/2027\n\n",
        'Made:,today,,\nid, zip, amount, day,\n1, 01234, "1,234.50", 2/1/2027,\n2, 90210, -7.25, 2/13/2027,\n',
        "sep=|\nid|zip|amount|day\n1|01234|1 234,50|1-FEB-2027\n2|90210|\u22127,25|Feb 13, 2027\n",
        "id\tzip\tamount\tday\r1\t01234\t1234.50\t2027/2/1\rid\tzip\tamount\tday\r2\t90210\t-7.25\t2027-02-13 00:00\r",
    ],
)
def test_files_as_people_save_them_give_the_same_rows(read, text, columns):
    assert read(text, columns).rows == CLEAN


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1,a,1,01/02/2027", "row 2: Column 'day': '01/02/2027' could be 2027-02-01 or 2027-01-02.*Set date_order"),
        ("1,a,1,13/02/2027\n2,a,1,02/13/2027", "row 3: .*date_order is DMY, as '13/02/2027' shows"),
        ("1,a,1.230,", "row 2: Column 'amount': '1.230' could be 1.230 or 1230.*Set decimal_mark"),
        ('1,a,1.5,\n2,a,"1,5",', "row 3: .*decimal_mark is POINT"),
        ("1,a,1,01/02/27", "row 2: .*four-digit year"),
        ("1,a,1,2027-02-30", "row 2: .*is not a date"),
        ("1,a,1,2027-02-01 10:00", "row 2: .*has a time of day"),
        ("1,a,0.125,", "row 2: .*would be rounded"),
        ("1,a,1000000,", "row 2: .*is too large"),
        ("1.23457E+15,a,1,", "row 2: .*has lost digits"),
        ('1,"a\nb",1,\n\n2,a,N/A,', "row 5: Column 'amount': 'N/A' is not a number"),
        ("1,a,1,\n2,a", "row 3: It has 2 of the header's 4 cells"),
        ("1,Smith, John,1,2027-02-01", "row 2: Cell 5 holds '2027-02-01'"),
        ('1,a,1,\n2,"a,1,\n3,a,1,', "row 3: A quote is not closed"),
        ("1,a,1,\n,Total,1,", "row 3: This looks like a row of totals"),
        ("1," + "a" * 4_000_000, "row 2: A line may have 4,000,000 characters"),
    ],
    ids=lambda each: each[:30],
)
def test_doubt_fails_with_the_file_the_row_and_the_cause(read, body, message):
    with pytest.raises(Unreadable, match=f"f.csv, {message}"):
        read(f"id,zip,amount,day\n{body}\n")


def test_options_settle_what_the_file_leaves_open(read):
    text = "id;zip;amount;day\n1;N/A;1.230;01/02/2027\n2; a ;0,125;\nTotal;;1;\n"
    options = {"null_values": ["N/A"], "round_numbers": True, "footer_rows": 1, "trim_spaces": False}
    assert read(text, date_order="MDY", decimal_mark="COMMA", **options).rows == [
        (1, None, "1230.00", "2027-01-02"),
        (2, " a ", "0.13", None),
    ]


def test_what_was_inferred_is_said(read):
    notes = read("Orders\nid;day\n007;01/02/2027\n8;13/02/2027\n").notes
    for said in ("delimiter is ';'", "header is row 2", "leading zeros", "DMY, as '13/02/2027' in row 4 shows"):
        assert said in notes


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_text_is_utf8_unless_an_encoding_is_named(read, encoding):
    content = "id,zip\n1,Köln\n".encode(encoding)
    with pytest.raises(Unreadable, match=r"row \d: This is not UTF-8 text"):
        read(content)
    assert read(content, encoding=encoding).rows == [(1, "Köln")]


def test_an_empty_file_fails_unless_it_is_allowed(read):
    with pytest.raises(Unreadable, match="It is empty"):
        read("\n")
    assert read("\n", allow_empty=True).rows == read("id,zip\n").rows == []


def test_a_gzip_file_must_be_whole(read):
    content = gzip.compress(b"id,zip\n1,a\n")
    assert read(content, name="f.csv.gz").rows == [(1, "a")]
    with pytest.raises(Unreadable, match="cannot be read"):
        read(content[:-6], name="f.csv.gz")


def test_headings_can_be_renamed_or_left_out(tmp_path):
    (path := tmp_path / "f.csv").write_text("Order No.,zip,Remarks\n1,a,x\n")

    def rows(**options):
        found = []
        Reader(Request(str(path), Options(**options), "sqlite", ORDERS, "/closed"), found.append).read()
        return found[1].rows

    with pytest.raises(Unreadable, match="The table has no column 'Remarks'"):
        rows(columns={"order no": "id"})
    assert rows(columns={"order no": "id", "remarks": ""}) == rows(columns={"Order No.": "ID"}, skip_other_columns=True)
    assert rows(skip_other_columns=True) == [("a",)]


def test_a_missing_header_is_never_taken_from_the_data(read):
    with pytest.raises(Unreadable, match=r"row 1: .*looks like data"):
        read("1,a\n2,b\n", None)
    assert read("1,a\n2,b\n", header_row=0).rows == [(1, "a"), (2, "b")]
    with pytest.raises(Unreadable, match="row 2: Cell 1 holds 'x', but has no heading"):
        read(",name,city\nx,a,b\n", None)
    with pytest.raises(Unreadable, match="both mean the column id"):
        read("id,ID\n1,2\n")


def test_times_with_an_offset_need_a_zone_or_a_column_that_has_one(value):
    naive, aware = Column("v", "timestamp"), Column("v", "timestamp", has_zone=True)
    with pytest.raises(Unreadable, match="Set time_zone"):
        value("2027-07-01T10:00:00Z", naive)
    assert value("2027-07-01T10:00:00Z", naive, time_zone="Europe/Berlin") == "2027-07-01 12:00:00"
    assert value("2027-07-01 12:30 AM", aware, time_zone="Europe/Berlin") == "2027-07-01 00:30:00+02:00"


def test_a_new_tables_types_lose_nothing(read):
    header = "n,d,zip,phone,ip,long,flag,day,at,mixed,none"
    text = f"{header}\n1,1,1,+4930123,192.168.100.200,{'9' * 20},true,2027-01-01,2027-01-01,1,\n"
    kinds = read(text + "2,2.5,01,+49,10.100.100.100,1,FALSE,,2027-01-01 10:00,x,\n", None).kinds
    assert {name: kind for name, kind in kinds.items() if kind != "text"} == {
        "n": "integer",
        "d": "decimal",
        "flag": "boolean",
        "day": "date",
        "at": "timestamp",
    }


def test_the_value_that_makes_a_column_of_numbers_text_is_named(read):
    notes = read("amount,name\nn/a,7\n1.5,a\n2,b\n", None).notes
    assert "Column 'amount' becomes text, as it has values such as 'n/a'." in notes and "'name'" not in notes


def test_json_lines_keep_every_digit_and_may_lack_keys(read):
    columns = [Column("n", "decimal"), Column("doc", "json")]
    text = '{"n": 1.234}\n\n{"doc": {"a": [0.10000000000000000001, "é"]}, "n": 12345678901234567890.1}\n'
    assert read(text, columns, "f.jsonl").rows == [
        ("1.234", None),
        ("12345678901234567890.1", '{"a": [0.10000000000000000001, "é"]}'),
    ]


@pytest.mark.parametrize("line", ['{"id": 1, "id": 2}', '{"id": NaN}', "[1]", '{"id": 1', "[" * 100_000], ids=len)
def test_a_bad_json_line_is_named(read, line):
    with pytest.raises(Unreadable, match="row 2: Each line must be one JSON object"):
        read(f'{{"id": 1}}\n{line}\n', name="f.jsonl")


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_a_workbook_is_read_as_it_looks(tmp_path):
    book = workbook(["Orders"], [], ["id", "zip", "amount", "day"], [1, 1234, 1234.5, date(2027, 2, 1)])
    book.active.append([2.0, None, 0.1 + 0.2, datetime(2027, 2, 13)])
    book.active["B4"].number_format = "00000"
    book.active.merge_cells("B4:B5")
    book.create_sheet("Empty")
    book.save(path := tmp_path / "f.xlsx")
    assert Reading(path, ORDERS).rows == [CLEAN[0], (2, "01234", "0.30", "2027-02-13")]


@pytest.mark.parametrize(
    ("cell", "message"), [("#DIV/0!", "#DIV/0!"), ("=1+1", "without a saved result"), (time(10), "not a number")]
)
def test_a_cell_without_a_value_fails(tmp_path, cell, message):
    workbook(["id", "amount"], [1, 1], [2, cell]).save(path := tmp_path / "f.xlsx")
    with pytest.raises(Unreadable, match=f"row 3: Column 'amount': .*{message}"):
        Reading(path, ORDERS)


def test_one_of_several_sheets_must_be_named(tmp_path):
    book = workbook(["id"], [1])
    for row in (["id"], [2]):
        (book["March"] if "March" in book else book.create_sheet("March")).append(row)
    book.save(path := tmp_path / "f.xlsx")
    with pytest.raises(Unreadable, match="one of 'Sheet', 'March'"):
        Reading(path, ORDERS)
    assert Reading(path, ORDERS, sheet="march").rows == [(2,)]


def test_the_files_of_a_glob_must_have_the_same_columns(tmp_path):
    (tmp_path / "b.csv").write_text("zip;id\nb;2\n")
    (tmp_path / "a.csv").write_text("id,zip\n1,a\n")
    assert Reading(tmp_path / "*.csv", ORDERS).rows == [(1, "a"), (2, "b")]
    (tmp_path / "c.csv").write_text("id\n3\n")
    with pytest.raises(Unreadable, match=r"c.csv: It differs from the first file in the column 'zip'"):
        Reading(tmp_path / "*.csv", ORDERS)
    with pytest.raises(Unreadable, match="No file matches"):
        Reading(tmp_path / "*.tsv", ORDERS)
    with pytest.raises(Unreadable, match="There is no file"):
        Reading(tmp_path / "d.csv", ORDERS)
    with pytest.raises(Unreadable, match=r"Cannot read .*: Not a directory"):
        Reading(tmp_path / "a.csv" / "d.csv", ORDERS)
    with pytest.raises(Unreadable, match="does not match"):
        Reading(tmp_path / "*.csv", ORDERS, arrived=f"{tmp_path}/../a.csv")


def test_a_file_that_grows_while_it_is_read_fails(tmp_path):
    (path := tmp_path / "f.csv").write_text("id\n1\n")

    def append_once(message):
        if isinstance(message, Layout):
            path.write_text("id\n1\n2\n")

    with pytest.raises(Unreadable, match="changed while it was being read"):
        Reader(Request(str(path), Options(), "sqlite", ORDERS, "/closed"), append_once).read()
