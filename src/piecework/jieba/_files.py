"""Users' dictionary files: whole dictionaries, and lists of words to add."""

import codecs
import os
import re
from collections.abc import Iterable

from piecework import _native, cache
from piecework.engine.dictionary import block_ranges
from piecework.errors import FileFormatError, InputTypeError, LimitError
from piecework.files import TextFile, refuse_lfs_pointer

FilePath = str | os.PathLike[str]
WordList = FilePath | Iterable[str] | Iterable[bytes]
UserWord = tuple[str, str | None, str | None]
"""A word, its frequency and its tag."""

LONGEST_WORD = _native.JiebaDictionary.LONGEST_WORD


def compile_dictionary(file: TextFile) -> _native.JiebaDictionary:
    """Return the dictionary in a file of lines "word frequency [tag]"."""

    if _is_empty(file):
        _warn("%s is empty, so the dictionary knows no words until some are added.", file.name)

    def build() -> bytes:
        content = _as_utf8(file)
        try:
            return _native.JiebaDictionary.build(content)
        except (FileFormatError, LimitError) as error:
            raise type(error)(f"{file.name}, {error}") from None

    return _native.JiebaDictionary(cache.cached("jieba", cache.digest(file.data), build))


def read_user_words(source: WordList) -> list[UserWord]:
    """Parse lines of "word [frequency] [tag]", from a path or an open file."""
    if isinstance(source, str | os.PathLike):
        return _parse_user_words(_as_utf8(TextFile.read(source)).split(b"\n"), os.fspath(source))
    if not isinstance(source, Iterable):
        raise InputTypeError(f"A user dictionary is a path or an open file, not {type(source).__name__}.")
    return _parse_user_words(source, getattr(source, "name", "user dictionary"))


def _as_utf8(file: TextFile) -> bytes:
    """Unlike a model's files, a list of words may be empty."""
    return b"" if _is_empty(file) else file.text_with_lf().encode()


def _is_empty(file: TextFile) -> bool:
    return not file.data.removeprefix(codecs.BOM_UTF8).strip()


def _warn(message: str, *values: object) -> None:
    import logging

    logging.getLogger("piecework.jieba").warning(message, *values)


def _parse_user_words(lines: Iterable[str | bytes], name: str) -> list[UserWord]:
    fields = re.compile(r"(.+?)(?: ([0-9]+))?(?: ([a-z]+))?", re.DOTALL)
    block = re.compile("[" + "".join(rf"\U{a:08x}-\U{b:08x}" for a, b in block_ranges("jieba")) + "]+")
    words: list[UserWord] = []
    unmatchable = []
    for number, line in enumerate(lines, 1):
        if match := fields.fullmatch(_text_of(line, name, number)):
            if match[2] and len(match[2].lstrip("0")) > 19:
                raise LimitError(f"{name}, line {number}: a frequency may have at most 19 digits.")
            words.append((match[1], match[2], match[3]))
            if not block.fullmatch(match[1]):
                unmatchable.append((number, match[1]))
    if unmatchable:
        _warn_unmatchable(name, *unmatchable[0], len(unmatchable))
    return words


def _text_of(line: str | bytes, name: str, number: int) -> str:
    if not isinstance(line, str | bytes):
        raise InputTypeError(f"{name}, line {number}: expected str or bytes, not {type(line).__name__}.")
    try:
        text = line.strip() if isinstance(line, str) else line.strip().decode()
    except UnicodeDecodeError:
        raise FileFormatError(f"{name}, line {number}: the text is not UTF-8. Save it as UTF-8.") from None
    if len(text) > LONGEST_WORD:
        raise LimitError(f"{name}, line {number}: a line may have at most {LONGEST_WORD} characters.")
    if number == 1:
        refuse_lfs_pointer(name, text.encode(errors="replace"))
    return text.lstrip("\ufeff")


def _warn_unmatchable(name: str, number: int, word: str, count: int) -> None:
    """jieba takes such words silently. Most are lines whose fields are parted by tabs or commas."""
    _warn(
        "%s, line %d: the word %r can never match%s. A word may hold only ideographs, ASCII letters, digits "
        "and +#&._%%-, and one space goes before its frequency and before its tag.",
        name,
        number,
        word[:60],
        f", nor can {count - 1} more" if count > 1 else "",
    )
