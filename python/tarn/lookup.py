"""Lookups that follow a table."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from tarn import _native
from tarn._keys import key_columns
from tarn.errors import Error
from tarn.results import Result

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class LookupStatus:
    position: str
    """Of the last commit that lookups see."""
    is_in_memory: bool
    memory_bytes: int
    loads: int
    """How often the whole table was read."""
    rows_applied: int
    """Added and removed by refreshes."""
    problem: str
    """Why the last refresh failed, if it did."""


class Found(Result):
    """Rows of the snapshot at `position`, in the order of their keys. `_key_index` tells which key each is for."""

    def __init__(self, rows: _native.Rows, position: str) -> None:
        super().__init__(rows)
        self.position = position


class Lookup:
    """From `Table.open_lookup`. Safe to share between threads."""

    def __init__(self, lookup: _native.Lookup) -> None:
        self._lookup = lookup

    def __arrow_c_schema__(self) -> object:
        return self._lookup.key_schema()

    @property
    def key_schema(self) -> pa.Schema:
        import pyarrow as pa

        return pa.schema(self)

    def find(self, keys: Any) -> Found:
        """Takes keys as `Table.lookup` does, or as one Arrow array. Never waits for a refresh."""
        import pyarrow as pa

        if isinstance(keys, pa.Array | pa.ChunkedArray):
            keys = pa.table([keys], [""])
        elif not isinstance(keys, pa.Table | pa.RecordBatch):
            keys = pa.table(key_columns(keys, list(self.key_schema)))
        rows, position = self._lookup.find(keys.__arrow_c_stream__())
        rows.collect(-1)
        return Found(rows, position)

    def refresh(self) -> None:
        """Returns once lookups see every commit that had completed."""
        self._lookup.refresh()

    @property
    def status(self) -> LookupStatus:
        return LookupStatus(*self._lookup.status())

    def close(self) -> None:
        self._lookup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        # Closing lets go of the GIL while it waits for a refresh to stop.
        with contextlib.suppress(Error, SystemExit):
            self.close()
