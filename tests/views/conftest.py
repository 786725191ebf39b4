from collections import Counter

import pytest

import tarn as library


class Sql:
    """One session on the lake of the `tarn` fixture."""

    def __init__(self, session):
        self.session = session

    def __call__(self, script):
        """The last statement's rows."""
        for statement in script.split(";"):
            rows = self.session.sql(statement).to_pylist()
        return [tuple(row.values()) for row in rows]

    def says(self, statement):
        return "\n".join(self.session.sql(statement).notices)

    def bag(self, query):
        columns = self.session.sql(query).to_arrow().columns
        return Counter(zip(*(column.to_pylist() for column in columns), strict=True))

    def recomputed(self, query):
        self.session.sql("SET tarn_view_rewrite = false")
        rows = self.bag(query)
        self.session.sql("SET tarn_view_rewrite = true")
        return rows

    def verdict(self, query):
        """What EXPLAIN says of views."""
        return dict(self(f"EXPLAIN {query}")).get("materialized_views", "").strip()


@pytest.fixture
def sql(tarn):
    with library.connect(tarn.lake, threads=2) as lake, lake.session() as session:
        yield Sql(session)


@pytest.fixture
def shop(sql):
    sql("""CREATE TABLE orders (id INT PRIMARY KEY, customer INT, day DATE, fee DECIMAL(9,2), placed TIMESTAMP);
        CREATE TABLE customers (id INT PRIMARY KEY, name STRING, region STRING);
        INSERT INTO customers VALUES (1, 'a', 'north'), (2, 'b', 'north'), (3, 'c', 'south'), (4, 'd', NULL);
        INSERT INTO orders SELECT range, range % 5, DATE '2026-03-01' + (range % 40)::INT, range / 7,
            TIMESTAMPTZ '2026-03-01 00:00:00+00' + INTERVAL (range) HOUR FROM range(200)""")
    return sql
