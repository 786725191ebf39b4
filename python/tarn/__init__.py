"""A lakehouse on Apache Hudi tables. Start with `tarn.connect(path)`."""

import atexit

try:
    from tarn import _native
except ImportError as error:
    if "GLIBCXX" in str(error) or "CXXABI" in str(error):
        error.add_note("An older libstdc++ than tarn needs is loaded already: import tarn before pyarrow and the like.")
    elif "cannot open shared object file" in str(error):
        error.add_note("tarn loads its libraries from the cache that it was built with: run `make setup` and rebuild.")
    raise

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
