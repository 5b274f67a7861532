"""Add tokens to a vocabulary by training on.

New merges rank after all old ones and make only new tokens. So BPE first cuts a word just as it did before,
and then joins some of those pieces: no text needs more tokens, and no new token is shadowed by an old one.
WordPiece has no merges to go by, so each of its new tokens is tried on the corpus.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from piecework import _native
from piecework.engine.models import unknown_id
from piecework.errors import UnsupportedError, UsageError
from piecework.recipe.models import FairseqBpe, WordPiece
from piecework.stored import public
from piecework.tokenizer.state import state_of, with_recipe
from piecework.tokenizer.tokenizer import Tokenizer
from piecework.training.job import MAX_TOKEN_LENGTH, MEMORY_MB, Texts, TrainingJob, checked_size
from piecework.training.merging import Candidate, propose
from piecework.training.numbering import named_tokens, outside_tokens
from piecework.training.result import Result, make_report
from piecework.training.trainable_model import Pair
from piecework.training.word_counts import CountedCorpus, WordCounts, encode_words


@public("piecework")
def extend(
    tokenizer: Tokenizer,
    texts: Texts,
    add: int,
    *,
    held_out: Texts | None = None,
    min_frequency: int = 1,
    max_token_length: int = MAX_TOKEN_LENGTH,
    memory_mb: int = MEMORY_MB,
    threads: int | None = None,
    show_progress: bool = False,
) -> Result:
    """Add the `add` tokens that `texts` gain most from. Old, special and reserved ids stay as they are.

    The result's `spellings` give each new token in old ids. The options are those of `train`.
    """
    add = checked_size("add", add)
    with TrainingJob(
        tokenizer, texts, held_out, threads, show_progress, min_frequency, max_token_length, memory_mb
    ) as job:
        recipe = job.recipe
        if isinstance(recipe.model, FairseqBpe) and recipe.model.merges is None:
            raise UnsupportedError("This tokenizer has no merges.txt, so there is nothing to continue.")
        ids = _old_ids(job)
        reserved = state_of(tokenizer).reserved_ids
        first_id = max([*ids.values(), *named_tokens(recipe).values(), reserved.stop - 1]) + 1
        corpus = CountedCorpus(job, old_words_stay=True)
        new = _learn(job, corpus.word_counts(), ids, add, "Tokens")
        if len(new.spelled) < add:
            raise UsageError(
                f"{add:,} new tokens cannot be reached: this corpus gives {len(new.spelled):,} at most. "
                "Ask for fewer, or give more text."
            )
        if reserved:
            job.notes.append(
                f"New ids start at {first_id}, and the model keeps {reserved.start} to {reserved.stop - 1}. "
                f"piecework and tiktoken load the result. The original {type(tokenizer).__name__} cannot: "
                "it numbers its special tokens by the size of the file."
            )

        def tokenizer_with(addition: _Addition) -> Tokenizer:
            new_ids = {symbol: id for id, symbol in enumerate(addition.spelled, first_id)}
            model = job.trainable.model(ids | new_ids, [*job.trainable.merges, *addition.merges])
            return with_recipe(tokenizer, recipe.replace(model=model))

        extended, trial = tokenizer_with(new), None
        if corpus.drop_held_out():
            trial = tokenizer_with(_learn(job, corpus.word_counts(), ids, add, "Trial"))
        spellings = dict(enumerate(new.spelled.values(), first_id))
        return Result(extended, make_report(job, extended, trial), spellings=spellings)


class _Addition(NamedTuple):
    spelled: dict[str, list[int]]  # the new symbols, in order, each in old ids
    merges: list[Pair]


def _learn(
    job: TrainingJob, word_counts: WordCounts, ids: dict[str, int], add: int, description: str
) -> _Addition:
    """Return `add` new tokens, or as many as the words give."""
    trainable = job.trainable
    known = sorted(ids, key=ids.__getitem__)
    forms = [*trainable.unlisted(), *trainable.byte_forms(), *(form for _, form in word_counts.characters)]
    missing = [form for form in dict.fromkeys(forms) if form not in ids]

    spelled: dict[str, list[int]] = {symbol: [id] for symbol, id in ids.items()}
    spelled.update((symbol, _stand_ins(job, symbol)) for symbol in missing)
    candidates = _spell(job, propose(job, word_counts, known, trainable.merges, missing, add), spelled)
    new = list(job.track(islice(candidates, add), description, add))
    if isinstance(job.recipe.model, WordPiece):
        new = _replace_shadowed(job, word_counts, known, new, candidates, add)
    return _Addition({symbol: spelled[symbol] for symbol, _, _ in new}, [pair for _, _, pair in new if pair])


def _old_ids(job: TrainingJob) -> dict[str, int]:
    """Libraries number added tokens from the vocabulary's end, so those stay put only as part of it."""
    trainable, named = job.trainable, named_tokens(job.recipe)
    if not trainable.lists_added_tokens:
        return dict(trainable.ids)
    outside = outside_tokens(job.recipe, trainable)
    ordinary = {entry.content for entry in job.recipe.added_tokens if not entry.special}.intersection(outside)
    if ordinary and job.recipe.rules.adds_only_new_tokens:
        raise UnsupportedError(
            f"The files of {type(job.tokenizer).__name__} cannot hold new tokens after the added token "
            f"{min(ordinary)!r} without changing its id. Extend first, and add tokens afterwards."
        )
    return {**trainable.ids, **{trainable.symbol(token): named[token] for token in outside}}


def _stand_ins(job: TrainingJob, symbol: str) -> list[int]:
    """What the old model gives for a character that it lacks."""
    trainable = job.trainable
    fallback = (
        [trainable.fallback_bytes[byte] for byte in symbol.encode()] if trainable.fallback_bytes else []
    )
    if fallback and all(part in trainable.ids for part in fallback):
        return [trainable.ids[part] for part in fallback]
    unknown = unknown_id(job.recipe.model)
    return [] if unknown == _native.NO_ID else [unknown]


def _spell(
    job: TrainingJob, candidates: Iterator[Candidate], spelled: dict[str, list[int]]
) -> Iterator[Candidate]:
    """Note each candidate's old ids in `spelled` as it passes."""
    for candidate in candidates:
        symbol, _, pair = candidate
        if pair:
            spelled[symbol] = spelled[pair[0]] + spelled[pair[1]]
        elif symbol not in spelled:
            spelled[symbol] = job.tokenizer.encode(symbol, add_special_tokens=False)
        yield candidate


def _replace_shadowed(
    job: TrainingJob,
    word_counts: WordCounts,
    known: Sequence[str],
    new: list[Candidate],
    more: Iterator[Candidate],
    add: int,
) -> list[Candidate]:
    """Swap the pieces that always lose to a longer match for further candidates."""
    while True:
        ids = {symbol: id for id, symbol in enumerate([*known, *(candidate.symbol for candidate in new)])}
        rows = encode_words(job, word_counts.words, job.trainable.model(ids, ()), ())
        uses = np.bincount(rows.ids, minlength=len(ids))
        used = [candidate for candidate in new if not candidate.pair or uses[ids[candidate.symbol]]]
        # Some of the next ones will shadow others in turn, so take a few too many.
        further = list(islice(more, 2 * (add - len(used)) + 16)) if len(used) < add else []
        if not further and len(used) == len(new) <= add:
            return new
        new = used[:add] + further
