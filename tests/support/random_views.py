"""Random queries over three small tables, and random changes to them. The values collide often, and many are null."""

TABLES = {"a": "mor", "b": "cow", "c": "mor"}
COLUMNS = "id INT, k INT, g STRING, n INT, d DECIMAL(9,2), f DOUBLE"


def create_tables():
    layouts = {
        "a": "TBLPROPERTIES (primaryKey = 'id')",
        "b": "TBLPROPERTIES (primaryKey = 'id', type = 'cow')",
        "c": "",
    }
    return [f"CREATE TABLE {table} ({COLUMNS}) {layout}" for table, layout in layouts.items()]


def value(rng, column):
    if rng.random() < 0.2:
        return "NULL"
    if column == "g":
        return f"'{rng.choice(['x', 'y', 'z', ''])}'"
    # Quarters add up exactly in any order.
    return {"k": rng.randrange(6), "n": rng.randrange(-3, 9), "d": rng.randrange(-300, 900) / 100}.get(
        column, rng.randrange(-20, 60) / 4
    )


def change(rng):
    table = rng.choice(list(TABLES))
    where = rng.choice([f"id % 5 = {rng.randrange(5)}", f"k = {rng.randrange(6)}", "g = 'x'", "k IS NULL", "n > 6"])
    rows = ", ".join(
        f"({id}, {', '.join(str(value(rng, column)) for column in 'kgndf')})"
        for id in rng.sample(range(24), rng.randint(1, 8))
    )
    column = rng.choice("kkgndf")
    statements = {
        f"INSERT INTO {table} VALUES {rows}": 8,
        f"UPDATE {table} SET {column} = {value(rng, column)} WHERE {where}": 5,
        f"DELETE FROM {table} WHERE {where}": 4,
        f"INSERT OVERWRITE {table} VALUES {rows}": 0.5,
        f"TRUNCATE {table}": 0.3,
        f"CALL run_compaction(op => 'run', table => '{table if table != 'b' else 'a'}')": 1,
        f"CALL run_clustering(table => '{table}')": 1,
    }
    return rng.choices(list(statements), list(statements.values()))[0]


def condition(rng, side=""):
    n, g, k = (side + column for column in "ngk")
    return rng.choice(
        [f"{n} > {rng.randrange(4)}", f"{g} IN ('x', 'y')", f"{k} IS NOT NULL", f"({n} < 5 OR {g} = 'z')", f"{k} <> 2"]
    )


def rows(rng, depth, sources=tuple(TABLES)):
    """Something for a FROM clause, with the columns k, g, n, d and f."""
    if depth == 0:
        return rng.choice(sources)
    left, right = rows(rng, depth - 1, sources), rows(rng, rng.randrange(depth), sources)
    both = "l.k, r.g, l.n + r.n AS n, coalesce(r.d, l.d) AS d, l.f"
    on = rng.choice(["l.k = r.k", "l.k = r.k", "l.g = r.g AND l.n < r.n", "l.k = r.n", "l.k IS NOT DISTINCT FROM r.k"])
    on += rng.choice(["", "", f" AND {condition(rng, 'r.')}", f" AND {condition(rng, 'l.')}"])
    queries = [
        f"SELECT k, g, n * 2 AS n, d, f FROM {left} WHERE {condition(rng)}",
        f"SELECT {both} FROM {left} AS l JOIN {right} AS r ON {on}",
        f"SELECT {both} FROM {left} AS l JOIN {right} AS r ON {on} JOIN {rng.choice(sources)} AS m ON m.k = r.n",
        f"SELECT {both} FROM {left} AS l LEFT JOIN {right} AS r ON {on}",
        f"SELECT {both} FROM {left} AS l RIGHT JOIN {right} AS r ON {on}",
        f"SELECT k, g, n, d, f FROM {left} AS l {rng.choice(['SEMI', 'ANTI'])} JOIN {right} AS r ON {on}",
        f"SELECT k, g, n, d, f FROM {left} UNION ALL SELECT n, g, k, d, f FROM {right}",
        f"SELECT DISTINCT k, g, n % 2 AS n, 1.5 AS d, f FROM {left}",
        f"SELECT k, g, count(DISTINCT n)::INT AS n, sum(d)::DECIMAL(18,2) AS d, max(f) AS f FROM {left} GROUP BY k, g",
    ]
    return f"({rng.choice(queries)})"


AGGREGATES = [
    "count(*)",
    "count(n)",
    "sum(n)",
    "sum(d)",
    "sum(f)",
    "avg(n)",
    "avg(d)",
    "avg(f)",
    "min(n)",
    "max(d)",
    "min(g)",
    "count(DISTINCT n)",
    "sum(n) FILTER (WHERE g = 'x')",
    "sum(d) / count(*)",
]


def aggregated(source, keys, calls, where="", having=""):
    items = [*keys, *(f"{call} AS v{i}" for i, call in enumerate(calls))]
    grouping = f"GROUP BY {', '.join(keys)}" if keys else ""
    return f"SELECT {', '.join(items)} FROM {source} {where} {grouping} {having}"


def view(rng, sources=tuple(TABLES)):
    """A query that can be followed incrementally, and others that its rows may answer."""
    source = rows(rng, rng.choice([0, 1, 1, 2]), sources)
    shape = rng.choice(["rows", "distinct", "groups", "groups", "groups"])
    keys = rng.sample(["k", "g", "n % 2"], rng.randrange(3))
    calls = rng.sample(AGGREGATES, rng.randint(1, 4))
    if shape == "groups":
        query = aggregated(source, keys, calls, having=rng.choice(["", "", "HAVING count(*) > 1"]))
    elif shape == "rows":
        query = f"SELECT k, g, n, d, f FROM {source} WHERE n >= 0"
    else:
        query = f"SELECT DISTINCT k, g FROM {source}"
    others = [
        aggregated(source, keys[:1], calls[:2]),
        aggregated(source, [], calls, f"WHERE {condition(rng)}"),
        aggregated(source, keys, rng.sample(AGGREGATES, 2), "WHERE n > 1"),
        aggregated(source, keys[::-1], calls[::-1], "WHERE k > 1"),
        f"SELECT g, n FROM {source} WHERE {rng.randrange(-2, 3)} <= n",
        f"SELECT DISTINCT k FROM {source}",
        f"SELECT count(*) FROM ({query}) AS v, a WHERE a.n = 1",
        f"SELECT count(*), sum(s.n) FROM {source} AS s JOIN b ON s.k = b.k GROUP BY b.g",
    ]
    return query, others
