"""The types that calls give back, for annotations and `isinstance`. Each is imported on first use."""

from typing import TYPE_CHECKING

from piecework.extras import lazy_names

if TYPE_CHECKING:
    from piecework.calls.batch_encoding import CharSpan as CharSpan, TokenSpan as TokenSpan
    from piecework.calls.encoding import Encoding as Encoding
    from piecework.chunking import Chunk as Chunk
    from piecework.engine.decoding import TextStream as TextStream
    from piecework.families.code_llama import CodeLlamaTokenizer as CodeLlamaTokenizer
    from piecework.families.ranked_encoding import RankedEncoding as RankedEncoding
    from piecework.families.translation import TranslationTokenizer as TranslationTokenizer
    from piecework.families.whisper import WhisperTokenizer as WhisperTokenizer
    from piecework.families.yue2_prompts import Music as Music, Score as Score
    from piecework.packing.manifest import (
        File as File,
        Input as Input,
        Manifest as Manifest,
        Settings as Settings,
        Shard as Shard,
    )
    from piecework.training.result import Measure as Measure, Report as Report, Result as Result

_HOMES = {
    "calls.batch_encoding": "CharSpan TokenSpan",
    "calls.encoding": "Encoding",
    "chunking": "Chunk",
    "engine.decoding": "TextStream",
    "families.code_llama": "CodeLlamaTokenizer",
    "families.ranked_encoding": "RankedEncoding",
    "families.translation": "TranslationTokenizer",
    "families.whisper": "WhisperTokenizer",
    "families.yue2_prompts": "Music Score",
    "packing.manifest": "File Input Manifest Settings Shard",
    "training.result": "Measure Report Result",
}
_ONLY_FOR_PICKLES = {
    "integrations.transformers.adapter": "PieceworkTokenizer",
    "integrations.transformers.backend": "Backend",
    "integrations.transformers.fast_path": "transformers",  # and "transformers/.../BertTokenizer"
}
__all__ = sorted(" ".join(_HOMES.values()).split())

if not TYPE_CHECKING:
    __getattr__ = lazy_names(globals(), _HOMES | _ONLY_FOR_PICKLES)

    def __dir__() -> list[str]:
        return __all__
