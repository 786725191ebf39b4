"""Tells what a statement does to its session, by its first words."""

import re

from tarn import _native
from tarn.errors import InvalidError

_QUERIES = {"SELECT", "FROM", "VALUES", "TABLE", "WITH", "PIVOT", "UNPIVOT"}
_REPORTS = {"SHOW", "DESCRIBE", "DESC", "SUMMARIZE", "EXPLAIN"}
_CHANGES = {"INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE"}
_BEGINS = {"BEGIN", "START"}
_ENDS = {"COMMIT", "END", "ROLLBACK", "ABORT"}
_OTHERS_WITHOUT_STATE = {"ALTER", "DROP", "CALL", "COPY", "COMMENT"}


class Statement:
    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise TypeError(f"a statement is a str, not {type(text).__name__}")
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise InvalidError(f"the statement is not valid Unicode: {error}") from None
        statements = _native.split_statements(text)
        if len(statements) != 1:
            raise InvalidError(f"give one statement at a time; this text has {len(statements)}")
        self.text = text
        first = re.match(r"[\s(]*(\w+)", statements[0])
        self._verb = first[1].upper() if first else ""

    def _mentions(self, words: str) -> bool:
        """It also looks inside quotes, so use it only where a wrong yes is harmless."""
        return re.search(rf"\b(?:{words})\b", self.text, re.IGNORECASE) is not None

    @property
    def begins_transaction(self) -> bool:
        return self._verb in _BEGINS

    @property
    def ends_transaction(self) -> bool:
        return self._verb in _ENDS

    @property
    def may_change_rows(self) -> bool:
        if self._verb == "WITH":
            return self._mentions("|".join(_CHANGES))
        return self._verb in _CHANGES or self._verb == "EXECUTE"

    @property
    def only_reads(self) -> bool:
        return self._verb in _QUERIES | _REPORTS and not self.may_change_rows

    @property
    def may_change_session(self) -> bool:
        if self._verb == "CREATE":
            return self._mentions("TEMP|TEMPORARY")
        return self._verb not in _QUERIES | _REPORTS | _CHANGES | _OTHERS_WITHOUT_STATE
