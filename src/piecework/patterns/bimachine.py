"""Compile a pattern, or a chain of them, into two automata that together never backtrack: a bimachine.

The first reads a text backward. Its state at a character says which of the pattern's states lead to a match
from there, so it has settled every look-ahead. The second goes forward and reads those states. At each fork
it takes the first way that leads to a match, which is the way that backtracking would end up on.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from enum import IntEnum
from functools import cache
from typing import Generic, NamedTuple, TypeVar

from piecework.patterns.alphabet import Alphabet
from piecework.patterns.nfa import ACCEPT, Ahead, Behind, Fork, Nfa, NoAutomatonError, Read

T = TypeVar("T", bound=Hashable)

_MOST_WORK = 1 << 21  # entries of a table: a second or two, and 8 MiB
_FAIL = -1


class Role(IntEnum):
    """What a character is to the matches, as in native/split/automaton.hpp. From `OPENS_MATCH` on, a cut."""

    IN_MATCH = 0
    IN_GAP = 1
    OPENS_MATCH = 2
    OPENS_GAP = 3
    AFTER_EMPTY_MATCH = 4


class Bimachine(NamedTuple):
    """State 0 is where each automaton starts: past the end of a text, and before its start.

    `backward[later][class]` is the backward state at a character. With that as `here`, the character has the
    role `roles[earlier][here]`, and the forward state after it is `forward[earlier][here]`.
    """

    backward: list[list[int]]
    forward: list[list[int]]
    roles: list[list[Role]]


class Numbering(Generic[T]):
    """Numbers states as they are found. A loop over `found` also meets those that its body finds."""

    def __init__(self, first: T, work_for_each: int) -> None:
        self.found = [first]
        self._numbers = {first: 0}
        self._most = _MOST_WORK // work_for_each

    def __call__(self, state: T) -> int:
        """Return a state's number."""
        number = self._numbers.setdefault(state, len(self.found))
        if number == len(self.found):
            if number >= self._most:
                raise NoAutomatonError
            self.found.append(state)
        return number


def bimachine_of(nfa: Nfa, alphabet: Alphabet) -> Bimachine:
    """Return the bimachine that finds a pattern's matches from the left.

    Sets of the NFA's states are bit masks. A character's `context` has the look-behinds that it satisfies.
    """
    reads = {number: state.then for number, state in enumerate(nfa.states) if isinstance(state, Read)}
    readers, contexts = _states_by_class(nfa, alphabet, Read), _states_by_class(nfa, alphabet, Behind)
    ways = _way_finder(nfa)

    behind = Numbering((0, 0), (len(nfa.states) + len(alphabet)) * len({0, *contexts}))
    backward = []
    for live, _ in behind.found:
        leading_on = {}
        for context in set(contexts):
            way = ways(live, context)
            leading_on[context] = sum(1 << number for number, then in reads.items() if way[then] != _FAIL)
        pairs = zip(readers, contexts, strict=True)
        backward.append([behind((leading_on[context] & able, context)) for able, context in pairs])

    def step(state: int, way: list[int]) -> tuple[Role, int]:
        """Between matches, the state is `_FAIL`. No match is empty that touches the one before."""
        if state != _FAIL and way[state] in reads:
            return Role.IN_MATCH, reads[way[state]]
        if way[nfa.entry] in reads:
            return Role.OPENS_MATCH, reads[way[nfa.entry]]
        if state != _FAIL:
            return Role.OPENS_GAP, _FAIL
        return Role.AFTER_EMPTY_MATCH if way[nfa.entry] == ACCEPT else Role.IN_GAP, _FAIL

    ahead = Numbering((_FAIL, 0), len(backward))
    forward, roles = [], []
    for state, last_context in ahead.found:
        steps = [(*step(state, ways(live, last_context)), context) for live, context in behind.found]
        forward.append([ahead((then, context)) for _, then, context in steps])
        roles.append([role for role, _, _ in steps])
    return _reduced(Bimachine(backward, forward, roles))


