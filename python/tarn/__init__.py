"""A lakehouse on Apache Hudi tables. Start with `tarn.connect(path)`."""

import atexit

from tarn import _native
from tarn.errors import (
    CancelledError,
    CommitUnknownError,
    ConflictError,
    CorruptError,
    DeniedError,
    Error,
    InternalError,
    InvalidError,
    NotFoundError,
    UnavailableError,
    UnsupportedError,
)
from tarn.lake import Lake, connect
from tarn.lookup import Found, Lookup, LookupStatus
from tarn.reports import Diagnosis, Finding, LoadResult, ServiceResult, WriteResult
from tarn.results import Changes, Result, Rows
from tarn.scan import Scan, ScanTask
from tarn.session import Session
from tarn.table import Table
from tarn.transaction import Transaction

__version__: str = _native.version()

__all__ = [
    "CancelledError",
    "Changes",
    "CommitUnknownError",
    "ConflictError",
    "CorruptError",
    "DeniedError",
    "Diagnosis",
    "Error",
    "Finding",
    "Found",
    "InternalError",
    "InvalidError",
    "Lake",
    "LoadResult",
    "Lookup",
    "LookupStatus",
    "NotFoundError",
    "Result",
    "Rows",
    "Scan",
    "ScanTask",
    "ServiceResult",
    "Session",
    "Table",
    "Transaction",
    "UnavailableError",
    "UnsupportedError",
    "WriteResult",
    "connect",
]

atexit.register(_native.shut_down)
