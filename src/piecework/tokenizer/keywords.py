"""Check the keywords of transformers' interface, and turn them into `CallOptions`."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict, get_args

from piecework.arguments import choice, whole_number
from piecework.calls.plan import CallOptions, Padding, Plan, Side, Strategy, TensorKind, Truncation
from piecework.errors import InputTypeError, UsageError
from piecework.tokenizer.settings import NO_LIMIT, Settings
from piecework.tokenizer.state import TokenizerState

_MOST_PLANS = 256


class PadKeywords(TypedDict, total=False):
    """The keywords of `pad`."""

    padding: bool | Literal["longest", "max_length", "do_not_pad"]
    max_length: int | None
    pad_to_multiple_of: int | None
    padding_side: Side | None
    return_attention_mask: bool | None
    return_tensors: TensorKind | None
    verbose: bool


class IdKeywords(PadKeywords, total=False):
    """The keywords of `prepare_for_model`. Only Pegasus takes the last three."""

    truncation: bool | Strategy | Literal["do_not_truncate"] | None
    stride: int
    return_token_type_ids: bool | None
    return_overflowing_tokens: bool
    return_special_tokens_mask: bool
    return_length: bool
    pad_to_max_length: bool
    truncation_strategy: Strategy | Literal["do_not_truncate"]
    pad_to_max_seq_len: bool
    max_seq_len: int | None
    return_position_ids: bool


class EncodeKeywords(IdKeywords, total=False):
    """The keywords of `encode`. Only Pegasus takes the last."""

    is_split_into_words: bool | Literal["token"]
    split_special_tokens: bool | None
    return_offsets_mapping: bool
    return_dict: bool


class CallKeywords(EncodeKeywords, total=False):
    """The keywords of a call."""

    add_special_tokens: bool


KeywordsOf = Literal["call", "ids", "pad"]
_KNOWN = {
    "call": CallKeywords.__optional_keys__,
    "ids": IdKeywords.__optional_keys__ | {"add_special_tokens"},
    "pad": PadKeywords.__optional_keys__,
}
_PADDLE = {"max_seq_len", "pad_to_max_seq_len", "return_position_ids", "return_dict"}


def plan_for(
    tokenizer: Settings, state: TokenizerState, method: KeywordsOf, keywords: Mapping[str, Any]
) -> Plan:
    """Return the plan for a call. Keywords are read only if they or the settings are new."""
    plans = state.plans
    key: tuple[object, ...] | None = (
        method,
        tokenizer.padding_side,
        tokenizer.truncation_side,
        tokenizer.model_max_length,
        tokenizer.split_special_tokens,
        tokenizer.pad_token_type_id,
        *tokenizer.model_input_names,
        *keywords.items(),
    )
    try:
        return plans[key]
    except KeyError:
        pass
    except TypeError:  # a value cannot be hashed
        key = None
    _refuse_unknown(keywords, method, state.traits.takes_paddle_keywords)
    plan = Plan(state.engine, _options(tokenizer, state, _in_todays_words(keywords)))
    if len(plans) > _MOST_PLANS:
        plans.clear()
    if key is not None:
        plans[key] = plan
    return plan


def _refuse_unknown(keywords: Iterable[str], method: KeywordsOf, with_paddle: bool) -> None:
    """Raise for the first keyword that the method does not know, and name the nearest that it does."""
    known = sorted(_KNOWN[method] if with_paddle else _KNOWN[method] - _PADDLE)
    for name in keywords:
        if name not in known:
            from difflib import get_close_matches

            near = get_close_matches(name, known, n=1)
            advice = f"Did you mean {near[0]!r}?" if near else f"The keywords are {', '.join(known)}."
            raise InputTypeError(f"Unknown keyword {name!r}. {advice}")


def _in_todays_words(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Translate the keywords that PaddleNLP and transformers 4 keep from their first versions."""
    today, has_length = dict(keywords), _max_length(keywords) is not None
    if not today.get("truncation") and today.get("truncation_strategy") not in (None, "do_not_truncate"):
        today["truncation"] = today["truncation_strategy"]
    if not today.get("padding") and (today.get("pad_to_max_length") or today.get("pad_to_max_seq_len")):
        today["padding"] = "max_length" if has_length else "longest"
        if today.get("truncation") is None:
            today["truncation"] = has_length
    return today


