"""Runs SQL."""

from types import TracebackType
from typing import Any, Self

from tarn._commits import committing
from tarn._engine import Engine
from tarn._parameters import Parameters, bind
from tarn._statements import Statement
from tarn.results import Result


class Session:
    """A SQL session with its own settings, temporary tables and transaction. `Lake.session()` makes one."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._session = engine.lake().connect(engine.owner)

    def sql(self, sql: str, params: Parameters | None = None) -> Result:
        """Runs one statement. `params` is a list for `?` and `$1`, or a dict for `$name`."""
        return self._run(Statement(sql), params)

    def _run(self, statement: Statement, params: Parameters | None) -> Result:
        self._engine.lake()
        text, values = bind(statement.text, params)
        controls_transaction = statement.begins_transaction or statement.ends_transaction

        def execute(outcome: list[Any]) -> None:
            self._session.execute(text, values, controls_transaction, outcome)

        if not statement.only_reads:
            return committing(execute, lambda answer: Result(*answer))
        answers: list[Any] = []
        execute(answers)
        return Result(*answers[0])

    def close(self) -> None:
        """Cancels a running statement, and rolls back an open transaction."""
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()
