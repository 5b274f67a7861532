"""The argument of the commands that work on one text, which may come on standard input."""

import io
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from piecework.errors import FileFormatError, UsageError
from piecework.files import encoding_of

Text = Annotated[
    str | None, typer.Argument(metavar="TEXT", help="The text. Without it, standard input is read.")
]

_UNDECODED = re.compile("[\udc80-\udcff]")  # what Python makes of bytes that are not text


def read_text(text: str | None) -> str:
    """Return a command's `Text`, or else all of standard input."""
    return "".join(read_lines(text))


def read_lines(text: str | None) -> Iterator[str]:
    """Yield the lines of `read_text` as they arrive, with their ends as they are."""
    if text is None:
        name, lines = "Standard input", _standard_input()
    else:  # in an ASCII locale, Python leaves the UTF-8 of an argument undecoded
        decoded = text.encode(errors="surrogateescape").decode(errors="surrogateescape")
        name, lines = "TEXT", io.StringIO(decoded, newline="")
    try:
        for number, line in enumerate(lines, 1):
            if _UNDECODED.search(line):
                raise FileFormatError(f"{name}, line {number}: the text is not UTF-8. Convert it with iconv.")
            yield line
    except UnicodeDecodeError:
        raise FileFormatError(f"{name} starts as UTF-16 or UTF-32, but is damaged or cut short.") from None


def _standard_input() -> Iterable[str]:
    if sys.stdin is None:
        raise UsageError("There is no text: standard input is closed.")
    stream = io.BufferedReader(io.FileIO(sys.stdin.fileno(), closefd=False))
    encoding = encoding_of(stream.peek(4), unmarked="utf-8-sig")
    errors = "surrogateescape" if encoding == "utf-8-sig" else "strict"
    return io.TextIOWrapper(stream, encoding, errors, newline="")
