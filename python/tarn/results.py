"""Rows on their way out: to pyarrow, pandas, Polars, or anything that reads an Arrow stream."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tarn import _display, _native
from tarn.errors import Error
from tarn.reports import WriteResult

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

_ALL = -1
_MAX_NOTE = 2000


class Rows(ABC):
    """What results, scans and scan tasks have in common."""

    @abstractmethod
    def _rows(self) -> _native.Rows: ...

    def __arrow_c_schema__(self) -> object:
        return self._rows().schema()

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self._rows().stream()

    @property
    def schema(self) -> pa.Schema:
        import pyarrow as pa

        return pa.schema(self)

    def to_arrow(self) -> pa.Table:
        import pyarrow as pa

        return pa.table(self._rows().collect(_ALL))

    def to_pandas(self, **options: Any) -> pd.DataFrame:
        """The options are those of `pyarrow.Table.to_pandas`."""
        return self.to_arrow().to_pandas(**options)

    def to_polars(self) -> pl.DataFrame:
        import polars as pl

        return pl.DataFrame(self._rows().collect(_ALL))

    def to_pylist(self) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self.to_arrow().to_pylist()
        return rows

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        """Streams the rows, and keeps none in memory."""
        import pyarrow as pa

        rows = self._rows()
        for number in itertools.count():
            if (batch := rows.take(number)) is None:
                return
            yield from pa.table(batch).to_batches()

    def _preview(self) -> _display.Preview | str:
        import pyarrow as pa

        try:
            first = self._rows().collect(_display.MAX_ROWS + 1)
        except Error as error:
            return f"<tarn.{type(self).__name__}, unreadable: {str(error)[:_MAX_NOTE]}>"
        return _display.Preview.of(pa.table(first), first.is_complete)

    def __repr__(self) -> str:
        preview = self._preview()
        return preview if isinstance(preview, str) else preview.as_text()

    def _repr_html_(self) -> str:
        preview = self._preview()
        return _display.note_as_html(preview) if isinstance(preview, str) else preview.as_html()


class Result(Rows):
    """The answer of a statement or a lookup.

    Printing it, and the `to_` methods other than `to_batches`, keep the rows, so it can be read again. Read as a
    stream, it keeps none.
    """

    def __init__(
        self,
        rows: _native.Rows,
        columns: Sequence[tuple[str, str]] | None = None,
        notices: Sequence[str] = (),
        written: dict[str, Any] | None = None,
    ) -> None:
        self._source = rows
        self._sql_columns = columns
        self.notices = tuple(notices)
        """What the statement has to say beside its rows."""
        self.written = None if written is None else WriteResult(**written)
        """The counts of a statement that changes a table's rows."""

    def _rows(self) -> _native.Rows:
        return self._source

    def _preview(self) -> _display.Preview | str:
        if self._sql_columns == []:
            return "\n".join(self.notices)[:_MAX_NOTE] or "OK"
        return super()._preview()


class Changes(Result):
    """A table's changes, as `op`, `ts_ms`, `position`, `before` and `after`."""

    def __init__(self, rows: _native.Rows, position: str, feed: _native.Feed) -> None:
        super().__init__(rows)
        self._feed = feed
        self.position = position or "earliest"
        """Where they end, which is the `since` for the next ones."""

    def acknowledge(self) -> None:
        """Moves the consumer, if one was named, past these changes. Call it once they are safe."""
        self._feed.acknowledge()
