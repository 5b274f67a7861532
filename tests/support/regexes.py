"""Random regular expressions, and texts that they may match."""
# ruff: noqa: SIM905 (quotes and commas would bury the patterns)

from contextlib import suppress

from piecework import UnsupportedError
from piecework.patterns import cutter_of
from piecework.recipe.patterns import Regex

ATOMS = r"""
    a b k s A 1 ² ß - \n \. . \s \S \d \h \p{Lu} \P{Lu} [ab] [^a] [^\n] [a-c&&[^b]] [^K[^s]] []a] [a-] [^\S\n]
    ^ $ \A \z \Z \G \1 (?i) (?-i) (?m) (?s) {
""".split()
REPEATS = ["", "", "", "", "", *"? * + ?? *? +? ?+ *+ ++ {2} {2}? {1,2} {1,2}? {1,2}+ {,2} {2,} +*".split()]
GROUPS = ["(", "(?:", "(?:", "(?i:", "(?m:", "(?>", "(?=", "(?!", "(?<=", "(?<!"]


def random_pattern(rng, depth=2):
    """Return a pattern, which may not be valid."""

    def part():
        if depth and rng.random() < 0.3:
            return f"{rng.choice(GROUPS)}{random_pattern(rng, depth - 1)}){rng.choice(REPEATS)}"
        return rng.choice(ATOMS) + rng.choice(REPEATS)

    return "|".join("".join(part() for _ in range(rng.randint(1, 3))) for _ in range(rng.choice([1, 1, 2])))


def random_automatic(rng):
    """Return a pattern that has an automaton."""
    while True:
        pattern = Regex(random_pattern(rng), rng.choice(["tokenizers", "tiktoken"]))
        with suppress(UnsupportedError):
            if cutter_of(pattern):
                return pattern


def random_subject(rng, runs, longest_run=1):
    """Return runs of the characters that the patterns tell apart, and of some that take more bytes."""
    characters = rng.choices("aaabbkKsSſß1²A-. \n\n好𠮷", k=runs)
    return "".join(character * rng.choice([1, 1, 1, rng.randint(1, longest_run)]) for character in characters)
