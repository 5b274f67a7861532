"""GGUF files, made here from models whose own files give the right answers."""

import os
import pickle
import struct

import pytest
from support import models
from support.gguf_files import gguf, keys_of_json, keys_of_model, small_bpe
from support.sentencepiece_models import LIKE_LLAMA, original, trained
from support.texts import HARD_TEXTS, PROSE

import piecework
from piecework.files import TextFile
from piecework.formats.gguf.metadata import Metadata
from piecework.formats.gguf.splits import SPLITS
from piecework.formats.sentencepiece import ModelFile

CHAT = "{% for m in messages %}{{ m.content }}{{ eos_token }}{% endfor %}"
PLAIN_TEXTS = [text for text in HARD_TEXTS if "<" not in text]


@pytest.fixture
def load(tmp_path):
    def load(data, **options):
        (tmp_path / "m.gguf").write_bytes(data)
        return piecework.load(tmp_path / "m.gguf", **options)

    return load


def assert_kept(tokenizer, folder):
    tokenizer.save_pretrained(folder)
    for again in (piecework.load(folder), pickle.loads(pickle.dumps(tokenizer))):
        assert again.fingerprint == tokenizer.fingerprint
        assert again.special_tokens_map == tokenizer.special_tokens_map
        assert again.chat_template == tokenizer.chat_template


def assert_alike(ours, theirs):
    assert ours(HARD_TEXTS, return_offsets_mapping=True) == theirs(HARD_TEXTS, return_offsets_mapping=True)
    rows = theirs(HARD_TEXTS)["input_ids"]
    assert ours.decode(rows, clean_up_tokenization_spaces=False) == theirs.decode(rows, False, False)


def test_byte_bpe_gives_what_its_tokenizer_json_does(load, smollm2, tmp_path):
    keys = keys_of_json(models.folder("smollm2") / "tokenizer.json")
    template = {"tokenizer.chat_template": smollm2.chat_template}
    ours = load(gguf(template, model="gpt2", pre="smollm", bos_token_id=1, eos_token_id=2, **keys))
    assert_alike(ours, smollm2)
    chat = [{"role": "user", "content": PROSE[0]}]
    assert ours.apply_chat_template(chat) == smollm2.apply_chat_template(chat)
    assert_kept(ours, tmp_path / "saved")


def test_wordpiece_gives_what_bert_does(load, bert, tmp_path):
    keys = keys_of_json(models.folder("bert-uncased") / "tokenizer.json")
    keys["tokens"] = [
        text[2:] if text.startswith("##") else text if text[0] + text[-1] == "[]" else f"▁{text}"
        for text in keys["tokens"]
    ]
    ours = load(gguf(model="bert", **keys), model_input_names=bert.model_input_names)
    assert_alike(ours, bert)
    assert (ours.get_vocab(), ours.special_tokens_map) == (bert.get_vocab(), bert.special_tokens_map)
    assert_kept(ours, tmp_path / "saved")


def test_llamas_kind_gives_sentencepieces_ids(load, tmp_path):
    data = trained(**LIKE_LLAMA)
    keys, theirs = keys_of_model(ModelFile(TextFile("m", data)).recipe.model), original(data)
    ours = load(gguf({"tokenizer.chat_template": CHAT}, model="llama", **keys))
    assert ours(PLAIN_TEXTS)["input_ids"] == theirs.encode(PLAIN_TEXTS, add_bos=True)
    assert ours.encode("a</s>b") == [1, *theirs.encode("a"), 2, *theirs.encode("b")]
    assert_kept(ours, tmp_path / "saved")

    bare = load(gguf(model="llama", add_space_prefix=False, add_bos_token=False, **keys))
    assert bare.encode(" the ferry") == theirs.encode("the ferry")
    assert bare.decode(bare.encode(" the ferry")) == " the ferry"
    phi = load(gguf({"general.name": "Phi-3 mini"}, model="llama", **keys))
    assert phi.encode("a</s>\n b") == ours.encode("a</s>b")


def test_unigram_gives_sentencepieces_ids(load, tmp_path):
    data = trained()
    model, theirs = ModelFile(TextFile("m", data)).recipe.model, original(data)
    ids = {"bos_token_id": 1, "eos_token_id": 2, "seperator_token_id": 2, "unknown_token_id": 0}
    flags = dict.fromkeys(["add_space_prefix", "remove_extra_whitespaces", "add_bos_token"], True)
    ours = load(gguf(model="t5", precompiled_charsmap=model.charsmap, **keys_of_model(model), **ids, **flags))
    assert ours(PLAIN_TEXTS)["input_ids"] == theirs.encode(PLAIN_TEXTS, add_bos=True, add_eos=True)
    assert ours.encode("a", "b") == [1, *theirs.encode("a"), 2, 2, *theirs.encode("b"), 2]
    assert_kept(ours, tmp_path / "saved")


def test_gemmas_kind_merges_characters_and_falls_back_on_bytes(load, tmp_path):
    tokens = ["<bos>", "▁", "a", "▁a", "\n", "\n\n", *(f"<0x{byte:02X}>" for byte in range(256))]
    ours = load(gguf(model="gemma4", tokens=tokens, merges=["▁ a", "\n \n"], bos_token_id=0))
    assert ours.tokenize("a a\n\né") == ["a", "▁a", "\n\n", "<0xC3>", "<0xA9>"]
    assert ours.decode(ours.encode(" a é")) == "<bos> a é"
    assert_kept(ours, tmp_path / "saved")


