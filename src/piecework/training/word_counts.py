"""Count the words of a corpus as the model will see them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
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
_UNSAMPLED = 1 << 40  # bytes: the held-out text must be counted exactly
_PART_LENGTH = 1 << 18
_LINE_START = re.compile(r"\n(?=\S)")


class WordCounts(NamedTuple):
    """What training knows of a corpus."""

    words: _native.Words
    characters: Counter[tuple[str, str]]  # each with one of its symbols; none if words are made of bytes
    whole_words: dict[str, int]  # that fall apart unless they are tokens, and the pieces that they would save


class CountedCorpus:
    """Reads the job's corpus. `old_words_stay` says that the present vocabulary will be part of the new one.

    RoFormer and Pegasus keep one of jieba's words whole if it is a token, and else cut it further. Merges
    are learnt on those pieces, and the words are counted too, as they can only become tokens as a whole.
    """

    def __init__(self, job: TrainingJob, *, old_words_stay: bool) -> None:
        stages = job.recipe.pre_tokenizers
        lookup = next((at for at, stage in enumerate(stages) if _asks_vocabulary(stage)), None)
        pipelines = [tuple(stage for stage in stages if old_words_stay or not _asks_vocabulary(stage))]
        if lookup is not None:
            pipelines.append(stages[:lookup])
        self._job = job
        self._after_lookup = () if lookup is None else stages[lookup + 1 :]
        self._encoders = [
            Engine(job.recipe.replace(pre_tokenizers=pipeline)).word_encoder(
                job.tokenizer.split_special_tokens
            )
            for pipeline in pipelines
        ]
        self._words = self._count((part for text in job.documents() for _, part in _parts(text)), job.memory)
        if not len(self._words[0].counts):
            raise UsageError(NO_WORDS)
        if self._words[0].sampled:
            job.notes.append("The distinct words did not fit in memory_mb, so the rare ones were sampled.")

    def word_counts(self) -> WordCounts:
        """Return what training needs of the corpus."""
        words, *whole = self._words
        whole_words = _whole_words(self._job, whole[0], self._after_lookup) if whole else {}
        return WordCounts(words, _characters(self._job, words), whole_words)

    def drop_held_out(self) -> bool:
        """Take the held-out text out of the counts, for a trial run. Return whether there was any."""
        if not (cuts := self._job.holdout.cuts):
            return False
        # Counted alone, the end of a document could have other words than it had in the corpus.
        touched = [
            (part, max(cut - at, 0))
            for text, cut in cuts.items()
            for at, part in _parts(text)
            if at + len(part) > cut
        ]
        wholes = self._count((part for part, _ in touched), _UNSAMPLED)
        heads = self._count((part[:cut] for part, cut in touched), _UNSAMPLED)
        counts = zip(self._words, wholes, heads, strict=True)
        self._words = [words.without(whole.without(head)) for words, whole, head in counts]
        return True

    def _count(self, texts: Iterable[str], memory: int) -> list[_native.Words]:
        counters = [_native.WordCounter(memory // len(self._encoders)) for _ in self._encoders]
        for batch in batches(texts):
            for counter, encoder in zip(counters, self._encoders, strict=True):
                counter.add(encoder, batch, self._job.threads)
        return [counter.finish() for counter in counters]


def encode_words(
    job: TrainingJob, words: _native.Words, model: Model, stages: tuple[PreTokenizer, ...]
) -> _native.Rows:
    """Return the ids of each word, from `stages` and `model` alone."""
    engine = Engine(Recipe(model, pre_tokenizers=stages, conventions=job.recipe.conventions))
    texts = _native.Texts.from_utf8(words.text, words.bounds)
    return engine.encoder(True).encode_rows(texts, threads=job.threads)


def _asks_vocabulary(stage: PreTokenizer) -> bool:
    return isinstance(stage, KeepWords) and stage.words is None


def _parts(text: str) -> Iterator[tuple[int, str]]:
    """Yield starts and parts. A very long document is cut between lines, for several threads to count."""
    start = 0
    while found := _LINE_START.search(text, start + _PART_LENGTH):
        yield start, text[start : found.end()]
        start = found.end()
    yield start, text[start:]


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
