"""A text as one model sees it: lines of cells, ready to be drawn."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from piecework.cli.terminal import printable
from piecework.tokenizer.tokenizer import Tokenizer

COLOURS = ("#cfe5ff", "#ffe9b3", "#cdf0d2", "#e6d9ff", "#ffdcc7", "#c6eff0")
UNKNOWN_COLOUR = "#c62f3e"

_SIGNS = str.maketrans({" ": "␣", "\t": "⇥", "\n": "↵"})
_SPACE_MARKS = ("Ġ", "▁")  # how byte-level and SentencePiece tokens spell a space


@dataclass
class Cell:
    """A stretch of the text. It has several tokens if they split a character, and none if it is dropped."""

    start: int
    end: int
    ids: list[int] = field(default_factory=list)
    tokens: list[str] = field(default_factory=list)
    label: str = ""
    colour: str | None = None


@dataclass
class View:
    """All that is shown for one model."""

    model: str
    summary: str
    lines: list[list[Cell]]


def view_of(model: str, tokenizer: Tokenizer, text: str) -> View:
    """Tokenize `text`, without the special tokens that would go around it."""
    rows = tokenizer.encode_batch([text], add_special_tokens=False, offsets=True)
    assert rows.offsets is not None
    ids: list[int] = rows.ids.tolist()
    tokens = [token or "" for token in tokenizer.convert_ids_to_tokens(ids)]
    # The unknown token may also be written out in the text: GPT-2's is <|endoftext|>.
    unknown_id, unknown_token = tokenizer.unk_token_id, tokenizer.unk_token

    colours = itertools.cycle(COLOURS)
    lines: list[list[Cell]] = [[]]
    unknown_count = 0
    for cell in _cells(text, zip(ids, tokens, rows.offsets.tolist(), strict=True)):
        content = text[cell.start : cell.end]
        cell.label = _visible(content)
        if unknown_id in cell.ids and content != unknown_token:
            cell.colour = UNKNOWN_COLOUR
            unknown_count += cell.ids.count(unknown_id)
        elif cell.ids:
            cell.colour = next(colours)
        if cell.ids or content.strip(" "):  # the gaps between cells already stand for dropped spaces
            lines[-1].append(cell)
        if "\n" in content:
            lines.append([])
    return View(printable(model), _summary(len(ids), len(text), unknown_count), [*filter(None, lines)])


def _cells(text: str, tokens: Iterable[tuple[int, str, list[int]]]) -> Iterator[Cell]:
    """Cover the text with cells. Tokens whose spans overlap share one."""
    cell = Cell(0, 0)
    for id_, token, (start, end) in tokens:
        if start > cell.end and text[start - 1] == " " and token.startswith(_SPACE_MARKS):
            start -= 1  # some models leave a token's space out of its span
        if start >= cell.end:
            if cell.ids:
                yield cell
            if start > cell.end:
                yield Cell(cell.end, start)
            cell = Cell(start, end)
        cell.end = max(cell.end, end)
        cell.ids.append(id_)
        cell.tokens.append(token)
    if cell.ids:
        yield cell
    if cell.end < len(text):
        yield Cell(cell.end, len(text))


def _visible(text: str) -> str:
    """Give whitespace a sign, spell out control characters, and put a lone mark on a dotted circle."""
    is_lone_mark = text and unicodedata.category(text[0]).startswith("M")
    return ("◌" if is_lone_mark else "") + printable(text.translate(_SIGNS))


def _summary(tokens: int, characters: int, unknown: int) -> str:
    parts = [f"{tokens:,} token" + "s" * (tokens != 1)]
    if tokens:
        parts.append(f"{characters / tokens:.2f} chars each")
    if unknown:
        parts.append(f"{unknown:,} unknown")
    return ", ".join(parts)
