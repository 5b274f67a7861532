"""The part of `tiktoken.Encoding` that callers reach through `YuE2Tokenizer.encoding`."""

import re
from collections.abc import Collection, Iterable
from typing import Literal

from piecework.arguments import as_sequence
from piecework.errors import UnknownIdError, UsageError
from piecework.stored import public
from piecework.tokenizer.state import state_of
from piecework.tokenizer.tokenizer import Tokenizer

Names = Literal["all"] | Collection[str]


@public("piecework.results")
class RankedEncoding:
    """Ranks and special tokens, with tiktoken's method names and habits."""

    n_vocab: int

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._special = self._tokenizer.get_added_vocab()
        self.n_vocab = len(self._tokenizer)

    def __reduce__(self) -> tuple[type, tuple[Tokenizer]]:
        return RankedEncoding, (self._tokenizer,)

    def encode_ordinary(self, text: str) -> list[int]:
        """Return the ids of `text`, in which the names of special tokens are plain text."""
        return self._tokenizer.encode(text)

    def encode(
        self, text: str, *, allowed_special: Names = (), disallowed_special: Names = "all"
    ) -> list[int]:
        """Return the ids of `text`. An allowed name becomes its special token, and a disallowed one fails."""
        allowed = self._special.keys() & (self._special if allowed_special == "all" else allowed_special)
        disallowed = self._special.keys() - allowed if disallowed_special == "all" else disallowed_special
        if found := next((name for name in disallowed if name in text), None):
            raise UsageError(
                f"The text holds the special token {found!r}. To encode it as that token, give "
                f"allowed_special={{{found!r}}}; to encode it as text, give disallowed_special=()."
            )
        parts = re.split(f"({'|'.join(map(re.escape, sorted(allowed)))})", text) if allowed else [text]
        ids = []
        for at, part in enumerate(parts):
            ids += [self._special[part]] if at % 2 else self.encode_ordinary(part)
        return ids

    def decode_single_token_bytes(self, token: int) -> bytes:
        """Return the bytes of one id."""
        return self.decode_bytes([token])

    def decode_bytes(self, tokens: Iterable[int]) -> bytes:
        """Return the bytes of ids."""
        ids = as_sequence(tokens)
        data = state_of(self._tokenizer).engine.decoder.decode_bytes(ids)
        for id_ in set(ids):
            if self._tokenizer.convert_ids_to_tokens(int(id_)) is None:
                raise UnknownIdError(f"No token has the id {id_}.")
        return data

    def decode(self, tokens: Iterable[int], errors: str = "replace") -> str:
        """Return the text of ids. `errors` is that of `bytes.decode`."""
        return self.decode_bytes(tokens).decode(errors=errors)
