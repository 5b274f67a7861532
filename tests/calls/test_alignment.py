"""Offsets, words and the look-ups between them."""

import copy
import gc
import pickle
import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given, strategies as st
from support import models
from support.texts import HARD_TEXTS, PROSE, hard_texts

from piecework import UsageError

FIELDS = [
    "ids",
    "tokens",
    "type_ids",
    "attention_mask",
    "special_tokens_mask",
    "offsets",
    "word_ids",
    "sequence_ids",
]


def offsets(tokenizer, text):
    return tokenizer(text, add_special_tokens=False, return_offsets_mapping=True).offset_mapping


def answers(batch, row):
    found = [batch.n_sequences, [getattr(batch[row], field) for field in FIELDS]]
    for token in range(len(batch[row]) + 2):
        found += [batch.token_to_chars(row, token), batch.token_to_word(row, token)]
        found.append(batch.token_to_sequence(row, token))
    for sequence in 0, 1:
        for index in range(40):
            found += [batch.char_to_token(row, index, sequence), batch.char_to_word(row, index, sequence)]
            found += [batch.word_to_tokens(row, index, sequence), batch[row].word_to_chars(index, sequence)]
    return found


@pytest.mark.parametrize("name", ["bert-uncased", "gpt2", "roberta", "t5"])
@pytest.mark.parametrize("pairs", [None, [PROSE[8], "  two  spaces <mask> "]])
def test_look_ups_equal_transformers_also_after_pickling(name, pairs, tokenizer_of, reference_of):
    texts = ["Zoë's café isn't cheap 🙂 , 真的。", PROSE[2]]
    keywords = {"truncation": True, "max_length": 30, "padding": name != "gpt2"}
    ours, theirs = (
        tokenizer(texts, pairs, **keywords) for tokenizer in (tokenizer_of(name), reference_of(name))
    )
    for batch in pickle.loads(pickle.dumps(ours)), copy.deepcopy(ours), ours:
        assert [answers(batch, row) for row in (0, 1)] == [answers(theirs, row) for row in (0, 1)]


@pytest.mark.parametrize("options", [{}, {"add_prefix_space": True}, {"trim_offsets": False}])
def test_trimmed_offsets_equal_transformers(options):
    from transformers import AutoTokenizer

    ours, theirs = (
        models.load("roberta", **options),
        AutoTokenizer.from_pretrained(models.folder("roberta"), **options),
    )
    for text in [*HARD_TEXTS, " a  <mask>  b"]:
        stock = theirs(text, return_offsets_mapping=True)
        expected = list(stock.offset_mapping)
        for place, (before, token) in enumerate(pairwise(stock.tokens()[1:]), 2):
            follows = options.get("add_prefix_space") and before in theirs.all_special_tokens
            start, end = expected[place]
            if follows and token[0] == "Ġ" and token != "Ġ" and not text[start - 1].isspace():
                expected[place] = start - 1, end  # it trims for a space that it has inserted itself
        assert ours(text, return_offsets_mapping=True).offset_mapping == ours(text)[0].offsets == expected
        assert list(map(tuple, ours.encode_batch([text], offsets=True).offsets.tolist())) == expected


@given(text=hard_texts)
def test_offsets_are_in_order_and_the_same_by_every_route(family, text):
    spans = offsets(family, text)
    row = family(text, add_special_tokens=False)[0]
    words = row.word_ids  # offsets now come from the pass that finds words
    assert spans == row.offsets
    assert spans == list(map(tuple, family.encode_batch([text], False, offsets=True).offsets.tolist()))
    assert len(spans) == len(words) == len(row.tokens) == family.count(text)
    assert all(0 <= start < end <= len(text) for start, end in spans)
    assert all(left[0] <= right[0] for left, right in pairwise(spans))
    assert words == sorted(words)


@given(text=st.text("aBéÖ 天气好,。\n7", max_size=30))
def test_a_span_holds_its_tokens_text(family, text):
    def letters(string):
        return "".join(c for c in unicodedata.normalize("NFD", string).lower() if c.isalnum())

    row = family(text, add_special_tokens=False)[0]
    for id_, (start, end) in zip(row.ids, row.offsets, strict=True):
        piece = family.decode([id_])
        if id_ != family.unk_token_id and "\ufffd" not in piece:
            assert letters(piece) == letters(text[start:end])


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        pytest.param("gpt2", "a 猫 b", [(0, 1), (1, 3), (2, 3), (2, 3), (3, 5)], id="split-character"),
        pytest.param("xlm-roberta", "㍿ ½…ok", [(0, 1), (0, 1), (2, 3), (3, 4), (4, 6)], id="expansion"),
        pytest.param("bert-uncased", "Ōsaka Tōkyō", [(0, 5), (6, 11)], id="accents"),
        pytest.param("roformer", "测ꙮ ꙮ果", [(0, 1), (1, 2), (3, 4), (4, 5)], id="unknown"),
        pytest.param("pegasus", "非 ꙮ龘 好", [(0, 1), (2, 3), (3, 4), (5, 6)], id="P2"),
        pytest.param("speech2text2", " the  中文", [(1, 4), (6, 7), (7, 8)], id="S6"),
        pytest.param("yue2", "e\u0301 a", [(0, 2), (2, 4)], id="Y8"),
    ],
)
def test_offsets_count_characters_of_the_text_as_given(tokenizer_of, name, text, expected):
    assert offsets(tokenizer_of(name), text) == expected


def test_given_words_keep_their_numbers(family):
    out = family(["the", "", "灯塔ferry"], ["a"], is_split_into_words=True, add_special_tokens=False)
    counts = [family.count(word) for word in ("the", "灯塔ferry", "a")]
    assert out.word_ids() == [0] * counts[0] + [2] * counts[1] + [0] * counts[2]
    assert out.word_to_chars(2) == (0, 7)


def test_late_questions_are_answered_from_that_calls_input_and_vocabulary():
    tokenizer, texts = models.load("bert-uncased"), [["zorp", "b"]]
    out = tokenizer(texts, is_split_into_words=True)
    texts[0].clear()
    tokenizer.add_tokens(["zorp"])
    assert tokenizer.tokenize("zorp") == ["zorp"]
    del tokenizer
    gc.collect()
    assert out.word_ids() == [None, 0, 0, 0, 1, None]
    assert out.tokens() == ["[CLS]", "z", "##or", "##p", "b", "[SEP]"]


def test_a_changed_answer_does_not_change_the_next(bert):
    out = bert("a b")
    out.word_ids().clear()
    out.input_ids[1] = 103
    assert (out.word_ids(), out.tokens()) == ([None, 0, 1, None], ["[CLS]", "a", "b", "[SEP]"])


def test_a_pickle_holds_no_vocabulary_and_says_what_it_lacks(bert):
    data = pickle.dumps(bert("a b c d", max_length=4))
    assert len(data) < 1500
    with pytest.raises(UsageError, match="return_overflowing_tokens=True"):
        _ = pickle.loads(data)[0].overflowing
    data = pickle.dumps(bert("a b c d", max_length=4, return_overflowing_tokens=True))
    assert [row.tokens for row in pickle.loads(data)[0].overflowing] == [["[CLS]", "c", "d", "[SEP]"]]


def test_looking_up_characters_makes_no_work_for_the_garbage_collector(bert):
    batch = bert("a " * 5000, verbose=False)
    bert("a").char_to_token(0)
    gc.collect()
    before = gc.get_stats()
    assert batch.char_to_token(9998) == 5000
    assert gc.get_stats() == before
