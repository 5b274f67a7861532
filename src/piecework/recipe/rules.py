"""The habits in which the original libraries differ. A recipe names a set of them as its `conventions`."""

from typing import Literal

from piecework.recipe.record import Record

Conventions = Literal["tokenizers", "python", "tiktoken", "sentencepiece"]


class Rules(Record):
    """The defaults are those of tokenizers, and of transformers' classes on top of it."""

    # Text
    replaces_surrogates: bool = True  # with U+FFFD, before any stage
    whitespace: str = "bert.whitespace"  # what an added token strips
    spans_hold_stripped_whitespace: bool = True

    # Added tokens
    added_tokens_match_normalized: bool = False  # all of them, as they are spelled; lower-casing spares them
    added_tokens_strip: bool = False  # unless they are special and say otherwise
    adds_only_new_tokens: bool = False  # so the model's own are not counted or listed, nor cut out
    model_has_added_tokens: bool = True  # Strings in base64 only seem to be tokens like "word".
    counts_gaps_between_ids: bool = False

    # Special tokens
    map_has_additional_tokens: bool = False  # `special_tokens_map`; and an empty list of them clears it
    lists_tokens_without_role: bool = False  # in `all_special_tokens`

    # Calls
    takes_token_lists: bool = False  # in `encode`, as well as ids
    empty_text_makes_a_pair: bool = False
    odd_token_goes_to_first: bool = False  # or else to the longer text
    length_is_before_padding: bool = False  # in a batch; and for one text it is a number, not a list
    type_ids_need_special_tokens: bool = False

    # Decoding
    flat_ids_are_one_row: bool = True  # in `batch_decode`
    skips: Literal["by_text", "by_id", "by_role"] = "by_text"  # how `skip_special_tokens` knows one
    unknown_id_gives_unk: bool = False
    spaces_around_added_tokens: bool = False

    # Files
    fits_tokenizer_json: bool = True


_WRITTEN_IN_PYTHON = Rules(
    replaces_surrogates=False,
    takes_token_lists=True,
    empty_text_makes_a_pair=True,
    odd_token_goes_to_first=True,
    length_is_before_padding=True,
    type_ids_need_special_tokens=True,
    flat_ids_are_one_row=False,
    fits_tokenizer_json=False,
)

RULES: dict[Conventions, Rules] = {
    "tokenizers": Rules(),
    "python": _WRITTEN_IN_PYTHON.replace(
        whitespace="python.whitespace",
        spans_hold_stripped_whitespace=False,
        added_tokens_match_normalized=True,
        added_tokens_strip=True,
        adds_only_new_tokens=True,
        map_has_additional_tokens=True,
        skips="by_role",
        unknown_id_gives_unk=True,
        spaces_around_added_tokens=True,
    ),
    "tiktoken": _WRITTEN_IN_PYTHON.replace(
        model_has_added_tokens=False,
        counts_gaps_between_ids=True,
        lists_tokens_without_role=True,
        skips="by_id",
    ),
    "sentencepiece": Rules(fits_tokenizer_json=False),
}
