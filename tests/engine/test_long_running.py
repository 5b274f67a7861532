"""What a server or a data loader needs: bounded memory, shared use, forks and Ctrl-C."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import models
from support.engines import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, timers and /proc")

PREAMBLE = """
import os, signal, sys, warnings
import numpy as np
import piecework

tokenizer = piecework.load(sys.argv[1], family=sys.argv[2])
rng = np.random.default_rng(0)

def words(count, length):
    letters = rng.integers(ord("a"), ord("z") + 1, (count, length + 1), np.uint8)
    letters[:, 0] = ord(" ")
    return letters.tobytes().decode()
"""

MEMORY = """
for _ in range(8):
    tokenizer.count(words(int(sys.argv[3]), int(sys.argv[4])))
    print(int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
"""

FORK = """
texts = [words(100, 5) for _ in range(1000)]
expected = tokenizer.encode_batch(texts, threads=4).tolist()
warnings.filterwarnings("ignore", ".*multi-threaded")
for _ in range(5):
    tokenizer.encode_batch(texts, threads=4)  # whose threads still wait for the next call
    if os.fork() == 0:
        signal.alarm(120)
        os._exit(any(tokenizer.encode_batch(texts, threads=4).tolist() != expected for _ in range(2)))
    print(os.wait()[1])
"""

# Python would raise after a call that ignored the signal too, but its handler would then run just once.
CTRL_C = """
def third_time(*_):
    calls.append(1)
    if len(calls) == 3:
        raise KeyboardInterrupt
    signal.setitimer(signal.ITIMER_REAL, 0.01)

signal.signal(signal.SIGALRM, third_time)
expected = tokenizer.encode("The ferry leaves at seven.")
word, prose = words(1, 30_000_000), words(100_000, 20)
for texts, threads in ([word], 1), ([prose] * 200, 1), ([prose] * 500, 3):
    calls = []
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        tokenizer.encode_batch(texts, threads=threads)
    except KeyboardInterrupt:
        print(tokenizer.encode("The ferry leaves at seven.") == expected)
    signal.setitimer(signal.ITIMER_REAL, 0)
"""


def run(script, *arguments, family="yue2"):
    return run_python(
        "-W", "error", "-c", PREAMBLE + script, models.folder(family), family, *arguments
    ).split()


@pytest.mark.parametrize(
    ("family", "count", "length"),
    [
        ("yue2", 300_000, 7),
        ("yue2", 20_000, 100),
        ("yue2", 200, 10_000),
        pytest.param("speech2text2", 300_000, 7, id="S8"),
    ],
)
def test_memory_levels_off_however_many_words_are_new(family, count, length):
    sizes = [int(size) for size in run(MEMORY, count, length, family=family)]
    assert max(sizes[4:]) - max(sizes[:4]) < 8e6


def test_ids_stay_right_when_the_word_cache_is_wiped(yue2):
    letters = np.random.default_rng(0).integers(ord("a"), ord("z") + 1, (1_200_000, 7), np.uint8)
    letters[:, 0] = ord(" ")
    text = letters.tobytes().decode()
    first = yue2.encode(text[:7000])
    ids = yue2.encode_batch([text + text[:7000]], threads=1).ids.tolist()
    assert ids[: len(first)] == ids[-len(first) :] == first
    assert yue2.decode(ids) == text + text[:7000]


def test_a_fork_encodes_after_its_parent_used_threads():
    assert run(FORK) == ["0"] * 5


def test_ctrl_c_stops_a_long_call_and_leaves_the_tokenizer_sound():
    assert run(CTRL_C) == ["True"] * 3


def test_threads_do_not_get_each_others_settings(bert):
    def encode(number):
        options = {"max_length": 4, "truncation": True} if number % 2 else {}
        return {tuple(bert("a b c", **options)["input_ids"]) for _ in range(300)}

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(encode, range(8)))
    assert results == [{(101, 1037, 1038, 1039, 102)}, {(101, 1037, 1038, 102)}] * 4


def test_threads_share_one_tokenizer_on_long_texts(yue2):
    texts = [f"渡轮{number}, ferry {chr(0x4E00 + number)}。" * 3000 for number in range(16)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(yue2.encode, texts)) == [yue2.encode(text) for text in texts]


def test_waiting_threads_serve_the_small_batches_of_any_caller(yue2, bert):
    def encode(number):
        tokenizer = (yue2, bert)[number % 2]
        texts = [f"渡轮{number}, ferry {row}. " * 40 for row in range(32)]
        expected = tokenizer.encode_batch(texts, threads=1).ids
        return all(np.array_equal(tokenizer.encode_batch(texts, threads=3).ids, expected) for _ in range(100))

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(encode, range(6)))


def test_a_word_that_a_user_gives_jieba_changes_no_models_ids():
    script = """
import sys, piecework.jieba
pegasus = piecework.load(sys.argv[1], family="pegasus")
piecework.jieba.add_word("量子茶壶")
print(piecework.jieba.lcut("量子茶壶很贵")[0] == "量子茶壶")
print(pegasus.pre_tokenizer("量子茶壶很贵")[0] == "量子")
"""
    assert run_python("-c", script, models.folder("pegasus")).split() == ["True", "True"]
