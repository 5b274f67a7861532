"""Places where a text may be cut, from the best kind to the worst.

A boundary lies just after the last visible character of a paragraph, sentence, clause or word.
"""

import regex

_CLOSERS = r"""[\p{Pe}\p{Pf}"'*_]{0,4}"""
_NEW_LINE = r"[^\S\n]*+\n"
_ABBREVIATION = r"(?:\b(?:[A-Za-z]|Mrs?|Ms|Dr|Prof|St|Nr|vs|bzw)|(?m:^)\d{1,3})\."
_OUTSIDE_QUOTE = r"(?=[^\p{Pe}\p{Pf}\p{Sentence_Terminal}…，、；：—])"

# Each is what comes before a boundary and what follows it. All look at a following character, so that the
# end of a searched range is not taken for one.
_KINDS = (
    (r"\S", rf"(?={_NEW_LINE}{_NEW_LINE}|[^\S\f\u2029]*+[\f\u2029])"),  # paragraph
    (r"[^\w\s,，、-]", rf"(?={_NEW_LINE})"),  # a line that ends in punctuation, so is not merely wrapped
    (  # sentence
        rf"[\p{{Sentence_Terminal}}…]{_CLOSERS}",
        rf"(?<!{_ABBREVIATION})(?:(?=\s)|(?<=[。！？｡]{_CLOSERS}){_OUTSIDE_QUOTE}|(?<=[!?…])(?=\p{{Han}}))",
    ),
    (r"\S", r"(?=[^\S\n\r\u2028]*+[\n\r\u2028])"),  # any other line
    (  # clause
        rf"[\p{{Terminal_Punctuation}}—]{_CLOSERS}",
        rf"(?<!{_ABBREVIATION})(?:(?=\s)|(?<=[，、；：—]{_CLOSERS}){_OUTSIDE_QUOTE}|(?=\p{{Han}}))",
    ),
    (r"\S", r"(?=[^\S\xa0\u202f])"),  # word
)
_FORWARD = [regex.compile(before + after) for before, after in _KINDS]
_BACKWARD = [regex.compile(before + after, regex.REVERSE) for before, after in _KINDS]
_SPACE = regex.compile(r"\s*")
_LINES_OR_SPACE = regex.compile(r"\s*[\n\r\f\u2028\u2029]|\s*")
_GRAPHEME = regex.compile(r"\X")
_LOOK_AROUND = 64

RANKS = range(len(_KINDS))
"""The kinds of boundary. The lowest rank is the best."""


def last(text: str, rank: int, low: int, high: int) -> int | None:
    """Return the last boundary of a kind that is above `low` and at most `high`."""
    match = _BACKWARD[rank].search(text, low, _reach(text, high))
    return match.end() if match else None


def first(text: str, rank: int, low: int, high: int) -> int | None:
    """Return the first boundary of a kind that is above `low` and at most `high`."""
    match = _FORWARD[rank].search(text, low, _reach(text, high))
    return match.end() if match else None


def after_space(text: str, boundary: int, high: int) -> int:
    """Return where the whitespace after a boundary ends, at most `high`. Indentation stays with its line."""
    end = _end(_LINES_OR_SPACE, text, boundary, high)
    return end - 1 if end > boundary and text[end - 1 : end + 1] == "\r\n" else end


def grapheme_start(text: str, low: int, place: int) -> int:
    """Move `place` back so that it parts no emoji or accented letter, if it then stays above `low`."""
    start = max(low, place - _LOOK_AROUND)
    moved = place + 1 - len(_GRAPHEME.findall(text[start : place + 1])[-1])
    return moved if moved > start else place


def _reach(text: str, high: int) -> int:
    """A search must see what follows `high`. No boundary lies within whitespace, so it finds none past it."""
    return _end(_SPACE, text, high, high + _LOOK_AROUND) + 1


def _end(pattern: regex.Pattern[str], text: str, start: int, limit: int) -> int:
    match = pattern.match(text, start, limit)
    return match.end() if match else start
