"""Random statements for a table `t`, each with plain SQL that does the same to an ordinary DuckDB table."""

import random
from dataclasses import dataclass

from support.sqllogic import properties

IDS = range(12)
PARTS = ["'a'", "'b'", "'c/d'"]
VALUES = {
    "INT": ["0", "1", "-7", "2147483647"],
    "BIGINT": ["0", "2", "-5000000000"],
    "DOUBLE": ["0.5", "-2.25", "1e100"],
    "DECIMAL(6,2)": ["0", "19.99", "-0.01"],
    "DECIMAL(24,4)": ["1.0001", "-12345678901234567890.5"],
    "STRING": ["''", "'x'", "'it''s'", "'华东'"],
    "BOOLEAN": ["true", "false"],
    "DATE": ["'2026-03-01'", "'1969-12-31'"],
    "INT[]": ["[]", "[1, NULL]", "[2]"],
    "STRUCT(a INT, b STRING)": ["{'a': 1, 'b': NULL}", "{'a': NULL, 'b': 'y'}"],
}
# No chain here passes through a type that spells a value differently, so the result is the same for old and new files.
WIDER = {
    "INT": ["BIGINT", "STRING"],
    "BIGINT": ["DECIMAL(24,4)"],
    "DECIMAL(6,2)": ["DECIMAL(24,4)"],
    "DATE": ["STRING"],
}


@dataclass
class Statement:
    sql: str
    plain: list
    # Whether `inserted` less `deleted` must be the change in the number of rows.
    is_counted: bool = True


