"""Patterns against Oniguruma, inside tokenizers, and fancy-regex, inside tiktoken."""
# ruff: noqa: SIM905 (quotes and commas would bury the patterns)

import random
from itertools import product

import pytest
import tiktoken
import tokenizers
from support.pipelines import seeds
from support.regexes import random_pattern, random_subject

from piecework import LimitError, UnsupportedError
from piecework.patterns import backtracking, classes, matcher_of
from piecework.patterns.syntax import parse
from piecework.recipe import patterns
from piecework.recipe.patterns import Regex

pytestmark = pytest.mark.usefixtures("no_table_cache")

DIALECTS = ["tokenizers", "tiktoken"]
BYTES = {bytes([byte]): byte for byte in range(256)}
# All of the planes that have letters, and the ends of the others.
CODES = [
    *range(0xD800),
    *range(0xE000, 0x20100),
    *range(0x2A600, 0x33500, 5),
    *range(0xE0000, 0xE0200),
    0x10FFFF,
]
EVERYTHING = "".join(map(chr, CODES))


def oniguruma(source):
    """A function that marks the end of each match, and one that gives the matches that are not empty."""
    pattern = tokenizers.Regex(source)
    replace = tokenizers.normalizers.Replace(pattern, "§")
    split = tokenizers.pre_tokenizers.Split(pattern, "removed", invert=True)
    return lambda text: (replace.normalize_str(text), [span for _, span in split.pre_tokenize_str(text)])


