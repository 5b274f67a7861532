"""tokenizer.json, against what tokenizers makes of the same files."""

import json

import pytest
import tokenizers
from hypothesis import given, strategies as st
from support import models
from support.texts import HARD_TEXTS
from tokenizers import Regex, decoders, normalizers, pre_tokenizers, processors

import piecework
from piecework.formats.tokenizer_json import read_recipe, write_recipe
from piecework.formats.tokenizer_json.scores import read_score, write_score
from piecework.recipe import AddedEntry
from piecework.recipe.models import Bpe, Unigram, WordLevel, WordPiece
from piecework.recipe.pre_tokenizers import Jieba, Metaspace

VOCAB = {"u": 0, "a": 1, "b": 2, "ab": 3, "C": 4, "S": 5}
FLAGS = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
TEMPLATE = processors.TemplateProcessing("C $A:2 S", "C $A:2 S $B:3 S:1", [("C", 4), ("S", 5)])
COMPONENTS = {
    "normalizer": [
        normalizers.BertNormalizer(False, True, True, False),
        *(getattr(normalizers, name)() for name in ("NFC", "NFD", "NFKC", "NFKD", "Nmt", "Lowercase")),
        *(normalizers.StripAccents(), normalizers.Strip(False, True), normalizers.ByteLevel()),
        *(normalizers.Replace("a", "b"), normalizers.Replace(Regex(" +"), ""), normalizers.Prepend("▁")),
        normalizers.Sequence([normalizers.NFD(), normalizers.Lowercase()]),
    ],
    "pre_tokenizer": [
        *(pre_tokenizers.BertPreTokenizer(), pre_tokenizers.Whitespace(), pre_tokenizers.WhitespaceSplit()),
        *(pre_tokenizers.ByteLevel(False, use_regex=False), pre_tokenizers.Metaspace("_", "first", False)),
        *(pre_tokenizers.Digits(True), pre_tokenizers.FixedLength(3), pre_tokenizers.UnicodeScripts()),
        *(
            pre_tokenizers.Punctuation("merged_with_next"),
            pre_tokenizers.Split(Regex("a+"), "contiguous", True),
        ),
        pre_tokenizers.Sequence([pre_tokenizers.Digits(), pre_tokenizers.Split("-", "merged_with_previous")]),
    ],
    "post_processor": [
        *(
            TEMPLATE,
            processors.ByteLevel(trim_offsets=True),
            processors.RobertaProcessing(("S", 5), ("C", 4)),
        ),
        processors.Sequence([processors.ByteLevel(trim_offsets=True), TEMPLATE]),
    ],
    "decoder": [
        *(decoders.ByteLevel(), decoders.BPEDecoder("@"), decoders.WordPiece("#", False), decoders.Fuse()),
        *(decoders.Metaspace("_", "never"), decoders.CTC("p", "w", False), decoders.ByteFallback()),
        *(decoders.Strip("_", 1, 2), decoders.Replace(Regex("a"), "b"), decoders.Sequence([])),
    ],
    "model": [
        tokenizers.models.BPE(VOCAB, [("a", "b")], unk_token="u", fuse_unk=True, ignore_merges=True),
        tokenizers.models.BPE(
            VOCAB, [], continuing_subword_prefix="#", end_of_word_suffix="$", byte_fallback=True
        ),
        tokenizers.models.WordPiece(VOCAB, unk_token="u", max_input_chars_per_word=7),
        tokenizers.models.Unigram([("u", 0.0), ("a", -1.25)], 0, True),
    ],
}


def document(**members):
    return json.dumps({"model": {"type": "WordLevel", "vocab": VOCAB, "unk_token": "u"}, **members}).encode()


@pytest.mark.parametrize(("key", "component"), [(key, c) for key, some in COMPONENTS.items() for c in some])
def test_a_component_is_written_back_as_tokenizers_wrote_it(key, component):
    reference = tokenizers.Tokenizer.from_buffer(document())
    setattr(reference, key, component)
    written = write_recipe(read_recipe(reference.to_str().encode()))
    assert tokenizers.Tokenizer.from_buffer(written).to_str() == reference.to_str()