class Generator:
    """`shape` has the tags of a layout, and any of `keyless`, `unordered` and `unpartitioned`."""

    def __init__(self, shape, seed, plain):
        self.random = random.Random(f"{shape} {seed}")
        self.plain = plain
        tags = shape.split("_")
        self.layout = "_".join(tag for tag in tags if tag not in ("keyless", "unordered", "unpartitioned"))
        self.is_partitioned = "unpartitioned" not in tags
        self.is_ordered = "unordered" not in tags and "keyless" not in tags
        self.is_global = "global" in tags
        self.key = [] if "keyless" in tags else ["id"] if self.is_global or not self.is_partitioned else ["id", "part"]
        self.data = {"c0": "INT", "c1": "STRING", "c2": self.random.choice(list(VALUES))}

    @property
    def columns(self):
        return {"id": "INT", "ver": "INT", **self.data, "part": "STRING"}

    def create(self):
        columns = ", ".join(f"{name} {kind}" for name, kind in self.columns.items())
        options = [properties(self.layout)]
        options += ["primaryKey = 'id'"] * bool(self.key) + ["orderingFields = 'ver'"] * self.is_ordered
        partitioning = "PARTITIONED BY (part)" * self.is_partitioned
        sql = f"CREATE TABLE t ({columns}) USING hudi {partitioning} TBLPROPERTIES ({', '.join(options)})"
        return Statement(sql, [f"CREATE TABLE t ({columns})"], is_counted=False)

    def write(self):
        kinds = {self.insert: 5, self.update: 4, self.delete: 2, self.merge: 6, self.overwrite: 1.5, self.truncate: 0.5}
        return self.random.choices(list(kinds), list(kinds.values()))[0]()

    def insert(self):
        names = ["id", "ver", "part", *self._some(self.data, least=0)]
        self.random.shuffle(names)
        rows = self._rows(names)
        source = self._source(names, rows)
        sql = self.random.choice(
            [
                f"INSERT INTO t ({', '.join(names)}) VALUES {self._tuples(names, rows)}",
                f"INSERT INTO t BY NAME SELECT * FROM {source}",
            ]
        )
        return Statement(sql, self._upserts(rows))

    def update(self):
        joins = self._chance(0.25)
        changes = self._assignments(has_source=joins)
        tail = f"WHERE {self.condition()}"
        if joins:
            rows = self._distinct(self._rows(self.columns), ["id"])
            tail = f"FROM {self._source(self.columns, rows)} {tail} AND t.id = s.id"
        sql = f"UPDATE t SET {self._set(changes)} {tail}"
        return Statement(sql, [f"{sql} AND NOT {self._is_late(changes.get('ver'))}"])

    def delete(self):
        using = f"USING {self._source(['id'], self._rows(['id']))} WHERE t.id = s.id AND"
        sql = f"DELETE FROM t {using if self._chance(0.25) else 'WHERE'} {self.condition()}"
        return Statement(sql, [sql])

    def merge(self):
        names = list(self.columns)
        on = self.key or ["id"]
        rows = self._rows(names)
        if self.is_ordered and self._chance(0.5):
            # The greatest ordering value acts; the sort is stable, so on a tie the last does.
            acting = self._distinct(sorted(rows, key=lambda row: int(row["ver"])), on)
        else:
            rows = acting = self._distinct(rows, on)

        clauses, plain_clauses = [], []
        for when in self._some(["MATCHED", "NOT MATCHED", "NOT MATCHED BY SOURCE"], least=1):
            conditions = [self._merge_condition(when) for _ in range(self.random.randint(1, 2))]
            if when != "NOT MATCHED BY SOURCE" and self._chance(0.7):
                conditions[-1] = None
            for condition in conditions:
                action, plain_action, ordering = self._merge_action(when)
                clauses.append(f"WHEN {when}{f' AND {condition}' if condition else ''} THEN {action}")
                plain_clauses += [
                    f"WHEN {when} AND {condition or 'true'} AND {self._is_late(ordering)} THEN DO NOTHING",
                    f"WHEN {when} AND {condition or 'true'} THEN {plain_action}",
                ]
        join = " AND ".join(f"t.{name} = s.{name}" for name in on)
        self.random.shuffle(names)
        return Statement(
            f"MERGE INTO t USING {self._source(names, rows)} ON {join} {' '.join(clauses)}",
            [f"MERGE INTO t USING {self._source(names, acting)} ON {join} {' '.join(plain_clauses)}"],
        )

    def overwrite(self):
        mode = self.random.choice(["table", "partition", "dynamic"]) if self.is_partitioned else "table"
        names, rows = list(self.columns), self._rows(self.columns)
        clause, replaced = "", "true"
        if mode == "partition":
            part = self.random.choice(PARTS)
            names.remove("part")
            rows = [row | {"part": part} for row in rows]
            clause, replaced = f"PARTITION (part = {part})", f"part = {part}"
        elif mode == "dynamic":
            # A row that loses to one in another partition would leave it unclear which partitions get rows.
            rows = self._distinct(rows, ["id"]) if self.is_global else rows
            replaced = f"part IN ({', '.join(row['part'] for row in rows)})"
        if self.is_global:
            held = {str(key) for (key,) in self.plain.execute(f"SELECT id FROM t WHERE NOT {replaced}").fetchall()}
            # Such an overwrite is refused, so the rows get keys that no partition holds.
            free = [str(key) for key in range(100) if str(key) not in held | {row["id"] for row in rows}]
            rows = [row | {"id": free.pop(0)} if row["id"] in held else row for row in rows]
        sql = (
            f"SET spark.sql.sources.partitionOverwriteMode = {'dynamic' if mode == 'dynamic' else 'static'};\n"
            f"INSERT OVERWRITE t {clause} ({', '.join(names)}) SELECT * FROM {self._source(names, rows)}"
        )
        return Statement(sql, [f"DELETE FROM t WHERE {replaced}", *self._upserts(rows)], is_counted=False)

    def truncate(self):
        if self.is_partitioned and self._chance(0.7):
            match = f"part = {self.random.choice(PARTS)}"
            return Statement(f"TRUNCATE TABLE t PARTITION ({match})", [f"DELETE FROM t WHERE {match}"], False)
        return Statement("TRUNCATE TABLE t", ["DELETE FROM t"], is_counted=False)

    def alter(self):
        """Few names, so that a new column often takes one that another has had."""
        name = self.random.choice(list(self.data))
        free = [f"c{number}" for number in range(5) if f"c{number}" not in self.data]
        kinds = (
            ["add", "rename"] * bool(free) + ["drop"] * (len(self.data) > 1) + ["widen"] * (self.data[name] in WIDER)
        )
        place = ""
        match self.random.choice(kinds):
            case "add":
                name = self.random.choice(free)
                self.data[name] = self.random.choice(list(VALUES))
                change, place = f"ADD COLUMN {name} {self.data[name]}", self.random.choice(["", " FIRST", " AFTER id"])
            case "rename":
                new_name = self.random.choice(free)
                self.data[new_name] = self.data.pop(name)
                change = f"RENAME COLUMN {name} TO {new_name}"
            case "drop":
                del self.data[name]
                change = f"DROP COLUMN {name}"
            case _:
                self.data[name] = self.random.choice(WIDER[self.data[name]])
                change = f"ALTER COLUMN {name} TYPE {self.data[name]}"
        return Statement(f"ALTER TABLE t {change}{place}", [f"ALTER TABLE t {change}"], is_counted=False)

    def _chance(self, probability):
        return self.random.random() < probability

    def _some(self, items, least):
        chosen = self.random.sample(list(items), self.random.randint(least, len(items)))
        return [item for item in items if item in chosen]

    def _value(self, name):
        if name in self.data:
            return f"CAST({self.random.choice([*VALUES[self.data[name]], 'NULL'])} AS {self.data[name]})"
        return str(self.random.choice({"id": IDS, "ver": range(5), "part": PARTS}[name]))

    def _rows(self, names):
        return [{name: self._value(name) for name in names} for _ in range(self.random.randint(1, 8))]

    @staticmethod
    def _distinct(rows, names):
        """The last row of each key."""
        return list({tuple(row[name] for name in names): row for row in rows}.values())

    @staticmethod
    def _tuples(names, rows):
        return ", ".join(f"({', '.join(row[name] for name in names)})" for row in rows)

    def _source(self, names, rows):
        return f"(VALUES {self._tuples(names, rows)}) s({', '.join(names)})"

    @staticmethod
    def _set(changes):
        return ", ".join(f"{name} = {value}" for name, value in changes.items())

    def _is_late(self, ordering):
        return f"({ordering} < t.ver)" if self.is_ordered and ordering else "false"

    def _upserts(self, rows):
        statements = []
        for row in rows:
            same = " AND ".join(f"t.{name} = {row[name]}" for name in self.key) or "false"
            statements += [
                f"DELETE FROM t WHERE {same} AND NOT {self._is_late(row['ver'])}",
                f"INSERT INTO t ({', '.join(row)}) SELECT {', '.join(row.values())} "
                f"WHERE NOT EXISTS (FROM t WHERE {same})",
            ]
        return statements

    def condition(self, table="t"):
        name = self.random.choice(list(self.data))
        ids = ", ".join(self._value("id") for _ in range(4))
        simple = [
            f"{table}.id = {self._value('id')}",
            f"{table}.id IN ({ids})",
            f"{table}.id % 2 = {self.random.randrange(2)}",
            f"{table}.ver {self.random.choice(['<', '>=', '<>'])} {self._value('ver')}",
            f"{table}.part {self.random.choice(['=', '<>'])} {self._value('part')}",
            f"{table}.{name} {self.random.choice(['=', '>=', 'IS DISTINCT FROM'])} {self._value(name)}",
            f"{table}.{name} IS {self.random.choice(['', 'NOT '])}NULL",
        ]
        first, second = self.random.sample(simple, 2)
        return f"({self.random.choice([first, first, f'{first} OR {second}', f'{first} AND {second}'])})"

    def _assignments(self, has_source):
        names = self._some(self.data, least=1)
        if self.is_partitioned and "part" not in self.key and self._chance(0.3):
            names.append("part")
        changes = {}
        for name in names:
            alike = [f"t.{other}" for other, kind in self.data.items() if kind == self.data.get(name)]
            changes[name] = self.random.choice([self._value(name)] * 3 + alike + [f"s.{name}"] * 3 * has_source)
        if self._chance(0.6):
            changes["ver"] = self.random.choice(["t.ver + 1", "t.ver - 1", self._value("ver")] + ["s.ver"] * has_source)
        return changes

    def _merge_condition(self, when):
        tables = {"MATCHED": "ts", "NOT MATCHED": "s", "NOT MATCHED BY SOURCE": "t"}[when]
        return self.condition(self.random.choice(tables))

    def _merge_action(self, when):
        """An action, the same in plain SQL, and the ordering value that it brings, if any."""
        if when == "NOT MATCHED":
            names = list(self.columns) if self._chance(0.6) else ["id", "ver", "part", *self._some(self.data, least=0)]
            action = f"INSERT ({', '.join(names)}) VALUES ({', '.join(f's.{name}' for name in names)})"
            return "INSERT *" if len(names) == len(self.columns) else action, action, None
        has_source = when == "MATCHED"
        if self._chance(0.25):
            return "DELETE", "DELETE", "s.ver" if has_source else None
        if has_source and self._chance(0.5):
            return "UPDATE SET *", f"UPDATE SET {self._set({name: f's.{name}' for name in self.columns})}", "s.ver"
        changes = self._assignments(has_source)
        action = f"UPDATE SET {self._set(changes)}"
        return action, action, changes.get("ver")
