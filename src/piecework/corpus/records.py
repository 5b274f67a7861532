"""What all readers return: the wanted fields of a file's records, a block at a time."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from piecework.errors import FileFormatError, LimitError

# About this much of a file is parsed at once.
BLOCK_SIZE = 1 << 20

UNDECODABLE = "the bytes here are not valid text (if the file is not UTF-8, name its --encoding)"


class BadRecord(NamedTuple):
    """A record that holds no document."""

    line: int
    cause: str


class Extent(NamedTuple):
    """The stretch of an input that a block covers."""

    line_count: int = 0  # a reader that counts from the file's start, and not the block's, leaves it at 0
    unit: str = "line"  # what lines are called: in some formats they are rows or records
    member: str = ""  # within an archive or a workbook, such as "/train/a.jsonl"


class Records(NamedTuple):
    """What a block of a file holds. Lines count from the block's start, so that blocks parse in any order."""

    # For each wanted field, a list of its values or an Arrow array. One of large strings is valid UTF-8.
    # Where a record lacks an optional field, the value is None, or in a table "".
    columns: Sequence[Any]
    lines: Sequence[int]
    bad: list[BadRecord]
    extent: Extent


# A piece of a file that has been read. Calling it parses it, which any thread may do. It can be pickled.
Block = Callable[[], Records]


class Place:
    """Follows the blocks of an input in order, to say where their records are."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._extent = Extent()
        self.lines_before = 0

    def enter(self, extent: Extent) -> None:
        """Move on to the next block."""
        is_same_file = extent.member == self._extent.member
        self.lines_before = self.lines_before + self._extent.line_count if is_same_file else 0
        self._extent = extent

    @property
    def name(self) -> str:
        """The file that the block is from."""
        return self._source + self._extent.member

    def describe(self, record: BadRecord) -> str:
        """Say where a record of the block is, and what is wrong with it."""
        return f"{self.name}, {self._extent.unit} {self.lines_before + record.line}: {record.cause}."

    def error(self, record: BadRecord) -> FileFormatError:
        """Return the error that stops a run here."""
        advice = "Mend it, or leave out such records with --on-error skip."
        return FileFormatError(f"{self.describe(record)} {advice}")


def too_large(name: str, limit: int) -> LimitError:
    """Return the error for a document of more than `limit` bytes."""
    return LimitError(
        f"{name} holds a document of more than {limit:,} bytes, the limit. Plain text can be read by "
        "--text-unit line or paragraph; pack's limit can be raised with --max-document-size."
    )


def is_text(string: str) -> bool:
    """Whether a string that was decoded with "surrogateescape" had only valid bytes."""
    try:
        string.encode()
    except UnicodeEncodeError:
        return False
    return True
