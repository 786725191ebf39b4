"""Changes to one table that become one commit."""

from __future__ import annotations

from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from tarn._commits import committing
from tarn._inputs import is_instance, rows_of
from tarn._keys import is_tabular, key_dicts
from tarn.errors import InvalidError
from tarn.reports import WriteResult

if TYPE_CHECKING:
    from tarn.table import Table


def _without_rows(schema: Any) -> Any:
    import pyarrow as pa

    return pa.Table.from_batches([], schema)


class Transaction:
    """Nothing touches the table before `commit()`. A `with` block commits at its end, unless it raises.

    Changes apply in the order given. After one has failed, the transaction is rolled back.
    """

    def __init__(self, table: Table) -> None:
        self._table = table
        self._writer = table._open().begin(table._engine.owner)
        self._was_ended = False
        self.result: WriteResult | None = None
        """Set by the commit."""

    def upsert(self, data: Any) -> None:
        self._write("upsert", data)

    def insert(self, data: Any) -> None:
        self._write("insert", data)

    def delete(self, keys: Any) -> None:
        self._write("delete", keys)

    def overwrite(self, data: Any, *, whole_table: bool = False) -> None:
        self._write("overwrite-table" if whole_table else "overwrite", data)

    def _write(self, operation: str, data: Any) -> None:
        try:
            self._table._open()
            if operation == "delete" and not is_tabular(data):
                data = key_dicts(data, self._table._required_key())
            if is_instance(data, "pyarrow", "RecordBatchReader"):
                self._write_batches(operation, data)
            else:
                self._writer.write(operation, rows_of(data, lambda: self._table.schema))
        except BaseException:
            self._writer.close()
            raise

    def _write_batches(self, operation: str, reader: Any) -> None:
        """A reader may run Python code, which must stay on this thread, see Ctrl-C, and raise its own exceptions."""
        self._writer.write(operation, rows_of(_without_rows(reader.schema)))
        rows_before = 0
        for batch in reader:
            try:
                self._writer.write(operation, rows_of(batch))
            except InvalidError as error:
                if error.line is not None:
                    error.args = (str(error).replace(f"row {error.line},", f"row {error.line + rows_before},", 1),)
                    error.line += rows_before
                raise
            rows_before += batch.num_rows

    def commit(self) -> WriteResult:
        self._table._open()
        self._was_ended = True
        return committing(self._writer.commit, self._keep)

    def _keep(self, fields: dict[str, Any]) -> WriteResult:
        self.result = WriteResult(**fields)
        return self.result

    def rollback(self) -> None:
        self._was_ended = True
        self._writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is not None:
            self.rollback()
        elif not self._was_ended:
            self.commit()
