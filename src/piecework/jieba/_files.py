"""Users' files of words: whole dictionaries, and the lines of any other."""

import codecs
import os
import re
from collections.abc import Iterable

from piecework import _native, cache
from piecework.errors import FileFormatError, LimitError
from piecework.files import TextFile

FilePath = str | os.PathLike[str]
WordList = FilePath | Iterable[str] | Iterable[bytes]

DEFAULT_DICT_NAME = "dict.txt"
LONGEST_WORD = _native.JiebaDictionary.LONGEST_WORD

# A spreadsheet's cell such as "1,200". A point groups digits only where semicolons part the cells.
_GROUPED_NUMBER = re.compile(
    r"""(?<=[,;\t]) " [0-9]{1,3} (?:[,\s][0-9]{3})+ "
      | (?<=\t) [0-9]{1,3} (?:[,\ \xa0\u202f][0-9]{3})+ (?=\t|$)
      | (?<=;) [0-9]{1,3} (?:[.\ \xa0\u202f][0-9]{3})+ (?=;|$)""",
    re.VERBOSE,
)


def compile_dictionary(file: TextFile) -> _native.JiebaDictionary:
    """Return the dictionary in a file of lines "word frequency [tag]"."""

    if _is_empty(file):
        warn("%s is empty, so the dictionary knows no words until some are added.", file.name)

    def build() -> bytes:
        content = dictionary_text(file).encode()
        try:
            return _native.JiebaDictionary.build(content)
        except (FileFormatError, LimitError) as error:
            raise type(error)(f"{file.name}, {error}") from None

    return _native.JiebaDictionary(cache.cached("jieba", cache.digest(file.data), build))


def dictionary_text(file: TextFile) -> str:
    """Return a dictionary with one space between fields, also on the lines that jieba cannot read."""
    unreadable = re.compile(r"^(?!\S[^ \n]* [0-9]+(?: \S|$)).+", re.MULTILINE)
    return unreadable.sub(lambda line: " ".join(re.findall(r'[^\s,;"]+', ungrouped(line[0]))), text_of(file))


def text_of(file: TextFile) -> str:
    """Return the content, with LF to end lines. Unlike a model's files, a list of words may be empty."""
    return "" if _is_empty(file) else file.text_with_lf()


def unquoted(field: str) -> str:
    """Return a field without the quotes that a spreadsheet may have put around it."""
    return field[1:-1].replace('""', '"') if len(field) > 1 and field[0] == field[-1] == '"' else field


def ungrouped(line: str) -> str:
    """Return a line without the marks for thousands in its numbers: "茶;1.200;n" gives "茶;1200;n"."""
    return _GROUPED_NUMBER.sub(lambda number: "".join(filter(str.isdigit, number[0])), line)


def warn(message: str, *values: object) -> None:
    """Log a warning that `setLogLevel` can silence."""
    import logging

    logging.getLogger("piecework.jieba").warning(message, *values)


def _is_empty(file: TextFile) -> bool:
    return not file.data.removeprefix(codecs.BOM_UTF8).strip()
