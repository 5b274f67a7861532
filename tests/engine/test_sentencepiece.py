"""The SentencePiece model against sentencepiece: trained models, and random ones that no trainer makes."""

import random

import pytest
from support.engines import IDS, SPANS, WORDS, assert_fast_equals_plain, plain_rows, rows_of
from support.sentencepiece_models import LIKE_LLAMA, original, trained
from support.texts import FRAGMENTS, HARD_TEXTS, PROSE

from piecework import LimitError
from piecework.engine import Engine
from piecework.files import TextFile
from piecework.formats.sentencepiece import BYTE_PIECES, ModelFile, write_model
from piecework.recipe import AddedEntry, Recipe
from piecework.recipe.models import BYTE, CONTROL, NORMAL, UNKNOWN, UNUSED, USER_DEFINED, SentencePiece
from piecework.recipe.record import Lazy

SYMBOLS = ("<abc>", "\t", "▁▁", "Ｗｉ", "ry", "e▁f")
OPTIONS = [
    {},
    {"byte_fallback": True, "split_digits": True, "user_defined_symbols": SYMBOLS},
    {"normalization_rule_name": "nmt_nfkc_cf", "add_dummy_prefix": False, "control_symbols": ("<mask>",)},
    {"normalization_rule_name": "nfkc", "treat_whitespace_as_suffix": True, "user_defined_symbols": SYMBOLS},
    {"normalization_rule_name": "identity", "split_by_whitespace": False, "unk_id": 5, "bos_id": -1},
    LIKE_LLAMA,
]


def recipe_of(data):
    return ModelFile(TextFile("m.model", data)).recipe


def mixed_texts(rng, fragments, count):
    return ["".join(rng.choices(fragments, k=rng.choice([1, 2, 3, 8, 40]))) for _ in range(count)]


def assert_like_sentencepiece(data, texts, rng):
    theirs, recipe = original(data), recipe_of(data).replace(added_tokens=())
    engine = Engine(recipe)
    expected = theirs.encode(texts, num_threads=1)
    for text, row, ids in zip(texts, rows_of(engine.encoder(True), texts, IDS), expected, strict=True):
        assert [token[0] for token in row] == ids, text
    assert_fast_equals_plain(recipe, texts)

    shown = [i for i in range(len(theirs)) if not theirs.is_control(i) and not theirs.is_unknown(i)]
    often = [i for i in shown if theirs.id_to_piece(i) in ("▁", "▁▁", "<0x20>", "<0xE4>", "<0xB8>", "<0xAD>")]
    rows = [[i for i in ids[:100] if i != theirs.unk_id()] for ids in expected[:60]]
    rows += [[rng.choice(rng.choice([shown, often or shown])) for _ in range(n % 7)] for n in range(100)]
    for ids in rows:
        text, stream = theirs.decode(ids), engine.decoder.stream()
        assert engine.decoder.decode(ids) == engine.decoder.decode(ids, plainly=True) == text, ids
        assert "".join(map(stream.push, ids)) + stream.flush() == text, ids


@pytest.mark.parametrize("options", OPTIONS, ids=range(len(OPTIONS)))
@pytest.mark.parametrize("model_type", ["unigram", "bpe", "char"])
def test_a_trained_model_gives_sentencepieces_ids_and_text(model_type, options):
    rng = random.Random(0)
    fragments = [*SYMBOLS, *[" "] * 20, *(fragment for group in FRAGMENTS.values() for fragment in group)]
    texts = [*HARD_TEXTS, *mixed_texts(rng, fragments, 300), " ".join(PROSE * 100)]
    assert_like_sentencepiece(trained(**{**options, "model_type": model_type}), texts, rng)


def test_a_makers_own_rules_normalise_and_denormalise(tmp_path):
    rules = {"ab": "x y", "abc": " ", "e f": "", "o": "  o ", " t": "▁", "é": "", "渡轮天": "a"}
    lines = ["\t".join(" ".join(f"{ord(c):X}" for c in side) for side in rule) for rule in rules.items()]
    (tmp_path / "rules.tsv").write_text("\n".join(lines))
    rng, path = random.Random(1), str(tmp_path / "rules.tsv")
    texts = mixed_texts(rng, [*rules, *"abcef t渡轮▁", "  "], 500)
    for extra in (True, False):
        data = trained(
            normalization_rule_tsv=path, denormalization_rule_tsv=path, remove_extra_whitespaces=extra
        )
        assert_like_sentencepiece(data, texts, rng)


