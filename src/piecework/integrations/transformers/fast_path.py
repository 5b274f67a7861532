"""Take common calls around transformers' own Python, which costs far more than encoding a sentence.

The first call with some keywords and settings goes the long way, so transformers itself checks them, warns,
and sets the backend's switches. Later ones reuse those switches, and so cannot mean anything else.

Python finds `__call__` on the class, so an accelerated tokenizer gets a subclass of the same name.
"""

import sys
from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from typing import Any, NamedTuple

from transformers import BatchEncoding, PreTrainedTokenizerFast

from piecework import _native
from piecework.calls.encoded_batch import EncodedBatch, LateBatch
from piecework.calls.plan import CallOptions, Plan
from piecework.integrations.transformers import fast_decoding
from piecework.integrations.transformers.backend import Backend, Switches
from piecework.integrations.transformers.watcher import Compiled

_KEYWORDS = frozenset(
    {
        *("add_special_tokens", "is_split_into_words", "sanitize_control_tokens", "split_special_tokens"),
        *("max_length", "pad_to_multiple_of", "padding", "padding_side", "stride", "truncation"),
        *("return_attention_mask", "return_length", "return_offsets_mapping", "return_overflowing_tokens"),
        *("return_special_tokens_mask", "return_tensors", "return_token_type_ids", "verbose"),
    }
)
_ENCODE_KEYWORDS = frozenset({"add_special_tokens", "max_length", "truncation"})
_SKIPPED_METHODS = (
    *("__call__", "_call_one", "encode", "encode_plus", "batch_encode_plus", "_encode_plus"),
    *("_batch_encode_plus", "_convert_encoding", "_switch_to_input_mode", "set_truncation_and_padding"),
)
# In transformers 4, these override two of those methods, but only to check a keyword.
_ONLY_CHECKING = frozenset(
    f"{model}TokenizerFast"
    for model in (
        *("Bart", "Blenderbot", "Bloom", "CodeGen", "Cohere", "Deberta"),
        *("GPT2", "LED", "Longformer", "Mvp", "Roberta", "Whisper"),
    )
)
_MOST_FAST_PATHS = 256


class _FastPath(NamedTuple):
    plan: Plan
    switches: Switches
    takes_words: bool
    may_be_too_long: bool
    encode_sentence: Callable[[str], Any] | None


@cache
def with_fast_path(stock: type) -> type:
    """Return the class for accelerated instances of `stock`: itself, if it encodes in a way of its own."""
    if not stock.__module__.startswith("transformers.") or not _encodes_as_usual(stock):
        return stock
    namespace = {
        "__module__": "piecework.results",
        "__qualname__": f"{stock.__module__}.{stock.__name__}".replace(".", "/"),
        "__doc__": stock.__doc__,
        "__call__": _shortened_call(stock.__call__),
        "encode": _shortened_encode(stock.encode),  # type: ignore[attr-defined]
    }
    return type(stock.__name__, (stock,), namespace | fast_decoding.methods_for(stock))


