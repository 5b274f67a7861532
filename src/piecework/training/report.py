"""How a new vocabulary compares with the old one, on text that it was not fitted to."""

from dataclasses import dataclass

import numpy as np

from piecework.engine.models import unknown_id
from piecework.stored import public
from piecework.tokenizer.state import state_of
from piecework.tokenizer.tokenizer import Tokenizer
from piecework.training.job import TrainingJob, batches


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
    size = sum(len(text.encode(errors="replace")) for text in job.held_out)

    def measure(tokenizer: Tokenizer, vocab_size: int) -> Measure:
        if not size:
            return Measure(vocab_size, 0, None, None)
        engine = state_of(tokenizer).engine
        tokens = unknown = 0
        for batch in batches(job.held_out):
            ids = engine.encoder(tokenizer.split_special_tokens).encode_rows(batch, threads=job.threads).ids
            tokens += len(ids)
            unknown += int(np.count_nonzero(ids == unknown_id(engine.recipe.model)))
        return Measure(vocab_size, tokens, tokens / size, unknown / max(tokens, 1))

    before = measure(job.tokenizer, len(job.tokenizer))
    return Report(before, measure(fitted if trial is None else trial, len(fitted)), size, tuple(job.notes))
