"""Added and special tokens, against transformers."""

import copy
import threading

import numpy as np
import pytest
import tokenizers
import transformers
from hypothesis import given, strategies as st
from support import models, small

import piecework
from piecework import AddedToken

CONTENTS = ["zorp", "Zed", "zo", "<X>", "<X>>", "hello", "天气", "a b", "[MASK]"]
flags = st.dictionaries(st.sampled_from(["single_word", "lstrip", "rstrip", "normalized"]), st.booleans())
tokens = st.lists(
    st.tuples(st.sampled_from(CONTENTS), st.none() | flags), max_size=3, unique_by=lambda t: t[0]
)
steps = st.lists(st.tuples(st.sampled_from(["plain", "special", "listed"]), tokens), max_size=3)
texts = st.lists(st.sampled_from([*CONTENTS, "ZORP", "zed", " ", "a", ","]), max_size=6).map("".join)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return small.write(tmp_path_factory.mktemp("bert"), "bert", config={"model_type": "bert"})


def add(tokenizer, way, described, make):
    made = [content if given is None else make(content, **given) for content, given in described]
    if way == "listed":
        return tokenizer.add_special_tokens({"additional_special_tokens": made})
    return tokenizer.add_tokens(made, special_tokens=way == "special")


@given(steps, texts, st.sampled_from([AddedToken, tokenizers.AddedToken]))
def test_any_additions_do_what_they_do_in_transformers(folder, steps, text, make):
    ours, theirs = piecework.load(folder), transformers.BertTokenizer.from_pretrained(folder)
    for way, described in steps:
        assert add(ours, way, described, make) == add(theirs, way, described, tokenizers.AddedToken)
    assert (ours.get_vocab(), len(ours)) == (theirs.get_vocab(), len(theirs))
    assert ours.all_special_ids == theirs.all_special_ids
    assert ours.encode(text) == theirs.encode(text)
    for id_, token in theirs.added_tokens_decoder.items():
        assert ours.added_tokens_decoder[id_] == AddedToken(**token.__getstate__())


def test_many_tokens_at_once_and_one_by_one(folder):
    """A quadratic table would take hours."""
    words = [f"<{number}>" for number in range(100_000)]
    tokenizer, size = piecework.load(folder), len(small.WORDS)
    assert tokenizer.add_tokens(words[:70_000]) == 70_000
    assert all(tokenizer.add_tokens(word) == 1 for word in words[70_000:])
    assert tokenizer.encode("<5><99999>", add_special_tokens=False) == [size + 5, size + 99_999]


def test_tokens_added_while_another_thread_encodes_are_not_lost(folder):
    tokenizer, done = piecework.load(folder), threading.Event()

    def encode():
        while not done.is_set():
            tokenizer.encode("a")

    thread = threading.Thread(target=encode)
    thread.start()
    try:
        for number in range(100):
            tokenizer.add_tokens(f"<{number}>")
            assert tokenizer.tokenize(f"<{number}>") == [f"<{number}>"]
    finally:
        done.set()
        thread.join()


def test_pitfall_spaces_around_an_added_token(gpt2):
    tokenizer = copy.copy(gpt2)
    tokenizer.add_tokens(["zorp"])
    assert tokenizer.encode("a zorp b") == [64, 220, 50257, 275]
    assert tokenizer.decode([64, 220, 50257, 275]) == "a zorp b"
    assert len(gpt2) == 50257


@pytest.mark.parametrize("family", ["bert", "pegasus", "speech2text2"])
def test_tokens_that_leave_the_list_are_still_cut_out(tmp_path, family):
    tokenizer = small.load(tmp_path, family)
    tokenizer.add_special_tokens({"additional_special_tokens": ["<A>"]})
    tokenizer.add_special_tokens({"additional_special_tokens": ["<B>"]})
    tokenizer.add_special_tokens({"extra_special_tokens": ["<B>", "<C>"]}, False)
    assert tokenizer.additional_special_tokens == ["<B>", "<C>"]
    assert tokenizer.tokenize("<A><B>") == ["<A>", "<B>"]


