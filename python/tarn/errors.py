"""One exception class for each kind of error. The kind says what to do next."""


class Error(Exception):
    """Any failure in tarn. The attributes say where it happened, and are None where that is not known."""

    def __init__(
        self,
        message: str = "",
        table: str | None = None,
        file: str | None = None,
        line: int | None = None,
        key: str | None = None,
        instant: str | None = None,
    ) -> None:
        super().__init__(message)
        self.table = table or None
        self.file = file or None
        self.line = line or None
        self.key = key or None
        self.instant = instant or None


class InvalidError(Error):
    """Fix the input or the request."""


class NotFoundError(Error):
    """A table, file or snapshot does not exist."""


class DeniedError(Error):
    """Get permission."""


class ConflictError(Error):
    """Another writer got in first. Nothing was written."""


class UnavailableError(Error):
    """Storage failed, or memory ran out. Nothing was written."""


class CorruptError(Error):
    """A stored file is short or damaged."""


class UnsupportedError(Error):
    """tarn cannot do this correctly."""


class CancelledError(Error):
    """The work was stopped. Nothing was written."""


class CommitUnknownError(Error):
    """The commit may have happened: `table.resolve(error.instant)` finds out."""


class InternalError(Error):
    """A fault in tarn."""


# For the native module, by the names of the engine's ErrorKind.
BY_KIND: dict[str, type[Error]] = {kind.__name__.removesuffix("Error"): kind for kind in Error.__subclasses__()}
