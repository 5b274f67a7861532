"""Which family a folder is, and what its configuration means."""

import json
import subprocess
import sys

import pytest
import tokenizers
import transformers
from support import models, small
from support.engines import run_python
from support.texts import HARD_TEXTS
from tokenizers import decoders, normalizers

import piecework


@pytest.mark.parametrize(
    ("files", "tokenizer_class", "model_type", "expected"),
    [
        ("bert", "RoFormerTokenizerFast", "bert", "RoFormerTokenizer"),
        ("bert", "PegasusChineseTokenizer", None, "PegasusChineseTokenizer"),
        ("bert", "PegasusTokenizer", None, "PegasusChineseTokenizer"),
        ("bert", None, "pegasus", "PegasusChineseTokenizer"),
        ("bert", None, "roformer", "RoFormerTokenizer"),
        ("bert", "BertTokenizer", "roformer", "Tokenizer"),
        ("bert", None, "distilbert", "Tokenizer"),
        ("speech2text2", None, "speech_to_text_2", "Speech2Text2Tokenizer"),
        ("speech2text2", "Speech2Text2Tokenizer", None, "Speech2Text2Tokenizer"),
        ("gpt2", "GPT2Tokenizer", None, "Tokenizer"),
    ],
)
def test_evidence(tmp_path, files, tokenizer_class, model_type, expected):
    config = {"tokenizer_class": tokenizer_class}
    small.write(tmp_path, files, tokenizer_config=config, config={"model_type": model_type})
    assert type(piecework.load(tmp_path)).__name__ == expected


def test_family_outranks_all_other_evidence(tmp_path):
    small.write(tmp_path, "bert", tokenizer_config={"tokenizer_class": "RoFormerTokenizer"})
    assert type(piecework.load(tmp_path, family="pegasus")) is piecework.PegasusChineseTokenizer


def test_qwens_ranks_are_yue2_unless_a_class_is_named(tmp_path):
    assert type(piecework.load(small.write(tmp_path, "yue2"))) is piecework.YuE2Tokenizer
    small.write(tmp_path, tokenizer_config={"tokenizer_class": "QWenTokenizer"})
    with pytest.raises(piecework.UsageError, match="pattern="):
        piecework.load(tmp_path)


def test_googles_pegasus_is_not_taken_for_the_chinese_one(tmp_path):
    small.write(tmp_path, "bert", config={"model_type": "pegasus"})
    (tmp_path / "spiece.model").touch()
    with pytest.raises(piecework.FileFormatError, match=r"spiece\.model: the file is empty"):
        piecework.load(tmp_path)


@pytest.mark.parametrize("config", [{}, {"do_lower_case": True}])
def test_a_bare_vocabulary_is_not_guessed(tmp_path, config):
    small.write(tmp_path, "bert", tokenizer_config=config)
    for source in (tmp_path, tmp_path / "vocab.txt"):
        with pytest.raises(piecework.UsageError, match=r"family=.*bert, pegasus, roformer"):
            piecework.load(source)


@pytest.mark.parametrize(
    ("files", "family", "message"),
    [
        ("gpt2", "roformer", r"has no vocab\.txt, only vocab\.json"),
        ("speech2text2", "gpt2", r"merges\.txt, line 1: expected two tokens"),
        ("bert", "albatross", "no family 'albatross'"),
        (None, None, r"has no tokenizer\.json"),
    ],
)
def test_the_wrong_files(tmp_path, files, family, message):
    with pytest.raises(piecework.PieceworkError, match=message):
        piecework.load(small.write(tmp_path, files), family)


def test_a_file_under_any_name_and_a_subfolder(tmp_path):
    expected = small.load(tmp_path / "inner", "roformer").fingerprint
    assert piecework.load(tmp_path, "roformer", subfolder="inner").fingerprint == expected
    renamed = (tmp_path / "inner/vocab.txt").rename(tmp_path / "words.list")
    assert piecework.load(renamed, "roformer").fingerprint == expected


