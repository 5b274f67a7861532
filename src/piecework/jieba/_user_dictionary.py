"""Lists of words to add, as people write them and as spreadsheets save them.

A line from which jieba takes a word that it can find is read as jieba reads it.
"""

import os
import re
import unicodedata
from collections.abc import Iterable

from piecework.errors import FileFormatError, InputTypeError, LimitError
from piecework.files import TextFile, refuse_lfs_pointer
from piecework.jieba._files import LONGEST_WORD, WordList, text_of, ungrouped, unquoted, warn
from piecework.jieba._tags import JIEBA_TAGS

UserWord = tuple[str, str | None, str | None]
"""A word, its frequency and its tag."""

_PLAIN = re.compile(r'([^\s,;，"]+)(?: ([0-9]+))?(?: ([a-z]+))?')
_SEPARATOR = re.compile(r"([\s,;，]+)")
_DELIMITER = re.compile(r"[\t,;，]")
_FLOAT = re.compile(r"[0-9]+(?:\.[0-9]*)?(?:[eE]\+?[0-9]+)?")
_THOUSANDS = re.compile(r"[0-9]{1,3}(?:,[0-9]{3})+")
_UNCLEAR = re.compile(r"[\t,;]")
_TAG = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")


def read_user_words(source: WordList) -> list[UserWord]:
    """Parse lines of "word [frequency] [tag]", from a path or an open file."""
    if isinstance(source, str | os.PathLike):
        return _parse_lines(text_of(TextFile.read(source)).split("\n"), os.fspath(source))
    if not isinstance(source, Iterable):
        raise InputTypeError(f"A user dictionary is a path or an open file, not {type(source).__name__}.")
    return _parse_lines(source, getattr(source, "name", "user dictionary"))


def _parse_lines(lines: Iterable[str | bytes], name: str) -> list[UserWord]:
    words, unclear = [], []
    for number, line in enumerate(lines, 1):
        if (text := _text_of_line(line, name, number)) and (entry := _parse(text)):
            word, frequency, _ = entry
            if frequency and len(frequency.lstrip("0")) > 19:
                raise LimitError(f"{name}, line {number}: a frequency may have at most 19 digits.")
            words.append(entry)
            if _UNCLEAR.search(word) and not (text.startswith('"') or _THOUSANDS.fullmatch(word)):
                unclear.append((number, word[:60]))
    if unclear:
        warn(
            "%s, line %d: all of %r is taken for a word%s. Only a whole number and a tag may follow a word.",
            name,
            *unclear[0],
            f", and so on {len(unclear) - 1} more lines" if len(unclear) > 1 else "",
        )
    return words


def _text_of_line(line: str | bytes, name: str, number: int) -> str:
    if not isinstance(line, str | bytes):
        raise InputTypeError(f"{name}, line {number}: expected str or bytes, not {type(line).__name__}.")
    try:
        text = line if isinstance(line, str) else line.decode()
    except UnicodeDecodeError:
        raise FileFormatError(f"{name}, line {number}: the text is not UTF-8. Save it as UTF-8.") from None
    text = text.lstrip("\ufeff").strip()
    if len(text) > LONGEST_WORD:
        raise LimitError(f"{name}, line {number}: a line may have at most {LONGEST_WORD} characters.")
    if number == 1:
        refuse_lfs_pointer(name, text.encode(errors="replace"))
    return text


def _parse(line: str) -> UserWord | None:
    """Take up to two fields from the end of a line. None for a spreadsheet's empty row."""
    if plain := _PLAIN.fullmatch(line):
        return plain[1], plain[2], plain[3]
    if _THOUSANDS.fullmatch(line):
        return line, None, None
    parts = _SEPARATOR.split(ungrouped(line).rstrip(",;\t "))
    # A tab or a comma ends the word for certain, so "iPhone 6\tnz" has no frequency.
    for is_delimited in (True, False):
        for count in (2, 1):
            if len(parts) > 2 * count and bool(_DELIMITER.search(parts[-2 * count])) == is_delimited:
                word = unquoted("".join(parts[: -2 * count]))
                fields = [unquoted(field) for field in parts[1 - 2 * count :: 2]]
                if word and (entry := _entry(word, fields, is_delimited)):
                    return entry
    word = unquoted("".join(parts))
    return (word, None, None) if word else None


def _entry(word: str, fields: list[str], is_delimited: bool) -> UserWord | None:
    """None if the fields are more likely part of the word."""
    fields = [unicodedata.normalize("NFKC", field) for field in fields if field]  # full-width forms
    counts = [_count(field) if is_delimited or field.isdecimal() else None for field in fields]
    frequencies = [count for count in counts if count]
    tags = [field for field, count in zip(fields, counts, strict=True) if not count]
    if len(frequencies) > 1 or len(tags) > 1:
        return None
    frequency = frequencies[0] if frequencies else None
    if not tags:
        return word, frequency, None
    (tag,) = tags
    if counts[0]:
        is_tag = tag[0].isalpha() and (is_delimited or _is_tag_after_frequency(word, tag))
    else:
        is_tag = bool(_TAG.fullmatch(tag)) if is_delimited else _is_tag_after_word(word, tag, frequency)
    return (word, frequency, tag.lower() if tag.lower() in JIEBA_TAGS else tag) if is_tag else None


def _count(field: str) -> str | None:
    """Spreadsheets and pandas may write a whole number as 20.0 or 2e1."""
    if field.isdecimal():
        return field
    return str(int(float(field))) if _FLOAT.fullmatch(field) and float(field).is_integer() else None


def _is_tag_after_frequency(word: str, field: str) -> bool:
    """With only spaces between them: not in "iPhone 15 Pro" or "iPhone 15 手机"."""
    if field.isascii():
        return not field.istitle() or field.lower() in JIEBA_TAGS
    return not word[-1].isascii()


def _is_tag_after_word(word: str, field: str, frequency: str | None) -> bool:
    """With only spaces between them: not in "Blue Harbor", "bank of china", "维生素 C" or "vitamin c 20"."""
    if field.islower() and not frequency:
        return field in JIEBA_TAGS
    return field.lower() in JIEBA_TAGS and not word[-1].isascii() and (len(field) > 1 or field in "nvNV")
