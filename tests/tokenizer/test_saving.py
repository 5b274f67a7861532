"""Folders, pickles and copies give back the tokenizer that made them."""

import copy
import os
import pickle
import subprocess
import sys

import pytest
import transformers
from hypothesis import given, settings, strategies as st
from support import models, small
from support.texts import HARD_TEXTS, PROSE

import piecework
from piecework import AddedToken
from piecework.cache import digest
from piecework.recipe.normalizers import Nmt
from piecework.recipe.record import Lazy
from piecework.tokenizer.state import state_of, with_recipe

KINDS = [*models.FAMILIES, "bert", "roberta"]
CASING = {"do_lower_case": st.booleans(), "strip_accents": st.none() | st.booleans()}
OPTIONS = {
    "yue2": {"pad_token": st.just("<sep>")},
    "speech2text2": {"do_lower_case": st.booleans(), "add_eos_token": st.booleans()},
    "roformer": {**CASING, "tokenize_chinese_chars": st.booleans()},
    "pegasus": {
        **CASING,
        "do_basic_tokenize": st.booleans(),
        "never_split": st.just(["c++"]),
        "mask_token_sent": st.none(),
        "additional_special_tokens": st.just(["<x>"]),
        "pad_token": st.just("<PAD>"),
    },
    "bert": CASING,
    "roberta": {"add_prefix_space": st.booleans(), "trim_offsets": st.booleans()},
}
SETTINGS = {
    "model_max_length": st.just(4096),
    "padding_side": st.just("left"),
    "split_special_tokens": st.booleans(),
    "clean_up_tokenization_spaces": st.booleans(),
    "chat_template": st.sampled_from(["{{ 1 }}\n", "a\r\nb", "", {"default": "1", "tool_use": "2"}]),
}
CHANGES = [
    lambda t: t.add_tokens(["Ferry", "渡轮", "hello"]),
    lambda t: t.add_tokens(AddedToken("Möwen", single_word=True, lstrip=True, normalized=False)),
    lambda t: t.add_special_tokens({"additional_special_tokens": ["<A>", AddedToken("<B>", rstrip=True)]}),
    lambda t: t.add_special_tokens({"additional_special_tokens": ["<C>"], "pad_token": "<P>"}),
    lambda t: setattr(t, "truncation_side", "left"),
]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {kind: small.write(tmp_path_factory.mktemp(kind), kind) for kind in KINDS}


def behaviour(tokenizer):
    rows = tokenizer([*PROSE, "<A> <B> <C><P> c++ [MASK]"], return_offsets_mapping=True)
    return type(tokenizer), dict(rows), tokenizer.batch_decode(rows["input_ids"], skip_special_tokens=True)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=20)
@given(data=st.data())
def test_any_tokenizer_comes_back_from_a_folder_a_pickle_and_a_copy(folders, tmp_path_factory, kind, data):
    options = data.draw(st.fixed_dictionaries({}, optional={**OPTIONS[kind], **SETTINGS}))
    tokenizer = piecework.load(folders[kind], kind, **options)
    for change in data.draw(st.lists(st.sampled_from(CHANGES), max_size=3)):
        change(tokenizer)
    saved, pickled = tmp_path_factory.mktemp("saved"), pickle.dumps(tokenizer)
    tokenizer.save_pretrained(saved)
    for other in (piecework.load(saved), pickle.loads(pickled), copy.deepcopy(tokenizer)):
        assert behaviour(other) == behaviour(tokenizer)
        assert other.__getstate__() == tokenizer.__getstate__()
        assert pickle.dumps(other) == pickled


@pytest.mark.parametrize(
    ("name", "options"),
    [("bert-cased", {}), ("roberta", {"add_prefix_space": True}), ("t5", {}), ("mpnet", {})],
)
def test_transformers_loads_what_we_save(tmp_path, name, options):
    ours = models.load(name, **options)
    ours.add_tokens(["Fähre"])
    ours.add_special_tokens({"additional_special_tokens": ["<abc>"]}, False)
    ours.save_pretrained(tmp_path)
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert dict(theirs(HARD_TEXTS)) == dict(ours(HARD_TEXTS))
    assert theirs.all_special_ids == ours.all_special_ids
    assert piecework.load(tmp_path).fingerprint == ours.fingerprint


@pytest.mark.parametrize("kind", KINDS)
def test_a_prefix_and_the_vocabulary_alone(folders, tmp_path, kind):
    tokenizer = piecework.load(folders[kind], kind)
    first, *_ = paths = tokenizer.save_pretrained(tmp_path / "whole", filename_prefix="my")
    assert sorted(paths) == sorted(map(str, (tmp_path / "whole").glob("my-*")))
    assert piecework.load(first).fingerprint == tokenizer.fingerprint
    tokenizer.save_vocabulary(tmp_path)
    size = {"expected_vocab_size": tokenizer.vocab_size} if kind == "yue2" else {}
    assert piecework.load(tmp_path, kind, **size).fingerprint == tokenizer.fingerprint


def test_saving_replaces_an_earlier_tokenizer_and_nothing_else(folders, tmp_path):
    earlier = piecework.load(folders["pegasus"], "pegasus", chat_template="x")
    earlier.add_tokens("zorp")
    earlier.save_pretrained(tmp_path)
    for unrelated in ("model.safetensors", "notes.txt"):
        (tmp_path / unrelated).write_text("weights")
    later = piecework.load(folders["roformer"], "roformer")
    later.save_pretrained(tmp_path)
    assert pickle.dumps(piecework.load(tmp_path)) == pickle.dumps(later)
    assert (tmp_path / "model.safetensors").read_text() == (tmp_path / "notes.txt").read_text() == "weights"


