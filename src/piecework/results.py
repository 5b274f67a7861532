"""The types that calls give back, for annotations and `isinstance`. Each is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from piecework.calls.batch_encoding import CharSpan, TokenSpan
    from piecework.calls.encoding import Encoding
    from piecework.chunking import Chunk
    from piecework.engine.decoding import TextStream
    from piecework.families.ranked_encoding import RankedEncoding
    from piecework.families.yue2_prompts import Music, Score
    from piecework.packing.manifest import File, Input, Manifest, Settings, Shard
    from piecework.training.report import Measure, Report
    from piecework.training.result import Result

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
    "Chunk": "chunking",
    "Encoding": "calls.encoding",
    "File": "packing.manifest",
    "Input": "packing.manifest",
    "Manifest": "packing.manifest",
    "Measure": "training.report",
    "Music": "families.yue2_prompts",
    "RankedEncoding": "families.ranked_encoding",
    "Report": "training.report",
    "Result": "training.result",
    "Score": "families.yue2_prompts",
    "Settings": "packing.manifest",
    "Shard": "packing.manifest",
    "TextStream": "engine.decoding",
    "TokenSpan": "calls.batch_encoding",
}
_ONLY_FOR_PICKLES = {
    "Backend": "integrations.transformers.backend",
    "PieceworkTokenizer": "integrations.transformers.adapter",
    "transformers": "integrations.transformers.fast_path",  # and "transformers/.../BertTokenizer"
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
