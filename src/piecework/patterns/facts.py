"""What compiling finds out about a pattern, and the places in a text that it is asked about."""

from typing import Literal

from piecework.recipe.record import Record

Restart = Literal["space", "stop"]
"""Where a long text may be sliced (native/pipeline/restarts.hpp): after the "a" of "a b", or in "好。"."""

_HAN = 0x4E00, 0x9FA5
RESTART_LETTERS = (0x41, 0x5A), (0x61, 0x7A), (0x306, 0x306), (0x410, 0x44F), _HAN
"""The letters beside a restart, and the breve that NFD takes off й."""

RESTART_NEIGHBOURS: dict[Restart, tuple[tuple[tuple[int, int], ...], tuple[tuple[int, int], ...]]] = {
    "space": (RESTART_LETTERS, ((0x20, 0x20),)),
    "stop": ((_HAN,), ((0x2C, 0x2C), (0x3002, 0x3002), (0xFF0C, 0xFF0C))),  # NFKC makes "," of "，"
}
"""What may be on the two sides of each kind of restart."""


class Facts(Record):
    """The defaults claim nothing.

    Slicing a text at a restart of `restarts_at` changes no match. At those of `cuts_at`, a match also starts
    or ends. With `restarts_at_any_space`, a text may be sliced before a space whatever precedes that.

    `run` has the characters and counts of a pattern like `[ab]{2,5}`. No match of that touches the restarts
    that it `spares` or, with `spares_letters`, their letters.
    """

    covers_all_text: bool = False
    restarts_at: tuple[Restart, ...] = ()
    cuts_at: tuple[Restart, ...] = ()
    restarts_at_any_space: bool = False
    run: tuple[str, int, int | None] | None = None
    spares: tuple[Restart, ...] = ()
    spares_letters: bool = False
