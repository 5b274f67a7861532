"""What a call returns."""

from __future__ import annotations

import warnings
from collections import UserDict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from piecework.arguments import choice
from piecework.calls import tensors
from piecework.calls.encoding import Encoding
from piecework.calls.plan import TensorKind
from piecework.errors import UsageError
from piecework.stored import pickled_parts, public

_PICKLE_VERSION = 1


@public("piecework.results")
class CharSpan(NamedTuple):
    """The characters `text[start:end]`."""

    start: int
    end: int


@public("piecework.results")
class TokenSpan(NamedTuple):
    """The tokens `ids[start:end]`."""

    start: int
    end: int


@public("piecework")
class BatchEncoding(UserDict[str, Any]):
    """A mapping from names such as `input_ids` to columns, which are attributes too.

    `batch[0]` is the first row's encoding. The look-ups take a row and an index, or for row 0 an index alone:
    `batch.char_to_token(2, 7)`, `batch.char_to_token(7)`. They give None where there is no answer.
    """

    _encodings: Sequence[Encoding] | None = None

    def __init__(
        self,
        data: Mapping[str, Any] | None = None,
        encoding: Sequence[Encoding] | None = None,
        tensor_type: TensorKind | None = None,
        prepend_batch_axis: bool = False,
    ) -> None:
        self.data = {} if data is None else {**data}
        self._encodings = encoding
        if tensor_type is not None:
            self.convert_to_tensors(tensor_type, prepend_batch_axis)

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, str):
            return self.data[key]
        if self._encodings is not None:
            return self._encodings[key]
        if isinstance(key, slice):
            return {name: column[key] for name, column in self.data.items()}
        raise KeyError(key)

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["data"][name]
        except KeyError:
            raise AttributeError(f"This BatchEncoding has no {name!r}.") from None

    def __getstate__(self) -> tuple[Any, ...]:
        attributes = dict(vars(self))
        return _PICKLE_VERSION, attributes.pop("data"), attributes.pop("_encodings", None), attributes

    def __setstate__(self, state: object) -> None:
        self.data, self._encodings, attributes = pickled_parts(
            self, state, _PICKLE_VERSION, dict, object, dict
        )
        vars(self).update(attributes)

    def convert_to_tensors(
        self, tensor_type: TensorKind | None = None, prepend_batch_axis: bool = False
    ) -> BatchEncoding:
        """Turn the columns into tensors, in place: "np" for NumPy, "pt" for torch or "pd" for Paddle."""
        if tensor_type is not None:
            columns = {name: [row] for name, row in self.data.items()} if prepend_batch_axis else self.data
            self.data = tensors.convert(columns, choice("tensor_type", tensor_type, TensorKind))
        return self

    def to(self, device: Any, *, non_blocking: bool = False) -> BatchEncoding:
        """Move the tensors to a device, in place. A dtype is ignored with a warning: ids must stay whole."""
        if type(device).__name__ == "dtype":
            warnings.warn(f"Token ids are not cast to {device}.", stacklevel=2)
            return self
        for name, column in self.data.items():
            if (kind := tensors.kind_of(column)) == "pt":
                self.data[name] = column.to(device=device, non_blocking=non_blocking)
            elif kind == "pd":
                self.data[name] = column.to(device)
        return self

    @property
    def encodings(self) -> list[Encoding] | None:
        """One encoding for each row, or None if the columns were not made from text."""
        return None if self._encodings is None else list(self._encodings)

    @property
    def is_fast(self) -> bool:
        """Whether the look-ups work."""
        return self._encodings is not None

    @property
    def n_sequences(self) -> int | None:
        """2 for pairs, and 1 for single texts."""
        return self._encodings[0].n_sequences if self._encodings else None

    def tokens(self, batch_index: int = 0) -> list[str]:
        """Return the token strings of a row."""
        return self._row(batch_index).tokens

    def word_ids(self, batch_index: int = 0) -> list[int | None]:
        """Return the number of each token's word in its text."""
        return self._row(batch_index).word_ids

    words = word_ids

    def sequence_ids(self, batch_index: int = 0) -> list[int | None]:
        """Return 0 for each token of the first text, 1 for those of the second, and None for the rest."""
        return self._row(batch_index).sequence_ids

    def token_to_sequence(self, batch_or_token_index: int, token_index: int | None = None) -> int | None:
        """Return the text, 0 or 1, that a token belongs to."""
        row, token = self._locate_token(batch_or_token_index, token_index)
        return row.token_to_sequence(token)

    def token_to_word(self, batch_or_token_index: int, token_index: int | None = None) -> int | None:
        """Return the number of a token's word."""
        row, token = self._locate_token(batch_or_token_index, token_index)
        return row.token_to_word(token)

    def token_to_chars(self, batch_or_token_index: int, token_index: int | None = None) -> CharSpan | None:
        """Return the characters that a token came from."""
        row, token = self._locate_token(batch_or_token_index, token_index)
        span = row.token_to_chars(token)
        return span and CharSpan(*span)

    def char_to_token(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> int | None:
        """Return the first token that covers a character."""
        row, char = self._locate(batch_or_char_index, char_index)
        return row.char_to_token(char, sequence_index)

    def char_to_word(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> int | None:
        """Return the number of the word that covers a character."""
        row, char = self._locate(batch_or_char_index, char_index)
        return row.char_to_word(char, sequence_index)

    def word_to_tokens(
        self, batch_or_word_index: int, word_index: int | None = None, sequence_index: int = 0
    ) -> TokenSpan | None:
        """Return the tokens of a word."""
        row, word = self._locate(batch_or_word_index, word_index)
        span = row.word_to_tokens(word, sequence_index)
        return span and TokenSpan(*span)

    def word_to_chars(
        self, batch_or_word_index: int, word_index: int | None = None, sequence_index: int = 0
    ) -> CharSpan | None:
        """Return the characters of a word."""
        row, word = self._locate(batch_or_word_index, word_index)
        span = row.word_to_chars(word, sequence_index)
        return span and CharSpan(*span)

    def _row(self, index: int) -> Encoding:
        if self._encodings is None:
            raise UsageError(
                "This BatchEncoding was made from ids and knows no text. Ask the call's own result."
            )
        return self._encodings[index]

    def _locate(self, first: int, second: int | None) -> tuple[Encoding, int]:
        return (self._row(0), first) if second is None else (self._row(first), second)

    def _locate_token(self, first: int, second: int | None) -> tuple[Encoding, int]:
        row, token = self._locate(first, second)
        return row, token + len(row) if token < 0 else token


def rows_of(batch: BatchEncoding) -> Sequence[Encoding] | None:
    """Return a batch's `encodings` without making each of them."""
    return batch._encodings
