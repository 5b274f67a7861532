"""Parts of speech: their numbers in native code, and the tags of dictionaries and of users."""

import functools
from collections.abc import Iterable, MutableMapping
from typing import Any

from piecework import _native
from piecework.engine.dictionary import DICTIONARY_SHA256
from piecework.files import TextFile
from piecework.forks import new_lock
from piecework.jieba._files import DEFAULT_DICT_NAME, dictionary_text
from piecework.jieba._tables import Parsed, WordTable, compile_table

MODEL_TAGS = (  # noqa: SIM905
    "a ad ag an b bg c d df dg e en f g h i in j jn k l ln m mg mq n ng nr nrfg nrt ns nt nz o p q qe qg "
    "r rg rr rz s t tg u ud ug uj ul uv uz v vd vg vi vn vq w x y yg z zg"
).split()
"""Those of the HMM's states, in order."""
JIEBA_TAGS = frozenset([*MODEL_TAGS, "eng"])

NAMES = [*MODEL_TAGS, "eng"]
"""Every tag that this process has met, by number."""
_numbers = {name: number for number, name in enumerate(NAMES)}
_numbering = new_lock()


def number_of(tag: str) -> int:
    """Return a tag's place in `NAMES`, which it is given now if it is new."""
    if tag not in _numbers:
        with _numbering:
            if tag not in _numbers:
                NAMES.append(tag)
                _numbers[tag] = len(NAMES) - 1
    return _numbers[tag]


def numbers_of(tags: Iterable[str]) -> list[int]:
    """Return the sorted numbers of those tags that a word can have."""
    return sorted(_numbers[tag] for tag in tags if tag in _numbers)


class DictionaryTags(WordTable[str]):
    """The third fields of a dictionary, or of jieba's."""

    def __init__(self, file: TextFile | None) -> None:
        table = compile_table("jieba-tags", file, (DEFAULT_DICT_NAME, DICTIONARY_SHA256), _parse_tags)
        names = table.values().decode().split()
        super().__init__(table, names)
        self._file = file
        self.tagger = _native.JiebaTagger(table, [*map(number_of, names)], *map(number_of, ("x", "m", "eng")))

    def __reduce__(self) -> tuple[Any, ...]:
        return dictionary_tags, (self._file,)


def dictionary_tags(file: TextFile | None) -> DictionaryTags:
    """Return the tags of a dictionary. Those of jieba's are shared."""
    return DictionaryTags(file) if file else _default_tags()


@functools.cache
def _default_tags() -> DictionaryTags:
    return DictionaryTags(None)


def _parse_tags(file: TextFile) -> Parsed:
    names: dict[str, int] = {}
    indices = {}
    for line in dictionary_text(file).split("\n"):
        word, _, rest = line.partition(" ")
        if len(fields := rest.split()) > 1:
            indices[word] = names.setdefault(fields[1], len(names))
    return indices, " ".join(names).encode()


class UserTags(dict[str, str], MutableMapping[str, str]):
    """A dict that programs may change in any way, and that keeps a native copy in step."""

    def __init__(self) -> None:
        self.native = _native.JiebaUserTags()

    def __setitem__(self, word: str, tag: str) -> None:
        self.native.set(word, number_of(tag))
        super().__setitem__(word, tag)

    def __delitem__(self, word: str) -> None:
        super().__delitem__(word)
        self.native.remove(word)

    def clear(self) -> None:
        super().clear()
        self.native = _native.JiebaUserTags()

    def __ior__(self, other: Any) -> "UserTags":  # type: ignore[override,misc]
        self.update(other)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    # dict's own would pass by the methods above.
    pop = MutableMapping.pop
    popitem = MutableMapping.popitem
    setdefault = MutableMapping.setdefault
    update = MutableMapping.update
