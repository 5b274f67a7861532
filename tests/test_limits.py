"""Past each limit the refusal is clear, and comes within a cap on memory and processor time."""

import json
import sys

import pytest
from support.engines import run_python

if sys.platform != "linux":
    pytest.skip("needs Linux's caps on a process", allow_module_level=True)

from support.excesses import CASES


@pytest.fixture(scope="module")
def outcomes():
    return json.loads(run_python("-m", "support.excesses"))


@pytest.mark.parametrize("name", CASES)
def test_an_excess_is_refused(name, outcomes):
    assert CASES[name][1] in outcomes[name]
