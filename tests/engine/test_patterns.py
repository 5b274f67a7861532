"""The native split patterns against the regular expressions that they stand for."""

import random
from itertools import pairwise

import pytest
import tiktoken
import tokenizers
from support.engines import run_python
from support.pipelines import KERNEL_PATTERNS, random_text, seeds

from piecework.engine import Engine
from piecework.engine.steps import cutter_of
from piecework.recipe import Recipe, patterns
from piecework.recipe.models import WordLevel
from piecework.recipe.pre_tokenizers import Split
from piecework.recipe.record import Lazy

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
    """Runs of a few kinds of character, so that each border between kinds meets each place in a window."""
    for rng in map(random.Random, seeds(150)):
        kinds = rng.sample(KINDS[: rng.choice([ASCII_KINDS, None])], rng.randint(2, 8))
        lengths = rng.choices([1, 2, 3, 4, 9, 30, 63, 70], [60, 20, 9, 5, 3, 1, 1, 1], k=rng.randint(1, 150))
        yield "".join("".join(rng.choices(rng.choice(kinds), k=length)) for length in lengths)
        yield random_text(rng, 40)


def pre_tokenizer(source, dialect):
    split = Split(patterns.Regex(source, dialect))
    assert cutter_of(split) is not None
    return Engine(Recipe(WordLevel(Lazy.of({})), pre_tokenizers=(split,))).split


@pytest.mark.parametrize("source", KERNEL_PATTERNS, ids=["gpt2", "qwen", "llama3", "o200k", "deepseek"])
def test_cuts_equal_those_of_tokenizers(source):
    split = pre_tokenizer(source, "tokenizers")
    reference = tokenizers.pre_tokenizers.Split(tokenizers.Regex(source), "isolated")
    for text in mixed_texts():
        assert split(text) == reference.pre_tokenize_str(text), text


def test_o200k_where_case_contractions_and_slashes_meet():
    split = pre_tokenizer(patterns.O200K, "tokenizers")
    reference = tokenizers.pre_tokenizers.Split(tokenizers.Regex(patterns.O200K), "isolated")
    parts = [*"aAL中あéÉяЯǅʰ𐐀𐐨'/\n !，\u03011", "'s", "'S", "'Ll", "'lL", "'ſ"]
    for rng in map(random.Random, seeds(3000)):
        some = rng.sample(parts, rng.randint(2, 7))
        text = "".join(rng.choice(some) * rng.choice([1, 1, 1, 1, 2, 3, 20]) for _ in range(40))
        assert split(text) == reference.pre_tokenize_str(text), text


@pytest.mark.parametrize("name", ["R50K", "CL100K", "O200K", "QWEN"])
def test_cuts_equal_those_of_tiktoken(name):
    """tiktoken does not show its pieces, so each of ours is made a token, and so is each two together."""
    source = getattr(patterns, name)
    split = pre_tokenizer(source, "tiktoken")
    pieces = {text: [word.encode() for word, _ in split(text)] for text in mixed_texts()}
    tokens = {bytes([byte]) for byte in range(256)}
    for words in pieces.values():
        tokens.update(words, map(b"".join, pairwise(words)))
    ranks = {token: rank for rank, token in enumerate(sorted(tokens))}
    reference = tiktoken.Encoding(name, pat_str=source, mergeable_ranks=ranks, special_tokens={})
    for text, words in pieces.items():
        assert reference.decode_tokens_bytes(reference.encode_ordinary(text)) == words, text


def test_the_portable_kernels_pass_the_same_tests(request):
    kernels = run_python("-c", "from piecework import _native; print(_native.KERNELS)", PIECEWORK_SCALAR="1")
    assert kernels.strip() == "portable"
    files = request.path, request.path.with_name("test_sources.py")
    run_python(
        "-m", "pytest", "-q", "-p", "no:cacheprovider", *files, "-k", "not portable", PIECEWORK_SCALAR="1"
    )
