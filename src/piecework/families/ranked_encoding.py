"""The heart of tiktoken's interface: all of `YuE2Tokenizer.encoding`, and the base of `tiktoken.Encoding`."""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from piecework import _native
from piecework.arguments import as_sequence
from piecework.engine import Engine
from piecework.engine.vocab_table import string_table
from piecework.errors import InputTypeError, UnknownIdError, UsageError
from piecework.forks import cached_property
from piecework.recipe import AddedEntry, Recipe
from piecework.stored import public
from piecework.tokenizer.state import state_of

if TYPE_CHECKING:
    from piecework.engine.decoding import Decoder
    from piecework.tokenizer.tokenizer import Tokenizer

Names = Literal["all"] | Collection[str]
_NO_NAMES = frozenset[str]()


class IdOverflowError(UnknownIdError, OverflowError):
    """An id is negative or has over 32 bits, for which tiktoken raises an `OverflowError`."""


class SpecialPolicy:
    """What a call does with the names of special tokens. Its `encoder` matches the allowed ones."""

    def __init__(self, encoder: _native.Encoder, disallowed: Collection[str]) -> None:
        self.encoder = encoder
        self._disallowed = sorted(disallowed, key=len, reverse=True)
        self._openings = {name[:1] for name in disallowed}

    @cached_property
    def _search(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, self._disallowed)))

    def checked(self, text: str) -> str:
        """Return `text`, unless it holds a name that is disallowed."""
        if not isinstance(text, str):
            raise InputTypeError(f"Expected a text, not {type(text).__name__}.")
        for opening in self._openings:  # Looking for one character is many times faster than the search.
            if opening in text:
                if found := self._search.search(text):
                    raise UsageError(
                        f"The text holds the disallowed special token {found[0]!r}. To encode it as that "
                        f"token, give allowed_special={{{found[0]!r}}}; to encode it as text, give "
                        "disallowed_special=()."
                    )
                break
        return text


class Codec:
    """The engines of one encoding. `recipe` has the ranks and the pattern, and no added tokens."""

    def __init__(self, recipe: Recipe, special_tokens: Mapping[str, int]) -> None:
        self.recipe = recipe
        self.special_tokens = dict(special_tokens)
        self.ordinary = Engine(recipe).encoder(False)
        self.ranks = string_table(recipe.model)
        self.rank_limit = self.ranks.id_limit
        self._policy = functools.lru_cache(maxsize=32)(self._make_policy)

    def policy(self, allowed: Names, disallowed: Names) -> SpecialPolicy:
        """Return the policy for tiktoken's `allowed_special` and `disallowed_special`."""
        return self._policy(
            _hashable("allowed_special", allowed), _hashable("disallowed_special", disallowed)
        )

    def _make_policy(self, allowed: Names, disallowed: Names) -> SpecialPolicy:
        names = self.special_tokens.keys()
        allowed = names & (names if allowed == "all" else allowed)
        encoder = self._engine_with(allowed).encoder(False) if allowed else self.ordinary
        return SpecialPolicy(encoder, names - allowed if disallowed == "all" else disallowed)

    @cached_property
    def decoder(self) -> Decoder:
        """Of the tokens that share an id, a rank wins, and then the first special token."""
        first = {id_: name for name, id_ in reversed(self.special_tokens.items())}
        return self._engine_with(
            name for id_, name in first.items() if id_ >= self.rank_limit or not self.ranks.bytes_of(id_)
        ).decoder

    def _engine_with(self, names: Iterable[str]) -> Engine:
        added = tuple(AddedEntry(name, self.special_tokens[name], special=True) for name in sorted(names))
        return Engine(self.recipe.replace(added_tokens=added))


def _hashable(argument: str, names: Names) -> str | frozenset[str]:
    if not names:
        return _NO_NAMES
    if not isinstance(names, str):
        return frozenset(names)
    if names != "all":
        raise InputTypeError(f'{argument} must be "all" or a set of names, not the str {names!r:.40}.')
    return names


@public("piecework.results")
class RankedEncoding:
    """Ranks and special tokens, with tiktoken's method names and habits."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._codec = Codec(state_of(tokenizer).recipe.replace(added_tokens=()), tokenizer.get_added_vocab())

    def __reduce__(self) -> tuple[object, ...]:
        return RankedEncoding, (self._tokenizer,)

    @cached_property
    def n_vocab(self) -> int:
        """The greatest id plus one."""
        return max(0, self._codec.rank_limit - 1, *self._codec.special_tokens.values()) + 1

    def encode_ordinary(self, text: str) -> list[int]:
        """Return the ids of `text`, in which the names of special tokens are plain text."""
        return self._codec.ordinary.encode(text)

    def encode(
        self, text: str, *, allowed_special: Names = (), disallowed_special: Names = "all"
    ) -> list[int]:
        """Return the ids of `text`. An allowed name becomes its special token, and a disallowed one fails."""
        policy = self._codec.policy(allowed_special, disallowed_special)
        return policy.encoder.encode(policy.checked(text))

    def decode_single_token_bytes(self, token: int) -> bytes:
        """Return the bytes of one id."""
        is_rank = type(token) is int and 0 <= token < self._codec.rank_limit
        return (is_rank and self._codec.ranks.bytes_of(token)) or self.decode_bytes([token])

    def decode_bytes(self, tokens: Iterable[int]) -> bytes:
        """Return the bytes of ids."""
        ids, decoder = as_sequence(tokens), self._codec.decoder
        if (data := decoder.decode_bytes(ids)) is not None:
            return data
        unknown = [
            id_ for id_ in dict.fromkeys(map(operator.index, ids)) if decoder.decode_bytes([id_]) is None
        ]
        error = UnknownIdError if 0 <= min(unknown) <= max(unknown) < 1 << 32 else IdOverflowError
        raise error(f"No token has the id {unknown[0]}.")

    def decode(self, tokens: Iterable[int], errors: str = "replace") -> str:
        """Return the text of ids. `errors` is that of `bytes.decode`."""
        return self.decode_bytes(tokens).decode(errors=errors)
