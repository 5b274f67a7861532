"""The rows of one call, and how their tokens line up with words and characters.

Offsets and words can be asked for after any call. A batch keeps its input and its plan, which holds that
call's engine, and encodes again in more detail on first use.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, overload

from piecework import _native
from piecework.errors import UsageError
from piecework.tokenizer import tensors

if TYPE_CHECKING:
    from piecework.tokenizer.plan import Plan

COLUMNS = {
    "input_ids": _native.Column.IDS,
    "token_type_ids": _native.Column.TYPE_IDS,
    "attention_mask": _native.Column.ATTENTION,
    "special_tokens_mask": _native.Column.SPECIAL,
    "offset_mapping": _native.Column.OFFSETS,
    "position_ids": _native.Column.POSITIONS,
}
_FIELDS = {
    "word_ids": _native.Column.WORDS,
    "offsets": _native.Column.OFFSETS,
    "ids": _native.Column.IDS,
    "type_ids": _native.Column.TYPE_IDS,
    "attention_mask": _native.Column.ATTENTION,
    "special_tokens_mask": _native.Column.SPECIAL,
    "sequence_ids": _native.Column.SEQUENCES,
}


class EncodedBatch(Sequence["Encoding"]):
    """The result of a call: whole columns, or an `Encoding` for each row. It pickles as a list of those."""

    __slots__ = ("_encodings", "_input", "_plan", "_samples", "_windows", "native")

    def __init__(self, plan: Plan, samples: _native.Samples, native: _native.Batch) -> None:
        self._plan = plan
        self._input = samples
        self.native = native
        self._encodings: dict[int, dict[str, Any]] = {}
        self._samples: list[int] | None = None
        self._windows: EncodedBatch | None = None

    def columns(self, batched: bool = True) -> dict[str, Any]:
        """Return what the options ask for, under transformers' names.

        Unless `batched`, the lists of the one row come without a list around them, as in transformers:
        that is, if there are neither tensors nor windows.
        """
        plan, native = self._plan, self.native
        options = plan.options
        kind = options.tensors
        alone = not (batched or kind or options.overflow)
        if alone:
            columns = native.row(plan.columns, 0)
        elif kind is None:
            columns = native.lists(plan.columns)
        else:
            columns = native.arrays(plan.columns, tensors.allocator()) or native.lists(plan.columns)
        if options.length:
            lengths = native.lengths(padded=not (batched and plan.follows_python))
            columns["length"] = lengths[0] if alone and plan.follows_python else lengths
        if options.overflow:
            columns["overflow_to_sample_mapping"] = native.samples()
        return tensors.convert(columns, kind) if kind else columns

    def __len__(self) -> int:
        return len(self.native)

    @overload
    def __getitem__(self, row: int) -> Encoding: ...
    @overload
    def __getitem__(self, row: slice) -> list[Encoding]: ...
    def __getitem__(self, row: int | slice) -> Encoding | list[Encoding]:
        if isinstance(row, slice):
            return [self[index] for index in range(len(self))[row]]
        row = range(len(self.native))[row]
        return Encoding(self, row, self._encodings.setdefault(row, {}))

    def __iter__(self) -> Iterator[Encoding]:
        return iter(self[:])

    def __reduce__(self) -> tuple[type, tuple[list[Encoding]]]:
        return list, (self[:],)

    def field(self, name: str, row: int) -> Any:
        """Compute one attribute of a row's `Encoding`."""
        if name == "tokens":
            return self._tokens(row)
        if name == "overflowing":
            return self._later_windows(row)
        if name == "n_sequences":
            return 1 + self.native.is_pair(row)
        return self._column(_FIELDS[name], row)

    def stored_fields(self, row: int) -> dict[str, Any]:
        """Return a row's fields for a pickle: numbers as bytes, and `overflowing` only if it is at hand."""
        options = self._plan.options
        names = ["tokens", "n_sequences"]
        if options.overflow or options.truncation is None or self._windows is not None:
            names.append("overflowing")
        packed = self._having(_native.Column.WORDS).packed_row(_FIELDS, row)
        return packed | {name: self.field(name, row) for name in names}

    def _having(self, column: _native.Column) -> _native.Batch:
        native = self.native
        if not native.has(column):
            native = self.native = self._plan.run_in_detail(self._input, words=column is _native.Column.WORDS)
        return native

    def _column(self, column: _native.Column, row: int) -> Any:
        return self._having(column).row({"": column}, row)[""]

    def _tokens(self, row: int) -> list[str]:
        caller = self._plan.caller
        ids = self._column(_native.Column.IDS, row)
        tokens = caller.tokens_of(ids)
        if not caller.spelled_ids.isdisjoint(ids):
            for position, spelling in self._having(_native.Column.WORDS).spellings(row).items():
                tokens[position] = spelling
        return tokens

    def _later_windows(self, row: int) -> list[Encoding]:
        options = self._plan.options
        if options.truncation is None:
            return []
        if options.overflow:
            rows = self._rows_of(self._sample_numbers()[row])
            return self[rows][1:] if row == rows.start else []
        if self._windows is None:
            self._windows = self._plan.caller.plan(options._replace(overflow=True)).run(self._input)
        return self._windows[self._windows._rows_of(row)][1:]

    def _sample_numbers(self) -> list[int]:
        if self._samples is None:
            self._samples = self.native.samples()
        return self._samples

    def _rows_of(self, sample: int) -> slice:
        numbers = self._sample_numbers()
        return slice(bisect_left(numbers, sample), bisect_right(numbers, sample))


