"""Exact, fast tokenizers.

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
    PieceworkError,
    UnsupportedError,
    UsageError,
)

__version__ = "0.1.0"

_HOMES = {
    "AddedToken": "tokenizer.added_tokens",
    "BatchEncoding": "tokenizer.batch_encoding",
    "PegasusChineseTokenizer": "families.pegasus",
    "Ragged": "tokenizer.ragged",
    "RoFormerTokenizer": "families.roformer",
    "RoFormerTokenizerFast": "families.roformer",
    "Speech2Text2Tokenizer": "families.speech2text2",
    "TokenDataset": "corpus.dataset",
    "Tokenizer": "tokenizer.tokenizer",
    "YuE2Tokenizer": "families.yue2",
    "accelerate": "integrations.transformers",
    "accelerate_all": "integrations.transformers",
    "adapt_embeddings": "vocabulary",
    "extend": "vocabulary",
    "load": "families.loading",
    "pack": "corpus.packing",
    "prune": "vocabulary",
    "train": "vocabulary",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "jieba":
            return import_module("piecework.jieba")
        if name not in _HOMES:
            raise AttributeError(f"module 'piecework' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"piecework.{_HOMES[name]}"), name)
        return value