def __getattr__(name: str) -> type:
    """Let pickle find a subclass through `piecework.results`, in a process that has not made it yet."""
    if not name.startswith("transformers/"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, _, stock = name.replace("/", ".").rpartition(".")
    return with_fast_path(getattr(import_module(module), stock))


def _encodes_as_usual(stock: type) -> bool:
    own = [cls for cls in stock.__mro__ if cls not in PreTrainedTokenizerFast.__mro__]
    return issubclass(stock, PreTrainedTokenizerFast) and not any(
        name in vars(cls) for cls in own if cls.__name__ not in _ONLY_CHECKING for name in _SKIPPED_METHODS
    )


def _shortened_encode(long_way: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(long_way)
    def encode(self: Any, text: Any, *args: Any, **keywords: Any) -> Any:
        if type(text) is str and not args and keywords.keys() <= _ENCODE_KEYWORDS:
            return self(text, **keywords).data["input_ids"]
        return long_way(self, text, *args, **keywords)

    return encode


def _shortened_call(long_way: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(long_way)
    def call(self: Any, text: Any = None, text_pair: Any = None, *args: Any, **keywords: Any) -> Any:
        own = self.__dict__
        backend = own["_tokenizer"]
        if args or type(backend) is not Backend or (keywords and not keywords.keys() <= _KEYWORDS):
            return long_way(self, text, text_pair, *args, **keywords)
        compiled = backend.current()
        key = (
            *keywords.items(),
            *self.model_input_names,
            own["split_special_tokens"],
            own["model_max_length"],
            own["truncation_side"],
            "padding" in keywords and _padding_settings(own),
        )
        try:
            fast_path = compiled.fast_paths.get(key)
        except TypeError:  # a keyword's value cannot be hashed
            return long_way(self, text, text_pair, **keywords)
        if fast_path is None:
            result = long_way(self, text, text_pair, **keywords)
            _learn(compiled, key, backend.switches, keywords, self)
            return result

        plan, switches, takes_words, may_be_too_long, encode_sentence = fast_path
        if type(text) is str and text_pair is None and not takes_words:
            if encode_sentence and (result := encode_sentence(text)) is not None:
                backend.thread.switches = backend.latest = switches
                return result
            samples, batched = (text,), False
        elif shape := _samples(text, text_pair, takes_words):
            samples, batched = shape
        else:
            return long_way(self, text, text_pair, **keywords)
        backend.switches = switches
        rows = EncodedBatch(plan, samples)
        if may_be_too_long and (longest := rows.native.longest()) > own["model_max_length"]:
            self._eventual_warn_about_too_long_sequence(range(longest), None, True)
        result = object.__new__(BatchEncoding)  # its constructor copies the columns one by one
        result.data = rows.columns(batched)
        result._encodings = rows
        result._n_sequences = 1 + rows.native.is_pair(0)
        return result

    return call


def _padding_settings(own: dict[str, Any]) -> tuple[object, ...]:
    return own["padding_side"], str(own["_special_tokens_map"].get("pad_token")), own["_pad_token_type_id"]


def _learn(
    compiled: Compiled, key: Any, switches: Switches, keywords: dict[str, Any], tokenizer: Any
) -> None:
    """Remember what the call that has just set `switches` meant."""

    def wanted(column: str) -> bool:
        asked = keywords.get(f"return_{column}")
        return column in tokenizer.model_input_names if asked is None else bool(asked)

    tensors = keywords.get("return_tensors")
    if tensors not in (None, "np", "pt") or keywords.get("sanitize_control_tokens"):
        return
    takes_words = bool(keywords.get("is_split_into_words"))
    options = switches.call_options(bool(keywords.get("add_special_tokens", True)), takes_words)._replace(
        overflow=bool(keywords.get("return_overflowing_tokens")),
        tensors=getattr(tensors, "value", tensors),
        token_type_ids=wanted("token_type_ids"),
        attention_mask=wanted("attention_mask"),
        special_tokens_mask=bool(keywords.get("return_special_tokens_mask")),
        offset_mapping=bool(keywords.get("return_offsets_mapping")),
        length=bool(keywords.get("return_length")),
    )
    unlimited = switches.truncation is None and keywords.get("max_length") is None
    if len(compiled.fast_paths) >= _MOST_FAST_PATHS:
        compiled.fast_paths.clear()
    warns = unlimited and bool(keywords.get("verbose", True))
    plan = compiled.plan(options)
    encode_sentence = _sentence_encoder(plan, tokenizer.model_max_length if warns else sys.maxsize)
    compiled.fast_paths[key] = _FastPath(plan, switches, takes_words, warns, encode_sentence)


def _sentence_encoder(plan: Plan, most_ids: float) -> Callable[[str], Any] | None:
    """Return what makes the whole result for a short text, if no option changes a row that is not cut."""
    options, engine = plan.options, plan.engine
    rest = options._replace(truncation=None, token_type_ids=False, attention_mask=False)
    is_plain = rest == CallOptions(options.add_special_tokens, options.split_special_tokens)
    if not is_plain or not engine.frame or any(part.type_id for part in engine.recipe.template.single):
        return None
    if cut := options.truncation:
        most_ids = 0 if cut.stride else cut.max_length - 1
    constants = {"token_type_ids": [0], "attention_mask": [1]}
    before, after = engine.frame if options.add_special_tokens else ((), ())
    return _native.Sentences(
        _native.SentenceEncoder(engine.encoder(options.split_special_tokens), before, after),
        int(min(max(most_ids, 0), sys.maxsize)),
        {name: value for name, value in constants.items() if name in plan.columns},
        BatchEncoding,
        LateBatch,
        plan,
    ).encode


def _samples(text: Any, pair: Any, takes_words: bool) -> tuple[Any, bool] | None:
    """Return the samples of a call and whether they are a batch, or None if its shape is unusual."""
    if type(text) is str:
        return ([(text, pair)], False) if pair and type(pair) is str and not takes_words else None
    if type(text) not in (list, tuple) or not text:
        return None
    if not takes_words:
        if not isinstance(text[0], str):
            return None
    elif isinstance(text[0], str):
        return ([text], False) if pair is None else None
    elif not (type(text[0]) is list and text[0] and isinstance(text[0][0], str)):
        return None
    if pair is None:
        return text, True
    if type(pair) in (list, tuple) and len(pair) == len(text) and type(pair[0]) is type(text[0]):
        return list(zip(text, pair, strict=True)), True
    return None
