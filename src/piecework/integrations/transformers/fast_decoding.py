"""Decoding for an accelerated class. SGLang streams by many short rows, where Python is all the cost."""

from functools import wraps
from typing import Any

from transformers import PreTrainedTokenizerFast as Stock

from piecework.integrations.transformers.backend import Backend
from piecework.tokenizer.tokenizer import CLEAN_UP_BPE_TOO


def methods_for(stock: Any) -> dict[str, Any]:
    """Return the methods for a subclass of `stock`: none, if that decodes in a way of its own."""
    methods = {"_decode": _decode, "batch_decode": _batch_decode}
    return methods if all(getattr(stock, name) is getattr(Stock, name) for name in methods) else {}


def _cleans_up(tokenizer: Any, asked: bool | None) -> bool:
    """The stock `_decode` fetches the backend's model to learn its class, and then no copy can share it."""
    if not (tokenizer.clean_up_tokenization_spaces if asked is None else asked):
        return False
    spares_bpe = not getattr(tokenizer, CLEAN_UP_BPE_TOO, True)  # only transformers 5 does
    return not (spares_bpe and tokenizer._tokenizer.has_bpe_model)


@wraps(Stock._decode)
def _decode(
    self: Any,
    token_ids: Any,
    skip_special_tokens: bool = False,
    clean_up_tokenization_spaces: bool | None = None,
    **keywords: Any,
) -> Any:
    if type(self._tokenizer) is not Backend:
        return Stock._decode(self, token_ids, skip_special_tokens, clean_up_tokenization_spaces, **keywords)
    text = Stock._decode(self, token_ids, skip_special_tokens, False, **keywords)
    return self.clean_up_tokenization(text) if _cleans_up(self, clean_up_tokenization_spaces) else text


@wraps(Stock.batch_decode)
def _batch_decode(
    self: Any,
    sequences: Any,
    skip_special_tokens: bool = False,
    clean_up_tokenization_spaces: bool | None = None,
    **keywords: Any,
) -> Any:
    backend = self._tokenizer
    is_usual = (
        type(backend) is Backend
        and "decode" not in vars(backend)
        and getattr(self.decode, "__func__", None) is Stock.decode
        and getattr(self._decode, "__func__", None) is _decode
        and type(sequences) is list
        and set(map(type, sequences)) == {list}
    )
    if not is_usual:
        return Stock.batch_decode(
            self, sequences, skip_special_tokens, clean_up_tokenization_spaces, **keywords
        )
    decode = backend.current().decoder.decode
    texts = [decode(ids, skip_special_tokens) for ids in sequences]
    if _cleans_up(self, clean_up_tokenization_spaces):
        return list(map(self.clean_up_tokenization, texts))
    return texts
