"""Past each limit the refusal is clear, and comes within a cap on memory and processor time."""

import json
import sys

import pytest
from support.engines import run_python

from piecework.threads import thread_count

if sys.platform != "linux":
    pytest.skip("needs Linux's caps on a process", allow_module_level=True)

from support.excesses import CASES


@pytest.fixture(scope="module")
def outcomes():
    return json.loads(run_python("-m", "support.excesses"))


@pytest.mark.parametrize("name", CASES)
def test_an_excess_is_refused(name, outcomes):
    assert CASES[name][1] in outcomes[name]


def test_more_threads_than_the_limit_count_as_the_limit(gpt2):
    assert thread_count(10**30) == 1024
    assert gpt2.encode_batch(["a"] * 3, threads=10**30).ids.tolist() == [64] * 3
