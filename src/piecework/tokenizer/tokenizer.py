"""The class that users call."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from piecework.tokenizer.chunks import ChunkingMethods
from piecework.tokenizer.decoding import DecodingMethods
from piecework.tokenizer.encoding import EncodingMethods

if TYPE_CHECKING:
    from typing_extensions import Self


class Tokenizer(EncodingMethods, DecodingMethods, ChunkingMethods):
    """Turns text into a model's ids and back, with the interface of transformers' tokenizers.

    `piecework.load` makes one from a model's files, and `Tokenizer(recipe, **settings)` from a recipe.
    One object serves many threads, survives a fork, and can be pickled.
    """

    def to_transformers(self) -> Any:
        """Return a `transformers.PreTrainedTokenizerBase` that runs on this tokenizer's engine."""
        from piecework.integrations.transformers import to_transformers

        return to_transformers(self)

    def train_new_from_iterator(self, text_iterator: Iterable[Any], vocab_size: int, **options: Any) -> Self:
        """Return a tokenizer like this one, with a vocabulary of `vocab_size` learnt from the texts."""
        from piecework.vocabulary import train_new_from_iterator

        return train_new_from_iterator(self, text_iterator, vocab_size, **options)
