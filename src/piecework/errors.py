"""Every error that piecework raises on purpose.

Each is also the built-in type that callers of the original tokenizers catch.
"""


class PieceworkError(Exception):
    """The base of every deliberate error."""


class FileFormatError(PieceworkError, ValueError):
    """A file or a stored state is damaged, or is not of the kind expected."""


class MissingFileError(PieceworkError, FileNotFoundError, ValueError):
    """A file, folder or hub model cannot be found or read."""


class UnsupportedError(PieceworkError, ValueError):
    """A file or an argument asks for something that cannot be done exactly."""


class UsageError(PieceworkError, ValueError):
    """An argument has a value that cannot be honoured."""


class InputTypeError(PieceworkError, TypeError):
    """An argument has the wrong type, or a keyword is unknown."""


class UnknownIdError(PieceworkError, KeyError):
    """An id has no token, where tiktoken's interface raises for that."""


class LimitError(PieceworkError, ValueError):
    """An input is past one of the documented limits."""


class OutputError(PieceworkError, OSError):
    """A file or folder cannot be written."""


class MissingExtraError(PieceworkError, ImportError):
    """An optional dependency is not installed."""


for _error in (PieceworkError, *PieceworkError.__subclasses__()):
    _error.__module__ = "piecework"  # for tracebacks and pickles


def output_error(message: str, cause: OSError) -> OutputError:
    """Return the error for a failed write, with the `errno` by which callers tell a full disk."""
    error = OutputError(message)
    error.errno = cause.errno
    return error
