"""`Encoding`: ranks, a split pattern and special tokens."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from piecework import _native
from piecework.cache import cached, digest
from piecework.engine.limits import check_limits
from piecework.errors import FileFormatError, InputTypeError, UnknownIdError, UsageError
from piecework.families.ranked_encoding import Codec, Names, RankedEncoding
from piecework.files import TextFile
from piecework.forks import cached_property
from piecework.formats import tiktoken
from piecework.formats.encodings import END_OF_TEXT
from piecework.formats.vocab_files import MAX_ID, MAX_MODEL_ID
from piecework.recipe import AddedEntry
from piecework.recipe.models import RankedBpe
from piecework.recipe.record import Lazy
from piecework.stored import pickled_parts, public
from piecework.threads import default_threads, thread_count
from piecework.tiktoken._unstable import Completer

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_VERSION = 1
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_IDS = {"ids": _native.Column.IDS}


class VocabSizeError(UsageError, AssertionError):
    """`explicit_n_vocab` is wrong, which tiktoken asserts against."""


@public("piecework.tiktoken")
class Encoding(RankedEncoding):
    """Byte BPE by `mergeable_ranks`, on the matches of `pat_str`. A token's rank is its id.

    `explicit_n_vocab`, if given, must be both the number of tokens and the greatest id plus one.
    """

    _made_by: Callable[[str], Encoding] | None = None
    """Makes this encoding again from its name, which is then all that a pickle holds."""

    def __init__(
        self,
        name: str,
        *,
        pat_str: str,
        mergeable_ranks: Mapping[bytes, int] | RankedBpe,
        special_tokens: Mapping[str, int],
        explicit_n_vocab: int | None = None,
    ) -> None:
        model = mergeable_ranks if isinstance(mergeable_ranks, RankedBpe) else _model_of(mergeable_ranks)
        if not isinstance(pat_str, str):
            raise InputTypeError(f"pat_str must be a str, not {type(pat_str).__name__}.")
        self.name = name
        # Programs read tiktoken's private attributes to derive an encoding, as its README tells them to.
        self._pat_str = pat_str
        self._special_tokens = _checked_ids("special_tokens", special_tokens, str, MAX_ID)
        self._special_token_values = set(self._special_tokens.values())
        self._model = model
        entries = tuple(AddedEntry(token, id_) for token, id_ in self._special_tokens.items())
        check_limits(tiktoken.recipe_of(model, pat_str, entries))
        self._codec = Codec(tiktoken.recipe_of(model, pat_str, ()), self._special_tokens)
        self.max_token_value = self.n_vocab - 1
        count = len(self._codec.ranks) + len(self._special_tokens)
        if explicit_n_vocab and not explicit_n_vocab == count == self.n_vocab:
            raise VocabSizeError(
                f"explicit_n_vocab is {explicit_n_vocab}, but there are {count} tokens, "
                f"with ids up to {self.max_token_value}."
            )

    def __repr__(self) -> str:
        return f"<Encoding {self.name!r}>"

    @cached_property
    def _mergeable_ranks(self) -> dict[bytes, int]:
        return dict(self._model.ranks.peek())  # a copy, which programs add to

    @property
    def eot_token(self) -> int:
        """The id of <|endoftext|>."""
        return self._special_tokens[END_OF_TEXT]

    @cached_property
    def special_tokens_set(self) -> set[str]:
        """The names of the special tokens."""
        return set(self._special_tokens)

    def is_special_token(self, token: int) -> bool:
        """Tell whether an id is a special token's."""
        return operator.index(token) in self._special_token_values

    def token_byte_values(self) -> list[bytes]:
        """Return the bytes of all tokens but the special ones, sorted."""
        return sorted(self._model.ranks.peek())

    def encode_to_numpy(
        self, text: str, *, allowed_special: Names = (), disallowed_special: Names = "all"
    ) -> NDArray[np.uint32]:
        """Return the ids of `encode` as an array, without making a list."""
        policy = self._codec.policy(allowed_special, disallowed_special)
        return policy.encoder.encode_rows(_native.Texts([policy.checked(text)])).ids.view("uint32")

    def encode_ordinary_batch(self, text: Iterable[str], *, num_threads: int = 8) -> list[list[int]]:
        """Return `encode_ordinary` of each text."""
        return self.encode_batch(text, num_threads=num_threads, disallowed_special=())

    def encode_batch(
        self,
        text: Iterable[str],
        *,
        num_threads: int = 8,
        allowed_special: Names = (),
        disallowed_special: Names = "all",
    ) -> list[list[int]]:
        """Return `encode` of each text, on `num_threads` threads or one a core, whichever is fewer."""
        policy = self._codec.policy(allowed_special, disallowed_special)
        alone = [_native.Part(0, 0, 0, 0)]
        layout = _native.Layout(alone, alone, None, None, min(thread_count(num_threads), default_threads()))
        samples = _native.Samples([*map(policy.checked, text)], False)
        batch = layout.encode(policy.encoder, samples, _native.Detail.IDS, None)
        rows: list[list[int]] = batch.lists(_IDS)["ids"]
        return rows

    def encode_with_unstable(
        self, text: str, *, allowed_special: Names = (), disallowed_special: Names = "all"
    ) -> tuple[list[int], list[list[int]]]:
        """Return the ids that stay whatever text follows, and each way in which the rest could then begin."""
        policy = self._codec.policy(allowed_special, disallowed_special)
        stable, rest = self._completer.stable_part(policy.encoder, policy.checked(text))
        return stable, self._completer.completions(rest)

    def encode_single_token(self, text_or_bytes: str | bytes) -> int:
        """Return the id of one token, ordinary or special."""
        data = _as_bytes(text_or_bytes)
        if (id_ := self._codec.ranks.find(data)) is None:
            id_ = self._codec.special_tokens.get(data.decode(errors="surrogateescape"))
        if id_ is None:
            raise UnknownIdError(data)
        return id_

    def _encode_single_piece(self, text_or_bytes: str | bytes) -> list[int]:
        return self._completer.encode_piece(_as_bytes(text_or_bytes))

    def _encode_bytes(self, text: bytes) -> list[int]:
        """What is not UTF-8, and all after it, joins the last piece before it."""
        try:
            return self.encode_ordinary(text.decode())
        except UnicodeDecodeError as error:
            stable, rest = self._completer.stable_part(self._codec.ordinary, text[: error.start].decode())
            return stable + self._completer.encode_piece(rest + text[error.start :])

    @cached_property
    def _completer(self) -> Completer:
        return Completer(self._model, self._codec.ordinary)

    def decode_tokens_bytes(self, tokens: Iterable[int]) -> list[bytes]:
        """Return the bytes of each id."""
        return [self.decode_single_token_bytes(token) for token in tokens]

    def decode_with_offsets(self, tokens: Iterable[int]) -> tuple[str, list[int]]:
        """Return the text of ids, which must be UTF-8, and the character in which each token starts."""
        parts = self.decode_tokens_bytes(tokens)
        begun = accumulate((len(part.translate(None, _CONTINUATION_BYTES)) for part in parts), initial=0)
        offsets = [
            count - (part[0] in _CONTINUATION_BYTES) for part, count in zip(parts, begun, strict=False)
        ]
        return b"".join(parts).decode(), offsets

    def decode_batch(
        self, batch: Iterable[Iterable[int]], *, errors: str = "replace", num_threads: int = 8
    ) -> list[str]:
        """Return `decode` of each row. One thread does it faster than several could be started."""
        return [
            data.decode(errors=errors) for data in self.decode_bytes_batch(batch, num_threads=num_threads)
        ]

    def decode_bytes_batch(self, batch: Iterable[Iterable[int]], *, num_threads: int = 8) -> list[bytes]:
        """Return `decode_bytes` of each row."""
        thread_count(num_threads)
        return [self.decode_bytes(row) for row in batch]

    def __reduce__(self) -> tuple[object, ...]:
        if self._made_by:
            return self._made_by, (self.name,)
        content = self._model.ranks
        ranks = bytes(cached("rank_file", content.digest, lambda: tiktoken.write_ranks(content.peek())))
        state = _VERSION, digest(ranks), ranks, self.name, self._pat_str, self._codec.special_tokens
        return object.__new__, (type(self),), state

    def __setstate__(self, state: object) -> None:
        parts = pickled_parts(self, state, _VERSION, str, bytes, object, str, dict)
        checksum, ranks, name, pattern, special_tokens = parts
        if checksum != digest(ranks):
            raise FileFormatError("A pickled Encoding is damaged: its checksum does not match.")
        model = tiktoken.read_model(TextFile("A pickled Encoding", ranks))
        Encoding.__init__(self, name, pat_str=pattern, mergeable_ranks=model, special_tokens=special_tokens)


