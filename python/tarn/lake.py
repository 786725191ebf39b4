"""A folder of tables, and the way in to tarn."""

import os
from collections.abc import Iterable, Mapping, Sequence
from types import TracebackType
from typing import Any, Literal, Self

from tarn._commits import committing
from tarn._engine import Engine
from tarn._inputs import schema_of
from tarn._options import Names, Path, as_names, as_properties
from tarn._parameters import Parameters
from tarn._statements import Statement
from tarn.errors import InvalidError
from tarn.reports import LoadResult
from tarn.results import Result
from tarn.session import Session
from tarn.table import Table


class Lake:
    """Safe to share between threads. Its tables share one memory budget, thread pool and cache."""

    def __init__(self, path: Path, *, memory: int | str | None = None, threads: int | None = None) -> None:
        self.path = os.fspath(path)
        self._engine = Engine(self.path, memory, threads)
        self._sessions: dict[str, Session] = {}

    def sql(self, sql: str, params: Parameters | None = None) -> Result:
        """Runs one statement. `params` is a list for `?` and `$1`, or a dict for `$name`."""
        statement = Statement(sql)
        # Until there are settings or a transaction to share, each statement has a session to itself. So threads run
        # side by side, and an unread result goes on streaming.
        session = self._sessions.get("shared") or self.session()
        if statement.may_change_session:
            session = self._sessions.setdefault("shared", session)
        return session._run(statement, params)

    def session(self) -> Session:
        """A new SQL session, which shares no setting or transaction with `sql()`."""
        return Session(self._engine)

    def table(self, name: Path) -> Table:
        """By `name`, `database.name`, or path."""
        return Table._of(self._engine, self._engine.lake().table(_table_name(name)))

    def table_names(self) -> list[str]:
        """Every table, as `database.name`."""
        return self._engine.lake().table_names()

    def create_table(
        self,
        name: Path,
        schema: Any = None,
        *,
        like: Any = None,
        key: Names = (),
        order_by: Names = (),
        partition_by: Names = (),
        type: Literal["mor", "cow"] = "mor",
        properties: Mapping[str, object] | None = None,
    ) -> Table:
        """Creates an empty table, with the columns of an Arrow `schema` or of the rows in `like`."""
        if (schema is None) == (like is None):
            raise InvalidError("give the columns as either `schema` or `like`")
        if like is None and not hasattr(schema, "__arrow_c_schema__"):
            raise TypeError("`schema` takes an Arrow schema; to take the columns from rows, pass those as `like`")
        columns = schema_of(schema if like is None else like)
        options = _definition(key, order_by, partition_by, type, properties)
        return committing(
            lambda outcome: self._engine.lake().create_table(_table_name(name), columns, options, outcome),
            lambda table: Table._of(self._engine, table),
        )

    def load(
        self,
        table: Path,
        files: Path | Iterable[Path],
        *,
        op: Literal["upsert", "insert", "delete", "overwrite", "overwrite-table"] = "upsert",
        key: Names = (),
        order_by: Names = (),
        partition_by: Names = (),
        type: Literal["mor", "cow"] | None = None,
        properties: Mapping[str, object] | None = None,
        input_format: str | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        header: bool = True,
        columns: Sequence[str] = (),
        null: str | None = None,
        timezone: str | None = None,
        transform: str | None = None,
        rejects: Path | None = None,
        skip_loaded: bool = False,
        add_columns: bool = False,
    ) -> LoadResult:
        """One atomic commit from files or globs, as `tarn load` makes it. A missing table is created."""
        paths = [os.fspath(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
        if not paths:
            raise InvalidError("there are no files to load")
        options = _definition(key, order_by, partition_by, type, properties) | {
            "op": op,
            "input_format": input_format,
            "encoding": encoding,
            "delimiter": delimiter,
            "header": header,
            "columns": as_names(columns),
            "null": null,
            "timezone": timezone,
            "transform": transform,
            "rejects": None if rejects is None else os.fspath(rejects),
            "skip_loaded": skip_loaded,
            "add_columns": add_columns,
        }
        return committing(
            lambda outcome: self._engine.lake().load(_table_name(table), paths, options, outcome),
            lambda fields: LoadResult(**fields),
        )

    def close(self) -> None:
        """Cancels running statements, ends unread results, and rolls back open transactions."""
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<tarn.Lake {self.path!r}{', closed' if self._engine.is_closed else ''}>"


def connect(path: Path = "./lake", *, memory: int | str | None = None, threads: int | None = None) -> Lake:
    """Opens a lake, on disk, S3 or HDFS. Its folder appears with its first table.

    `memory` is in bytes, or a size such as "2GB". The defaults are most of the machine's memory, and all its cores.
    """
    return Lake(path, memory=memory, threads=threads)


def _table_name(name: Path) -> str:
    return name if isinstance(name, str) else os.path.abspath(name)


def _definition(
    key: Names, order_by: Names, partition_by: Names, type: str | None, properties: Mapping[str, object] | None
) -> dict[str, Any]:
    return {
        "key": as_names(key),
        "order_by": as_names(order_by),
        "partition_by": as_names(partition_by),
        "type": type,
        "properties": as_properties(properties or {}),
    }
