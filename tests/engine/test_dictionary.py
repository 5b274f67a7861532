"""jieba's route as a stage of the engine, in both dialects."""

import functools

import pytest
import rjieba
from hypothesis import given, settings
from reference import jieba_route
from support import chinese, models

import piecework
from piecework import jieba
from piecework.engine import Engine
from piecework.engine.dictionary import IDEOGRAPHS, read_jieba_file
from piecework.recipe import Recipe, pre_tokenizers
from piecework.tokenizer.state import state_of

TOTALS = {"jieba": 60_101_967, "rjieba": 60_101_964}
dialects = pytest.mark.parametrize("dialect", TOTALS)


@functools.cache
def engine_of(dialect):
    model = state_of(models.load("bert-chinese")).recipe.model
    return Engine(Recipe(model, pre_tokenizers=(pre_tokenizers.Jieba(dialect),)))


def cut(dialect, text):
    return [word for word, _ in engine_of(dialect).split(text)]


@functools.cache
def original(dialect):
    return (
        functools.partial(chinese.original().lcut, HMM=False)
        if dialect == "jieba"
        else functools.partial(rjieba.cut, hmm=False)
    )


@dialects
@settings(max_examples=300)
@given(text=chinese.chinese_texts)
def test_random_texts(dialect, text):
    plain = jieba_route.cut(text, chinese.dictionary()[0], TOTALS[dialect], dialect)
    assert cut(dialect, text) == original(dialect)(text) == plain


@dialects
@pytest.mark.parametrize("breaks", [(), ("\r\n",), ("，", " ", "\r\n", "a", "é", "𠮷")])
def test_long_texts(dialect, breaks):
    text = chinese.word_salad(1, 15_000, breaks) + "呵" * 1001
    assert cut(dialect, text) == original(dialect)(text)


@dialects
def test_the_edges_of_blocks(dialect):
    # Rounding decides where the odd 呵 goes, so the words show whether the block runs on past the character.
    edges = {
        code + step
        for span in IDEOGRAPHS["rjieba"] + IDEOGRAPHS["jieba"]
        for code in span
        for step in (-1, 0, 1)
    }
    for code in [*range(128), *edges]:
        for count in range(3, 20, 2):
            text = "呵" * count + chr(code) + "的"
            assert cut(dialect, text) == original(dialect)(text)


def test_the_totals_differ():
    assert cut("jieba", "呵" * 79) == [*["呵呵"] * 39, "呵"]
    assert cut("rjieba", "呵" * 79) == ["呵", *["呵呵"] * 39]


def test_user_words_do_not_reach_models():
    jieba.Tokenizer().load_userdict(["量子茶壶", "北京·上海"])
    assert cut("jieba", "量子茶壶很贵，北京·上海") == ["量子", "茶壶", "很", "贵", "，", "北京", "·", "上海"]


def test_only_the_pinned_file_will_do():
    with pytest.raises(piecework.FileFormatError, match=r"dict\.txt is not the file of jieba 0\.42\.1"):
        read_jieba_file("dict.txt", "0" * 64)
    with pytest.raises(piecework.MissingFileError, match=r"gone\.txt.*pip install"):
        read_jieba_file("gone.txt", "0" * 64)


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    monkeypatch.setattr("sys.path", [])
    with pytest.raises(piecework.MissingFileError, match="jieba package, which is missing"):
        read_jieba_file("dict.txt", "0" * 64)
