"""The automata of split patterns: their cuts against the references', and what is claimed of them."""

import random
from itertools import accumulate, pairwise

import pytest
import tiktoken
import tokenizers
from support import models
from support.engines import SPELLINGS, run_python
from support.pipelines import CLIP, MODEL_PATTERNS, random_text, seeds
from support.regexes import random_automatic, random_subject

from piecework import _native
from piecework.patterns import backtracking, cutter_of, facts_of, matcher_of
from piecework.recipe import patterns
from piecework.recipe.patterns import Regex

pytestmark = pytest.mark.usefixtures("no_table_cache")

KINDS = [
    *("abstdm", "AZSTLRVE", "0123", " ", " ", "\n", "\r\n", " \t\n\x0b\x0c", "'", ".,/-_@[`{\x1c\0\x7f"),
    ["'s", "'S", "'ll", "'lL", "'re", "'Ve", "'d", "'ſ", "'l", "'\x13", "'\x0c\x0c"],
    *(
        "中文あ한",
        "éяÉЯǅʰ",
        "\u0301\u093f\u20dd",
        "，。“€×",
        "😀𠮷𝟙𝐀",
        "４²٣Ⅳ〇",
        "\xa0\x85\u3000\u2028\u1680",
    ),
    "\u4dc0\u4dff\u9fff\ua000\ua490\ud7a4\ud7ff\u30fb\u3099\u200b\u180e\U0010ffff",
]
ASCII_KINDS = 10


def mixed_texts():
    """Runs of a few kinds of character, so that each border between kinds meets each place in a block."""
    for rng in map(random.Random, seeds(150)):
        kinds = rng.sample(KINDS[: rng.choice([ASCII_KINDS, None])], rng.randint(2, 8))
        lengths = rng.choices([1, 2, 3, 4, 9, 30, 63, 70], [60, 20, 9, 5, 3, 1, 1, 1], k=rng.randint(1, 150))
        yield "".join("".join(rng.choices(rng.choice(kinds), k=length)) for length in lengths)
        yield random_text(rng, 40)


def words_by(*cutters):
    """Return a function that lets each cutter cut the words of the one before."""
    stage = _native.ShowingWords()
    for cutter in reversed(cutters):
        stage = _native.Cutting([cutter], [], stage)
    encoder = _native.Encoder(stage, stage, _native.Restarts())
    return lambda text: [*encoder.encode_rows(_native.Texts([text]), SPELLINGS).spellings.values()]


def reference_words(*sources):
    splits = [tokenizers.pre_tokenizers.Split(tokenizers.Regex(source), "isolated") for source in sources]
    reference = tokenizers.pre_tokenizers.Sequence(splits)
    return lambda text: [word for word, _ in reference.pre_tokenize_str(text)]


