"""Let `tokenizers.decoders.DecodeStream`, which takes only the Rust tokenizer, decode through piecework.

A stream's state is out of Python's reach. So its `step` is handed a relay: a Rust tokenizer whose tokens
are the ids in decimal, and whose decoder calls back.
"""

from collections.abc import Callable, Iterable
from functools import cache, wraps
from typing import Any

import tokenizers

from piecework.engine import Engine


class StreamSource:
    """What the wrapped `step` accepts in place of a Rust tokenizer."""

    def __init__(self) -> None:
        _wrap_step()

    def relay(self) -> Any:
        """Return the result of `make_relay` for the present vocabulary."""
        raise NotImplementedError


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
def _wrap_step() -> None:
    """Wrapping it on the class also reaches the modules that have already imported that."""
    stream_class = tokenizers.decoders.DecodeStream
    stock_step = stream_class.step

    @wraps(stock_step)
    def step(self: Any, tokenizer: Any, id: int | list[int]) -> Any:
        return stock_step(self, tokenizer.relay() if isinstance(tokenizer, StreamSource) else tokenizer, id)

    stream_class.step = step
