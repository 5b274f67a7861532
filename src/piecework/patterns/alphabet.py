"""Sort all characters into the few classes that some patterns tell apart."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

from piecework.patterns.classes import LAST_CODE_POINT, Ranges
from piecework.patterns.nfa import NoAutomatonError

_MOST_CLASSES = 256  # native code keeps a class in a byte


class Alphabet:
    """The characters from `starts[i]` up to the next start are of class `classes[i]`."""

    def __init__(self, sets: Iterable[Ranges]) -> None:
        self._bits = {members: 1 << place for place, members in enumerate(dict.fromkeys(sets))}
        changes = defaultdict(int, {0: 0})
        for members, bit in self._bits.items():
            for first, last in members:
                changes[first] ^= bit
                changes[last + 1] ^= bit
        self.starts = sorted(changes.keys() - {LAST_CODE_POINT + 1})
        self.classes: list[int] = []
        numbers: dict[int, int] = {}
        sets_here = 0
        for start in self.starts:
            sets_here ^= changes[start]
            self.classes.append(numbers.setdefault(sets_here, len(numbers)))
        self._sets_of_class = list(numbers)
        if len(self) > _MOST_CLASSES:
            raise NoAutomatonError

    def __len__(self) -> int:
        return len(self._sets_of_class)

    def within(self, members: Ranges) -> list[int]:
        """Return the classes that make up one of the sets."""
        bit = self._bits[members]
        return [number for number, sets in enumerate(self._sets_of_class) if sets & bit]

    def touching(self, members: Ranges) -> set[int]:
        """Return the classes of any characters."""
        spans = (
            (bisect_right(self.starts, first), bisect_right(self.starts, last)) for first, last in members
        )
        return {number for first, last in spans for number in self.classes[first - 1 : last]}