def test_a_save_that_fails_leaves_all_as_it_was(folders, tmp_path, monkeypatch):
    tokenizer = piecework.load(folders["pegasus"], "pegasus")
    tokenizer.save_pretrained(tmp_path / "old")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    tokenizer.add_tokens("zorp")
    written = []

    def fill_the_disk(descriptor):
        written.append(descriptor)
        if len(written) % 3 == 0:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_the_disk)
    for folder in ("old", "new"):
        with pytest.raises(piecework.OutputError, match="No space left"):
            tokenizer.save_pretrained(tmp_path / folder)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_what_a_familys_files_cannot_hold_is_refused(folders, tmp_path):
    tokenizer = piecework.load(folders["roformer"], "roformer")
    recipe, vocab = state_of(tokenizer).recipe, tokenizer.get_vocab()
    broken_line = recipe.model.replace(vocab=Lazy.of({**vocab, "x ": len(vocab)}))
    far_token = recipe.added_tokens[0].replace(content="far", id=900)
    for changes, message in [
        ({"normalizers": (Nmt(),)}, "normalizers"),
        ({"model": broken_line}, "the token 'x '"),
        ({"added_tokens": (*recipe.added_tokens, far_token)}, "'far' the id 900"),
    ]:
        with pytest.raises(piecework.UnsupportedError, match=message):
            with_recipe(tokenizer, recipe.replace(**changes)).save_pretrained(tmp_path / "saved")
    with pytest.raises(piecework.UnsupportedError, match="hf upload"):
        tokenizer.save_pretrained(tmp_path / "saved", push_to_hub=True)
    assert not (tmp_path / "saved").exists()


def test_another_vocabulary_is_saved_from_the_recipe(folders, tmp_path):
    tokenizer = piecework.load(folders["pegasus"], "pegasus", model_max_length=9)
    model = state_of(tokenizer).recipe.model
    grown = model.replace(vocab=Lazy.of({**model.vocab.value, "渡轮": len(tokenizer)}))
    with_recipe(tokenizer, state_of(tokenizer).recipe.replace(model=grown)).save_pretrained(tmp_path)
    loaded = piecework.load(tmp_path)
    assert (loaded.tokenize("渡轮"), loaded.model_max_length) == (["渡轮"], 9)


def test_pitfall_a_pickle_needs_no_file_and_has_the_same_bytes_in_another_process(tmp_path):
    tokenizer = small.load(tmp_path / "model", "pegasus", never_split={"c++", "a_b", "x-ray"})
    pickled = pickle.dumps(tokenizer)
    tokenizer(["非常好", "a"], padding=True, truncation=True, max_length=2)
    assert tokenizer.vocab
    assert pickle.dumps(tokenizer) == pickled
    (tmp_path / "model/vocab.txt").unlink()
    script = (
        "import pickle, sys; t = pickle.load(sys.stdin.buffer);"
        "sys.stdout.buffer.write(pickle.dumps((t.encode('\\u975e\\u5e38'), pickle.dumps(t))))"
    )
    environment = {**os.environ, "PIECEWORK_CACHE": str(tmp_path / "cache"), "PYTHONHASHSEED": "7"}
    done = subprocess.run([sys.executable, "-c", script], input=pickled, capture_output=True, env=environment)
    assert pickle.loads(done.stdout) == ([8, 1], pickled)


def test_a_copy_is_independent_and_keeps_the_users_attributes(folders):
    tokenizer = piecework.load(folders["bert"], "bert")
    tokenizer.notes = ["mine"]
    for other in (copy.deepcopy(tokenizer), pickle.loads(pickle.dumps(tokenizer))):
        other.add_tokens("zorp")
        other.model_input_names.pop()
        other.notes.append("yours")
        assert other.fingerprint != tokenizer.fingerprint
    assert (len(tokenizer), len(tokenizer.model_input_names)) == (len(small.WORDS), 3)
    assert tokenizer.notes == ["mine"]


def restored(state):
    tokenizer = piecework.Tokenizer.__new__(piecework.Tokenizer)
    tokenizer.__setstate__(state)
    return tokenizer


def test_a_damaged_or_newer_state_is_refused(folders):
    version, checksum, recipe, settings, attributes = piecework.load(folders["bert"], "bert").__getstate__()
    for state, message in [
        ((version + 1, "anything"), "newer piecework"),
        ((version, checksum, recipe[:-1], settings, attributes), "checksum"),
        ({"vocab": 1}, "shape"),
        ((version, digest(recipe, "[1]"), recipe, "[1]", attributes), "damaged"),
    ]:
        with pytest.raises(piecework.PieceworkError, match=message):
            restored(state)


def test_a_recipe_with_any_byte_changed_runs_or_is_refused(folders):
    version, _, recipe, settings, attributes = piecework.load(folders["bert"], "bert").__getstate__()
    refused = 0
    for at in range(0, len(recipe), 3):
        changed = recipe[:at] + bytes([recipe[at] ^ 0x41]) + recipe[at + 1 :]
        try:
            restored((version, digest(changed, settings), changed, settings, attributes)).encode("a b", "c")
        except piecework.PieceworkError:
            refused += 1
    assert refused > len(recipe) // 6