_DOUBLINGS = "|".join(rf"\s{{{2**power}}}(?!\S)" for power in range(6, 1, -1))
CHAINS = {
    **{
        name: [source]
        for name, source in zip(["gpt2", "qwen", "llama3", "o200k"], MODEL_PATTERNS, strict=False)
    },
    "deepseek": [patterns.DEEPSEEK_DIGITS, patterns.DEEPSEEK_CJK, patterns.DEEPSEEK],
    "kimi": [r"\p{Han}+|" + patterns.O200K.replace(r"\p{M}]", r"\p{M}&&[^\p{Han}]]")],
    "clip": [CLIP],
    "falcon": [r"[\p{P}\$\+<=>\^~\|`]+", patterns.GPT2, "[0-9][0-9][0-9]"],
    "lines-first": [r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", r"\s+$", r"\p{N}"],
    "digits-from-the-right": [r"\d{1,3}(?=(?:\d{3})*\b)", patterns.O200K],
    "empty-matches": [r"\p{N}+", r"(?=(\d{3})+(?!\d))"],
    "spaces-by-doublings": [patterns.LLAMA3.replace(r"\s+(?!\S)|\s+", _DOUBLINGS + r"|\s{1,2}(?!\S)|\s")],
    "phrases": [r"[^\r\n\p{L}\p{N}]?(?:\p{L}\p{M}*(?: \p{L}\p{M}*)*)+|\p{N}|\s+(?!\S)|\s+"],
}


@pytest.mark.parametrize("name", CHAINS)
def test_cuts_equal_those_of_tokenizers(name):
    split, reference = words_by(cutter_of(*map(Regex, CHAINS[name]))), reference_words(*CHAINS[name])
    for text in mixed_texts():
        assert split(text) == reference(text), text


def test_o200k_where_case_contractions_and_slashes_meet():
    split, reference = words_by(cutter_of(Regex(patterns.O200K))), reference_words(patterns.O200K)
    parts = [*"aAL中あéÉяЯǅʰ𐐀𐐨'/\n !，\u03011", "'s", "'S", "'Ll", "'lL", "'ſ"]
    for rng in map(random.Random, seeds(500)):
        some = rng.sample(parts, rng.randint(2, 7))
        text = "".join(rng.choice(some) * rng.choice([1, 1, 1, 1, 2, 3, 20]) for _ in range(40))
        assert split(text) == reference(text), text


@pytest.mark.parametrize("name", ["R50K", "CL100K", "O200K", "QWEN"])
def test_cuts_equal_those_of_tiktoken(name):
    """tiktoken does not show its pieces, so each of ours is made a token, and so is each two together."""
    source = getattr(patterns, name)
    split = words_by(cutter_of(Regex(source, "tiktoken")))
    pieces = {text: [word.encode() for word in split(text)] for text in mixed_texts()}
    tokens = {bytes([byte]) for byte in range(256)}
    for words in pieces.values():
        tokens.update(words, map(b"".join, pairwise(words)))
    ranks = {token: rank for rank, token in enumerate(sorted(tokens))}
    reference = tiktoken.Encoding(name, pat_str=source, mergeable_ranks=ranks, special_tokens={})
    for text, words in pieces.items():
        assert reference.decode_tokens_bytes(reference.encode_ordinary(text)) == words, text


def test_random_patterns_on_texts_of_many_lanes_and_chunks():
    for rng in map(random.Random, seeds(100)):
        pattern = random_automatic(rng)
        for text in random_subject(rng, 60, 9), random_subject(rng, 1100, 9):
            assert matcher_of(pattern).find_all(text) == backtracking.find_all(pattern)(text), pattern


@pytest.mark.parametrize("source", [r"é{1,3}(?=(?:é{3})*$)", r"(?:éé)+!|é", r"é{7}", r"é{200}", r"!é*!|é"])
def test_matches_that_depend_on_what_lies_chunks_away(source):
    """No lane's guess is put right early here, and no character near a chunk's end settles the state.

    With 200 states, an automaton is too large to take two characters a step.
    """
    for length in 1023, 1024, 1025, 3070, 3071, 3072:
        for text in "é" * length, "!" + "é" * length + "!":
            assert words_by(cutter_of(Regex(source)))(text) == reference_words(source)(text), length


def test_a_chain_cuts_as_its_patterns_do_in_turn():
    for rng in map(random.Random, seeds(100)):
        chain = [random_automatic(rng) for _ in range(rng.choice([2, 2, 3]))]
        together, in_turn = words_by(cutter_of(*chain)), words_by(*map(cutter_of, chain))
        for text in (random_subject(rng, runs, 5) for runs in (1, 3, 9, 30, 300)):
            assert together(text) == in_turn(text), (chain, text)


def test_what_is_claimed_of_random_patterns_holds():
    claims = set()
    for rng in map(random.Random, seeds(300)):
        pattern = random_automatic(rng)
        facts = facts_of(pattern)

        def matches(text, start=0, pattern=pattern):
            return [(start + a, start + b) for a, b in matcher_of(pattern).find_all(text) if a < b]

        places = [("aAkя好", " ")] * ("space" in facts.restarts_at) + [("好", "，。,")] * (
            "stop" in facts.restarts_at
        )
        places += [("a1²-. \n", " ")] * facts.restarts_at_any_space
        for lefts, rights in places * 10:
            left = random_subject(rng, rng.randrange(4)) + rng.choice(lefts)
            right = rng.choice(rights) + random_subject(rng, rng.randrange(4))
            whole = matches(left + right)
            assert whole == matches(left) + matches(right, len(left)), (pattern, left, right)
            assert not facts.covers_all_text or sum(b - a for a, b in whole) == len(left + right), pattern
            if lefts[-1] == "好" and ("space" if rights == " " else "stop") in facts.cuts_at:
                assert len(left) in accumulate(map(len, words_by(cutter_of(pattern))(left + right))), pattern
        claims.add((facts.restarts_at, facts.cuts_at))
    assert len(claims) > 5


@pytest.mark.parametrize(
    "source", [patterns.QWEN, f"(?:{patterns.O200K})", r" ?\p{Lu}?\p{Ll}+|\p{Han}+|\s+|."]
)
def test_what_a_pattern_allows_follows_from_its_structure(source):
    facts = facts_of(Regex(source))
    assert facts.covers_all_text and facts.cuts_at == ("space", "stop")


@pytest.mark.parametrize("source", [r"(a|aa)+b", r"a*b", r"a(?=a*b)", r"(?>a+)b"])
def test_time_is_linear_where_backtracking_never_ends(source):
    assert matcher_of(Regex(source)).find_all("a" * 3_000_000) == []


@pytest.mark.parametrize("source", [r"(.)\1", r"(?<=ab)a", r"[ab]{24}a", "a{5000}b"])
def test_a_pattern_without_an_automaton_still_runs(source):
    text = "aababbba" * 9 + "a" * 5000 + "b"
    assert cutter_of(Regex(source)) is None
    bounds = {0, len(text)}.union(*matcher_of(Regex(source)).find_all(text))
    assert [text[a:b] for a, b in pairwise(sorted(bounds))] == reference_words(source)(text)


def test_a_warm_load_imports_no_compiler(tmp_path):
    script = """
import sys, piecework
piecework.load(sys.argv[1]).encode("a")
print(sorted({"regex", "piecework.patterns.syntax"} & set(sys.modules)))
"""
    cold, warm = (
        run_python("-c", script, models.folder("gpt2"), PIECEWORK_CACHE=str(tmp_path)) for _ in "12"
    )
    assert "syntax" in cold and warm.strip() == "[]"


def test_the_portable_kernels_pass_the_same_tests(request):
    kernels = run_python("-c", "from piecework import _native; print(_native.KERNELS)", PIECEWORK_SCALAR="1")
    assert kernels.strip() == "portable"
    files = request.path, request.path.with_name("test_sources.py")
    chosen = "deepseek or kimi or chunks_away or test_sources"
    run_python("-m", "pytest", "-q", "-p", "no:cacheprovider", *files, "-k", chosen, PIECEWORK_SCALAR="1")
