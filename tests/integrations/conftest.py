"""transformers' tokenizers, stock and accelerated."""

import functools

import pytest
from support import models
from transformers import AutoTokenizer

import piecework


@pytest.fixture(scope="session")
def fresh_pair():
    """fresh_pair("gpt2") is a new stock tokenizer and a new accelerated one."""

    def load(name, **options):
        stock, fast = (AutoTokenizer.from_pretrained(models.folder(name), **options) for _ in range(2))
        for tokenizer in stock, fast:
            tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        assert piecework.accelerate(fast) is fast
        return stock, fast

    return load


@pytest.fixture(scope="session")
def pair_of(fresh_pair):
    """Shared pairs, for tests that change nothing."""
    return functools.cache(fresh_pair)
