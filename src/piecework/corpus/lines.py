"""Cut a stream into blocks of whole lines or whole paragraphs."""

import io
from collections.abc import Iterator
from typing import IO

from piecework.corpus import records
from piecework.corpus.records import too_large
from piecework.corpus.streams import Stream


def is_blank(line: bytes) -> bool:
    """Whether a line holds only white space, of any script."""
    return not line.decode(errors="replace").strip()


def _read_line(file: IO[bytes], name: str, limit: int) -> bytes:
    """Read to the end of the line, which must come within `limit` bytes."""
    line = file.readline(limit + 1)
    if len(line) > limit:
        raise too_large(name, limit)
    return line


def cut_blocks(stream: Stream, span: range | None, paragraphs: bool, limit: int) -> Iterator[bytes]:
    """Yield the blocks of the whole stream, or of `span`, a range of a stored file's bytes.

    Both ends of a span move on to the next boundary by one rule, so adjacent spans share out the records.
    """
    file = stream.file

    def read_to_boundary() -> bytes:
        rest = io.BytesIO()
        rest.write(_read_line(file, stream.name, limit))
        while paragraphs:
            rest.write(line := _read_line(file, stream.name, limit))
            if rest.tell() > limit:
                raise too_large(stream.name, limit)
            if is_blank(line):
                break
        return rest.getvalue()

    def boundary_after(offset: int) -> int:
        file.seek(offset)
        return offset + len(read_to_boundary())

    if span is None:
        while block := file.read(records.BLOCK_SIZE):
            yield block + read_to_boundary()
        return
    start = boundary_after(span.start) if span.start else file.tell()
    left = boundary_after(span.stop) - start
    file.seek(start)
    while left > 0 and (block := file.read(min(left, records.BLOCK_SIZE))):
        if len(block) < left:
            block = (block + read_to_boundary())[:left]
        left -= len(block)
        yield block
