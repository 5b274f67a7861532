"""The call and its plainer kin, against transformers where it has the model."""

import copy
import inspect
import logging
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import models
from support.texts import HARD_TEXTS, PROSE

from piecework import InputTypeError, LimitError, UsageError

COMPARED = ["bert-uncased", "gpt2", "roberta", "t5"]


def random_call(rng):
    size, is_pair, as_words = rng.choice([None, 1, 3]), rng.random() < 0.5, rng.random() < 0.2

    def texts():
        made = [
            rng.choice([*PROSE, "Hi", "a <mask> b"])[: rng.choice([8, 30, 200])] for _ in range(size or 1)
        ]
        made = [text.split() for text in made] if as_words else made
        return made if size else made[0]

    flags = ["token_type_ids", "special_tokens_mask", "offsets_mapping", "length", "overflowing_tokens"]
    keywords = {f"return_{flag}": rng.random() < 0.5 for flag in flags}
    keywords.update(
        text=texts(),
        text_pair=texts() if is_pair else None,
        is_split_into_words=as_words,
        add_special_tokens=rng.random() < 0.7,
        truncation=rng.choice([False, True, True, "only_first", "only_second" if is_pair else True]),
        padding=rng.choice([False, "longest", "max_length"]),
        max_length=rng.choice([15, 16, 33, 48]),
        stride=rng.choice([0, 1]),
    )
    if keywords["max_length"] % 8 == 0:
        keywords["pad_to_multiple_of"] = rng.choice([None, 8])
    return keywords


def everything(batch):
    return dict(batch), [(row.tokens, row.word_ids, row.sequence_ids) for row in batch.encodings]


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("name", COMPARED)
def test_random_calls_equal_transformers(name, side, reference_of):
    ours, theirs, rng = models.load(name), copy.deepcopy(reference_of(name)), random.Random(name + side)
    for tokenizer in ours, theirs:
        tokenizer.padding_side = tokenizer.truncation_side = side
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    compared = 0
    for _ in range(150):
        keywords = random_call(rng)
        try:
            expected = everything(theirs(**keywords))
        except BaseException as error:  # a panic in Rust is no Exception
            assert "Truncation error" in str(error) or "stride" in str(error)
            with pytest.raises(UsageError):
                ours(**{**keywords, "return_overflowing_tokens": True})
        else:
            assert everything(ours(**keywords)) == expected, keywords
            compared += 1
    assert compared > 90


@pytest.mark.parametrize("name", COMPARED)
def test_plain_methods_equal_transformers(name, tokenizer_of, reference_of):
    ours, theirs = tokenizer_of(name), reference_of(name)
    for text in HARD_TEXTS:
        assert ours.encode(text) == theirs.encode(text)
        assert ours.encode(text, "Hi", max_length=9) == theirs.encode(text, "Hi", max_length=9)
        assert ours.tokenize(text) == theirs.tokenize(text)
        assert ours.count(text) == len(theirs.encode(text, add_special_tokens=False))


@pytest.mark.parametrize("special", [True, False])
def test_plain_encode_equals_the_call(family, special):
    for text in HARD_TEXTS:
        assert (
            family.encode(text, add_special_tokens=special)
            == family(text, add_special_tokens=special).input_ids
        )


def test_encode_names_add_special_tokens_for_libraries_that_look(bert):
    assert "add_special_tokens" in inspect.signature(bert.encode).parameters


def test_a_batch_may_mix_texts_and_pairs(bert, reference_of):
    samples = ["one", ("two", "three"), ["four", ""]]
    expected = dict(reference_of("bert-uncased")(samples, padding=True))
    assert (
        dict(bert(samples, padding=True)) == dict(bert.batch_encode_plus(samples, padding=True)) == expected
    )


def test_an_empty_second_text_is_a_pair_only_in_a_batch(roformer):
    assert roformer("好", "").input_ids == roformer.encode("好")
    assert roformer(["好"], [""]).input_ids == [[*roformer.encode("好"), roformer.sep_token_id]]


def test_targets_become_labels(t5, reference_of):
    keywords = {"text_target": PROSE[4:6], "truncation": True, "max_length": 12, "padding": True}
    assert dict(t5(PROSE[:2], **keywords)) == dict(reference_of("t5")(PROSE[:2], **keywords))
    assert dict(t5(**keywords)) == dict(reference_of("t5")(**keywords))
    assert [len(row) for row in t5(PROSE[:2], **keywords, max_target_length=5).labels] == [5, 5]


def test_texts_may_be_an_array_or_none_at_all(bert):
    assert bert(np.array(PROSE)) == bert(PROSE)
    assert bert([]).input_ids == []
    assert bert([], padding=True, return_tensors="np").input_ids.shape == (0, 0)


def test_special_tokens_can_be_plain_text_for_one_call(gpt2):
    text, plain = "a<|endoftext|>", [64, 27, 91, 437, 1659, 5239, 91, 29]
    assert gpt2.encode(text, split_special_tokens=True) == plain
    assert gpt2([text], split_special_tokens=True).input_ids == [plain]
    assert gpt2.encode_batch([text], split_special_tokens=True).tolist() == [plain]
    assert (
        gpt2.count(text, split_special_tokens=True)
        == len(gpt2.tokenize(text, split_special_tokens=True))
        == 8
    )
    assert gpt2.encode(text) == gpt2(text).input_ids == [64, 50256]


