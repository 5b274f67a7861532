"""Added words and other dictionaries."""

import copy
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings, strategies as st
from support import chinese

import piecework
from piecework import jieba

TEAPOT = "量子茶壶很贵"
USER_WORDS = "云计算 5\n李小福 2 nr\n创新办 3 i\n台中\n凯特琳 nz\n好用 300\n八一双鹿 0\n"
SENTENCE = "李小福是创新办主任也是云计算方面的专家，台中的凯特琳说八一双鹿好用"

_words = st.text("中国人杭研ab1.+-", max_size=5)
_frequencies = st.sampled_from([0, 1, 2, 3, 50, 10**9])
_changes = st.one_of(
    st.tuples(st.just("add_word"), _words, st.none() | _frequencies),
    st.tuples(st.just("del_word"), _words),
    st.tuples(st.just("suggest_freq"), _words | st.tuples(_words, _words), st.booleans()),
)
_texts = st.lists(_words | st.sampled_from(" γ"), max_size=8).map("".join)


def assert_same_after(changes, text, ours, theirs):
    for method, *arguments in changes:
        assert getattr(ours, method)(*arguments) == getattr(theirs, method)(*arguments)
    text += "".join("".join(change[1]) for change in changes)
    for tokenizer in (ours, pickle.loads(pickle.dumps(ours))):
        assert tokenizer.total == theirs.total
        assert chinese.results(tokenizer, text) == chinese.results(theirs, text)
        parts = [text[at : at + size] for at in range(len(text)) for size in range(5)]
        assert [*map(tokenizer.get_FREQ, parts)] == [*map(theirs.FREQ.get, parts)]


@given(st.lists(_changes, max_size=10), _texts)
def test_changes_to_the_default_dictionary(changes, text):
    assert_same_after(changes, text, jieba.Tokenizer(), chinese.original())


@settings(max_examples=200)
@given(
    entries=st.lists(st.tuples(st.text("中国人ab1.γ", min_size=1, max_size=5), _frequencies), max_size=25),
    changes=st.lists(_changes, max_size=5),
    text=_texts,
)
def test_changes_to_another_dictionary(tmp_path_factory, entries, changes, text):
    folder = tmp_path_factory.mktemp("dictionary")
    path = folder / "dict.txt"
    path.write_text("的 1\n" + "".join(f"{word} {count} n\n" for word, count in entries), encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIECEWORK_CACHE", str(folder))
        text += "".join(word for word, _ in entries)
        assert_same_after(changes, text, jieba.Tokenizer(path), chinese.original(path))


def test_full_mode_joins_letters_that_are_not_adjacent():
    ours, theirs = jieba.Tokenizer(), chinese.original()
    assert_same_after([("add_word", "ab"), ("add_word", "abc")], "xabcy ", ours, theirs)
    assert ours.lcut("xabcy", cut_all=True) == ["ab", "abc", "xy"]


def test_the_longest_word_matches_across_windows():
    tokenizer, word = jieba.Tokenizer(), "龘" + "鬱" * 4095
    tokenizer.add_word(word)
    assert tokenizer.lcut("的" + word * 20, HMM=False) == ["的", *[word] * 20]
    with pytest.raises(piecework.LimitError, match="4096"):
        tokenizer.add_word(word + "长")


def test_a_word_changes_one_instance_only():
    changed, other = jieba.Tokenizer(), jieba.Tokenizer()
    changed.add_word("量子茶壶")
    changed.del_word("杭研")
    assert changed.lcut(TEAPOT + "，杭研", HMM=False)[0] == "量子茶壶"
    assert changed.lcut("网易杭研大厦") == ["网易", "杭", "研", "大厦"]
    for tokenizer in (other, jieba.Tokenizer(), jieba):
        assert tokenizer.lcut(TEAPOT) == ["量子", "茶壶", "很", "贵"]
        assert tokenizer.lcut("网易杭研大厦") == ["网易", "杭研", "大厦"]


@pytest.mark.parametrize("frequency", [-1, "many", float("nan"), 2**64, []])
def test_a_bad_frequency_changes_nothing(frequency):
    tokenizer = jieba.Tokenizer()
    with pytest.raises(piecework.UsageError, match="frequency"):
        tokenizer.add_word("量子茶壶", frequency)
    assert (tokenizer.get_FREQ("量子茶壶"), tokenizer.total) == (None, jieba.dt.total)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " \n\n"])
def test_user_dictionaries_as_editors_save_them(tmp_path, encoding, line_end):
    path = tmp_path / "words.txt"
    path.write_bytes(USER_WORDS.strip().replace("\n", line_end).encode(encoding))
    ours, theirs = jieba.Tokenizer(), chinese.original()
    ours.load_userdict(path)
    theirs.load_userdict(io.StringIO(USER_WORDS))
    assert (ours.total, ours.user_word_tag_tab) == (theirs.total, theirs.user_word_tag_tab)
    assert chinese.results(ours, SENTENCE) == chinese.results(theirs, SENTENCE)


@pytest.mark.parametrize("file", [io.StringIO("\ufeff量子茶壶 9"), io.BytesIO("\ufeff量子茶壶 9".encode())])
def test_user_dictionary_from_an_open_file(file):
    tokenizer = jieba.Tokenizer()
    tokenizer.load_userdict(file)
    assert tokenizer.get_FREQ("量子茶壶") == 9


