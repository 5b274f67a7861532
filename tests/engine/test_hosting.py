"""The process that hosts piecework may exit or fork, whatever its other threads are doing."""

import sys

import pytest
from support import small
from support.engines import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, and threads that unwind")

PREAMBLE = """
import os, signal, sys, threading, time
import piecework

tokenizer = piecework.load(sys.argv[1], family="yue2")
text = "hello world 你好 " * 800
"""

# The last object takes its time to go, so that every thread asks for the GIL while the interpreter closes.
EXIT = r"""
from piecework import _native, jieba, tiktoken

class Slow:
    def __index__(self):
        time.sleep(0.001)
        return 1

    def __del__(self, sleep=time.sleep):
        sleep(0.2)


backtracking = tiktoken.Encoding(
    "x", pat_str=r"(.)\1|.", mergeable_ranks={bytes([n]): n for n in range(256)}, special_tokens={}
)
template = "{% for m in messages %}{% set x %}{{ m.content | upper }}{% endset %}{{ x ~ m }}{% endfor %}"
chat = [{"role": "user", "content": "hello"}] * 200
ids, slow = tokenizer.encode(text * 8), Slow()
jobs = [
    lambda: tokenizer.encode(text),
    lambda: tokenizer.encode_batch([text] * 20, threads=2),
    lambda: tokenizer([text] * 2, return_tensors="np"),
    lambda: tokenizer.decode(ids),
    lambda: tokenizer.decode([slow] * 9),
    lambda: tokenizer.decode(int(slow) for _ in range(9)),
    lambda: tokenizer.stream().push(int(slow) for _ in range(9)),
    lambda: _native.Stepper([], False, lambda _: tokenizer.decode).step(tokenizer, [slow] * 9),
    lambda: tokenizer.encode_batch(str(int(slow)) for _ in range(9)),
    lambda: tokenizer.apply_chat_template(chat, chat_template=template),
    lambda: backtracking.encode_ordinary(text),
    lambda: backtracking.encode_ordinary_batch([text] * 20, num_threads=2),
    lambda: jieba.lcut(text),
    lambda: jieba.lcut_batch([text] * 8, threads=2),
]

def repeat(job):
    while True:
        job()

for job in jobs:
    job()
for job in jobs:
    threading.Thread(target=repeat, args=[job], daemon=True).start()
sys.modules["last"] = type(sys)("last")
sys.modules["last"].slow = Slow()
time.sleep(0.2)
"""

# Another thread is held up inside `step` when the process forks, and the child takes the same step.
FORK = """
def fork_during(step, is_place):
    has_arrived = threading.Event()

    def dawdle(frame, event, _):
        if event == "call" and not has_arrived.is_set() and is_place(frame):
            has_arrived.set()
            time.sleep(0.1)

    def work():
        sys.setprofile(dawdle)
        step()

    thread = threading.Thread(target=work)
    thread.start()
    assert has_arrived.wait(60)
    if os.fork() == 0:
        signal.alarm(20)
        step()
        os._exit(0)
    print(os.wait()[1])
    thread.join()

def inside(name, function):
    return lambda frame: (frame.f_globals.get("__name__"), frame.f_code.co_name) == (name, function)

def add():
    tokenizer.add_tokens(["zorp"])
    assert tokenizer.tokenize("zorp") == ["zorp"]

decode = lambda: tokenizer.decode([104])
fork_during(decode, inside("piecework.engine.decoding", "<module>"))
fork_during(add, inside("piecework.tokenizer.added_tokens", "add"))
fork_during(decode, inside("piecework.engine", "decoder"))
words = piecework.jieba.Tokenizer()
fork_during(lambda: words.add_word("渡轮"), inside("piecework.jieba._words", "set_frequency"))
piecework.forks._PATIENCE_SECONDS = 0
fork_during(add, inside("piecework.tokenizer.added_tokens", "add"))
fork_during(lambda: list(tokenizer.chunks(text, 99)), inside("piecework.chunking.chunker", "<module>"))
"""


def run(script, folder):
    return run_python("-c", PREAMBLE + script, small.write(folder, "yue2")).split()


def test_the_interpreter_exits_while_daemon_threads_are_in_native_code(tmp_path):
    assert run(EXIT, tmp_path) == []


def test_a_child_can_do_what_another_thread_was_doing_when_it_was_forked(tmp_path):
    assert run(FORK, tmp_path) == ["0"] * 6
