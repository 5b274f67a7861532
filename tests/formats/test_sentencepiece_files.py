"""SentencePiece's files: alone, under each class, saved, and damaged."""

import copy
import json
import os
import pickle
import shutil
import struct

import pytest
from huggingface_hub import hf_hub_download
from support import models
from support.sentencepiece_models import LIKE_LLAMA, original, trained
from support.texts import HARD_TEXTS, PROSE

import piecework
from piecework.formats import sentencepiece as reader
from piecework.formats.sentencepiece.protobuf import write_fields

GEMMA = {
    **LIKE_LLAMA,
    "pad_id": 0,
    "eos_id": 1,
    "bos_id": 2,
    "unk_id": 3,
    "eos_piece": "<eos>",
    "bos_piece": "<bos>",
    "add_dummy_prefix": False,
    "user_defined_symbols": ("<mask>", "\n"),
}
LIKE_T5 = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
ALBERT = {
    "pad_id": 0,
    "unk_id": 1,
    "bos_id": -1,
    "eos_id": -1,
    "control_symbols": ("[CLS]", "[SEP]", "[MASK]"),
}
XLNET = {
    "control_symbols": ("<cls>", "<sep>", "<pad>", "<mask>", "<eod>"),
    "user_defined_symbols": ("<eop>",),
}
CLASSES = {
    "llama": ("LlamaTokenizer", "tokenizer.model", LIKE_LLAMA, {"add_bos_token": True}),
    "llama, new": ("LlamaTokenizer", "tokenizer.model", LIKE_LLAMA, {"add_bos_token": True, "legacy": False}),
    "gemma": ("GemmaTokenizer", "tokenizer.model", GEMMA, {"add_bos_token": True, "add_eos_token": True}),
    "t5": ("T5Tokenizer", "spiece.model", LIKE_T5, {"extra_ids": 5}),
    "xlm-roberta": ("XLMRobertaTokenizer", "sentencepiece.bpe.model", {}, {}),
    "mbart": ("MBartTokenizer", "sentencepiece.bpe.model", {}, {"src_lang": "de_DE"}),
    "mbart-50": (
        "MBart50Tokenizer",
        "sentencepiece.bpe.model",
        {},
        {"src_lang": "gl_ES", "bos_token": "<s>"},
    ),
    "albert": ("AlbertTokenizer", "spiece.model", ALBERT, {}),
    "albert, cased": (
        "AlbertTokenizer",
        "spiece.model",
        ALBERT,
        {"do_lower_case": False, "keep_accents": True},
    ),
    "xlnet": ("XLNetTokenizer", "spiece.model", XLNET, {}),
    "pegasus": ("PegasusTokenizer", "spiece.model", LIKE_T5, {}),
}