@pytest.mark.parametrize(
    "name", {splits: name for name, splits in SPLITS.items() if splits.byte_level}.values()
)
def test_every_pre_tokenizer_cuts_as_tokenizers_does_with_its_patterns(load, name):
    from tokenizers import Regex, pre_tokenizers

    cuts = [pre_tokenizers.Split(Regex(source), "isolated") for source in SPLITS[name].patterns]
    theirs, ours = pre_tokenizers.Sequence(cuts), load(gguf(**small_bpe(pre=name, add_bos_token=False)))
    for text in PLAIN_TEXTS:
        row = ours(text)
        spans = [tuple(row.word_to_chars(word)) for word in dict.fromkeys(row.word_ids())]
        assert spans == [span for _, span in theirs.pre_tokenize_str(text)], text


@pytest.mark.parametrize(
    ("pre", "message"), [("new-kind", "'new-kind' is not known"), (None, "names no pre")]
)
def test_an_unknown_pre_tokenizer_is_refused_unless_the_caller_names_one(load, pre, message):
    with pytest.raises(piecework.UnsupportedError, match=rf"m\.gguf.*{message}"):
        load(gguf(**small_bpe(pre=pre)))
    assert load(gguf(**small_bpe(pre=pre)), pre_tokenizer="gpt-2").encode("ab ab") == [256, 257]


def test_a_role_does_not_make_an_ordinary_token_special(load):
    ours = load(gguf(**small_bpe(padding_token_id=64)))
    assert (ours.pad_token, ours.eos_token, ours.encode("ab<|stop|>")) == (None, "<|stop|>", [256, 258])


def test_named_chat_templates(load):
    templates = {"tokenizer.chat_template": CHAT, "tokenizer.chat_template.rag": "b"}
    ours = load(gguf({**templates, "tokenizer.chat_templates": ["rag"]}, **small_bpe()))
    assert ours.chat_template == {"default": CHAT, "rag": "b"}


def test_neither_the_weights_nor_a_known_vocabulary_is_read(load, tmp_path, monkeypatch):
    first = load(gguf(**small_bpe()))
    (path := tmp_path / "blob").write_bytes(gguf({"general.name": "other"}, **small_bpe()))
    os.truncate(path, 1 << 30)
    monkeypatch.delattr(Metadata, "strings")
    assert piecework.load(path).encode("ab ab") == first.encode("ab ab") == [256, 257]


def test_a_tokenizer_outlives_its_file(load, tmp_path):
    load(gguf(**small_bpe()))
    warm = piecework.load(tmp_path / "m.gguf")
    (tmp_path / "m.gguf").write_bytes(b"")
    assert warm.get_vocab()["ab"] == 256


def test_a_folder_with_one_model_needs_no_name(tmp_path):
    for name in ("mmproj-F16.gguf", "tiny-7B-F16-00002-of-00002.gguf"):
        (tmp_path / name).write_bytes(gguf())
    for name in ("tiny-7B-Q4_K_M.gguf", "tiny-7B.IQ2_XS.gguf", "tiny-7B-F16-00001-of-00002.gguf"):
        (tmp_path / name).write_bytes(gguf(**small_bpe()))
    assert piecework.load(tmp_path).encode("ab") == [256]
    (tmp_path / "tiny-1B-Q8_0.gguf").write_bytes(gguf(**small_bpe(add_eos_token=True)))
    with pytest.raises(piecework.UsageError, match=r"gguf_file=.*tiny-1B-Q8_0\.gguf"):
        piecework.load(tmp_path)
    assert piecework.load(tmp_path, gguf_file="tiny-1B-Q8_0.gguf").encode("ab") == [256, 258]
    with pytest.raises(piecework.MissingFileError, match=r"none\.gguf"):
        piecework.load(tmp_path, gguf_file="none.gguf")


SOUND = gguf(**small_bpe())
DAMAGED = {
    "the file is empty": b"",
    "no GGUF file": b"GGML" + SOUND[4:],
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
    "version 1 ": SOUND[:4] + struct.pack("<I", 1) + SOUND[8:],
    "big-endian": SOUND[:4] + struct.pack(">I", 3) + SOUND[8:],
    "65,536 keys": SOUND[:16] + struct.pack("<Q", 1 << 40) + SOUND[24:],
    "MiB of metadata": SOUND.replace(struct.pack("<IQ", 8, 259), struct.pack("<IQ", 8, 1 << 60)),
    "cut short": SOUND[:1000],
    "unknown type 77": SOUND.replace(b"block_count\5", b"block_count\x4d"),
    "not UTF-8": SOUND.replace(b"<|stop|>", b"<|st\xffp|>"),
    "holds no tokenizer": gguf(),
    "'rwkv' is not supported": gguf(**small_bpe(model="rwkv")),
    "no tokenizer.ggml.merges": gguf(**small_bpe(merges=None)),
    "needs 'ba'": gguf(**small_bpe(merges=["b a"])),
    "listed twice": gguf(**small_bpe(tokens=["a", "a"])),
    "2 entries for 259": gguf(**small_bpe(token_type=[1, 1])),
    "kind of array": gguf(**small_bpe(tokens=5)),
    "of the type bool": gguf(**small_bpe(add_bos_token="yes")),
    "bos_token_id is needed": gguf(**small_bpe(add_bos_token=True)),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_a_damaged_file_is_refused_with_its_name_and_the_cause(load, cause):
    with pytest.raises(piecework.PieceworkError, match=rf"m\.gguf.*{cause}"):
        load(DAMAGED[cause])
