"""jieba's `Tokenizer`. Names of methods and arguments are jieba's."""

import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, overload

from piecework.engine.dictionary import block_ranges, jieba_folder
from piecework.errors import (
    FileFormatError,
    InputTypeError,
    LimitError,
    MissingFileError,
    UsageError,
)
from piecework.forks import new_lock
from piecework.jieba._files import DEFAULT_DICT_NAME, LONGEST_WORD, FilePath, WordList
from piecework.jieba._hmm import default_hmm
from piecework.jieba._tags import UserTags
from piecework.jieba._texts import Texts, map_texts, refuse_paddle, strdecode
from piecework.jieba._words import Frequencies, KnownWords
from piecework.stored import pickled_parts, public

_Default = TypeVar("_Default")
_PICKLE_VERSION = 2


@public("piecework.jieba")
class Tokenizer:
    """Cuts Chinese text into words, by jieba's dictionary or the one at the path `dictionary`.

    Words that are added to one instance change no other, and no model's ids. Threads may share an instance.
    """

    dictionary: str | None

    def __init__(self, dictionary: FilePath | None = None) -> None:
        self.dictionary = None if dictionary is None else _absolute(dictionary)
        self._tags = UserTags()
        self._lock = self.lock = new_lock()  # jieba's name, for programs
        self._words: KnownWords | None = None
        self._deleted: dict[str, None] = {}  # the HMM never guesses these, even with another dictionary

    def __repr__(self) -> str:
        return f"<Tokenizer dictionary={self.dictionary!r}>"

    def lcut(
        self, sentence: str | bytes, cut_all: bool = False, HMM: bool = True, use_paddle: bool = False
    ) -> list[str]:
        """Return the words of a text.

        `HMM` guesses words that the dictionary lacks. `cut_all` gives every word found, overlapping or not.
        """
        if use_paddle:
            refuse_paddle()
        segmenter, text = self._load().segmenter, strdecode(sentence)
        return (
            segmenter.cut_all(text) if cut_all else segmenter.cut(text, default_hmm() if HMM else None, False)
        )

    def cut(
        self, sentence: str | bytes, cut_all: bool = False, HMM: bool = True, use_paddle: bool = False
    ) -> Iterator[str]:
        """Yield the words of `lcut`."""
        yield from self.lcut(sentence, cut_all, HMM, use_paddle)

    def lcut_for_search(self, sentence: str | bytes, HMM: bool = True) -> list[str]:
        """Return the words of a text, each after the words of two and three characters inside it."""
        return self._load().segmenter.cut(strdecode(sentence), default_hmm() if HMM else None, True)

    def cut_for_search(self, sentence: str | bytes, HMM: bool = True) -> Iterator[str]:
        """Yield the words of `lcut_for_search`."""
        yield from self.lcut_for_search(sentence, HMM)

    def lcut_batch(
        self, sentences: Texts, cut_all: bool = False, HMM: bool = True, *, threads: int | None = None
    ) -> list[list[str]]:
        """Return `lcut` of each text. By default, a thread works on each core."""
        cut, hmm = self._load().segmenter.cut_each, default_hmm() if HMM else None
        return map_texts(lambda texts: cut(texts, hmm, False, bool(cut_all)), sentences, threads)

    def lcut_for_search_batch(
        self, sentences: Texts, HMM: bool = True, *, threads: int | None = None
    ) -> list[list[str]]:
        """Return `lcut_for_search` of each text. By default, a thread works on each core."""
        cut, hmm = self._load().segmenter.cut_each, default_hmm() if HMM else None
        return map_texts(lambda texts: cut(texts, hmm, True, False), sentences, threads)

    def tokenize(
        self, unicode_sentence: str, mode: str = "default", HMM: bool = True
    ) -> Iterator[tuple[str, int, int]]:
        """Yield (word, start, end) for the words of `cut` or, with mode="search", of `cut_for_search`."""
        if not isinstance(unicode_sentence, str):
            raise UsageError(f"tokenize takes a str, not {type(unicode_sentence).__name__}.")
        hmm = default_hmm() if HMM else None
        yield from self._load().segmenter.tokenize(unicode_sentence, hmm, mode != "default")

    def get_DAG(self, sentence: str) -> dict[int, list[int]]:
        """Return, for each position, the last positions of the words that start there, or else itself."""
        return self._load().segmenter.dag(sentence)

    def calc(
        self, sentence: str, DAG: Mapping[int, Iterable[int]], route: dict[int, tuple[float, int]]
    ) -> None:
        """Fill `route` with each position's best score to the end, and the last position of its best word."""
        words = self._load()
        log_total = math.log(words.total or 1)
        route[len(sentence)] = (0, 0)
        for start in reversed(range(len(sentence))):
            choices = ((words.frequency(sentence[start : last + 1]) or 1, last) for last in DAG[start])
            route[start] = max(
                (math.log(count) - log_total + route[last + 1][0], last) for count, last in choices
            )

    def add_word(self, word: str | bytes, freq: int | str | None = None, tag: str | None = None) -> None:
        """Add a word, or change its frequency. Without `freq`, it gets one that keeps it whole."""
        word = strdecode(word)
        if len(word) > LONGEST_WORD:
            raise LimitError(f"A word may have at most {LONGEST_WORD} characters, and this has {len(word)}.")
        with self._lock:
            words = self._load()
            frequency = _as_frequency(self.suggest_freq(word) if freq is None else freq)
            words.set_frequency(word, frequency)
            if frequency == 0:
                self._keep_apart(word)
            if tag:
                self._tags[word] = tag

    def del_word(self, word: str | bytes) -> None:
        """Remove a word, and stop the HMM from guessing it."""
        self.add_word(word, 0)

    def load_userdict(self, f: WordList) -> None:
        """Add the words of a path or an open file, whose lines are "word [frequency] [tag]"."""
        from piecework.jieba._user_dictionary import read_user_words  # which compiles patterns

        words = read_user_words(f)
        with self._lock:
            for word, frequency, tag in words:
                self.add_word(word, frequency, tag)

    def suggest_freq(self, segment: str | Iterable[str | bytes], tune: bool = False) -> int:
        """Return a frequency at which a str stays whole, or at which a word falls into the parts given.

        `tune` also gives the word that frequency.
        """
        if not isinstance(segment, Iterable):
            raise InputTypeError(f"suggest_freq takes a word or its parts, not {type(segment).__name__}.")
        with self._lock:
            total = self.total
            if isinstance(segment, str):
                parts = self._load().segmenter.cut_without_phrases(segment)
            else:
                parts = [*map(strdecode, segment)]
            word = "".join(parts)
            probability = 1.0
            for part in parts:
                probability *= self.get_FREQ(part, 1) / float(total or 1)
            as_likely_as_parts = int(probability * total)
            if isinstance(segment, str):
                frequency = max(as_likely_as_parts + 1, self.get_FREQ(word, 1))
            else:
                frequency = min(as_likely_as_parts, self.get_FREQ(word, 0))
            if tune:
                self.add_word(word, frequency)
            return frequency

    @overload
    def get_FREQ(self, k: str) -> int | None: ...
    @overload
    def get_FREQ(self, k: str, d: _Default) -> int | _Default: ...
    def get_FREQ(self, k: str, d: object = None) -> object:
        """Return the frequency of the word `k`, 0 if it only begins a word, and otherwise `d`."""
        frequency = self._load().frequency(k)
        return d if frequency is None else frequency

    @property
    def FREQ(self) -> Mapping[str, int]:
        """A read-only view of all that `get_FREQ` knows."""
        return Frequencies(self._load)

    @property
    def user_word_tag_tab(self) -> dict[str, str]:
        """The tags that the user has given to words. `posseg` follows any change."""
        return self._tags

    @user_word_tag_tab.setter
    def user_word_tag_tab(self, tags: Mapping[str, str]) -> None:
        tags = dict(tags)
        self._tags.clear()
        self._tags.update(tags)

    @property
    def total(self) -> int:
        """The sum of all frequencies that the dictionary and the user have given."""
        return self._load().total

    @property
    def initialized(self) -> bool:
        """Whether the dictionary has been loaded."""
        return self._words is not None

    def initialize(self, dictionary: FilePath | None = None) -> None:
        """Load the dictionary now rather than at first use. A new `dictionary` replaces the present one."""
        with self._lock:
            if dictionary and _absolute(dictionary) != self.dictionary:
                self.set_dictionary(dictionary)
            self._load()

    def check_initialized(self) -> None:
        """Load the dictionary, unless that is done."""
        self._load()

    def get_dict_file(self) -> BinaryIO:
        """Open the dictionary, without the added words."""
        if self._words and self._words.file:
            return io.BytesIO(self._words.file.data)
        return Path(self.dictionary or jieba_folder() / DEFAULT_DICT_NAME).open("rb")

    def set_dictionary(self, dictionary_path: FilePath) -> None:
        """Use another dictionary, whose lines are "word frequency [tag]". Added words are dropped."""
        path = _absolute(dictionary_path)
        if not Path(path).is_file():
            raise MissingFileError(f"{path}: there is no such file.")
        with self._lock:
            self.dictionary, self._words = path, None

    def _load(self) -> KnownWords:
        if words := self._words:
            return words
        with self._lock:
            return self._words or self._adopt(KnownWords(self.dictionary))

    def _keep_apart(self, word: str) -> None:
        with self._lock:
            self._load().segmenter.keep_apart(word)
            self._deleted[word] = None

    def _adopt(self, words: KnownWords) -> KnownWords:
        for word in self._deleted:
            words.segmenter.keep_apart(word)
        self._words = words
        return words

    def __getstate__(self) -> tuple[Any, ...]:
        with self._lock:
            words = self._load()
            return (
                _PICKLE_VERSION,
                self.dictionary,
                words.state(),
                sorted(self._deleted),
                dict(self._tags),
                self._users_attributes(),
                sorted(words.ignored),
            )

    def __setstate__(self, state: object) -> None:
        parts = pickled_parts(
            self, _upgraded(state), _PICKLE_VERSION, str | None, tuple, list, dict, dict, list
        )
        Tokenizer.__init__(self)
        self.dictionary, words, deleted, tags, attributes, ignored = parts
        if not _is_sound(words, [*deleted, *tags, *ignored]):
            raise FileFormatError("A pickled Tokenizer is damaged: its words or frequencies are wrong.")
        self._deleted = dict.fromkeys(deleted)
        self._tags.update(tags)
        self._adopt(KnownWords.restore(self.dictionary, words, ignored))
        vars(self).update(attributes)

    def _users_attributes(self) -> dict[str, Any]:
        own = vars(Tokenizer())
        return {name: value for name, value in vars(self).items() if name not in own}


