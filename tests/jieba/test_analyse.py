"""piecework.jieba.analyse gives jieba's keywords, order and weights."""

import pickle
import types

import pytest
from hypothesis import given, settings, strategies as st
from support import chinese

import piecework
from piecework import jieba
from piecework.jieba import analyse, posseg

TEXT = "李小福在北京研究茶壶的销量。北京的茶壶很贵，The 茶壶 of 上海也很贵，GDP 研究销量。"
WORDS = "研究 北京 茶壶 销量 发展 经济 中国 杭研 凯特琳 的 了 The GDP gdp İİ 3.5 ， 𠮷 c++".split()  # noqa: SIM905

texts = st.lists(st.sampled_from([*WORDS, " ", "\r\n"]), max_size=30).map("".join)
options = st.fixed_dictionaries(
    {},
    optional={
        "topK": st.sampled_from([None, 0, 1, 3, -2, 10**30]),
        "withWeight": st.booleans(),
        "allowPOS": st.sampled_from([(), "nv", ["ns", "n", "vn", "eng", "x", "m", "nr", "none"]]),
        "withFlag": st.booleans(),
    },
)


@pytest.fixture(scope="module")
def originals():
    return chinese.original_extractors()


def with_own_tokenizers(extractor):
    """A program's own objects make an extractor take its plain path."""
    for name in ("tokenizer", "postokenizer"):
        cut = getattr(extractor, name).lcut
        setattr(extractor, name, types.SimpleNamespace(cut=cut))
    return extractor


def assert_same(ours, theirs, text=TEXT, **options):
    """A float's repr has all its bits, and that of a pair is the same for both classes."""
    assert repr(ours.extract_tags(text, **options)) == repr(theirs.extract_tags(text, **options))


@settings(max_examples=150)
@given(texts, options)
def test_random_texts(originals, text, options):
    for kind, theirs in zip((analyse.TFIDF, analyse.TextRank), originals, strict=True):
        expected = repr(theirs.extract_tags(text, **options))
        for ours in (kind(), with_own_tokenizers(kind())):
            assert repr(ours.extract_tags(text, **options)) == expected


def test_a_text_with_many_words():
    text = chinese.word_salad(3, 8000)
    for kind in (analyse.TFIDF, analyse.TextRank):
        assert_same(kind(), with_own_tokenizers(kind()), text, topK=None, withWeight=True)


def test_the_default_tables(originals):
    ours, theirs = analyse.TFIDF(), originals[0]
    assert (ours.median_idf, ours.stop_words) == (theirs.median_idf, theirs.STOP_WORDS)
    assert dict(ours.idf_freq.maps[1]) == theirs.idf_freq


@pytest.mark.parametrize(
    "change",
    [
        lambda extractor: extractor.stop_words.add("茶壶"),
        lambda extractor: setattr(extractor, "stop_words", ["gdp", "北京"]),
        lambda extractor: setattr(extractor, "median_idf", 1),
        lambda extractor: setattr(extractor, "idf_freq", {"研究": 99.0}),
        lambda extractor: setattr(extractor, "span", 2),
        lambda extractor: setattr(extractor, "span", 0),
        lambda extractor: setattr(extractor, "span", 1000),
        lambda extractor: setattr(extractor, "pairfilter", lambda pair: pair.flag != "x"),
    ],
)
def test_programs_change_attributes(change):
    for ours, theirs in zip(
        (analyse.TFIDF(), analyse.TextRank()), chinese.original_extractors(), strict=True
    ):
        change(ours)
        change(theirs)
        assert_same(ours, theirs, withWeight=True)


def test_a_changed_idf_applies_to_one_extractor():
    changed = analyse.TFIDF()
    changed.idf_freq["上海"] = 1000.0
    assert (changed.extract_tags(TEXT, 1), analyse.extract_tags(TEXT, 1)) == (["上海"], ["茶壶"])


