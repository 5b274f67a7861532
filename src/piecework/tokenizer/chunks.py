"""A tokenizer's method that cuts a text into slices within a budget of tokens."""

from typing import NamedTuple

from piecework.errors import InputTypeError, UsageError
from piecework.tokenizer.arguments import whole_number
from piecework.tokenizer.core import TokenizerCore


class Chunk(NamedTuple):
    """The characters of a text from `start` to `end`, and the number of tokens that they have alone."""

    start: int
    end: int
    text: str
    n_tokens: int


class ChunkingMethods(TokenizerCore):
    """`chunks`."""

    def chunks(self, text: str, max_tokens: int = 256, overlap: int = 0) -> list[Chunk]:
        """Cut `text` into slices that cover it, each of at most `max_tokens` as `count` counts them.

        Each ends at the best boundary in reach: a paragraph, a sentence, a clause or a word. With `overlap`,
        each repeats up to that many tokens of the one before it.
        """
        from piecework.tokenizer.chunker import Chunker

        if not isinstance(text, str):
            raise InputTypeError(f"The text must be a str, not {type(text).__name__}.")
        max_tokens, overlap = whole_number("max_tokens", max_tokens, 1), whole_number("overlap", overlap)
        if overlap >= max_tokens:
            raise UsageError(f"overlap must be from 0 to {max_tokens - 1} (below max_tokens), not {overlap}.")
        chunker = Chunker(self._engine.encoder(self.split_special_tokens), text, max_tokens, overlap)
        return [Chunk(start, end, text[start:end], n_tokens) for start, end, n_tokens in chunker]
