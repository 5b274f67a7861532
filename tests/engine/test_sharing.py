"""Objects that change may be shared by threads. Without a GIL, only their own locks make that safe."""

import sysconfig
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import small
from support.engines import run_python

from piecework import jieba
from piecework.jieba import posseg

ROUNDS = 2000


def together(*jobs, rounds=ROUNDS):
    """Repeat each job on a thread of its own, and return each one's results."""
    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(lambda job: [job(turn) for turn in range(rounds)], jobs))


@pytest.fixture
def tokenizer(tmp_path):
    return small.load(tmp_path, "yue2")


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs a free-threaded Python")
def test_no_import_turns_the_gil_on(tmp_path):
    script = """
import sys, piecework
tokenizer = piecework.load(sys.argv[1], family="yue2")
tokenizer.apply_chat_template([{"role": "user", "content": "a"}], chat_template="{{ messages }}")
tokenizer.encode_batch(["a"]), piecework.jieba.lcut("渡轮")
print(sys._is_gil_enabled())
"""
    assert run_python("-c", script, small.write(tmp_path, "yue2")).split() == ["False"]


def test_threads_lose_no_token_of_one_stream(tokenizer):
    stream = tokenizer.stream()
    pieces = together(*(lambda _, word=word: stream.push(tokenizer.encode(word * 9)) for word in "ab"))
    assert sorted("".join(map("".join, pieces)) + stream.flush()) == sorted("ab" * 9 * ROUNDS)


def test_a_thread_may_change_a_list_that_others_are_reading(tokenizer):
    ids, words = [97], ["a"]

    def change(turn):
        ids[:] = [97] * (1 + turn % 300)
        words[:] = ["".join(["a"] * 2) for _ in range(1 + turn % 30)]

    _, *letters = together(
        change,
        lambda _: "".join(set(tokenizer.decode(ids))),
        lambda _: chr(*{id_ for row in tokenizer(words)["input_ids"] for id_ in row}),
        lambda _: chr(*set(tokenizer([words], is_split_into_words=True)["input_ids"][0])),
    )
    assert letters == [["a"] * ROUNDS] * 3


def test_a_thread_may_add_tokens_while_others_encode(tokenizer):
    expected = tokenizer.encode("hello world")
    _, *seen = together(
        lambda turn: turn % 50 or tokenizer.add_tokens([f"<{turn}>"]),
        lambda _: tokenizer.encode("hello world"),
        lambda _: tokenizer(tokenizer.decode(expected))["input_ids"],
    )
    assert seen == [[expected] * ROUNDS] * 2


def test_batches_of_many_callers_share_the_waiting_threads(tokenizer):
    texts = [f"渡轮{number}, ferry。" * 40 for number in range(40)]
    calls = [
        lambda threads: tokenizer.encode_batch(texts, threads=threads).ids.tobytes(),
        lambda threads: jieba.lcut_batch(texts, threads=threads),
    ] * 2
    jobs = [lambda _, call=call, one=one: call(3) == one for call in calls for one in [call(1)]]
    assert together(*jobs, rounds=30) == [[True] * 30] * 4


def test_a_thread_may_add_words_while_others_cut():
    words = jieba.Tokenizer()
    tagger, text = posseg.POSTokenizer(words), "今天天气非常好"
    expected = [words.lcut(text), tagger.lcut(text)]
    _, *seen = together(
        lambda turn: words.add_word(f"渡轮{turn}", 1, f"tag{turn % 99}"),
        lambda _: words.lcut(text),
        lambda _: tagger.lcut(text),
    )
    assert seen == [[result] * ROUNDS for result in expected]
