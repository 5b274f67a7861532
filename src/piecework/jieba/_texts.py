"""The texts that callers pass: one, or many for all cores."""

from collections.abc import Callable, Iterable
from typing import NoReturn, TypeVar

from piecework import _native
from piecework.errors import InputTypeError, UnsupportedError
from piecework.stored import public
from piecework.threads import thread_count

T = TypeVar("T")
Texts = Iterable[str | bytes]

_GROUP_SIZE = 1 << 14  # in characters: a millisecond or more of work for each hand-over of the GIL
_MOST_IN_GROUP = 1 << 10


@public("piecework.jieba")
def strdecode(sentence: str | bytes) -> str:
    """Return a text as a str. As in jieba, bytes are read as UTF-8 or, failing that, as GBK."""
    if isinstance(sentence, str):
        return sentence
    if not isinstance(sentence, bytes | bytearray):
        raise InputTypeError(f"Expected a str or bytes, got {type(sentence).__name__}.")
    try:
        return sentence.decode()
    except UnicodeDecodeError:
        return sentence.decode("gbk", "ignore")


def lines_of(sentence: str | bytes) -> list[str]:
    """Return the parts that jieba's parallel mode cuts one by one."""
    return strdecode(sentence).splitlines(keepends=True)


def refuse_paddle() -> NoReturn:
    """Raise the error for jieba's Paddle mode."""
    raise UnsupportedError(
        "enable_paddle and use_paddle=True need jieba's neural model, which piecework does not run."
    )


def map_texts(work: Callable[[tuple[str, ...]], list[T]], sentences: Texts, threads: int | None) -> list[T]:
    """Return a result for each text. `work` gets them a group at a time, on several threads."""
    count = thread_count(threads)
    return [result for group in _native.map_on_threads(work, _grouped(sentences), count) for result in group]


def _grouped(sentences: Texts) -> tuple[tuple[str, ...], ...]:
    if isinstance(sentences, str | bytes) or not isinstance(sentences, Iterable):
        raise InputTypeError(f"A batch is a list of texts, not {type(sentences).__name__}.")
    texts = tuple(sentences)
    if not set(map(type, texts)) <= {str}:
        texts = tuple(_decoded(text, number) for number, text in enumerate(texts))
    groups, start, size = [], 0, 0
    for end, length in enumerate(map(len, texts), 1):
        size += length
        if size >= _GROUP_SIZE or end - start == _MOST_IN_GROUP or end == len(texts):
            groups.append(texts[start:end])
            start, size = end, 0
    return tuple(groups)  # type: ignore[arg-type]


def _decoded(text: str | bytes, number: int) -> str:
    try:
        return strdecode(text)
    except InputTypeError:
        raise InputTypeError(f"Text {number} must be a str or bytes, not {type(text).__name__}.") from None
