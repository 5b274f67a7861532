"""A stand-in for `tokenizers.Tokenizer` that encodes and decodes on piecework's engine.

The Rust object stays as the description: it holds the parts that users edit, answers questions about the
vocabulary, and writes tokenizer.json. It is never given a text.
"""

import copy
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from tokenizers import Tokenizer as RustTokenizer
from tokenizers.models import BPE

from piecework.arguments import choice, whole_number
from piecework.calls.encoded_batch import EncodedBatch
from piecework.calls.encoding import Encoding
from piecework.calls.plan import CallOptions, Padding, Side, Strategy, Truncation
from piecework.errors import UnsupportedError
from piecework.integrations.transformers.decode_stream import Decoding, StreamSource
from piecework.integrations.transformers.watcher import BackendWatcher
from piecework.stored import public

__all__ = ["Backend", "RustTokenizer", "Switches"]

_QUESTIONS = ("get_added_tokens_decoder", "get_vocab", "get_vocab_size", "id_to_token", "token_to_id")


class Switches(NamedTuple):
    """What a caller sets on the backend before it encodes, in the form that tokenizers shows."""

    truncation: dict[str, Any] | None
    padding: dict[str, Any] | None
    encode_special_tokens: bool

    def call_options(self, add_special_tokens: bool, is_pretokenized: bool) -> CallOptions:
        """Return the same in piecework's terms."""
        cut, pad = self.truncation, self.padding
        truncation = padding = None
        if cut:
            truncation = Truncation(cut["max_length"], cut["strategy"], cut["direction"], cut["stride"])
        if pad:
            multiple = pad["pad_to_multiple_of"] or 1
            padding = Padding(pad["pad_id"], pad["length"], multiple, pad["direction"], pad["pad_type_id"])
        return CallOptions(
            add_special_tokens, self.encode_special_tokens, is_pretokenized, truncation, padding
        )


class _Part:
    """One of the Rust tokenizer's own parts: libraries know them by class, and users edit them."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, backend: "Backend | None", owner: type) -> Any:
        if backend is None:
            return self
        if self._name == "model" and backend._shares_model:
            backend._rust.model, backend._shares_model = copy.deepcopy(backend._rust.model), False
        return backend._watcher.watch(self._name)

    def __set__(self, backend: "Backend", part: Any) -> None:
        backend._watcher.watch(self._name)  # as it was, so that the change shows
        setattr(backend._rust, self._name, part)
        backend._watcher.watch(self._name)
        backend._shares_model &= self._name != "model"
        if self._name in ("model", "normalizer"):  # their states leave out the large tables
            backend._watcher.forget()


def _assigned_attributes(rust: Any) -> dict[str, Any]:
    """Return what was set on the object itself. CLIP's class puts a `decode` of its own there."""
    assigned = dict(vars(rust))
    if replaced := [name for name in assigned if name != "decode" and hasattr(RustTokenizer, name)]:
        raise UnsupportedError(f"Its backend's {replaced[0]} has been replaced by code in Python.")
    return assigned


def _around_same_model(rust: Any) -> Any:
    """Return a copy that shares the model, which is all that is large, or None if its ids would differ."""
    outline, added = RustTokenizer(BPE()), rust.get_added_tokens_decoder()
    for name in ("normalizer", "pre_tokenizer", "post_processor", "decoder"):
        if (part := getattr(rust, name)) is not None:
            setattr(outline, name, part)
    other = copy.deepcopy(outline)  # Not every part can be copied by itself.
    other.model = rust.model
    other.add_tokens([added[id_] for id_ in sorted(added)])
    return other if other.get_added_tokens_decoder() == added else None


