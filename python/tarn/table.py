"""A handle on one Hudi table."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Self

from tarn import _native
from tarn._commits import committing
from tarn._engine import Engine, shared_engine
from tarn._filters import Filter, conditions
from tarn._inputs import rows_of
from tarn._keys import KeySet, key_columns
from tarn._options import Names, Path, Time, as_instant, as_names, as_properties
from tarn.errors import InvalidError
from tarn.lookup import Lookup
from tarn.reports import Diagnosis, Finding, ServiceResult, WriteResult
from tarn.results import Changes, Result
from tarn.scan import Scan
from tarn.session import Session
from tarn.transaction import Transaction

if TYPE_CHECKING:
    import pyarrow as pa


class Table:
    """Each call sees the latest commit, and each write is one atomic commit. Safe to share between threads."""

    def __init__(self, path: Path) -> None:
        """Opens the table at a path, with no lake."""
        location = os.fspath(path)
        self._engine = shared_engine()
        self._table = self._engine.lake().table(location if "/" in location else os.path.abspath(location))

    @classmethod
    def _of(cls, engine: Engine, table: _native.Table) -> Self:
        self = cls.__new__(cls)
        self._engine, self._table = engine, table
        return self

    def _open(self) -> _native.Table:
        self._engine.lake()
        return self._table

    @property
    def path(self) -> str:
        return self._table.path()

    def __arrow_c_schema__(self) -> object:
        return self._open().schema()

    @property
    def schema(self) -> pa.Schema:
        """Without the `_hoodie_` columns."""
        import pyarrow as pa

        return pa.schema(self)

    @property
    def properties(self) -> dict[str, str]:
        """The content of hoodie.properties."""
        return self._open().properties()

    def set_properties(self, properties: Mapping[str, object]) -> list[str]:
        """Returns a sentence for each thing that it changed."""
        changes = as_properties(properties)
        return committing(lambda outcome: self._open().set_properties(changes, outcome), list)

    @property
    def key(self) -> list[str]:
        """The key's columns; empty if the table has none."""
        names = self.properties.get("hoodie.table.recordkey.fields", "").split(",")
        return [name.strip() for name in names if name.strip()]

    def _required_key(self) -> list[str]:
        if not (key := self.key):
            raise InvalidError(f"{self.path} has no key; find or delete its rows with SQL", table=self.path)
        return key

    def transaction(self) -> Transaction:
        return Transaction(self)

    def _write(self, operation: str, data: Any) -> WriteResult:
        transaction = Transaction(self)
        transaction._write(operation, data)
        return transaction.commit()

    def upsert(self, data: Any) -> WriteResult:
        """Adds rows, and replaces those with the same key unless they have a greater ordering value."""
        return self._write("upsert", data)

    def insert(self, data: Any) -> WriteResult:
        """Adds rows without looking at what is stored, so it may repeat a key."""
        return self._write("insert", data)

    def delete(self, keys: Any) -> WriteResult:
        """Takes keys as `lookup` does. Dicts and tables may also have the ordering and partition columns."""
        return self._write("delete", keys)

    def overwrite(self, data: Any, *, whole_table: bool = False) -> WriteResult:
        """Replaces the partitions that the rows fall in, or all of them."""
        return self._write("overwrite-table" if whole_table else "overwrite", data)

    def resolve(self, instant: str) -> bool:
        """After a `CommitUnknownError`: returns True if that commit stands, or else rolls it back for good."""
        return self._open().resolve(instant)

    def _instant(self, time: Time | None) -> str:
        return as_instant(time, {} if time is None or isinstance(time, str) else self.properties)

    def scan(
        self,
        columns: Names | None = None,
        *,
        filter: Filter | None = None,
        as_of: Time | None = None,
        mode: Literal["snapshot", "read_optimized"] = "snapshot",
    ) -> Scan:
        """Reads one snapshot. `filter` is like `{"id": [1, 2]}` or `[("fee", ">", 0)]`, and all of it must hold."""
        options: dict[str, Any] = {
            "columns": None if columns is None else as_names(columns),
            "filter": [],
            "as_of": self._instant(as_of),
            "mode": mode,
        }
        if filter:
            # The columns that the table had at that time.
            schema = self.schema if as_of is None else Scan(self._open().scan(options | {"columns": None})).schema
            options["filter"] = conditions(filter, schema)
        return Scan(self._open().scan(options))

    def lookup(self, keys: Any, columns: Names | None = None, *, as_of: Time | None = None) -> Result:
        """The rows that have these keys, in no fixed order.

        `keys` is one key or a collection of them, each a value, a tuple for a composite key, or a dict. It may also be
        a table or data frame with the key's columns.
        """
        stored = {field.name.lower(): field for field in self.schema}
        key = self._required_key()
        if nested := [name for name in key if name.lower() not in stored]:
            raise InvalidError(f"the key {nested[0]} is not a top-level column; find its rows with SQL", self.path)
        wanted = key_columns(keys, [stored[name.lower()] for name in key])
        # Part of a composite key may be null, which no list of values matches.
        listed = [name for name, part in wanted.items() if len(key) == 1 or part.null_count == 0]
        filter = {name: wanted[name].drop_null().unique() for name in listed}
        if len(key) == 1:
            return _kept(self.scan(columns, filter=filter, as_of=as_of))
        if columns is None:
            return _kept(KeySet(wanted).rows_in(self.scan(filter=filter, as_of=as_of)))
        shown = as_names(columns)
        needed = [name for name in wanted if name.lower() not in map(str.lower, shown)]
        found = KeySet(wanted).rows_in(self.scan(shown + needed, filter=filter, as_of=as_of))
        return _kept(found.drop_columns(needed))

    def open_lookup(
        self,
        by: Names | None = None,
        columns: Names | None = None,
        *,
        filter: Filter | None = None,
        follow: bool = True,
        hold_rows: bool = True,
    ) -> Lookup:
        """Keeps the table ready for many lookups by its key, or by other columns, and follows its commits."""
        options: dict[str, Any] = {
            "columns": None if columns is None else as_names(columns),
            "filter": conditions(filter, self.schema) if filter else [],
            "as_of": "",
            "mode": "snapshot",
        }
        names = [] if by is None else as_names(by)
        return Lookup(self._open().open_lookup(self._engine.owner, names, options, bool(follow), bool(hold_rows)))

    def changes(self, since: Time | None = None, *, consumer: str | None = None) -> Changes:
        """The changes after `since`: "earliest", "latest", an instant or a time.

        By default they start where the consumer stopped, or else at the earliest.
        """
        if consumer and self._engine is shared_engine():
            raise InvalidError("a consumer's position is kept in a lake: open the table with lake.table(path)")
        feed = self._engine.lake().changes(self._engine.owner, self.path, self._instant(since), consumer or "")
        rows, position = feed.poll()
        if rows is None:
            none = Session(self._engine).sql("FROM tarn_changes(?, ?) LIMIT 0", [self.path, position or "earliest"])
            rows = none._rows()
        return Changes(rows, position, feed)

    def maintain(self, *, full: bool = False, dry_run: bool = False) -> list[ServiceResult]:
        """Runs the table services that are due. `full` leaves no log, and no small file that could be merged."""
        return [ServiceResult(**fields) for fields in self._open().maintain(bool(full), bool(dry_run))]

    def diagnose(self) -> Diagnosis:
        """Reads every live file, and changes nothing."""
        found = self._open().diagnose()
        return Diagnosis(is_writable=found["is_writable"], findings=tuple(Finding(**f) for f in found["findings"]))

    def __repr__(self) -> str:
        return f"<tarn.Table {self.path!r}>"


def _kept(data: Any) -> Result:
    rows = rows_of(data)
    rows.collect(-1)
    return Result(rows)
