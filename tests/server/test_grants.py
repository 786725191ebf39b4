"""What each privilege, policy and mask allows."""

import json

import pytest
from psycopg import errors

from support.command import literal

PEOPLE = """
    CREATE TABLE people (id INT PRIMARY KEY, name STRING, phone BIGINT, region STRING, keeper STRING);
    INSERT INTO people VALUES (1, '张三 Li', 13800001234, 'north', 'ann'), (2, 'Bo-2', 13900005678, 'south', 'bo')"""
NEEDS = {
    "SELECT ON shop.orders": ["FROM shop.orders", "SHOW CREATE TABLE shop.orders", "CALL show_commits('shop.orders')"],
    "INSERT ON shop.orders": ["INSERT INTO shop.orders (id) VALUES (7)"],
    "SELECT, UPDATE (item) ON shop.orders": ["UPDATE shop.orders SET item = 'x'"],
    "SELECT, DELETE ON shop.orders": ["DELETE FROM shop.orders WHERE id = 1", "TRUNCATE shop.orders"],
    "INSERT, DELETE ON DATABASE shop": ["INSERT OVERWRITE shop.orders (id) VALUES (7)"],
    "ALTER ON shop.orders": [
        "ALTER TABLE shop.orders ADD COLUMN c INT",
        "ALTER TABLE shop.orders SET TBLPROPERTIES ('a' = 'b')",
        "COMMENT ON TABLE shop.orders IS 'x'",
        "CALL run_clean('shop.orders')",
        "MAINTAIN TABLE shop.orders",
    ],
    "SELECT, ALTER ON shop.*": [
        "COMMENT ON DATABASE shop IS 'x'",
        "COMMENT ON VIEW shop.cheap IS 'x'",
        "CREATE OR REPLACE VIEW shop.cheap AS SELECT 1",
    ],
    "CREATE ON DATABASE shop": [
        "CREATE TABLE shop.mine AS SELECT 1 AS id",
        "CREATE VIEW shop.own AS FROM shop.mine",
        "DROP TABLE shop.mine",
    ],
    "CREATE DATABASE": ["CREATE DATABASE mine", "CREATE TABLE mine.t (id INT)", "DROP DATABASE mine CASCADE"],
    "ALL ON DATABASE shop": ["ALTER TABLE shop.orders RENAME TO sales"],
    "DROP ON DATABASE shop": ["DROP VIEW shop.cheap", "DROP TABLE shop.orders", "DROP DATABASE shop"],
}
NEVER = [
    "ATTACH ':memory:' AS m", "INSTALL httpfs", "LOAD parquet", "SET threads = 1", "SET GLOBAL TimeZone = 'UTC'",
    "SET default_collation = 'nocase'", "RESET memory_limit", "PRAGMA enable_profiling", "CHECKPOINT", "VACUUM",
    "CREATE TABLE memory.t (i INT)", "CREATE TEMP MACRO mask(x) AS x", "CREATE SECRET (TYPE http)",
    "FROM duckdb_settings()",
    "EXPLAIN ANALYZE CREATE TABLE memory.t AS SELECT 1", "CALL enable_logging()", "FROM query('FROM duckdb_secrets()')",
    "EXPORT DATABASE 'out'", "FROM arrow_scan(NULL, NULL, NULL)", "SELECT write_log('x')",
]  # fmt: skip


@pytest.fixture
def people(server):
    server.sql(PEOPLE)
    server.add_user("ann", "SELECT ON people")
    return server


@pytest.mark.parametrize("grant", NEEDS)
def test_each_statement_needs_its_grant(shop, grant):
    shop.add_user("ann")
    assert "permission denied" in shop.fails(NEEDS[grant][0], user="ann")
    if "CREATE" not in grant:
        for statement in NEEDS[grant]:
            shop.fails(statement, user="ann")
    shop.sql(f"GRANT {grant} TO ann")
    for statement in NEEDS[grant]:
        shop.sql(statement, user="ann")


def test_one_privilege_gives_no_other(shop):
    shop.add_user("ann", "SELECT, UPDATE (item) ON shop.orders")
    merge = "MERGE INTO shop.orders USING (SELECT 1 AS k) ON id = k WHEN"
    for statement in (
        "UPDATE shop.orders SET fee = 0",
        f"{merge} MATCHED THEN DELETE",
        f"{merge} NOT MATCHED THEN INSERT (id) VALUES (k)",
        "ALTER TABLE shop.orders DROP PARTITION (day = 1)",
        "FROM shop.cheap",
        "GRANT ALL ON shop.orders TO ann",
        "CREATE USER bo",
        "ALTER USER ann ADMIN",
        "ALTER USER admin PASSWORD 'x'",
        "CREATE TOKEN FOR admin",
        "SHOW POLICIES",
    ):
        shop.fails(statement, user="ann")
    for operation in ("upsert", "delete", "overwrite"):
        assert (
            shop.http("POST", f"/v1/tables/shop.orders/rows?op={operation}", user="ann", data="id\n1\n").status_code
            == 403
        )
    assert shop.http("POST", "/v1/tables/new/rows", user="ann", data="id\n1\n").status_code == 403
    with shop.postgres("ann") as connection, pytest.raises(errors.InsufficientPrivilege):
        connection.cursor().copy("COPY shop.orders FROM STDIN").__enter__()


