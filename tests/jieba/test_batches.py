"""Many texts in one call give what each gives alone."""

import signal
import sys
from functools import partial

import pytest
from support import chinese

import piecework
from piecework import jieba
from piecework.jieba import analyse, posseg

CALLS = {
    "precise": (jieba.lcut, jieba.lcut_batch, {}),
    "no HMM": (jieba.lcut, jieba.lcut_batch, {"HMM": False}),
    "full": (jieba.lcut, jieba.lcut_batch, {"cut_all": True}),
    "search": (jieba.lcut_for_search, jieba.lcut_for_search_batch, {}),
    "tags": (posseg.lcut, posseg.lcut_batch, {}),
    "tags, no HMM": (posseg.lcut, posseg.lcut_batch, {"HMM": False}),
    "TF-IDF": (analyse.extract_tags, analyse.extract_tags_batch, {"topK": 3, "withWeight": True}),
    "TextRank": (analyse.textrank, analyse.textrank_batch, {"withFlag": True}),
}
calls = pytest.mark.parametrize(("one", "batch", "options"), CALLS.values(), ids=CALLS)


@calls
def test_a_batch_equals_its_texts(one, batch, options):
    texts = (
        [chinese.word_salad(seed, seed % 50) for seed in range(1200)] + [""] * 1500 + ["学习".encode("gbk")]
    )
    expected = [one(text, **options) for text in texts]
    assert batch(texts, **options, threads=1) == batch(iter(texts), **options, threads=4) == expected
    assert batch([], **options) == []


@calls
def test_wrong_batches(one, batch, options):
    with pytest.raises(piecework.InputTypeError, match="list of texts, not str"):
        batch("我们")
    with pytest.raises(piecework.InputTypeError, match="Text 1 must be a str or bytes, not NoneType"):
        batch(["我们", None])
    with pytest.raises(piecework.UsageError, match="threads"):
        batch(["我们"], threads=0)


def test_an_error_on_any_thread_reaches_the_caller():
    class Broken:
        def __contains__(self, word):
            raise LookupError(word)

    extractor = analyse.TFIDF()
    extractor.stop_words = Broken()
    with pytest.raises(LookupError, match="茶壶"):
        extractor.extract_tags_batch(["茶壶" * 9000] * 8, threads=4)


@pytest.mark.skipif(sys.platform == "win32", reason="needs setitimer")
@pytest.mark.parametrize(
    "call", [posseg.lcut, analyse.textrank, lambda text: posseg.lcut_batch([text] * 4, threads=2)]
)
def test_a_signal_stops_a_long_run(call):
    def interrupt(number, frame):
        raise KeyboardInterrupt

    call("龘龘")
    earlier = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
            call("這龘" * 5_000_000)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)


def test_parallel_mode_cuts_line_by_line_as_jiebas_does():
    text, original = "我们学习\n\n他来到了\r\n网易杭研大厦\u2028。", chinese.original()
    jieba.enable_parallel(2)
    try:
        for ours, theirs in [
            (jieba.cut, original.cut),
            (partial(jieba.cut, cut_all=True), partial(original.cut, cut_all=True)),
            (partial(jieba.cut_for_search, HMM=False), partial(original.cut_for_search, HMM=False)),
            (posseg.cut, posseg.dt.cut),
        ]:
            assert list(ours(text)) == [word for line in text.splitlines(True) for word in theirs(line)]
    finally:
        jieba.disable_parallel()
    assert (jieba.cut, jieba.cut_for_search, jieba.pool) == (jieba.dt.cut, jieba.dt.cut_for_search, None)