def test_a_bad_user_dictionary_adds_nothing(tmp_path):
    path, tokenizer = tmp_path / "words.txt", jieba.Tokenizer()
    with pytest.raises(FileNotFoundError, match=r"words\.txt"):
        tokenizer.load_userdict(path)
    path.write_bytes(b"abc 5\n" + "量子茶壶".encode("gbk"))
    with pytest.raises(piecework.FileFormatError, match=r"words\.txt, line 2: .*UTF-8"):
        tokenizer.load_userdict(str(path))
    assert tokenizer.get_FREQ("abc") is None


def test_lines_with_unknown_fields_are_reported(caplog):
    jieba.Tokenizer().load_userdict(["台中\n", "云计算\t5.5\n", "好用,n/a,a\n"])
    assert r"line 2: all of '云计算\t5.5' is taken for a word, and so on 1 more" in caplog.text
    caplog.clear()
    jieba.setLogLevel("ERROR")
    try:
        jieba.Tokenizer().load_userdict(["好用\t很多\n"])
    finally:
        jieba.setLogLevel("NOTSET")
    assert not caplog.text


@pytest.mark.parametrize("line", [b"word", b"word -5", b"word 5.5", b"\xff 5", b"w " + b"9" * 30])
def test_a_bad_dictionary_names_the_line(tmp_path, line):
    path = tmp_path / "dict.txt"
    path.write_bytes(b"good 1\n\n" + line)
    with pytest.raises(piecework.FileFormatError, match=r"dict\.txt, line 3: "):
        jieba.Tokenizer(path).initialize()


@pytest.mark.parametrize("separator", ["\t", "  ", ",", ";", "\u3000"])
def test_a_dictionary_with_other_separators(tmp_path, separator):
    path = tmp_path / "dict.txt"
    path.write_text("子茶 5\n很贵 6 a\n".replace(" ", separator) + "a,1 7\n", encoding="utf-8")
    assert jieba.Tokenizer(path).FREQ == {"子茶": 5, "子": 0, "很贵": 6, "很": 0, "a,1": 7, "a": 0, "a,": 0}


def test_set_dictionary_starts_afresh(tmp_path):
    path, tokenizer = tmp_path / "dict.txt", jieba.Tokenizer()
    with pytest.raises(piecework.MissingFileError, match=r"dict\.txt"):
        tokenizer.set_dictionary(path)
    path.write_bytes("子茶 5\r\n\r\n很贵 5 a".encode("utf-8-sig"))
    tokenizer.add_word("量子茶壶")
    tokenizer.set_dictionary(path)
    assert not tokenizer.initialized
    assert tokenizer.lcut(TEAPOT, HMM=False) == ["量", "子茶", "壶", "很贵"]
    tokenizer.add_word("量子茶壶", 5)
    tokenizer.initialize(path)  # the same file, so the word stays
    path.unlink()
    assert copy.deepcopy(tokenizer).lcut(TEAPOT) == ["量子茶壶", "很贵"]


def test_an_empty_dictionary_is_reported_and_takes_words(tmp_path, caplog):
    (tmp_path / "dict.txt").touch()
    tokenizer = jieba.Tokenizer(tmp_path / "dict.txt")
    assert tokenizer.lcut("茶壶", HMM=False) == ["茶", "壶"]
    assert "dict.txt is empty" in caplog.text
    tokenizer.add_word("茶壶")
    assert tokenizer.lcut("茶壶", HMM=False) == ["茶壶"]


def test_threads_cut_while_words_are_added():
    tokenizer, text = jieba.Tokenizer(), (TEAPOT + "。") * 3000
    before = tokenizer.lcut(text, HMM=False)

    def work(number):
        for step in range(20):
            tokenizer.add_word(f"w{number}x{step}", 1)
            assert tokenizer.lcut(text, HMM=False) == before

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert tokenizer.total == jieba.dt.total + 80


@pytest.mark.parametrize(
    "words",
    [
        (),
        (None, {"长" * 4097: 1}, 1),
        (None, {"a": -1}, 1),
        (None, {1: 1}, 1),
        ("text", {}, 1),
        (None, {}, "1"),
    ],
)
def test_a_pickle_with_wrong_words_is_refused(words):
    version, dictionary, _, *rest = jieba.Tokenizer().__getstate__()
    with pytest.raises(piecework.FileFormatError, match="damaged"):
        jieba.Tokenizer().__setstate__((version, dictionary, words, *rest))


@pytest.mark.parametrize("line", ['茶壶,"12,000",n', "茶壶;12.000;n", "茶壶;12\xa0000;n", "茶壶\t12,000\tn"])
def test_a_frequency_may_have_marks_for_thousands(tmp_path, line):
    (path := tmp_path / "words.csv").write_text(f"{line}\n", encoding="utf-8")
    added, replaced = jieba.Tokenizer(), jieba.Tokenizer(path)
    added.load_userdict(path)
    for tokenizer in (added, replaced):
        assert tokenizer.get_FREQ("茶壶") == 12000
        assert jieba.posseg.POSTokenizer(tokenizer).word_tag_tab["茶壶"] == "n"
