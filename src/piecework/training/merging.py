"""Propose new tokens for counted words, the most useful first."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from piecework import _native
from piecework.training.job import TrainingJob
from piecework.training.trainable_model import Pair, TrainableModel
from piecework.training.word_counts import WordCounts, encode_words


class Candidate(NamedTuple):
    """A possible token: a character, a whole word, or the result of the merge `pair`."""

    symbol: str
    gain: int  # the tokens that it saves on the corpus or, for a character, the unknown ones
    pair: Pair | None = None


def propose(
    job: TrainingJob,
    word_counts: WordCounts,
    known: Sequence[str],
    merges: Sequence[Pair],
    missing: Sequence[str],
    wanted: int,
) -> Iterator[Candidate]:
    """Yield the tokens that could follow a vocabulary of the symbols `known`, with `merges`.

    The symbols `missing` may be built on, and are proposed before all that is built on them.
    """
    trainable = job.trainable
    symbols = [*known, *missing]
    model = trainable.model({symbol: id for id, symbol in enumerate(symbols)}, merges)
    rows = encode_words(job, word_counts.words, model, trainable.word_stages)
    uses = _uses(rows, word_counts.words, len(symbols)) if missing else []
    characters = {symbols[id]: uses[id] for id in range(len(known), len(symbols))}
    queue = _native.PairQueue(rows.ids, rows.bounds, word_counts.words.counts, len(symbols), wanted)

    taken = {*symbols, *(trainable.symbol(entry.content) for entry in job.recipe.added_tokens)}
    whole_words = {
        word: gain
        for word, gain in word_counts.whole_words.items()
        if word not in taken and len(word) <= job.max_token_length
    }
    taken.update(whole_words)
    joined = _merge(queue, trainable, symbols, taken, job.max_token_length)
    # On a tie the earlier stream comes first, and no pair is more frequent than its characters.
    streams = _by_gain(characters), joined, _by_gain(whole_words)
    return _down_to(job.min_frequency, heapq.merge(*streams, key=lambda candidate: -candidate.gain))


def _uses(rows: _native.Rows, words: _native.Words, symbol_count: int) -> list[int]:
    uses = np.zeros(symbol_count, np.int64)
    counts, bounds = words.counts, rows.bounds
    for start, end in pairwise([*np.flatnonzero(np.diff(counts, prepend=0)), len(counts)]):
        np.add.at(uses, rows.ids[bounds[start] : bounds[end]], counts[start])
    return list(map(int, uses))


def _by_gain(gains: Mapping[str, int]) -> Iterator[Candidate]:
    return (Candidate(*entry) for entry in sorted(gains.items(), key=lambda entry: (-entry[1], entry[0])))


def _down_to(least_gain: int, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    for candidate in candidates:
        if candidate.gain < least_gain:
            return
        yield candidate


def _merge(
    queue: _native.PairQueue, trainable: TrainableModel, symbols: list[str], taken: set[str], longest: int
) -> Iterator[Candidate]:
    stand_ins = {trainable.unknown, *trainable.fallback_bytes}
    while best := queue.pop():
        pair = symbols[best[0]], symbols[best[1]]
        symbol = trainable.join(*pair)
        if symbol in taken or len(symbol) > longest or not stand_ins.isdisjoint(pair):
            continue
        if trainable.can_write(symbol):
            queue.merge()
            symbols.append(symbol)
            taken.add(symbol)
            yield Candidate(symbol, best[2], pair)