def test_lists_show_only_what_is_granted(shop):
    shop.sql("CREATE DATABASE private; CREATE TABLE private.payroll (salary INT); CREATE USER private_eye")
    shop.add_user("ann", "SELECT (id, item) ON shop.orders")
    lists = [
        "SHOW DATABASES",
        "SHOW TABLES IN shop",
        "SHOW ALL TABLES",
        "DESCRIBE shop.orders",
        "SHOW USERS",
        "SHOW GRANTS",
    ]
    lists += [
        f"FROM {name}" for name in ("information_schema.columns", "information_schema.schemata", "duckdb_views()")
    ]
    lists += ["FROM pg_class", "FROM pg_attribute", "FROM tarn_audit()", "FROM sql_auto_complete('FROM p')"]
    shown = repr([shop.sql(statement, user="ann") for statement in lists]) + shop.fails("FROM payrol", 404, user="ann")
    shown += "".join(
        shop.http("GET", path, user="ann").text for path in ("/v1/databases", "/v1/tables", "/v1/tables/shop.orders")
    )
    with shop.flight("ann") as connection:
        shown += repr(connection.adbc_get_objects().read_all().to_pylist())
    assert [name for name in ("orders", "item", "private", "payroll", "cheap", "fee") if name in shown] == [
        "orders",
        "item",
    ]
    assert shop.sql("FROM shop.orders WHERE id = 1", user="ann") == [[1, "tea"]]


def test_a_revoke_reaches_open_connections(people):
    with (
        people.postgres("ann", autocommit=False) as connection,
        people.flight("ann") as flight,
        flight.cursor() as cursor,
    ):
        connection.execute("PREPARE kept AS SELECT name FROM people WHERE id = 2")

        def names():
            cursor.execute("SELECT name FROM people WHERE id = 2")
            named = connection.execute("SELECT name FROM people WHERE id = %s", [2], prepare=True)
            return {row[0] for rows in (cursor, named, connection.execute("EXECUTE kept")) for row in rows.fetchall()}

        assert names() == {"Bo-2"}
        people.tarn("sql", "-c", "CREATE MASK m ON people (name) USING ('hidden')")
        assert names() == {"hidden"}
        people.sql("REVOKE SELECT ON people FROM ann")
        with pytest.raises(errors.InsufficientPrivilege):
            connection.execute("EXECUTE kept")
        with pytest.raises(Exception, match="permission denied"):
            names()


def test_a_revoke_reaches_a_transaction_that_has_written(people):
    people.sql("GRANT DELETE ON people TO ann")
    with people.postgres("ann", autocommit=False) as connection:
        connection.execute("DELETE FROM people")
        people.sql("REVOKE DELETE ON people FROM ann")
        with pytest.raises(errors.InsufficientPrivilege):
            connection.commit()
    assert people.sql("SELECT count(*) FROM people") == [[2]]


def test_masks(people):
    masks = (
        "mask(name), mask_first_n(name, 1), mask_last_n(name, 1), mask_show_first_n(name, 1), mask_show_last_n(name, 9)"
    )
    assert people.sql(f"SELECT {masks}, length(mask_hash(name)), mask(NULL) FROM people WHERE id = 1") == [
        ["xx Xx", "x三 Li", "张三 Lx", "张x Xx", "张三 Li", 64, None]
    ]
    people.sql("""CREATE ROLE billing;
        CREATE MASK m ON people (phone) EXCEPT billing USING (mask_show_last_n(phone, 4));
        SET TAG private ON people (name, phone, id); CREATE MASK t ON TAG private TO ann USING (upper(value))""")
    query = "SELECT id, name, phone FROM people WHERE phone::VARCHAR LIKE '%5678'"
    assert people.sql(query, user="ann") == [[None, "BO-2", "nnnnnnn5678"]]
    people.sql("GRANT billing TO ann; DROP MASK t")
    assert people.sql(query, user="ann") == [[2, "Bo-2", 13900005678]]


