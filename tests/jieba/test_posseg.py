"""piecework.jieba.posseg gives jieba's words and tags."""

import io
import itertools
import pickle
import random

import pytest
from hypothesis import given, settings, strategies as st
from support import chinese
from support.texts import HARD_TEXTS, SURROGATE_TEXTS

import piecework
from piecework import jieba
from piecework.jieba import posseg


@pytest.fixture(scope="module")
def original():
    return chinese.original_tagger()


def tagged(tagger, text, hmm=(True, False)):
    return [[tuple(pair) for pair in tagger.cut(text, HMM=one)] for one in hmm]


def shown(tagger, text, **options):
    return " ".join(map(str, tagger.lcut(text, **options)))


def test_examples():
    assert shown(posseg, "我爱北京天安门") == "我/r 爱/v 北京/ns 天安门/ns"
    assert shown(posseg, "RX-78涨了3.5%") == "RX/eng -/x 78/m 涨/v 了/ul 3.5/m %/x"
    assert shown(posseg, "涨了3.5", HMM=False) == "涨/v 了/ul 3/eng ./x 5/eng"
    assert shown(posseg, "我们".encode("gbk")) == "我们/r"


def test_hard_texts(original):
    for text in [*HARD_TEXTS, *SURROGATE_TEXTS, "", "\0", "a.b.1.+_c#", "1a.5&&", "γ射线", "\r\r\n\n"]:
        assert tagged(posseg, text[:80]) == tagged(original, text[:80])


@settings(max_examples=60)
@given(chinese.chinese_texts)
def test_random_texts(original, text):
    assert tagged(posseg, text[:40]) == tagged(original, text[:40])


# The model has likely states for the first six, only emissions for the next three, and nothing for the last.
@settings(max_examples=60)
@given(st.text("的杭研啊丐髯這為國龘鿕丂", min_size=2, max_size=5))
def test_ties_after_unseen_characters(original, text):
    assert tagged(posseg, text, [True]) == tagged(original, text, [True])


def test_short_runs_that_come_again_get_the_same_tags(original):
    runs = ["".join(run) for size in (2, 3) for run in itertools.product("杭研丐髯啊", repeat=size)]
    text = "，".join(runs * 2)
    assert tagged(posseg, text, [True]) == tagged(original, text, [True])


@pytest.mark.parametrize("length", [512, 513, 514, 1025, 1300])
def test_a_long_run_is_found_again_stretch_by_stretch(tmp_path, length):
    (tmp_path / "dict.txt").write_text("a 1 n\n")
    ours = posseg.POSTokenizer(jieba.Tokenizer(tmp_path / "dict.txt"))
    theirs = chinese.original_tagger(chinese.original(tmp_path / "dict.txt"))
    text = "".join(random.Random(length).choices("杭研丐髯蜻蜓琳凯啊吗", k=length))
    assert tagged(ours, text, [True]) == tagged(theirs, text, [True])


def test_every_tag_of_the_dictionary(original):
    assert dict(posseg.POSTokenizer().word_tag_tab.maps[1]) == original.word_tag_tab.maps[1]


_words = st.text("中国人杭研ab1.+", min_size=1, max_size=4)
_changes = st.tuples(_words, st.sampled_from([None, 0, 3, 10**9]), st.sampled_from([None, "nz", "x", "品牌"]))


@settings(max_examples=40)
@given(st.lists(_changes, max_size=6), st.lists(_words, max_size=4))
def test_user_words_and_tags(changes, words):
    ours, theirs = posseg.POSTokenizer(), chinese.original_tagger()
    text = "".join(words) + "，".join(word for word, _, _ in changes)
    for change in changes:
        ours.add_word(*change)
        theirs.add_word(*change)
    assert tagged(ours, text) == tagged(theirs, text) == tagged(pickle.loads(pickle.dumps(ours)), text)


def test_any_change_to_the_users_tags_is_followed():
    tokenizer = jieba.Tokenizer()
    tags, taggers = tokenizer.user_word_tag_tab, [posseg.POSTokenizer(tokenizer) for _ in range(2)]
    for change, tag in [
        (lambda: tags.update(北京="a"), "a"),
        (lambda: tags.pop("北京"), "ns"),
        (lambda: tags.setdefault("北京", "b"), "b"),
        (tags.popitem, "ns"),
        (lambda: tags.__ior__({"北京": "c"}), "c"),
        (tags.clear, "ns"),
        (lambda: taggers[0].word_tag_tab.update(北京="d"), "d"),
        (lambda: setattr(tokenizer, "user_word_tag_tab", {"上海": "e"}), "ns"),
    ]:
        change()
        assert [tagger.lcut("北京")[0].flag for tagger in taggers] == [tag, tag]
    assert pickle.loads(pickle.dumps(tags)) == tags == {"上海": "e"}


def test_the_tags_of_another_dictionary_apply_once_it_is_initialized(tmp_path):
    (tmp_path / "dict.txt").write_text("北京 5 city\n很大 5\n北京\t6\tCAPITAL\n", encoding="utf-8")
    tagger = posseg.POSTokenizer()
    tagger.set_dictionary(tmp_path / "dict.txt")
    assert shown(tagger, "北京很大") == "北京/ns 很大/a"
    tagger.initialize()
    assert shown(tagger, "北京很大") == "北京/CAPITAL 很大/x"
    tagger.load_word_tag(io.BytesIO("很大 1 big".encode()))
    assert shown(tagger, "北京很大") == "北京/x 很大/big"


def test_pairs_behave_as_jiebas():
    (ours,), theirs = posseg.lcut("北京"), chinese.original_module("posseg").pair("北京", "ns")
    for show in (str, repr, list, hash, vars, lambda pair: pair.encode("gbk")):
        assert show(ours) == show(theirs)
    assert ours == posseg.pair("北京", "ns") == pickle.loads(pickle.dumps(ours))
    assert ours != posseg.pair("北京", "n") and ours != ("北京", "ns") and posseg.pair("a", "z") < ours
    ours.flag, ours.note = "mine", 1
    assert posseg.lcut("北京")[0].flag == "ns"


def test_wrong_arguments():
    with pytest.raises(piecework.InputTypeError, match="NoneType"):
        posseg.lcut(None)
    with pytest.raises(piecework.UnsupportedError, match="use_paddle"):
        posseg.lcut("a", use_paddle=True)
    with pytest.raises(NotImplementedError, match="tokenize"):
        posseg.dt.tokenize("a")
