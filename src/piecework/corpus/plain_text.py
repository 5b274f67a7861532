"""Plain text: a document a file, a line or a paragraph. Line ends become "\\n", as in Python's `open`."""

from collections.abc import Iterator
from itertools import groupby

from piecework.corpus.records import UNDECODABLE, BadRecord, Records, TextUnit


def parse_plain_text(block: bytes, unit: TextUnit) -> Records:
    """Parse a block that ends where a document does."""
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    texts, numbers, bad = [], [], []
    for number, content in _documents(block, unit):
        try:
            texts.append(content.decode())
        except UnicodeDecodeError as error:
            bad.append(BadRecord(number + content.count(b"\n", 0, error.start), UNDECODABLE))
        else:
            numbers.append(number)
    return Records(texts, numbers, bad, block.count(b"\n"))


def _documents(block: bytes, unit: TextUnit) -> Iterator[tuple[int, bytes]]:
    if unit == "file":
        yield 1, block
    elif unit == "line":
        yield from ((number, line) for number, line in enumerate(block.split(b"\n"), 1) if line.strip())
    else:
        number = 1
        for blank, group in groupby(block.split(b"\n"), lambda line: not line.strip()):
            lines = list(group)
            if not blank:
                yield number, b"\n".join(lines)
            number += len(lines)
