"""A catalog of an earlier format opens whole."""

import sqlite3
from contextlib import closing

from support.feeds import rows

FORMAT_1 = """
    CREATE TABLE objects (
        database TEXT COLLATE NOCASE, name TEXT COLLATE NOCASE, kind TEXT NOT NULL, definition TEXT NOT NULL,
        home TEXT NOT NULL DEFAULT '', columns TEXT NOT NULL DEFAULT '[]', comment TEXT NOT NULL DEFAULT '',
        outputs TEXT NOT NULL DEFAULT '[]', PRIMARY KEY (database, name)) WITHOUT ROWID;
    CREATE TABLE databases (name TEXT COLLATE NOCASE PRIMARY KEY, comment TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE consumers (path TEXT, name TEXT, position TEXT NOT NULL, PRIMARY KEY (path, name)) WITHOUT ROWID;
    INSERT INTO objects (database, name, kind, definition, home) VALUES ('default', 'v', 'view', 'SELECT 7', 'default');
    PRAGMA user_version = 1;"""


def test_format_1(tarn):
    (tarn.lake / ".tarn").mkdir(parents=True)
    for path, script in (
        (tarn.lake / ".tarn/catalog.db", FORMAT_1),
        (tarn.folder / "s.db", "CREATE VIEW t AS SELECT 8"),
    ):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(script)
    tarn("sql", "-c", "ATTACH 's.db' AS s (TYPE sqlite)")
    assert rows(tarn, "v, s.t", "*") == [(7, "8")]
