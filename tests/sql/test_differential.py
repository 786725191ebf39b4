"""Random statements leave the same rows in tarn as in a plain DuckDB table, and the change feed rebuilds them."""

import itertools
import os
from collections import Counter
from datetime import date
from decimal import Decimal

import duckdb
import pytest

from support.random_sql import Generator, Statement
from support.sqllogic import run_steps

SEEDS = int(os.environ.get("TARN_TEST_SEEDS") or 1)
STEPS = 24
SHAPES = [
    *(f"{kind}{more}" for kind in ("mor", "cow") for more in ("", "_bucket", "_global", "_keyless")),
    *(f"mor{more}_partialblocks" for more in ("", "_bucket", "_global", "_keyless")),
    "mor_unordered",
    "cow_bucket_unordered_unpartitioned",
    "mor_parquetlogs_unpartitioned",
    "mor_orc",
]


def comparable(value):
    """The same for a value from DuckDB and for its JSON from tarn. A row is its sorted names and values."""
    match value:
        case dict():
            return tuple(sorted((name, comparable(item)) for name, item in value.items()))
        case list():
            return tuple(map(comparable, value))
        case float():
            return Decimal(repr(value))
        case date():
            return value.isoformat()
    return value


def bag(rows):
    return Counter(map(comparable, rows))


def assert_same(actual, expected):
    assert actual == expected, f"missing {list((expected - actual).items())}, extra {list((actual - expected).items())}"


class Trial:
    """Runs statements in DuckDB at once, and gathers them into a script for tarn, with a check for each answer."""

    def __init__(self, shape, seed):
        self.plain = duckdb.connect(config={"threads": 1})
        self.generator = Generator(shape, seed, self.plain)
        self.random = self.generator.random
        self.script = []
        # The rows after each step, in the columns of the time. The table `history` has them in the present columns.
        self.snapshots = []
        self.last_alter = 0

    def rows(self, query):
        return self.plain.execute(query).to_arrow_table().to_pylist()

    def expect(self, query, rows=None):
        expected = bag(self.rows(query)) if rows is None else rows
        self.script.append((query, lambda outcome: assert_same(bag(outcome.answers[0]), expected)))

    def run(self, statement):
        before = len(self.rows("FROM t")) if statement.is_counted else 0
        for sql in statement.plain:
            self.plain.execute(sql)
        growth = len(self.rows("FROM t")) - before

        def check_counts(outcome):
            (counts,) = outcome.counts()
            assert counts.get("inserted", 0) - counts.get("deleted", 0) == growth, counts

        self.script.append((statement.sql, check_counts if statement.is_counted else None))
        self.expect("SELECT * FROM t")
        self.expect(f"SELECT * FROM t WHERE {self.generator.condition()}")

    def run_both(self, sql):
        self.run(Statement(sql, [sql], is_counted=False))

    def start(self):
        self.run(self.generator.create())
        self.plain.execute("CREATE TABLE history AS SELECT 0 AS step, * FROM t")
        self.run(self.generator.insert())
        self.end_step()

    def step(self):
        self.script.append((f"SET tarn_direct_parquet = {self.random.choice(['true', 'false'])}", None))
        kind = self.random.choices(["write", "transaction", "alter"], [14, 3, 3])[0]
        if kind == "write":
            self.run(self.generator.write())
        elif kind == "transaction":
            self.run_both("BEGIN")
            for _ in range(self.random.randint(1, 4)):
                self.run(self.generator.write())
            self.run_both(self.random.choice(["COMMIT", "COMMIT", "ROLLBACK"]))
        else:
            statement = self.generator.alter()
            self.run(statement)
            self.plain.execute(statement.plain[0].replace("TABLE t", "TABLE history", 1))
            self.expect("SELECT column_name, column_type FROM (DESCRIBE SELECT * FROM t)")
            self.last_alter = len(self.snapshots)
        self.end_step()

    def end_step(self):
        step = len(self.snapshots)
        self.plain.execute(f"INSERT INTO history BY NAME SELECT {step} AS step, * FROM t")
        self.snapshots.append(bag(self.rows("FROM t")))
        self.script.append((f"SET VARIABLE at{step} = (SELECT max(timestamp) FROM hudi_query_timeline('t'))", None))

    def look_back(self):
        """From every step: time travel, the feed of the next step alone, and both feeds to the end."""
        last = len(self.snapshots) - 1
        states = [bag(self.rows(f"SELECT * EXCLUDE (step) FROM history WHERE step = {n}")) for n in range(last + 1)]
        self.expect_feed("'earliest'", Counter(), states[last])
        for step, state in enumerate(states):
            start = f"getvariable('at{step}')"
            self.expect(f"SELECT * FROM hudi_query('t', as_of => {start})", self.snapshots[step])
            self.expect_feed(start, state, states[last], has_same_columns=step >= self.last_alter)
            if step < last:
                self.expect_feed(f"{start}, getvariable('at{step + 1}')", state, states[step + 1])
            self.expect_latest_state(start, state, states[last])

    def expect_feed(self, bounds, start, end, has_same_columns=False):
        def check(outcome):
            assert_same(replay(start, outcome.answers[0], self.generator.key, has_same_columns), end)

        self.script.append((f"SELECT * FROM tarn_changes('t', {bounds})", check))

    def expect_latest_state(self, bound, start, end):
        def check(outcome):
            # A row that was written again with the same values is there too, so only bounds are known.
            rows = bag(outcome.answers[0])
            assert end - start <= rows <= end, f"missing {list(end - start - rows)}, not live {list(rows - end)}"

        query = f"SELECT {', '.join(self.generator.columns)} FROM hudi_table_changes('t', 'latest_state', {bound})"
        self.script.append((query, check))

    def check(self, tarn):
        """Runs the script so far in a new process."""
        script, self.script = self.script, []
        last_change = None
        for (sql, check), outcome in zip(script, run_steps(tarn, [sql for sql, _ in script]), strict=True):
            last_change = last_change if sql.startswith(("SELECT", "SET VARIABLE", "SET tarn")) else sql
            try:
                assert not outcome.errors, outcome.errors[0]
                if check:
                    check(outcome)
            except AssertionError as error:
                error.add_note(f"at: {sql}\nlast change: {last_change}\nscript: {tarn.folder / 'script.sql'}")
                raise


def replay(rows, changes, key, has_same_columns):
    """Applies changes to rows. Each `before` must be a row that is there, and no key may ever be held twice."""

    def key_of(row):
        return [value for name, value in row if name in key]

    rows = rows.copy()
    for earlier, later in itertools.pairwise(changes):
        assert earlier["position"] <= later["position"]
    for change in changes:
        before, after = comparable(change["before"]), comparable(change["after"])
        assert (bool(before), bool(after)) == {"i": (False, True), "u": (True, True), "d": (True, False)}[change["op"]]
        if before and after:
            assert key_of(before) == key_of(after), change
            # Images can be equal if the column that changed was dropped since.
            assert before != after or not has_same_columns, f"nothing changed in {change}"
        if before:
            assert rows[before] > 0, f"no such row before {change}"
            rows -= Counter([before])
        if after:
            assert not key or key_of(after) not in map(key_of, rows), f"the key is held before {change}"
            rows[after] += 1
    return rows


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("shape", SHAPES)
def test_random_statements(tarn, shape, seed):
    trial = Trial(shape, seed)
    trial.start()
    for _ in range(STEPS):
        trial.step()
    trial.look_back()
    trial.check(tarn)

    trial.expect("SELECT * FROM t")
    trial.run(trial.generator.merge())
    trial.check(tarn)
