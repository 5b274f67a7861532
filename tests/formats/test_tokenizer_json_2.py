"""tokenizer.json of version 2.0. The pairs of spellings are those between which tokenizers 1.0.1 converts."""

import json

import pytest
from support import small
from support.makers import SPLIT_AT_SPACES, piece_metaspace, regex_split, version_2
from support.pipelines import byte_level, metaspace, part, recipe_of, split

import piecework
from piecework.formats.tokenizer_json import read_recipe, write_recipe
from piecework.recipe import patterns
from piecework.recipe.template import Marker, bert_template, roberta_template

GPT2, PREFIX = regex_split(patterns.GPT2), part("PrefixSpace")
DIGITS = part("Digits", individual_digits=True)


def steps(*pre_tokenizers):
    return part("Sequence", pretokenizers=pre_tokenizers)


@pytest.mark.parametrize(
    ("old", "is_byte_level", "piece_normalizer", "new"),
    [
        ([byte_level(False, True)], True, None, [GPT2]),
        ([byte_level(True, True)], True, PREFIX, [GPT2]),
        ([byte_level(True, False)], True, PREFIX, []),
        ([DIGITS, byte_level(False, True)], True, None, [DIGITS, GPT2]),
        ([split("a+"), byte_level()], True, None, [regex_split("a+", "oniguruma")]),
        ([metaspace("first", False)], False, piece_metaspace("first"), []),
        ([metaspace("never", True), DIGITS], False, piece_metaspace("never"), [SPLIT_AT_SPACES, DIGITS]),
        ([DIGITS, metaspace("always", True)], False, None, [DIGITS, metaspace("always", True)]),
        (
            [part("WhitespaceSplit"), metaspace("always", True)],
            False,
            piece_metaspace("always", "any_unicode"),
            [SPLIT_AT_SPACES],
        ),
    ],
    ids=range(9),
)
def test_both_versions_give_the_same_recipe(old, is_byte_level, piece_normalizer, new):
    decoder = byte_level() if is_byte_level else None
    before = version_2(version="1.0", pre_tokenizer=steps(*old), decoder=decoder)
    after = version_2(is_byte_level, piece_normalizer=piece_normalizer, pre_tokenizer=steps(*new))
    assert recipe_of(after) == recipe_of(before)
    assert json.loads(write_recipe(recipe_of(after)))["version"] == "1.0"


def test_a_template_of_ids_gets_its_tokens():
    start, end, first, second = {"ids": [0]}, {"ids": [8]}, {"seq": "A"}, {"seq": "B"}
    for make, rest in (
        (bert_template, [end, {**second, "type_id": 1}, {**end, "type_id": 1}]),
        (roberta_template, [{"ids": [8, 8]}, second, end]),
    ):
        template = part("TemplateProcessing", single=[start, first, end], pair=[start, first, *rest])
        assert recipe_of(version_2(post_processor=template)).template == make(
            Marker("<s>", 0), Marker("</s>", 8)
        )


def test_a_pattern_keeps_its_syntax_and_so_its_version(tmp_path):
    """`$` ends a line to Oniguruma, and only the text to fancy-regex."""
    for syntax, ids, version in (
        ("oniguruma", [5, 1, 2, 6, 1, 2], "1.0"),
        ("fancy_regex", [5, 3, 6, 1, 2], "2.0"),
    ):
        document = version_2(True, piece_normalizer=PREFIX, pre_tokenizer=regex_split("b$", syntax))
        piecework.load(small.write(tmp_path, tokenizer=document)).save_pretrained(tmp_path / "saved")
        assert piecework.load(tmp_path / "saved").encode("ab\nab") == ids
        assert json.loads((tmp_path / "saved/tokenizer.json").read_bytes())["version"] == version


def test_roles_and_words_of_any_length(tmp_path):
    options = {"unk_token": "u", "continuing_subword_prefix": "", "max_input_chars_per_word": None}
    model = part("WordPiece", vocab={"u": 0, "a": 1}, **options)
    document = version_2(model=model, role_to_token={"eos_token": "</s>", "other": "a"})
    tokenizer = piecework.load(small.write(tmp_path, tokenizer=document))
    assert tokenizer.encode("a" * 500) == [1] * 500
    assert tokenizer.special_tokens_map == {"eos_token": "</s>"}


@pytest.mark.parametrize(
    ("members", "error", "message"),
    [
        ({"piece_normalizer": part("Lowercase")}, "Unsupported", "piece_normalizer 'Lowercase'"),
        ({"piece_normalizer": piece_metaspace("never", "any_unicode")}, "Unsupported", "any_unicode"),
        ({"piece_normalizer": piece_metaspace("never", "tabs")}, "Unsupported", "tabs"),
        ({"piece_normalizer": part("Metaspace", replacement="▁")}, "FileFormat", '"prepend".*missing'),
        ({"pre_tokenizer": regex_split("a", "pcre")}, "Unsupported", "syntax 'pcre'"),
        ({"post_processor": part("TemplateProcessing", single=[{"ids": [9]}])}, "FileFormat", "the id 9"),
        ({"role_to_token": {"eos_token": 1}}, "FileFormat", "eos_token"),
    ],
    ids=range(7),
)
def test_refusals_name_the_file_and_the_cause(members, error, message):
    with pytest.raises(getattr(piecework, f"{error}Error"), match=f"mine.json.*{message}"):
        read_recipe(json.dumps(version_2(**members)).encode(), "mine.json")