def test_roles_are_assigned_by_token_or_by_id(folder):
    tokenizer = piecework.load(folder)
    tokenizer.eos_token = tokenizer.sep_token
    tokenizer.bos_token_id = 5
    tokenizer.mask_token = None
    assert (tokenizer.eos_token_id, tokenizer.bos_token, tokenizer.mask_token_id) == (6, "[CLS]", None)
    assert list(tokenizer.special_tokens_map)[:2] == ["bos_token", "eos_token"]
    with pytest.raises(piecework.UsageError, match="No token has the id 999"):
        tokenizer.pad_token_id = 999


def test_a_models_own_roles(folder, tmp_path):
    tokenizer = piecework.load(folder, image_token="<image>", extra_special_tokens={"cue": "<cue>"})
    tokenizer.save_pretrained(tmp_path)
    for loaded in (tokenizer, copy.deepcopy(tokenizer), piecework.load(tmp_path)):
        assert (loaded.image_token, loaded.cue) == ("<image>", "<cue>")
        assert loaded.encode("<image>")[1] == loaded.image_token_id
    with pytest.raises(piecework.UsageError, match="'encode' cannot be"):
        piecework.load(folder, extra_special_tokens={"encode": "<x>"})


def test_conversions_take_arrays_and_ids_out_of_range(folder):
    tokenizer = piecework.load(folder)
    assert tokenizer.convert_ids_to_tokens(np.array([5, 8]), skip_special_tokens=True) == ["非常"]
    assert tokenizer.convert_ids_to_tokens(np.int64(8)) == "非常"
    assert tokenizer.convert_ids_to_tokens([-1, 2**70]) == [None, None]
    assert tokenizer.convert_tokens_to_ids(["非常", "\ud800", AddedToken("[CLS]")]) == [8, 4, 5]


@pytest.mark.parametrize(
    "call",
    [
        lambda t: t.add_tokens(["fine", 5]),
        lambda t: t.add_tokens(["fine", "\ud800"]),
        lambda t: t.add_tokens(["fine", "long" * 300]),
        lambda t: t.add_special_tokens(["<x>"]),
        lambda t: t.add_special_tokens({"eos_token": "<x>", "odd_token": "<y>"}),
        lambda t: t.add_special_tokens({"additional_special_tokens": "<x>"}),
        lambda t: t.convert_ids_to_tokens([1.5]),
        lambda t: t.convert_tokens_to_ids([None]),
    ],
)
def test_a_wrong_argument_changes_nothing(folder, call):
    tokenizer = piecework.load(folder)
    before = tokenizer.__getstate__()
    with pytest.raises(piecework.PieceworkError):
        call(tokenizer)
    assert tokenizer.__getstate__() == before


@pytest.mark.parametrize(
    ("kind", "options", "role", "single", "pair"),
    [
        ("gpt2", {"add_bos_token": True, "add_eos_token": True}, "eos_token", "E a N", "E a N E b N"),
        ("gpt2", {"add_bos_token": True, "add_eos_token": True}, "bos_token", "N a E", "N a E N b E"),
        ("gpt2", {}, "eos_token", "a", "a b"),
        ("roberta", {}, "eos_token", "<s> a N", "<s> a N N b N"),
        ("bert", {}, "cls_token", "N a [SEP]", "N a [SEP] b [SEP]"),
        ("roformer", {}, "sep_token", "[CLS] a N", "[CLS] a N b N"),
        ("pegasus", {}, "eos_token", "a N", "a b N"),
    ],
)
def test_a_replaced_start_or_end_token_is_the_one_that_is_added(kind, options, role, single, pair, tmp_path):
    tokenizer = small.load(tmp_path, kind, **options)
    tokenizer.encode("a")
    tokenizer.add_special_tokens({role: "<new>"})
    for texts, expected in (["a"], single), (["a", "b"], pair):
        tokens = [{"E": "<|endoftext|>", "N": "<new>"}.get(name, name) for name in expected.split()]
        assert tokenizer.convert_ids_to_tokens(tokenizer.encode(*texts)) == tokens


