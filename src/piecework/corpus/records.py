"""What all readers share: their options, and the shape of what they return."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

from piecework.errors import FileFormatError, UsageError

InputFormat = Literal["jsonl", "csv", "parquet", "text"]
TextUnit = Literal["file", "line", "paragraph"]
OnError = Literal["stop", "skip"]

# About this much of a file is parsed at once.
BLOCK_SIZE = 1 << 20

UNDECODABLE = "the bytes here are not valid text (if the file is not UTF-8, name its --encoding)"


def check_choice(name: str, value: object, choices: object) -> None:
    """Refuse a value that the `Literal` type `choices` does not list."""
    if value not in get_args(choices):
        raise UsageError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}.")


@dataclass(frozen=True)
class ReadOptions:
    """How files become documents. Without `input_format`, a file's name decides, or else its start."""

    field: str = "text"
    input_format: InputFormat | None = None
    text_unit: TextUnit = "file"
    encoding: str | None = None
    on_error: OnError = "stop"
    max_document_size: int = 1 << 30

    def __post_init__(self) -> None:
        if self.input_format is not None:
            check_choice("input_format", self.input_format, InputFormat)
        check_choice("text_unit", self.text_unit, TextUnit)
        check_choice("on_error", self.on_error, OnError)
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise UsageError(
                f"{self.encoding!r} is not a known encoding. Try gb18030, big5, cp1252 or utf-16-le."
            ) from None


class Document(NamedTuple):
    """A text, the name of its file, and the line (in Parquet, the row) where it starts, from 1."""

    text: str
    source: str
    line: int


class Batch(NamedTuple):
    """Consecutive documents of one file."""

    texts: list[str]
    source: str
    lines: list[int]


class BadRecord(NamedTuple):
    """A record that holds no document."""

    line: int
    cause: str

    def describe(self, source: str, lines_before: int) -> str:
        """Say where it is and what is wrong."""
        return f"{source}, line {lines_before + self.line}: {self.cause}."

    def error(self, source: str, lines_before: int) -> FileFormatError:
        """Return the error that stops a run here."""
        place = self.describe(source, lines_before)
        return FileFormatError(f"{place} Mend it, or leave out such records with --on-error skip.")


class Records(NamedTuple):
    """What a block of a file holds. Lines count from the block's start, so that blocks parse in any order."""

    texts: Any  # a list of str, or an Arrow array of large strings
    lines: Sequence[int]
    bad: list[BadRecord]
    line_count: int


# A piece of a file that has been read. Calling it parses it, which any thread may do.
Block = Callable[[], Records]


def matching_names(field: str, names: Iterable[str]) -> list[str]:
    """Return the names that mean `field`: itself, or else those that differ in case or outer spaces."""
    alike = [name for name in names if name.strip().casefold() == field.strip().casefold()]
    return [name for name in alike if name == field] or alike


def no_single_field(field: str, names: Sequence[str]) -> str:
    """Explain why `names` do not hold exactly one that means `field`."""
    if matches := matching_names(field, names):
        return f"the field {field!r} could be any of {', '.join(map(repr, matches))}"
    shown = ", ".join(repr(name[:40]) for name in names[:12]) or "nothing"
    return f"there is no field {field!r} (found {shown}; choose one with --field)"