def _states_by_class(nfa: Nfa, alphabet: Alphabet, kind: type[Read | Behind]) -> list[int]:
    masks = [0] * len(alphabet)
    for number, state in enumerate(nfa.states):
        if isinstance(state, kind):
            for member in alphabet.within(state.members):
                masks[member] |= 1 << number
    return masks


def _way_finder(nfa: Nfa) -> Callable[[int, int], list[int]]:
    order = nfa.in_order()

    @cache
    def ways(live: int, context: int) -> list[int]:
        """For each state, where its preferred way to a match first reads. Or else `ACCEPT` or `_FAIL`."""
        way = [number if live >> number & 1 else _FAIL for number in range(len(nfa.states))]
        way[ACCEPT] = ACCEPT
        for number, state in order:
            if isinstance(state, Fork):
                way[number] = way[state.then] if way[state.first] == _FAIL else way[state.first]
            elif isinstance(state, Ahead):
                way[number] = way[state.then] if (way[state.body] != _FAIL) == state.wanted else _FAIL
            elif isinstance(state, Behind):
                way[number] = way[state.then] if context >> number & 1 == state.wanted else _FAIL
        return way

    return ways


def chained(outer: Bimachine, inner: Bimachine) -> Bimachine:
    """Return the bimachine that cuts as `outer` does, and then each piece as `inner` does.

    Where a piece ends depends on the forward state of `outer`, which the backward pass cannot know. So it
    keeps a state of `inner` for each.
    """
    cuts = [[role >= Role.OPENS_MATCH for role in row] for row in outer.roles]
    behind = Numbering((0, (0,) * len(cuts)), len(cuts) * len(outer.backward[0]))
    backward = []
    for later, inner_later in behind.found:
        in_piece = [
            inner.backward[0 if cut[later] else state] for cut, state in zip(cuts, inner_later, strict=True)
        ]
        backward.append(
            [
                behind((here, tuple(in_piece[row[here]][class_] for row in outer.forward)))
                for class_, here in enumerate(outer.backward[later])
            ]
        )

    ahead = Numbering((0, 0), len(backward))
    forward: list[list[int]] = []
    roles: list[list[Role]] = []
    for earlier, inner_earlier in ahead.found:
        forward.append([])
        roles.append([])
        for here, inner_here in behind.found:
            state, at = 0 if cuts[earlier][here] else inner_earlier, inner_here[earlier]
            is_cut = cuts[earlier][here] or inner.roles[state][at] >= Role.OPENS_MATCH
            forward[-1].append(ahead((outer.forward[earlier][here], inner.forward[state][at])))
            roles[-1].append(Role.OPENS_MATCH if is_cut else Role.IN_MATCH)
    return _reduced(Bimachine(backward, forward, roles))


def _reduced(machine: Bimachine) -> Bimachine:
    """Merge the states that act alike, so that the tables stay in the processor's nearest cache."""
    groups, kept = _alike(machine.forward, map(tuple, machine.roles))
    forward = [[groups[state] for state in machine.forward[earlier]] for earlier in kept]
    roles = [machine.roles[earlier] for earlier in kept]
    groups, kept = _alike(machine.backward, zip(*forward, *roles, strict=True))
    return Bimachine(
        [[groups[state] for state in machine.backward[later]] for later in kept],
        [[row[here] for here in kept] for row in forward],
        [[row[here] for here in kept] for row in roles],
    )


def _alike(moves: Sequence[Sequence[int]], outputs: Iterable[Hashable]) -> tuple[list[int], list[int]]:
    """Moore's algorithm. Return each state's group, and a state of each group."""
    groups = _numbered(outputs)
    for _ in range(_MOST_WORK // (len(moves) * len(moves[0]))):
        finer = _numbered(
            (group, *map(groups.__getitem__, row)) for group, row in zip(groups, moves, strict=True)
        )
        if finer == groups:
            return groups, list({group: state for state, group in enumerate(groups)}.values())
        groups = finer
    return list(range(len(moves))), list(range(len(moves)))


def _numbered(items: Iterable[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(item, len(numbers)) for item in items]
