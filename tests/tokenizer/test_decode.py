"""`decode` and its kin on real vocabularies."""

import array
import json
import pickle
import random
import shutil

import numpy as np
import pytest
from support import models
from support.texts import HARD_TEXTS

import piecework
from piecework import InputTypeError, UsageError
from piecework.tokenizer.state import state_of


@pytest.mark.filterwarnings("ignore:clean_up_tokenization_spaces")
@pytest.mark.parametrize("name", ["gpt2", "bert-uncased", "t5"])
def test_hub_models_decode_as_in_transformers(name, tokenizer_of, reference_of):
    ours, theirs = tokenizer_of(name), reference_of(name)
    rng = random.Random(0)
    rows = theirs(HARD_TEXTS)["input_ids"] + [rng.choices(range(len(ours) + 50), k=12) for _ in range(200)]
    for skips in (False, True):
        for cleans_up in (None, False, True):
            options = {"skip_special_tokens": skips, "clean_up_tokenization_spaces": cleans_up}
            assert ours.batch_decode(rows, **options) == theirs.batch_decode(rows, **options)
    for text in HARD_TEXTS:
        tokens = theirs.tokenize(text)
        assert ours.convert_tokens_to_string(tokens) == theirs.convert_tokens_to_string(tokens)


def test_asking_a_bpe_model_for_clean_up_warns(gpt2):
    with pytest.warns(UserWarning, match="clean_up_tokenization"):
        text = gpt2.decode(gpt2.encode("it 's ok ."), clean_up_tokenization_spaces=True)
    assert text == "it 's ok ."
    assert gpt2.clean_up_tokenization(text) == "it's ok."


def test_a_configuration_can_insist_on_clean_up_for_bpe(tmp_path):
    shutil.copy(models.folder("gpt2") / "tokenizer.json", tmp_path)
    keys = ["", "_for_bpe_even_though_it_will_corrupt_output"]
    config = {f"clean_up_tokenization_spaces{key}": True for key in keys}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    tokenizer = piecework.load(tmp_path)
    assert tokenizer.decode(tokenizer.encode("it 's ok .")) == "it's ok."


def test_decoding_leaves_nothing_in_a_pickle():
    pegasus = models.load("pegasus")
    before = pickle.dumps(pegasus)
    pegasus.decode([1], skip_special_tokens=True)
    assert pickle.dumps(pegasus) == before


def test_a_long_row_equals_the_plain_path(family):
    ids = random.Random(0).choices(range(len(family) + 5), k=50_000)
    plain = state_of(family).engine.decoder.decode(ids, clean_up=True, plainly=True)
    assert family.decode(ids, clean_up_tokenization_spaces=True) == plain


@pytest.mark.parametrize(
    "hold",
    [
        tuple,
        iter,
        lambda ids: array.array("i", ids),
        lambda ids: {"input_ids": ids},
        lambda ids: list(np.array(ids)),
        lambda ids: np.repeat(ids, 2)[::2],
        lambda ids: np.array(ids[::-1])[::-1],
        *(lambda ids, kind=kind: np.array(ids, kind) for kind in ("i2", "u2", "i4", "u4", "u8", ">i4", "O")),
    ],
)
def test_ids_in_any_container(gpt2, hold):
    assert gpt2.decode(hold([15496, 11, 995])) == "Hello, world"


def test_tensors(gpt2):
    torch = pytest.importorskip("torch")
    ids = torch.tensor([[15496, 11], [995, 0]])
    assert gpt2.decode(ids) == gpt2.batch_decode(list(ids)) == ["Hello,", " world!"]
    assert gpt2.decode(ids[0]) == gpt2.decode(list(ids[0])) == "Hello,"
    assert gpt2.decode(ids[0, 0]) == "Hello"


def test_batches(gpt2):
    assert gpt2.decode([[15496], []]) == ["Hello", ""]
    assert gpt2.batch_decode(np.array([[15496], [995]])) == ["Hello", " world"]
    assert gpt2.batch_decode(gpt2.encode_batch(["a b", ""])) == ["a b", ""]
    assert gpt2.batch_decode([]) == []
    assert gpt2.batch_decode([15496, 995]) == ["Hello world"]


@pytest.mark.parametrize("id_", [-1, -100, 10**6, 2**31, 2**32 + 5, 2**63, 2**70, -(2**63)])
def test_an_id_out_of_range_is_unknown(family, id_):
    expected = "<unk>" if state_of(family).recipe.conventions == "python" else ""
    assert family.decode([id_]) == family.decode(np.array([id_]), skip_special_tokens=True) == expected


