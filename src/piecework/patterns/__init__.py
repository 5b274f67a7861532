"""Choose how a pattern runs: on a native kernel, on a native matcher, or on the `regex` package."""

import functools
from collections.abc import Callable
from typing import Literal

from piecework import _native
from piecework.recipe import patterns
from piecework.recipe.patterns import Pattern, Regex
from piecework.recipe.record import Record
from piecework.unicode import char_set, characters


class Program(Record):
    """How a pattern runs, and what is known of its matches.

    `cutter`, if there is one, cuts at both ends of every match, and is much faster than `matcher`. At the
    places where a long text may be sliced, a match always "ends", or no match "crosses" or "touches" them.
    """

    matcher: Callable[[], _native.Matcher]
    cutter: _native.Cutter | None = None
    covers_all_text: bool = False
    at_restarts: Literal["ends", "never_crosses", "never_touches", "unknown"] = "unknown"


_KERNELS = {
    patterns.GPT2: _native.Pattern.GPT2,
    patterns.QWEN: _native.Pattern.QWEN,
    patterns.LLAMA3: _native.Pattern.LLAMA3,
    patterns.O200K: _native.Pattern.O200K,
    patterns.DEEPSEEK: _native.Pattern.DEEPSEEK,
}
# `$` and `{1,3}+` mean something else to Oniguruma.
_TIKTOKEN_KERNELS = {**_KERNELS, patterns.R50K: _native.Pattern.GPT2, patterns.CL100K: _native.Pattern.CL100K}


@functools.lru_cache(maxsize=256)
def program_of(pattern: Pattern) -> Program:
    """Return the program for a literal or a regular expression."""
    if isinstance(pattern, str):
        return Program(lambda: _native.LiteralMatcher(pattern)) if pattern else program_of(Regex(""))
    match pattern.source:
        case " {2,}":
            return Program(lambda: _native.RunMatcher(characters(" "), least=2), at_restarts="never_touches")
        case r"\s+":
            return Program(lambda: _native.RunMatcher(char_set("tiktoken.whitespace")))
        case patterns.DEEPSEEK_DIGITS:
            digits = char_set("tiktoken.number")
            return Program(lambda: _native.RunMatcher(digits, most=3), at_restarts="never_crosses")
        case patterns.DEEPSEEK_CJK:
            cjk = _native.CharSet("3040-30FF 4E00-9FA5")
            return Program(lambda: _native.RunMatcher(cjk), at_restarts="never_crosses")

    def backtracking() -> _native.Matcher:
        from piecework.patterns.backtracking import find_all

        return _native.PythonMatcher(find_all(pattern))

    kernel = (_TIKTOKEN_KERNELS if pattern.dialect == "tiktoken" else _KERNELS).get(pattern.source)
    if kernel is None:
        return Program(backtracking)
    return Program(backtracking, _cutter(kernel), kernel != _native.Pattern.DEEPSEEK, "ends")


def _cutter(kernel: _native.Pattern) -> _native.Cutter:
    symbols = "Pc Pd Pe Pf Pi Po Ps Sc Sk Sm So" if kernel == _native.Pattern.DEEPSEEK else ""
    groups = "Lu Lt", "Ll", "Lm Lo", "Mc Me Mn", "Nd Nl No", symbols
    classes = [char_set(*(f"category.{name}" for name in group.split())) for group in groups]
    return _native.PatternCutter(kernel, [*classes, char_set("tiktoken.whitespace")])
