"""An analyzer for the search library Whoosh."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from piecework import jieba
from piecework.extras import require

__all__ = ["STOP_WORDS", "ChineseAnalyzer", "ChineseTokenizer"]

_analysis = require("whoosh.analysis", "ChineseAnalyzer")
_stem = require("whoosh.lang.porter", "ChineseAnalyzer").stem

STOP_WORDS = frozenset([*_analysis.STOP_WORDS, "的", "了", "和"])


class ChineseTokenizer(_analysis.Tokenizer):  # type: ignore[misc,name-defined]
    """Gives Whoosh the words of search mode, but of single characters only the ideographs."""

    def __call__(self, text: str, **options: object) -> Iterator[Any]:
        """Yield a token for each word. As Whoosh's own tokenizers do, it reuses one object."""
        token = _analysis.Token()
        for word, start, end in jieba.tokenize(text, mode="search"):
            if len(word) > 1 or "\u4e00" <= word <= "\u9fd5":
                token.text = token.original = word
                token.pos, token.startchar, token.endchar = start, start, end
                yield token


def ChineseAnalyzer(
    stoplist: Collection[str] | None = STOP_WORDS,
    minsize: int = 1,
    stemfn: Callable[[str], str] = _stem,
    cachesize: int | None = 50000,
) -> Any:
    """Return an analyzer that cuts for search, lowers the case, drops stop words and stems English."""
    return _analysis.CompositeAnalyzer(
        ChineseTokenizer(),
        _analysis.LowercaseFilter(),
        _analysis.StopFilter(stoplist, minsize),
        _analysis.StemFilter(stemfn, cachesize=cachesize),
    )
