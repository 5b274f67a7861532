"""Compile patterns into the tables of a native automaton, and find out what holds for their matches."""

import functools
import itertools
from collections.abc import Sequence

from piecework import _native
from piecework.patterns import classes, tree
from piecework.patterns.alphabet import Alphabet
from piecework.patterns.bimachine import Bimachine, Role, bimachine_of, chained
from piecework.patterns.facts import RESTART_LETTERS, RESTART_NEIGHBOURS, Facts
from piecework.patterns.nfa import Nfa, NoAutomatonError
from piecework.patterns.syntax import parse
from piecework.recipe.patterns import Regex

_IN_GAP = {Role.IN_GAP, Role.OPENS_GAP}


def compile_chain(chain: Sequence[Regex]) -> tuple[bytes, Facts]:
    """Each pattern cuts the pieces of the one before. The tables are empty if no automaton can do that."""
    nodes = [parse(pattern).node for pattern in chain]
    try:
        nfas = [Nfa(node) for node in nodes]
        alphabet = Alphabet(members for nfa in nfas for members in nfa.sets())
        machine = functools.reduce(chained, (bimachine_of(nfa, alphabet) for nfa in nfas))
    except NoAutomatonError:
        return b"", Facts()
    return _tables(machine, alphabet), _facts(machine, alphabet, nodes[0]) if len(nodes) == 1 else Facts()


def _tables(machine: Bimachine, alphabet: Alphabet) -> bytes:
    """Native code reads a role off the forward state, so a state comes once for each role before it."""
    steps = [list(zip(*rows, strict=True)) for rows in zip(machine.roles, machine.forward, strict=True)]
    start = Role.IN_MATCH, 0
    states = sorted({start}.union(*steps))
    numbers = {state: number for number, state in enumerate(states)}
    forward = [[numbers[step] for step in row] for row in steps]
    return _native.Automaton.compile(
        alphabet.starts,
        alphabet.classes,
        machine.backward,
        [forward[state] for _, state in states],
        [int(role) for role, _ in states],
    )


def _facts(machine: Bimachine, alphabet: Alphabet, node: tree.Node) -> Facts:
    at_characters = set().union(*machine.backward)
    roles = {row[here] for row in machine.roles for here in at_characters}
    restarts = {
        kind: _roles_at_restart(machine, alphabet.touching(left), alphabet.touching(right))
        for kind, (left, right) in RESTART_NEIGHBOURS.items()
    }
    spaces = alphabet.touching(classes.of(" "))
    facts = Facts(
        covers_all_text=roles <= {Role.IN_MATCH, Role.OPENS_MATCH},
        restarts_at=tuple(kind for kind, found in restarts.items() if found),
        cuts_at=tuple(kind for kind, found in restarts.items() if found and Role.IN_GAP not in found),
        restarts_at_any_space=bool(_roles_at_restart(machine, set(alphabet.classes), spaces)),
    )
    match node:
        case tree.Characters(members):
            return _with_run(facts, members, 1, 1)
        case tree.Repeat(tree.Characters(members), least, most, lazy=False) if least > 0:
            return _with_run(facts, members, least, most)
    return facts


def _roles_at_restart(machine: Bimachine, lefts: set[int], rights: set[int]) -> set[Role]:
    """Return the roles of a character of `rights` after one of `lefts`, if a text may be sliced between them.

    It may if each automaton, once it has crossed the place, is in the state that it would have had from a
    fresh start there. Otherwise return none.
    """
    backward, forward, roles = machine
    found = set()
    for left, here in itertools.product(lefts, {row[right] for row in backward for right in rights}):
        before = backward[here][left]
        if before != backward[0][left]:
            return set()
        for state in {row[before] for row in forward}:
            role, fresh_role = roles[state][here], roles[0][here]
            if forward[state][here] != forward[0][here] or not (
                role == fresh_role or {role, fresh_role} == _IN_GAP
            ):
                return set()
            found.add(role)
    return found


def _with_run(facts: Facts, members: classes.Ranges, least: int, most: int | None) -> Facts:
    facts = facts.replace(run=(" ".join(f"{first:X}-{last:X}" for first, last in members), least, most))
    if classes.intersection(members, RESTART_LETTERS):
        return facts
    # A restart's space stands alone between letters, but anything may follow its stop.
    spares = [
        kind
        for kind, (_, right) in RESTART_NEIGHBOURS.items()
        if not classes.intersection(members, right) or (kind == "space" and least > 1)
    ]
    return facts.replace(spares=tuple(spares), spares_letters=True)
