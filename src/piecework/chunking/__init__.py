"""Cut a text into slices that fit a model."""

from piecework.chunking.budget import Budget, default_max_tokens
from piecework.chunking.chunker import Chunk, Chunker

__all__ = ["Budget", "Chunk", "Chunker", "default_max_tokens"]
