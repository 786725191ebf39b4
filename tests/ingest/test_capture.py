"""What capture does alike for PostgreSQL and MySQL."""

import random

import pytest

from support.feeds import rows, running
from support.servers import PASSWORD, Postgres, wait_for

TABLE = "CREATE TABLE t (id INT PRIMARY KEY, val VARCHAR(20))"


def ingest(tarn, source, *flags, target="t", status=0):
    return tarn("ingest", target, "--from", source.url, "--once", *flags, status=status)


def assert_equal(tarn, source, table="t", target="t"):
    assert rows(tarn, target, "*") == source(f"SELECT * FROM {table} ORDER BY 1")


def test_copy_then_changes(tarn, source):
    source(TABLE)
    source("INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, NULL)")
    assert "default.t: read 3, inserted 3" in ingest(tarn, source).stdout
    source("UPDATE t SET val = '' WHERE id = 1")
    source("UPDATE t SET id = 7 WHERE id = 2")
    source("DELETE FROM t WHERE id = 3")
    source("INSERT INTO t VALUES (2, 'again')")
    for statement in ("BEGIN", "INSERT INTO t VALUES (9, 'undone')", "ROLLBACK"):
        source(statement)
    assert ", lag " in ingest(tarn, source).stdout
    assert rows(tarn, columns="*") == [(1, ""), (2, "again"), (7, "b")]
    assert ingest(tarn, source).stdout == "nothing new\n"


def test_start_latest_copies_nothing(tarn, source):
    source(TABLE)
    source("INSERT INTO t VALUES (1, 'a')")
    ingest(tarn, source, "--start", "latest")
    source("INSERT INTO t VALUES (2, 'b')")
    ingest(tarn, source, "--start", "latest")
    assert rows(tarn, columns="*") == [(2, "b")]


def test_a_row_moves_between_partitions(tarn, source):
    source(TABLE)
    source("INSERT INTO t VALUES (1, 'a'), (2, 'a')")
    ingest(tarn, source, "--partition-by", "val")
    source("UPDATE t SET val = 'b' WHERE id = 1")
    source("DELETE FROM t WHERE id = 2")
    ingest(tarn, source)
    assert_equal(tarn, source)


def test_a_database_by_pattern_with_a_table_that_comes_later(tarn, source):
    for name in ("a_one", "b_other"):
        source(f"CREATE TABLE {name} (x INT, id INT, PRIMARY KEY (id, x))")
        source(f"INSERT INTO {name} VALUES (1, 1)")
    source("CREATE TABLE a_keyless (id INT)")
    with running(tarn, "shop", "--from", source.url, "--source-table", "a_*") as job:
        job.wait_for_answer("FROM shop.a_one", "1,1")
        source("CREATE TABLE a_two (id INT PRIMARY KEY)")
        source("INSERT INTO a_two VALUES (5)")
        source("INSERT INTO a_one VALUES (2, 1)")
        job.wait_for_answer("FROM shop.a_two", "5")
        source("UPDATE a_two SET id = 6")
        source("UPDATE a_keyless SET id = 6")
        job.wait_for_answer("FROM shop.a_two", "6")
        assert "a_keyless is left out: it needs a primary key" in job.output()
    assert_equal(tarn, source, "a_one", "shop.a_one")
    assert sorted(path.name for path in (tarn.lake / "shop").iterdir()) == ["a_one", "a_two"]


