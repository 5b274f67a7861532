"""A tokenizer's methods from ids and tokens to text."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, overload

from piecework import _native
from piecework.engine.ids import as_sequence, is_batch
from piecework.errors import InputTypeError
from piecework.recipe.models import Bpe
from piecework.tokenizer.core import TokenizerCore

if TYPE_CHECKING:
    from piecework.engine.decoding import Decoder
    from piecework.engine.stream import TextStream

_CLEAN_UP_BPE_TOO = "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"


class DecodingMethods(TokenizerCore):
    """`decode` and its kin."""

    _decoder_of_roles: tuple[object, Decoder] | None = None

    @overload
    def decode(
        self,
        token_ids: int | Iterable[int],
        skip_special_tokens: bool = ...,
        clean_up_tokenization_spaces: bool | None = ...,
        spaces_between_special_tokens: bool = ...,
    ) -> str: ...
    @overload
    def decode(
        self,
        token_ids: Iterable[Iterable[int]],
        skip_special_tokens: bool = ...,
        clean_up_tokenization_spaces: bool | None = ...,
        spaces_between_special_tokens: bool = ...,
    ) -> list[str]: ...
    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        spaces_between_special_tokens: bool = True,
        **unknown: object,
    ) -> str | list[str]:
        """Return the text of an id, or of a list, array or tensor of ids. Rows of ids give a list of texts.

        `clean_up_tokenization_spaces` deletes the spaces before punctuation and English contractions, and
        defaults to the attribute of that name. `spaces_between_special_tokens` concerns the tokens added to
        Speech2Text2 and Pegasus. An id without a token is dropped, or in those two gives the unknown token.
        """
        if unknown:
            raise _unknown_keywords("decode", unknown)
        skips, spaces = bool(skip_special_tokens), bool(spaces_between_special_tokens)
        decode, cleans_up = self._decoder(skips).decode, self._cleans_up(clean_up_tokenization_spaces)
        ids = as_sequence(token_ids)
        if is_batch(ids):
            return [decode(as_sequence(row), skips, cleans_up, spaces) for row in ids]
        return decode(ids, skips, cleans_up, spaces)

    def batch_decode(
        self,
        sequences: Iterable[Iterable[int]] | Iterable[int],
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        spaces_between_special_tokens: bool = True,
        **unknown: object,
    ) -> list[str]:
        """Return the text of each row of ids, as `decode` gives it."""
        if unknown:
            raise _unknown_keywords("batch_decode", unknown)
        rows = as_sequence(sequences)
        if len(rows) == 0:
            return []
        if not is_batch(rows):  # transformers 5 takes a flat list for one row, and the originals for many.
            rows = [rows] if self._stages.rules.flat_ids_are_one_row else [[id_] for id_ in rows]
        batch: Iterable[Iterable[int]] = rows
        return self.decode(
            batch, skip_special_tokens, clean_up_tokenization_spaces, spaces_between_special_tokens
        )

    def stream(
        self,
        prompt_ids: Iterable[int] = (),
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        spaces_between_special_tokens: bool = True,
        **unknown: object,
    ) -> TextStream:
        """Return a stream whose `push(id)` and `flush()` give `decode`'s text piece by piece.

        With `prompt_ids` it gives what follows the prompt, spaced as it is in the whole text.
        """
        if unknown:
            raise _unknown_keywords("stream", unknown)
        skips, spaces = bool(skip_special_tokens), bool(spaces_between_special_tokens)
        cleans_up = self._cleans_up(clean_up_tokenization_spaces)
        return self._decoder(skips).stream(prompt_ids, skips, cleans_up, spaces)

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        """Return the text of token strings, such as `tokenize` gives. It is not cleaned up."""
        return self._engine.decoder.decode_tokens(tokens)

    @staticmethod
    def clean_up_tokenization(text: str) -> str:
        """Delete the spaces before punctuation and English contractions: "it 's ok ." gives "it's ok."."""
        if not isinstance(text, str):
            raise InputTypeError(f"Expected a str, not {type(text).__name__}.")
        return _native.clean_up(text)

    def _decoder(self, skips_special_tokens: bool) -> Decoder:
        """The Python originals skip the tokens that have a role now, whatever they were added as."""
        engine = self._engine
        if not skips_special_tokens or engine.recipe.rules.skips != "by_role":
            return engine.decoder
        key, made = (engine, self._roles, self._listed), self._decoder_of_roles
        if made is None or made[0] != key:
            made = self._decoder_of_roles = key, engine.decoder_skipping(self._skipped_ids())
        return made[1]

    def _cleans_up(self, asked: bool | None) -> bool:
        """As in transformers 5, the BPE of a tokenizer.json is exempt unless its configuration insists."""
        if not (self.clean_up_tokenization_spaces if asked is None else asked):
            return False
        is_exempt = isinstance(self._stages.model, Bpe) and not self._other_config.get(_CLEAN_UP_BPE_TOO)
        if is_exempt and asked:
            import warnings

            warnings.warn(
                "clean_up_tokenization_spaces does not apply to this BPE model, as in transformers. "
                "Call clean_up_tokenization on the text to have it all the same.",
                stacklevel=3,
            )
        return not is_exempt


def _unknown_keywords(method: str, names: Iterable[str]) -> InputTypeError:
    return InputTypeError(f"{method} has no option {', '.join(map(repr, names))}.")
