"""The one place that reads a model's files, however an editor or a checkout has saved them."""

import codecs
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from piecework.cache import cached, digest
from piecework.errors import FileFormatError, InputTypeError, LimitError, MissingFileError
from piecework.recipe.record import Lazy

T = TypeVar("T")

MAX_FILE_SIZE = 512 << 20
MAX_LINES = (1 << 22) - 1  # the most merges, and their header
CUT_SHORT = "The file ends here, so its download may have been cut short. Fetch it again."
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_MARKS = {  # UTF-32's little-endian mark starts like UTF-16's, so it comes first.
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def marked_encoding(start: bytes) -> str | None:
    """Return the encoding that a byte order mark at the `start` of a file names. Its codec drops the mark."""
    return next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)


def refuse_lfs_pointer(name: object, start: bytes) -> None:
    """Raise if a file with this `start` is what a checkout without Git LFS leaves in place of a large one."""
    if start.startswith(_LFS_POINTER):
        raise FileFormatError(f"{name} is a Git LFS pointer, not the file itself. Run `git lfs pull`.")


def checked_path(path: object, of: str) -> str:
    """Return a path that a caller gave for `of`, such as "a folder", as a str."""
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"Expected the path of {of}, not {type(path).__name__}.")
    return os.fsdecode(path)


class TextFile:
    """A file's bytes, with the name by which errors call it. Nothing is decoded until it is asked for."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        self.data = data

    @staticmethod
    def read(path: str | os.PathLike[str]) -> "TextFile":
        """Read the file at `path`, whole."""
        file = Path(checked_path(path, "a file"))
        try:
            if file.stat().st_size > MAX_FILE_SIZE:
                raise LimitError(f"{file} is larger than {MAX_FILE_SIZE >> 20} MiB, the limit for a file.")
            if not file.is_file():
                raise MissingFileError(f"{file} is not a file.")
            return TextFile(str(file), file.read_bytes())
        except MissingFileError:
            raise
        except OSError as error:
            raise MissingFileError(f"{file} cannot be read: {error.strerror}.") from None

    def error(self, cause: str, line: int | None = None) -> FileFormatError:
        """Return an error that names the file, and the line if there is one."""
        return FileFormatError(f"{self.name}{'' if line is None else f', line {line}'}: {cause}")

    def text(self) -> str:
        """Return the content, without a byte order mark."""
        encoding = marked_encoding(self.data) or "utf-8-sig"
        if encoding == "utf-8-sig" and self.data[:64].count(0) > len(self.data[:64]) // 4:
            raise self.error("this is binary data, or UTF-16 without a byte order mark. Save it as UTF-8.")
        try:
            text = self.data.decode(encoding)
        except UnicodeDecodeError as error:
            line = error.object[: error.start].decode(error.encoding, "ignore").count("\n") + 1
            at_end = error.end == len(error.object)
            advice = CUT_SHORT if at_end else "It is damaged, or was saved in another encoding."
            raise self.error(f"this is not valid {error.encoding.upper()}. {advice}", line) from None
        if not text or text.isspace():
            raise self.error("the file is empty.")
        refuse_lfs_pointer(self.name, text[:64].encode())
        if text[:200].lstrip().lower().startswith("<!doctype html"):
            raise self.error("this is a web page, not the file itself. Download the raw file.")
        return text

    def text_with_lf(self, lone_cr_ends_line: bool = True) -> str:
        """Return the content with LF as every line's end. U+2028 and its like are tokens, and end none."""
        text = self.text().replace("\r\n", "\n")
        return text.replace("\r", "\n") if lone_cr_ends_line or "\n" not in text else text

    def lines(self, lone_cr_ends_line: bool = True) -> list[str]:
        """Return the lines without their ends."""
        lines = self.text_with_lf(lone_cr_ends_line).removesuffix("\n").split("\n", MAX_LINES)
        if len(lines) > MAX_LINES:
            raise LimitError(f"{self.name} has more than {MAX_LINES:,} lines, the limit for a file.")
        return lines

    def json_object(self) -> dict[str, Any]:
        """Return the content of a small JSON file."""
        import json

        text = self.text()
        try:
            value = json.loads(text)
        except json.JSONDecodeError as error:
            cut = error.msg.startswith("Unterminated") or len(text.rstrip()) - error.pos < 6
            cause = (
                f"this is not valid JSON ({error.msg.removesuffix(' starting at')}, column {error.colno})."
            )
            raise self.error(f"{cause} {CUT_SHORT}" if cut else cause, error.lineno) from None
        except (RecursionError, ValueError):
            raise self.error("its JSON is nested too deeply, or has too long a number.") from None
        if not isinstance(value, dict):
            raise self.error(f"expected a JSON object, found {value!r:.40}.")
        return value

    def json_as(self, schema: Any, expected: str, part: Any = None, **options: Any) -> Any:
        """Return the content of a large JSON file, or of the bytes `part` of it, checked against a type."""
        import msgspec

        try:
            return msgspec.json.Decoder(schema, **options).decode(self.text() if part is None else part)
        except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
            if part is None:
                self.json_object()  # Slower, but it knows the line of a syntax error.
            raise self.error(f"expected {expected} ({error}).") from None

    def lazy(self, reading: str, parse: Callable[["TextFile"], T]) -> Lazy[T]:
        """Return content that is parsed when needed, and now if it has never been found sound.

        `reading` must tell apart all the ways in which the same bytes are parsed.
        """
        key = digest(reading, self.data)
        fresh: dict[str, T] = {}

        def check() -> bytes:
            fresh[key] = parse(self)
            return b""

        cached("sound", key, check)
        return Lazy(key, lambda: fresh.pop(key, None) or parse(self))


def json_bytes(value: Any) -> bytes:
    """Return a JSON file that people can read and compare."""
    import json

    text = json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")