def write(folder, data, name="tokenizer.model", **config):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(data)
    if config:
        (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def folder_of(case, tmp_path):
    class_name, file, options, config = CLASSES[case]
    return write(tmp_path / "model", trained(**options), file, tokenizer_class=class_name, **config)


@pytest.mark.parametrize("name", ["m.model", "tokenizer.model", "tokenizer.model.v3", "source.spm", "blob"])
def test_alone_it_gives_sentencepieces_ids_and_adds_nothing(tmp_path, name):
    data = trained(**LIKE_LLAMA)
    write(tmp_path, data, name)
    for source in [tmp_path / name, tmp_path][: 1 if name == "blob" else 2]:
        ours = piecework.load(source)
        assert ours(HARD_TEXTS)["input_ids"] == original(data).encode(HARD_TEXTS)
    assert ours.special_tokens_map == {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
    ids = [1, *ours.encode("the 🌊"), 2]
    assert (ours.decode(ids), ours.decode(ids, skip_special_tokens=True)) == ("<s> the 🌊</s>", "the 🌊")
    assert ours.tokenize(" the ferry") == original(data).encode(" the ferry", out_type=str)


def test_options_of_a_model_alone(tmp_path):
    write(tmp_path, data := trained(**LIKE_LLAMA))
    ids = original(data).encode("the")
    assert piecework.load(tmp_path, add_bos_token=True).encode("the") == [1, *ids]
    assert piecework.load(tmp_path, split_special_tokens=False).encode("<s>the") == [1, *ids]
    bare = piecework.load(tmp_path, add_prefix_space=False)
    assert (bare.add_prefix_space, bare.encode(" the"), bare.decode(ids)) == (False, ids, " the")
    with pytest.raises(piecework.UsageError, match="do_lower_case"):
        piecework.load(tmp_path, do_lower_case=True)


def test_a_chat_template_writes_control_tokens_and_a_message_cannot(tmp_path):
    template = "{{ bos_token }}{{ messages[0].content }}{{ eos_token }}"
    ours = piecework.load(write(tmp_path, trained(**LIKE_LLAMA)), chat_template=template)
    for content in ("the ferry", "the </s> ferry"):
        ids = ours.apply_chat_template([{"role": "user", "content": content}], return_dict=False)
        assert (ids[0], ids[-1], ours.decode(ids, skip_special_tokens=True)) == (1, 2, content)


@pytest.mark.parametrize("case", CLASSES)
def test_a_class_gives_what_transformers_does(tmp_path, case):
    from transformers import AutoTokenizer

    folder = folder_of(case, tmp_path)
    ours, theirs = piecework.load(folder), AutoTokenizer.from_pretrained(folder)
    texts = [*PROSE[:-1], "``Café'' ISLAND"]
    if case != "llama":  # transformers 5 takes `legacy` to be false unless it is given.
        texts.append(f"the{ours.eos_token}ferry")
    assert ours(texts)["input_ids"] == theirs(texts)["input_ids"]
    keywords = {"return_token_type_ids": True, "return_special_tokens_mask": True}
    assert ours(*PROSE[:2], **keywords) == dict(theirs(*PROSE[:2], **keywords))
    assert (len(ours), ours.padding_side) == (len(theirs), theirs.padding_side)
    assert ours.special_tokens_map == theirs.special_tokens_map


@pytest.mark.parametrize("case", [*CLASSES, None])
def test_saving_and_pickling_keep_everything(tmp_path, case):
    folder = folder_of(case, tmp_path) if case else write(tmp_path / "model", trained())
    ours = piecework.load(folder)
    ours.add_tokens(["lighthouse!"])
    unpickled, file = pickle.loads(pickle.dumps(ours)), next(folder.glob("*.model"))
    for name, tokenizer in {"saved": ours, "copied": copy.deepcopy(ours), "rewritten": unpickled}.items():
        tokenizer.save_pretrained(tmp_path / name)
        again = piecework.load(tmp_path / name)
        assert (again.fingerprint, again.all_special_tokens) == (ours.fingerprint, ours.all_special_tokens)
    assert {(tmp_path / name / file.name).read_bytes() for name in ("saved", "copied")} == {file.read_bytes()}
    saved, first = (original(path.read_bytes()) for path in (tmp_path / "rewritten" / file.name, file))
    assert saved.encode(HARD_TEXTS) == first.encode(HARD_TEXTS)
    assert saved.unk_id() == first.unk_id()
    assert first.eos_id() in (-1, saved.eos_id())


def m2m100_folder(folder, dropped=0):
    model = original(data := trained(model_type="bpe"))
    pieces = sorted(map(model.id_to_piece, range(3, len(model))))[dropped:]
    texts = ["<s>", "<pad>", "</s>", "<unk>", *pieces, "madeupword0000"]
    write(folder, data, "sentencepiece.bpe.model", tokenizer_class="M2M100Tokenizer", src_lang="de")
    (folder / "vocab.json").write_text(json.dumps({text: id_ for id_, text in enumerate(texts)}))
    return folder


def test_m2m100_numbers_its_pieces_by_its_vocabulary(tmp_path):
    from transformers import M2M100Tokenizer

    folder = m2m100_folder(tmp_path / "model")
    ours, theirs = (
        piecework.load(folder, tgt_lang="zu"),
        M2M100Tokenizer.from_pretrained(folder, tgt_lang="zu"),
    )
    texts = [*PROSE, "madeupword0000 𓀀"]
    wanted = dict(theirs(texts, text_target=texts))
    pickle.loads(pickle.dumps(ours)).save_pretrained(tmp_path / "rewritten")
    ours.save_pretrained(tmp_path / "saved")
    for tokenizer in (ours, piecework.load(tmp_path / "saved"), piecework.load(tmp_path / "rewritten")):
        assert tokenizer(texts, text_target=texts) == wanted
    assert ours.get_lang_id("zh") == theirs.get_lang_id("zh")
    assert ours.decode(wanted["labels"][0], skip_special_tokens=True) == PROSE[0]


def test_m2m100_is_refused_where_its_two_files_disagree(tmp_path):
    with pytest.raises(piecework.UnsupportedError, match=r"only one of it and vocab\.json has"):
        piecework.load(m2m100_folder(tmp_path, dropped=1))


def test_files_of_another_tokenizer_in_the_folder_do_not_win(tmp_path):
    ours = piecework.load(folder_of("llama", tmp_path))
    ours.save_pretrained(write(tmp_path / "saved", b"YQ== 0\n", "ranks.tiktoken"))
    assert piecework.load(tmp_path / "saved").fingerprint == ours.fingerprint


def test_pack_draws_no_special_token_from_text(tmp_path):
    ours = piecework.load(folder_of("gemma", tmp_path))
    text = "the <mask> ferry<eos>\n"
    (tmp_path / "texts.jsonl").write_text(json.dumps({"text": text}))
    piecework.pack(ours, [tmp_path / "texts.jsonl"], tmp_path / "packed")
    ids = piecework.TokenDataset(tmp_path / "packed")[0].tolist()
    assert ours.decode(ids, skip_special_tokens=True) == text


def test_a_template_that_the_class_cannot_hold_is_not_saved(tmp_path):
    ours = piecework.load(folder_of("t5", tmp_path), add_eos_token=False)
    assert 1 not in ours.encode("the")
    with pytest.raises(piecework.UnsupportedError, match="Pickle it"):
        ours.save_pretrained(tmp_path / "saved")


@pytest.mark.parametrize(
    ("name", "file"), [("t5", "spiece.model"), ("xlm-roberta", "sentencepiece.bpe.model")]
)
def test_a_real_model_gives_what_its_tokenizer_json_does(tmp_path, tokenizer_of, name, file):
    for needed in (file, "config.json"):
        shutil.copy(hf_hub_download(models.HUB[name], needed), tmp_path)
    ours, theirs = piecework.load(tmp_path), tokenizer_of(name)
    texts = [*PROSE, "a <mask> b <extra_id_7>.</s>"]
    assert ours(texts, texts)["input_ids"] == theirs(texts, texts)["input_ids"]
    assert ours.get_vocab() == theirs.get_vocab()
    long = " ".join(PROSE * 200)
    shift, ids = name != "t5", original((tmp_path / file).read_bytes()).encode(long)
    assert ours.encode(long, add_special_tokens=False) == [id_ + shift if id_ else 3 for id_ in ids]


def test_a_class_that_is_not_known_is_refused_unless_the_caller_wants_the_bare_ids(tmp_path):
    write(tmp_path, data := trained(), tokenizer_class="CamembertTokenizer")
    with pytest.raises(piecework.UnsupportedError, match=r"CamembertTokenizer.*family="):
        piecework.load(tmp_path)
    assert piecework.load(tmp_path, family="sentencepiece").encode(PROSE[0]) == original(data).encode(
        PROSE[0]
    )


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"tokenizer_class": "PegasusTokenizer"}, "starts with <pad>, </s>"),
        ({"tokenizer_class": "T5Tokenizer", "extra_ids": 10**9}, "extra_ids"),
        ({"tokenizer_class": "T5Tokenizer", "extra_ids": "7"}, "extra_ids"),
        ({"sp_model_kwargs": {"enable_sampling": True}}, "random ids"),
    ],
)
def test_a_configuration_that_cannot_be_followed_is_refused(tmp_path, config, message):
    with pytest.raises(piecework.PieceworkError, match=message):
        piecework.load(write(tmp_path, trained(), **config))


