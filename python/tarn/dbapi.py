"""tarn as a DB-API 2.0 driver (PEP 249).

As in sqlite3, a transaction begins before the first statement that changes rows, and lasts until `commit()` or
`rollback()`.
"""

from __future__ import annotations

import contextlib
import datetime as dt
import itertools
from collections.abc import Iterable, Iterator
from types import TracebackType
from typing import Any, NamedTuple, Self

from tarn import errors
from tarn._options import Path
from tarn._parameters import Parameters
from tarn._statements import Statement
from tarn.lake import Lake
from tarn.results import Result

apilevel = "2.0"
threadsafety = 1
paramstyle = "qmark"


class Warning(Exception):
    pass


class Error(errors.Error):
    """Its `__cause__` is tarn's own error, if there is one."""


class InterfaceError(Error):
    pass


class DatabaseError(Error):
    pass


class DataError(DatabaseError):
    pass


class OperationalError(DatabaseError):
    pass


class IntegrityError(DatabaseError):
    pass


class InternalError(DatabaseError):
    pass


class ProgrammingError(DatabaseError):
    pass


class NotSupportedError(DatabaseError):
    pass


# Bad data and bad SQL are one kind of error to tarn, so only the message tells them apart.
_BAD_DATA = ("Conversion Error", "Out of Range Error", "column ")


def _class_of(error: errors.Error) -> type[Error]:
    match error:
        case errors.InvalidError() if error.line or error.key or str(error).startswith(_BAD_DATA):
            return DataError
        case errors.InvalidError() | errors.NotFoundError() if not error.file:
            return ProgrammingError
        case errors.UnsupportedError():
            return NotSupportedError
        case errors.InternalError():
            return InternalError
    return OperationalError


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except errors.Error as error:
        raise _class_of(error)(str(error), error.table, error.file, error.line, error.key, error.instant) from error


class _TypeObject:
    """Equal to the type codes, which are SQL's names for types, of one family."""

    def __init__(self, names: str) -> None:
        self._names = frozenset(names.split())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, str):
            return self is other
        return not other.endswith("]") and other.replace("(", " ").partition(" ")[0] in self._names

    def __hash__(self) -> int:
        return hash(self._names)


STRING = _TypeObject("VARCHAR ENUM UUID JSON")
BINARY = _TypeObject("BLOB")
NUMBER = _TypeObject(
    "BOOLEAN TINYINT SMALLINT INTEGER BIGINT HUGEINT UTINYINT USMALLINT UINTEGER UBIGINT UHUGEINT FLOAT DOUBLE DECIMAL"
)
DATETIME = _TypeObject("DATE TIME TIMESTAMP TIMESTAMP_S TIMESTAMP_MS TIMESTAMP_NS INTERVAL")
ROWID = _TypeObject("")

Date = dt.date
Time = dt.time
Timestamp = dt.datetime
Binary = bytes
DateFromTicks = dt.date.fromtimestamp
TimestampFromTicks = dt.datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> dt.time:
    return dt.datetime.fromtimestamp(ticks).time()


class Column(NamedTuple):
    name: str
    type_code: str
    display_size: None = None
    internal_size: None = None
    precision: int | None = None
    scale: int | None = None
    null_ok: None = None


def _describe(name: str, sql_type: str) -> Column:
    if not (sql_type.startswith("DECIMAL(") and sql_type.endswith(")")):
        return Column(name, sql_type)
    precision, scale = sql_type.removeprefix("DECIMAL(").removesuffix(")").split(",")
    return Column(name, sql_type, precision=int(precision), scale=int(scale))


def _values(array: Any, column: Column) -> list[Any]:
    try:
        values: list[Any] = array.to_pylist(maps_as_pydicts="lossy")
    except (ValueError, OverflowError) as error:
        raise DataError(f"column {column.name} has a value that Python cannot hold: {error}") from error
    # Arrow has no 128-bit integers, which sums are, and carries them as decimals.
    return [None if value is None else int(value) for value in values] if column.type_code == "HUGEINT" else values


def _tuples(result: Result, columns: list[Column]) -> Iterator[tuple[Any, ...]]:
    step = 2048  # So that the first row does not wait for a whole batch to become Python objects.
    with _translated():
        for batch in result.to_batches():
            for start in range(0, batch.num_rows, step):
                yield from zip(*map(_values, batch.slice(start, step).columns, columns), strict=True)


