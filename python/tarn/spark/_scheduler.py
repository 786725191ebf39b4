"""Runs the engine's tasks as Spark jobs."""

from __future__ import annotations

import queue
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from tarn._engine import memory_bytes
from tarn.errors import CommitUnknownError, UnavailableError
from tarn.spark._executor import Executor

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# The tasks' results, or why Spark has failed, or None for a cancel.
Outcome: TypeAlias = list[bytes] | str | None
T = TypeVar("T")

_MAX_REASON = 3000


class Scheduler:
    """The engine works on another thread, and the caller's starts the jobs.

    So they are in the caller's job group and pool, and an interrupt reaches them.
    """

    def __init__(self, spark: SparkSession) -> None:
        self._context = spark.sparkContext
        self._executor = Executor.of(spark)
        self._requests: queue.SimpleQueue[tuple[list[bytes], Future[Outcome]] | None] = queue.SimpleQueue()
        self._failure: Exception | None = None
        self._interrupt: BaseException | None = None
        self.workers = max(self._context.defaultParallelism, 1)
        self.task_bytes = memory_bytes(spark.conf.get("spark.tarn.task.size", None))
        self.is_stopped = False

    def run(self, tasks: list[bytes]) -> Outcome:
        """For the engine."""
        outcome: Future[Outcome] = Future()
        self._requests.put((tasks, outcome))
        return outcome.result()

    def drive(self, work: Callable[[], T]) -> T:
        """An interrupt is raised once the work has undone itself. If it came too late, it carries the result."""
        with ThreadPoolExecutor(1, "tarn") as thread:
            done = thread.submit(work)
            done.add_done_callback(lambda _: self._requests.put(None))
            while not done.done():
                try:
                    self._serve_one()
                except BaseException as interrupt:
                    self._interrupt, self.is_stopped = interrupt, True
        failure = done.exception()
        if self._interrupt and not isinstance(failure, CommitUnknownError):
            if not failure:
                vars(self._interrupt)["committed"] = done.result()
            raise self._interrupt
        if isinstance(failure, UnavailableError) and self._failure:
            raise failure from self._failure
        return done.result()

    def _serve_one(self) -> None:
        if (request := self._requests.get()) is None:
            return
        tasks, outcome = request
        results: Outcome = None
        try:
            if not self.is_stopped:
                results = self._context.parallelize(tasks, len(tasks)).map(self._executor.run_task).collect()
        except Exception as error:
            self._failure = error
            results = None if self.is_stopped else f"Spark has failed; nothing was written: {str(error)[:_MAX_REASON]}"
        finally:
            outcome.set_result(results)