@pytest.mark.parametrize(
    "members",
    [
        {"pre_tokenizer": {"type": "CharDelimiterSplit", "delimiter": "b"}},
        {"post_processor": {"type": "BertProcessing", "sep": ["S", 5], "cls": ["C", 4]}},
        {"post_processor": {"type": "RobertaProcessing", "sep": ["S", 5], "cls": ["C", 4]}},
        {
            "post_processor": {
                "sep": ["S", 5],
                "cls": ["C", 4],
                "trim_offsets": True,
                "add_prefix_space": True,
            }
        },
        {"normalizer": {"normalizers": [{"strip_left": True, "strip_right": True}]}},
        {"added_tokens": [{"id": 90, "content": "x", **FLAGS}, {"id": 80, "content": "a", **FLAGS}]},
    ],
    ids=range(6),
)
def test_other_spellings_keep_their_meaning(members):
    data = document(**members)
    files = (data, write_recipe(read_recipe(data)))
    before, after = (tokenizers.Tokenizer.from_buffer(file).encode(" aba x ", "ab") for file in files)
    assert (after.ids, after.type_ids, after.offsets) == (before.ids, before.type_ids, before.offsets)
    assert piecework.Tokenizer(read_recipe(data)).encode(" aba x ", "ab") == before.ids


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        ({"vocab": VOCAB, "merges": ["#version: 0.2", "a b"]}, Bpe),
        ({"vocab": VOCAB, "unk_token": "u"}, WordLevel),
        (
            {
                "vocab": VOCAB,
                "unk_token": "u",
                "continuing_subword_prefix": "",
                "max_input_chars_per_word": 9,
            },
            WordPiece,
        ),
        ({"vocab": [["u", 0], ["a", -1.5]], "unk_id": 0}, Unigram),
    ],
)
def test_an_old_model_without_a_type_is_known_by_its_members(model, kind):
    assert type(read_recipe(document(model=model)).model) is kind


def test_an_old_metaspace():
    old = {"type": "Metaspace", "replacement": "_", "add_prefix_space": False}
    assert read_recipe(document(pre_tokenizer=old)).pre_tokenizers == (Metaspace("_", "never"),)


def nested(depth):
    return {"type": "Sequence", "normalizers": [nested(depth - 1)]} if depth else {"type": "NFC"}


BERT = {"type": "BertProcessing", "sep": ["S", 5], "cls": ["C", 4]}


@pytest.mark.parametrize(
    ("members", "error", "message"),
    [
        ({"model": {"vocab": VOCAB, "merges": [], "dropout": 0.1}}, "Unsupported", "dropout"),
        ({"model": {"type": "Magic", "vocab": VOCAB}}, "Unsupported", "Magic"),
        ({"normalizer": {"type": "Rot13"}}, "Unsupported", "at normalizer: the normalizer 'Rot13'"),
        (
            {"post_processor": {"type": "Sequence", "processors": [BERT, BERT]}},
            "Unsupported",
            r"\[1\].*second",
        ),
        ({"version": "3.0"}, "Unsupported", "version '3.0'"),
        ({"normalizer": nested(17)}, "Limit", "nested"),
        ({"normalizer": {"normalizers": [{"type": "NFC"}] * 65}}, "Limit", "64 steps"),
        ({"model": {"vocab": VOCAB, "merges": [["b", "a"]]}}, "FileFormat", "needs 'ba'"),
        ({"model": {"vocab": VOCAB, "merges": ["a b c"]}}, "FileFormat", "not two tokens"),
        ({"model": {"type": "BPE", "vocab": VOCAB}}, "FileFormat", '"merges" is missing'),
        ({"model": {"vocab": [["a", 0.5]], "unk_id": 1}}, "FileFormat", "unk_id"),
        ({"model": {"vocab": [["a", "high"]]}}, "FileFormat", "score"),
        ({"model": None}, "FileFormat", 'no "model"'),
        ({"pre_tokenizer": {"type": "FixedLength", "length": 0}}, "FileFormat", "must not be 0"),
        ({"pre_tokenizer": {"type": "Digits"}}, "FileFormat", '"individual_digits".*missing'),
        ({"added_tokens": [{"id": 1, "content": 5}]}, "FileFormat", r"added_tokens\[0\]"),
    ],
    ids=range(16),
)
def test_refusals_name_the_file_and_the_cause(members, error, message):
    with pytest.raises(getattr(piecework, f"{error}Error"), match=f"mine.json.*{message}"):
        read_recipe(document(**members), "mine.json")


