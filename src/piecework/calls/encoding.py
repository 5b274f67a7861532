"""One row of a call, and how its tokens line up with words and characters."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain
from typing import Any, Generic, Protocol, TypeVar

from piecework.errors import UsageError
from piecework.stored import pickled_parts, public

T = TypeVar("T")
_PICKLE_VERSION = 1
_INDEXES = "indexes"


class FieldSource(Protocol):
    """Computes the fields of a call's rows on demand."""

    def field(self, name: str, row: int) -> Any: ...
    def flat_offsets(self, row: int) -> list[int]: ...
    def stored_fields(self, row: int) -> dict[str, Any]: ...


class _Column(Generic[T]):
    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, row: Encoding, owner: type | None = None) -> list[T]:
        return self if row is None else list(row._field(self._name))


@public("piecework.results")
class Encoding:
    """One row, with the fields and look-ups of `tokenizers.Encoding`. Each list is the caller's to change.

    A look-up that finds nothing gives None. A pickle holds the fields, and neither text nor vocabulary.
    """

    __slots__ = ("_batch", "_fields", "_row")

    ids = _Column[int]("The token ids.")
    tokens = _Column[str]("The token strings.")
    type_ids = _Column[int]("The segment of each token.")
    attention_mask = _Column[int]("0 for padding, and 1 for the rest.")
    special_tokens_mask = _Column[int]("1 for the template's tokens and padding, and 0 for the rest.")
    offsets = _Column[tuple[int, int]]("The characters that each token came from, in its text or given word.")
    word_ids = _Column[int | None]("The number of each token's word in its text.")
    sequence_ids = _Column[int | None]("0 for a token of the first text, and 1 for one of the second.")
    overflowing = _Column["Encoding"]("The windows that hold what truncation cut off.")

    def __init__(self, batch: FieldSource | None, row: int, fields: dict[str, Any]) -> None:
        self._batch = batch
        self._row = row
        self._fields = fields

    def _field(self, name: str) -> Any:
        if name not in self._fields:
            if self._batch is None:
                raise UsageError(
                    "This encoding was pickled without the text that truncation cut off. "
                    "Pass return_overflowing_tokens=True to keep it."
                )
            self._fields[name] = self._batch.field(name, self._row)
        elif type(packed := self._fields[name]) is bytes:
            self._fields[name] = _unpacked(name, packed)
        return self._fields[name]

    def __getstate__(self) -> tuple[Any, ...]:
        if self._batch is not None:
            return _PICKLE_VERSION, self._batch.stored_fields(self._row)
        return _PICKLE_VERSION, {name: field for name, field in self._fields.items() if name != _INDEXES}

    def __setstate__(self, state: object) -> None:
        (self._fields,) = pickled_parts(self, state, _PICKLE_VERSION, dict)
        self._batch, self._row = None, 0

    def __len__(self) -> int:
        return len(self._field("ids"))

    def __repr__(self) -> str:
        return f"Encoding(num_tokens={len(self)})"

    @property
    def n_sequences(self) -> int:
        """2 for a pair, and otherwise 1."""
        return int(self._field("n_sequences"))

    def token_to_sequence(self, token_index: int) -> int | None:
        """Return the text, 0 or 1, that a token belongs to."""
        sequences: list[int | None] = self._field("sequence_ids")
        return sequences[token_index] if 0 <= token_index < len(sequences) else None

    def token_to_chars(self, token_index: int) -> tuple[int, int] | None:
        """Return the span of a token."""
        return None if self.token_to_sequence(token_index) is None else self._field("offsets")[token_index]

    def token_to_word(self, token_index: int) -> int | None:
        """Return the number of a token's word."""
        return None if self.token_to_sequence(token_index) is None else self._field("word_ids")[token_index]

    def char_to_token(self, char_pos: int, sequence_index: int = 0) -> int | None:
        """Return the first token that covers a character."""
        token: int | None = self._index(Encoding._tokens_by_char, sequence_index).get(char_pos)
        return token

    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None:
        """Return the number of the word that covers a character."""
        token = self.char_to_token(char_pos, sequence_index)
        return None if token is None else self.token_to_word(token)

    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        """Return the first token of a word, and the one after its last."""
        tokens: tuple[int, int] | None = self._index(Encoding._tokens_by_word, sequence_index).get(word_index)
        return tokens

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        """Return the span of a word."""
        if (tokens := self.word_to_tokens(word_index, sequence_index)) is None:
            return None
        offsets = self._field("offsets")
        return offsets[tokens[0]][0], offsets[tokens[1] - 1][1]

    def _index(
        self, make: Callable[[Encoding, range], dict[int, Any]], sequence_index: int
    ) -> dict[int, Any]:
        """Return a look-up table. It is kept, as callers ask for one character after another."""
        key = make, sequence_index
        try:
            index: dict[int, Any] = self._fields[_INDEXES][key]
        except KeyError:
            index = self._fields.setdefault(_INDEXES, {})[key] = make(self, self._tokens_of(sequence_index))
        return index

    def _tokens_by_char(self, tokens: range) -> dict[int, int]:
        # A tuple for each token would set off the garbage collector, which can take longer than all look-ups.
        if self._batch is not None:
            flat = self._batch.flat_offsets(self._row)
        else:
            flat = list(chain.from_iterable(self._field("offsets")))
        starts, ends = flat[::2], flat[1::2]
        return {char: token for token in reversed(tokens) for char in range(starts[token], ends[token])}

    def _tokens_by_word(self, tokens: range) -> dict[int, tuple[int, int]]:
        words = self._field("word_ids")
        firsts = {words[token]: token for token in reversed(tokens)}
        return {word: (firsts[word], token + 1) for token in tokens if (word := words[token]) is not None}

    def _tokens_of(self, sequence_index: int) -> range:
        sequences = self._field("sequence_ids")
        if sequence_index >= self.n_sequences:  # tokenizers then searches the whole row
            return range(len(sequences))
        count = sequences.count(sequence_index)
        first = sequences.index(sequence_index) if count else 0
        return range(first, first + count)


def _unpacked(name: str, packed: bytes) -> list[Any]:
    numbers = memoryview(packed).cast("i").tolist()
    if name == "offsets":
        return list(zip(numbers[::2], numbers[1::2], strict=True))
    return [None if number < 0 else number for number in numbers]
