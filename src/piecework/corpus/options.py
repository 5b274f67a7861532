"""The options that say how files become documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from piecework.arguments import choice, whole_number
from piecework.errors import InputTypeError, UsageError

InputFormat = Literal["jsonl", "json", "csv", "tsv", "parquet", "arrow", "xlsx", "text"]
TextUnit = Literal["file", "line", "paragraph"]
OnError = Literal["stop", "skip"]
Loss = Literal["assistant", "last", "all"]  # which tokens of a conversation are learnt
Quoting = Literal["csv", "none"]

DEFAULT_FIELD = "text"


@dataclass(frozen=True)
class ReadOptions:
    """Where an option is None, the file decides. docs/inputs.md describes each."""

    field: str | Sequence[str] | None = None
    input_format: InputFormat | None = None
    text_unit: TextUnit = "file"
    encoding: str | None = None
    on_error: OnError = "stop"
    max_document_size: int = 1 << 30
    column: int | Sequence[int] | None = None
    delimiter: str | None = None
    quoting: Quoting | None = None
    skip_lines: int | None = None
    # Fields after `field`, which a record may lack. With these, none is required by default.
    optional: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.input_format is not None:
            choice("input_format", self.input_format, InputFormat)
        if self.quoting is not None:
            choice("quoting", self.quoting, Quoting)
        choice("text_unit", self.text_unit, TextUnit)
        choice("on_error", self.on_error, OnError)
        if not self.fields or not all(isinstance(name, str) for name in self.fields):
            raise InputTypeError(f"field must be a name or a list of names, not {self.field!r}.")
        if self.columns and self.field is not None:
            raise UsageError("Give --field for a table with a header, or --column for one without, not both.")
        if self.skip_lines is not None:
            whole_number("skip_lines", self.skip_lines)
        if self.delimiter is not None and (
            not isinstance(self.delimiter, str) or len(self.delimiter) != 1 or self.delimiter in '"\r\n'
        ):
            raise UsageError(f"delimiter must be one character, such as ';', not {self.delimiter!r}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise UsageError(
                f"{self.encoding!r} is not a known encoding. Try gb18030, big5, cp1252 or utf-16-le."
            ) from None

    @property
    def fields(self) -> tuple[str, ...]:
        """The names of the fields to read."""
        return self.required + self.optional

    @property
    def required(self) -> tuple[str, ...]:
        """Those that each record must have."""
        if self.field is None:
            return () if self.optional else (DEFAULT_FIELD,)
        return tuple(self.field) if isinstance(self.field, list | tuple) else (self.field,)  # type: ignore[return-value]

    @property
    def columns(self) -> tuple[int, ...]:
        """The numbers, from 1, of the columns to read instead."""
        if self.column is None:
            return ()
        numbers = self.column if isinstance(self.column, list | tuple) else [self.column]
        return tuple(whole_number("column", number, least=1) for number in numbers)