@pytest.mark.parametrize(
    "ids", [None, "12", b"12", 1.5, [1.0], ["a"], [1, None], [1, [2]], [[[1]]], np.ones(2)]
)
def test_wrong_types_are_errors(gpt2, ids):
    for method in (gpt2.decode, gpt2.batch_decode, gpt2.stream, gpt2.stream().push):
        with pytest.raises(InputTypeError):
            method(ids)


def test_wrong_tokens_are_errors(yue2):
    with pytest.raises(InputTypeError, match="Token 1"):
        yue2.convert_tokens_to_string(["SGk=", None])
    with pytest.raises(UsageError, match="base64"):
        yue2.convert_tokens_to_string(["灯"])


def test_unknown_keywords_are_errors(gpt2):
    for method in (gpt2.decode, gpt2.batch_decode, gpt2.stream):
        with pytest.raises(InputTypeError, match="skip_special"):
            method([0], skip_special=True)


def test_an_item_that_empties_its_list_does_no_harm(gpt2):
    class Greeting:
        def __index__(self):
            ids.clear()
            return 15496

    ids = [0, Greeting(), *range(1000)]
    assert gpt2.decode(ids) == "!Hello"


def test_ids_of_a_padded_embedding_are_dropped(yue2, gpt2):
    assert yue2.decode([9707, 151900, -1, 151847, 0]) == "Hello<abc>!"
    assert gpt2.decode([15496, 60000, 0]) == "Hello!"


def test_spaces_around_an_added_token_are_kept():
    gpt2 = models.load("gpt2")
    assert gpt2.decode([64, 220, 50257, 275]) == "a  b"
    gpt2.add_tokens(["zorp"])
    assert gpt2.decode([64, 220, 50257, 275]) == "a zorp b"


def test_yue2_replaces_a_broken_character(yue2):
    assert yue2.decode([172, 63219, 64]) == "\ufffda"


def test_roformer_spaces_all_but_punctuation_and_continuations(roformer):
    ids = roformer.convert_tokens_to_ids(["##s", "灯", "塔", ",", "[MASK]", "go", "##ing"])
    assert roformer.decode(ids) == "##s 灯 塔, [MASK] going"


def test_pegasus_never_skips_id_2(pegasus):
    assert pegasus.decode([2, 3, 100, 1, 103], skip_special_tokens=True) == "<mask_1> [MASK]"


def test_added_tokens_part_pegasus_text_into_runs():
    pegasus = models.load("pegasus")
    pegasus.add_tokens(["<lamp>"])
    ids = pegasus.convert_tokens_to_ids(["灯", "<lamp>", "塔", "。", "</s>"])
    assert pegasus.decode(ids) == "灯 <lamp> 塔。</s>"
    assert pegasus.decode(ids, spaces_between_special_tokens=False) == "灯<lamp>塔。</s>"


def test_the_python_originals_skip_the_present_special_tokens():
    tokenizer = models.load("speech2text2")
    tokenizer.add_special_tokens({"additional_special_tokens": ["<x>"]})
    ids = tokenizer.convert_tokens_to_ids(["the", "<x>", "</s>"])
    assert tokenizer.decode(ids, skip_special_tokens=True) == "the"
    tokenizer.additional_special_tokens = []
    assert tokenizer.decode(ids, skip_special_tokens=True) == "the <x>"


def test_r7_a_negative_id_is_dropped(roformer):
    assert roformer.decode([-1, 101]) == "[CLS]"


def test_p8_one_id_decodes_like_a_list_of_one(pegasus):
    assert pegasus.decode(5) == "[unused5]"


def test_p9_an_empty_continuation_comes_first(pegasus):
    assert pegasus.convert_tokens_to_string(["##", "ab"]) == "ab"


def test_s5_one_id_decodes_like_a_list_of_one(speech2text2):
    assert speech2text2.decode(speech2text2.convert_tokens_to_ids("the")) == "the"


def test_y1_decoding_options_are_honoured(yue2):
    assert yue2.decode([151643, 55, 151850], skip_special_tokens=True) == "X"
    assert yue2.decode(yue2.encode("X ."), clean_up_tokenization_spaces=True) == "X."


def test_y4_batches_and_single_ids(yue2):
    assert yue2.batch_decode([[55], [56]]) == yue2.batch_decode([55, 56]) == ["X", "Y"]
    assert yue2.decode(55) == "X"


def test_y5_token_strings_are_read_as_base64(yue2):
    assert yue2.convert_tokens_to_string(["SGVsbG8=", "LA==", "<abc>"]) == "Hello,<abc>"