class Cursor:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.arraysize = 1
        self.lastrowid = None
        self._is_closed = False
        self._reset()

    def _reset(self) -> None:
        self.description: list[Column] | None = None
        self.rowcount = -1
        self._rows: Iterator[tuple[Any, ...]] | None = None

    def _require_open(self) -> None:
        self.connection._require_open()
        if self._is_closed:
            raise InterfaceError("the cursor is closed")

    def execute(self, operation: str, parameters: Parameters | None = None) -> Self:
        self._require_open()
        self._reset()
        result = self.connection._execute(operation, parameters)
        if result._sql_columns:
            self.description = [_describe(*column) for column in result._sql_columns]
            self._rows = _tuples(result, self.description)
        if written := result.written:
            self.rowcount = written.inserted + written.updated + written.deleted
        return self

    def executemany(self, operation: str, seq_of_parameters: Iterable[Parameters]) -> Self:
        self._require_open()
        counts = [self.execute(operation, parameters).rowcount for parameters in seq_of_parameters]
        self._reset()
        self.rowcount = -1 if -1 in counts else sum(counts)
        return self

    def _fetch(self, size: int | None) -> list[tuple[Any, ...]]:
        self._require_open()
        if self._rows is None:
            raise ProgrammingError("there are no rows to fetch: the last statement gave none, or failed")
        try:
            return list(itertools.islice(self._rows, size))
        except BaseException:
            self._rows = None  # Or the next fetch would pass for the end of the rows.
            raise

    def fetchone(self) -> tuple[Any, ...] | None:
        return next(iter(self._fetch(1)), None)

    def fetchmany(self, size: int | None = None) -> list[tuple[Any, ...]]:
        return self._fetch(max(self.arraysize if size is None else size, 0))

    def fetchall(self) -> list[tuple[Any, ...]]:
        return self._fetch(None)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[Any, ...]:
        if (row := self.fetchone()) is None:
            raise StopIteration
        return row

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Does nothing."""

    def close(self) -> None:
        self._is_closed = True
        self._rows = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()


class Connection:
    """A `with` block commits at its end, or rolls back if it raises, and then closes the connection."""

    def __init__(self, lake: Lake, autocommit: bool) -> None:
        self.autocommit = autocommit
        self._session = lake.session()
        self._in_transaction = False
        self._is_closed = False

    def _require_open(self) -> None:
        if self._is_closed:
            raise InterfaceError("the connection is closed")

    def _execute(self, operation: str, parameters: Parameters | None) -> Result:
        with _translated():
            statement = Statement(operation)
            if statement.ends_transaction or (statement.begins_transaction and not self._in_transaction):
                return self._control(statement)
            if statement.may_change_rows and not (self.autocommit or self._in_transaction):
                self._control(Statement("BEGIN"))
            return self._session._run(statement, parameters)

    def _control(self, statement: Statement) -> Result:
        try:
            result = self._session._run(statement, None)
            self._in_transaction = statement.begins_transaction
            return result
        except BaseException as error:
            if isinstance(error, errors.InvalidError) and str(error).startswith("Parser Error"):
                raise  # Nothing ran.
            # Whether a transaction is open now depends on where this failed, so make sure that none is.
            self._in_transaction = False
            with contextlib.suppress(errors.Error):
                self._session.sql("ROLLBACK")
            raise

    def cursor(self) -> Cursor:
        self._require_open()
        return Cursor(self)

    def commit(self) -> None:
        """If this fails, the transaction is rolled back."""
        self._end("COMMIT")

    def rollback(self) -> None:
        self._end("ROLLBACK")

    def _end(self, verb: str) -> None:
        self._require_open()
        if self._in_transaction:
            self._execute(verb, None)

    def close(self) -> None:
        """Rolls back an open transaction."""
        self._is_closed = True
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            if error is None and not self._is_closed:
                self.commit()
        finally:
            self.close()


def connect(
    lake: Lake | Path = "./lake",
    *,
    memory: int | str | None = None,
    threads: int | None = None,
    autocommit: bool = False,
) -> Connection:
    """Connects to the lake at a path, or to an open one, whose memory and threads it then shares."""
    with _translated():
        if not isinstance(lake, Lake):
            return Connection(Lake(lake, memory=memory, threads=threads), autocommit)
        if memory is not None or threads is not None:
            raise ProgrammingError("an open lake has its memory and threads already")
        return Connection(lake, autocommit)
