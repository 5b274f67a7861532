r"""Read the parts of a pattern that match one character: `[a-z&&[^aeiou]]`, `\p{L}`, `\x41`."""

from piecework.patterns import classes
from piecework.patterns.classes import Ranges
from piecework.patterns.cursor import Cursor

_CONTROLS = {"a": "\a", "b": "\b", "e": "\x1b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_JOINERS = "\u200c\u200d"
_LATIN1_NUMBERS = "²³¹¼½¾"


def word_class(cursor: Cursor, bracketed: bool = False) -> Ranges:
    r"""Return `\w`. Outside brackets, Oniguruma looks up the first 256 characters in a table of its own."""
    if cursor.oniguruma:
        return classes.word("" if bracketed else _LATIN1_NUMBERS)
    return classes.word(_JOINERS)


def read_character(cursor: Cursor) -> str:
    """Read a character, or an escape that stands for one."""
    if (character := cursor.next()) != "\\":
        return character
    if number := cursor.take(r"x\{([0-9a-fA-F]{1,8})\}|u([0-9a-fA-F]{4})"):
        code = int(number[1] or number[2], 16)
    elif cursor.oniguruma and (number := cursor.take(r"x([0-7][0-9a-fA-F])|(0[0-7]{0,2})")):
        code = int(number[1], 16) if number[1] else int(number[2], 8)  # beyond ASCII, these mean bytes
    elif not cursor.oniguruma and (
        number := cursor.take(r"x[0-9a-fA-F]{2}|U[0-9a-fA-F]{8}|[uU]\{[0-9a-fA-F]{1,8}\}")
    ):
        code = int(number[0][1:].strip("{}"), 16)
    elif (letter := cursor.next()) in _CONTROLS:
        return _CONTROLS[letter]
    elif letter.isascii() and letter.isalnum():
        cursor.refuse(f"the escape \\{letter}")
    else:
        return letter
    if code > classes.LAST_CODE_POINT or 0xD800 <= code <= 0xDFFF:
        cursor.refuse(f"the number {code:#x}, which is no character")
    return chr(code)


def read_class_escape(cursor: Cursor, ignore_case: bool, bracketed: bool = False) -> Ranges | None:
    r"""Read an escape like `\d` or `\P{Han}`, if one comes next."""
    if escape := cursor.take(r"\\([dhswDHSW])"):
        members, negated = _shorthand(cursor, escape[1].lower(), bracketed), escape[1].isupper()
    elif escape := cursor.take(r"\\([pP])\{(\^?)([^}]*)\}") or (
        None if cursor.oniguruma else cursor.take(r"\\([pP])()([A-Z])")
    ):
        members, negated = _property(cursor, escape[3], bracketed), (escape[1] == "P") != bool(escape[2])
    else:
        return None
    return _finish(cursor, members, negated, ignore_case and not cursor.oniguruma)


def _shorthand(cursor: Cursor, letter: str, bracketed: bool) -> Ranges:
    if letter == "w":
        return word_class(cursor, bracketed)
    if letter == "s":
        return classes.whitespace()
    return classes.category("Nd") if letter == "d" else classes.of("0123456789abcdefABCDEF")


def _property(cursor: Cursor, name: str, bracketed: bool) -> Ranges:
    if cursor.oniguruma and name.lower() == "word":
        return word_class(cursor, bracketed)
    key, _, value = name.rpartition("=")
    plain = not key or (not cursor.oniguruma and key.lower() in ("gc", "general_category", "sc", "script"))
    return (plain and classes.named(value)) or cursor.refuse(f"the property \\p{{{name}}}")


def _posix(cursor: Cursor, name: str) -> Ranges | None:
    """Oniguruma's POSIX classes cover all of Unicode, and fancy-regex's only ASCII."""
    if not cursor.oniguruma or name in ("ascii", "xdigit"):
        return classes.ascii_class(name)
    if name in ("alpha", "cntrl", "digit", "lower", "space", "upper"):
        return classes.named(name)
    if name == "alnum":
        return classes.union(classes.named("alpha") or (), classes.category("Nd"))
    if name == "blank":
        return classes.union(classes.category("Zs"), classes.of("\t"))
    if name == "punct":
        return classes.union(classes.named("P") or (), classes.named("S") or ())
    return classes.word() if name == "word" else None


def _finish(cursor: Cursor, members: Ranges, negated: bool, ignore_case: bool) -> Ranges:
    cursor.spend(len(members))
    if ignore_case:
        cursor.spend(100)  # folding looks at every cased letter
        members = classes.fold_case(members)
    return classes.complement(members) if negated else members


def read_brackets(cursor: Cursor, ignore_case: bool, outermost: bool = True) -> Ranges:
    """Read a class whose `[` has been taken.

    fancy-regex folds the case of each part before it negates or intersects; Oniguruma folds the whole.
    """
    fold_parts = ignore_case and not cursor.oniguruma
    with cursor.nested():
        negated = bool(cursor.take(r"\^"))
        operands: list[list[Ranges]] = [[_read_member(cursor, fold_parts)]]
        while not cursor.take(r"\]"):
            if cursor.take("&&"):
                operands.append([])
            else:
                operands[-1].append(_read_member(cursor, fold_parts))
    if not all(operands):
        cursor.refuse("an empty side of &&")
    sides = [classes.union(*members) for members in operands]
    members = classes.intersection(*(map(classes.fold_case, sides) if fold_parts else sides))
    fold_whole = ignore_case and cursor.oniguruma and outermost
    if fold_whole and not negated:
        for letter, folded in classes.long_foldings().items():
            if classes.contains(members, letter):
                cursor.refuse(f"a case-insensitive class in which {letter!r} also matches {folded!r}")
    return _finish(cursor, members, negated, fold_whole)


def _read_member(cursor: Cursor, ignore_case: bool) -> Ranges:
    if cursor.sees("&&") or (not cursor.oniguruma and cursor.sees("--", "~~")):
        cursor.refuse(f"the class operator {cursor.next() * 2} in this place")
    members: Ranges | None
    if posix := cursor.take(r"\[:(\^?)([^\]]*):\]"):
        members = _posix(cursor, posix[2]) or cursor.refuse(f"the class {posix[0]}")
        members = _finish(cursor, members, bool(posix[1]), ignore_case)
    elif cursor.take(r"\["):
        members = read_brackets(cursor, ignore_case, outermost=False)
    elif (members := read_class_escape(cursor, ignore_case, bracketed=True)) is None:
        return _read_range(cursor)
    if cursor.take(r"(?=-[^\]])"):
        cursor.refuse("a range that starts at a class")
    return members


def _read_range(cursor: Cursor) -> Ranges:
    cursor.spend(1)
    opening = cursor.sees("]", "-")
    first = last = read_character(cursor)
    if cursor.take(r"-(?!\])"):
        if cursor.sees("[", "&&") or (not cursor.oniguruma and (opening or cursor.sees("-"))):
            cursor.refuse("an ambiguous - in a class")
        last = read_character(cursor)
        if last < first:
            cursor.refuse(f"the empty range {first}-{last}")
    return ((ord(first), ord(last)),)
