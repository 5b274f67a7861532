"""Exact, fast tokenizers.

What is public is in the `__all__` of this module, of `piecework.jieba` and of `piecework.results`.
Names are imported on first use, so that loading a model pays only for the parts that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from piecework.errors import (
    FileFormatError,
    InputTypeError,
    LimitError,
    MissingExtraError,
    MissingFileError,
    OutputError,
    PieceworkError,
    UnknownIdError,
    UnsupportedError,
    UsageError,
)

if TYPE_CHECKING:
    from piecework import jieba, results
    from piecework.calls.batch_encoding import BatchEncoding
    from piecework.calls.ragged import Ragged
    from piecework.families.pegasus import PegasusChineseTokenizer
    from piecework.families.roformer import RoFormerTokenizer, RoFormerTokenizerFast
    from piecework.families.speech2text2 import Speech2Text2Tokenizer
    from piecework.families.yue2 import YuE2Tokenizer
    from piecework.integrations.transformers import accelerate, accelerate_all
    from piecework.loading import load
    from piecework.packing.dataset import TokenDataset
    from piecework.packing.pack import pack
    from piecework.tokenizer.added_tokens import AddedToken
    from piecework.tokenizer.tokenizer import Tokenizer
    from piecework.training import adapt_embeddings, extend, prune, train

__all__ = [
    "AddedToken",
    "BatchEncoding",
    "FileFormatError",
    "InputTypeError",
    "LimitError",
    "MissingExtraError",
    "MissingFileError",
    "OutputError",
    "PegasusChineseTokenizer",
    "PieceworkError",
    "Ragged",
    "RoFormerTokenizer",
    "RoFormerTokenizerFast",
    "Speech2Text2Tokenizer",
    "TokenDataset",
    "Tokenizer",
    "UnknownIdError",
    "UnsupportedError",
    "UsageError",
    "YuE2Tokenizer",
    "accelerate",
    "accelerate_all",
    "adapt_embeddings",
    "extend",
    "jieba",
    "load",
    "pack",
    "prune",
    "results",
    "train",
]

__version__ = "0.1.0"

_HOMES = {
    "AddedToken": "tokenizer.added_tokens",
    "BatchEncoding": "calls.batch_encoding",
    "PegasusChineseTokenizer": "families.pegasus",
    "Ragged": "calls.ragged",
    "RoFormerTokenizer": "families.roformer",
    "RoFormerTokenizerFast": "families.roformer",
    "Speech2Text2Tokenizer": "families.speech2text2",
    "TokenDataset": "packing.dataset",
    "Tokenizer": "tokenizer.tokenizer",
    "YuE2Tokenizer": "families.yue2",
    "accelerate": "integrations.transformers",
    "accelerate_all": "integrations.transformers",
    "adapt_embeddings": "training",
    "extend": "training",
    "load": "loading",
    "pack": "packing.pack",
    "prune": "training",
    "train": "training",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("jieba", "results"):
            return import_module(f"piecework.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'piecework' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"piecework.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
