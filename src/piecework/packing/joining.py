"""Join the parts, in order, into the drafts of the output."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from piecework.corpus.records import Place
from piecework.errors import FileFormatError, UsageError
from piecework.packing import manifest as manifests
from piecework.packing.arranging import FixedRows, Shuffle, ValidationSplit
from piecework.packing.best_fit import BestFit
from piecework.packing.manifest import Input, Manifest, Settings, Shard
from piecework.packing.parts import Frame, read_frames
from piecework.packing.token_rows import LEARNT, MASK, Sink
from piecework.packing.units import Unit
from piecework.packing.workspace import SKIPPED_SUFFIX, SUFFIX_OF_SPLIT, Workspace
from piecework.packing.writers import Draft, Shards


def join_parts(units: Iterable[Unit], settings: Settings, workspace: Workspace) -> Manifest:
    """Write the drafts, and return their manifest. Only here are a bad record's lines before it known."""
    with contextlib.ExitStack() as cleanup:
        stem = workspace.drafts / workspace.name
        shards = {
            split: Shards(Path(f"{stem}{suffix}"), settings, cleanup)
            for split, suffix in SUFFIX_OF_SPLIT.items()
            if split == "train" or settings.validation
        }
        sink = _arranged(shards, settings, workspace.drafts)
        skipped = Draft(Path(f"{stem}{SKIPPED_SUFFIX}"), cleanup)
        inputs: list[Input] = []
        learnt = truncated = 0
        for unit in units:
            if not unit.start:
                inputs.append(Input(unit.source.name, unit.source.size, unit.source.version))
                place = Place(unit.source.name)
            for frame in _frames(workspace.parts / unit.part):
                place.enter(frame.extent)
                for record in frame.bad:
                    if settings.on_error == "stop":
                        raise place.error(record)
                    line = place.lines_before + record.line
                    entry = {"input": place.name, "line": line, "cause": record.cause}
                    skipped.write(json.dumps(entry).encode() + b"\n")
                sink.write(frame.rows)
                inputs[-1].documents += len(frame.rows.lengths)
                inputs[-1].tokens += len(frame.rows.ids)
                inputs[-1].skipped += len(frame.bad)
                if settings.chat:
                    learnt += int(np.count_nonzero(frame.rows.columns[MASK] == LEARNT))
                    truncated += frame.truncated
        sink.finish()
        skipped_file = skipped.finish()

    splits = {split: writer.finished for split, writer in shards.items()}
    tokens = sum(entry.tokens for entry in inputs)
    manifest = Manifest(
        version=manifests.VERSION,
        settings=settings,
        documents=sum(entry.documents for entry in inputs),
        tokens=tokens,
        dropped_tokens=0 if settings.chat else tokens - sum(map(_tokens_in, splits.values())),
        skipped=sum(entry.skipped for entry in inputs),
        skipped_file=skipped_file if skipped_file.size else None,
        splits=splits,
        inputs=inputs,
        learnt_tokens=learnt if settings.chat else None,
        truncated=truncated,
    )
    _refuse_empty(manifest)
    return manifest


def _arranged(shards: dict[str, Shards], settings: Settings, scratch: Path) -> Sink:
    sinks: list[Sink] = []
    for split, writer in shards.items():
        sink: Sink = writer
        if length := settings.row_length:
            sink = BestFit(sink, length, settings.pad) if settings.chat else FixedRows(sink, length)
        sinks.append(Shuffle(sink, settings.seed, scratch / f"{split}.pile") if settings.shuffle else sink)
    if not settings.validation:
        return sinks[0]
    return ValidationSplit(sinks[0], sinks[1], settings.validation, settings.seed)


def _frames(part: Path) -> Iterator[Frame]:
    with part.open("rb") as file:
        for frame in read_frames(file):
            if frame.is_last:
                return
            yield frame
    raise FileFormatError(f"{part} was damaged after it was written. Run the same command to mend it.")


def _tokens_in(shards: list[Shard]) -> int:
    return sum(shard.tokens for shard in shards)


def _refuse_empty(manifest: Manifest) -> None:
    """An empty token file does not open."""
    if not manifest.tokens:
        hint = " See why without --on-error skip." if manifest.skipped else ""
        raise FileFormatError(
            f"The inputs hold no tokens: {manifest.documents:,} documents were read, "
            f"and {manifest.skipped:,} records skipped.{hint}"
        )
    for split, shards in manifest.splits.items():
        if not _tokens_in(shards):
            raise UsageError(
                f"The {split} split would be empty: the inputs have only {manifest.documents:,} documents "
                f"and {manifest.tokens:,} tokens. Change --validation or --row-length."
            )
