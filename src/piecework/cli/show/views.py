"""A text as one model sees it: lines of cells, ready to be drawn."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from piecework.calls.ragged import Ragged
from piecework.cli.terminal import printable
from piecework.errors import LimitError
from piecework.tokenizer.tokenizer import Tokenizer

COLOURS = ("#cfe5ff", "#ffe9b3", "#cdf0d2", "#e6d9ff", "#ffdcc7", "#c6eff0")
UNKNOWN_COLOUR = "#c62f3e"
_LEARNT_COLOURS = ("#8fe3a0", "#bdf2c6")
_CONTEXT_COLOUR = "#d9dbdf"

_MOST_CHARACTERS = 200_000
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
    is_context: bool = False  # in a conversation, it is read and not learnt

    @property
    def caption(self) -> str:
        """What stands below it. So a mask shows without colours too."""
        return "·" if self.is_context else "+".join(map(str, self.ids))


@dataclass
class View:
    """All that is shown for one model."""

    model: str
    summary: str
    lines: list[list[Cell]]


def view_of(model: str, tokenizer: Tokenizer, text: str) -> View:
    """Tokenize `text`, without the special tokens that would go around it."""
    check_length(text)
    rows = tokenizer.encode_batch([text], add_special_tokens=False, offsets=True)
    return view_of_tokens(model, tokenizer, text, rows)


def check_length(text: str) -> None:
    """Refuse a text that is too long to draw."""
    if len(text) > _MOST_CHARACTERS:
        raise LimitError(
            f"show takes {_MOST_CHARACTERS:,} characters at most, and this text has {len(text):,}."
        )


def view_of_tokens(
    model: str, tokenizer: Tokenizer, text: str, rows: Ragged, learnt: list[bool] | None = None
) -> View:
    """Lay out the one row of a text's tokens. For a conversation, the colours say which are `learnt`."""
    assert rows.offsets is not None
    ids: list[int] = rows.ids.tolist()
    tokens = [token or "" for token in tokenizer.convert_ids_to_tokens(ids)]
    # The unknown token may also be written out in the text: GPT-2's is <|endoftext|>.
    unknown_id, unknown_token = tokenizer.unk_token_id, tokenizer.unk_token

    colours = itertools.cycle(COLOURS if learnt is None else _LEARNT_COLOURS)
    flags = itertools.repeat(True) if learnt is None else iter(learnt)
    lines: list[list[Cell]] = [[]]
    unknown_count = 0
    for cell in _cells(text, zip(ids, tokens, rows.offsets.tolist(), strict=True)):
        content = text[cell.start : cell.end]
        cell.label = _visible(content)
        cell.is_context = sum(itertools.islice(flags, len(cell.ids))) == 0 < len(cell.ids)
        if unknown_id in cell.ids and content != unknown_token:
            cell.colour = UNKNOWN_COLOUR
            unknown_count += cell.ids.count(unknown_id)
        elif cell.ids:
            cell.colour = _CONTEXT_COLOUR if cell.is_context else next(colours)
        if cell.ids or content.strip(" "):  # the gaps between cells already stand for dropped spaces
            lines[-1].append(cell)
        if "\n" in content:
            lines.append([])
    return View(
        printable(model), _summary(len(ids), len(text), unknown_count, learnt), [*filter(None, lines)]
    )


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


def _summary(tokens: int, characters: int, unknown: int, learnt: list[bool] | None) -> str:
    parts = [f"{tokens:,} token" + "s" * (tokens != 1)]
    if tokens and learnt is not None:
        parts.append(f"{sum(learnt):,} learnt ({sum(learnt) / tokens:.0%}): green, with their ids")
    elif tokens:
        parts.append(f"{characters / tokens:.2f} chars each")
    if unknown:
        parts.append(f"{unknown:,} unknown")
    return ", ".join(parts)
