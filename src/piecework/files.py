"""Files as text, however an editor or a checkout has saved them; and writing a folder whole."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from piecework.errors import (
    FileFormatError,
    InputTypeError,
    LimitError,
    MissingFileError,
    UsageError,
    output_error,
)

MAX_FILE_SIZE = 512 << 20
MAX_LINES = (1 << 22) - 1  # the most merges, and their header
CUT_SHORT = "The file ends here, so its download may have been cut short. Fetch it again."
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def encoding_of(start: bytes, unmarked: str = "utf-8") -> str:
    """Return the codec for a file with this `start`. One that a byte order mark names drops the mark."""
    found = json.detect_encoding(start)
    return found if found in ("utf-8-sig", "utf-16", "utf-32") else unmarked  # The rest are guesses.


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
        encoding = encoding_of(self.data)
        if encoding == "utf-8" and self.data[:64].count(0) > len(self.data[:64]) // 4:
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


def json_bytes(value: Any) -> bytes:
    """Return a JSON file that people can read and compare."""
    text = json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")


@contextlib.contextmanager
def write_folder(folder: Path, outdated: Iterable[str] = (), *, overwrite: bool = True) -> Iterator[Path]:
    """Give an empty draft to fill, and then move its files to `folder` and remove the `outdated` there.

    A new folder appears whole. One that exists may be a mount point or the working directory, so it is filled
    and not replaced, and only once all is safely on disk.
    """
    import shutil

    try:
        target = folder.resolve()
        is_new = not target.exists()
        draft = (target.parent if is_new else target) / f".{os.urandom(8).hex()}.draft"
        try:
            draft.mkdir(parents=True)
            yield draft
            names = [path.relative_to(draft) for path in sorted(draft.rglob("*")) if path.is_file()]
            for name in names:
                with (draft / name).open("r+b") as file:
                    os.fsync(file.fileno())
            if is_new and _renamed(draft, target):
                return
            if not overwrite and any(path != draft for path in target.iterdir()):
                raise in_use(folder)
            for name in names:
                (target / name).parent.mkdir(exist_ok=True)
                (draft / name).replace(target / name)
            for name in set(map(Path, outdated)) - set(names):
                (target / name).unlink(missing_ok=True)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise output_error(f"Cannot save to {folder}: {reason}.", error) from None


def in_use(folder: Path) -> UsageError:
    """Return the error for a place that must be empty, and is not."""
    return UsageError(f"{folder} is in use, and nothing is overwritten. Name a new or an empty folder.")


def _renamed(draft: Path, folder: Path) -> bool:
    """False if another process made the folder first, as the ranks of a training job do."""
    try:
        draft.rename(folder)
    except OSError:
        if not folder.is_dir():
            raise
        return False
    return True
