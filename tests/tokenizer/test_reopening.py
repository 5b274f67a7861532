"""A saved folder gives the same ids in piecework and in transformers, or fails to load there."""

import json
import pickle
import random

import pytest
from support import models, releases, small
from support.texts import PROSE

import piecework
from piecework import AddedToken

WORDS = ["zorp", "Fähre", "渡轮", "量子茶壶", "<place>", "[E1]", "ferry"]
TEXTS = [
    *PROSE[:9],
    "今天天气非常好，量子茶壶[E1]",
    "a zorp b<place> Pier  8",
    " Hello ZORP,café-------",
    "坐渡轮去",
]
REOPEN = """
import json, sys, transformers
folders, texts = json.load(open(sys.argv[1]))
def answer(folder):
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return [tokenizer.encode(text) for text in texts] + [tokenizer.encode(*texts[:2])]
print(json.dumps([answer(folder) for folder in folders]))
"""
FLAG = [False, True]
BERT = {"do_lower_case": FLAG, "strip_accents": [None, *FLAG], "tokenize_chinese_chars": FLAG}
ENDS = {"add_bos_token": FLAG, "add_eos_token": FLAG}
OPTIONS = {
    "bert": BERT,
    "gpt2": {"add_prefix_space": FLAG, **ENDS},
    "roberta": {"add_prefix_space": FLAG, "trim_offsets": FLAG},
    "llama": {"add_prefix_space": FLAG, "legacy": FLAG, **ENDS},
    "deepseek": ENDS,
    "t5": {"legacy": FLAG},
    "roformer": BERT,
    "speech2text2": {"do_lower_case": FLAG, "add_eos_token": [False, False, True]},
}
KINDS = {"5": set(OPTIONS) - {"speech2text2"}, "4.57": set(OPTIONS), "4.33": {"roformer", "speech2text2"}}


def source(kind, folder):
    if kind == "t5":
        return models.folder("t5"), None
    if kind == "llama":
        return small.write_llama(folder), None
    if kind == "deepseek":  # a byte-level file under Llama's class
        document = json.loads((models.folder("smollm2") / "tokenizer.json").read_bytes())
        roles = {"bos_token": "<|im_start|>", "eos_token": "<|im_end|>", "unk_token": None}
        config = {"tokenizer_class": "LlamaTokenizerFast", **roles}
        return small.write(folder, tokenizer=document, tokenizer_config=config), None
    name = {"bert": "Bert", "gpt2": "GPT2", "roberta": "Roberta"}.get(kind)
    config = {"tokenizer_config": {"tokenizer_class": f"{name}Tokenizer"}} if name else {}
    return small.write(folder, kind, **config), kind


def changed_at_random(kind, folder, choose):
    options = {name: choose.choice(values) for name, values in OPTIONS[kind].items() if choose.random() < 0.6}
    tokenizer = piecework.load(*source(kind, folder), **options)
    for word in choose.sample(WORDS, choose.randrange(4)):
        flags = {flag: choose.random() < 0.3 for flag in ("lstrip", "rstrip", "single_word")}
        token = AddedToken(word, **flags) if choose.random() < 0.3 else word
        role = choose.choice([None, None, "additional_special_tokens", "eos_token", "sep_token"])
        if role is None or not word.startswith(("<", "[")):
            tokenizer.add_tokens([token])
        else:
            tokenizer.add_special_tokens({role: [token] if role.startswith("add") else token})
    if choose.random() < 0.3:
        tokenizer.pad_token = "e"  # which stays a letter
    return tokenizer


def ids_of(tokenizer):
    return [*map(tokenizer.encode, TEXTS), tokenizer.encode(*TEXTS[:2])]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Each is a kind, a folder beside a model's config.json, and its ids."""
    root, cases = tmp_path_factory.mktemp("saved"), []
    for kind in OPTIONS:
        for seed in range(2 if kind in ("t5", "deepseek") else 12):
            tokenizer = changed_at_random(kind, root / kind, random.Random(f"{kind} {seed}"))
            folder = root / f"{kind}-{seed}"
            tokenizer.save_pretrained(folder)
            model_type = {"deepseek": "llama", "speech2text2": "speech_to_text_2"}.get(kind, kind)
            cases.append((kind, small.write(folder, config={"model_type": model_type}), ids_of(tokenizer)))
    return cases


