"""Exact, fast tokenizers.

What is public is in the `__all__` of this module, and of `jieba`, `tiktoken` and `results` in it.
Names are imported on first use, so that loading a model pays only for the parts that it needs.
"""

from typing import TYPE_CHECKING

from piecework import forks as _forks  # noqa: F401 (it must be in place before the first import on demand)
from piecework.extras import lazy_names

if TYPE_CHECKING:
    from piecework import jieba as jieba, results as results
    from piecework.calls.batch_encoding import BatchEncoding as BatchEncoding
    from piecework.calls.ragged import Ragged as Ragged
    from piecework.errors import *  # noqa: F403
    from piecework.families.pegasus import PegasusChineseTokenizer as PegasusChineseTokenizer
    from piecework.families.roformer import (
        RoFormerTokenizer as RoFormerTokenizer,
        RoFormerTokenizerFast as RoFormerTokenizerFast,
    )
    from piecework.families.speech2text2 import Speech2Text2Tokenizer as Speech2Text2Tokenizer
    from piecework.families.yue2 import YuE2Tokenizer as YuE2Tokenizer
    from piecework.integrations.transformers import accelerate as accelerate, accelerate_all as accelerate_all
    from piecework.loading import load as load
    from piecework.packing.dataset import TokenDataset as TokenDataset
    from piecework.packing.pack import pack as pack
    from piecework.tokenizer.added_tokens import AddedToken as AddedToken
    from piecework.tokenizer.tokenizer import Tokenizer as Tokenizer
    from piecework.training import (
        adapt_embeddings as adapt_embeddings,
        extend as extend,
        prune as prune,
        train as train,
    )

_HOMES = {
    "calls.batch_encoding": "BatchEncoding",
    "calls.ragged": "Ragged",
    "errors": "FileFormatError InputTypeError LimitError MissingExtraError MissingFileError OutputError "
    "PieceworkError UnknownIdError UnsupportedError UsageError",
    "families.pegasus": "PegasusChineseTokenizer",
    "families.roformer": "RoFormerTokenizer RoFormerTokenizerFast",
    "families.speech2text2": "Speech2Text2Tokenizer",
    "families.yue2": "YuE2Tokenizer",
    "integrations.transformers": "accelerate accelerate_all",
    "jieba": "jieba",
    "loading": "load",
    "packing.dataset": "TokenDataset",
    "packing.pack": "pack",
    "results": "results",
    "tokenizer.added_tokens": "AddedToken",
    "tokenizer.tokenizer": "Tokenizer",
    "training": "adapt_embeddings extend prune train",
}
__all__ = sorted(" ".join(_HOMES.values()).split())
__version__ = "0.1.0"

if not TYPE_CHECKING:
    __getattr__ = lazy_names(globals(), _HOMES)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
