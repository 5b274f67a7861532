"""Users' words with spaces or symbols, and the lines of their dictionaries that jieba ignores."""

import pickle
import re

import pytest
from hypothesis import given, settings, strategies as st
from support import chinese

from piecework import jieba
from piecework.jieba import posseg


def tokenizer_with(*words):
    tokenizer = jieba.Tokenizer()
    for word in words:
        tokenizer.add_word(word, tag="nz")
    return tokenizer


@pytest.mark.parametrize(
    "word", ["马可·波罗", "Blue Harbor", "β受体", "《三体》", "a\r", "😀😀", "COVID-19", "5%"]
)
@pytest.mark.parametrize("hmm", [True, False])
def test_a_word_is_found_in_every_mode(word, hmm):
    tokenizer, text = tokenizer_with(word), f"研究{word}\n"
    assert tokenizer.lcut(text, HMM=hmm) == ["研究", word, "\n"]
    assert tokenizer.lcut(text, cut_all=True).count(word) == 1
    assert (word, 2, 2 + len(word)) in tokenizer.tokenize(text, "search", HMM=hmm)
    assert posseg.POSTokenizer(tokenizer).lcut(text, HMM=hmm)[1] == posseg.pair(word, "nz")


def test_search_and_full_mode_keep_the_words_inside():
    tokenizer = tokenizer_with("β受体", "β受体阻滞剂")
    assert tokenizer.lcut_for_search("β受体阻滞剂") == ["受体", "阻滞", "β受体", "阻滞剂", "β受体阻滞剂"]
    assert tokenizer.lcut("用β受体阻滞剂", cut_all=True) == [
        *("用", "β受体", "β受体阻滞剂"),
        *jieba.lcut("β受体阻滞剂", cut_all=True),
    ]


_phrases = st.builds(
    "{}{}{}".format, st.text("中国a", max_size=2), st.sampled_from("· \n"), st.text("国人a·", max_size=2)
)


@pytest.fixture(scope="module")
def original():
    return chinese.original()


@settings(max_examples=150)
@given(st.lists(_phrases, min_size=1, max_size=4), st.lists(_phrases | st.text("中国人a呵\r"), max_size=8))
def test_all_around_the_leftmost_longest_is_cut_as_by_jieba(original, phrases, parts):
    ours, text = jieba.Tokenizer(), "".join(parts + phrases[:1])
    original.total = ours.total + sum(map(ours.suggest_freq, phrases))
    for phrase in phrases:
        ours.add_word(phrase, 1)
    pieces = re.split(f"({'|'.join(sorted(phrases, key=len, reverse=True))})", text)
    for hmm in (True, False):
        words = [[piece] if n % 2 else original.lcut(piece, HMM=hmm) for n, piece in enumerate(pieces)]
        assert ours.lcut(text, HMM=hmm) == [word for some in words for word in some]
    rest = iter(found := ours.lcut(text, cut_all=True))
    assert all(word in rest for word in original.lcut(text, cut_all=True))
    assert {phrase for phrase in phrases if phrase in text} <= set(found)


def test_a_deleted_word_is_no_longer_found():
    tokenizer = tokenizer_with("马可·波罗")
    tokenizer.del_word("马可·波罗")
    assert chinese.results(tokenizer, "马可·波罗") == chinese.results(jieba, "马可·波罗")


def test_a_pickle_of_format_1_cuts_as_it_did_until_the_word_is_added_again():
    tokenizer = tokenizer_with("马可·波罗", "量子茶壶")
    assert pickle.loads(pickle.dumps(tokenizer)).lcut("马可·波罗") == ["马可·波罗"]
    _, *parts, _ = tokenizer.__getstate__()
    tokenizer.__setstate__((1, *parts))
    for old in (tokenizer, pickle.loads(pickle.dumps(tokenizer))):
        assert old.lcut("马可·波罗量子茶壶") == ["马可", "·", "波罗", "量子茶壶"]
        old.add_word("马可·波罗")
        assert pickle.loads(pickle.dumps(old)).lcut("马可·波罗") == ["马可·波罗"]


@pytest.mark.parametrize(
    ("line", "word", "frequency", "tag"),
    [
        *(
            (separator.join(["量子茶壶", "20", "nz"]), "量子茶壶", 20, "nz")
            for separator in ["\t", ",", ", ", ";", "，", "  ", "\u3000"]
        ),
        ("量子茶壶 20 NZ", "量子茶壶", 20, "nz"),
        ("量子茶壶 NZ", "量子茶壶", 1, "nz"),
        ("量子茶壶 20 ORG", "量子茶壶", 20, "ORG"),
        ("量子茶壶\tnz\t20", "量子茶壶", 20, "nz"),
        ("量子茶壶,,nz", "量子茶壶", 1, "nz"),
        ("量子茶壶,20.0,", "量子茶壶", 20, None),
        ("量子茶壶,,", "量子茶壶", 1, None),
        ('"量子,茶壶","20","nz"', "量子,茶壶", 20, "nz"),
        ("量子茶壶 020", "量子茶壶", 20, None),
        ("Blue Harbor", "Blue Harbor", 1, None),
        ("Blue Harbor 20", "Blue Harbor", 20, None),
        ("Blue Harbor nz", "Blue Harbor", 1, "nz"),
        ("Blue Harbor 20 place", "Blue Harbor", 20, "place"),
        ("bank of china", "bank of china", 1, None),
        ("vitamin c 20", "vitamin c", 20, None),
        ("量子茶壶,２e1,ｎｚ", "量子茶壶", 20, "nz"),
        ("量子茶壶 20 品牌", "量子茶壶", 20, "品牌"),
        ("iPhone 15 Pro", "iPhone 15 Pro", 1, None),
        ("iPhone 15 手机", "iPhone 15 手机", 1, None),
        ("Model S", "Model S", 1, None),
        ("维生素 C", "维生素 C", 1, None),
        ("iPhone 6\tnz", "iPhone 6", 1, "nz"),
        ("iPhone 6 20", "iPhone 6", 20, None),
        ("Python 3.0", "Python 3.0", 1, None),
        ("一不做，二不休 20", "一不做，二不休", 20, None),
        ("10,000", "10,000", 1, None),
        ("12,500", "12,500", 1, None),
        ("new york", "new", 1, "york"),  # as in jieba
    ],
)
def test_a_line_of_a_user_dictionary(line, word, frequency, tag):
    tokenizer = jieba.Tokenizer()
    tokenizer.load_userdict([",,\n", line + "\r\n"])
    assert (tokenizer.get_FREQ(word), tokenizer.total - jieba.Tokenizer().total) == (frequency, frequency)
    assert tokenizer.user_word_tag_tab == ({word: tag} if tag else {})


@pytest.mark.parametrize("rest", ["", "研究研究", "😁研究研究"])
def test_words_that_differ_only_in_their_last_units_stay_apart(rest):
    words = ["a", "a\0", "a\0\0\0", "a\uffff", "\uffff" * 4, "a\0\0\0\0", "a😀", "a\uf600"]
    tokenizer = tokenizer_with(*words)
    for word in words * 2:
        assert tokenizer.lcut(word + rest, HMM=False)[0] == word