def test_a_tokenizer_of_ones_own():
    extractor, tokenizer = analyse.TFIDF(), jieba.Tokenizer()
    tokenizer.add_word("马可·波罗", tag="explorer")
    extractor.tokenizer, extractor.postokenizer = tokenizer, posseg.POSTokenizer(tokenizer)
    for copy in (extractor, pickle.loads(pickle.dumps(extractor))):
        assert copy.extract_tags("马可·波罗的茶壶") == ["马可·波罗", "茶壶"]
        assert copy.extract_tags("马可·波罗的茶壶", allowPOS=["explorer"]) == ["马可·波罗"]


@pytest.mark.parametrize("content", ["茶壶\ngdp\n", "\ufeff茶壶 \r\n\r\nGDP", "茶壶\rGdp\t\r"])
def test_stop_words_as_people_save_them(tmp_path, content):
    (tmp_path / "stop.txt").write_bytes(content.encode())
    ours, theirs = analyse.TFIDF(), chinese.original_extractors()[0]
    ours.set_stop_words(tmp_path / "stop.txt")
    theirs.stop_words |= {"茶壶", "gdp"}
    assert_same(ours, theirs, withWeight=True)


@pytest.mark.parametrize("separator", [" ", "\t", "  ", ",", ", ", ";"])
def test_idf_files_as_people_save_them(tmp_path, separator):
    clean = "茶壶 9\n北京 1.5\n销量 -2e-1\n茶壶 0.25\n研究 3\n"
    (tmp_path / "clean.txt").write_bytes(clean.encode())
    (tmp_path / "idf.txt").write_bytes(
        clean.replace(" ", separator).replace("\n", "\r\n\r\n").encode("utf-16")
    )
    ours, theirs = analyse.TFIDF(tmp_path / "idf.txt"), chinese.original_extractors()[0]
    theirs.set_idf_path(str(tmp_path / "clean.txt"))
    assert_same(ours, theirs, withWeight=True)


def test_more_distinct_idfs_than_a_short_slot_holds(tmp_path):
    weights = {chr(0x4E00 + n // 300) + chr(0x4E00 + n % 300): float(n) for n in range(66_000)}
    (tmp_path / "idf.txt").write_text("".join(f"{word} {idf}\n" for word, idf in weights.items()), "utf-8")
    extractor = analyse.TFIDF(tmp_path / "idf.txt")
    extractor.tokenizer = jieba.Tokenizer()
    for word in list(weights)[65_530:65_540]:
        extractor.tokenizer.add_word(word)
        assert extractor.extract_tags(word, withWeight=True) == [(word, weights[word])]


@pytest.mark.parametrize("line", ["茶壶", "茶壶 high", "茶壶 nan", "3.5"])
def test_a_bad_idf_file_names_the_line_and_changes_nothing(tmp_path, line):
    (tmp_path / "idf.txt").write_text(f"北京 1\n\n{line}\n", encoding="utf-8")
    extractor = analyse.TFIDF()
    with pytest.raises(piecework.FileFormatError, match=r"idf\.txt, line 3: expected a word and its IDF"):
        extractor.set_idf_path(tmp_path / "idf.txt")
    assert_same(extractor, analyse, withWeight=True)


def test_wrong_arguments(tmp_path):
    with pytest.raises(piecework.InputTypeError, match="topK"):
        analyse.extract_tags(TEXT, 2.5)
    for read in (analyse.set_stop_words, analyse.set_idf_path):
        with pytest.raises(piecework.MissingFileError, match=r"gone\.txt"):
            read(tmp_path / "gone.txt")


def test_whoosh_gets_jiebas_tokens(monkeypatch):
    pytest.importorskip("whoosh")
    original = chinese.original_module("analyse.analyzer")
    monkeypatch.setattr(original, "jieba", chinese.original())
    ours, theirs = (
        [(token.text, token.original, token.pos, token.startchar, token.endchar) for token in analyzer(text)]
        for text in [TEXT + "中华人民共和国 is Running a 鿖"]
        for analyzer in (analyse.ChineseAnalyzer(), original.ChineseAnalyzer())
    )
    assert ours == theirs and "runn" in dict.fromkeys(token[0] for token in ours)
    assert analyse.analyzer.STOP_WORDS == original.STOP_WORDS
