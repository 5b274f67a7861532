"""Divide the inputs into units of work. The division depends on the inputs alone, never on the workers."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import piecework
from piecework.cache import digest
from piecework.corpus import ReadOptions, records
from piecework.corpus.blocks import can_be_shared
from piecework.corpus.sources import Source
from piecework.packing import parts
from piecework.packing.manifest import STORED_TYPES, Settings

UNIT_SIZE = 32 << 20


@dataclass(frozen=True)
class PackJob:
    """What every worker needs to know, apart from the tokenizer itself."""

    reading: ReadOptions
    settings: Settings
    parts_folder: Path

    @property
    def id_type(self) -> str:
        """NumPy's name for the stored ids."""
        return STORED_TYPES[self.settings.dtype]


class Unit(NamedTuple):
    """A file, or a span of one, and the name of the part that its tokens go to."""

    source: Source
    span: range | None
    part: str

    @property
    def start(self) -> int:
        """Its first byte in the file."""
        return self.span.start if self.span else 0

    @property
    def size(self) -> int | None:
        """Its bytes as stored, if they are known."""
        return len(self.span) if self.span else self.source.size


def plan_units(sources: list[Source], job: PackJob) -> list[Unit]:
    """Return the units in order.

    A part's name is a digest of all that decides its content. So a change of input or settings cannot lead
    to a stale part, and costs only the parts that it touches.
    What a pipe holds cannot be known, so it is new each time.
    """
    reading, settings = job.reading, job.settings
    decisive = (
        *(piecework.__version__, parts.VERSION, records.BLOCK_SIZE),
        *(settings.tokenizer_fingerprint, job.id_type),
        *(settings.ids_before, settings.ids_after, settings.eod, settings.split_special_tokens),
        *(settings.loss, settings.too_long, settings.max_length, settings.template_fingerprint),
        replace(reading, on_error="stop", max_document_size=0),
    )
    seen = Counter[Source]()
    units = []
    for source in sources:
        seen[source] += 1
        version = os.urandom(16) if source.size is None else (source.version, source.touched)
        for span in _spans(source, reading):
            name = digest(repr((decisive, source.location, source.size, version, seen[source], span)))
            units.append(Unit(source, span, f"{name}.{'pipe' if source.size is None else 'part'}"))
    return units


def _spans(source: Source, reading: ReadOptions) -> list[range] | list[None]:
    if not source.seekable or not source.size or source.size <= UNIT_SIZE:
        return [None]
    if not can_be_shared(source, reading):
        return [None]
    return [range(start, min(start + UNIT_SIZE, source.size)) for start in range(0, source.size, UNIT_SIZE)]
