"""`tarn sql --param`, scripts that hold transactions, and scripts that run at once."""

import subprocess

import pytest

from support.command import TIMEOUT_SECONDS
from support.table_files import completed_instants, fingerprint


def sql(tarn, script, status=0, **parameters):
    flags = [word for name, value in parameters.items() for word in ("--param", f"{name}={value}")]
    return tarn("sql", "--format", "csv", "-c", script, *flags, status=status)


def rows(tarn):
    return [tuple(row.values()) for row in tarn.query("SELECT * FROM t ORDER BY id").to_pylist()]


def create(tarn, table_type="mor"):
    sql(
        tarn,
        f"""CREATE TABLE t (id INT, n BIGINT, val STRING) USING hudi
          TBLPROPERTIES (primaryKey = 'id', type = '{table_type}');
        INSERT INTO t VALUES (1, 0, 'a'), (2, 0, 'b')""",
    )
    return tarn.table_path("t")


def test_each_kind_of_statement_takes_parameters(tarn):
    create(tarn)
    sql(tarn, "INSERT INTO t VALUES ($id, $n, $val)", id=3, n=2**53 + 1, val="007")
    sql(tarn, "UPDATE t SET val = $val, n = n + $step WHERE id = $id", id=1, step=5, val="set")
    sql(tarn, "DELETE FROM t WHERE id = $id", id=2)
    merge = """MERGE INTO t USING (SELECT $id::INT AS id) s ON t.id = s.id
        WHEN NOT MATCHED THEN INSERT (id, val) VALUES (s.id, $val)"""
    sql(tarn, merge, id=4, val="merged")

    assert rows(tarn) == [(1, 5, "set"), (3, 2**53 + 1, "007"), (4, None, "merged")]
    assert sql(tarn, "SELECT id FROM t WHERE n > $least", least=10).stdout == "id\n3\n"


def test_each_statement_of_a_script_takes_those_that_it_names(tarn):
    create(tarn)
    script = (
        "UPDATE t SET val = $val WHERE id = $id; SELECT count(*) AS n FROM t; SELECT val FROM t WHERE id = $id::INT + 0"
    )
    assert sql(tarn, script, id=2, val="new").stdout == "n\n2\nval\nnew\n"


@pytest.mark.parametrize("marks", [("?", "?"), ("$1", "$2")])
def test_parameters_by_number(tarn, marks):
    create(tarn)
    sql(tarn, "UPDATE t SET val = {} WHERE id = {}".format(*marks), **{"2": 1, "1": "new"})
    assert rows(tarn) == [(1, 0, "new"), (2, 0, "b")]


@pytest.mark.parametrize("value", ["'; DELETE FROM t; --", "a=b,c", "", "NULL", "$id ?", "[1, 2]", " é\n東京 "])
def test_a_value_is_stored_as_given(tarn, value):
    create(tarn)
    sql(tarn, "UPDATE t SET val = $val WHERE id = $id", val=value, id=1)
    assert rows(tarn) == [(1, 0, value), (2, 0, "b")]


def test_marks_in_strings_and_comments_are_not_parameters(tarn):
    create(tarn)
    sql(tarn, "UPDATE t SET val = '$id ?' /* $other ? */ WHERE id = $id", id=1)
    assert rows(tarn) == [(1, 0, "$id ?"), (2, 0, "b")]


def test_prepared_statements(tarn):
    create(tarn)
    sql(tarn, "PREPARE add AS UPDATE t SET n = n + ? WHERE id = ?; EXECUTE add(5, 1); EXECUTE add(7, 1)")
    assert rows(tarn) == [(1, 12, "a"), (2, 0, "b")]


def test_mistakes_are_named_and_change_nothing(tarn):
    path = create(tarn)
    before = fingerprint(path)

    assert "wanted" in sql(tarn, "DELETE FROM t WHERE id = $wanted", status=1).stderr
    assert "1 OR true" in sql(tarn, "DELETE FROM t WHERE id = $id", status=1, id="1 OR true").stderr
    assert "NAME=VALUE" in tarn.fails("sql", "-c", "DELETE FROM t", "--param", "id", status=2)
    assert fingerprint(path) == before


@pytest.mark.parametrize("source", ["command", "standard_input"])
def test_a_script_that_ends_with_uncommitted_writes_fails(tarn, source):
    path = create(tarn)
    before = fingerprint(path)
    scratch = tarn.folder / "scratch"
    scratch.mkdir()
    script = "BEGIN; DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (3, 0, 'c');"
    flags, text = (["-c", script], None) if source == "command" else ([], script)

    result = tarn("sql", *flags, input=text, status=1, env={"TMPDIR": str(scratch)})

    assert "COMMIT" in result.stderr
    assert fingerprint(path) == before
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("script", ["BEGIN; SELECT * FROM t", "BEGIN; DELETE FROM t; ROLLBACK"])
def test_a_script_with_nothing_to_commit_succeeds(tarn, script):
    path = create(tarn)
    before = fingerprint(path)
    sql(tarn, script)
    assert fingerprint(path) == before


@pytest.mark.parametrize("table_type", ["mor", "cow"])
def test_two_processes_lose_no_increment(tarn, table_type):
    path = create(tarn, table_type)
    commits, each = len(completed_instants(path)), 40
    command = tarn.command("sql", "-c", "UPDATE t SET n = n + 1 WHERE id = 1;" * each)
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "env": tarn.env, "text": True}

    with subprocess.Popen(command, **options) as first, subprocess.Popen(command, **options) as second:
        try:
            messages = [process.communicate(timeout=TIMEOUT_SECONDS)[1] for process in (first, second)]
        finally:
            first.kill()
            second.kill()

    assert (first.returncode, second.returncode) == (0, 0), messages
    assert rows(tarn) == [(1, 2 * each, "a"), (2, 0, "b")]
    write = "commit" if table_type == "cow" else "deltacommit"
    assert sum(action == write for _, action in completed_instants(path)) == commits + 2 * each
