"""Count the words of a corpus as the model will see them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from piecework import _native
from piecework.engine import Engine
from piecework.errors import UsageError
from piecework.recipe import Recipe
from piecework.recipe.models import Model, WordPiece
from piecework.recipe.pre_tokenizers import KeepWords, PreTokenizer
from piecework.recipe.record import Lazy
from piecework.training.job import NO_WORDS, TrainingJob, batches

_SURROGATES = range(0xD800, 0xE000)
_PART_LENGTH = 1 << 18
_LINE_START = re.compile(r"\n(?=\S)")


class WordCounts(NamedTuple):
    """What training knows of a corpus."""

    words: _native.Words
    characters: Counter[tuple[str, str]]  # each with one of its symbols; none if words are made of bytes
    whole_words: dict[str, int]  # that fall apart unless they are tokens, and the pieces that they would save


def count_words(job: TrainingJob, *, old_words_stay: bool) -> WordCounts:
    """Read the corpus. `old_words_stay` says that the present vocabulary will be part of the new one.

    RoFormer and Pegasus keep one of jieba's words whole if it is a token, and else cut it further. Merges
    are learnt on those pieces, and the words are counted too, as they can only become tokens as a whole.
    """
    pre_tokenizers = job.recipe.pre_tokenizers
    lookup = next((at for at, stage in enumerate(pre_tokenizers) if _asks_vocabulary(stage)), None)
    pipelines = [tuple(stage for stage in pre_tokenizers if old_words_stay or not _asks_vocabulary(stage))]
    if lookup is not None:
        pipelines.append(pre_tokenizers[:lookup])
    words, *whole = _count(job, pipelines)
    if not len(words.counts):
        raise UsageError(NO_WORDS)
    if words.sampled:
        job.notes.append("The distinct words did not fit in memory_mb, so the rare ones were sampled.")
    whole_words = _whole_words(job, whole[0], pre_tokenizers[lookup + 1 :]) if lookup is not None else {}
    return WordCounts(words, _characters(job, words), whole_words)


def encode_words(
    job: TrainingJob, words: _native.Words, model: Model, stages: tuple[PreTokenizer, ...]
) -> _native.Rows:
    """Return the ids of each word, from `stages` and `model` alone."""
    engine = Engine(Recipe(model, pre_tokenizers=stages, conventions=job.recipe.conventions))
    texts = _native.Texts.from_utf8(words.text, words.bounds)
    return engine.encoder(True).encode_rows(texts, threads=job.threads)


def _asks_vocabulary(stage: PreTokenizer) -> bool:
    return isinstance(stage, KeepWords) and stage.words is None


def _count(job: TrainingJob, pipelines: Sequence[tuple[PreTokenizer, ...]]) -> list[_native.Words]:
    encoders = [
        Engine(job.recipe.replace(pre_tokenizers=stages)).word_encoder(job.tokenizer.split_special_tokens)
        for stages in pipelines
    ]
    counters = [_native.WordCounter(job.memory // len(encoders)) for _ in encoders]
    parts = (part for text in job.documents() for kept in job.holdout.sift(text) for part in _parts(kept))
    for batch in batches(parts):
        for counter, encoder in zip(counters, encoders, strict=True):
            counter.add(encoder, batch, job.threads)
    return [counter.finish() for counter in counters]


def _parts(text: str) -> Iterator[str]:
    """Cut a very long document between lines, so that several threads can count it."""
    start = 0
    while found := _LINE_START.search(text, start + _PART_LENGTH):
        yield text[start : found.end()]
        start = found.end()
    yield text[start:]


def _characters(job: TrainingJob, words: _native.Words) -> Counter[tuple[str, str]]:
    found: Counter[tuple[str, str]] = Counter()
    if not job.trainable.byte_alphabet:
        for code, first, last, count in words.characters():
            if code not in _SURROGATES:  # no file could hold one
                found[chr(code), job.trainable.form(chr(code), first, last)] += count
    return found


def _whole_words(
    job: TrainingJob, words: _native.Words, later_stages: tuple[PreTokenizer, ...]
) -> dict[str, int]:
    one_token_a_piece = WordPiece(Lazy.of({"?": 0}), unk_token="?")
    pieces = np.diff(encode_words(job, words, one_token_a_piece, later_stages).bounds)
    gains = words.counts * (pieces - 1)
    text, bounds = words.text.tobytes(), words.bounds
    return {
        text[bounds[word] : bounds[word + 1]].decode(errors="replace"): int(gains[word])
        for word in np.flatnonzero(gains > 0)
    }