def test_policies_add_up_and_can_name_the_user(people):
    people.sql("CREATE ROLE south; CREATE POLICY own ON people USING (keeper = current_user OR is_member(region))")
    assert people.sql("SELECT id FROM people", user="ann") == [[1]]
    people.sql("GRANT south TO ann")
    assert people.sql("SELECT id FROM people ORDER BY id", user="ann") == [[1], [2]]
    people.sql(
        "DROP POLICY own; CREATE POLICY a ON people TO south USING (id = 1);"
        "CREATE POLICY b ON people TO ann USING (id = 2)"
    )
    assert people.sql("SELECT count(*), (SELECT min(id) FROM people WHERE id > 1) FROM people", user="ann") == [[2, 2]]
    for rule, message in (
        ("USING (missing)", "missing"),
        ("USING (id)", "true or false"),
        ("USING (id IN (SELECT 1))", "subquery"),
    ):
        assert message in people.fails(f"CREATE POLICY bad ON people {rule}", 400)


def test_the_feed_follows_rows_into_and_out_of_sight(people):
    people.sql("""UPDATE people SET name = 'new'; UPDATE people SET region = if(id = 1, 'south', 'north');
        CREATE POLICY p ON people USING (region = 'north'); CREATE MASK m ON people (phone) USING (0)""")
    changes = [
        json.loads(line) for line in people.http("GET", "/v1/tables/people/changes", user="ann").text.splitlines()
    ]
    assert sorted((it["op"], (it["before"] or it["after"])["id"]) for it in changes) == [
        ("d", 1),
        ("i", 1),
        ("i", 2),
        ("u", 1),
    ]
    assert {(row["phone"], row["region"]) for it in changes for row in (it["before"], it["after"]) if row} == {
        (0, "north")
    }


def test_writes_under_rules(people):
    people.sql("GRANT ALL ON people TO ann; CREATE POLICY p ON people USING (region = 'north')")
    people.sql("UPDATE people SET name = 'seen'", user="ann")
    for statement in ("UPDATE people SET region = 'south'", "INSERT INTO people (id) VALUES (2)", "TRUNCATE people"):
        people.fails(statement, user="ann")
    assert people.sql("SELECT name FROM people ORDER BY id") == [["seen"], ["Bo-2"]]
    assert people.sql("SELECT _hoodie_record_key, _hoodie_file_name FROM people", user="ann") == [["1", None]]
    people.sql("DELETE FROM people", user="ann")
    people.sql("DROP POLICY p ON people; CREATE MASK m ON people (phone) USING (0)")
    people.fails("UPDATE people SET name = 'x'", user="ann")
    people.sql("INSERT INTO people (id) VALUES (3)", user="ann")
    assert people.sql("SELECT id, phone FROM people ORDER BY id") == [[2, 13900005678], [3, None]]


def test_rules_follow_a_table_and_end_with_it(on_each_catalog):
    server = on_each_catalog
    server.sql(f"{PEOPLE}; CREATE ROLE r; CREATE MASK m ON people (phone) TO r USING (0)")
    server.add_user("ann", "SELECT ON people", "r")
    server.sql("ALTER TABLE people RENAME TO staff")
    assert server.sql("SELECT max(phone) FROM staff", user="ann") == [[0]]
    assert "names the column phone" in server.fails("ALTER TABLE staff RENAME COLUMN phone TO open", 400)
    assert "the mask m" in server.fails("DROP ROLE r", 400)
    server.sql("DROP TABLE staff; CREATE TABLE staff (id INT)")
    server.fails("FROM staff", user="ann")
    assert server.sql("SHOW MASKS") == []


def test_time_travel_to_before_a_masked_column_had_its_name_is_refused(people):
    ((before,),) = people.sql("SELECT max(completion_time) FROM hudi_query_timeline('people')")
    people.sql("ALTER TABLE people RENAME COLUMN phone TO mobile; CREATE MASK m ON people (mobile) USING (0)")
    assert "1380000" in repr(people.sql(f"FROM people TIMESTAMP AS OF '{before}'"))
    assert "do not fit" in people.fails(f"FROM people TIMESTAMP AS OF '{before}'", user="ann")


def test_served_sql_cannot_reach_the_engine(server):
    for statement in NEVER:
        assert "permission denied" in server.fails(statement), statement
    script = (
        "SET TimeZone = 'Asia/Tokyo'; SET VARIABLE n = 2; CREATE TEMP TABLE t AS SELECT getvariable('n') AS n; FROM t"
    )
    assert server.sql(script) == [[2]]
    server.fails("FROM t", 404)
    assert server.sql("SELECT current_setting('TimeZone')") == [["UTC"]]


