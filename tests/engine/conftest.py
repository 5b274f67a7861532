import os

import pytest


@pytest.fixture
def no_table_cache(monkeypatch):
    """For tests that make many models, each used once."""
    monkeypatch.setenv("PIECEWORK_CACHE", os.devnull)
