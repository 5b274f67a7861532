"""Choose how a pattern runs: on a native automaton or, where none can do it, on the `regex` package.

Compiled programs are cached, so that a warm load imports no parser.
"""

import functools
import marshal

from piecework import _native
from piecework.cache import cached
from piecework.patterns.facts import Facts
from piecework.recipe.patterns import Pattern, Regex

_SIZE_BYTES = 4


@functools.lru_cache(maxsize=256)
def program_of(*chain: Regex) -> tuple[_native.Automaton | None, Facts]:
    """Return the automaton for a pattern, or for several that each cut the pieces of the one before."""

    def compile_program() -> bytes:
        from piecework.patterns.compiler import compile_chain

        tables, facts = compile_chain(chain)
        return tables + marshal.dumps(vars(facts)) + len(tables).to_bytes(_SIZE_BYTES, "little")

    entry = cached("pattern", repr(chain), compile_program)
    size = int.from_bytes(entry[-_SIZE_BYTES:], "little")
    return _native.Automaton(entry[:size]) if size else None, Facts(**marshal.loads(entry[size:]))


def facts_of(pattern: Pattern) -> Facts:
    """Return what is known of a pattern's matches."""
    return Facts() if isinstance(pattern, str) else program_of(pattern)[1]


def cutter_of(*chain: Regex) -> _native.Cutter | None:
    """Return what cuts at both ends of every match, if an automaton can."""
    automaton, _ = program_of(*chain)
    return _native.AutomatonCutter(automaton) if automaton else None


def matcher_of(pattern: Pattern) -> _native.Matcher:
    """Return what finds the matches of a literal or a regular expression."""
    if isinstance(pattern, str):
        return _native.LiteralMatcher(pattern) if pattern else matcher_of(Regex(""))
    automaton, facts = program_of(pattern)
    if facts.run:  # skips 64 bytes at a time
        members, least, most = facts.run
        return _native.RunMatcher(_native.CharSet(members), least, most or 1 << 31)
    if automaton:
        return _native.AutomatonMatcher(automaton)
    from piecework.patterns.backtracking import find_all

    return _native.PythonMatcher(find_all(pattern))
