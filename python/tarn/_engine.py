"""An open lake's native state, which its tables and sessions share."""

import itertools
import os
import re

from tarn import _native
from tarn.errors import InvalidError

_OWNERS = itertools.count(1)


def memory_bytes(memory: int | str | None) -> int:
    if memory is None:
        return 0
    size = memory if type(memory) is int else 0
    # Units are powers of 1024, as for the command.
    if isinstance(memory, str) and (parts := re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt])(?:i?b)?", memory.lower())):
        size = int(float(parts[1]) * 1024 ** (1 + "kmgt".index(parts[2])))
    if not 1 <= size < 2**62:
        raise InvalidError(f"memory cannot be {memory!r}: give bytes, or a size such as '512MB' or '2GB'")
    return size


class Engine:
    def __init__(self, path: str, memory: int | str | None = None, threads: int | None = None) -> None:
        if threads is not None and (type(threads) is not int or not 1 <= threads <= 4096):
            raise InvalidError(f"threads cannot be {threads!r}: give a number from 1 to 4096")
        self._lake: _native.Lake | None = _native.open_lake(path, memory_bytes(memory), threads or 0)
        self._process = os.getpid()
        self.owner = next(_OWNERS)

    @property
    def is_closed(self) -> bool:
        return self._lake is None

    def lake(self) -> _native.Lake:
        """Raises if it can no longer be used."""
        lake = self._lake
        if lake is None:
            raise InvalidError("the lake is closed")
        if self._process != os.getpid():
            raise InvalidError("the lake was opened before a fork, which its threads do not survive; connect again")
        return lake

    def close(self) -> None:
        self._lake = None
        _native.close_all(self.owner)


_shared: dict[int, Engine] = {}


def shared_engine(memory: int | str | None = None, threads: int | None = None) -> Engine:
    """For tables and tasks that come without a lake, so that they share one memory budget in each process.

    The first call sets the limits.
    """
    process = os.getpid()
    # They go by their paths, so the lake's own is one that can hold no table.
    return _shared.get(process) or _shared.setdefault(process, Engine("/nonexistent", memory, threads))
