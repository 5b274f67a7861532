"""`Encoding`, against tiktoken's own on the same ranks."""

import copy
import inspect
import pickle

import numpy as np
import pytest
import tiktoken as original
from hypothesis import given, strategies as st
from support import small
from support.texts import HARD_TEXTS, SURROGATE_TEXTS

import piecework
from piecework import tiktoken
from piecework.recipe import patterns

MORE = [
    b"  ",
    b"\n\n",
    b" \n",
    b"   ",
    b"lo",
    b" wo",
    b"rld",
    "天".encode(),
    "天气".encode()[:4],
    b"l!",
    b"llll",
]
RANKS = {token: rank for rank, token in enumerate([*small.RANKS, *MORE])}
SPECIAL = {"<|endoftext|>": 300, "<|a|>": 302, "[b]": 303, "天b": 304}
WORDS = [
    "hello",
    "he",
    "l",
    " ",
    "\n",
    "\t",
    " world",
    "!",
    "天",
    "气",
    "12",
    "\u3000",
    "\x1c",
    "<|",
    *SPECIAL,
]
texts = st.lists(st.sampled_from(WORDS), max_size=8).map("".join)
names = st.just("all") | st.sets(st.sampled_from([*SPECIAL, "hello"]))
ids = st.lists(st.sampled_from([*range(len(RANKS) - 20, 306), 32, 104, 0xA9, -1, 1 << 32]), max_size=5)


def make(module, **changes):
    arguments = {"pat_str": patterns.CL100K, "mergeable_ranks": RANKS, "special_tokens": SPECIAL}
    return module.Encoding("mine", **{**arguments, **changes})


@pytest.fixture(scope="module", params=[patterns.CL100K, r"\p{L}+| +"], ids=["covering", "dropping"])
def both(request):
    return [make(module, pat_str=request.param) for module in (tiktoken, original)]


def assert_alike(both, call):
    """We give what tiktoken gives, or raise the kind of error that it raises."""
    ours, theirs = both
    try:
        expected = call(theirs)
    except Exception as error:
        with pytest.raises(type(error)):
            call(ours)
    else:
        assert repr(call(ours)) == repr(expected)


def test_every_public_member_is_there_with_its_arguments(both):
    def arguments(function):
        return [(name, p.kind) for name, p in inspect.signature(function).parameters.items()]

    for name in ["__init__", *(name for name in dir(both[1]) if not name.startswith("_"))]:
        ours, theirs = (getattr(encoding, name) for encoding in both)
        assert arguments(ours) == arguments(theirs) if callable(theirs) else ours == theirs, name
    for name in ("_pat_str", "_mergeable_ranks", "_special_tokens"):
        assert_alike(both, lambda encoding: getattr(encoding, name))  # noqa: B023
    assert_alike(both, lambda encoding: (encoding, encoding.token_byte_values()))
    assert_alike(both, lambda encoding: [*map(encoding.is_special_token, range(310))])


def test_hard_texts(both):
    batch = [*HARD_TEXTS, *SURROGATE_TEXTS]
    assert_alike(both, lambda encoding: [*map(encoding.encode_ordinary, batch)])
    assert_alike(both, lambda encoding: encoding.encode_ordinary_batch(iter(batch), num_threads=2))
    assert_alike(both, lambda encoding: encoding.encode_batch(batch, allowed_special="all"))
    assert_alike(both, lambda encoding: (encoding.encode_batch([]), encoding.encode_batch([""])))


@given(texts, names, names)
def test_special_tokens_are_allowed_or_refused(both, text, allowed, disallowed):
    for options in ({}, {"allowed_special": allowed, "disallowed_special": disallowed}):
        for method, argument in (("encode", text), ("encode_to_numpy", text), ("encode_batch", ["", text])):
            assert_alike(both, lambda encoding: getattr(encoding, method)(argument, **options))  # noqa: B023


@given(st.lists(texts, min_size=10, max_size=10))
def test_unstable_tokens(both, batch):
    def sorted_result(encoding, text):
        stable, completions = encoding.encode_with_unstable(text, allowed_special="all")
        return stable, sorted(completions)

    assert_alike(both, lambda encoding: [sorted_result(encoding, text) for text in batch])


