"""Each model against its page in reference/, on short words and on words long enough for windows."""

import random

import pytest
from reference import byte_bpe, end_of_word_bpe, unigram, word_piece
from support.engines import assert_fast_equals_plain
from support.pipelines import recipe_of, reference_of, seeds

from piecework import Tokenizer
from piecework.engine import Engine
from piecework.recipe import Recipe
from piecework.recipe.models import FairseqBpe, RankedBpe, Unigram, WordPiece
from piecework.recipe.record import Lazy

pytestmark = pytest.mark.usefixtures("no_table_cache")

BYTES = [bytes([byte]) for byte in range(256)]
ALPHABETS = [
    "ab",
    "abc",
    "a",
    "aé",
    "一丁",
    "一丁七亀怀a",
    "あぃア。",
    "กขิ่",
    "कि्ष",
    "😀一é",
    "\u0800\uffff\u07ff—",
]


def words_of(rng, alphabet):
    """Random words and repeating ones, with lengths on both sides of where windows start."""
    for length in (1, 2, 3, 5, 9, 21, 61, 62, 63, 64, 130, 300):
        yield "".join(rng.choices(alphabet, k=length))
        unit = "".join(rng.choices(alphabet, k=rng.randint(1, 4)))
        yield (unit * length)[:length] + rng.choice(["", *alphabet])


def merges_of(rng, words):
    """Join neighbours in lists of symbols. Then spoil the order: a merge may outrank those that it needs."""
    merges = {}
    for word in rng.choices(words, k=rng.choice([10, 60, 250])):
        if len(word) > 1:
            at = rng.randrange(len(word) - 1)
            merges[word[at], word[at + 1]] = None
            word[at : at + 2] = [word[at] + word[at + 1]]
    merges = list(merges)
    return rng.choice([merges, merges[::-1], rng.sample(merges, len(merges))])


def numbered(tokens):
    return {token: id_ for id_, token in enumerate(dict.fromkeys(tokens))}


def ranked(tokens):
    ranks = numbered([*BYTES, *tokens])
    return ranks, Recipe(RankedBpe(Lazy.of(ranks)), conventions="tiktoken")


def test_the_reference_pages_give_their_examples():
    assert byte_bpe.encode(b"aaab", {b"a": 0, b"b": 1, b"aa": 2, b"ab": 3}) == [2, 3]
    assert end_of_word_bpe.tokenize("lower", [("l", "o"), ("e", "r</w>")]) == ["lo@@", "w@@", "er"]
    assert end_of_word_bpe.tokenize("ababx", [("ab", "a"), ("a", "b")]) == ["ab@@", "ab@@", "x"]
    assert word_piece.tokenize("ferries", {"fer", "ferri", "##es"}) == ["ferri", "##es"]
    assert unigram.tokenize("abxy", {"a": -2, "b": -2, "ab": -3}) == ["ab", "xy"]


@pytest.mark.parametrize("seed", seeds(33))
def test_byte_bpe_with_merges_in_any_order(seed):
    rng = random.Random(seed)
    words = [word[:130] for word in words_of(rng, ALPHABETS[seed % len(ALPHABETS)])]
    merges = merges_of(rng, [[BYTES[byte] for byte in word.encode()] for word in words[:16]])
    unreachable = [word.encode() for word in words[6:10] if seed % 4 == 0]
    ranks, recipe = ranked([*(left + right for left, right in merges), *unreachable])
    encoder = Engine(recipe).encoder(False)
    for word in words:
        assert encoder.encode(word) == byte_bpe.encode(word.encode(), ranks), word
    assert_fast_equals_plain(recipe, words)


