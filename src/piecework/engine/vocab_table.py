"""A model's vocabulary, looked up in a cached native table instead of a parsed file."""

import binascii
import functools
from collections.abc import Collection, Mapping, Sequence

from piecework import _native
from piecework.cache import cached
from piecework.recipe.models import TOKENS, Model, Piece, RankedBpe, SentencePiece, Unigram, tokens_of

_Listed = Unigram | SentencePiece
"""The models whose tokens are a list, in which one may repeat."""


def ids_of_tokens(model: Model) -> Mapping[str, int] | Mapping[bytes, int]:
    """Parse the vocabulary. Of pieces that repeat, the last counts."""
    if isinstance(model, _Listed):
        pieces: Sequence[tuple[str, float] | Piece] = model.pieces.value
        return {piece[0]: id_ for id_, piece in enumerate(pieces)}
    return model.ranks.value if isinstance(model, RankedBpe) else model.vocab.value


@functools.lru_cache(maxsize=16)
def string_table(model: Model) -> _native.StringTable:
    """Return the table of the model's tokens: their UTF-8 or, for a `RankedBpe`, their raw bytes."""
    content = tokens_of(model)
    fresh = content.tables.pop(TOKENS, None)
    return _native.StringTable(
        cached(
            "vocab_table", content.digest, lambda: fresh or _native.StringTable.compile(ids_of_tokens(model))
        )
    )


def _base64(token: bytes) -> str:
    return binascii.b2a_base64(token, newline=False).decode()


class VocabTable:
    """The model's own tokens, without added ones. Those of a `RankedBpe` are written in base64."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._table = string_table(model)
        self.id_limit = self._table.id_limit

    def __len__(self) -> int:
        """A listed piece counts each time that it is listed, as in tokenizers."""
        return self.id_limit if isinstance(self._model, _Listed) else len(self._table)

    def id_of(self, token: str) -> int | None:
        """Return the token's id, or None."""
        if not isinstance(self._model, RankedBpe):
            return self._table.find(token)
        try:
            raw = binascii.a2b_base64(token)
        except ValueError:
            return None
        return self._table.find(raw) if _base64(raw) == token else None

    def token_of(self, id_: int) -> str | None:
        """Return the id's token, or None."""
        if not 0 <= id_ < self.id_limit:
            return None
        raw = self._table.bytes_of(id_)
        if raw is None:  # A listed piece that a later one repeats still has its place in the list.
            return self._model.pieces.value[id_][0] if isinstance(self._model, _Listed) else None
        return _base64(raw) if isinstance(self._model, RankedBpe) else raw.decode(errors="surrogatepass")

    def ids_of(self, tokens: Collection[str]) -> list[int]:
        """Return all ids that show as one of `tokens`. A listed piece may have several."""
        if len(self) == len(self._table):
            return [id_ for id_ in map(self.id_of, tokens) if id_ is not None]
        return [id_ for id_ in range(self.id_limit) if self.token_of(id_) in tokens]

    def as_dict(self) -> dict[str, int]:
        """Return all tokens with their ids."""
        items = ids_of_tokens(self._model).items()
        return {token if isinstance(token, str) else _base64(token): id_ for token, id_ in items}