def test_the_caller_outranks_the_configuration(tmp_path):
    config = {"do_lower_case": False, "model_max_length": 1e30, "padding_side": "left", "unheard_of": 1}
    small.write(tmp_path, "roformer", tokenizer_config=config)
    loaded = piecework.RoFormerTokenizer.from_pretrained(tmp_path, padding_side="right", use_fast=True)
    assert (loaded.do_lower_case, loaded.model_max_length, loaded.padding_side) == (False, int(1e30), "right")


@pytest.mark.parametrize("family", ["bert", "pegasus", "yue2"])
def test_a_callers_unknown_option_is_refused(tmp_path, family):
    with pytest.raises(TypeError, match="do_lowercase"):
        small.load(tmp_path, family, do_lowercase=True)


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("tokenizer_config", {"padding_side": "middle"}),
        ("tokenizer_config", {"do_lower_case": "false"}),
        ("tokenizer_config", {"added_tokens_decoder": {"x": "y"}}),
        ("tokenizer_config", {"additional_special_tokens": "<x>"}),
        ("special_tokens_map", {"pad_token": 5}),
        ("added_tokens", {"x": "y"}),
    ],
)
@pytest.mark.parametrize("family", ["bert", "pegasus"])
def test_a_wrong_entry_names_its_file(tmp_path, family, file, content):
    with pytest.raises(piecework.FileFormatError, match=f"{file}.json"):
        piecework.load(small.write(tmp_path, family, **{file: content}), family)


def test_paths_and_code_in_a_configuration_are_not_followed(tmp_path):
    (tmp_path / "other.txt").write_text("[UNK]\n")
    config = {
        "vocab_file": str(tmp_path / "other.txt"),
        "vocab": "other.txt",
        "auto_map": {"A": "code.Class"},
    }
    small.write(tmp_path, "roformer", tokenizer_config=config)
    loaded = piecework.load(tmp_path, "roformer", trust_remote_code=True)
    assert loaded.vocab_size == len(small.WORDS)
    loaded.save_pretrained(tmp_path / "saved")
    assert "other.txt" not in (tmp_path / "saved/tokenizer_config.json").read_text()


def test_the_old_layout_of_special_and_added_tokens(tmp_path):
    size = len(small.WORDS)
    mask = {"content": "[MASK]", "lstrip": True, "rstrip": False, "single_word": False, "normalized": False}
    small.write(
        tmp_path,
        "bert",
        tokenizer_config={"tokenizer_class": "BertTokenizer", "max_len": 9},
        special_tokens_map={"mask_token": mask, "additional_special_tokens": ["<X>"]},
        added_tokens={"<X>": size + 1, "Zorp": size},
    )
    ours, theirs = piecework.load(tmp_path), transformers.AutoTokenizer.from_pretrained(tmp_path)
    text = "a [MASK] ZORP <X>"
    assert dict(ours(text, return_offsets_mapping=True)) == dict(theirs(text, return_offsets_mapping=True))
    assert (ours.model_max_length, ours.all_special_ids) == (9, theirs.all_special_ids)


def test_added_tokens_of_another_vocabulary_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"'zorp' was saved with the id 50000"):
        piecework.load(small.write(tmp_path, "pegasus", added_tokens={"zorp": 50000}), "pegasus")


def test_blank_lines_that_move_added_tokens_do_not_go_unnoticed(tmp_path):
    small.write(tmp_path, added_tokens={"zorp": len(small.WORDS)})
    (tmp_path / "vocab.txt").write_bytes(small.files_of("roformer")["vocab.txt"] + b"\n")
    with pytest.raises(piecework.FileFormatError, match=r"'zorp' was saved with the id.*blank"):
        piecework.load(tmp_path, "roformer")