def _as_bytes(token: str | bytes) -> bytes:
    if not isinstance(token, str | bytes):
        raise InputTypeError(f"Expected a str or bytes, not {type(token).__name__}.")
    return token.encode() if isinstance(token, str) else token


def _checked_ids(argument: str, ids: Any, kind: type, most: int) -> dict[Any, int]:
    """Return a copy of the dict `ids`, whose keys must be of type `kind`."""
    if not isinstance(ids, Mapping) or not all(issubclass(found, kind) for found in set(map(type, ids))):
        raise InputTypeError(f"{argument} must be a dict from {kind.__name__} to int.")
    copy = dict(zip(ids, map(operator.index, ids.values()), strict=True))
    if kind() in copy or (copy and not 0 <= min(copy.values()) <= max(copy.values()) <= most):
        raise UsageError(f"{argument} must have ids from 0 to {most:,}, and no empty token.")
    return copy


def _model_of(mergeable_ranks: Mapping[bytes, int]) -> RankedBpe:
    import msgspec

    ranks = _checked_ids("mergeable_ranks", mergeable_ranks, bytes, MAX_MODEL_ID)
    if len(set(ranks.values())) < len(ranks):
        raise UsageError("Two tokens of mergeable_ranks have the same rank.")
    tiktoken.require_bytes(TextFile("mergeable_ranks", b""), ranks)
    return RankedBpe(Lazy(digest("ranks", msgspec.msgpack.encode(ranks)), lambda: ranks))