def test_a_start_token_is_replaced_by_an_option_or_an_assignment(tmp_path):
    tokenizer = piecework.load(small.write_llama(tmp_path), bos_token="<new>")
    assert tokenizer.tokenize("a", add_special_tokens=True) == ["<new>", "▁a"]
    tokenizer.bos_token = "</s>"
    assert tokenizer.tokenize("a", add_special_tokens=True) == ["</s>", "▁a"]
    with pytest.raises(piecework.UsageError, match="add_special_tokens"):
        tokenizer.bos_token = "<unknown>"
    assert tokenizer.bos_token == "</s>"


@given(words=st.lists(st.text("aäčéĠß渡 ", min_size=1, max_size=4), max_size=4), special=st.booleans())
def test_an_added_word_decodes_to_itself(gpt2, words, special):
    tokenizer = copy.copy(gpt2)
    tokenizer.add_tokens([f"<{word}>" for word in words] if special else words, special)
    text = " é ".join(f"<{word}>" for word in words)
    ids, stream = tokenizer.encode(text), tokenizer.stream()
    assert tokenizer.decode(ids) == stream.push(ids) + stream.flush() == text
    assert tokenizer.convert_tokens_to_string(tokenizer.tokenize(text)) == text


@pytest.mark.parametrize("trimmer_knows", [True, False])
def test_an_added_token_leaves_its_neighbours_offsets_whole(trimmer_knows):
    tokenizer = models.load("roberta" if trimmer_knows else "gpt2", add_prefix_space=True, trim_offsets=True)
    tokenizer.add_tokens(["<place>"], special_tokens=True)
    text = "<place>Pier nine<place>café<place> a<place>a"
    expected = ["<place>", "Pier", "nine", "<place>", "café", "<place>", "a", "<place>", "a"]
    call = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    for spans in call.offset_mapping, tokenizer.encode_batch([text], False, offsets=True).offsets:
        assert [text[start:end] for start, end in spans] == expected


@pytest.mark.parametrize("name", ["xlm-roberta", "t5", "gpt2", "bert-uncased", "speech2text2", "pegasus"])
def test_no_text_gives_a_special_token_when_they_are_split(name):
    tokenizer = models.load(name)
    tokenizer.add_special_tokens({"additional_special_tokens": ["the", "in"]})
    special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    text = "".join(f"was 9{token} now {token}\n{token}" for token in tokenizer.all_special_tokens)
    assert special & set(tokenizer.encode(text, add_special_tokens=False))
    assert not special & set(tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))
    plain = "A ferry leaves at 7, 今天"
    assert tokenizer.encode(plain, split_special_tokens=True) == tokenizer.encode(plain)


LLAMA_WORDS = ["渡轮", "渡", "a|b)", "the ferry", "\\x{41}"]


@given(st.lists(st.sampled_from([*LLAMA_WORDS, "坐", " ", "a", "the", "</s>"]), max_size=6).map("".join))
def test_under_llamas_prefix_a_word_is_found_anywhere_here_and_in_tokenizers(llama_with_words, text):
    ours, again, theirs = llama_with_words
    row, wanted = ours(text, return_offsets_mapping=True), theirs.encode(text)
    assert row["input_ids"] == again.encode(text) == wanted.ids
    assert row["offset_mapping"] == wanted.offsets
    assert ours.tokenize(text).count("渡轮") == text.count("渡轮")
    if "</s>" not in text:
        assert ours.decode(row["input_ids"][1:]) == text


@pytest.fixture(scope="module")
def llama_with_words(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    ours = piecework.load(small.write_llama(folder / "first"))
    ours.add_tokens([*LLAMA_WORDS, *(f"word{number}" for number in range(20_000))])
    ours.save_pretrained(folder / "saved")
    again = piecework.load(folder / "saved")
    assert again.fingerprint == ours.fingerprint
    return ours, again, tokenizers.Tokenizer.from_file(str(folder / "saved" / "tokenizer.json"))
