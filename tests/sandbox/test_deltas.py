"""What changed in a file, as its user would see it."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from openpyxl import Workbook

from drifter.sandbox import deltas
from drifter.sandbox.database import without_additions


@pytest.fixture
def folders(tmp_path):
    pair = tmp_path / "before", tmp_path / "after"
    for folder in pair:
        folder.mkdir()
    return pair


def told(found):
    return [("/".join(delta.place), delta.was, delta.now) for delta in found]


def after_sql(folders, script):
    before, after = folders
    with closing(sqlite3.connect(before / "db")) as db:
        db.executescript("CREATE TABLE stock (id INTEGER PRIMARY KEY, n); INSERT INTO stock VALUES (1, 3), (2, 5);")
    shutil.copy(before / "db", after)
    with closing(sqlite3.connect(after / "db")) as db:
        db.executescript(script)
    return deltas.between(before, after, ["db"])


MIGRATION = """
ALTER TABLE stock ADD COLUMN shelf DEFAULT 'a'; CREATE INDEX by_n ON stock (n);
CREATE TABLE migrations (name); INSERT INTO migrations VALUES ('shelves');
"""


def test_what_a_migration_adds_is_set_apart_from_what_a_job_does(folders):
    found = after_sql(folders, MIGRATION + "UPDATE stock SET n = 4 WHERE id = 1; DELETE FROM stock WHERE id = 2")
    assert told(without_additions(found, ())) == [("db/stock/row 1/n", 3, 4), ("db/stock/row 2", "there", None)]
    assert ("db/by_n", None, "index (n)") in told(without_additions(found, [("db", "by_n")]))


@pytest.mark.parametrize("script", ["ALTER TABLE stock DROP COLUMN n", "DROP TABLE stock"])
def test_what_a_migration_takes_away_stays(folders, script):
    found = after_sql(folders, script)
    assert found and without_additions(found, ()) == found


def test_a_workbook_changes_by_cell(folders):
    for folder, amount in zip(folders, (10, 12), strict=True):
        book = Workbook()
        book.active.append(["Tents", amount])
        book.create_sheet(f"Week {amount}")
        book.save(folder / "stock.xlsx")
    assert told(deltas.between(*folders, ["stock.xlsx"])) == [
        ("stock.xlsx/Sheet/cell B1", 10, 12),
        ("stock.xlsx/Week 10", "a sheet", None),
        ("stock.xlsx/Week 12", None, "a sheet"),
    ]


@pytest.mark.parametrize("name", ["photo.png", "damaged.xlsx"])
def test_a_file_that_cannot_be_read_is_known_by_its_digest(folders, name):
    (folders[1] / name).write_bytes(b"\x89\0\xff")
    assert [delta.opaque for delta in deltas.between(*folders, [name])] == [True]


def test_a_data_file_changes_by_key_whatever_its_layout(folders):
    for folder, text in zip(folders, ("a: 1\nb: {c: 2}", "b:\n  c: 3\na: 1\n"), strict=True):
        (folder / "app.yaml").write_text(text)
    assert told(deltas.between(*folders, ["app.yaml"])) == [("app.yaml/b/c", 2, 3)]


def test_new_rows_of_a_list_go_by_neither_their_numbers_nor_their_prose(folders):
    before, after = folders
    (before / "db.json").write_text('{"tickets": [], "mail": []}')
    found = []
    for first, second in (("VPN", "Printer"), ("Printer", "VPN")):
        tickets = [{"id": 1, "about": first}, {"id": 2, "about": second}]
        (after / "db.json").write_text(json.dumps({"tickets": tickets, "mail": [{"body": "It has shipped at last"}]}))
        found.append(told(deltas.between(before, after, ["db.json"])))
    assert found[0] == found[1] and ("db.json/mail/new row 1/body", None, "It has shipped at last") in found[0]


def test_a_new_row_of_names_goes_by_them(folders):
    before, after = folders
    row = '{"from": "Platform team", "to": "Indexer"}'
    (before / "links.jsonl").write_text("")
    (after / "links.jsonl").write_text(row)
    assert told(deltas.between(before, after, ["links.jsonl"])) == [(f"links.jsonl/{row}", None, "there")]
