"""What writes and upkeep report. These are plain values, which can be compared and pickled."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class WriteResult:
    """Every row given is counted once, in one of the first five counts."""

    inserted: int
    updated: int
    deleted: int
    superseded: int
    """Lost to a newer row or delete."""
    not_found: int
    """Deletes of keys that the table does not hold."""
    partitions_replaced: int
    files_written: int
    bytes_written: int
    instant: str
    """Empty if nothing was committed."""
    retries: int
    upkeep_problem: str
    """Why a table service failed after the commit, which stands."""


@dataclass(frozen=True, kw_only=True)
class LoadResult(WriteResult):
    read: int
    rejected: int
    files_skipped: int
    created: bool
    notices: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class ServiceResult:
    """What one table service did, or would do."""

    service: str
    instant: str
    summary: str
    count: int
    bytes_written: int


@dataclass(frozen=True, kw_only=True)
class Finding:
    check: str
    severity: Literal["note", "warning", "damage"]
    message: str
    remedy: str


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    is_writable: bool
    findings: tuple[Finding, ...]

    @property
    def is_damaged(self) -> bool:
        return any(finding.severity == "damage" for finding in self.findings)