@pytest.mark.parametrize("seed", seeds(33))
def test_listed_merges_in_any_order(seed):
    rng = random.Random(seed)
    alphabet = ALPHABETS[seed % len(ALPHABETS)]
    words = [*words_of(rng, alphabet), "".join(rng.choices(alphabet, k=3000))]
    merges = merges_of(rng, [list(word) for word in words[:20]])
    vocab = numbered(["<unk>", *alphabet, *map("".join, merges)])
    model = {"type": "BPE", "vocab": vocab, "merges": merges + merges[:3], "unk_token": "<unk>"}
    reference, encoder = reference_of({"model": model}), Engine(recipe_of({"model": model})).encoder(False)
    for word in words:
        assert encoder.encode(word) == reference.encode(word).ids, word


@pytest.mark.parametrize("seed", seeds(33))
def test_end_of_word_bpe_merges_in_rounds(seed):
    rng = random.Random(seed)
    words = [*words_of(rng, ALPHABETS[seed % len(ALPHABETS)]), "a</w>b</w>"]
    merges = merges_of(rng, [[*word[:-1], word[-1] + "</w>"] for word in words])
    expected = [end_of_word_bpe.tokenize(word, merges) for word in words]
    vocab = numbered(["<unk>", *(token for tokens in expected[::2] for token in tokens)])
    model = FairseqBpe(Lazy.of(vocab), Lazy.of(merges), "<unk>")
    tokenizer = Tokenizer(Recipe(model, conventions="python"))
    for word, tokens in zip(words, expected, strict=True):
        assert tokenizer.tokenize(word) == tokens
        assert tokenizer.encode(word) == [vocab.get(token, 0) for token in tokens]


@pytest.mark.parametrize("length", [90, 91, 400, 401])
def test_the_last_letter_of_a_long_word_can_decide_its_first_token(length):
    letters = [chr(0x100 + number) for number in range(length)]
    merges = [(letters[at - 1], letters[at]) for at in reversed(range(1, length))]
    vocab = numbered([*letters, *map("".join, merges)])
    tokenizer = Tokenizer(recipe_of({"model": {"type": "BPE", "vocab": vocab, "merges": merges}}))
    lengths = [len(token) for token in tokenizer.tokenize("".join(letters))]
    assert lengths == [1] * (length % 2) + [2] * (length // 2)


def test_tokens_may_be_longer_than_a_window():
    ranks, recipe = ranked([b"a" * 2**power for power in range(1, 10)])
    encoder = Engine(recipe).encoder(False)
    for word in ("a" * 511, "a" * 513, "b" + "a" * 600 + "b" * 70 + "a" * 100):
        assert encoder.encode(word) == byte_bpe.encode(word.encode(), ranks)


def pieces_of(rng, alphabet):
    return ["".join(rng.choices(alphabet, k=rng.choice([1, 1, 2, 3, 5]))) for _ in range(30)]


@pytest.mark.parametrize("seed", seeds(22))
def test_word_piece(seed):
    rng, alphabet = random.Random(seed), ALPHABETS[seed % len(ALPHABETS)]
    vocab = numbered(["[UNK]", *pieces_of(rng, alphabet), *("##" + p for p in pieces_of(rng, alphabet))])
    tokenizer = Tokenizer(Recipe(WordPiece(Lazy.of(vocab))))
    for word in [*words_of(rng, alphabet), alphabet[-1] * 100, alphabet[-1] * 101]:
        assert tokenizer.tokenize(word) == word_piece.tokenize(word, vocab)


@pytest.mark.parametrize("seed", seeds(22))
def test_unigram(seed):
    rng, alphabet = random.Random(seed), ALPHABETS[seed % len(ALPHABETS)]
    scores = {piece: -rng.randint(1, 30) / 10 for piece in ["<unk>", *pieces_of(rng, alphabet)]}
    tokenizer = Tokenizer(Recipe(Unigram(Lazy.of(list(scores.items())), unk_id=0)))
    for word in [*words_of(rng, alphabet), *words_of(rng, alphabet + "?")]:
        assert tokenizer.tokenize(word) == unigram.tokenize(word, scores)
