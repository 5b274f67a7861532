"""Cutting words at seams, starting from whole characters, and leaving out dead merges."""

import random
from base64 import b64decode

import pytest
import tiktoken
import tokenizers
from support import models, pipelines
from support.engines import assert_fast_equals_plain
from support.pipelines import BYTE_TOKENS, byte_level, part, seeds

from piecework.engine import Engine
from piecework.formats.tiktoken import recipe_of
from piecework.recipe import patterns
from piecework.recipe.models import RankedBpe
from piecework.recipe.record import Lazy
from piecework.tokenizer.state import state_of

SCRIPTS = {
    "chinese": (0x4E00, 0x9FFF),
    "japanese": (0x3041, 0x30FF),
    "korean": (0xAC00, 0xD7A3),
    "thai": (0xE01, 0xE5B),
    "hindi": (0x900, 0x97F),
}


@pytest.fixture(scope="module")
def ranks():
    lines = (models.folder("yue2") / "qwen.tiktoken").read_bytes().splitlines()
    return {b64decode(token): int(rank) for token, rank in map(bytes.split, lines)}


@pytest.fixture(scope="module")
def qwen(ranks):
    return tiktoken.Encoding("qwen", pat_str=patterns.QWEN, mergeable_ranks=ranks, special_tokens={})


@pytest.fixture(scope="module", params=SCRIPTS)
def texts(request, ranks):
    """The script's own tokens side by side, so that merges compete, and characters that fall to bytes."""
    first, last = map(chr, SCRIPTS[request.param])
    tokens = [token.decode(errors="ignore") for token in ranks]
    tokens = [token for token in tokens if first <= token[-1:] <= last]
    others = [*map(chr, range(ord(first), ord(last) + 1))]
    texts = []
    for rng in map(random.Random, seeds(60)):
        kinds = rng.choices([tokens, others, "aé ，。“𠮷😀\n"], [12, 3, 1], k=rng.choice([3, 30, 200]))
        texts.append("".join(map(rng.choice, kinds)))
    return texts


def test_qwen_ranks(yue2, qwen, texts):
    for text in texts:
        assert yue2.encoding.encode_ordinary(text) == qwen.encode_ordinary(text), text
    assert_fast_equals_plain(state_of(yue2).recipe, texts)


@pytest.mark.usefixtures("no_table_cache")
@pytest.mark.parametrize("seed", seeds(40))
def test_a_token_that_merging_never_makes_stands_only_for_a_whole_word(seed):
    rng = random.Random(seed)
    letters = rng.sample("渡轮七点开船のกaé𠮷", 6)

    def word(most):
        return "".join(rng.choices(letters, k=rng.randint(1, most)))

    whole_words = [word(4) for _ in range(3)]
    tokens = [bytes([byte]) for byte in range(256)]
    tokens += [letter.encode()[:end] for letter in letters[:4] for end in (2, 3, 4)]
    tokens += [text.encode() for text in (word(2), word(2), *whole_words)]
    ranks = {token: rank for rank, token in enumerate(dict.fromkeys(tokens))}
    reference = tiktoken.Encoding("small", pat_str=patterns.QWEN, mergeable_ranks=ranks, special_tokens={})
    encoder = Engine(recipe_of(RankedBpe(Lazy.of(ranks)), patterns.QWEN, ())).encoder(False)
    for _ in range(100):
        text = "".join(rng.choices([*whole_words, word(2), "1", "1"], k=6))
        assert encoder.encode(text) == reference.encode_ordinary(text), text


@pytest.mark.usefixtures("no_table_cache")
@pytest.mark.parametrize("seed", seeds(30))
def test_merges_that_list_every_split_of_each_token(seed):
    """In order of their results, as converters write them, or in any order, and some twice."""
    rng = random.Random(seed)
    made = sorted({"".join(rng.choices("abc", k=rng.randint(2, 5))) for _ in range(60)})
    rng.shuffle(made)
    tokens = [*sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet()), *BYTE_TOKENS, *made]
    splits = [(token[:at], token[at:]) for token in made for at in range(1, len(token))]
    merges = [pair for pair in splits if set(pair) <= set(tokens)]
    if seed % 3 == 0:
        merges = rng.choices(merges, k=2 * len(merges))
    vocab = {token: id_ for id_, token in enumerate(tokens)}
    model = part("BPE", vocab=vocab, merges=merges, byte_fallback=True)
    document = {"model": model, "added_tokens": [], "pre_tokenizer": byte_level() if seed % 2 else None}
    encoder, reference = (
        Engine(pipelines.recipe_of(document)).encoder(False),
        pipelines.reference_of(document),
    )
    for _ in range(100):
        text = "".join(rng.choices("abc", k=rng.choice([3, 8, 30, 100])))
        assert encoder.encode(text) == reference.encode(text).ids, text


@pytest.fixture(scope="module", params=["gpt2", "whisper"])
def pair(request, tokenizer_of):
    file = models.folder(request.param) / "tokenizer.json"
    return tokenizer_of(request.param), tokenizers.Tokenizer.from_file(str(file))


def test_vocabularies_whose_tokens_split_characters(pair, texts):
    tokenizer, reference = pair
    for text in texts:
        expected = reference.encode(text, add_special_tokens=False).ids
        assert tokenizer.encode(text, add_special_tokens=False) == expected, text
    assert_fast_equals_plain(state_of(tokenizer).recipe, texts)
