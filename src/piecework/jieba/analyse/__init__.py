"""Keywords by TF-IDF and by TextRank, as `jieba.analyse` gives them.

The functions here are the methods of `default_tfidf` and `default_textrank`. Where Whoosh is installed, there
is also `ChineseAnalyzer`.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from piecework.jieba._files import FilePath
from piecework.jieba.analyse.textrank import TextRank
from piecework.jieba.analyse.tfidf import TFIDF

__all__ = [
    "TFIDF",
    "TextRank",
    "default_textrank",
    "default_tfidf",
    "extract_tags",
    "extract_tags_batch",
    "set_idf_path",
    "set_stop_words",
    "textrank",
    "textrank_batch",
    "tfidf",
]

default_tfidf = TFIDF()
default_textrank = TextRank()

# As in jieba, two of these hide the modules of their names.
extract_tags = tfidf = default_tfidf.extract_tags
extract_tags_batch = default_tfidf.extract_tags_batch
set_idf_path = default_tfidf.set_idf_path
textrank = default_textrank.textrank
textrank_batch = default_textrank.textrank_batch


def set_stop_words(stop_words_path: FilePath) -> None:
    """Add the stop words of a file, which has one on each line, for `extract_tags` and `textrank`."""
    default_tfidf.set_stop_words(stop_words_path)
    default_textrank.set_stop_words(stop_words_path)


def __getattr__(name: str) -> Any:
    if name in ("analyzer", "ChineseAnalyzer") and find_spec("whoosh"):
        analyzer = import_module(f"{__name__}.analyzer")
        return analyzer if name == "analyzer" else analyzer.ChineseAnalyzer
    advice = ". It needs Whoosh: pip install whoosh" if name == "ChineseAnalyzer" else ""
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}{advice}")
