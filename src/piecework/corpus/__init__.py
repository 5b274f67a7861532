"""Read documents from JSON Lines, Parquet, CSV and plain text, in bounded memory."""

import logging
from collections.abc import Iterator

from piecework.corpus.blocks import read_blocks
from piecework.corpus.records import Batch, Document, ReadOptions
from piecework.corpus.sources import Inputs, find_sources

__all__ = ["Inputs", "ReadOptions", "read_batches", "read_documents"]

_log = logging.getLogger("piecework")


def read_batches(inputs: Inputs, options: ReadOptions) -> Iterator[Batch]:
    """Yield the documents of `inputs` in order, about 1 MB at a time. Skipped records are logged."""
    for source in find_sources(inputs, options.input_format):
        lines_before = 0
        for block, _ in read_blocks(source, options):
            texts, lines, bad, line_count = block()
            for record in bad:
                if options.on_error == "stop":
                    raise record.error(source.name, lines_before)
                _log.warning("Skipped %s", record.describe(source.name, lines_before))
            if len(texts):
                strings = texts if isinstance(texts, list) else texts.to_pylist()
                yield Batch(strings, source.name, [lines_before + line for line in lines])
            lines_before += line_count


def read_documents(inputs: Inputs, options: ReadOptions) -> Iterator[Document]:
    """Yield the documents of `inputs` one by one."""
    for texts, source, lines in read_batches(inputs, options):
        for text, line in zip(texts, lines, strict=True):
            yield Document(text, source, line)