@public("piecework.results")
class Backend(StreamSource):
    """Each thread has switches of its own, which start as the last ones that any thread set."""

    normalizer, pre_tokenizer, model, post_processor, decoder = _Part(), _Part(), _Part(), _Part(), _Part()

    _shares_model = False  # with a copy. It gets its own before that is handed out, and so may be edited.

    def __init__(self, rust: Any, with_flaws: bool = True, watcher: BackendWatcher | None = None) -> None:
        super().__init__()
        self._rust, self._with_flaws = rust, with_flaws
        self._watcher = watcher or BackendWatcher(rust, with_flaws)
        self.thread = threading.local()
        self.latest = Switches(rust.truncation, rust.padding, rust.encode_special_tokens)
        self.current = self._watcher.current
        vars(self).update({name: getattr(rust, name) for name in _QUESTIONS})
        vars(self).update(_assigned_attributes(rust))

    @property
    def has_bpe_model(self) -> bool:
        """Asking `model` would hand it out."""
        return isinstance(self._rust.model, BPE)

    def decoding(self, skip_special_tokens: bool) -> Decoding:
        """Return the native decoder. A stream does not call a `decode` that was assigned."""
        return self.current().decoder.native

    def relay(self) -> Any:
        """Return what `DecodeStream` decodes with."""
        return self.current().relay

    @property
    def switches(self) -> Switches:
        """This thread's switches."""
        switches: Switches = vars(self.thread).setdefault("switches", self.latest)
        return switches

    @switches.setter
    def switches(self, switches: Switches) -> None:
        self.thread.switches = self.latest = switches

    # From here on, the names and arguments are those of `tokenizers.Tokenizer`.

    @property
    def encode_special_tokens(self) -> bool:
        return self.switches.encode_special_tokens

    @encode_special_tokens.setter
    def encode_special_tokens(self, value: bool) -> None:
        self.switches = self.switches._replace(encode_special_tokens=bool(value))

    @property
    def truncation(self) -> dict[str, Any] | None:
        return (settings := self.switches.truncation) and dict(settings)

    def enable_truncation(
        self, max_length: int, stride: int = 0, strategy: str = "longest_first", direction: str = "right"
    ) -> None:
        truncation = {
            "max_length": whole_number("max_length", max_length),
            "stride": whole_number("stride", stride),
            "strategy": choice("strategy", strategy, Strategy),
            "direction": choice("direction", direction, Side),
        }
        self.switches = self.switches._replace(truncation=truncation)

    def no_truncation(self) -> None:
        self.switches = self.switches._replace(truncation=None)

    @property
    def padding(self) -> dict[str, Any] | None:
        return (settings := self.switches.padding) and dict(settings)

    def enable_padding(
        self,
        direction: str = "right",
        pad_id: int = 0,
        pad_type_id: int = 0,
        pad_token: str = "[PAD]",
        length: int | None = None,
        pad_to_multiple_of: int | None = None,
    ) -> None:
        padding = {
            "length": length and whole_number("length", length),
            "pad_to_multiple_of": pad_to_multiple_of
            and whole_number("pad_to_multiple_of", pad_to_multiple_of),
            "pad_id": whole_number("pad_id", pad_id),
            "pad_token": pad_token,
            "pad_type_id": whole_number("pad_type_id", pad_type_id),
            "direction": choice("direction", direction, Side),
        }
        self.switches = self.switches._replace(padding=padding)

    def no_padding(self) -> None:
        self.switches = self.switches._replace(padding=None)

    def encode(
        self, sequence: Any, pair: Any = None, is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> Encoding:
        sample = sequence if pair is None else (sequence, pair)
        return self.encode_batch([sample], is_pretokenized, add_special_tokens)[0]

    def encode_batch(
        self, input: Sequence[Any], is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> list[Encoding]:
        options = self.switches.call_options(add_special_tokens, is_pretokenized)
        samples = input.tolist() if hasattr(input, "tolist") else input
        return list(EncodedBatch(self.current().plan(options), samples))

    encode_batch_fast = encode_batch

    def decode(self, ids: Sequence[int], skip_special_tokens: bool = True) -> str:
        return self.current().decoder.decode(ids, skip_special_tokens)

    def decode_batch(self, sequences: Sequence[Sequence[int]], skip_special_tokens: bool = True) -> list[str]:
        return [self.decode(ids, skip_special_tokens) for ids in sequences]

    def num_special_tokens_to_add(self, is_pair: bool) -> int:
        return int(self._rust.num_special_tokens_to_add(is_pair))

    def add_tokens(self, tokens: list[Any]) -> int:
        count: int = self._rust.add_tokens(tokens)
        self._watcher.forget(only_added_tokens=True)
        return count

    def add_special_tokens(self, tokens: list[Any]) -> int:
        count: int = self._rust.add_special_tokens(tokens)
        self._watcher.forget(only_added_tokens=True)
        return count

    def to_str(self, pretty: bool = False) -> str:
        return str(self._with_switches().to_str(pretty))

    def save(self, path: str, pretty: bool = True) -> None:
        self._with_switches().save(path, pretty)

    def __reduce__(self) -> tuple[type, tuple[Any, bool]]:
        return Backend, (self._with_switches(), self._with_flaws)

    def __copy__(self) -> "Backend":
        rust = None if self._watcher.is_watched("model") else _around_same_model(self._rust)
        shares_model, rust = rust is not None, rust or copy.deepcopy(self._rust)
        other = Backend(rust, self._with_flaws, self._watcher.for_copy(rust))
        other.switches = self.switches._replace(encode_special_tokens=False)
        other._shares_model = shares_model
        self._shares_model |= shares_model
        return other

    def __deepcopy__(self, memo: object) -> "Backend":
        return self.__copy__()

    def __repr__(self) -> str:
        return f"piecework's {self._with_switches()!r}"

    def _with_switches(self) -> Any:
        """Files and pickles hold the last call's truncation and padding, as the stock ones do."""
        rust, (truncation, padding, _) = self._rust, self.switches
        rust.enable_truncation(**truncation) if truncation else rust.no_truncation()
        rust.enable_padding(**padding) if padding else rust.no_padding()
        return rust
