"""Words with their parts of speech, as `jieba.posseg` gives them."""

from collections import ChainMap
from collections.abc import Iterator, MutableMapping
from itertools import chain
from typing import Any, BinaryIO, cast

from piecework import _native, jieba
from piecework.files import TextFile
from piecework.jieba import _patterns
from piecework.jieba._files import FilePath
from piecework.jieba._hmm import tag_hmm
from piecework.jieba._tags import NAMES, dictionary_tags
from piecework.jieba._texts import Texts, lines_of, map_texts, refuse_paddle, strdecode
from piecework.jieba._tokenizer import Tokenizer

__all__ = ["POSTokenizer", "cut", "dt", "initialize", "lcut", "lcut_batch", "pair"]


class pair:
    """A `word` and its tag, `flag`. It unpacks into the two, and prints as "word/flag"."""

    def __init__(self, word: str, flag: str) -> None:
        self.word = word
        self.flag = flag

    def __iter__(self) -> Iterator[str]:
        """Yield the word, and then its tag."""
        return iter((self.word, self.flag))

    def __str__(self) -> str:
        return f"{self.word}/{self.flag}"

    def __repr__(self) -> str:
        return f"pair({self.word!r}, {self.flag!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, pair) and (self.word, self.flag) == (other.word, other.flag)

    def __lt__(self, other: "pair") -> bool:
        return self.word < other.word

    def __hash__(self) -> int:
        return hash(self.word)

    def encode(self, arg: str) -> bytes:
        """Return "word/flag" in the encoding `arg`."""
        return str(self).encode(arg)


_PAIRS = _native.JiebaPairMaker(pair, NAMES)


class POSTokenizer:
    """Cuts and tags with the words of `tokenizer`, by default a new one, whose other attributes it shares.

    As in jieba, the tags are those of the dictionary that `tokenizer` has now, until `initialize` is called.
    """

    tokenizer: Tokenizer

    def __init__(self, tokenizer: Tokenizer | None = None) -> None:
        self.tokenizer = tokenizer or Tokenizer()
        self._read_tags()

    def __repr__(self) -> str:
        return f"<POSTokenizer tokenizer={self.tokenizer!r}>"

    def __getattr__(self, name: str) -> Any:
        if name in ("cut_for_search", "lcut_for_search", "lcut_for_search_batch", "tokenize"):
            raise NotImplementedError(f"{name} gives no tags. Call it on the POSTokenizer's `tokenizer`.")
        if name.startswith("_") or name == "tokenizer":
            raise AttributeError(name)
        return getattr(self.tokenizer, name)

    def lcut(self, sentence: str | bytes, HMM: bool = True) -> list[pair]:
        """Return the words of a text with their tags. `HMM` guesses those that the dictionary lacks."""
        return self._finder(HMM).pairs((strdecode(sentence),), _PAIRS)[0]

    def cut(self, sentence: str | bytes, HMM: bool = True) -> Iterator[pair]:
        """Yield the pairs of `lcut`."""
        yield from self.lcut(sentence, HMM)

    def lcut_batch(
        self, sentences: Texts, HMM: bool = True, *, threads: int | None = None
    ) -> list[list[pair]]:
        """Return `lcut` of each text. By default, a thread works on each core."""
        finder = self._finder(HMM)
        return map_texts(lambda texts: finder.pairs(texts, _PAIRS), sentences, threads)

    @property
    def word_tag_tab(self) -> MutableMapping[str, str]:
        """A view of each word's tag. Changes go to the tokenizer's `user_word_tag_tab`."""
        return ChainMap(self.tokenizer.user_word_tag_tab, cast(MutableMapping[str, str], self._listed))

    def initialize(self, dictionary: FilePath | None = None) -> None:
        """Initialize the tokenizer, and take the tags of its dictionary."""
        self.tokenizer.initialize(dictionary)
        self._read_tags()

    def load_word_tag(self, f: BinaryIO) -> None:
        """Take the tags of another dictionary, from an open file, and close it."""
        with f:
            self._listed = dictionary_tags(TextFile(getattr(f, "name", "dictionary"), f.read()))

    def makesure_userdict_loaded(self) -> None:
        """Do nothing: added words and tags always apply."""

    def _read_tags(self) -> None:
        self._listed = dictionary_tags(self.tokenizer._load().file)

    def _finder(self, HMM: bool) -> _native.JiebaWordFinder:
        tokenizer = self.tokenizer
        return _native.JiebaWordFinder.tagging(
            self._listed.tagger,
            tokenizer._load().segmenter,
            tokenizer._tags.native,
            tag_hmm() if HMM else None,
        )


dt = POSTokenizer(jieba.dt)

initialize = dt.initialize
lcut_batch = dt.lcut_batch


def lcut(sentence: str | bytes, HMM: bool = True, use_paddle: bool = False) -> list[pair]:
    """Return the words of a text with their tags, by `dt`."""
    if use_paddle:
        refuse_paddle()
    if jieba.pool is None:
        return dt.lcut(sentence, HMM)
    return list(chain.from_iterable(dt.lcut_batch(lines_of(sentence), HMM, threads=jieba.pool)))


def cut(sentence: str | bytes, HMM: bool = True, use_paddle: bool = False) -> Iterator[pair]:
    """Yield the pairs of `lcut`."""
    yield from lcut(sentence, HMM, use_paddle)


_patterns.publish(
    __name__,
    re_han_detail=f"([{_patterns.HAN}]+)",
    re_skip_detail=r"([\.0-9]+|[a-zA-Z0-9]+)",
    re_han_internal=f"([{_patterns.HAN}a-zA-Z0-9+#&\\._]+)",
    re_skip_internal=_patterns.WHITESPACE,
    re_eng="[a-zA-Z0-9]+",
    re_num=r"[\.0-9]+",
    re_eng1="^[a-zA-Z0-9]$",
)
