"""Present one of piecework's tokenizers as one of transformers'."""

import copy
from collections.abc import Callable, Iterable
from functools import partial, wraps
from types import SimpleNamespace
from typing import Any

import tokenizers
from transformers import BatchEncoding, PreTrainedTokenizerBase, PreTrainedTokenizerFast

from piecework.calls import batch_encoding
from piecework.calls.batch_encoding import rows_of
from piecework.calls.encoded_batch import EncodedBatch
from piecework.errors import UnsupportedError
from piecework.formats.tokenizer_json import write_recipe
from piecework.integrations.transformers.decode_stream import Decoding, StreamSource, make_relay
from piecework.integrations.transformers.description import ByteSpelling, describe
from piecework.recipe import Recipe
from piecework.recipe.models import RankedBpe
from piecework.stored import public
from piecework.tokenizer.settings import SETTINGS, settings_of
from piecework.tokenizer.special_tokens import LISTS, ROLES
from piecework.tokenizer.state import state_of
from piecework.tokenizer.tokenizer import Tokenizer

_TAKING_TOKENS = ("convert_tokens_to_ids", "convert_tokens_to_string")
_GIVING_TOKENS = ("convert_ids_to_tokens", "tokenize")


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
    """The little that pipelines, servers and grammar libraries ask of a fast tokenizer's `_tokenizer`."""

    decoder = padding = truncation = None

    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__()
        self._tokenizer = tokenizer
        self._relay: tuple[Recipe, Any] | None = None
        prefix = getattr(state_of(tokenizer).recipe.model, "continuing_prefix", None)
        self.model = SimpleNamespace(continuing_subword_prefix=prefix)

    def decode(self, ids: list[int], skip_special_tokens: bool = True) -> str:
        return self._tokenizer.decode(ids, skip_special_tokens=skip_special_tokens)

    def decoding(self, skip_special_tokens: bool) -> Decoding:
        tokenizer = self._tokenizer
        if type(tokenizer) is Tokenizer and not tokenizer.clean_up_tokenization_spaces:
            return state_of(tokenizer).decoder(skip_special_tokens).native
        return partial(self.decode, skip_special_tokens=skip_special_tokens)

    def get_added_tokens_decoder(self) -> dict[int, Any]:
        return self._tokenizer.added_tokens_decoder

    def no_padding(self) -> None:
        """It keeps no options between calls."""

    no_truncation = no_padding

    def to_str(self, pretty: bool = False) -> str:
        return describe(state_of(self._tokenizer).engine, _vocab_of(self._tokenizer))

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


def _spelling_of(tokenizer: Tokenizer) -> ByteSpelling | None:
    state = state_of(tokenizer)
    return ByteSpelling(state.added.by_content) if isinstance(state.stages.model, RankedBpe) else None


def _vocab_of(tokenizer: Tokenizer) -> dict[str, int]:
    vocab, spelling = tokenizer.get_vocab(), _spelling_of(tokenizer)
    return {spelling.shown(token): id_ for token, id_ in vocab.items()} if spelling else vocab


def _each(change: Callable[[str], str], tokens: Any) -> Any:
    """Change a token string, or all of several."""
    if isinstance(tokens, str):
        return change(tokens)
    return [_each(change, token) for token in tokens] if isinstance(tokens, Iterable) else tokens


def _method(name: str) -> Callable[..., Any]:
    @wraps(getattr(Tokenizer, name))
    def method(self: "PieceworkTokenizer", /, *args: Any, **keywords: Any) -> Any:
        spelling = _spelling_of(self._inner)
        if spelling and name in _TAKING_TOKENS:
            args = (_each(spelling.own, args[0] if args else keywords.pop("tokens")), *args[1:])
        result = getattr(self._inner, name)(*args, **keywords)
        if isinstance(result, batch_encoding.BatchEncoding):
            rows = rows_of(result)
            if spelling and isinstance(rows, EncodedBatch):
                rows.spell = spelling.shown
            return BatchEncoding(result.data, rows)
        return _each(spelling.shown, result) if spelling and name in _GIVING_TOKENS else result

    return method


def _attribute(name: str) -> property:
    return property(
        lambda self: getattr(self._inner, name), lambda self, value: setattr(self._inner, name, value)
    )


@public("piecework.results")
class PieceworkTokenizer(PreTrainedTokenizerFast):  # type: ignore[misc]
    """A tokenizer that tokenizer.json cannot describe, such as one of the four families.

    It passes its work on, so that the habits of the original stay, whatever version of transformers runs.
    Servers and grammar libraries insist on its base class, but it runs none of that one's own code.
    """

    is_fast = True
    backend = "piecework"
    added_tokens_decoder, vocab_size = _attribute("added_tokens_decoder"), _attribute("vocab_size")
    all_special_ids, all_special_tokens = _attribute("all_special_ids"), _attribute("all_special_tokens")
    special_tokens_map = _attribute("special_tokens_map")
    added_tokens_encoder = _attribute("added_tokens_encoder")
    add_bos_token, add_eos_token = _attribute("add_bos_token"), _attribute("add_eos_token")
    vocab_files_names = PreTrainedTokenizerBase.vocab_files_names
    can_save_slow_tokenizer = False

    def __init__(self, tokenizer: Tokenizer) -> None:
        inner = copy.deepcopy(tokenizer)
        PreTrainedTokenizerBase.__init__(self, name_or_path=tokenizer.name_or_path)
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

    def get_vocab(self) -> dict[str, int]:
        """Return every token with its id. A rank model's are spelled as in a byte-level tokenizer.json."""
        return _vocab_of(self._inner)

    def _convert_id_to_token(self, index: int) -> Any:
        """`generate` calls this when it is given stop strings."""
        return self.convert_ids_to_tokens(index)

    @classmethod
    def from_pretrained(cls, name_or_path: str, **options: Any) -> "PieceworkTokenizer":
        """Load a tokenizer as `piecework.load` does."""
        return cls(Tokenizer.from_pretrained(name_or_path, **options))


for _name in (
    *("__call__", "encode", "encode_plus", "batch_encode_plus", "prepare_for_model", "tokenize"),
    *("decode", "batch_decode", "convert_tokens_to_string", "apply_chat_template"),
    *("convert_ids_to_tokens", "convert_tokens_to_ids", "add_tokens", "add_special_tokens"),
    *("build_inputs_with_special_tokens", "create_token_type_ids_from_sequences", "get_special_tokens_mask"),
    *("num_special_tokens_to_add", "truncate_sequences", "save_pretrained", "save_vocabulary"),
    *("get_added_vocab", "train_new_from_iterator"),
):
    setattr(PieceworkTokenizer, _name, _method(_name))