def test_chat_templates_come_from_files_before_the_configuration(tmp_path):
    small.write(tmp_path, "bert", tokenizer_config={"chat_template": [{"name": "old", "template": "0"}]})
    assert piecework.load(tmp_path, "bert").chat_template == {"old": "0"}
    (tmp_path / "chat_template.jinja").write_text("1")
    assert piecework.load(tmp_path, "bert").chat_template == "1"
    (tmp_path / "additional_chat_templates").mkdir()
    (tmp_path / "additional_chat_templates/tool_use.jinja").write_text("2")
    assert piecework.load(tmp_path, "bert").chat_template == {"default": "1", "tool_use": "2"}


@pytest.mark.parametrize("name", models.HUB)
def test_a_hub_model_has_transformers_attributes(tokenizer_of, reference_of, name):
    ours, theirs = tokenizer_of(name), reference_of(name)
    for attribute in (
        *("special_tokens_map", "all_special_ids", "vocab_size", "model_max_length", "model_input_names"),
        *("padding_side", "truncation_side", "pad_token_id", "clean_up_tokenization_spaces"),
        *("is_fast", "max_len_single_sentence", "max_len_sentences_pair"),
    ):
        assert getattr(ours, attribute) == getattr(theirs, attribute), attribute
    assert (len(ours), ours.get_added_vocab()) == (len(theirs), theirs.get_added_vocab())


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("bert-uncased", {"do_lower_case": False, "strip_accents": True}),
        ("bert-chinese", {"do_lower_case": True, "tokenize_chinese_chars": False}),
        ("gpt2", {"add_prefix_space": True}),
        ("gpt2", {"add_bos_token": True, "add_eos_token": True, "pad_token": "<pad>"}),
        ("roberta", {"add_prefix_space": True}),
        ("roberta", {"trim_offsets": False}),
    ],
    ids=str,
)
def test_options_change_a_hub_model_as_in_transformers(name, options):
    ours = models.load(name, **options)
    theirs = transformers.AutoTokenizer.from_pretrained(models.folder(name), **options)
    asked = {"text_pair": HARD_TEXTS[::-1], "return_offsets_mapping": True, "return_token_type_ids": True}
    if name == "roberta" and options.get("add_prefix_space"):  # test_alignment.py has its offsets
        del asked["return_offsets_mapping"]
    assert dict(ours(HARD_TEXTS, **asked)) == dict(theirs(HARD_TEXTS, **asked))
    assert {option: getattr(ours, option) for option in options} == options


def test_an_option_that_no_stage_has_is_refused_but_only_from_the_caller(tmp_path):
    small.write(tmp_path, "gpt2", tokenizer_config={"do_lower_case": True})
    assert not piecework.load(tmp_path, "gpt2").do_lower_case
    with pytest.raises(piecework.UsageError, match="do_lower_case=True cannot be honoured"):
        piecework.load(tmp_path, "gpt2", do_lower_case=True)


def test_markers_can_be_switched_later_and_stage_options_cannot(tmp_path):
    tokenizer = small.load(tmp_path, "gpt2", add_bos_token=True)
    tokenizer.add_eos_token = True
    assert tokenizer.tokenize("a", add_special_tokens=True) == ["<|endoftext|>", "a", "<|endoftext|>"]
    with pytest.raises(piecework.UsageError, match="add_prefix_space=True"):
        tokenizer.add_prefix_space = True


@pytest.mark.parametrize(
    ("family", "class_name"), [("bert", "Bert"), ("gpt2", "GPT2"), ("roberta", "Roberta")]
)
def test_plain_files_give_what_transformers_class_gives(tmp_path, family, class_name):
    ours = small.load(tmp_path, family)
    theirs = getattr(transformers, f"{class_name}Tokenizer").from_pretrained(tmp_path)
    asked = {"text_pair": HARD_TEXTS[::-1], "return_offsets_mapping": True}
    assert dict(ours(HARD_TEXTS, **asked)) == dict(theirs(HARD_TEXTS, **asked))


