"""Sets of characters as sorted ranges, pinned to Unicode 16.0 like both reference engines.

A parsed pattern spells out every class, so a newer `regex` package does not change what it matches.
"""

from bisect import bisect_right
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from piecework import unicode
from piecework.extras import Deferred

if TYPE_CHECKING:
    import regex
else:  # Most patterns do without it, and it takes as long to import as they take to compile.
    regex = Deferred("regex")

Ranges = tuple[tuple[int, int], ...]
"""Inclusive ranges of code points, sorted, with gaps between them."""

LAST_CODE_POINT = 0x10FFFF
ANY: Ranges = ((0, LAST_CODE_POINT),)

_BRANCHES = 6
_FOLDS_BEYOND_ASCII = {own: cases for cases in ("Kk\u212a", "Ss\u017f") for own in cases[:2]}
_CATEGORIES = {
    "L Letter": "Lu Ll Lt Lm Lo",
    "LC CasedLetter": "Lu Ll Lt",
    "M Mark CombiningMark": "Mn Mc Me",
    "N Number": "Nd Nl No",
    "P Punctuation Punct": "Pc Pd Ps Pe Pi Pf Po",
    "S Symbol": "Sm Sc Sk So",
    "Z Separator": "Zs Zl Zp",
    "C Other": "Cc Cf Cs Co Cn",
}
_LONG_NAMES = """
    Lu=UppercaseLetter Ll=LowercaseLetter Lt=TitlecaseLetter Lm=ModifierLetter Lo=OtherLetter
    Mn=NonspacingMark Mc=SpacingMark Me=EnclosingMark Nd=DecimalNumber Nd=Digit Nl=LetterNumber
    No=OtherNumber Pc=ConnectorPunctuation Pd=DashPunctuation Ps=OpenPunctuation Pe=ClosePunctuation
    Pi=InitialPunctuation Pf=FinalPunctuation Po=OtherPunctuation Sm=MathSymbol Sc=CurrencySymbol
    Sk=ModifierSymbol So=OtherSymbol Zs=SpaceSeparator Zl=LineSeparator Zp=ParagraphSeparator Cc=Control
    Cc=Cntrl Cf=Format Cs=Surrogate Co=PrivateUse Cn=Unassigned
"""

# Scripts and these properties have only grown by new characters since Unicode 16.0, so the package's
# tables serve once those are taken out. The tests compare them with the references.
_GROWING_PROPERTIES = frozenset(
    {"alpha", "alphabetic", "emoji", "emojipresentation", "ideographic", "unifiedideograph"}
)
_ASCII_CLASSES = {
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "ascii": "\0\x7f",
    "blank": "\t\t  ",
    "cntrl": "\0\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "\t\r  ",
    "upper": "AZ",
    "word": "09AZ__az",
    "xdigit": "09AFaf",
}


def union(*sets: Iterable[tuple[int, int]]) -> Ranges:
    """Return the characters that are in any of the sets."""
    merged: list[tuple[int, int]] = []
    for first, last in sorted(span for spans in sets for span in spans):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(last, merged[-1][1])
        else:
            merged.append((first, last))
    return tuple(merged)


def complement(ranges: Ranges) -> Ranges:
    """Return all other characters."""
    starts = [0, *(last + 1 for _, last in ranges)]
    ends = [*(first - 1 for first, _ in ranges), LAST_CODE_POINT]
    return tuple((first, last) for first, last in zip(starts, ends, strict=True) if first <= last)


def intersection(*sets: Ranges) -> Ranges:
    """Return the characters that are in all of the sets."""
    return complement(union(*map(complement, sets)))


def of(characters: Iterable[str]) -> Ranges:
    """Return the set of some characters."""
    return union((ord(character),) * 2 for character in characters)


def contains(ranges: Ranges, character: str) -> bool:
    """Say whether a character is in a set."""
    index = bisect_right(ranges, (ord(character), LAST_CODE_POINT))
    return index > 0 and ord(character) <= ranges[index - 1][1]


def spell(ranges: Ranges) -> str:
    """Write a set for the `regex` package, which tries members in turn: a large one becomes a tree."""
    if not ranges:
        return "[a&&b]"
    common = [span for span in ranges if span[0] < 0x80 or span[0] <= ord("中") <= span[1]]
    if len(ranges) <= _BRANCHES or len(common) > 2 * _BRANCHES:
        return f"[{_members(ranges)}]"
    rest = tuple(span for span in ranges if span not in common)
    return f"[{_members(tuple(common))}{_guarded(rest) if rest else ''}]"  # ASCII and ideographs come first