def test_files_need_a_grant_on_their_location(server, tmp_path):
    for name in ("in", "inner", "out"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.csv").write_text(f"name\n{name}\n")
    (tmp_path / "in/link.txt").symlink_to(tmp_path / "inner/a.csv")
    allowed = [
        f"FROM '{tmp_path}/in/*.csv'",
        f"CREATE TABLE files USING csv LOCATION '{tmp_path}/in/a.csv'",
        f"COPY (SELECT 1) TO '{tmp_path}/out/b.parquet'",
        f"CREATE TABLE away (id INT) LOCATION '{tmp_path}/out/t'",
    ]
    for statement in allowed:
        assert "location" in server.fails(statement)
    server.sql(f"GRANT READ ON LOCATION '{tmp_path}/in' TO admin; GRANT ALL ON LOCATION '{tmp_path}/out/' TO admin")
    for statement in allowed:
        server.sql(statement)
    for path in ("inner/a.csv", "in/../inner/a.csv", "in/link.txt", "in/*/../../inner/a.csv"):
        server.fails(f"FROM read_text({literal(tmp_path / path)})")
    for statement in ("FROM read_text('in/a.csv')", f"COPY (SELECT 1) TO '{tmp_path}/in/b.csv'"):
        server.fails(statement)
    assert server.sql(f"SELECT count(*) FROM read_text('{tmp_path}/in/*')") == [[1]]
    server.add_user("ann", "SELECT ON files")
    assert server.sql("FROM files", user="ann") == [["in"]]
    server.fails(allowed[0], user="ann")


def test_attaching_needs_its_grant(server, postgres):
    postgres("CREATE TABLE t (id INT); CREATE TABLE other (id INT)")
    attach = f"ATTACH '{postgres.url}' AS dw (TYPE postgres)"
    assert "ATTACH" in server.fails(attach)
    server.sql(f"GRANT ATTACH TO admin; {attach}")
    server.add_user("ann", "SELECT ON dw.public.t")
    for statement in ("INSERT INTO dw.t VALUES (1)", "FROM dw.other", "DETACH dw"):
        server.fails(statement, user="ann")
    server.sql("GRANT INSERT ON DATABASE dw TO ann")
    assert server.sql("INSERT INTO dw.t VALUES (1); FROM dw.t", user="ann") == [[1]]
    assert postgres.name not in repr(server.sql("FROM duckdb_databases()", user="ann"))


def test_a_table_of_files_does_not_follow_links_out_of_its_folder(server, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("in/a.csv", "private.csv"):
        (tmp_path / name).write_text("name\nx\n")
    server.sql(
        f"GRANT READ ON LOCATION '{tmp_path}/in' TO admin; CREATE TABLE files USING csv LOCATION '{tmp_path}/in'"
    )
    server.add_user("ann", "SELECT ON files")
    assert server.sql("FROM files", user="ann") == [["x"]]
    (tmp_path / "in/b.csv").symlink_to(tmp_path / "private.csv")
    assert "location" in server.fails("FROM files", user="ann")


@pytest.mark.parametrize(
    "rules",
    [
        "ALTER TABLE t RENAME COLUMN a TO c; ALTER TABLE t ADD COLUMN a STRING; GRANT SELECT (id, a) ON t TO ann",
        "ALTER TABLE t RENAME COLUMN b TO c; ALTER TABLE t RENAME COLUMN a TO b; GRANT SELECT ON t TO ann;"
        "CREATE MASK m ON t (b) USING (NULL)",
    ],
)
def test_a_reused_name_does_not_open_the_past(server, rules):
    server.add_user("ann")
    server.sql("CREATE TABLE t (id INT PRIMARY KEY, a STRING, b STRING); INSERT INTO t VALUES (1, 'secret', 'plain')")
    ((instant,),) = server.sql("SELECT _hoodie_commit_time FROM t")
    server.sql(rules)
    assert "secret" not in repr(server.sql("FROM t", user="ann"))
    for past in (f"t TIMESTAMP AS OF '{instant}'", f"hudi_query('t', as_of => '{instant}')"):
        assert "do not fit" in server.fails(f"FROM {past}", user="ann")


def test_a_new_policy_fails_an_open_transaction(people):
    people.sql("GRANT DELETE ON people TO ann")
    with people.postgres("ann", autocommit=False) as connection:
        connection.execute("DELETE FROM people")
        people.sql("CREATE POLICY own ON people USING (keeper = current_user)")
        with pytest.raises(errors.InsufficientPrivilege, match="changed during"):
            connection.commit()
    assert people.sql("SELECT count(*) FROM people") == [[2]]
    assert "not a role" in people.fails("DROP ROLE ann", 400)
