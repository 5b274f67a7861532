"""What transformers' classes do beyond their tokenizer.json: languages, Whisper's prefix, infilling."""

import json
import pickle
import random

import pytest
import transformers
from support import models, small

import piecework
from piecework import results

PIECES = ["<s>", "<pad>", "</s>", "<unk>", "▁", "H", "i", "▁H", "▁Hi"]
BPE = {"vocab": {piece: id_ for id_, piece in enumerate(PIECES)}, "merges": [("▁", "H"), ("▁H", "i")]}
UNIGRAM = {"vocab": [(piece, -1.0) for piece in PIECES]}
TRANSLATORS = {
    "NllbTokenizer": (BPE, "eng_Latn", "fra_Latn", "deu_Latn"),
    "MBartTokenizer": (UNIGRAM, "en_XX", "ro_RO", "de_DE"),
    "MBart50Tokenizer": (UNIGRAM, "en_XX", "ro_RO", "de_DE"),
    "SeamlessM4TTokenizer": (
        {**BPE, "additional_special_tokens": ["__eng__", "__fra__", "__deu__"]},
        "eng",
        "fra",
        "deu",
    ),
}


def twins(tokenizer, folder):
    """It, saved and loaded, and pickled."""
    tokenizer.save_pretrained(folder)
    return tokenizer, piecework.load(folder), pickle.loads(pickle.dumps(tokenizer))


@pytest.mark.parametrize(
    ("name", "options"),
    [*((name, {}) for name in TRANSLATORS), ("NllbTokenizer", {"legacy_behaviour": True})],
)
def test_languages(name, options, tmp_path):
    model, source, target, other = TRANSLATORS[name]
    getattr(transformers, name)(**model, src_lang=source, tgt_lang=target, **options).save_pretrained(
        tmp_path
    )
    ours, theirs = piecework.load(tmp_path), transformers.AutoTokenizer.from_pretrained(tmp_path)
    for attribute in ("src_lang", "tgt_lang", None):
        expected = dict(theirs(["Hi", "Hi Hi"], text_target=["Hi", "H"], padding=True))
        saved = (
            *twins(ours, tmp_path / "saved"),
            transformers.AutoTokenizer.from_pretrained(tmp_path / "saved"),
        )
        for tokenizer in (*saved, ours.to_transformers()):
            assert dict(tokenizer(["Hi", "Hi Hi"], text_target=["Hi", "H"], padding=True)) == expected
            assert tokenizer.encode("Hi", "Hi") == theirs.encode("Hi", "Hi")
        for tokenizer in (ours, theirs) if attribute else ():
            setattr(tokenizer, attribute, other)
    assert ours.get_lang_id(other) == ours.lang_code_to_id[other]
    assert ours.get_lang_id(other) in ours.encode("Hi")
    with pytest.raises(piecework.UsageError, match="tgt_lang='klingon'"):
        ours.tgt_lang = "klingon"
    assert ours.tgt_lang == other


@pytest.fixture(scope="module")
def whisper_reference():
    return transformers.AutoTokenizer.from_pretrained(models.folder("whisper"))


@pytest.mark.parametrize(
    "options",
    [{}, {"language": "Haitian Creole"}, {"language": "de", "task": "translate", "predict_timestamps": True}],
)
def test_whispers_prefix(options, tmp_path):
    theirs = transformers.AutoTokenizer.from_pretrained(models.folder("whisper"), **options)
    for ours in twins(models.load("whisper", **options), tmp_path):
        assert (ours.encode("Guten", "Tag"), ours.prefix_tokens) == (
            theirs.encode("Guten", "Tag"),
            theirs.prefix_tokens,
        )
    assert ours.get_decoder_prompt_ids("transcribe", "zh") == theirs.get_decoder_prompt_ids(
        "transcribe", "zh"
    )
    assert ours.encode("Tag") == theirs.encode("Tag")
    assert ours.get_prompt_ids(" Pier 9").tolist() == theirs.get_prompt_ids(" Pier 9").tolist()


def test_whisper_knows_transformers_languages():
    from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

    ours = models.load("whisper")
    for name, code in TO_LANGUAGE_CODE.items():
        if code != "yue":  # later models have it
            ours.language = name
            assert ours.convert_ids_to_tokens(ours.prefix_tokens[1]) == f"<|{code}|>"
    with pytest.raises(piecework.UsageError, match="cantonese"):
        ours.language = "cantonese"