def test_new_columns_bring_their_defaults(tarn, source):
    source(TABLE)
    source("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    with running(tarn, "t", "--from", source.url) as job:
        job.wait_for_answer("SELECT count(*) FROM t", "2")
        source("ALTER TABLE t ADD n INT NOT NULL DEFAULT 5")
        source("UPDATE t SET n = 6 WHERE id = 1")
        job.wait_for_answer("SELECT sum(n) FROM t", "11")
        source("ALTER TABLE t ADD idle INT DEFAULT 1")
        job.wait_for_answer("SELECT sum(idle) FROM t", "2")
    source("ALTER TABLE t ADD later INT DEFAULT 2, ADD unset INT")
    source(
        "ALTER TABLE t ALTER n TYPE BIGINT" if isinstance(source.server, Postgres) else "ALTER TABLE t MODIFY n BIGINT"
    )
    source("UPDATE t SET n = 5000000000 WHERE id = 1")
    ingest(tarn, source)
    assert_equal(tarn, source)


def test_a_column_comes_back_and_the_key_widens(tarn, source):
    source(TABLE)
    source("INSERT INTO t VALUES (1, 'a')")
    ingest(tarn, source)
    widen = "ALTER id TYPE BIGINT" if isinstance(source.server, Postgres) else "MODIFY id BIGINT"
    for statement in ("ALTER TABLE t DROP val", "INSERT INTO t VALUES (2)", f"ALTER TABLE t ADD val TEXT, {widen}"):
        source(statement)
    source("INSERT INTO t VALUES (5000000000, 'b')")
    ingest(tarn, source)
    assert_equal(tarn, source)
    source("DELETE FROM t WHERE id = 1")
    ingest(tarn, source)
    assert_equal(tarn, source)


def test_a_truncate_stops_the_job_unless_allowed(tarn, source):
    source(TABLE)
    ingest(tarn, source)
    for statement in ("INSERT INTO t VALUES (1, 'a')", "TRUNCATE TABLE t", "INSERT INTO t VALUES (2, 'b')"):
        source(statement)
    assert "--allow-truncate" in ingest(tarn, source, status=1).stderr
    assert rows(tarn, columns="*") == [(1, "a")]
    ingest(tarn, source, "--allow-truncate")
    assert rows(tarn, columns="*") == [(2, "b")]
    source("TRUNCATE t")
    ingest(tarn, source, "--allow-truncate")
    assert rows(tarn, columns="*") == []


def test_a_bad_value_holds_back_its_whole_transaction(tarn, source):
    source(TABLE)
    tarn("sql", "-c", "CREATE TABLE t (id INT PRIMARY KEY, val INT)")
    ingest(tarn, source)
    source("INSERT INTO t VALUES (1, '1')")
    source("INSERT INTO t VALUES (2, '2'), (3, 'three')")
    message = ingest(tarn, source, status=1).stderr
    assert "in the transaction" in message and "column val: 'three'" in message
    assert rows(tarn, columns="*") == [(1, 1)]
    ingest(tarn, source, "--dead-letters", "bad")
    assert rows(tarn, columns="*") == [(1, 1), (2, 2)]
    assert rows(tarn, "bad", "event") == [('{"id":"3","val":"three"}',)]


def test_a_transaction_larger_than_a_batch_is_one_commit(tarn, source):
    source(TABLE)
    source("INSERT INTO t VALUES (0, 'a')")
    for power in range(16):
        source(f"INSERT INTO t SELECT id + {2**power}, val FROM t")
    ingest(tarn, source, "--memory", "64MB")
    source("UPDATE t SET val = 'b'")
    ingest(tarn, source, "--memory", "64MB")
    assert rows(tarn, columns="count(*), min(val), count(DISTINCT _hoodie_commit_time)") == [(2**16, "b", 1)]


def test_a_login_with_few_rights_and_a_password(tarn, source):
    source(TABLE)
    source("INSERT INTO t VALUES (1, 'a')")
    user = f"app_{source.name}"
    if isinstance(source.server, Postgres):
        source(f"CREATE USER {user} REPLICATION PASSWORD '{PASSWORD}'")
        source(f"GRANT CREATE ON DATABASE {source.name} TO {user}; ALTER TABLE t OWNER TO {user}")
    else:
        source(f"CREATE USER {user} IDENTIFIED BY '{PASSWORD}'")
        source(f"GRANT SELECT, LOCK TABLES ON {source.name}.* TO {user}")
        source(f"GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {user}")
    message = tarn.fails("ingest", "t", "--from", source.url_of(f"{user}:hunter2"))
    assert user in message and "hunter2" not in message
    (tarn.folder / "secret").write_text(PASSWORD + "\r\n")
    tarn("ingest", "t", "--from", source.url_of(user), "--password-file", "secret", "--once")
    source("INSERT INTO t VALUES (2, 'b')")
    tarn("ingest", "t", "--from", source.url_of(f"{user}:{PASSWORD}"), "--once")
    assert_equal(tarn, source)
    assert not any(PASSWORD.encode() in path.read_bytes() for path in tarn.lake.rglob("*") if path.is_file())


def test_a_key_that_changes_stops_the_job(tarn, source):
    source(TABLE)
    with running(tarn, "t", "--from", source.url) as job:
        job.wait_for_answer("SELECT count(*) FROM t", "0")
        old = "CONSTRAINT t_pkey" if isinstance(source.server, Postgres) else "PRIMARY KEY"
        source(f"ALTER TABLE t DROP {old}, ADD PRIMARY KEY (id, val)")
        source("INSERT INTO t VALUES (1, 'a'), (1, 'b')")
        wait_for(job.process.poll)
        assert "(id, val), and the lake's is (id)" in job.output()
    assert rows(tarn, columns="*") == []


def test_a_table_that_cannot_be_captured(tarn, source):
    source("CREATE TABLE t (id INT)")
    assert "needs a primary key" in ingest(tarn, source, status=1).stderr
    assert "has no table absent" in ingest(tarn, source, "--source-table", "absent", status=1).stderr
    source("UPDATE t SET id = 1")


def create_without_a_checked_key(source):
    if isinstance(source.server, Postgres):
        source("CREATE TABLE t (k INT PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, id INT, val TEXT)")
        source("ALTER TABLE t REPLICA IDENTITY FULL")
    else:
        source("CREATE TABLE t (k INT, id INT PRIMARY KEY, val MEDIUMTEXT)")


@pytest.mark.parametrize("flags", [[], ["--transform", "FROM input"]], ids=["plain", "transformed"])
def test_rows_that_share_a_key_within_a_transaction(tarn, source, flags):
    create_without_a_checked_key(source)
    source("INSERT INTO t VALUES " + ", ".join(f"({k}, {k}, 'a')" for k in range(1, 7)))
    dice = random.Random(5)
    for turn in range(1, 7):
        ingest(tarn, source, "--key", "k", *flags)
        assert_equal(tarn, source)
        source("BEGIN")
        for step in range(6):
            old, new = dice.choice(source("SELECT k, id FROM t")), 100 * turn + step
            twin = f"INSERT INTO t VALUES ({old[0]}, {new}, 'new'); DELETE FROM t WHERE id = {old[1]}"
            brief = f"INSERT INTO t VALUES ({old[0]}, {new}, 'brief'); DELETE FROM t WHERE id = {new}"
            edit = f"UPDATE t SET val = '{new}' WHERE k >= {old[0]}"
            for statement in dice.choice(["UPDATE t SET k = k + 1", "UPDATE t SET k = 7 - k", twin, brief, edit]).split(
                ";"
            ):
                source(statement)
        source("COMMIT")
    ingest(tarn, source, "--key", "k", *flags)
    assert_equal(tarn, source)


@pytest.mark.long
def test_keys_that_shift_in_a_transaction_of_several_batches(tarn, source):
    create_without_a_checked_key(source)
    source("INSERT INTO t VALUES " + ", ".join(f"({k}, {k}, repeat('x', 1000000))" for k in range(80)))
    ingest(tarn, source, "--key", "k")
    source("UPDATE t SET k = k + 1")
    ingest(tarn, source, "--key", "k")
    assert rows(tarn, columns="k, id") == [(k + 1, k) for k in range(80)]


@pytest.mark.long
@pytest.mark.parametrize("flags", [[], ["--transform", "FROM input"]], ids=["plain", "transformed"])
def test_old_rows_are_deleted_batches_after_their_successors_came(tarn, source, flags):
    create_without_a_checked_key(source)
    source("INSERT INTO t VALUES " + ", ".join(f"({k}, {k}, 'old')" for k in range(120)))
    ingest(tarn, source, "--key", "k", *flags)
    source("BEGIN")
    source("INSERT INTO t SELECT k, id + 1000, repeat('x', 1000000) FROM t")
    source("DELETE FROM t WHERE id < 1000")
    source("COMMIT")
    ingest(tarn, source, "--key", "k", *flags)
    assert rows(tarn, columns="k, id") == [(k, k + 1000) for k in range(120)]


def test_a_key_with_more_digits_stops_the_job(tarn, source):
    source("CREATE TABLE t (id DECIMAL(6, 2) PRIMARY KEY, n INT)")
    source("INSERT INTO t VALUES (1.5, 1)")
    alter = "ALTER id TYPE" if isinstance(source.server, Postgres) else "MODIFY id"
    with running(tarn, "t", "--from", source.url) as job:
        job.wait_for_answer("FROM t", "1.50,1")
        source(f"ALTER TABLE t {alter} DECIMAL(8, 3)")
        source("UPDATE t SET n = 2")
        wait_for(lambda: job.process.poll() is not None, job.output)
    assert "digits after the point" in job.output()
    assert rows(tarn, columns="*") == [("1.50", 1)]