def as_oniguruma(spans, text):
    bounds = [0, *(bound for span in spans for bound in span), len(text)]
    gaps = [text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
    return "§".join(gaps), [(start, end) for start, end in spans if start < end]


def fancy_matches(source, texts):
    """With every substring in the vocabulary, each match is one token."""
    pieces = {text[i:j].encode() for text in texts for j in range(len(text) + 1) for i in range(j + 1)}
    ranks = {piece: rank for rank, piece in enumerate(pieces | set(BYTES))}
    encoding = tiktoken.Encoding("test", pat_str=source, mergeable_ranks=ranks, special_tokens={})
    return [[encoding.decode([token]) for token in encoding.encode_ordinary(text)] for text in texts]


def assert_same_matches(source, dialect, texts):
    """The automaton, if there is one, and the `regex` package both find what the reference does."""
    pattern, texts = Regex(source, dialect), [*filter(None, texts)]
    found = [matcher_of(pattern).find_all(text) for text in texts]
    assert found == [backtracking.find_all(pattern)(text) for text in texts], (source, texts)
    if dialect == "tokenizers":
        reference = oniguruma(source)
        for text, spans in zip(texts, found, strict=True):
            assert as_oniguruma(spans, text) == reference(text), (source, text)
    else:
        for text, spans, expected in zip(texts, found, fancy_matches(source, texts), strict=True):
            assert [text[start:end] for start, end in spans] == expected, (source, text)


def assert_same_class(source, dialect):
    spans = matcher_of(Regex(f"(?:{source})++", dialect)).find_all(EVERYTHING)
    kept = "".join(EVERYTHING[start:end] for start, end in spans)
    if dialect == "tokenizers":
        split = tokenizers.pre_tokenizers.Split(tokenizers.Regex(f"(?:{source})+"), "removed", invert=True)
        expected = "".join(piece for piece, _ in split.pre_tokenize_str(EVERYTHING))
    else:
        encoding = tiktoken.Encoding("test", pat_str=source, mergeable_ranks=BYTES, special_tokens={})
        expected = encoding.decode(encoding.encode_ordinary(EVERYTHING))
    assert set(kept) ^ set(expected) == set()


CLASSES = r"""
    \w [\w] \d \s \p{L} \p{Cn} \p{Math_Symbol} \p{Han} \p{Latin} \p{Common} \p{Inherited} \p{Alphabetic}
    \p{Lowercase} \p{Uppercase} \p{Emoji} \p{Emoji_Presentation} \p{Ideographic} \p{Unified_Ideograph}
    [[:punct:][:blank:]] [[:alnum:]] [\p{Lo}\p{M}&&[^\p{Han}]] (?i:\p{Lu}) (?i:[^\P{Ll}]) (?i:[a-z\p{Nl}])
""".split()


@pytest.mark.parametrize(("source", "dialect"), list(product(CLASSES, DIALECTS)))
def test_classes_follow_unicode_16(source, dialect):
    assert_same_class(source, dialect)


TEXTS = [
    "We'LL don'T 'ſ  pay 1234567 €,\r\n\r\n  中文かな。x²\u200d ",
    "a\n\nbb\nKk\u212a İıIi\n",
    "HTTPServer  \t\n/ (a|b) …ß SS \U00010d50\ua7ce",
]
WELL_KNOWN = [
    *(patterns.GPT2, patterns.R50K, patterns.QWEN, patterns.CL100K, patterns.O200K, patterns.DEEPSEEK),
    r" ?[^(\s|[.,!?…。，、।۔،])]+",
    r"\d{1,3}(?=(?:\d{3})*\b)",
    r"(?=(\d{3})+(?!\d))",
    r"(.)\1+|\R",
    r"^\s*|\s*$",
    r"(?m)^.|.$",
    r"a(?i)b|k|i",
    r"\d{2}?\d|\x41|\x{4e2d}|\u6587",
]


@pytest.mark.parametrize(("source", "dialect"), list(product(WELL_KNOWN, DIALECTS)))
def test_well_known_patterns(source, dialect):
    assert_same_matches(source, dialect, TEXTS)


def accepted(source, dialect):
    try:
        parse(Regex(source, dialect))
        tokenizers.Regex(source) if dialect == "tokenizers" else fancy_matches(source, [""])
    except Exception as error:
        assert type(error) in (UnsupportedError, ValueError, Exception)
        return False
    return True


@pytest.mark.parametrize("dialect", DIALECTS)
def test_random_patterns(dialect):
    compared = 0
    for rng in map(random.Random, seeds(700)):
        if accepted(source := random_pattern(rng), dialect):
            assert_same_matches(source, dialect, [random_subject(rng, rng.randint(1, 9)) for _ in range(8)])
            compared += 1
    assert compared > 200


@pytest.mark.parametrize("dialect", DIALECTS)
def test_word_boundaries(dialect):
    for source in r"\b", r"\B", r"\b\w", r"\W\b":
        assert_same_matches(source, dialect, TEXTS)


@pytest.mark.parametrize(
    ("source", "dialect", "named"),
    [
        (r"\X", "tokenizers", r"escape \X"),
        (r"a\Kb", "tiktoken", r"escape \K"),
        (r"\xe4\xb8\xad", "tokenizers", r"escape \x"),
        (r"\p{Extended_Pictographic}", "tokenizers", "Extended_Pictographic"),
        (r"(?i)class", "tokenizers", "also matches 'ß'"),
        (r"(?i)[\p{L}]", "tokenizers", "case-insensitive class"),
        (r"(?x) a", "tokenizers", "flag (?x)"),
        (r"(?~ab)", "tokenizers", "group (?~"),
        (r"[a-z--b]", "tiktoken", "operator --"),
        (r"(a*)*", "tiktoken", "may be empty"),
        (r"a{3,1}", "tokenizers", "wrong order"),
        (r"(a", "tokenizers", "unfinished"),
        (r"a)", "tokenizers", "closes nothing"),
    ],
)
def test_syntax_without_an_exact_translation_is_refused_by_name(source, dialect, named):
    with pytest.raises(UnsupportedError) as raised:
        parse(Regex(source, dialect))
    assert named in str(raised.value)


@pytest.mark.parametrize(
    "source", ["(" * 999, "[" * 999, "((a{999}){999}){999}", r"\b" * 999, "a" + "{1}" * 999]
)
def test_huge_patterns_are_refused(source):
    with pytest.raises(LimitError):
        parse(Regex(source))


@pytest.mark.parametrize("source", [r"(a|aa)+\1b", r"(a|aa)+\1b|"])
def test_runaway_backtracking_is_stopped(source, monkeypatch):
    monkeypatch.setattr(backtracking, "_BASE_SECONDS", 0.05)
    with pytest.raises(LimitError, match="backtracks"):
        matcher_of(Regex(source)).find_all("a" * 80 + "cb")


def test_the_time_of_other_threads_does_not_count_against_a_pattern(monkeypatch):
    """This thread's clock stands still, so all that the package's own clock counts is others' work."""
    monkeypatch.setattr(backtracking, "_BASE_SECONDS", 1e-4)
    monkeypatch.setattr(backtracking, "_SECONDS_PER_CHARACTER", 0)
    monkeypatch.setattr(backtracking, "thread_time", lambda: 0)
    assert len(matcher_of(Regex(r"(.)\1")).find_all("aab" * 20_000)) == 20_000


def test_case_is_folded_alike_with_and_without_the_regex_package():
    for character in map(chr, range(128)):
        quick = classes.fold_case(classes.of(character))
        assert classes.union(quick, classes.of("中")) == classes.fold_case(classes.of(character + "中"))
    long = {letter for letter in map(chr, range(0x20000)) if len(letter.casefold()) > 1}
    assert classes.long_foldings().keys() == long