def _members(ranges: Ranges) -> str:
    if len(ranges) <= _BRANCHES:
        return "".join(_spell_range(*span) for span in ranges)
    step = -(-len(ranges) // _BRANCHES)
    return "".join(_guarded(ranges[start : start + step]) for start in range(0, len(ranges), step))


def _guarded(ranges: Ranges) -> str:
    return f"[{_spell_range(ranges[0][0], ranges[-1][1])}&&[{_members(ranges)}]]"


def spell_character(code: int) -> str:
    """Write a character so that it stands for itself anywhere in a pattern."""
    return chr(code) if code > 0x7F or chr(code).isalnum() else f"\\x{code:02x}"


def _spell_range(first: int, last: int) -> str:
    return spell_character(first) + ("" if first == last else f"-{spell_character(last)}")


@cache
def category(names: str) -> Ranges:
    """Return the union of general categories: category("Lu Ll")."""
    return union(*(unicode.ranges(f"category.{name}") for name in names.split()))


def whitespace() -> Ranges:
    r"""Return `\s`, which is the same in both dialects."""
    return union(unicode.ranges("tiktoken.whitespace"))


@cache
def word(extra: str = "") -> Ranges:
    r"""Return the part of `\w` on which all agree (letters, marks, digits, connectors), plus `extra`."""
    return union(intersection(union(unicode.ranges("oniguruma.word")), complement(category("No"))), of(extra))


def ascii_class(name: str) -> Ranges | None:
    """Return a POSIX class as the C locale defines it, or None if there is no such class."""
    ends = list(map(ord, _ASCII_CLASSES.get(name, "")))
    return tuple(zip(ends[::2], ends[1::2], strict=True)) or None


@lru_cache(maxsize=512)
def named(name: str) -> Ranges | None:
    r"""Return the set of `\p{name}`, or None if it cannot be pinned to Unicode 16.0."""
    name = name.translate(dict.fromkeys(b" _-")).lower()
    if name in _category_names():
        return category(_category_names()[name])
    if name in ("whitespace", "space", "wspace"):
        return whitespace()
    if name == "any":
        return ANY
    if name == "assigned":
        return complement(category("Cn"))
    if name == "ascii":
        return ascii_class(name)
    if name in ("upper", "uppercase", "lower", "lowercase"):
        others = _scan(rf"\p{{Other_{name[:5]}case}}", _assigned_characters())
        return union(category("Lu" if name[0] == "u" else "Ll"), others)
    if not (name.isascii() and name.isalpha()) or name in ("unknown", "zzzz"):
        return None
    try:
        prefix = "" if name in _GROWING_PROPERTIES else "Script="
        return _scan(rf"\p{{{prefix}{name}}}", _assigned_characters()) or None
    except regex.error:
        return None


@cache
def _category_names() -> dict[str, str]:
    names = {name.lower(): members for aliases, members in _CATEGORIES.items() for name in aliases.split()}
    for pair in _LONG_NAMES.split():
        short, long = pair.split("=")
        names[short.lower()] = names[long.lower()] = short
    return names


def _characters(ranges: Ranges) -> str:
    return "".join(chr(code) for first, last in ranges for code in range(first, last + 1))


@cache
def _assigned_characters() -> str:
    return _characters(complement(category("Cn Co Cs")))


def _scan(pattern: str, characters: str) -> Ranges:
    return of(regex.findall(pattern, characters))


@cache
def _cased_characters() -> str:
    """Those with a simple case folding. The package's pairs of I with ı and of i with İ are Turkish only."""
    candidates = union(category("Lu Ll Lt"), [(0x345, 0x345), (0x2160, 0x217F), (0x24B6, 0x24E9)])
    return _characters(intersection(candidates, complement(of("İı"))))


@lru_cache(maxsize=512)
def fold_case(ranges: Ranges) -> Ranges:
    """Add the other cases of each character: "k" gives "K", "k" and the Kelvin sign."""
    if ranges and ranges[-1][1] < 0x80:
        cases = (_FOLDS_BEYOND_ASCII.get(own, own.swapcase()) for own in _characters(ranges))
        return union(ranges, of("".join(cases)))
    cased = _cased_characters()
    own = regex.findall("(?V1)" + spell(ranges), cased)
    return union(ranges, _scan(f"(?iV0)[{''.join(own)}]", cased)) if own else ranges


@cache
def long_foldings() -> dict[str, str]:
    """Return the characters that fold to several, like ß to "ss". No Unicode version has changed them."""
    letters = _characters(((0xDF, 0x587), (0x1E96, 0x1FFC), (0xFB00, 0xFB17)))
    return {letter: folded for letter in letters if len(folded := letter.casefold()) > 1}
