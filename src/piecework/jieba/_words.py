"""The words that one `Tokenizer` knows: a dictionary, and its user's changes."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import accumulate, chain
from typing import Any, NoReturn

from piecework import _native
from piecework.engine.dictionary import DICTIONARY_SHA256, block_ranges, default_dictionary, read_jieba_file
from piecework.errors import UnsupportedError
from piecework.files import TextFile
from piecework.forks import cached_property
from piecework.jieba._files import DEFAULT_DICT_NAME, compile_dictionary, dictionary_text
from piecework.unicode import ranges

State = tuple[bytes | None, dict[str, int], int]
"""The content of a dictionary other than jieba's, the user's frequencies, and the total."""


class KnownWords:
    """Keeps the frequencies, and a native segmenter in step with them. Changes need the owner's lock."""

    def __init__(self, path: str | None, content: bytes | None = None) -> None:
        """Start from the dictionary at `path`, which is not read if `content` is given, or from jieba's."""
        if path is None:
            self.file, self._dictionary = None, default_dictionary()
        else:
            self.file = TextFile.read(path) if content is None else TextFile(path, content)
            self._dictionary = compile_dictionary(self.file)
        cutting = _native.JiebaDialect(self._dictionary, block_ranges("jieba"))
        tagging = _native.JiebaDialect(self._dictionary, block_ranges("jieba", symbols="+#&._"))
        self.segmenter = _native.JiebaSegmenter(cutting, tagging, ranges("python.whitespace"))
        self._user_frequencies: dict[str, int] = {}
        self.ignored: set[str] = set()
        """Words with spaces or symbols that are not looked for, as in a pickle of format 1."""
        self._set_total(self._dictionary.total_of_lines)

    def frequency(self, word: str) -> int | None:
        """Return a word's frequency, 0 for the mere beginning of a word, and None for any other text."""
        listed = self._dictionary.frequency(word)
        found = self._user_frequencies.get(word, listed)
        return 0 if found is None and self.segmenter.begins_user_word(word) else found

    def set_frequency(self, word: str, frequency: int) -> None:
        """As in jieba, the total grows by the new frequency, and does not lose the old one."""
        self._set_total(self.total + frequency)  # first, so that no frequency is ever above the total
        self.segmenter.set_log_frequency(word, math.log(frequency) if frequency else -math.inf)
        self.segmenter.set_phrase(word, frequency > 0)
        self._user_frequencies[word] = frequency
        self.ignored.discard(word)

    def beginnings(self) -> Iterator[str]:
        """Yield each word and each beginning of one, once and in jieba's order."""
        yield from self._listed
        yield from (
            text for text in _with_beginnings(list(self._user_frequencies)) if text not in self._listed
        )

    @cached_property
    def _listed(self) -> dict[str, None]:
        file = self.file or TextFile(DEFAULT_DICT_NAME, read_jieba_file(DEFAULT_DICT_NAME, DICTIONARY_SHA256))
        return _with_beginnings(line.partition(" ")[0] for line in dictionary_text(file).split("\n") if line)

    def state(self) -> State:
        """Return plain data, from which `restore` needs no file."""
        return self.file.data if self.file else None, dict(self._user_frequencies), self.total

    @classmethod
    def restore(cls, path: str | None, state: State, ignored: Iterable[str]) -> "KnownWords":
        """The reverse of `state`."""
        content, frequencies, total = state
        words = cls(path, content)
        for word, frequency in frequencies.items():
            words.set_frequency(word, frequency)
        words._set_total(total)
        words.ignored.update(ignored)
        for word in words.ignored:
            words.segmenter.set_phrase(word, False)
        return words

    def _set_total(self, total: int) -> None:
        self.total = total
        self.segmenter.set_log_total(math.log(total or 1))


class Frequencies(Mapping[str, int]):
    """jieba's `FREQ`, as a view of the words that `load` returns."""

    def __init__(self, load: Callable[[], KnownWords]) -> None:
        self._load = load

    def __getitem__(self, word: str) -> int:
        if (frequency := self.get(word)) is None:
            raise KeyError(word)
        return int(frequency)

    def get(self, word: str, default: Any = None) -> Any:
        """Return the frequency or the default. Unlike the inherited method, it raises no exception inside."""
        frequency = self._load().frequency(word) if isinstance(word, str) else None
        return default if frequency is None else frequency

    def __contains__(self, word: Any) -> bool:
        return self.get(word) is not None

    def __iter__(self) -> Iterator[str]:
        return self._load().beginnings()

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return self._load().total > 0 or len(self) > 0

    def __setitem__(self, word: str, frequency: int | None = None) -> NoReturn:
        raise UnsupportedError("FREQ cannot be changed directly. Call add_word or del_word.")

    __delitem__ = __setitem__

    def copy(self) -> dict[str, int]:
        """Return a dict, as `dict.copy` does."""
        return dict(self)


def _with_beginnings(words: Iterable[str]) -> dict[str, None]:
    return dict.fromkeys(chain.from_iterable((word, *accumulate(word)) for word in words))
