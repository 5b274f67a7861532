"""Turn a parsed pattern into a nondeterministic automaton whose forks keep the pattern's preferences."""

from graphlib import TopologicalSorter
from typing import NamedTuple

from piecework.patterns import classes, tree
from piecework.patterns.classes import Ranges

_MOST_STATES = 4096


class NoAutomatonError(Exception):
    """The pattern needs backtracking, or its automaton would be too large."""


class Accept(NamedTuple):
    """The end of the pattern, or of a look-ahead."""


class Read(NamedTuple):
    """Move past a character of a set."""

    members: Ranges
    then: int


class Fork(NamedTuple):
    """Go on at `first` if that leads to a match, and else at `then`."""

    first: int
    then: int


class Ahead(NamedTuple):
    """Go on if whether `body` leads to a match is as `wanted`."""

    body: int
    wanted: bool
    then: int


class Behind(NamedTuple):
    """Go on if whether a character of the set came last is as `wanted`."""

    members: Ranges
    wanted: bool
    then: int


State = Accept | Read | Fork | Ahead | Behind
ACCEPT = 0


class Nfa:
    """States go by their places in `states`. Each loop among them reads a character."""

    def __init__(self, pattern: tree.Node) -> None:
        self.states: list[State] = [Accept()]
        self._shared: dict[tuple[type, State], int] = {}
        self.entry = self._compile(pattern, ACCEPT)

    def sets(self) -> list[Ranges]:
        """Return the sets of characters that the pattern tells apart."""
        return [state.members for state in self.states if isinstance(state, Read | Behind)]

    def in_order(self) -> list[tuple[int, State]]:
        """Return the states that read nothing, each after those that it may go on to."""
        needs = {number: _depends_on(state) for number, state in enumerate(self.states)}
        order = TopologicalSorter(needs).static_order()
        return [(number, self.states[number]) for number in order if needs[number]]

    def _new(self, state: State) -> int:
        if len(self.states) == _MOST_STATES:
            raise NoAutomatonError
        self.states.append(state)
        return len(self.states) - 1

    def _add(self, state: State) -> int:
        """Branches with equal ends share them."""
        key = type(state), state
        if key not in self._shared:
            self._shared[key] = self._new(state)
        return self._shared[key]

    def _compile(self, node: tree.Node, then: int) -> int:
        """Return the state that matches `node` and goes on at `then`."""
        match node:
            case tree.Characters(members):
                return self._add(Read(members, then))
            case tree.Sequence(parts):
                for part in reversed(parts):
                    then = self._compile(part, then)
                return then
            case tree.Choice(branches):
                *preferred, last = (self._compile(branch, then) for branch in branches)
                for entry in reversed(preferred):
                    last = self._add(Fork(entry, last))
                return last
            case tree.Repeat():
                return self._repeat(node, then)
            case tree.Capture(body):
                return self._compile(body, then)
            case tree.Atomic(body):
                return self._atomic(self._compile(body, ACCEPT), then)
            case tree.Look(body, False, negated):
                return self._add(Ahead(self._compile(body, ACCEPT), not negated, then))
            case tree.Look(body, True, negated):
                return self._add(Behind(_one_character(body), not negated, then))
        raise NoAutomatonError

    def _repeat(self, repeat: tree.Repeat, then: int) -> int:
        def another_round(after: int) -> Fork:
            again = self._compile(repeat.body, after)
            return Fork(then, again) if repeat.lazy else Fork(again, then)

        entry = then
        if repeat.most is None:
            entry = self._new(Accept())  # a place for the fork, which the body leads back to
            self.states[entry] = another_round(entry)
        else:
            for _ in range(repeat.most - repeat.least):
                entry = self._add(another_round(entry))
        for _ in range(repeat.least):
            entry = self._compile(repeat.body, entry)
        return entry

    def _atomic(self, body: int, then: int) -> int:
        """Copy a body that ends in `ACCEPT`. A copied fork goes its second way only where the first fails."""
        copies, waiting = {ACCEPT: then}, [body]
        while waiting:
            if (number := waiting.pop()) not in copies:
                copies[number] = self._new(state := self.states[number])
                waiting += state if isinstance(state, Fork) else state[-1:]
        for number, copy in copies.items():
            match state := self.states[number]:
                case Fork(first, second):
                    self.states[copy] = Fork(copies[first], self._add(Ahead(first, False, copies[second])))
                case Read() | Ahead() | Behind():
                    self.states[copy] = state._replace(then=copies[state.then])
        return copies[body]


def _depends_on(state: State) -> tuple[int, ...]:
    match state:
        case Fork(first, then) | Ahead(first, _, then):
            return first, then
        case Behind(_, _, then):
            return (then,)
    return ()


def _one_character(node: tree.Node) -> Ranges:
    match node:
        case tree.Characters(members):
            return members
        case tree.Capture(body):
            return _one_character(body)
        case tree.Choice(branches):
            return classes.union(*map(_one_character, branches))
    raise NoAutomatonError
