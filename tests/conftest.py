"""Fixtures for all tests. Tokenizers are shared: a test that changes one makes its own with `models.load`."""

import functools

import pytest
from hypothesis import HealthCheck, settings
from support import models, quick

settings.register_profile(
    "piecework",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("piecework")


def pytest_addoption(parser):
    parser.addoption(
        "--record", action="store_true", help="Add what is new to tests/kept. Nothing is changed."
    )
    parser.addoption(
        "--quick", action="store_true", help="Leave out large libraries, downloads and slow tests."
    )


def pytest_configure(config):
    if config.getoption("quick"):
        config.pluginmanager.register(quick)


@pytest.fixture(scope="session")
def tokenizer_of():
    """tokenizer_of("gpt2") is the tokenizer of a name in `models.HUB` or `models.FAMILIES`."""
    return functools.cache(models.load)


@pytest.fixture(scope="session")
def reference_of():
    """reference_of("gpt2") is transformers' tokenizer of a name in `models.HUB`."""

    @functools.cache
    def reference(name):
        from transformers import AutoTokenizer, PreTrainedTokenizerFast

        # AutoTokenizer rebuilds these two from their class names, and not as their files say.
        loader = PreTrainedTokenizerFast if name in ("smollm2", "whisper") else AutoTokenizer
        return loader.from_pretrained(models.folder(name))

    return reference


@pytest.fixture(scope="session", params=models.FAMILIES)
def family(request, tokenizer_of):
    """Each of the four families in turn."""
    return tokenizer_of(request.param)


def _shared(name):
    @pytest.fixture(scope="session")
    def tokenizer(tokenizer_of):
        return tokenizer_of(name)

    return tokenizer


yue2 = _shared("yue2")
speech2text2 = _shared("speech2text2")
roformer = _shared("roformer")
pegasus = _shared("pegasus")
gpt2 = _shared("gpt2")
bert = _shared("bert-uncased")
bert_chinese = _shared("bert-chinese")
roberta = _shared("roberta")
xlm_roberta = _shared("xlm-roberta")
t5 = _shared("t5")
smollm2 = _shared("smollm2")
