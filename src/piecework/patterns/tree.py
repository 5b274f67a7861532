"""What a pattern means, apart from its dialect and its spelling. Flags and anchors are gone from it."""

from piecework.patterns.classes import Ranges
from piecework.recipe.record import Record


class Characters(Record):
    """One character of a set."""

    members: Ranges


class Sequence(Record):
    """Each part in turn."""

    parts: tuple["Node", ...]


class Choice(Record):
    """The first branch with which the whole pattern matches."""

    branches: tuple["Node", ...]


class Repeat(Record):
    """`body{least,most}`. The body may be empty only if `most` is 1."""

    body: "Node"
    least: int
    most: int | None
    lazy: bool = False


class Atomic(Record):
    """The body's first match, which is never given back."""

    body: "Node"


class Look(Record):
    """A look-ahead or a look-behind."""

    body: "Node"
    behind: bool = False
    negated: bool = False


class Capture(Record):
    """A numbered group."""

    body: "Node"


class Backreference(Record):
    """The text of a numbered group."""

    number: int


class SearchStart(Record):
    r"""`\G`."""


Node = Characters | Sequence | Choice | Repeat | Atomic | Look | Capture | Backreference | SearchStart


def sequence(*parts: Node) -> Node:
    """Return the parts in turn."""
    return parts[0] if len(parts) == 1 else Sequence(parts)


def choice(*branches: Node) -> Node:
    """Return a choice between the branches."""
    return branches[0] if len(branches) == 1 else Choice(branches)
