"""What one call asks for, as a typed, hashable value that needs no tokenizer to be understood."""

from typing import Literal, NamedTuple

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
