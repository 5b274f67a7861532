"""What a call asks for, compiled once for an engine, so that the call itself is one step into native code."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from piecework import _native
from piecework.engine import Engine
from piecework.errors import FileFormatError, InputTypeError, LimitError
from piecework.forks import cached_property
from piecework.recipe import Recipe
from piecework.recipe.template import Marker, TextSlot
from piecework.threads import default_threads

_COLUMNS = {
    "input_ids": _native.Column.IDS,
    "token_type_ids": _native.Column.TYPE_IDS,
    "attention_mask": _native.Column.ATTENTION,
    "special_tokens_mask": _native.Column.SPECIAL,
    "offset_mapping": _native.Column.OFFSETS,
    "position_ids": _native.Column.POSITIONS,
}
_MOST_PADDED = 1 << 24
_BEYOND_ANY_TEXT = 1 << 48
_MARKER = -1

Text = str | Sequence[str]
Sample = Text | Sequence[Text]
"""A text or a pair of texts. With `is_split_into_words`, a text is a list of words."""

Side = Literal["right", "left"]
Strategy = Literal["longest_first", "only_first", "only_second"]
TensorKind = Literal["np", "pt", "pd"]


class Truncation(NamedTuple):
    """Cut rows to `max_length`, the template's tokens included. Windows overlap by `stride`."""

    max_length: int
    strategy: Strategy = "longest_first"
    side: Side = "right"
    stride: int = 0


class Padding(NamedTuple):
    """Fill rows up to `length` or, if that is None, to the longest; either is rounded up to `multiple`."""

    id: int
    length: int | None = None
    multiple: int = 1
    side: Side = "right"
    type_id: int = 0


class CallOptions(NamedTuple):
    """All that decides a call's result, besides the engine and the texts.

    With `overflow`, what truncation cuts goes to further rows. The last six fields ask for columns beside
    `input_ids`.
    """

    add_special_tokens: bool = True
    split_special_tokens: bool = False
    is_split_into_words: bool = False
    truncation: Truncation | None = None
    padding: Padding | None = None
    overflow: bool = False
    tensors: TensorKind | None = None
    token_type_ids: bool = False
    attention_mask: bool = False
    special_tokens_mask: bool = False
    offset_mapping: bool = False
    position_ids: bool = False
    length: bool = False


class Plan:
    """One kind of call. It is immutable, so threads may share it."""

    def __init__(self, engine: Engine, options: CallOptions) -> None:
        self.engine = engine
        self.options = options
        recipe = engine.recipe
        self.rules = recipe.rules
        self.columns = {name: column for name, column in _COLUMNS.items() if getattr(options, name, True)}
        self._detail = _native.Detail.SPANS if options.offset_mapping else _native.Detail.IDS
        self._trimmer = engine.token_strings.trimmer if options.offset_mapping else None
        cut, pad = options.truncation, options.padding
        self._layout = _native.Layout(
            single=_parts(recipe, False, options.add_special_tokens),
            pair=_parts(recipe, True, options.add_special_tokens),
            truncation=native_truncation(cut, self.rules.odd_token_goes_to_first, options.overflow)
            if cut
            else None,
            padding=native_padding(pad) if pad else None,
            threads=default_threads(),
        )

    @cached_property
    def _encoder(self) -> _native.Encoder:
        return self.engine.encoder(self.options.split_special_tokens)

    @cached_property
    def _history(self) -> _native.History:
        return self.engine.history(self.options.split_special_tokens)

    @cached_property
    def with_overflow(self) -> "Plan":
        """The same call, but with further rows for what truncation cuts."""
        return Plan(self.engine, self.options._replace(overflow=True))

    def run(self, samples: _native.Samples) -> _native.Batch:
        """Encode samples in as much detail as the options ask for."""
        return self._layout.encode(self._encoder, samples, self._detail, self._trimmer, self._history)

    def run_in_detail(self, samples: _native.Samples, detail: _native.Detail) -> _native.Batch:
        """Encode samples again. Spellings take several times as long as the rest."""
        return self._layout.encode(self._encoder, samples, detail, self.engine.token_strings.trimmer)

    def arrange(self, ids: Any, pair_ids: Any = None) -> dict[str, Any]:
        """Return the columns for the ids of a text or a pair."""
        try:
            batch = self._layout.arrange([ids] if pair_ids is None else [ids, pair_ids])
        except TypeError:
            raise InputTypeError("Expected the ids of a text as a list of 32-bit ints.") from None
        return batch.row(self.columns, 0)


def native_truncation(cut: Truncation, odd_to_first: bool, overflow: bool = False) -> _native.Truncation:
    """Translate `cut`. `odd_to_first` and `overflow` are as in `Rules` and `CallOptions`."""
    return _native.Truncation(
        max_length=min(cut.max_length, _BEYOND_ANY_TEXT),
        strategy=_native.Truncation.Strategy[cut.strategy.upper()],
        from_left=cut.side == "left",
        odd_to_first=odd_to_first,
        overflow=overflow,
        stride=min(cut.stride, _BEYOND_ANY_TEXT),
    )


def native_padding(pad: Padding) -> _native.Padding:
    """Translate `pad`, and refuse a length that can only be a slip."""
    if (length := max(pad.length or 0, pad.multiple)) > _MOST_PADDED:
        raise LimitError(f"Rows can be padded to {_MOST_PADDED} tokens at most, not to {length}.")
    return _native.Padding(pad.length, pad.multiple, pad.side == "left", pad.id, pad.type_id)


def _parts(recipe: Recipe, is_pair: bool, add_special_tokens: bool) -> list[_native.Part]:
    template = recipe.template

    def compiled(part: TextSlot | Marker) -> _native.Part:
        if isinstance(part, Marker):
            return _native.Part(_MARKER, part.id, part.type_id, part.type_id)
        if part.sequence not in (0, 1):
            raise FileFormatError(
                f"The template asks for text {part.sequence}, but a call has texts 0 and 1."
            )
        if recipe.rules.type_ids_need_special_tokens:
            first = later = part.type_id if add_special_tokens else 0
        else:
            first = part.type_id
            later = first if template.types_overflow and add_special_tokens else part.sequence
        return _native.Part(part.sequence, 0, first, later)

    parts = template.pair if is_pair else template.single
    return [compiled(part) for part in parts if add_special_tokens or isinstance(part, TextSlot)]
