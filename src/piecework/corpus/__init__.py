"""Read documents from files as people have them, in bounded memory.

    inputs ──sources──▶ files ──blocks──▶ records ──texts──▶ documents
                                            └─conversations──▶ conversations

A reader knows its format and which fields are wanted, and nothing of what they are wanted for.
"""

import logging
from collections.abc import Iterator
from typing import NamedTuple

from piecework.corpus.blocks import read_blocks
from piecework.corpus.options import ReadOptions
from piecework.corpus.records import Place
from piecework.corpus.sources import Inputs, find_sources
from piecework.corpus.texts import pick_texts

__all__ = ["Inputs", "ReadOptions", "read_batches", "read_documents"]

_log = logging.getLogger("piecework")


class Document(NamedTuple):
    """A text, the name of its file, and the line (or the row or record) where it starts, from 1."""

    text: str
    source: str
    line: int


class Batch(NamedTuple):
    """Consecutive documents of one file."""

    texts: list[str]
    source: str
    lines: list[int]


def read_batches(inputs: Inputs, options: ReadOptions) -> Iterator[Batch]:
    """Yield the documents of `inputs` in order, about 1 MB at a time. Skipped records are logged."""
    for source in find_sources(inputs, options.input_format):
        place = Place(source.name)
        for block, _ in read_blocks(source, options):
            texts, lines, bad, extent = pick_texts(block(), options, source.name)
            place.enter(extent)
            for record in bad:
                if options.on_error == "stop":
                    raise place.error(record)
                _log.warning("Skipped %s", place.describe(record))
            if len(texts):
                strings = texts if isinstance(texts, list) else texts.to_pylist()
                yield Batch(strings, place.name, [place.lines_before + line for line in lines])


def read_documents(inputs: Inputs, options: ReadOptions) -> Iterator[Document]:
    """Yield the documents of `inputs` one by one."""
    for texts, source, lines in read_batches(inputs, options):
        for text, line in zip(texts, lines, strict=True):
            yield Document(text, source, line)
