"""Materialized views on TPC-H: refreshing against recomputing, and rewritten queries. See docs/performance.md."""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable

import machine
import tarn
import tpch

SCALE = float(os.environ.get("SCALE") or 5)
ROUNDS = 5
JOINS = """customer JOIN orders ON c_custkey = o_custkey JOIN lineitem ON l_orderkey = o_orderkey
    JOIN nation ON c_nationkey = n_nationkey"""
REVENUE = "sum(l_extendedprice * (1 - l_discount))"
VIEW = f"""SELECT n_name, c_mktsegment, year(o_orderdate) AS year, {REVENUE} AS revenue, avg(l_quantity) AS quantity
    FROM {JOINS} GROUP BY ALL"""
QUERIES = {
    "the view's own query": VIEW,
    "a roll-up": f"SELECT n_name, {REVENUE}, count(*) FROM {JOINS} GROUP BY 1",
    "a filter and a further join": f"""SELECT r_name, avg(l_quantity) FROM {JOINS}
        JOIN (SELECT n_name, r_name FROM nation JOIN region ON n_regionkey = r_regionkey) USING (n_name)
        WHERE c_mktsegment = 'BUILDING' GROUP BY 1""",
}


class Lake:
    def __init__(self, session: tarn.Session) -> None:
        self.session = session

    def timed(self, statement: str) -> tuple[float, list[str], str]:
        began = time.perf_counter()
        result = self.session.sql(statement)
        rows = result.to_pylist()
        return (time.perf_counter() - began) * 1000, sorted(repr([*row.values()]) for row in rows), str(result.notices)

    def recomputed(self, query: str) -> tuple[float, list[str], str]:
        self.session.sql("SET tarn_view_rewrite = false")
        outcome = self.timed(query)
        self.session.sql("SET tarn_view_rewrite = true")
        return outcome

    def turn_over(self) -> None:
        """One order in 2,000 is new and as many of the oldest go, each with its line items."""
        count = round(750 * SCALE)
        ((last_old, offset),) = (
            row.values()
            for row in self.session.sql(f"""SELECT max(o_orderkey), (SELECT max(o_orderkey) FROM orders)
                FROM (SELECT o_orderkey FROM orders ORDER BY 1 LIMIT {count})""").to_pylist()
        )
        # The new ones must differ from the old, or the two would cancel and leave the view as it was.
        for table, key, other in (
            ("orders", "o_orderkey", "o_custkey // 2 + 1 AS o_custkey"),
            ("lineitem", "l_orderkey", "l_quantity + 1 AS l_quantity, l_extendedprice + 1 AS l_extendedprice"),
        ):
            old = f"FROM {table} WHERE {key} <= {last_old}"
            self.session.sql(f"INSERT INTO {table} SELECT * REPLACE ({key} + {offset} AS {key}, {other}) {old}")
            self.session.sql(f"DELETE {old}")

    def scatter(self) -> None:
        self.session.sql(f"""UPDATE lineitem SET l_extendedprice = l_extendedprice + 1
            WHERE hash(l_orderkey, l_linenumber, {time.time_ns()}) % 1000 = 0""")


def measure_refresh(lake: Lake, name: str, change: Callable[[], None]) -> None:
    refreshes, recomputes = [], []
    for _ in range(ROUNDS):
        change()
        refresh_ms, _, told = lake.timed("REFRESH MATERIALIZED VIEW v")
        lake.recomputed(VIEW)
        recompute_ms, right, _ = lake.recomputed(VIEW)
        if "incremental" not in told or lake.timed("FROM v")[1] != right:
            sys.exit(f"error: the view is wrong, or was recomputed: {told}")
        refreshes.append(refresh_ms)
        recomputes.append(recompute_ms)
    report(name, refreshes, recomputes)


def report(name: str, with_view: list[float], without: list[float]) -> None:
    fast, slow = statistics.median(with_view), statistics.median(without)
    print(f"{name}: {fast:.0f} ms (worst {max(with_view):.0f}) against {slow:.0f} ms, {slow / fast:.1f}x", flush=True)


def measure_queries(lake: Lake) -> None:
    for name, query in QUERIES.items():
        fast = [lake.timed(query) for _ in range(ROUNDS)]
        slow = [lake.recomputed(query) for _ in range(3)]
        if fast[0][1] != slow[0][1]:
            sys.exit(f"error: {name} has another answer when rewritten")
        report(name, [it[0] for it in fast], [it[0] for it in slow])


def survey(lake: Lake) -> None:
    queries = {
        f"q{int(file.stem[1:])}": file.read_text().strip().rstrip(";") for file in sorted(tpch.QUERIES.glob("*.sql"))
    }
    for name, query in queries.items():
        lake.session.sql(f"CREATE MATERIALIZED VIEW {name} AS {query}")
    lake.turn_over()
    for table, key in (("partsupp", "ps_partkey"), ("part", "p_partkey"), ("supplier", "s_suppkey")):
        comment = key.split("_")[0] + "_comment"
        lake.session.sql(f"UPDATE {table} SET {comment} = 'changed' WHERE {key} <= 10")
    for name, query in queries.items():
        refresh_ms, _, told = lake.timed(f"REFRESH MATERIALIZED VIEW {name}")
        recompute_ms, right, _ = lake.recomputed(query)
        rewritten_ms, rows, _ = lake.timed(query)
        if rows != right or lake.timed(f"FROM {name}")[1] != right:
            sys.exit(f"error: the view {name} is wrong")
        print(
            f"{name}: query {recompute_ms:.0f} ms, rewritten {rewritten_ms:.0f} ms, refresh {refresh_ms:.0f} ms, {told}"
        )
        lake.session.sql(f"DROP MATERIALIZED VIEW {name}")


def main() -> None:
    print(f"TPC-H at scale {SCALE:g}; {machine.describe()}")
    files = tpch.generate(SCALE)
    with tempfile.TemporaryDirectory() as folder, tarn.connect(folder) as opened, opened.session() as session:
        for table, key in tpch.KEYS.items():
            opened.load(table, files / f"{table}.parquet", key=key)
        lake = Lake(session)
        session.sql(f"CREATE MATERIALIZED VIEW v AS {VIEW}")
        measure_refresh(lake, "new orders in, oldest out", lake.turn_over)
        measure_queries(lake)
        session.sql("DROP MATERIALIZED VIEW v")
        survey(lake)
        session.sql(f"CREATE MATERIALIZED VIEW v AS {VIEW}")
        measure_refresh(lake, "scattered updates", lake.scatter)


if __name__ == "__main__":
    main()
