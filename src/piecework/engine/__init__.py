"""Turns a recipe into native stages, and runs them."""

from piecework.engine.engine import Engine
from piecework.engine.lexicon import Lexicon
from piecework.engine.threads import default_threads

__all__ = ["Engine", "Lexicon", "default_threads"]
