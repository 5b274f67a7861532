"""What training, extending and pruning give, how it compares with the old, and how it is saved."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from piecework.engine.models import unknown_id
from piecework.errors import PieceworkError, UnsupportedError, UsageError
from piecework.files import checked_path, in_use, write_folder
from piecework.stored import public, read_versioned
from piecework.tokenizer.state import state_of
from piecework.tokenizer.tokenizer import Tokenizer
from piecework.training.job import TrainingJob, batches

_VERSION = 1
"""Of the files beside the tokenizer's. Each is NAME.json, and holds {"version": 1, NAME: content}."""

_TRIAL_NOTE = "The result covers the held-out text too. The figures are of a trial without it."


@public("piecework.results")
@dataclass(frozen=True)
class Measure:
    """One tokenizer's figures. The rates are None if there was no text to measure them on."""

    vocab_size: int
    tokens: int
    tokens_per_byte: float | None
    unknown_rate: float | None


@public("piecework.results")
@dataclass(frozen=True)
class Report:
    """The figures before and after, on `held_out_bytes` of UTF-8. `str` gives them as a table."""

    before: Measure
    after: Measure
    held_out_bytes: int
    notes: tuple[str, ...]

    def __str__(self) -> str:
        rows = [("Vocabulary", "vocab_size", ",")]
        if self.held_out_bytes:
            rows += [("Tokens per byte", "tokens_per_byte", ".4f"), ("Unknown tokens", "unknown_rate", ".3%")]
        lines = [f"{'':16}{'Before':>10}{'After':>10}"]
        for title, name, style in rows:
            lines.append(
                f"{title:16}{getattr(self.before, name):>10{style}}{getattr(self.after, name):>10{style}}"
            )
        if self.held_out_bytes:
            lines.append(f"Measured on {self.held_out_bytes:,} bytes of held-out text.")
        else:
            lines.append(
                "No text was held out, so nothing was measured. Give more documents, or held-out text."
            )
        return "\n".join([*lines, *self.notes])


def make_report(job: TrainingJob, fitted: Tokenizer, trial: Tokenizer | None = None) -> Report:
    """Compare the job's tokenizer with `fitted`, or with a `trial` that has not seen the held-out text."""
    held_out = job.held_out
    size = sum(len(text.encode(errors="replace")) for text in held_out)

    def measure(tokenizer: Tokenizer, vocab_size: int) -> Measure:
        if not size:
            return Measure(vocab_size, 0, None, None)
        engine = state_of(tokenizer).engine
        tokens = unknown = 0
        for batch in batches(held_out):
            ids = engine.encoder(tokenizer.split_special_tokens).encode_rows(batch, threads=job.threads).ids
            tokens += len(ids)
            unknown += int(np.count_nonzero(ids == unknown_id(engine.recipe.model)))
        return Measure(vocab_size, tokens, tokens / size, unknown / max(tokens, 1))

    before = measure(job.tokenizer, len(job.tokenizer))
    notes = job.notes if trial is None else [*job.notes, _TRIAL_NOTE]
    return Report(before, measure(fitted if trial is None else trial, len(fitted)), size, tuple(notes))


@public("piecework.results")
@dataclass(frozen=True)
class Result:
    """A new tokenizer, and how it relates to the old one.

    `spellings`, from `extend`, gives each new id as a list of old ids. `id_map`, from `prune`, takes each old
    id that was kept to its new one.
    """

    tokenizer: Tokenizer
    report: Report
    spellings: dict[int, list[int]] | None = field(default=None, repr=False)
    id_map: dict[int, int] | None = field(default=None, repr=False)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the tokenizer's files, the report and the ids' relation to a new or empty folder.

        The files are read back first. If they do not hold the tokenizer, nothing is left behind.
        """
        folder = Path(checked_path(folder, "a folder")).expanduser()
        require_unused(folder)
        with write_folder(folder, overwrite=False) as draft:
            self._write(draft)

    def _write(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)
        refusal = f"The files of {type(self.tokenizer).__name__} cannot hold this vocabulary"
        try:
            saved = Tokenizer.from_pretrained(folder)
        except PieceworkError as error:
            raise UnsupportedError(f"{refusal}: {error}") from error
        if saved.get_vocab() != self.tokenizer.get_vocab():
            raise UnsupportedError(f"{refusal}: they would read back with other ids.")
        contents = {"report": asdict(self.report), "spellings": self.spellings, "id_map": self.id_map}
        for name, content in contents.items():
            if content is not None:
                text = json.dumps(
                    {"version": _VERSION, name: content}, indent=2 if name == "report" else None
                )
                (folder / f"{name}.json").write_text(text + "\n", encoding="utf-8")


def read_side_file(folder: Path, name: str, shape: object) -> Any:
    """Return the content of a saved result's NAME.json, or None if there is no such file."""
    path = folder / f"{name}.json"
    if not path.is_file():
        return None
    return read_versioned(path, path.read_bytes(), _VERSION, f"a saved result's {name}", shape, name)


def require_unused(folder: str | os.PathLike[str]) -> None:
    """Refuse a place for results that holds something, or that cannot be written to."""
    path = Path(folder)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise in_use(path)
    nearest = next(place for place in (path.resolve(), *path.resolve().parents) if place.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UsageError(f"{path} cannot be written: {nearest} is not a folder that you may write to.")