def random_model(rng, algorithm):
    """Scores tie, pieces hold characters that are none, and some are unused."""
    alphabet = "aab▁▁ 天é"
    texts = {"".join(rng.choices(alphabet, k=rng.choice([1, 1, 2, 2, 2, 3, 3, 4, 5]))) for _ in range(70)}
    scale = rng.choice([1, 1, 0.1, 300])
    scores = [-0.0, 0.0, *(-scale * rng.uniform(1, 9) for _ in range(rng.choice([1, 4, 200])))]
    kinds = [NORMAL] * 30 + rng.choice([[], [UNUSED] * 5, [USER_DEFINED, CONTROL, UNUSED]])
    pieces = [
        ("<unk>", 0.0, UNKNOWN),
        *((text, rng.choice(scores), rng.choice(kinds)) for text in sorted(texts)),
    ]
    byte_fallback = rng.random() < 0.5
    pieces += [(text, 0.0, BYTE) for text in sorted(BYTE_PIECES) if byte_fallback]
    return SentencePiece(
        Lazy.of(pieces),
        algorithm,
        unk_id=0,
        byte_fallback=byte_fallback,
        dummy_space=rng.choice(["prefix", "prefix", "suffix", "none"]),
        remove_extra_whitespaces=rng.random() < 0.5,
        escape_whitespaces=rng.random() < 0.8,
    )


@pytest.mark.parametrize("algorithm", ["unigram", "bpe"])
def test_a_random_model_gives_sentencepieces_ids_and_text(algorithm):
    for seed in range(20):
        rng = random.Random(seed)
        data = write_model(random_model(rng, algorithm), None, {})
        fragments = [*"aaab   ▁天天é?", "🌊"]
        texts = [*mixed_texts(rng, fragments, 60), "".join(rng.choices(fragments, k=3000)), "a" * 300]
        assert_like_sentencepiece(data, texts, rng)


def test_rounding_decides_a_near_tie_by_the_text_before_it():
    scores = {"▁": -9.1, "a": -3.3, "b": -4.4, "ab": -7.701, "c": -11.7}
    pieces = [("<unk>", 0.0, UNKNOWN), *((text, score, NORMAL) for text, score in scores.items())]
    data = write_model(SentencePiece(Lazy.of(pieces), "unigram", unk_id=0), None, {})
    text = " ".join(random.Random(0).choices(["ab", "c", "cc"], k=30_000))
    ids = Engine(recipe_of(data)).encoder(True).encode(text)
    assert ids == original(data).encode(text)
    assert {2, 4} <= set(ids)


@pytest.mark.parametrize("dummy_space", ["prefix", "opening", "none"])
@pytest.mark.parametrize(("trims", "token"), [(False, "the"), (False, "the!"), (True, "the!")])
def test_slices_of_a_long_text_join_to_the_whole(dummy_space, trims, token):
    recipe = recipe_of(trained(**LIKE_LLAMA))
    model = recipe.model.replace(dummy_space=dummy_space, remove_extra_whitespaces=trims)
    recipe = recipe.replace(model=model, added_tokens=(AddedEntry(token, 900, lstrip=True),))
    encoder = Engine(recipe).encoder(False)
    for seed in range(20):
        texts = [" ".join(random.Random(seed).choices([token, "ferry", "is", " x"], k=200))]
        (whole,) = rows_of(encoder, texts, SPANS)
        (start,), (end,) = (rows_of(encoder, texts, SPANS, enough=60, from_end=end) for end in (False, True))
        assert (start, end) == (whole[: len(start)], whole[-len(end) :])
        assert (len(start) < len(whole)) == (token == "the!")
    texts = [texts[0] * 200]
    assert rows_of(encoder, texts, WORDS, threads=3) == plain_rows(recipe, texts)


def test_offsets_point_into_the_text_as_given():
    encoder = Engine(recipe_of(trained(model_type="char"))).encoder(True)
    text = "  ａ  ﬂ🌊🌊b \n"
    (row,) = rows_of(encoder, [text], SPANS)
    assert [text[start:end] for _, start, end in row] == ["ａ", "ａ", " ", "ﬂ", "ﬂ", "🌊🌊", "b"]


def test_a_piece_past_the_limit_is_refused():
    model = SentencePiece(Lazy.of([("<unk>", 0.0, UNKNOWN), ("a" * 8000, 0.0, NORMAL)]), "bpe", unk_id=0)
    with pytest.raises(LimitError, match="too long"):
        Engine(Recipe(model)).encoder(True)
