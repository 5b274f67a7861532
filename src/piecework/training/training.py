"""Train a new vocabulary for a tokenizer's pipeline."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar, cast

from piecework.errors import InputTypeError, UsageError
from piecework.recipe.template import with_markers
from piecework.stored import public
from piecework.tokenizer.added_tokens import Token
from piecework.tokenizer.special_tokens import SpecialTokens
from piecework.tokenizer.state import state_of, with_recipe
from piecework.tokenizer.tokenizer import Tokenizer
from piecework.training.job import MAX_TOKEN_LENGTH, MEMORY_MB, Texts, TrainingJob, checked_size
from piecework.training.merging import propose
from piecework.training.numbering import fixed_symbols, outside_tokens, renumbered
from piecework.training.result import Result, make_report
from piecework.training.trainable_model import Pair, trainable_model_of
from piecework.training.word_counts import CountedCorpus, WordCounts

TokenizerT = TypeVar("TokenizerT", bound=Tokenizer)


@public("piecework")
def train(
    tokenizer: Tokenizer,
    texts: Texts,
    vocab_size: int,
    *,
    held_out: Texts | None = None,
    min_frequency: int = 1,
    max_token_length: int = MAX_TOKEN_LENGTH,
    limit_alphabet: int | None = None,
    initial_alphabet: Iterable[str] = (),
    memory_mb: int = MEMORY_MB,
    threads: int | None = None,
    show_progress: bool = False,
) -> Result:
    """Train a vocabulary of `vocab_size` tokens, added ones included, for the pipeline of `tokenizer`.

    `texts` are documents or batches of them. They are read once, and all are learnt from. The report is
    measured on `held_out`, by default on a trial run that leaves a little of `texts` out, and with
    `held_out=()` not at all. Unless the model works on bytes, it gets the characters of `initial_alphabet`
    and the corpus's `limit_alphabet` most frequent.
    """
    size = checked_size("vocab_size", vocab_size)
    if limit_alphabet is not None:
        limit_alphabet = checked_size("limit_alphabet", limit_alphabet)
    with TrainingJob(
        tokenizer, texts, held_out, threads, show_progress, min_frequency, max_token_length, memory_mb
    ) as job:
        recipe, trainable = job.recipe, job.trainable
        outside = outside_tokens(recipe, trainable)
        fixed = fixed_symbols(recipe, trainable)
        if size < len(fixed) + len(outside):
            raise UsageError(
                f"A vocabulary of {size:,} cannot be reached: this tokenizer's special tokens"
                f"{' and bytes' * bool(trainable.byte_alphabet or trainable.fallback_bytes)} alone "
                f"take {len(fixed) + len(outside):,}."
            )
        corpus = CountedCorpus(job, old_words_stay=False)
        initial, room = set("".join(initial_alphabet)), size - len(outside)

        def learn(description: str) -> tuple[list[str], list[Pair]]:
            word_counts = corpus.word_counts()
            taken = {*fixed, *map(trainable.symbol, outside)}
            known = [*fixed, *sorted(_alphabet(job, word_counts, initial, limit_alphabet) - taken)]
            wanted = max(room - len(known), 0)
            candidates = islice(propose(job, word_counts, known, (), (), wanted), wanted)
            new = list(job.track(candidates, description, wanted))
            merges = [candidate.pair for candidate in new if candidate.pair]
            return [*known, *(candidate.symbol for candidate in new)], merges

        symbols, merges = learn("Tokens")
        _require_size(size, len(symbols) + len(outside))
        trained, trial = with_recipe(tokenizer, renumbered(job, symbols, merges)), None
        if corpus.drop_held_out():
            trial = with_recipe(tokenizer, renumbered(job, *learn("Trial")))
        return Result(trained, make_report(job, trained, trial))


def _require_size(size: int, reached: int) -> None:
    if reached > size:
        raise UsageError(
            f"A vocabulary of {size:,} cannot be reached: the special tokens and the characters of this "
            f"corpus take {reached:,}. Ask for more, or drop rare characters with limit_alphabet."
        )
    if reached < size:
        raise UsageError(
            f"A vocabulary of {size:,} cannot be reached: this corpus gives {reached:,} "
            "tokens at most. Ask for fewer, or give more text."
        )


def _alphabet(job: TrainingJob, word_counts: WordCounts, given: set[str], limit: int | None) -> set[str]:
    """Each chosen character as it stands, and in the forms that the corpus has of it."""
    if job.trainable.byte_alphabet:
        return set()
    counts: Counter[str] = Counter()
    for (character, _), count in word_counts.characters.items():
        counts[character] += count
    chosen = {*given, *sorted(counts, key=lambda character: (-counts[character], character))[:limit]}
    return {
        *chosen,
        *(job.trainable.form(character, False, last) for character in given for last in (False, True)),
        *(job.trainable.form(character, True, True) for character in given),
        *(form for character, form in word_counts.characters if character in chosen),
    }


def train_new_from_iterator(
    tokenizer: TokenizerT,
    text_iterator: Texts,
    vocab_size: int,
    length: int | None = None,
    new_special_tokens: Sequence[Token] | None = None,
    special_tokens_map: Mapping[str, str] | None = None,
    **options: Any,
) -> TokenizerT:
    """Return a tokenizer like `tokenizer`, trained on all of `text_iterator`, as transformers' method does.

    `special_tokens_map` renames special tokens, and `options` are those of `train`. `length` is not needed.
    """
    known = [name for name in train.__kwdefaults__ or () if name != "held_out"]
    if unknown := options.keys() - known:
        raise InputTypeError(f"Training has no option {min(unknown)!r}. It takes {', '.join(known)}.")
    options = {name: value for name, value in options.items() if value is not None}
    if options.get("min_frequency") == 0:  # the default of tokenizers' trainers
        del options["min_frequency"]
    start = _renamed(tokenizer, special_tokens_map) if special_tokens_map else tokenizer
    if new_special_tokens:
        start = with_recipe(start, state_of(start).recipe)
        start.add_special_tokens({"additional_special_tokens": list(new_special_tokens)}, False)
    return cast(TokenizerT, train(start, text_iterator, vocab_size, held_out=(), **options).tokenizer)


def _renamed(tokenizer: TokenizerT, names: Mapping[str, str]) -> TokenizerT:
    """Return the tokenizer with other names for special tokens, and no more of its vocabulary than those."""
    recipe = state_of(tokenizer).recipe
    trainable = trainable_model_of(recipe)

    def rename(token: str) -> str:
        return names.get(token, token)

    entries = tuple(entry.replace(content=rename(entry.content)) for entry in recipe.added_tokens)
    if len({entry.content for entry in entries}) < len(entries):
        raise UsageError("special_tokens_map gives two tokens the same name.")
    symbols = {
        trainable.symbol(old): trainable.symbol(new) for old, new in names.items() if trainable.lists(old)
    }
    kept = [symbol for symbol in fixed_symbols(recipe, trainable) if symbol in trainable.ids]
    model = trainable.model({symbols.get(symbol, symbol): trainable.ids[symbol] for symbol in kept}, ())
    if unknown := getattr(model, "unk_token", None):
        model = model.replace(unk_token=rename(unknown))
    template = with_markers(recipe.template, lambda marker: marker.replace(token=rename(marker.token)))
    renamed = with_recipe(tokenizer, recipe.replace(model=model, added_tokens=entries, template=template))
    special = state_of(tokenizer).special
    roles = {role: rename(token) for role, token in special.roles.items()}
    state_of(renamed).set_special(SpecialTokens(roles, tuple(map(rename, special.listed))))
    return renamed
