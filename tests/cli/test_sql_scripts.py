"""Where `tarn sql` takes statements from, and how it stops."""

import signal
import subprocess

import pytest

from support.command import TIMEOUT_SECONDS

SCRIPT = "-- totals; by day\r\nSELECT 'é;' AS a;\r\n\r\n/* ; */ SELECT\r\n  2 AS b\r\n"
FAILING = "SELECT 1 AS a;\r\n\r\n-- a comment\r\nSELECT no_such_column;\r\nCOPY (SELECT 1) TO 'later.csv';\r\n"


@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "utf-8"), *[("\ufeff", e) for e in ("utf-8", "utf-16-le", "utf-16-be")]]
)
def test_scripts_as_editors_save_them(tarn, mark, encoding):
    script = (mark + SCRIPT).encode(encoding)
    (tarn.folder / "my script.sql").write_bytes(script)
    assert tarn("sql", "--format", "csv", "-f", "my script.sql").stdout == "a\né;\nb\n2\n"
    assert tarn("sql", "--format", "csv", input=script).stdout == "a\né;\nb\n2\n"


def test_a_command_may_begin_with_a_comment(tarn):
    assert tarn("sql", "--format", "csv", "-c", SCRIPT).stdout == "a\né;\nb\n2\n"


def test_an_empty_command_does_not_read_standard_input(tarn):
    assert tarn("sql", "-c", "", input="SELECT 1").stdout == ""


def test_the_first_error_stops_the_script_and_names_its_line(tarn):
    (tarn.folder / "report.sql").write_text(FAILING)
    result = tarn("sql", "--format", "csv", "-f", "report.sql", status=1)
    assert result.stdout == "a\n1\n"
    assert "report.sql, line 4: " in result.stderr
    assert "no_such_column" in result.stderr
    assert not (tarn.folder / "later.csv").exists()
    assert "standard input, line 4: " in tarn.fails("sql", input=FAILING)


def test_an_error_among_the_rows_leaves_json_unclosed(tarn):
    query = "SELECT CASE WHEN range = 3000000 THEN error('bad row') END AS a FROM range(3000001)"
    result = tarn("sql", "--format", "json", "-c", query, status=1)
    assert "bad row" in result.stderr
    assert not result.stdout.rstrip().endswith("]")


def test_unreadable_scripts_are_named(tarn):
    (tarn.folder / "folder.sql").mkdir()
    assert "missing.sql: No such file" in tarn.fails("sql", "-f", "missing.sql")
    assert "folder.sql: Is a directory" in tarn.fails("sql", "-f", "folder.sql")
    assert "zero byte" in tarn.fails("sql", input=b"SELECT 1\0 WHERE false")
    assert "UTF-16" in tarn.fails("sql", input=b"\xff\xfeS\0E")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("endless", ["sum(hash(range))", "range"], ids=["computing", "waiting_on_a_pipe"])
def test_a_signal_cancels_the_statement_and_the_rest(tarn, number, endless):
    script = f"SELECT 1 AS a; SELECT {endless} FROM range(1000000000000); COPY (SELECT 1) TO 'later.csv'"
    command = tarn.command("sql", "--format", "csv", "-c", script)
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=tarn.folder, env=tarn.env
    ) as sql:
        try:
            assert sql.stdout.read(4) == b"a\n1\n"
            with pytest.raises(subprocess.TimeoutExpired):
                sql.wait(0.3)
            sql.send_signal(number)
            assert sql.wait(TIMEOUT_SECONDS) == 1
            assert b"cancelled" in sql.stderr.read()
        finally:
            sql.kill()
    assert not (tarn.folder / "later.csv").exists()


def test_an_ordering_field_that_has_no_effect_is_reported(tarn):
    create = "CREATE TABLE {} (id INT PRIMARY KEY, v INT) TBLPROPERTIES (preCombineField = 'v', recordMergeMode = '{}')"
    assert "ordering field is ignored" in tarn("sql", "-c", create.format("a", "COMMIT_TIME_ORDERING")).stdout
    assert "ignored" not in tarn("sql", "-c", create.format("b", "EVENT_TIME_ORDERING")).stdout