def _upgraded(state: object) -> object:
    """Format 1 never found words with spaces or symbols, and goes on cutting as it did."""
    match state:
        case (1, _, (_, dict(frequencies), _), _, _, _):
            plain = re.compile(
                "[" + "".join(f"\\U{a:08x}-\\U{b:08x}" for a, b in block_ranges("jieba")) + "]*"
            )
            return *state, [word for word in frequencies if not plain.fullmatch(str(word))]
    return state


def _is_sound(words: tuple[Any, ...], other_words: list[Any]) -> bool:
    """Native code relies on the limits that `add_word` keeps."""
    match words:
        case (bytes() | None, dict(frequencies), total):
            are_words = all(
                isinstance(w, str) and len(w) <= LONGEST_WORD for w in (*frequencies, *other_words)
            )
            return are_words and all(type(n) is int and n >= 0 for n in (total, *frequencies.values()))
    return False


def _absolute(path: FilePath) -> str:
    try:
        return str(Path(path).absolute())
    except TypeError:
        raise InputTypeError(f"A dictionary is given by its path, not as {type(path).__name__}.") from None


def _as_frequency(value: int | str) -> int:
    try:
        if 0 <= (frequency := int(value)) < 2**64:
            return frequency
    except (TypeError, ValueError, OverflowError):
        pass
    raise UsageError(f"A frequency is a whole number, at least 0 and below 2**64, not {value!r:.40}.")