def test_pitfall_u2028_in_a_vocab_txt_ends_no_line():
    tokenizer = piecework.load(models.folder("roformer") / "vocab.txt", family="bert")
    assert tokenizer.encode("天气", add_special_tokens=False) == [1921, 3698]
    assert (len(tokenizer), tokenizer.convert_ids_to_tokens(343)) == (21128, "\u2028")


@pytest.mark.parametrize("name", [*models.FAMILIES, "gpt2"])
def test_a_warm_load_imports_nothing_heavy(name):
    """Without msgspec, no JSON vocabulary can have been parsed."""
    family = name if name in models.FAMILIES else None
    models.load(name).encode("a")
    script = (
        f"import piecework, sys; piecework.load({str(models.folder(name))!r}, {family!r}).encode('a');"
        "print(*sys.modules)"
    )
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    heavy = {"numpy", "dataclasses", "inspect", "msgspec", "jinja2", "rich", "regex", "huggingface_hub"}
    assert not heavy & set(modules.split())


def test_a_configurations_prefix_space_does_not_reach_every_piece(tmp_path):
    written = (models.folder("smollm2") / "tokenizer.json").read_bytes()
    (tmp_path / "tokenizer.json").write_bytes(written)
    small.write(tmp_path, tokenizer_config={"tokenizer_class": "LlamaTokenizer", "add_prefix_space": True})
    assert piecework.load(tmp_path).tokenize("a12") == ["a", "1", "2"]


@pytest.mark.parametrize("layout", ["normalizer", "pre_tokenizer"])
def test_the_prefix_space_of_a_sentencepiece_model_can_be_turned_off(tmp_path, layout):
    llama = tokenizers.Tokenizer(tokenizers.models.BPE({"▁": 0, "a": 1}, []))
    if layout == "normalizer":
        llama.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
        llama.decoder = decoders.Sequence(
            [decoders.Replace("▁", " "), decoders.Fuse(), decoders.Strip(" ", 1)]
        )
    else:
        llama.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(prepend_scheme="first")
        llama.decoder = decoders.Metaspace(prepend_scheme="first")
    llama.save(str(tmp_path / "tokenizer.json"))
    assert piecework.load(tmp_path, add_prefix_space=True).encode("a") == [0, 1]
    without = piecework.load(tmp_path, add_prefix_space=False)
    assert (without.encode("a"), without.decode([0, 1])) == ([1], " a")


def test_pitfall_an_unwritable_cache_costs_only_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PIECEWORK_CACHE", str(tmp_path / "file/cache"))
    assert small.load(tmp_path, "pegasus", pad_token="<not cached>").tokenize("非常好") == ["非常", "好"]


def test_an_id_past_the_engines_limit_names_its_file(tmp_path):
    def load(last_id):
        (tmp_path / "vocab.json").write_text(json.dumps({"<unk>": 0, "a": last_id}))
        return piecework.Speech2Text2Tokenizer(tmp_path / "vocab.json")

    assert load(2_097_150).convert_tokens_to_ids("a") == 2_097_150
    with pytest.raises(piecework.FileFormatError, match=r"vocab\.json: .*2,097,150"):
        load(2_097_151)


@pytest.mark.parametrize("name", models.FAMILIES)
def test_pitfall_no_family_needs_its_originals_libraries(name, tokenizer_of, tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys("paddle paddlenlp rjieba tiktoken tokenizers torch transformers".split()))
import piecework
tokenizer = piecework.load(sys.argv[1], family=sys.argv[2])
tokenizer.save_pretrained(sys.argv[3])
print(piecework.load(sys.argv[3])("\\u6211\\u4eec learn")["input_ids"])
"""
    printed = run_python(
        "-c", script, models.folder(name), name, tmp_path / "saved", PIECEWORK_CACHE=str(tmp_path / "cache")
    )
    assert json.loads(printed) == tokenizer_of(name).encode("我们 learn")
