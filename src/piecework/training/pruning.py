"""Shrink a vocabulary to what a corpus needs.

A token is kept together with all that the model passes through on its way to it, and in the old order. The
model then takes the same steps as before on any word whose tokens are all kept.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from piecework.engine import Engine
from piecework.errors import UsageError
from piecework.recipe import Recipe
from piecework.stored import public
from piecework.tokenizer.state import state_of, with_recipe
from piecework.tokenizer.tokenizer import Tokenizer
from piecework.training.job import NO_WORDS, Texts, TrainingJob, batches, checked_size
from piecework.training.numbering import fixed_symbols, named_tokens, outside_tokens, renumbered
from piecework.training.result import Result, make_report

_Parts = Callable[[str], list[str]]


@public("piecework")
def prune(
    tokenizer: Tokenizer,
    texts: Texts,
    keep: int | None = None,
    *,
    held_out: Texts | None = None,
    threads: int | None = None,
    show_progress: bool = False,
) -> Result:
    """Keep the tokens that `texts` need or, with `keep`, that many tokens, added ones included.

    If `texts` need more than `keep`, their rarest tokens go; if fewer, the model's earliest fill the rest.
    The result's `id_map` takes old ids to new ones. All of `texts` counts, so without `held_out` the report
    is of a trial run that leaves a little of them out.
    """
    size = None if keep is None else checked_size("keep", keep)
    with TrainingJob(tokenizer, texts, held_out, threads, show_progress) as job:
        trainable = job.trainable
        outside = len(outside_tokens(job.recipe, trainable))
        fixed = [symbol for symbol in fixed_symbols(job.recipe, trainable) if symbol in trainable.ids]
        least, most = len(fixed) + outside, len(trainable.ids) + outside
        if size is not None and not least <= size <= most:
            raise UsageError(
                f"A vocabulary of {size:,} cannot be reached by pruning: this one has {most:,} tokens, "
                f"and cannot do without {least:,} of them."
            )
        room = None if size is None else size - outside
        parts = cache(trainable.parts)

        uses = _count_uses(job, job.documents())
        if not uses:
            raise UsageError(NO_WORDS)
        kept = _choose(job, fixed, uses, room, parts)
        recipe = _recipe_of(job, kept)
        pruned, trial = with_recipe(tokenizer, recipe), None
        if dropped := len(uses.keys() - kept):
            job.notes.append(
                f"{dropped:,} tokens that the corpus uses did not fit, so some of its ids change."
            )
        if held := job.holdout.texts:
            uses -= _count_uses(job, held)
            trial = with_recipe(tokenizer, _recipe_of(job, _choose(job, fixed, uses, room, parts)))
        return Result(pruned, make_report(job, pruned, trial), id_map=_id_map(job, kept, pruned))


def _count_uses(job: TrainingJob, texts: Iterable[str]) -> Counter[str]:
    """Symbols without an id count too: were their merges dropped, the corpus would be cut otherwise."""
    trainable, engine = job.trainable, state_of(job.tokenizer).engine
    id_limit = max([*trainable.ids.values(), *named_tokens(job.recipe).values()]) + 1
    unlisted = {symbol: id for id, symbol in enumerate(trainable.unlisted(), id_limit)}
    ids = {**trainable.ids, **unlisted}
    if unlisted:
        engine = Engine(job.recipe.replace(model=trainable.model(ids, trainable.merges)))
    encoder = engine.encoder(job.tokenizer.split_special_tokens)
    counts = np.zeros(id_limit + len(unlisted), np.int64)
    for batch in batches(texts):
        counts += np.bincount(encoder.encode_rows(batch, threads=job.threads).ids, minlength=len(counts))
    by_id = counts.tolist()
    return Counter({symbol: by_id[id] for symbol, id in ids.items() if by_id[id]})


def _choose(
    job: TrainingJob, fixed: list[str], uses: Counter[str], room: int | None, parts: _Parts
) -> set[str]:
    """Return symbols of which at most `room` have ids."""
    ids, kept = job.trainable.ids, set(fixed)
    free = (len(ids) if room is None else room) - len(kept)

    def take(symbols: Iterable[str]) -> None:
        nonlocal free
        new = set(symbols) - kept
        if (cost := sum(symbol in ids for symbol in new)) <= free:
            kept.update(new)
            free -= cost

    used = sorted(uses.keys() - kept, key=lambda symbol: (-uses[symbol], symbol))
    if not job.trainable.fallback_bytes:  # A lost character would make words unknown, not just longer.
        take(character for symbol in used for character in job.trainable.characters(symbol))
    for symbol in [*used, *(() if room is None else sorted(ids, key=ids.__getitem__))]:
        if symbol not in kept and (free or symbol not in ids):
            take([symbol, *parts(symbol)])
    return kept


def _in_order(job: TrainingJob, kept: set[str]) -> list[str]:
    return sorted(kept & job.trainable.ids.keys(), key=job.trainable.ids.__getitem__)


def _recipe_of(job: TrainingJob, kept: set[str]) -> Recipe:
    trainable = job.trainable
    merges = [pair for pair in trainable.merges if kept.issuperset((*pair, trainable.join(*pair)))]
    return renumbered(job, _in_order(job, kept), merges)


def _id_map(job: TrainingJob, kept: set[str], pruned: Tokenizer) -> dict[int, int]:
    id_map = {job.trainable.ids[symbol]: id for id, symbol in enumerate(_in_order(job, kept))}
    new_ids = named_tokens(state_of(pruned).recipe)
    id_map.update((id, new_ids[token]) for token, id in named_tokens(job.recipe).items())
    id_map.update(zip(state_of(job.tokenizer).reserved_ids, state_of(pruned).reserved_ids, strict=True))
    return id_map
