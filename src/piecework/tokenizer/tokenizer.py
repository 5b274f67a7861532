"""The class that users call."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from piecework.chat import ChatMethods
from piecework.stored import public
from piecework.tokenizer.decoding import DecodingMethods
from piecework.tokenizer.pickling import PicklingMethods
from piecework.tokenizer.saving import SavingMethods

if TYPE_CHECKING:
    from typing_extensions import Self


@public("piecework")
class Tokenizer(ChatMethods, DecodingMethods, SavingMethods, PicklingMethods):
    """Turns text into a model's ids and back, with the interface of transformers' tokenizers.

    `piecework.load` makes one from a model's files. The constructor is not public.
    One object serves many threads, survives a fork, and can be pickled.
    """

    is_fast = True
    """In transformers' sense: it gives offsets and word ids."""

    @property
    def max_len_single_sentence(self) -> int:
        """The most tokens of one text that fit the model."""
        return self.model_max_length - self.num_special_tokens_to_add(pair=False)

    @property
    def max_len_sentences_pair(self) -> int:
        """The most tokens of two texts that fit the model."""
        return self.model_max_length - self.num_special_tokens_to_add(pair=True)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike[str], **options: Any) -> Self:
        """Load a hub model, a folder or a file as this class. The options are those of `piecework.load`."""
        from piecework.loading import load_as

        return load_as(cls, pretrained_model_name_or_path, options)

    def to_transformers(self) -> Any:
        """Return a `transformers.PreTrainedTokenizerBase` that runs on this tokenizer's engine."""
        from piecework.integrations.transformers import to_transformers

        return to_transformers(self)

    def train_new_from_iterator(
        self, text_iterator: Iterable[Any], vocab_size: int, *arguments: Any, **options: Any
    ) -> Self:
        """Return a tokenizer like this one, with a vocabulary of `vocab_size` learnt from the texts."""
        from piecework.training import train_new_from_iterator

        return train_new_from_iterator(self, text_iterator, vocab_size, *arguments, **options)