def _options(tokenizer: Settings, state: TokenizerState, keywords: Mapping[str, Any]) -> CallOptions:
    """Return what known `keywords` mean for this tokenizer, whose settings fill in for those left out."""

    def flag(name: str, default: bool = False) -> bool:
        return default if keywords.get(name) is None else bool(keywords[name])

    def wanted(column: str) -> bool:
        return flag(f"return_{column}", column in tokenizer.model_input_names)

    max_length = _max_length(keywords)
    limit = max_length
    if limit is None and tokenizer.model_max_length <= NO_LIMIT:
        limit = int(tokenizer.model_max_length)
    truncation = _truncation(tokenizer, keywords, limit, implied=max_length is not None)
    padding = _padding(tokenizer, state, keywords, limit)
    if truncation and padding and truncation.max_length % padding.multiple:
        raise UsageError(
            f"max_length={truncation.max_length} is not a multiple of pad_to_multiple_of={padding.multiple}, "
            "so padding would undo the truncation."
        )
    if (
        max_length is not None
        and not truncation
        and keywords.get("padding") is True
        and flag("verbose", True)
    ):
        warnings.warn(
            "padding=True alone ignores max_length. Add truncation=True, or use padding='max_length'.",
            stacklevel=2,
        )
    tensors = keywords.get("return_tensors")
    return CallOptions(
        add_special_tokens=flag("add_special_tokens", True),
        split_special_tokens=flag("split_special_tokens", tokenizer.split_special_tokens),
        is_split_into_words=_is_split_into_words(keywords),
        truncation=truncation,
        padding=padding,
        overflow=flag("return_overflowing_tokens"),
        tensors=None if tensors is None else choice("return_tensors", tensors, TensorKind),
        token_type_ids=wanted("token_type_ids"),
        attention_mask=wanted("attention_mask"),
        special_tokens_mask=flag("return_special_tokens_mask"),
        offset_mapping=flag("return_offsets_mapping"),
        position_ids=flag("return_position_ids"),
        length=flag("return_length"),
    )


def _is_split_into_words(keywords: Mapping[str, Any]) -> bool:
    value = keywords.get("is_split_into_words")
    if isinstance(value, str):
        raise UsageError(f"is_split_into_words must be True or False, not {value!r}.")
    return bool(value)


def _max_length(keywords: Mapping[str, Any]) -> int | None:
    for name in "max_length", "max_seq_len":
        if keywords.get(name) is not None:
            return whole_number(name, keywords[name])
    return None


def _truncation(
    tokenizer: Settings, keywords: Mapping[str, Any], limit: int | None, implied: bool
) -> Truncation | None:
    strategy = keywords.get("truncation")
    if strategy is None:
        strategy = implied and not keywords.get("padding")
    if isinstance(strategy, bool):
        strategy = "longest_first" if strategy else "do_not_truncate"
    strategy = choice("truncation", strategy, (*get_args(Strategy), "do_not_truncate"))
    stride = whole_number("stride", keywords.get("stride") or 0)
    if strategy == "do_not_truncate" or limit is None:
        return None
    return Truncation(limit, strategy, choice("truncation_side", tokenizer.truncation_side, Side), stride)


def _padding(
    tokenizer: Settings, state: TokenizerState, keywords: Mapping[str, Any], limit: int | None
) -> Padding | None:
    strategy = keywords.get("padding")
    if strategy is None or isinstance(strategy, bool):
        strategy = "longest" if strategy else "do_not_pad"
    strategy = choice("padding", strategy, ("longest", "max_length", "do_not_pad"))
    side = choice("padding_side", keywords.get("padding_side") or tokenizer.padding_side, Side)
    multiple = whole_number("pad_to_multiple_of", keywords.get("pad_to_multiple_of") or 1, least=1)
    if strategy == "do_not_pad" or (strategy == "max_length" and limit is None):
        return None
    if (pad_id := state.role_id("pad_token")) is None:
        first = next(iter(state.all_special_tokens()), "TOKEN")
        example = "tokenizer.eos_token" if "eos_token" in state.special.roles else repr(first)
        raise UsageError(
            "Padding needs a pad token, and this tokenizer has none. Choose one with "
            f"`tokenizer.pad_token = {example}`, or add one with "
            "`tokenizer.add_special_tokens({'pad_token': '[PAD]'})`."
        )
    return Padding(
        pad_id,
        limit if strategy == "max_length" else None,
        multiple,
        side,
        tokenizer.pad_token_type_id,
    )
