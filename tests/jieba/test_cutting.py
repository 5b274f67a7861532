"""piecework.jieba cuts as jieba does, in every mode."""

import subprocess
import sys
import types

import pytest
from hypothesis import given, settings
from reference import jieba_route
from support import chinese
from support.texts import HARD_TEXTS, SURROGATE_TEXTS

import piecework
from piecework import jieba


@pytest.fixture(scope="module")
def original():
    return chinese.original()


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("他来到了网易杭研大厦", {}, "他 来到 了 网易 杭研 大厦"),
        ("他来到了网易杭研大厦", {"HMM": False}, "他 来到 了 网易 杭 研 大厦"),
        ("型号RX-78涨了3.5%", {}, "型号 RX - 78 涨 了 3.5%"),
        ("型号RX-78涨了3.5%", {"HMM": False}, "型号 RX - 78 涨 了 3 . 5 %"),
        ("我来到北京清华大学", {"cut_all": True}, "我 来到 北京 清华 清华大学 华大 大学"),
        ("c++和T恤", {"HMM": False}, "c++ 和 T恤"),
        ("谢谢谢", {"HMM": False}, "谢谢 谢"),
        ("谢谢谢的", {"HMM": False}, "谢 谢谢 的"),
    ],
)
def test_examples(text, options, words):
    assert jieba.lcut(text, **options) == words.split()


def test_hard_texts(original):
    for text in [*HARD_TEXTS, *SURROGATE_TEXTS, "\0", "\0\0", "\uffff\0", "\U0010ffff" * 3, "é\xa0a"]:
        assert chinese.results(jieba, text) == chinese.results(original, text)


@settings(max_examples=400)
@given(chinese.chinese_texts)
def test_random_texts(original, text):
    assert chinese.results(jieba, text) == chinese.results(original, text)


@given(chinese.chinese_texts)
def test_the_plain_route_agrees(text):
    assert jieba.lcut(text, HMM=False) == jieba_route.cut(text, *chinese.dictionary())


@pytest.mark.parametrize("length", [63, 64, 65, 193, 257, 32767, 32768, 32769, 70001])
def test_scores_run_on_through_a_long_block(original, length):
    text = (chinese.word_salad(length, length // 4, breaks=()) + "呵" * length)[:length]
    assert jieba.lcut(text, HMM=False) == original.lcut(text, HMM=False)


def test_every_entry_of_the_dictionary_is_found():
    frequencies, total = chinese.dictionary()
    assert {word: jieba.get_FREQ(word) for word in frequencies} == frequencies
    assert jieba.dt.total == total
    assert (jieba.get_FREQ("量子茶壶"), jieba.get_FREQ("", 7), jieba.get_FREQ("\r\n")) == (None, 7, None)


def test_cut_is_a_generator():
    assert isinstance(jieba.cut("天气"), types.GeneratorType)
    assert list(jieba.cut_for_search("清华大学")) == ["清华", "华大", "大学", "清华大学"]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_bytes_are_decoded(encoding):
    assert jieba.lcut("我们学习".encode(encoding)) == ["我们", "学习"]


def test_words_of_a_str_subclass_are_plain():
    class Text(str):
        pass

    assert [type(word) for word in jieba.lcut(Text("清华大学"))] == [str]


def test_wrong_arguments():
    with pytest.raises(piecework.InputTypeError, match="NoneType"):
        jieba.lcut(None)
    with pytest.raises(ValueError, match="bytes"):
        list(jieba.tokenize(b"a"))
    with pytest.raises(piecework.UnsupportedError, match="use_paddle"):
        jieba.lcut("a", use_paddle=True)


def test_needs_no_cache_and_never_imports_jieba(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PIECEWORK_CACHE", str(tmp_path / "file" / "cache"))
    code = (
        "import sys; from piecework import jieba\n"
        "assert jieba.lcut('量子茶壶很贵') == ['量子', '茶壶', '很', '贵'] and 'jieba' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr == b""
