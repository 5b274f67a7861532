"""Find what a cut should not divide in Markdown: code fences, and headings with what follows them."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

# It starts with the line break, as a search for that is much faster than one for "^".
_MARKED_LINE = re.compile(
    r"""[\n\r]
    (?P<lead> [ \t>\ufeff]* (?P<bullet> (?:[-+*]|[0-9]{1,9}[.)]) [ \t]+ )? )
    (?: (?P<hashes> \#{1,6} (?!\S) )
      | (?P<fence> `{3,} (?=[^`\n\r]*(?![^\n\r])) | ~{3,} )
      | (?:=+|-+) (?=[ \t]*(?![^\n\r])) )
    (?P<rest> [^\n\r]* )""",
    re.VERBOSE,
)
_VISIBLE = re.compile(r"\S")
_CODE_INDENT = 4


class Block(NamedTuple):
    """A code fence or a heading, from the start of its first line to its last visible character."""

    start: int
    end: int
    is_heading: bool


def unbroken_spans(text: str, fits: Callable[[int, int], bool]) -> list[tuple[int, int]]:
    """Return, in order, the start and end of each stretch that should stay in one chunk, and that `fits` one.

    That is a fence, or a run of headings with the first character after it. Before a fence that fits, the
    headings go with all of it or not at all.
    """
    fences: list[Block] = []
    runs: list[tuple[int, int]] = []  # where headings start, and where their section's text does
    for block in blocks(text):
        if not block.is_heading:
            fences.append(block)
            continue
        start = runs.pop()[0] if runs and runs[-1][1] >= block.start else block.start
        runs.append((start, _next_visible(text, block.end)))
    whole = {_next_visible(text, start): (start, end) for start, end, _ in fences if fits(start, end)}
    for start, body in runs:
        end = whole[body][1] if body in whole else min(body + 1, len(text))
        if fits(start, end):
            whole[body] = start, end
    return sorted(whole.values())


def blocks(text: str) -> Iterator[Block]:
    """Yield the fences and headings, by CommonMark's rules for lines. Lists and quotes are not parsed."""
    opening: re.Match[str] | None = None
    passed = 0  # the end of the last marked line
    # The added break makes a match start where its line does.
    for line in _MARKED_LINE.finditer("\n" + text):
        start, end = line.start(), line.start() + len(line[0].rstrip()) - 1
        if opening:
            if _closes(line, opening):
                yield Block(opening.start(), end, False)
                opening = None
        elif line["fence"]:
            opening = line
        elif line["lead"].expandtabs(_CODE_INDENT).endswith(" " * _CODE_INDENT):
            pass
        elif line["hashes"]:
            yield Block(start, end, True)
        elif not line["bullet"] and (title := _line_above(text, passed, start)) is not None:
            yield Block(title, end, True)
        passed = line.end() - 1
    if opening:
        yield Block(opening.start(), len(text.rstrip()), False)


def _closes(line: re.Match[str], opening: re.Match[str]) -> bool:
    return (
        (line["fence"] or "").startswith(opening["fence"])
        and not (line["bullet"] or line["rest"].strip())
        and line["lead"].count(">") == opening["lead"].count(">")
        and len(line["lead"]) < len(opening["lead"]) + _CODE_INDENT
    )


def _line_above(text: str, low: int, start: int) -> int | None:
    """Return where the line before the one at `start` begins, unless it is blank after `low`."""
    end = max(start - 1 - text.endswith("\r\n", 0, start), 0)
    above = max(text.rfind("\n", low, end) + 1, text.rfind("\r", low, end) + 1, low)
    return above if _VISIBLE.search(text, above, end) else None


def _next_visible(text: str, place: int) -> int:
    found = _VISIBLE.search(text, place)
    return found.start() if found else len(text)