@pytest.mark.parametrize(
    "members",
    [
        {"normalizer": {"type": "Precompiled", "precompiled_charsmap": "/////w=="}},
        {
            "pre_tokenizer": {
                "type": "Split",
                "pattern": {"Regex": "(a"},
                "behavior": "Removed",
                "invert": False,
            }
        },
    ],
    ids=["charsmap", "regex"],
)
def test_what_cannot_be_compiled_fails_the_load(tmp_path, members):
    (tmp_path / "tokenizer.json").write_bytes(document(**members))
    with pytest.raises(piecework.PieceworkError, match=r"tokenizer\.json"):
        piecework.load(tmp_path)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def test_any_wrong_value_anywhere_is_read_or_refused_clearly():
    full = tokenizers.Tokenizer.from_buffer(document())
    full.model, full.post_processor = COMPONENTS["model"][0], COMPONENTS["post_processor"][-1]
    full.pre_tokenizer, full.decoder = COMPONENTS["pre_tokenizer"][-1], decoders.Strip("_", 1, 2)
    full.add_tokens(["x"])
    full.enable_padding()
    refused = 0
    for *parents, last in filter(None, places(json.loads(full.to_str()))):
        for wrong in (None, -1, 2**70, "", [], {}, [[]], True):
            parent = changed = json.loads(full.to_str())
            for key in parents:
                parent = parent[key]
            parent[last] = wrong
            try:
                read_recipe(json.dumps(changed).encode())
            except piecework.PieceworkError:
                refused += 1
    assert refused > 500


def test_a_recipe_that_would_read_back_otherwise_is_not_written():
    recipe = read_recipe(document())
    with pytest.raises(piecework.UnsupportedError, match="Jieba"):
        write_recipe(recipe.replace(pre_tokenizers=(Jieba("jieba"),)))
    with pytest.raises(piecework.UnsupportedError, match="'x' the id 9"):
        write_recipe(recipe.replace(added_tokens=(AddedEntry("x", 9),)))


@given(st.lists(st.floats(-40, 0) | st.floats(-40, 0, width=32), min_size=1, max_size=50))
def test_scores_are_read_to_the_bit_as_tokenizers_reads_them(scores):
    scores = [score for score in scores if score < -1e-30]
    data = document(model={"type": "Unigram", "vocab": [[str(at), s] for at, s in enumerate([0.0, *scores])]})
    theirs = json.loads(tokenizers.Tokenizer.from_buffer(data).to_str())["model"]["vocab"]
    assert read_recipe(data).model.pieces.value == [tuple(piece) for piece in theirs]
    assert all(read_score(write_score(score)) == score for _, score in theirs)


@pytest.mark.parametrize("name", ["roberta", "t5"])
def test_a_published_file_survives_writing(name):
    data = (models.folder(name) / "tokenizer.json").read_bytes()
    files = (data, write_recipe(read_recipe(data)))
    before, after = (tokenizers.Tokenizer.from_buffer(file).encode_batch(HARD_TEXTS) for file in files)
    assert [(row.ids, row.offsets) for row in after] == [(row.ids, row.offsets) for row in before]
