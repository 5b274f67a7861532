"""Parse a pattern of Oniguruma (tokenizers) or fancy-regex (tiktoken). What is in doubt is refused."""

import re
from typing import NamedTuple

from piecework.patterns import brackets, classes, tree
from piecework.patterns.cursor import Cursor
from piecework.patterns.tree import Characters, Look, Node, choice, sequence
from piecework.recipe.patterns import Regex

_LOOKAROUNDS = ("?=", "?!", "?<=", "?<!")
_INTERVAL = r"\{(?=,?\d)(\d{0,6})(,?)(\d{0,6})\}"
_SIGNS = {"?": (0, 1), "*": (0, None), "+": (1, None)}

_NEWLINE, _NOT_NEWLINE = Characters(classes.of("\n")), Characters(classes.complement(classes.of("\n")))
_TEXT_START = Look(Characters(classes.ANY), behind=True, negated=True)
_TEXT_END = Look(Characters(classes.ANY), negated=True)
_TEXT_ANCHORS = {"^": _TEXT_START, "$": _TEXT_END, r"\A": _TEXT_START, r"\z": _TEXT_END}
_LINE_ANCHORS = {"^": Look(_NOT_NEWLINE, behind=True, negated=True), "$": Look(_NOT_NEWLINE, negated=True)}
_ONIGURUMA_ANCHORS = {
    # No line starts after a last newline.
    "^": choice(_TEXT_START, sequence(Look(_NEWLINE, behind=True), Look(Characters(classes.ANY)))),
    r"\Z": Look(sequence(tree.Repeat(_NEWLINE, 0, 1), _TEXT_END)),
    r"\G": tree.SearchStart(),
}
_LINE_BREAK = tree.Atomic(
    choice(
        sequence(Characters(classes.of("\r")), _NEWLINE),
        Characters(classes.of("\n\v\f\r\x85\u2028\u2029")),
    )
)


class Fragment(NamedTuple):
    """Part of a pattern. `size` counts its characters and ranges, with repeats written out."""

    node: Node
    may_be_empty: bool = False
    size: int = 1


def parse(pattern: Regex) -> Fragment:
    """Return a pattern's meaning, or raise `UnsupportedError` with the name of the syntax that has none."""
    parser = _Parser(pattern)
    whole = parser.alternatives(frozenset())
    if parser.position < len(parser.source):
        parser.refuse("a ) that closes nothing")
    return whole


def _set(ranges: classes.Ranges) -> Fragment:
    return Fragment(Characters(ranges), size=len(ranges) + 1)


