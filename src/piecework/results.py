"""The types that calls give back, for annotations and `isinstance`. Each is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from piecework.calls.batch_encoding import CharSpan, TokenSpan
    from piecework.calls.encoding import Encoding
    from piecework.corpus.manifest import File, Input, Manifest, Settings, Shard
    from piecework.engine.stream import TextStream
    from piecework.families.ranked_encoding import RankedEncoding
    from piecework.families.yue2_prompts import Music, Score
    from piecework.tokenizer.chunker import Chunk
    from piecework.vocabulary.report import Measure, Report
    from piecework.vocabulary.result import Result

__all__ = [
    "CharSpan",
    "Chunk",
    "Encoding",
    "File",
    "Input",
    "Manifest",
    "Measure",
    "Music",
    "RankedEncoding",
    "Report",
    "Result",
    "Score",
    "Settings",
    "Shard",
    "TextStream",
    "TokenSpan",
]

_HOMES = {
    "CharSpan": "calls.batch_encoding",
    "Chunk": "tokenizer.chunker",
    "Encoding": "calls.encoding",
    "File": "corpus.manifest",
    "Input": "corpus.manifest",
    "Manifest": "corpus.manifest",
    "Measure": "vocabulary.report",
    "Music": "families.yue2_prompts",
    "RankedEncoding": "families.ranked_encoding",
    "Report": "vocabulary.report",
    "Result": "vocabulary.result",
    "Score": "families.yue2_prompts",
    "Settings": "corpus.manifest",
    "Shard": "corpus.manifest",
    "TextStream": "engine.stream",
    "TokenSpan": "calls.batch_encoding",
}
_ONLY_FOR_PICKLES = {
    "Backend": "integrations.transformers.backend",
    "PieceworkTokenizer": "integrations.transformers.adapter",
    "transformers": "integrations.transformers.short_cut",  # and "transformers/.../BertTokenizer"
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        home = _HOMES.get(name) or _ONLY_FOR_PICKLES.get(name.partition("/")[0])
        if home is None:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"piecework.{home}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
