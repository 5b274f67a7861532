"""Turns a recipe into native stages, and runs them."""

from piecework.engine.engine import Engine
from piecework.engine.vocab_table import VocabTable

__all__ = ["Engine", "VocabTable"]
