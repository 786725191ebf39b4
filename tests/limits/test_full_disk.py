"""Each kind of write, on a real file system that fills up at every stage of it."""

import json
import subprocess

import pytest

pytestmark = pytest.mark.long

PAGE = 4096
ROOMY = 256 << 20
ROWS = "SELECT range::INT id, md5(range::TEXT) AS name, 'p' || range % 2 AS day FROM range({}, {})"
TABLE = "CREATE TABLE {} USING hudi PARTITIONED BY (day) TBLPROPERTIES (primaryKey = 'id', type = '{}') AS "
SETUP = [
    TABLE.format("t", "mor") + ROWS.format(0, 400),
    "CALL create_savepoint(table => 't')",
    "UPDATE t SET name = 'logged' WHERE id < 50",
    TABLE.format("c", "cow") + ROWS.format(0, 400),
    "CREATE MATERIALIZED VIEW v REFRESH ON DEMAND AS SELECT day, count(*) n FROM t GROUP BY day",
    "DELETE FROM t WHERE id > 390",
]
STATE = """SET tarn_view_rewrite = false; SHOW TABLES; SHOW USERS;
  SELECT count(*), sum(hash(t)) FROM t; SELECT count(*), sum(hash(c)) FROM c; FROM v ORDER BY ALL"""


def sql(text):
    return ["sql", "-c", text]


WRITES = {
    "create": sql(TABLE.format("fresh", "mor") + ROWS.format(0, 400)),
    "upsert": ["load", "t", "rows.jsonl"],
    "copy on write": ["load", "c", "rows.jsonl"],
    "ingest": ["ingest", "t", "--from", "events", "--once"],
    "delete": sql("DELETE FROM t WHERE id % 3 = 0"),
    "overwrite": sql("INSERT OVERWRITE TABLE t " + ROWS.format(500, 900)),
    "transaction": sql("BEGIN; DELETE FROM t WHERE id < 9; UPDATE t SET name = 'x' WHERE id > 99; COMMIT"),
    "new column": sql("ALTER TABLE t ADD COLUMNS (note STRING)"),
    "property": sql("ALTER TABLE t SET TBLPROPERTIES ('hoodie.clean.commits.retained' = '5')"),
    "services": ["maintain", "t", "--full"],
    "savepoint": sql("CALL create_savepoint(table => 'c')"),
    "restore": sql("CALL rollback_to_savepoint(table => 't')"),
    "downgrade": ["upgrade", "c", "--to", "8"],
    "refresh": sql("REFRESH MATERIALIZED VIEW v"),
    "catalog": sql("CREATE USER ann"),
}


class SmallDisk:
    """A tmpfs at the lake's path, which only the commands of `tarn` see."""

    def __init__(self, tarn):
        self.lake, self.saved = tarn.lake, tarn.folder / "saved"
        self.lake.mkdir()
        script = 'mount -t tmpfs none "$0" && echo mounted && exec cat'
        self.holder = subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", script, self.lake],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        if not self.holder.stdout.readline():
            pytest.skip("this needs user namespaces")
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--user", "--mount", "--preserve-credentials"]
        plain = tarn.command
        tarn.command = lambda *arguments: [*self.enter, f"--wdns={tarn.folder}", *plain(*arguments)]

    def shell(self, script):
        return subprocess.check_output([*self.enter, "sh", "-ec", script, self.lake, self.saved], text=True)

    def save(self):
        self.shell('cp -a "$0" "$1"')

    def resize(self, size):
        self.shell(f'mount -o remount,size={size} "$0"')

    def restore_leaving(self, pages):
        used = self.shell('find "$0" -mindepth 1 -delete; cp -a "$1/." "$0"; df -B1 --output=used "$0"')
        self.resize(int(used.split()[1]) + pages * PAGE)


@pytest.fixture
def disk(tarn):
    disk = SmallDisk(tarn)
    yield disk
    disk.holder.communicate()


@pytest.mark.parametrize("kind", WRITES)
def test_a_write_that_finds_no_room_is_whole_or_absent(tarn, disk, kind):
    rows = "".join(json.dumps({"id": i, "name": f"n{i}", "day": f"p{i % 2}"}) + "\n" for i in range(300, 600))
    (tarn.folder / "events").mkdir()
    for name in ("rows.jsonl", "events/rows.jsonl"):
        (tarn.folder / name).write_text(rows)
    tarn(*sql(";".join(SETUP)))
    disk.save()
    before = tarn(*sql(STATE)).stdout
    tarn(*WRITES[kind])
    after = tarn(*sql(STATE)).stdout

    pages = 0
    while True:
        disk.restore_leaving(pages)
        result = tarn(*WRITES[kind], status=None)
        disk.resize(ROOMY)
        state = tarn(*sql(STATE)).stdout
        if result.returncode == 0:
            assert state == after
            break
        where = f"with {pages} pages: {result.stderr}"
        assert result.returncode == 1, where
        assert "No space left" in result.stderr or "disk is full" in result.stderr, where
        if state != before:
            # Past its commit point a write stands, and says so.
            assert state == after and "the statement ran" in result.stderr, where
        else:
            tarn(*WRITES[kind])
            assert tarn(*sql(STATE)).stdout == after, where
        tarn("doctor")
        pages += 1 + pages // 24
    assert pages > 0
