"""vocab.txt, vocab.json and merges.txt. The libraries that read them differ in small ways that move ids."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from piecework.errors import FileFormatError, UnsupportedError
from piecework.files import CUT_SHORT, TextFile

MAX_ID = (1 << 24) - 1
MAX_MODEL_ID = (1 << 21) - 2
"""The engine packs the ids of a model's own tokens into 21 bits. Added tokens may go up to `MAX_ID`."""

Pairs = Sequence[tuple[str, str]]
VocabReader = Callable[[TextFile], Mapping[str, int]]


def number_lines(file: TextFile, lines: list[str]) -> dict[str, int]:
    """Give each token of a vocab.txt its line's number from 0. A repeated token takes its last."""
    if len(lines) > MAX_MODEL_ID + 1:
        raise file.error(f"a vocabulary may have at most {MAX_MODEL_ID + 1:,} tokens.")
    return dict(zip(lines, range(len(lines)), strict=True))


def read_vocab_txt(file: TextFile) -> dict[str, int]:
    """Read BERT's vocab.txt. Only blanks are trimmed: Chinese BERT has U+2028 as a token."""
    return number_lines(file, [line.rstrip(" \t") for line in file.lines()])


def require_token(file: TextFile, vocab: Mapping[str, int], token: str, family: str) -> None:
    """Refuse a vocabulary that lacks a token which every one of `family` has."""
    if token not in vocab:
        raise file.error(f"there is no entry {token!r}, which {family} needs. Is it another model's file?")


def write_vocab_txt(vocab: Mapping[str, int], read: VocabReader) -> bytes:
    """Return a vocab.txt from which `read` gets `vocab`."""
    tokens = {id_: token for token, id_ in vocab.items()}
    last = max(tokens)
    # An id without a token gets a token that comes again later, and so loses it again.
    data = "".join(f"{tokens.get(id_, tokens[last])}\n" for id_ in range(last + 1)).encode()
    found = read(TextFile("vocab.txt", data))
    if lost := next((repr(token) for token, id_ in vocab.items() if found.get(token) != id_), None):
        raise UnsupportedError(f"vocab.txt cannot hold the token {lost} under its id.")
    return data


def _vocab_schema() -> Any:
    import msgspec

    return dict[str, Annotated[int, msgspec.Meta(ge=0, le=MAX_MODEL_ID)]]


def read_ids(file: TextFile, part: Any = None) -> dict[str, int]:
    """Read a JSON object from token to id: a whole file, or the bytes `part` of it."""
    expected = "an object from token to id"
    try:
        vocab: dict[str, int] = file.json_as(_vocab_schema(), expected, part)
    except FileFormatError:
        for token, id_ in file.json_as(dict[str, Any], expected, part).items():  # The error names no token.
            if type(id_) is not int or not 0 <= id_ <= MAX_MODEL_ID:
                found = f"found {token!r:.40}: {id_!r:.40}"
                raise file.error(f"expected {expected}, from 0 to {MAX_MODEL_ID:,}, {found}.") from None
        raise
    return vocab


def read_vocab_json(file: TextFile) -> dict[str, int]:
    """Read a vocab.json."""
    vocab = read_ids(file)
    if not vocab:
        raise file.error("the vocabulary is empty.")
    return vocab


def read_merges(file: TextFile) -> Pairs:
    """Read GPT-2's merges.txt: a pair a line, after a line that gives a version."""
    lines = file.lines()
    merges = []
    for number, line in enumerate(lines, 1):
        match line.strip(" \t").split(" "):
            case [first, *_] if not first or first.startswith("#version"):
                continue
            case [left, right]:
                merges.append((left, right))
            case _:
                advice = f" {CUT_SHORT}" if number == len(lines) else ""
                raise file.error(
                    f"expected two tokens with a space between, found {line!r:.60}.{advice}", number
                )
    return merges


def read_fairseq_merges(file: TextFile) -> Pairs:
    """Read fairseq's merges.txt: a line's first two fields are a pair, and no line is a comment."""
    merges = [(fields[0], fields[1]) for fields in map(str.split, file.lines()) if len(fields) > 1]
    if not merges:
        raise file.error("no line holds a pair of tokens. Is it another model's file?")
    return merges


def write_merges(merges: Pairs, header: bool) -> bytes:
    """Return a merges.txt. With no merges it has the `header` anyway, as an empty file counts as damaged."""
    for pair in merges:
        if " ".join(pair).split() != list(pair):
            raise UnsupportedError(
                f"merges.txt cannot hold the pair {pair!r}, as whitespace parts its fields."
            )
    lines = "".join(f"{left} {right}\n" for left, right in merges)
    return (f"#version: 0.2\n{lines}" if header or not merges else lines).encode()


def check_merges(file: TextFile, vocab: Mapping[str, int], merges: Pairs, prefix: str = "") -> None:
    """Refuse merges whose parts or result the vocabulary lacks. The right part loses the `prefix`."""
    skipped = len(prefix)
    for left, right in merges:
        if left not in vocab or right not in vocab or left + right[skipped:] not in vocab:
            missing = next(token for token in (left, right, left + right[skipped:]) if token not in vocab)
            raise file.error(f"the merge {left!r} {right!r} needs {missing!r}, which the vocabulary lacks.")