def test_of_two_models_in_a_folder_neither_is_guessed(tmp_path):
    write(write(tmp_path, trained(), "source.spm"), trained(), "target.spm")
    with pytest.raises(piecework.MissingFileError, match="2 SentencePiece models"):
        piecework.load(tmp_path)


def test_a_warm_load_parses_no_piece(tmp_path, monkeypatch):
    ids = piecework.load(write(tmp_path, trained())).encode(PROSE[0])
    monkeypatch.delattr(reader, "read_fields")
    assert piecework.load(tmp_path).encode(PROSE[0]) == ids


def piece(text, kind=1, score=0.0):
    return write_fields([(1, write_fields([(1, text), (2, score), (3, kind)]))])


DAMAGES = {
    "the file is empty": lambda data: b"",
    "no SentencePiece model": lambda data: b"<!DOCTYPE html>",
    "Git LFS": lambda data: b"version https://git-lfs.github.com/spec/v1\n",
    "runs past the end.*cut short": lambda data: data[:-9],
    "settings.*missing": lambda data: piece(b"<unk>", 2),
    "listed twice": lambda data: data + piece(b"e"),
    "is empty": lambda data: data + piece(b""),
    "not UTF-8": lambda data: data + piece(b"\xff"),
    "score.* is nan": lambda data: data + piece(b"qq", score=float("nan")),
    "the type 9": lambda data: data + piece(b"qq", 9),
    "one unknown piece": lambda data: data + piece(b"qq", 2),
    "each byte": lambda data: data + piece(b"<0x41>", 6),
    "too long": lambda data: data + piece(b"q" * 9000),
    "model type word": lambda data: trained(model_type="word"),
    "character map": lambda data: data + write_fields([(3, write_fields([(2, struct.pack("<I", 99))]))]),
}


@pytest.mark.parametrize("cause", DAMAGES)
def test_a_damaged_file_is_refused_with_its_name_and_the_cause(tmp_path, cause):
    with pytest.raises(piecework.PieceworkError, match=rf"m\.model.*{cause}"):
        piecework.load(write(tmp_path, DAMAGES[cause](trained()), "m.model") / "m.model")


def test_a_huge_file_is_refused(tmp_path):
    os.truncate(write(tmp_path, trained()) / "tokenizer.model", 65 << 20)
    with pytest.raises(piecework.LimitError, match=r"tokenizer\.model is larger than 64 MiB"):
        piecework.load(tmp_path)
