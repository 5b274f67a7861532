"""The words that one `Tokenizer` knows: a dictionary, and its user's changes."""

import math

from piecework import _native
from piecework.engine.dictionary import block_ranges, default_dictionary
from piecework.files import TextFile
from piecework.jieba._files import compile_dictionary
from piecework.unicode import ranges

State = tuple[bytes | None, dict[str, int], int]
"""The content of a dictionary other than jieba's, the user's frequencies, and the total."""


class KnownWords:
    """Keeps the frequencies, and a native segmenter in step with them. Changes need the owner's lock."""

    def __init__(self, path: str | None, content: bytes | None = None) -> None:
        """Start from the dictionary at `path`, which is not read if `content` is given, or from jieba's."""
        if path is None:
            self._content, self._dictionary = None, default_dictionary()
        else:
            self._content = TextFile.read(path).data if content is None else content
            self._dictionary = compile_dictionary(TextFile(path, self._content))
        dialect = _native.JiebaDialect(self._dictionary, block_ranges("jieba"))
        self.segmenter = _native.JiebaSegmenter(dialect, ranges("python.whitespace"))
        self._user_frequencies: dict[str, int] = {}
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
        self._user_frequencies[word] = frequency

    def state(self) -> State:
        """Return plain data, from which `restore` needs no file."""
        return self._content, dict(self._user_frequencies), self.total

    @classmethod
    def restore(cls, path: str | None, state: State) -> "KnownWords":
        """The reverse of `state`."""
        content, frequencies, total = state
        words = cls(path, content)
        for word, frequency in frequencies.items():
            words.set_frequency(word, frequency)
        words._set_total(total)
        return words

    def _set_total(self, total: int) -> None:
        self.total = total
        self.segmenter.set_log_total(math.log(total or 1))
