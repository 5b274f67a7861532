"""Find out what a file is, and read it, or a span of it, as blocks."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from piecework.corpus import archives
from piecework.corpus.columnar import ARROW_FILE_MAGIC, read_arrow, read_parquet
from piecework.corpus.compression import decompressed
from piecework.corpus.delimited import read_delimited
from piecework.corpus.json_lines import parse_json_lines, parse_json_lines_to_arrow
from piecework.corpus.lines import cut_blocks
from piecework.corpus.names import format_of_name
from piecework.corpus.options import ReadOptions
from piecework.corpus.plain_text import parse_plain_text
from piecework.corpus.records import Block, Records, too_large
from piecework.corpus.sources import Source, reading_errors
from piecework.corpus.streams import Stream, chunks_of, reader_of
from piecework.corpus.workbooks import read_workbook
from piecework.errors import UsageError

# A small file is parsed sooner than pyarrow is imported.
_LEAST_FOR_ARROW = 1 << 19

_ARROW_MAGICS = (ARROW_FILE_MAGIC, b"\xff\xff\xff\xff")
_LOOKS_LIKE_JSON = re.compile(
    rb"""[\s\[]* \{ \s* "                                 # an object, perhaps in arrays
      | \s* \[ [\s\[]* " ([^"\\\n]|\\.)* ("\s*[,\]] | \\?\Z)  # an array of strings
      | \s* \[ \s* \] \s* \Z""",
    re.VERBOSE,
)
# An array, or an object that goes on after its first line.
_IS_NOT_JSON_LINES = re.compile(rb"\s*(\[|\{[ \t]*[\r\n]|\{[^\r\n]*[,:{\[][ \t]*[\r\n]+[ \t])")


def can_be_shared(source: Source, options: ReadOptions) -> bool:
    """Whether spans of the file can be read apart from each other."""
    with reading_errors(source.name), source.open() as file:
        stream = Stream(file, source.name, source.seekable)
        kind = _Reader(source, stream, options).identify(stream, _promise(source))
        is_divisible = kind in ("jsonl", "parquet") or (kind == "text" and options.text_unit != "file")
        return stream.stored_as_is and is_divisible


def read_blocks(
    source: Source, options: ReadOptions, span: range | None = None, prefer_arrow: bool = False
) -> Iterator[tuple[Block, int]]:
    """Yield the blocks of a file, or of a span of its bytes if it `can_be_shared`.

    With each comes the position in the stored file, which tells the progress.
    """
    with reading_errors(source.name), source.open() as file:
        stream = Stream(file, source.name, source.seekable)
        for block in _Reader(source, stream, options, span, prefer_arrow).blocks(stream, _promise(source)):
            yield block, stream.position()


class _Reader:
    """Reads one input, and the files that are packed within it."""

    def __init__(
        self,
        source: Source,
        stored: Stream,
        options: ReadOptions,
        span: range | None = None,
        prefer_arrow: bool = False,
    ) -> None:
        self._size = source.size
        self._options = options
        self._span = span
        self._prefer_arrow = prefer_arrow
        self._unpacking = archives.Unpacking(source.name, lambda: source.size or stored.position())

    def identify(self, stream: Stream, promised: str | None) -> str:
        """Return the stream's format, and leave it decompressed and, if it is text, in UTF-8."""
        while chunks := decompressed(stream):
            stream.layers += 1
            stream.replace(self._unpacking.counted(chunks, stream.layers))
        if archives.is_tar(stream.head):
            return "tar"
        if archives.is_zip(stream.head):
            return "zip"
        if stream.head.startswith(_ARROW_MAGICS):
            return "arrow"
        kind = self._options.input_format or promised
        if kind in ("parquet", "arrow"):
            return kind
        if stream.head.startswith(b"PAR1\x15" if kind else b"PAR1"):
            return "parquet"
        if kind in ("xlsx", "archive"):
            raise stream.is_not("an xlsx workbook without a password" if kind == "xlsx" else "an archive")
        stream.decode(self._options.encoding)
        if kind in ("json", "jsonl") or (kind is None and _LOOKS_LIKE_JSON.match(stream.head)):
            return "json" if _IS_NOT_JSON_LINES.match(stream.head) else "jsonl"
        return kind or "text"

    def blocks(self, stream: Stream, promised: str | None) -> Iterator[Block]:
        """Yield the blocks of a stream, whose name has `promised` a format or none."""
        options = self._options
        match kind := self.identify(stream, promised):
            case "tar":
                yield from self._members(stream, archives.tar_members(stream, options.input_format))
            case "zip":
                yield from self._zip(stream)
            case "parquet":
                yield from _parsed(read_parquet(stream, options, self._span, self._size))
            case "arrow":
                yield from _parsed(read_arrow(stream, options))
            case "csv" | "tsv":
                yield from _parsed(read_delimited(stream, options, kind == "tsv"))
            case "json" | "jsonl":
                yield from self._json(stream, kind == "jsonl")
            case _:
                yield from self._text(stream)

    def _zip(self, stream: Stream) -> Iterator[Block]:
        with stream.random_access() as file, archives.open_zip(file, stream.name) as archive:
            if archives.is_workbook(archive, stream.name, self._unpacking):
                yield from _parsed(read_workbook(file, stream.name, self._options))
            else:
                members = archives.zip_members(archive, stream.name, self._options.input_format)
                yield from self._members(stream, members)

    def _members(self, archive: Stream, members: Iterable[archives.Member]) -> Iterator[Block]:
        for path, chunks in members:
            file = reader_of(self._unpacking.counted(chunks, archive.layers + 1))
            stream = Stream(file, f"{archive.name}/{path}", False, archive.layers + 1)
            for block in self.blocks(stream, format_of_name(path)):
                yield partial(_in_member, block, path)

    def _json(self, stream: Stream, by_line: bool) -> Iterator[Block]:
        if self._options.columns:
            raise UsageError(f"{stream.name} is JSON, which has no numbered columns. Use --field.")
        parse = partial(_parse_json_lines, self._options, self._prefer_arrow)
        if by_line:
            blocks = cut_blocks(stream, self._span, False, self._options.max_document_size)
            return (partial(parse, block) for block in blocks)
        from piecework.corpus.json_values import read_json_values  # NumPy takes a while to import

        return read_json_values(stream, self._options, parse)

    def _text(self, stream: Stream) -> Iterator[Block]:
        options = self._options
        if options.optional:
            raise UsageError(
                f"{stream.name} is read as plain text, which has no fields. Name its --input-format."
            )
        for name in ("field", "column", "delimiter", "quoting", "skip_lines"):
            if getattr(options, name) is not None:
                raise UsageError(
                    f"{stream.name} is read as plain text, to which --{name.replace('_', '-')} does not "
                    "apply. If it is a table, pass --input-format csv."
                )
        unit, limit = options.text_unit, options.max_document_size
        blocks = (
            [_read_whole(stream, limit)]
            if unit == "file"
            else cut_blocks(stream, self._span, unit == "paragraph", limit)
        )
        return (partial(parse_plain_text, block, unit) for block in blocks)


def _parse_json_lines(options: ReadOptions, prefer_arrow: bool, block: bytes) -> Records:
    if prefer_arrow and not options.optional and len(block) >= _LEAST_FOR_ARROW:
        return parse_json_lines_to_arrow(block, options.required)
    return parse_json_lines(block, options.required, options.optional)


def _promise(source: Source) -> str | None:
    """A "#" or "?" in a store's path looks like the start of a secret, so the name may lack its end."""
    return format_of_name(source.name) or format_of_name(source.location)


def _parsed(blocks: Iterable[Records]) -> Iterator[Block]:
    return (partial(Records, *records) for records in blocks)


def _in_member(block: Block, path: str) -> Records:
    records = block()
    return records._replace(extent=records.extent._replace(member=f"/{path}{records.extent.member}"))


def _read_whole(stream: Stream, limit: int) -> bytes:
    chunks, size = [], 0
    for chunk in chunks_of(stream.file):
        chunks.append(chunk)
        size += len(chunk)
        if size > limit:
            raise too_large(stream.name, limit)
    return b"".join(chunks)
