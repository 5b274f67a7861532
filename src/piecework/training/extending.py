"""Add tokens to a vocabulary by training on.

New merges rank after all old ones and make only new tokens. So BPE first cuts a word just as it did before,
and then joins some of those pieces: no text needs more tokens, and no new token is shadowed by an old one.
WordPiece has no merges to go by, so each of its new tokens is tried on the corpus.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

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
from piecework.training.word_counts import WordCounts, count_words, encode_words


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
        recipe, trainable = job.recipe, job.trainable
        if isinstance(recipe.model, FairseqBpe) and recipe.model.merges is None:
            raise UnsupportedError("This tokenizer has no merges.txt, so there is nothing to continue.")
        ids = _old_ids(job)
        word_counts = count_words(job, old_words_stay=True)
        known = sorted(ids, key=ids.__getitem__)
        forms = [
            *trainable.unlisted(),
            *trainable.byte_forms(),
            *(form for _, form in word_counts.characters),
        ]
        missing = [form for form in dict.fromkeys(forms) if form not in ids]

        spelled: dict[str, list[int]] = {symbol: [id] for symbol, id in ids.items()}
        spelled.update((symbol, _stand_ins(job, symbol)) for symbol in missing)
        candidates = _spell(job, propose(job, word_counts, known, trainable.merges, missing, add), spelled)
        new = list(job.track(islice(candidates, add), "Tokens", add))
        if isinstance(recipe.model, WordPiece):
            new = _replace_shadowed(job, word_counts, known, new, candidates, add)
        if len(new) < add:
            raise UsageError(
                f"{add:,} new tokens cannot be reached: this corpus gives {len(new):,} at most. "
                "Ask for fewer, or give more text."
            )

        first_id = (
            max([*ids.values(), *named_tokens(recipe).values(), state_of(tokenizer).reserved_ids.stop - 1])
            + 1
        )
        if reserved := state_of(tokenizer).reserved_ids:
            job.notes.append(
                f"New ids start at {first_id}, and the model keeps {reserved.start} to {reserved.stop - 1}. "
                f"piecework and tiktoken load the result. The original {type(tokenizer).__name__} cannot: "
                "it numbers its special tokens by the size of the file."
            )
        new_ids = {candidate.symbol: id for id, candidate in enumerate(new, first_id)}
        merges = [*trainable.merges, *(candidate.pair for candidate in new if candidate.pair)]
        extended = with_recipe(tokenizer, recipe.replace(model=trainable.model(ids | new_ids, merges)))
        spellings = {id: spelled[symbol] for symbol, id in new_ids.items()}
        return Result(extended, make_report(job, extended), spellings=spellings)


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
