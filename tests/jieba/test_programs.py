"""What else programs for jieba touch: its insides, its imports and its command line."""

import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from support import chinese

import piecework
from piecework import jieba
from piecework.jieba import finalseg, posseg


def python(*arguments, given=b""):
    return subprocess.run([sys.executable, "-X", "utf8", *arguments], input=given, capture_output=True)


@pytest.fixture(scope="module")
def both():
    tokenizers = jieba.Tokenizer(), chinese.original()
    for tokenizer in tokenizers:
        tokenizer.add_word("呵 哈")
        tokenizer.add_word("人民共", 7)
        tokenizer.add_word("中国", 0)
    chinese.finalseg.Force_Split_Words.clear()
    return tokenizers


@settings(max_examples=150)
@given(chinese.chinese_texts)
def test_the_graph_the_route_and_the_hmm(both, text):
    text += "γ射线呵 哈"
    graphs, routes = [tokenizer.get_DAG(text) for tokenizer in both], [{}, {}]
    for tokenizer, graph, route in zip(both, graphs, routes, strict=True):
        tokenizer.calc(text, graph, route)
    assert repr(graphs[0]) == repr(graphs[1]) and repr(routes[0]) == repr(routes[1])
    assert list(finalseg.cut(text)) == list(chinese.finalseg.cut(text))


def test_freq_is_a_view(tmp_path):
    (tmp_path / "dict.txt").write_text("量子茶壶 5\n量杯 0 n\n量 2\n", encoding="utf-8")
    ours, theirs = jieba.Tokenizer(tmp_path / "dict.txt"), chinese.original(tmp_path / "dict.txt")
    view = ours.FREQ
    for tokenizer in (ours, theirs):
        tokenizer.add_word("量子力学", 3)
    assert list(view.items()) == list(theirs.FREQ.items()) and len(view) == len(view.copy()) == 7
    assert "茶" not in view and view.get(5) is None
    with pytest.raises(piecework.UnsupportedError, match="add_word"):
        view["茶"] = 1
    with ours.get_dict_file() as file:
        assert file.read() == (tmp_path / "dict.txt").read_bytes()


@pytest.mark.parametrize("ours", [jieba, finalseg, posseg])
def test_patterns_are_jiebas_and_cannot_be_replaced(ours):
    theirs = chinese.jieba if ours is jieba else chinese.original_module(ours.__name__.split(".")[-1])
    patterns = {name: value for name, value in vars(theirs).items() if name.startswith("re_")}
    assert patterns
    for name, pattern in patterns.items():
        assert getattr(ours, name) == pattern
        setattr(ours, name, pattern)
        with pytest.raises(piecework.UnsupportedError, match=f"{name} cannot be changed"):
            setattr(ours, name, re.compile("(.+)"))


INSTALLED = """
import importlib.util, pathlib, pickle, sys
import piecework.jieba as ours
assert "jieba" not in sys.modules
assert importlib.util.find_spec("jieba").origin != ours.__file__
ours.install()
ours.install()

from jieba.analyse.tfidf import TFIDF
from jieba.analyse.textrank import UndirectWeightedGraph
import jieba, jieba.analyse, jieba.finalseg, jieba.posseg as pseg
assert (jieba, pseg, TFIDF) == (ours, ours.posseg, ours.analyse.TFIDF) and pseg.__spec__.name == pseg.__name__
jieba.add_word("量子茶壶", tag="nz")
assert jieba.analyse.tfidf("量子茶壶很贵", allowPOS=["nz"]) == ["量子茶壶"]
assert callable(jieba.analyse.textrank)
jieba.finalseg.add_force_split("杭研")
assert "杭研" not in [*jieba.cut("网易杭研大厦"), *jieba.finalseg.cut("网易杭研大厦")]
dictionary = pathlib.Path(jieba.__file__).with_name(jieba.DEFAULT_DICT_NAME)
assert dictionary.read_bytes() == jieba.get_dict_file().read()
assert pickle.loads(b"cjieba.posseg\\npair\\n.") is pseg.pair
try:
    import jieba.lac_small
except ModuleNotFoundError:
    print("done")
"""


def test_install_serves_every_import_even_with_an_empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PIECEWORK_CACHE", str(tmp_path))
    done = python("-c", INSTALLED)
    assert (done.stderr.decode(), done.stdout.strip()) == ("", b"done")


def test_install_says_if_it_comes_too_late():
    done = python(
        "-c",
        "import jieba as first, piecework.jieba as ours; ours.install()\n"
        "import jieba.finalseg; assert jieba is ours is not first and jieba.finalseg is not first.finalseg",
    )
    assert done.returncode == 0 and b"<string>:1: RuntimeWarning: jieba was imported before" in done.stderr


@pytest.mark.parametrize(
    ("flags", "printed"),
    [
        ([], "网易 / 杭研 /   / 清华大学"),
        (["-n", "-q", "-d"], "网易 杭 研   清华大学"),
        (["-a", "-d", "|"], "网易|杭|研|| ||清华|清华大学|华大|大学"),
        (["-D", "dict.txt", "-u", "dict.txt", "-d,", "-p"], "网易_n,杭研_org, _x,清华大学_nt"),
    ],
)
def test_jiebas_command_line(tmp_path, monkeypatch, flags, printed):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dict.txt").write_text("网易 5\n杭研 5 org\n清华大学 5\n", encoding="utf-8")
    done = python("-m", "piecework.jieba", *flags, given="网易杭研 清华大学\r\n\r\n".encode("utf-8-sig"))
    assert done.stdout.decode().splitlines() == [printed, ""]


def test_jiebas_command_line_names_a_file_that_it_cannot_read(tmp_path):
    (tmp_path / "old.txt").write_bytes("我们".encode("gbk"))
    for name in ("old.txt", "gone.txt"):
        done = python("-m", "piecework.jieba", str(tmp_path / name))
        assert done.returncode == 1 and name.encode() in done.stderr and b"Traceback" not in done.stderr
