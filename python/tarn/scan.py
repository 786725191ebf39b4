"""Reads of one snapshot, whole or in tasks that other processes can run."""

from __future__ import annotations

from collections.abc import Callable

from tarn import _native
from tarn._engine import shared_engine
from tarn.results import Rows


class Scan(Rows):
    """One snapshot of a table, filtered and projected. It can be read any number of times, with the same rows."""

    def __init__(self, scan: _native.Scan) -> None:
        self._scan = scan

    def _rows(self) -> _native.Rows:
        return self._scan.read()

    def tasks(self) -> list[ScanTask]:
        """The same rows in independent pieces, one for each file group that the filter leaves."""
        return [ScanTask((self._scan, number)) for number in range(self._scan.task_count())]


class ScanTask(Rows):
    """A piece of a scan. Pickled, it reads the same rows in any process that can reach the table."""

    def __init__(self, task: tuple[_native.Scan, int] | bytes) -> None:
        self._task = task

    def _rows(self) -> _native.Rows:
        # Not as it is unpickled, where an error would break a process pool instead of failing the task.
        if isinstance(self._task, bytes):
            return shared_engine().lake().restore_task(self._task).read()
        scan, number = self._task
        return scan.read_task(number)

    def __reduce__(self) -> tuple[Callable[[bytes], ScanTask], tuple[bytes]]:
        return ScanTask, (self._task if isinstance(self._task, bytes) else self._task[0].save_task(self._task[1]),)
