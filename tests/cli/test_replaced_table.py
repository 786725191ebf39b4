"""What `tarn changes` and `tarn diff` do when two tables only look alike."""

import json
import shutil


def test_a_consumer_notices_that_its_table_was_replaced(tarn):
    tarn("sql", "-c", "CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b (id INT PRIMARY KEY)")
    tarn("sql", "-c", "INSERT INTO b VALUES (50); INSERT INTO a VALUES (1)")
    tarn("changes", "a", "--consumer", "copy")
    shutil.rmtree(tarn.table_path("a"))
    tarn.table_path("b").rename(tarn.table_path("a"))
    tarn("sql", "-c", "INSERT INTO a VALUES (51)")
    assert "replaced" in tarn.fails("changes", "a", "--consumer", "copy")


def test_a_start_in_the_future_does_not_silence_a_consumer(tarn):
    tarn("sql", "-c", "CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a VALUES (1)")
    assert tarn("changes", "a", "--consumer", "copy", "--since", "2099-01-01").stdout == ""
    tarn("sql", "-c", "INSERT INTO a VALUES (2)")
    assert json.loads(tarn("changes", "a", "--consumer", "copy").stdout)["after"] == {"id": 2}


def test_columns_of_two_types_are_still_compared(tarn):
    tarn("sql", "-c", "CREATE TABLE a (id INT PRIMARY KEY, n INT); CREATE TABLE b (id BIGINT PRIMARY KEY, n STRING)")
    tarn("sql", "-c", "INSERT INTO a VALUES (1, 1), (2, 2); INSERT INTO b VALUES (1, '1'), (2, 'two')")
    report = tarn("diff", "a", "b", status=1).stdout
    assert "different: 1" in report
    assert "n is 2 and two" in report