def test_a_call_sees_each_change_of_the_tokenizer():
    tokenizer = models.load("bert-uncased")

    def call():
        return tokenizer(["zorp [MASK] b", ""], padding=True, truncation=True)

    seen = [call()]
    changes = {"padding_side": "left", "pad_token": "[UNK]", "split_special_tokens": True}
    for name, value in {**changes, "model_max_length": 5, "truncation_side": "left"}.items():
        setattr(tokenizer, name, value)
        assert call() not in seen, name
        seen.append(call())
    tokenizer.model_input_names.remove("token_type_ids")
    assert "token_type_ids" not in call()
    before = tokenizer.encode("zorp")
    tokenizer.add_tokens(["zorp"])
    assert before != tokenizer.encode("zorp") == tokenizer("zorp").input_ids == [101, 30522, 102]


def test_threads_keep_their_own_options(bert):
    def work(index):
        keywords = {"max_length": 4, "truncation": True} if index % 2 else {}
        return {tuple(bert("a b c", **keywords).input_ids) for _ in range(300)}

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(work, range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert results == [{(101, 1037, 1038, 1039, 102)}, {(101, 1037, 1038, 102)}] * 4


def test_a_text_too_long_for_the_model_is_logged_once(caplog):
    tokenizer = models.load("bert-uncased", model_max_length=4)
    with caplog.at_level(logging.WARNING):
        tokenizer("a b c d", verbose=False)
        assert not caplog.messages
        tokenizer("a b c"), tokenizer("a b c d")
    assert caplog.messages == [
        "A text has 5 tokens, but the model takes 4 at most. Pass truncation=True to cut it."
    ]


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"max_lenght": 5}, InputTypeError, "Did you mean 'max_length'"),
        ({"max_seq_len": 5}, InputTypeError, "Unknown keyword 'max_seq_len'"),
        ({"max_length": "5"}, InputTypeError, "max_length must be an int"),
        ({"max_length": -1}, UsageError, "at least 0"),
        ({"max_length": 1}, UsageError, "less than the 2 special tokens"),
        ({"padding": ["yes"]}, UsageError, "padding must be one of"),
        ({"truncation": "longest"}, UsageError, "'longest_first'"),
        ({"truncation": "only_second", "max_length": 3}, UsageError, "there is none"),
        ({"padding_side": "top"}, UsageError, "padding_side"),
        ({"return_tensors": "tf"}, UsageError, "'np', 'pt', 'pd'"),
        (
            {"padding": True, "truncation": True, "max_length": 9, "pad_to_multiple_of": 4},
            UsageError,
            "multiple",
        ),
        ({"padding": "max_length", "max_length": 10**12}, LimitError, "16777216"),
        ({"padding": True, "pad_to_multiple_of": 10**30}, LimitError, "16777216"),
    ],
)
def test_bad_keywords_are_named(bert, keywords, error, message):
    for method in bert, bert.encode, bert.tokenize:
        with pytest.raises(error, match=message):
            method("a b c", add_special_tokens=True, **keywords)


def test_padding_cannot_take_all_memory(bert):
    with pytest.raises(LimitError, match="Padding 100 rows"):
        bert(["a"] * 100, padding="max_length", max_length=1 << 24)


def test_a_huge_max_length_only_means_no_truncation(bert):
    assert bert.encode("a b", truncation=True, max_length=int(1e30)) == bert.encode("a b")


def test_padding_needs_a_pad_token(gpt2):
    with pytest.raises(UsageError, match=r"pad_token = tokenizer\.eos_token"):
        gpt2(["a", "b c"], padding=True)


@pytest.mark.parametrize("text", [5, 1.5, b"a", {"a": 1}, object(), [None], [["a"], 5], ["a", ("b", None)]])
def test_wrong_types_are_refused(family, text):
    for method in family, family.encode, family.tokenize, family.count:
        with pytest.raises(InputTypeError):
            method(text)


def test_pairs_must_match_their_texts(bert):
    with pytest.raises(UsageError, match="text has 2 entries, but text_pair has 1"):
        bert(["a", "b"], ["c"])
    with pytest.raises(InputTypeError, match="not a str"):
        bert(["a"], "c")
    with pytest.raises(UsageError, match="nothing to encode"):
        bert()


def test_r4_roformer_returns_token_types(roformer):
    assert roformer("a", "b").token_type_ids == [0, 0, 0, 1, 1]


def test_p3_the_mask_marks_only_what_the_template_adds(pegasus):
    out = pegasus("好 ꙮ</s>", return_special_tokens_mask=True)
    assert out.special_tokens_mask == [0, 0, 0, 1]
    assert pegasus.get_special_tokens_mask(out.input_ids, already_has_special_tokens=True) == [0, 1, 1, 1]


def test_p4_the_end_token_has_the_type_of_the_last_text(pegasus):
    assert pegasus("好", return_token_type_ids=True).token_type_ids == [0, 0]
    assert pegasus("好", "好", return_token_type_ids=True).token_type_ids == [0, 1, 1]


def test_y1_yue2_honours_keywords(yue2):
    assert yue2.encode("a b c", max_length=1, truncation=True) == [64]
    assert yue2.encode("a", text_pair="b") == [64, 65]


def test_pegasus_takes_paddles_keywords(pegasus):
    assert pegasus("今天天气", max_seq_len=3).input_ids == pegasus.encode("今天")
    rows = pegasus(["今天", ""], padding=True, return_position_ids=True, return_dict=False)
    assert [row["position_ids"] for row in rows] == [[0, 1, 2], [0, 0, 0]]
    assert pegasus("今天", return_length=True).seq_len == 3
    assert list(rows[0]) == ["input_ids", "attention_mask", "position_ids"]


def test_python_originals_keep_their_habits(pegasus):
    assert pegasus("今天", return_length=True).length == 3
    assert pegasus(["今天", ""], padding=True, return_length=True).length == [3, 1]
    assert (
        pegasus.encode(["今", "天"]) == pegasus.encode(pegasus.encode("今天")[:-1]) == pegasus.encode("今天")
    )