@given(texts, st.binary(max_size=2), texts)
def test_any_bytes(both, before, middle, after):
    data = before.encode() + middle + after.encode()
    assert_alike(both, lambda encoding: encoding._encode_bytes(data))
    assert_alike(both, lambda encoding: encoding._encode_single_piece(data or b"a"))
    for token in (before, middle, data):
        assert_alike(both, lambda encoding: encoding.encode_single_token(token))  # noqa: B023


@given(ids, texts)
def test_decoding(both, row, text):
    for tokens in (row, np.array(row, dtype=np.int64), both[1].encode(text, allowed_special="all")):
        for method in ("decode", "decode_bytes", "decode_tokens_bytes", "decode_with_offsets"):
            assert_alike(both, lambda encoding: getattr(encoding, method)(tokens))  # noqa: B023
    assert_alike(both, lambda encoding: encoding.decode(row, errors="strict"))
    assert_alike(both, lambda encoding: encoding.decode_batch([row, []], errors="ignore"))
    assert_alike(both, lambda encoding: encoding.decode_bytes_batch([row]))


@pytest.mark.parametrize(
    "call",
    [
        *(lambda e: e.encode(None), lambda e: e.encode(b"a"), lambda e: e.encode_ordinary(["a"])),
        *(lambda e: e.encode("a", allowed_special="<|a|>"), lambda e: e.encode_batch([("a", "b")])),
        *(lambda e: e.encode_batch(["a"], num_threads=0), lambda e: e.decode_batch([[1]], num_threads=0)),
        *(lambda e: e.decode("a"), lambda e: e.decode([1.0]), lambda e: e.decode([[1]])),
        *(lambda e: e.encode_single_token(1), lambda e: e.encode_single_token("\ud800")),
    ],
)
def test_a_wrong_argument_raises_what_tiktoken_raises(both, call):
    with pytest.raises((TypeError, ValueError)):
        call(both[1])
    assert_alike(both, call)


def test_tokens_may_share_an_id():
    both = [
        make(module, special_tokens={"<a>": 5, "<b>": 300, "<c>": 300}) for module in (tiktoken, original)
    ]
    assert_alike(
        both, lambda encoding: (encoding.encode("<a><b><c>", allowed_special="all"), encoding.n_vocab)
    )
    assert both[0].decode([5, 300]) == "\5<b>"


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"explicit_n_vocab": 305}, AssertionError),
        ({"pat_str": "(a"}, ValueError),
        ({"pat_str": None}, TypeError),
        ({"mergeable_ranks": {**RANKS, "text": 299}}, TypeError),
        ({"mergeable_ranks": {**RANKS, b"twice": 0}}, piecework.UsageError),
        ({"mergeable_ranks": {**RANKS, b"far": 1 << 21}}, piecework.UsageError),
        ({"mergeable_ranks": {b"a": 0}}, piecework.FileFormatError),
        ({"special_tokens": {"": 300}}, piecework.UsageError),
        ({"special_tokens": {"a" * 2000: 300}}, piecework.LimitError),
    ],
    ids=range(9),
)
def test_an_encoding_that_cannot_run_is_refused_when_it_is_made(changes, error):
    with pytest.raises(error):
        make(tiktoken, **changes)


def test_later_changes_to_the_dicts_do_not_reach_an_encoding():
    ranks, special = dict(RANKS), {"<s>": len(RANKS)}
    encoding = make(tiktoken, mergeable_ranks=ranks, special_tokens=special, explicit_n_vocab=len(RANKS) + 1)
    for changed in (ranks, special, encoding._mergeable_ranks, encoding._special_tokens):
        changed.clear()
    for each in (encoding, pickle.loads(pickle.dumps(encoding)), copy.deepcopy(encoding)):
        assert each.encode("hello<s>", allowed_special="all") == [RANKS[b"hello"], len(RANKS)]
        assert (each.name, len(each.token_byte_values())) == ("mine", len(RANKS))


def test_a_damaged_pickle_is_refused():
    with pytest.raises(piecework.FileFormatError, match="checksum"):
        pickle.loads(pickle.dumps(make(tiktoken)).replace(b"aGVsbG8= 259", b"aGVsbG8= 299"))
