"""Find out what a file is, and read it, or a span of it, as blocks."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from functools import partial

from piecework.corpus.delimited import read_delimited
from piecework.corpus.json_lines import parse_json_lines, parse_json_lines_to_arrow
from piecework.corpus.lines import cut_blocks, too_large
from piecework.corpus.names import format_of_name
from piecework.corpus.parquet import read_parquet
from piecework.corpus.plain_text import parse_plain_text
from piecework.corpus.records import Block, InputFormat, ReadOptions, Records
from piecework.corpus.sources import Source, reading_errors
from piecework.corpus.streams import Stream
from piecework.errors import FileFormatError

# A small file is parsed sooner than pyarrow is imported.
_LEAST_FOR_ARROW = 1 << 19


def can_be_shared(source: Source, options: ReadOptions) -> bool:
    """Whether spans of the file can be read apart from each other."""
    with _opened(source, options) as (stream, kind):
        return stream.stored_as_is and kind != "csv" and (kind, options.text_unit) != ("text", "file")


def read_blocks(
    source: Source, options: ReadOptions, span: range | None = None, prefer_arrow: bool = False
) -> Iterator[tuple[Block, int]]:
    """Yield the blocks of a file, or of a span of its bytes if it `can_be_shared`.

    With each comes the position in the stored file, which tells the progress.
    """
    with _opened(source, options) as (stream, kind):
        if kind == "parquet":
            blocks = _parsed(read_parquet(stream, options, span, source.size))
        elif kind == "csv":
            blocks = _parsed(read_delimited(stream, options))
        elif kind == "jsonl":
            blocks = _json_blocks(stream, options, span, prefer_arrow)
        else:
            blocks = _text_blocks(stream, options, span)
        for block in blocks:
            yield block, stream.position()


def _json_blocks(stream: Stream, options: ReadOptions, span: range | None, arrow: bool) -> Iterator[Block]:
    for block in cut_blocks(stream, span, False, options.max_document_size):
        parse = parse_json_lines_to_arrow if arrow and len(block) >= _LEAST_FOR_ARROW else parse_json_lines
        yield partial(parse, block, options.field)


def _text_blocks(stream: Stream, options: ReadOptions, span: range | None) -> Iterator[Block]:
    unit, limit = options.text_unit, options.max_document_size
    blocks = (
        [_read_whole(stream, limit)]
        if unit == "file"
        else cut_blocks(stream, span, unit == "paragraph", limit)
    )
    return (partial(parse_plain_text, block, unit) for block in blocks)


def _parsed(blocks: Iterable[Records]) -> Iterator[Block]:
    return (partial(Records, *records) for records in blocks)


def _read_whole(stream: Stream, limit: int) -> bytes:
    chunks, size = [], 0
    while chunk := stream.file.read(1 << 20):
        chunks.append(chunk)
        size += len(chunk)
        if size > limit:
            raise too_large(stream.name, limit)
    return b"".join(chunks)


@contextlib.contextmanager
def _opened(source: Source, options: ReadOptions) -> Iterator[tuple[Stream, InputFormat]]:
    with reading_errors(source.name), source.open() as file:
        stream = Stream(file, source.name, source.seekable)
        stream.decompress()
        kind = options.input_format or format_of_name(source.name)
        if kind is None and stream.head.startswith(b"PAR1"):
            kind = "parquet"
        if kind != "parquet":
            stream.decode(options.encoding)
        if kind is None:
            kind = "jsonl" if re.match(rb'\s*\{\s*"', stream.head) else "text"
        if kind == "jsonl" and re.match(rb"\s*(\[\s*\{|\{\s*\n)", stream.head):
            raise FileFormatError(
                f"{source.name} is a JSON array or indented JSON, not JSON Lines, which has an object on "
                "each line. Convert it with jq -c '.[]' (an array) or jq -c . (objects)."
            )
        yield stream, kind
