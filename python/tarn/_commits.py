"""Keeps an interrupt from hiding a commit that stands."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def committing(call: Callable[[list[Any]], None], wrap: Callable[[Any], T]) -> T:
    """Runs a native call that appends its result to a list, and returns that result wrapped.

    An interrupt that comes too late is still raised, so that the program stops, but it carries the result.
    """
    outcome: list[Any] = []
    try:
        call(outcome)
        return wrap(outcome[0])
    except BaseException as interrupt:
        if outcome:
            vars(interrupt)["committed"] = wrap(outcome[0])
            interrupt.add_note("tarn: this came too late to stop the change, which stands; see its `committed`.")
        raise
