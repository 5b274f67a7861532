"""How many tokens a chunk may have, once the model's input is built around it."""

from piecework import _native
from piecework.arguments import whole_number
from piecework.errors import InputTypeError, UsageError

_DEFAULT_MAX_TOKENS = 256


def default_max_tokens(*limits: object) -> int:
    """Return the budget for a model whose files state these limits. Only a positive int is one."""
    return min([_DEFAULT_MAX_TOKENS, *(limit for limit in limits if type(limit) is int and limit > 0)])


class Budget:
    """`max_tokens` for a chunk, the `prefix` before it, and the `markers` that the template puts around both.

    `room` is about what that leaves for the chunk, and `excess` is exact.
    """

    def __init__(
        self, encoder: _native.Encoder, max_tokens: int, overlap: int, prefix: str, markers: int
    ) -> None:
        if not isinstance(prefix, str):
            raise InputTypeError(f"prefix must be a str, not {type(prefix).__name__}.")
        self.encoder, self.prefix = encoder, prefix
        self.max_tokens = whole_number("max_tokens", max_tokens, 1)
        self.overlap = whole_number("overlap", overlap)
        self.limit = self.max_tokens - markers  # for the prefix and the chunk
        self.room = self.limit - encoder.count(prefix.rstrip())  # A last space often joins the next word.
        if self.room < 1:
            raise UsageError(f"{self} leaves no room for text.")
        if self.overlap >= self.room:
            raise UsageError(f"overlap must be from 0 to {self.room - 1} with {self}, not {self.overlap}.")

    def __str__(self) -> str:
        taken = self.max_tokens - self.room
        takers = "special tokens and the prefix" if self.prefix else "special tokens"
        return f"max_tokens={self.max_tokens}" + (f" (less {taken} for {takers})" if taken else "")

    def excess(self, text: str) -> int:
        """Return by how many tokens a chunk is too long. It fits if that is not above 0."""
        return self.encoder.count(self.prefix + text) - self.limit
