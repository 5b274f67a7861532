"""Present one of piecework's tokenizers as one of transformers'."""

import copy
from collections.abc import Callable
from functools import wraps
from types import SimpleNamespace
from typing import Any

import tokenizers
from transformers import BatchEncoding, PreTrainedTokenizerBase, PreTrainedTokenizerFast

from piecework.calls import batch_encoding
from piecework.calls.batch_encoding import rows_of
from piecework.errors import UnsupportedError
from piecework.formats.tokenizer_json import write_recipe
from piecework.integrations.transformers.decode_stream import StreamSource, make_relay
from piecework.recipe import Recipe
from piecework.stored import public
from piecework.tokenizer.settings import SETTINGS, settings_of
from piecework.tokenizer.special_tokens import LISTS, ROLES
from piecework.tokenizer.state import state_of
from piecework.tokenizer.tokenizer import Tokenizer


def as_stock_tokenizer(tokenizer: Tokenizer) -> Any:
    """Return transformers' own class for the same pipeline, or None if tokenizer.json cannot describe it."""
    if type(tokenizer) is not Tokenizer or not state_of(tokenizer).recipe.rules.fits_tokenizer_json:
        return None
    try:
        rust = tokenizers.Tokenizer.from_buffer(write_recipe(state_of(tokenizer).recipe))
    except UnsupportedError:
        return None
    special = state_of(tokenizer).special.as_keywords()
    settings = {
        name: value for name, value in (settings_of(tokenizer) | special).items() if value is not None
    }
    if not special["extra_special_tokens"]:
        del settings["extra_special_tokens"]
    stock = PreTrainedTokenizerFast(tokenizer_object=rust, name_or_path=tokenizer.name_or_path, **settings)
    # The constructor rewrites parts and adds tokens by rules of its own.
    stock._tokenizer = rust
    stock.add_prefix_space = stock.init_kwargs["add_prefix_space"] = getattr(
        rust.pre_tokenizer, "add_prefix_space", False
    )
    return stock


class _DecodingBackend(StreamSource):
    """The little that pipelines and `DecodeStream` ask of a fast tokenizer's `_tokenizer`."""

    decoder = None

    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__()
        self._tokenizer = tokenizer
        self._relay: tuple[Recipe, Any] | None = None
        prefix = getattr(state_of(tokenizer).recipe.model, "continuing_prefix", None)
        self.model = SimpleNamespace(continuing_subword_prefix=prefix)

    def decode(self, ids: list[int], skip_special_tokens: bool = True) -> str:
        return self._tokenizer.decode(ids, skip_special_tokens=skip_special_tokens)

    def relay(self) -> Any:
        tokenizer = self._tokenizer
        if self._relay is None or self._relay[0] is not state_of(tokenizer).recipe:
            self._relay = (
                state_of(tokenizer).recipe,
                make_relay(state_of(tokenizer).engine, tokenizer.all_special_ids, tokenizer.decode),
            )
        return self._relay[1]

    def __reduce__(self) -> tuple[type, tuple[Tokenizer]]:
        return _DecodingBackend, (self._tokenizer,)


def _method(name: str) -> Callable[..., Any]:
    @wraps(getattr(Tokenizer, name))
    def method(self: "PieceworkTokenizer", /, *args: Any, **keywords: Any) -> Any:
        result = getattr(self._inner, name)(*args, **keywords)
        if isinstance(result, batch_encoding.BatchEncoding):
            return BatchEncoding(result.data, rows_of(result))
        return result

    return method


def _attribute(name: str) -> property:
    return property(lambda self: getattr(self._inner, name))


@public("piecework.results")
class PieceworkTokenizer(PreTrainedTokenizerBase):  # type: ignore[misc]
    """A tokenizer that tokenizer.json cannot describe, such as one of the four families.

    It passes its work on, so that the habits of the original stay, whatever version of transformers runs.
    """

    is_fast = True
    backend = "piecework"
    added_tokens_decoder, vocab_size = _attribute("added_tokens_decoder"), _attribute("vocab_size")
    all_special_ids, all_special_tokens = _attribute("all_special_ids"), _attribute("all_special_tokens")
    special_tokens_map = _attribute("special_tokens_map")

    def __init__(self, tokenizer: Tokenizer) -> None:
        inner = copy.deepcopy(tokenizer)
        super().__init__(name_or_path=tokenizer.name_or_path)
        own = self.__dict__
        for name in LISTS:
            own.pop(name, None)
        own.update({name: getattr(inner, name) for name in SETTINGS})
        own.update(_inner=inner, _tokenizer=_DecodingBackend(inner))

    def __getattr__(self, name: str) -> Any:
        if "_inner" in vars(self) and not name.startswith("_"):
            return getattr(self._inner, name)
        return super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if "_inner" in vars(self) and (
            name.removesuffix("_id") in (*ROLES, *LISTS, *SETTINGS) or name in state_of(self._inner).options
        ):
            setattr(self._inner, name, value)
            if name not in SETTINGS:
                return
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        """What the constructor does not make is plain data, of transformers' or of the user's."""
        made = ("_inner", "_tokenizer", *SETTINGS)
        return type(self), (self._inner,), {name: v for name, v in vars(self).items() if name not in made}

    def __len__(self) -> int:
        return len(self._inner)

    def _convert_id_to_token(self, index: int) -> Any:
        """`generate` calls this when it is given stop strings."""
        return self._inner.convert_ids_to_tokens(index)

    @property
    def backend_tokenizer(self) -> Any:
        """What `tokenizers.decoders.DecodeStream.step` takes."""
        return self._tokenizer

    @classmethod
    def from_pretrained(cls, name_or_path: str, **options: Any) -> "PieceworkTokenizer":
        """Load a tokenizer as `piecework.load` does."""
        return cls(Tokenizer.from_pretrained(name_or_path, **options))


for _name in (
    *("__call__", "encode", "encode_plus", "batch_encode_plus", "prepare_for_model", "tokenize"),
    *("decode", "batch_decode", "convert_tokens_to_string", "apply_chat_template"),
    *("convert_ids_to_tokens", "convert_tokens_to_ids", "get_vocab", "add_tokens", "add_special_tokens"),
    *("build_inputs_with_special_tokens", "create_token_type_ids_from_sequences", "get_special_tokens_mask"),
    *("num_special_tokens_to_add", "truncate_sequences", "save_pretrained", "save_vocabulary"),
):
    setattr(PieceworkTokenizer, _name, _method(_name))
