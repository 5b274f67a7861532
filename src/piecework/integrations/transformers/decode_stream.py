"""Let `tokenizers.decoders.DecodeStream`, which takes only the Rust tokenizer, decode through piecework.

A class of the same name takes its place, and steps in native code. Modules that imported the stock class
earlier still hold that. Its state is out of Python's reach, so its `step` is handed a relay: a Rust tokenizer
whose tokens are the ids in decimal, and whose decoder calls back.
"""

import copy
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial, wraps
from typing import Any

import tokenizers

from piecework import _native
from piecework.engine import Engine

Decoding = _native.Decoder | Callable[[list[int]], str]

_STOCK_STREAM = tokenizers.decoders.DecodeStream
_STOCK_STEP = _STOCK_STREAM.step


class StreamSource:
    """What `step` accepts in place of a Rust tokenizer."""

    def __init__(self) -> None:
        _stand_in()

    def decoding(self, skip_special_tokens: bool) -> Decoding:
        """Return what turns ids into text now."""
        raise NotImplementedError

    def relay(self) -> Any:
        """Return the result of `make_relay` for the present vocabulary."""
        raise NotImplementedError


class DecodeStream:
    """`tokenizers.decoders.DecodeStream`. The first step shows whether piecework or tokenizers runs it."""

    def __init__(self, ids: Sequence[int] | None = None, skip_special_tokens: bool | None = False) -> None:
        self._stream = _STOCK_STREAM(ids, skip_special_tokens)  # which checks the arguments
        self._start: tuple[list[int], bool] | None = (
            [] if ids is None else list(ids),
            bool(skip_special_tokens),
        )

    def step(self, tokenizer: Any, id: int | list[int]) -> str | None:
        """Take an id, or several, and return the new text if there is any."""
        if self._start:
            (ids, skips), self._start = self._start, None
            if isinstance(tokenizer, StreamSource):
                self._stream = _native.Stepper(ids, skips, partial(_decoding_of, skips))
            vars(self)["step"] = self._stream.step  # Later steps pass through no Python.
        text: str | None = self._stream.step(tokenizer, id)
        return text

    def __copy__(self) -> "DecodeStream":
        other = object.__new__(type(self))
        other._stream, other._start = copy.copy(self._stream), self._start
        return other

    def __deepcopy__(self, memo: object) -> "DecodeStream":
        return self.__copy__()


def _decoding_of(skips: bool, tokenizer: Any) -> Decoding:
    if isinstance(tokenizer, StreamSource):
        return tokenizer.decoding(skips)
    return partial(tokenizer.decode, skip_special_tokens=skips)


class _CallBack:
    def __init__(self, decode: Callable[[list[int]], str]) -> None:
        self._decode = decode

    def decode_chain(self, tokens: list[str]) -> list[str]:
        return [self._decode(list(map(int, tokens)))]


def make_relay(engine: Engine, special_ids: Iterable[int], decode: Callable[[list[int]], str]) -> Any:
    """Return a Rust tokenizer that drops special ids when asked to, and leaves the rest to `decode`."""
    ids = {*range(engine.vocab_table.id_limit), *(entry.id for entry in engine.recipe.added_tokens)}
    relay = tokenizers.Tokenizer(tokenizers.models.WordLevel({str(id_): id_ for id_ in ids}, unk_token="0"))
    relay.add_special_tokens([str(id_) for id_ in special_ids])
    relay.decoder = tokenizers.decoders.Decoder.custom(_CallBack(decode))
    return relay


@cache
def _stand_in() -> None:
    @wraps(_STOCK_STEP)
    def step(self: Any, tokenizer: Any, id: int | list[int]) -> Any:
        return _STOCK_STEP(self, tokenizer.relay() if isinstance(tokenizer, StreamSource) else tokenizer, id)

    _STOCK_STREAM.step = step
    tokenizers.decoders.DecodeStream = DecodeStream
