"""Spark with Hudi 0.15. A process has one JVM, so this one runs in a process of its own."""

import functools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from support.stock_spark import SETTINGS, StockSpark


@functools.cache
def _spark():
    from hudi_spark import session

    return StockSpark(session(cores=1, settings=SETTINGS, is_old=True))


def _call(method, *arguments):
    try:
        return getattr(_spark(), method)(*arguments)
    except Exception as error:
        # Java's exceptions cannot be pickled.
        raise RuntimeError(str(error)[:5000]) from None


class OldSpark(ProcessPoolExecutor):
    def __init__(self):
        super().__init__(1, multiprocessing.get_context("spawn"))

    def read(self, path, options=None):
        return self.submit(_call, "read", path, options).result()

    def write(self, path, data, options=None):
        self.submit(_call, "write", path, data, options).result()
