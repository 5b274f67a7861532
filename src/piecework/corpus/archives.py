"""The members of zip and tar archives, which are chosen as a folder's files are."""

import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import IO, Any

from piecework.corpus.folders import FileChoice, corpus_files
from piecework.corpus.options import InputFormat
from piecework.corpus.streams import Stream, chunks_of, damage_errors
from piecework.errors import FileFormatError, LimitError

MOST_LAYERS = 8
# An input may unpack to so many bytes, and so many more for each that is stored. Text seldom passes 20.
UNPACKED_ALLOWANCE = 256 << 20
MOST_UNPACKED_PER_BYTE = 500
MAX_WORKBOOK_STRINGS = 1 << 30

Member = tuple[str, Iterator[bytes]]  # its path and its content


class Unpacking:
    """Holds one input, with all that is packed within it, to the limits."""

    def __init__(self, name: str, stored_size: Callable[[], int]) -> None:
        self._name = name
        self._stored_size = stored_size
        self._unpacked = 0

    def count(self, size: int) -> None:
        """Take note of further unpacked bytes."""
        self._unpacked += size
        if self._unpacked > UNPACKED_ALLOWANCE + MOST_UNPACKED_PER_BYTE * self._stored_size():
            raise LimitError(
                f"{self._name} unpacks to more than {MOST_UNPACKED_PER_BYTE} times its size, the limit. "
                "If that is as it should be, unpack it first."
            )

    def counted(self, chunks: Iterator[bytes], layers: int) -> Iterator[bytes]:
        """Pass on content that lay within so many `layers` of archives and compression."""
        if layers > MOST_LAYERS:
            raise LimitError(f"{self._name} is packed in more than {MOST_LAYERS} layers, the limit.")
        for chunk in chunks:
            self.count(len(chunk))
            yield chunk


def is_zip(head: bytes) -> bool:
    """Whether a file with this start is a zip archive, as a workbook is too."""
    return head.startswith((b"PK\3\4", b"PK\5\6"))


def is_tar(head: bytes) -> bool:
    """Whether a file with this start is a tar archive."""
    return re.match(rb"ustar(\x00|  \x00)", head[257:265]) is not None


def _format_errors(name: str, kind: str) -> AbstractContextManager[None]:
    return damage_errors(f"{name} cannot be unpacked: the {kind} archive is damaged, cut short or locked")


def open_zip(file: IO[bytes], name: str) -> zipfile.ZipFile:
    """Read the archive's list of members."""
    with _format_errors(name, "zip"):
        return zipfile.ZipFile(file)


def is_workbook(archive: zipfile.ZipFile, name: str, unpacking: Unpacking) -> bool:
    """Whether it is one that can be read. Other office documents, which are zip files too, are refused."""
    sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
    if "xl/workbook.xml" in sizes:
        unpacking.count(sum(sizes.values()))
        if sizes.get("xl/sharedStrings.xml", 0) > MAX_WORKBOOK_STRINGS:  # they are held in memory
            raise LimitError(
                f"{name} holds more than 1 GiB of text, the limit for a workbook. Save it as CSV."
            )
        return True
    if "[Content_Types].xml" in sizes or "mimetype" in sizes:
        raise FileFormatError(f"{name} is a document that cannot be read. Save it as text, CSV or xlsx.")
    return False


def zip_members(archive: zipfile.ZipFile, name: str, input_format: InputFormat | None) -> Iterator[Member]:
    """Yield the members that hold data, in the order of their paths."""

    def content(entry: zipfile.ZipInfo) -> Iterator[bytes]:
        with _format_errors(f"{name}/{entry.filename}", "zip"), archive.open(entry) as file:
            yield from chunks_of(file)

    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    chosen = set(corpus_files(name, [entry.filename for entry in entries], input_format))
    if not chosen:
        raise _no_data(name)
    for entry in sorted(entries, key=lambda entry: entry.filename):
        if entry.filename in chosen:
            if entry.external_attr >> 28 == 0o12:
                raise _link(name, entry.filename)
            yield entry.filename, content(entry)


def tar_members(stream: Stream, input_format: InputFormat | None) -> Iterator[Member]:
    """Yield the members that hold data, in the order stored: a compressed archive allows no other."""

    def content(file: Any, path: str) -> Iterator[bytes]:
        with _format_errors(f"{stream.name}/{path}", "tar"):
            yield from chunks_of(file)

    choice, found = FileChoice(stream.name, input_format), False
    with (
        _format_errors(stream.name, "tar"),
        # Zeros end an archive, but `cat` may have put another after them.
        tarfile.open(fileobj=stream.file, mode="r|", tarinfo=_strict_headers(), ignore_zeros=True) as archive,
    ):
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # it would keep them all
            path = entry.name.removeprefix("./")
            if not entry.isdir() and choice.takes(path):
                if not entry.isfile():
                    raise _link(stream.name, path)
                found = True
                yield path, content(archive.extractfile(entry), path)
    choice.report()
    if not found:
        raise _no_data(stream.name)


def _strict_headers() -> type[tarfile.TarInfo]:
    """tarfile takes a damaged or missing header for the archive's end, so these raise another error."""
    after_zeros = False

    class Header(tarfile.TarInfo):
        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
            nonlocal after_zeros
            may_end, after_zeros = after_zeros, False
            try:
                return super().fromtarfile(archive)
            except tarfile.HeaderError as error:
                after_zeros = isinstance(error, tarfile.EOFHeaderError)  # type: ignore[attr-defined]
                is_end = may_end and isinstance(error, tarfile.EmptyHeaderError)  # type: ignore[attr-defined]
                if after_zeros or is_end:
                    raise
                raise tarfile.ReadError(str(error)) from None

    return Header


def _link(name: str, path: str) -> FileFormatError:
    return FileFormatError(
        f"{name}/{path} is a link, which cannot be followed in an archive. Unpack it first."
    )


def _no_data(name: str) -> FileFormatError:
    return FileFormatError(f"Found no file to read in {name}.")