def test_piecework_reads_the_same_ids(saved):
    for _, folder, ids in saved:
        assert ids_of(piecework.load(folder)) == ids, folder


@pytest.mark.parametrize("release", releases.RELEASES)
def test_transformers_reads_the_same_ids_or_says_that_it_cannot(saved, release, tmp_path):
    cases = [(str(folder), ids) for kind, folder, ids in saved if kind in KINDS[release]]
    (tmp_path / "cases.json").write_text(json.dumps([[folder for folder, _ in cases], TEXTS]))
    answers = releases.run_with(release, REOPEN, tmp_path / "cases.json")
    refused = [isinstance(answer, str) and "only piecework gives" in answer for answer in answers]
    wrong = {
        folder: answer if isinstance(answer, str) else next(p for p in zip(answer, ids) if p[0] != p[1])  # noqa: B905
        for (folder, ids), answer, is_refused in zip(cases, answers, refused, strict=True)
        if answer != ids and not is_refused
    }
    assert not wrong, json.dumps(wrong, indent=0, default=str).replace(",\n", ",")
    assert sum(refused) < len(cases) / 2


@pytest.mark.parametrize(
    ("name", "saved_as"), [("bert-cased", "BertTokenizer"), ("smollm2", "PreTrainedTokenizerFast")]
)
def test_a_class_is_named_if_it_runs_the_file_as_written(name, saved_as, tmp_path):
    small.write(tmp_path, tokenizer_config={"tokenizer_class": "BertTokenizer", "do_lower_case": False})
    tokenizer = models.load(name) if name == "smollm2" else piecework.load(small.write(tmp_path, "bert"))
    tokenizer.save_pretrained(tmp_path / "saved")
    assert json.loads((tmp_path / "saved/tokenizer_config.json").read_bytes())["tokenizer_class"] == saved_as


@pytest.mark.parametrize("kind", ["gpt2", "roformer", "pegasus", "speech2text2", "yue2"])
def test_a_role_that_was_only_assigned_makes_no_special_token(kind, tmp_path):
    tokenizer = small.load(tmp_path, kind)
    tokenizer.pad_token, tokenizer.additional_special_tokens = "e", ["<none>"]
    tokenizer.save_pretrained(tmp_path / "saved")
    assert pickle.dumps(piecework.load(tmp_path / "saved")) == pickle.dumps(tokenizer)


def test_entries_that_we_do_not_use_are_kept(tmp_path):
    unused = {
        "auto_map": {"AutoTokenizer": ["mine.Mine", None]},
        "processor_class": "P",
        "keep_accents": True,
    }
    for kind in ("bert", "yue2", "pegasus"):
        folder = small.write(tmp_path / kind, kind)
        config = {"expected_vocab_size": len(small.RANKS)} if kind == "yue2" else {}
        piecework.load(small.write(folder, tokenizer_config=config | unused), kind).save_pretrained(folder)
        assert json.loads((folder / "tokenizer_config.json").read_bytes()).items() >= unused.items()


def test_no_file_of_an_earlier_vocabulary_stays(tmp_path):
    folder = small.write(tmp_path / "model", "bert", config={"model_type": "bert"})
    (folder / "spiece.model").write_bytes(b"its maker's")
    tokenizer = piecework.load(folder)
    tokenizer.save_pretrained(folder)
    assert (folder / "spiece.model").exists()

    pruned = piecework.prune(tokenizer, ["hello ferry"]).tokenizer
    pruned.save_pretrained(folder)
    assert not (folder / "spiece.model").exists()
    assert piecework.load(folder / "vocab.txt", "bert").encode("hello ferry") == pruned.encode("hello ferry")

    small.load(tmp_path / "other", "yue2").save_pretrained(folder)
    assert {path.name for path in folder.iterdir()} == {
        "config.json",
        "qwen.tiktoken",
        "tokenizer_config.json",
    }