@pytest.mark.parametrize("skips", [False, True])
@pytest.mark.parametrize("timed", [False, True])
def test_whispers_decoding(whisper_reference, tokenizer_of, skips, timed):
    ours, choose = tokenizer_of("whisper"), random.Random(0)
    prompt, start, zero = ours.convert_tokens_to_ids(["<|startofprev|>", "<|startoftranscript|>", "<|0.00|>"])
    rows = []
    for _ in range(40):
        row = [*choose.choice([[], [prompt, 1331]]), start]
        for _ in range(choose.randint(1, 3)):  # a window
            first, middle, last = sorted(choose.sample(range(zero + 10, zero + 1500), 3))
            row += [zero, 777, first, first, 2060, middle, *choose.choice([[], [middle], [middle, 11, last]])]
        rows.append(row)
    options = {"skip_special_tokens": skips, "decode_with_timestamps": timed}
    assert ours.batch_decode(rows, **options) == [whisper_reference.decode(row, **options) for row in rows]
    stream = ours.stream()
    assert stream.push(rows[0]) + stream.flush() == ours.decode(rows[0])


@pytest.fixture
def code_llama(tmp_path):
    made = piecework.load(small.write_llama(tmp_path))
    made.add_tokens(["▁<PRE>", "▁<MID>", "▁<SUF>", "▁<EOT>"], special_tokens=True)
    made.save_pretrained(tmp_path)
    return piecework.load(small.write(tmp_path, tokenizer_config={"tokenizer_class": "CodeLlamaTokenizer"}))


def test_infilling(code_llama, tmp_path):
    for ours in twins(code_llama, tmp_path / "saved"):
        assert isinstance(ours, results.CodeLlamaTokenizer)
        assert ours.tokenize("the<FILL_ME>he a") == ["▁<PRE>", "▁the", "▁<SUF>", "he", "▁a", "▁<MID>"]
        assert ours.tokenize("a", suffix="b", suffix_first=True) == ["▁<PRE>", "▁<SUF>", "b", "▁<MID>", "▁a"]
        ids = ours.encode("a<FILL_ME>b")
        assert ids[:2] == [ours.bos_token_id, ours.prefix_id]
        assert ours("a", suffix="b", return_tensors="np").input_ids.tolist() == [ids]
        assert ours.encode("a<FILL_ME>") == ours.encode("a")
        assert ours.prefix_id not in ours.encode("a<FILL_ME>b", split_special_tokens=True)
    with pytest.raises(piecework.UsageError, match="only one"):
        code_llama.encode("a<FILL_ME>b<FILL_ME>c")


def test_a_folder_of_the_first_format_keeps_its_ids(tmp_path):
    config = {"tokenizer_class": "WhisperTokenizer", "language": "de", "piecework_format": 1}
    document = json.loads((models.folder("whisper") / "tokenizer.json").read_bytes())
    old = piecework.load(small.write(tmp_path, tokenizer=document, tokenizer_config=config))
    for tokenizer in twins(old, tmp_path / "saved"):
        assert tokenizer.encode("a") == [50258, 50363, 64, 50257]


@pytest.mark.parametrize("config", [{"tokenizer_class": "BertJapaneseTokenizer"}, {"model_type": "xlm"}])
def test_a_class_that_only_python_runs_is_refused_by_name(config, tmp_path):
    small.write_llama(small.write(tmp_path, "bert", config=config), tokenizer_class=None)
    with pytest.raises(piecework.UnsupportedError, match=next(iter(config.values()))):
        piecework.load(tmp_path)


@pytest.mark.parametrize(
    "config", [{"tokenizer_class": "CLIPTokenizer"}, {"tokenizer_class": "Mine"}, {"model_type": "qwen2"}]
)
def test_no_family_is_suggested_against_the_evidence(config, tmp_path):
    with pytest.raises(piecework.UnsupportedError, match=next(iter(config.values()))) as caught:
        piecework.load(small.write(tmp_path, "gpt2", config=config))
    assert "family" not in str(caught.value).replace(str(tmp_path), "")


def test_a_timestamp_parts_bytes_and_an_added_word_is_no_timestamp():
    whisper = models.load("whisper")
    assert whisper.decode([155, 51774, 245]) == "\ufffd\ufffd"
    whisper.add_tokens(["zorp"])
    assert whisper.decode([50364, len(whisper) - 1], decode_with_timestamps=True) == "<|0.00|>zorp"
    with pytest.raises(piecework.InputTypeError):
        whisper.decode(["a"])
