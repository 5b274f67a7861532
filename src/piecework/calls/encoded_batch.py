"""The rows of one call.

Offsets and words can be asked for after any call. A batch keeps its input and its plan, which holds that
call's engine, and encodes again in more detail on first use.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, overload

from piecework import _native
from piecework.calls import tensors
from piecework.calls.encoding import Encoding
from piecework.calls.plan import Plan, Sample
from piecework.errors import InputTypeError, UsageError

_FIELDS = {
    "word_ids": _native.Column.WORDS,
    "offsets": _native.Column.OFFSETS,
    "ids": _native.Column.IDS,
    "type_ids": _native.Column.TYPE_IDS,
    "attention_mask": _native.Column.ATTENTION,
    "special_tokens_mask": _native.Column.SPECIAL,
    "sequence_ids": _native.Column.SEQUENCES,
}
_DETAILS = {_native.Column.WORDS: _native.Detail.WORDS, _native.Column.OFFSETS: _native.Detail.SPANS}


class EncodedBatch(Sequence[Encoding]):
    """The result of a call: whole columns, or an `Encoding` for each row. It pickles as a list of those."""

    __slots__ = ("_encodings", "_input", "_plan", "_samples", "_windows", "native", "spell")

    def __init__(self, plan: Plan, samples: Sequence[Sample] | _native.Samples) -> None:
        """Encode a list or tuple of samples, as `tokenizers.Tokenizer.encode_batch` takes them."""
        if type(samples) is not _native.Samples:
            samples = _native.Samples(samples, plan.options.is_split_into_words)
        self._plan = plan
        self._input = samples
        self.native = plan.run(samples)
        self._encodings: dict[int, dict[str, Any]] = {}
        self._samples: list[int] | None = None
        self._windows: EncodedBatch | None = None
        self.spell: Callable[[str], str] | None = None  # rewrites the token strings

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
            unpadded = plan.rules.length_is_before_padding
            lengths = native.lengths(padded=not (batched and unpadded))
            columns["length"] = lengths[0] if alone and unpadded else lengths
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
        if type(row) is int and (fields := self._encodings.get(row)):  # Each look-up asks for its row again.
            return Encoding(self, row, fields)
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

    def flat_offsets(self, row: int) -> list[int]:
        """Return the start and the end of each of a row's tokens in turn."""
        packed = self._having(_native.Detail.SPANS).packed_row({"": _native.Column.OFFSETS}, row)[""]
        return memoryview(packed).cast("i").tolist()

    def stored_fields(self, row: int) -> dict[str, Any]:
        """Return a row's fields for a pickle: numbers as bytes, and `overflowing` only if it is at hand."""
        options = self._plan.options
        names = ["tokens", "n_sequences"]
        if options.overflow or options.truncation is None or self._windows is not None:
            names.append("overflowing")
        packed = self._having(_native.Detail.WORDS).packed_row(_FIELDS, row)
        return packed | {name: self.field(name, row) for name in names}

    def _having(self, detail: _native.Detail) -> _native.Batch:
        native = self.native
        if native.detail < detail:
            native = self.native = self._plan.run_in_detail(self._input, detail)
        return native

    def _column(self, column: _native.Column, row: int) -> Any:
        return self._having(_DETAILS.get(column, _native.Detail.IDS)).row({"": column}, row)[""]

    def _tokens(self, row: int) -> list[str]:
        strings, stand_ins = self._plan.engine.token_strings, self._plan.engine.stand_ins
        ids = self._column(_native.Column.IDS, row)
        tokens = strings.tokens_of(ids)
        if not strings.respelled_ids.isdisjoint(ids):
            for position, spelling in self._having(_native.Detail.SPELLINGS).spellings(row).items():
                tokens[position] = stand_ins.spelled(spelling) if stand_ins else spelling
        return list(map(self.spell, tokens)) if self.spell else tokens

    def _later_windows(self, row: int) -> list[Encoding]:
        options = self._plan.options
        if options.truncation is None:
            return []
        if options.overflow:
            rows = self._rows_of(self._sample_numbers()[row])
            return self[rows][1:] if row == rows.start else []
        if self._windows is None:
            self._windows = EncodedBatch(self._plan.with_overflow, self._input)
            self._windows.spell = self.spell
        return self._windows[self._windows._rows_of(row)][1:]

    def _sample_numbers(self) -> list[int]:
        if self._samples is None:
            self._samples = self.native.samples()
        return self._samples

    def _rows_of(self, sample: int) -> slice:
        numbers = self._sample_numbers()
        return slice(bisect_left(numbers, sample), bisect_right(numbers, sample))


class LateBatch(EncodedBatch):
    """The batch of one text whose columns are known already. It is encoded if somebody asks for more."""

    __slots__ = ("_text",)  # native/bindings/sentences.cpp sets this and `_plan`

    _text: str

    def __getattr__(self, name: str) -> Any:
        if name in EncodedBatch.__slots__:
            super().__init__(self._plan, (self._text,))
        return object.__getattribute__(self, name)


def samples_of(plan: Plan, text: Any, pair: Any, batched: bool) -> tuple[Sequence[Sample], bool]:
    """Return the samples in a call's two arguments, and whether they are a batch."""
    if type(text) is not str and not isinstance(text, str):
        text = as_list(text)
        holds_lists = bool(text) and isinstance(text[0], list | tuple)
        batched = batched or not plan.options.is_split_into_words or holds_lists
    if batched:
        return text if pair is None else _paired(text, pair), True
    if pair is None or (not plan.rules.empty_text_makes_a_pair and pair in ("", [], ())):
        return (text,), False
    return ((text, pair),), False


def as_list(texts: Any) -> Sequence[Any]:
    """Return a list or tuple as it is, and an array or a data frame's column as a list."""
    if isinstance(texts, (list, tuple)):
        return texts
    if texts is None:
        raise UsageError("There is nothing to encode: pass text, or text_target.")
    if isinstance(texts, str | bytes | Mapping) or not hasattr(texts, "__getitem__"):
        raise InputTypeError(f"Expected a text or a list of texts, not {type(texts).__name__}.")
    return texts.to_pylist() if hasattr(texts, "to_pylist") else list(texts)


def _paired(texts: Sequence[Any], pairs: Any) -> list[tuple[Any, Any]]:
    if isinstance(pairs, str):
        raise InputTypeError("With a batch of texts, text_pair must be a list of as many texts, not a str.")
    pairs = as_list(pairs)
    if len(pairs) != len(texts):
        raise UsageError(f"text has {len(texts)} entries, but text_pair has {len(pairs)}.")
    return list(zip(texts, pairs, strict=True))
