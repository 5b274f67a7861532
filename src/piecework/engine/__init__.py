"""Turns a recipe into native stages, and runs them."""

from piecework.engine.engine import Engine
from piecework.engine.vocab_table import Lexicon

__all__ = ["Engine", "Lexicon"]
