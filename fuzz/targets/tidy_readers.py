"""The quick native readers of vocabularies. A file gives the same tables or the same error without them."""

import json

from support import makers, tidy_files

from piecework.formats.tiktoken import write_ranks


def seeds():
    for data in tidy_files.tokenizer_files():
        yield data, b"", b""
    yield b"", json.dumps(makers.tekken()).encode(), b""
    yield b"", b"", write_ranks({bytes([byte]): byte for byte in range(256)} | {b"ab": 300})


def run(folder, *files):
    for read, data in zip(tidy_files.READERS, files, strict=True):
        if data:
            tidy_files.compare(read, data)
