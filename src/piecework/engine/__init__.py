"""Turns a recipe into native stages, and runs them."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from piecework import _native
from piecework.engine.chains import Chains, CutOut, Link
from piecework.engine.limits import check_limits
from piecework.engine.restarts import find_restarts
from piecework.engine.vocab_table import VocabTable
from piecework.forks import cached_property
from piecework.recipe import AddedEntry, Recipe
from piecework.recipe.template import Marker, Template

if TYPE_CHECKING:
    from piecework.engine.decoding import Decoder
    from piecework.engine.guarded import Controls, StandIns
    from piecework.engine.token_strings import TokenStrings

_MOST_GUARDED = 4
HISTORY_BYTES = 64 << 20
"""The most memory that an encoder's `history` takes."""


class Engine:
    """Immutable, so threads may share it. Each part is built on first use, from tables that are shared.

    `with_flaws` keeps three faults of tokenizers, for `accelerate`: special tokens that the model finds,
    added words that a byte-level decoder garbles, and offsets trimmed for a space that is not in the text.
    """

    stand_ins: "StandIns | None" = None

    def __init__(self, recipe: Recipe, with_flaws: bool = False) -> None:
        self._with_flaws = with_flaws
        check_limits(recipe)
        self.recipe = recipe
        self.frame = _frame(recipe)
        self.encoders: dict[bool, _native.Encoder] = {}
        self.layouts: dict[Any, Any] = {}  # of conversations, which `chat` makes
        self._histories: dict[bool, _native.History] = {}
        self._guarded: dict[Controls, tuple[Engine, StandIns]] = {}

    @cached_property
    def vocab_table(self) -> VocabTable:
        """The model's own tokens."""
        return VocabTable(self.recipe.model)

    @cached_property
    def decoder(self) -> "Decoder":
        """Turns ids and tokens back into text."""
        return self.decoder_skipping(None)

    def decoder_skipping(self, special_ids: Collection[int] | None) -> "Decoder":
        """Return a new decoder for which these ids, rather than the recipe's, are the special ones."""
        from piecework.engine.decoding import Decoder

        return Decoder(self.recipe, self.vocab_table, self._added_texts, special_ids, self._with_flaws)

    @cached_property
    def token_strings(self) -> "TokenStrings":
        """How the tokens are written."""
        from piecework.engine.token_strings import TokenStrings

        return TokenStrings(self.recipe, self.vocab_table, self._added_texts, self._with_flaws)

    def encoder(self, split_special_tokens: bool) -> _native.Encoder:
        """Return the encoder. With `split_special_tokens`, special tokens in text stay text."""
        if split_special_tokens not in self.encoders:
            chains, restarts = self._chains(split_special_tokens)
            self.encoders[split_special_tokens] = _native.Encoder(*chains.fast_and_plain(), restarts)
        return self.encoders[split_special_tokens]

    def history(self, split_special_tokens: bool) -> _native.History:
        """Return the encoder with a memory for the turns of conversations. See native/chat/history.hpp."""
        if (history := self._histories.get(split_special_tokens)) is None:
            early = [entry for entry in self.recipe.added_tokens if not self._is_matched_late(entry)]
            opens = [_may_open_turn(e) and not (split_special_tokens and e.special) for e in early]
            encoder, tokens = self.encoder(split_special_tokens), [entry.content for entry in early]
            history = _native.History(encoder, tokens, opens, HISTORY_BYTES)
            self._histories[split_special_tokens] = history
        return history

    def with_template(self, template: Template) -> "Engine":
        """Return an engine that shares this one's encoders."""
        other = Engine(self.recipe.replace(template=template), self._with_flaws)
        other.encoders, other._histories = self.encoders, self._histories
        return other

    def guarded(self, controls: "Controls") -> tuple["Engine", "StandIns"]:
        """Return an engine that makes control tokens of their stand-ins alone, and those stand-ins."""
        from piecework.engine.guarded import StandIns

        if (found := self._guarded.get(controls)) is None:
            other, stand_ins = Engine(self.recipe, self._with_flaws), StandIns(self.recipe, controls)
            other.stand_ins = stand_ins
            reading = Engine(stand_ins.recipe, self._with_flaws)
            other.encoders[False], other._histories[False] = reading.encoder(False), reading.history(False)
            if len(self._guarded) >= _MOST_GUARDED:
                self._guarded.clear()
            found = self._guarded[controls] = other, stand_ins
        return found

    def word_encoder(self, split_special_tokens: bool = False) -> _native.Encoder:
        """Return an encoder that stops at the words between added tokens. Byte-level words stay raw bytes."""
        chains, restarts = self._chains(split_special_tokens)
        words = chains.words(spelled=False)
        return _native.Encoder(words, words, restarts)

    def normalize(self, text: str) -> str:
        """Apply the normalisers."""
        return self._normalizer.joined_words(text)

    def split(self, text: str) -> list[tuple[str, tuple[int, int]]]:
        """Return the words that the model would see, with their spans. Added tokens are not cut out."""
        rows = self._pre_tokenizer.encode_rows(_native.Texts([text]), _native.Detail.SPELLINGS)
        return list(zip(rows.spellings.values(), map(tuple, rows.spans.tolist()), strict=True))

    def added_text(self, entry: AddedEntry) -> str:
        """Return what an added token matches, shows and decodes as."""
        if (
            entry.normalized
            and not self.recipe.rules.added_tokens_match_normalized
            and self.recipe.normalizers
        ):
            return self.normalize(entry.content)
        return entry.content

    @cached_property
    def _added_texts(self) -> dict[int, str]:
        return {entry.id: self.added_text(entry) for entry in self.recipe.added_tokens}

    @cached_property
    def _normalizer(self) -> _native.Encoder:
        return _words_of(self.recipe.replace(pre_tokenizers=()))

    @cached_property
    def _pre_tokenizer(self) -> _native.Encoder:
        return _words_of(self.recipe)

    def _chains(self, split_special_tokens: bool) -> tuple[Chains, _native.Restarts]:
        cut_outs: tuple[list[Link], list[Link]] = [], []
        matched: list[tuple[str, AddedEntry]] = []
        for late, links in enumerate(cut_outs):
            entries = [entry for entry in self.recipe.added_tokens if self._is_matched_late(entry) == late]
            ids = [_native.NO_ID if split_special_tokens and entry.special else entry.id for entry in entries]
            if any(id_ != _native.NO_ID for id_ in ids):
                texts = [self.added_text(entry) for entry in entries]
                rules = [
                    (id_, e.lstrip, e.rstrip, e.single_word) for id_, e in zip(ids, entries, strict=True)
                ]
                links.append(CutOut(texts, rules))
                matched += zip(texts, entries, strict=True)
        recipe = self._special_free() if split_special_tokens and not self._with_flaws else self.recipe
        return Chains(recipe, *cut_outs), find_restarts(recipe, matched, self.normalize)

    def _special_free(self) -> Recipe:
        """A token of one character stays, as there is no other way to write it."""
        recipe = self.recipe
        special = (entry.content for entry in recipe.added_tokens if entry.special and len(entry.content) > 1)
        listed = (
            frozenset(token for token in special if self.vocab_table.id_of(token) is not None)
            if recipe.rules.model_has_added_tokens
            else frozenset()
        )
        if not listed:
            return recipe
        from piecework.engine.special_free import without_tokens

        return recipe.replace(model=without_tokens(recipe.model, listed))

    def _is_matched_late(self, entry: AddedEntry) -> bool:
        return entry.normalized or self.recipe.rules.added_tokens_match_normalized


def _may_open_turn(entry: AddedEntry) -> bool:
    """Say whether a token ignores what is before it, and is to that as the end of a text would be."""
    first = entry.content[:1]
    is_sign = first in ("<", "[", "]") or first >= "\U000f0000"  # the stand-ins of a guarded engine
    return is_sign and not (entry.lstrip or entry.single_word)


def _frame(recipe: Recipe) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """Return the ids before a single text and after it, if the template is that simple."""
    sides: list[list[int]] = [[]]
    for part in recipe.template.single:
        if isinstance(part, Marker):
            sides[-1].append(part.id)
        else:
            sides.append([])
    return (tuple(sides[0]), tuple(sides[1])) if len(sides) == 2 else None


def _words_of(recipe: Recipe) -> _native.Encoder:
    words = Chains(recipe, [], []).words(spelled=True)
    return _native.Encoder(words, words, _native.Restarts())