class Encoding:
    """One row, with the fields and look-ups of `tokenizers.Encoding`. Each list is the caller's to change.

    A look-up that finds nothing gives None. A pickle holds the fields, and neither text nor vocabulary.
    """

    __slots__ = ("_batch", "_fields", "_row")

    def __init__(self, batch: EncodedBatch | None, row: int, fields: dict[str, Any]) -> None:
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

    def __reduce__(self) -> tuple[type, tuple[None, int, dict[str, Any]]]:
        return Encoding, (
            None,
            0,
            self._fields if self._batch is None else self._batch.stored_fields(self._row),
        )

    def __len__(self) -> int:
        return len(self._field("ids"))

    def __repr__(self) -> str:
        return f"Encoding(num_tokens={len(self)})"

    @property
    def ids(self) -> list[int]:
        """The token ids."""
        return list(self._field("ids"))

    @property
    def tokens(self) -> list[str]:
        """The token strings."""
        return list(self._field("tokens"))

    @property
    def type_ids(self) -> list[int]:
        """The segment of each token."""
        return list(self._field("type_ids"))

    @property
    def attention_mask(self) -> list[int]:
        """0 for padding, and 1 for the rest."""
        return list(self._field("attention_mask"))

    @property
    def special_tokens_mask(self) -> list[int]:
        """1 for the template's tokens and padding, and 0 for the rest."""
        return list(self._field("special_tokens_mask"))

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """The characters that each token came from, in its own text or given word."""
        return list(self._field("offsets"))

    @property
    def word_ids(self) -> list[int | None]:
        """The number of each token's word in its text."""
        return list(self._field("word_ids"))

    @property
    def sequence_ids(self) -> list[int | None]:
        """0 for a token of the first text, and 1 for one of the second."""
        return list(self._field("sequence_ids"))

    @property
    def overflowing(self) -> list[Encoding]:
        """The windows that hold what truncation cut off."""
        return list(self._field("overflowing"))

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
        offsets = self._field("offsets")
        tokens = self._tokens_of(sequence_index)
        return next((token for token in tokens if offsets[token][0] <= char_pos < offsets[token][1]), None)

    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None:
        """Return the number of the word that covers a character."""
        token = self.char_to_token(char_pos, sequence_index)
        return None if token is None else self.token_to_word(token)

    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        """Return the first token of a word, and the one after its last."""
        words = self._field("word_ids")
        tokens = [token for token in self._tokens_of(sequence_index) if words[token] == word_index]
        return (tokens[0], tokens[-1] + 1) if tokens else None

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        """Return the span of a word."""
        if (tokens := self.word_to_tokens(word_index, sequence_index)) is None:
            return None
        offsets = self._field("offsets")
        return offsets[tokens[0]][0], offsets[tokens[1] - 1][1]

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