class _Parser(Cursor):
    """Recursive descent. `flags` holds "i", "m" and "s" with their meaning in fancy-regex and in Perl."""

    def __init__(self, pattern: Regex) -> None:
        super().__init__(pattern)
        self._groups: list[Fragment | None] = []  # None while a group is open
        self._open: list[str] = []
        self._has_named_group = False
        self._folded_run = ""

    def alternatives(self, flags: frozenset[str]) -> Fragment:
        branches: list[list[Fragment]] = [[]]
        while not self.take(r"(?=\))|\Z"):
            self.spend(1)
            if self.take(r"\|"):
                branches.append([])
                self._folded_run = ""
            elif self.take(r"\(\?#[^)\\]*\)"):
                continue
            elif switch := self.take(r"\(\?([a-z]+|[a-z]*-[a-z]+)\)"):
                flags = self._switched(flags, switch[1])
                if self.oniguruma:  # a(?i)b|c means a(?i:b|c)
                    with self.nested():
                        rest = self.alternatives(flags)
                    branches[-1].append(rest)
                elif self._open and self._open[-1] != "?:":
                    self.refuse(f"{switch[0]} inside a group, past whose end it would apply")
            else:
                branches[-1].append(self._repeated(self._atom(flags)))
        return Fragment(
            choice(*(sequence(*(part.node for part in branch)) for branch in branches)),
            any(all(part.may_be_empty for part in branch) for branch in branches),
            sum(part.size for branch in branches for part in branch) + 1,
        )

    def _switched(self, flags: frozenset[str], letters: str) -> frozenset[str]:
        meanings = {"i": "i", "m": "s"} if self.oniguruma else {"i": "i", "m": "m", "s": "s"}
        on, _, off = letters.partition("-")
        for letter in on + off:
            if letter not in meanings:
                self.refuse(f"the flag (?{letter})")
        return flags.union(meanings[letter] for letter in on).difference(meanings[letter] for letter in off)

    def _atom(self, flags: frozenset[str]) -> Fragment:
        if self.take(r"\("):
            return self._group(flags)
        if self.take(rf"[*+?]|{_INTERVAL}"):
            self.refuse("a repeat of nothing, or of another repeat")
        if other := self._class(flags) or self._anchor(flags) or self._backreference(flags):
            self._folded_run = ""
            return other
        return self._literal(brackets.read_character(self), "i" in flags)

    def _literal(self, character: str, ignore_case: bool) -> Fragment:
        if not ignore_case:
            self._folded_run = ""
            return Fragment(Characters(classes.of(character)))
        if self.oniguruma:
            self._folded_run = self._folded_run[-2:] + character.casefold()
            for letter, folded in classes.long_foldings().items():
                if self._folded_run.endswith(folded):
                    self.refuse(f"a case-insensitive {folded!r}, which also matches {letter!r}")
        self.spend(10)
        return _set(classes.fold_case(classes.of(character)))

    def _class(self, flags: frozenset[str]) -> Fragment | None:
        if self.take(r"\["):
            return _set(brackets.read_brackets(self, "i" in flags))
        if dot := self.take(r"\.|\\[NO]"):
            newline_too = dot[0] == r"\O" or (dot[0] == "." and "s" in flags)
            return _set(classes.ANY if newline_too else classes.complement(classes.of("\n")))
        if self.take(r"\\R"):
            return Fragment(_LINE_BREAK)
        ranges = brackets.read_class_escape(self, "i" in flags)
        return None if ranges is None else _set(ranges)

    def _anchor(self, flags: frozenset[str]) -> Fragment | None:
        if self.take(r"\\[bB]\{") or (not self.oniguruma and self.take(r"\\[<>]")):
            self.refuse("a one-sided word boundary")
        if boundary := self.take(r"\\[bB]"):
            word = _set(brackets.word_class(self))
            self.spend(3 * word.size)
            same = boundary[0] == r"\B"
            after_word = sequence(Look(word.node, behind=True), Look(word.node, negated=not same))
            otherwise = sequence(Look(word.node, behind=True, negated=True), Look(word.node, negated=same))
            return Fragment(choice(after_word, otherwise), True, 3 * word.size)
        anchors: dict[str, Node] = {**_TEXT_ANCHORS}
        if self.oniguruma or "m" in flags:
            anchors |= _LINE_ANCHORS
        if self.oniguruma:
            anchors |= _ONIGURUMA_ANCHORS
        for anchor, node in anchors.items():
            if self.take(re.escape(anchor)):
                return Fragment(node, True)
        return None

    def _backreference(self, flags: frozenset[str]) -> Fragment | None:
        if not (reference := self.take(r"\\([1-9])(?!\d)")):
            return None
        number = int(reference[1])
        group = self._groups[number - 1] if number <= len(self._groups) else None
        if group is None or "i" in flags or self._has_named_group or self._looking_behind():
            self.refuse(f"the backreference {reference[0]} in this place")
        return Fragment(tree.Backreference(number), group.may_be_empty)

    def _looking_behind(self) -> bool:
        return "?<=" in self._open or "?<!" in self._open

    def _group(self, flags: frozenset[str]) -> Fragment:
        if opening := self.take(r"\?([a-z]*(?:-[a-z]+)?):"):
            kind, flags = "?:", self._switched(flags, opening[1])
        elif opening := self.take(r"\?(?:<?[=!]|>)"):
            kind = opening[0]
        elif self.take(r"\?<[^\W\d]\w*>" if self.oniguruma else r"\?P?<[^\W\d]\w*>"):
            kind, self._has_named_group = "", True
        elif opening := self.take(r"[?*].?"):
            self.refuse(f"the group ({opening[0]}...)")
        else:
            kind = ""
        if kind == "?>" and self._looking_behind():
            self.refuse("an atomic group inside a look-behind")
        number = len(self._groups)
        if not kind:
            self._groups.append(None)
        self._open.append(kind)
        with self.nested():
            body = self.alternatives(flags)
        self._open.pop()
        self.next()
        if not kind:
            self._groups[number] = body
            return body._replace(node=tree.Capture(body.node))
        if kind in _LOOKAROUNDS:
            return Fragment(Look(body.node, behind="<" in kind, negated="!" in kind), True, body.size)
        return body._replace(node=tree.Atomic(body.node)) if kind == "?>" else body

    def _repeated(self, body: Fragment) -> Fragment:
        if sign := self.take("[?*+]"):
            least, most = _SIGNS[sign[0]]
            mode = self.take("[?+]?")
        elif interval := self.take(_INTERVAL):
            least = int(interval[1] or 0)
            most = (int(interval[3]) if interval[3] else None) if interval[2] else least
            if not interval[2] and interval[3]:
                self.refuse("a repeat count of over six digits")
            # To Oniguruma, the + of {n,m}+ and the ? of {n}? are repeats of their own.
            mode = self.take((r"\??" if interval[2] else "") if self.oniguruma else r"\??\+?")
        elif not self.oniguruma and self.take(r"\{[\d,]*\}|\{\d"):
            self.refuse("a repeat without a valid count")
        else:
            return body
        suffix = mode[0] if mode else ""
        if most is not None and most < least:
            self.refuse("a repeat whose bounds are in the wrong order")
        if body.may_be_empty and most != 1:
            self.refuse("a repeat of something that may be empty, which engines end differently")
        if suffix == "?+" or (suffix == "+" and self._looking_behind()):
            self.refuse("a possessive repeat in this place")
        self.spend(body.size * least)  # each required round is compiled as a copy
        node: Node = tree.Repeat(body.node, least, most, lazy=suffix == "?")
        node = tree.Atomic(node) if suffix == "+" else node
        repeat = Fragment(node, body.may_be_empty or least == 0, body.size * (least + 1))
        if not self.oniguruma:
            return repeat
        with self.nested():
            return self._repeated(repeat)
