"""Plain text: a document a file, a line or a paragraph. Line ends become "\\n", as in Python's `open`."""

from collections.abc import Iterator
from itertools import groupby

from piecework.corpus.options import TextUnit
from piecework.corpus.records import UNDECODABLE, BadRecord, Extent, Records


def parse_plain_text(block: bytes, unit: TextUnit) -> Records:
    """Parse a block that ends where a document does."""
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    pieces = [block] if unit == "file" else block.split(b"\n")
    try:
        lines, is_sound = list(map(bytes.decode, pieces)), True
    except UnicodeDecodeError:
        lines, is_sound = [piece.decode(errors="surrogateescape") for piece in pieces], False
    texts, numbers, bad = [], [], []
    for number, text in _documents(lines, unit):
        if not is_sound:
            try:
                text.encode()
            except UnicodeEncodeError as error:
                bad.append(BadRecord(number + text.count("\n", 0, error.start), UNDECODABLE))
                continue
        texts.append(text)
        numbers.append(number)
    return Records([texts], numbers, bad, Extent(len(lines) - 1))


def _documents(lines: list[str], unit: TextUnit) -> Iterator[tuple[int, str]]:
    if unit == "file":
        yield 1, lines[0]
    elif unit == "line":
        yield from ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    else:
        number = 1
        for blank, group in groupby(lines, lambda line: not line.strip()):
            run = list(group)
            if not blank:
                yield number, "\n".join(run)
            number += len(run)
