"""Run transformers' tokenizers on piecework's engine, and piecework's tokenizers inside transformers."""

import warnings
from functools import cache, wraps
from typing import Any, TypeVar

from piecework.errors import InputTypeError, PieceworkError, UnsupportedError
from piecework.extras import require
from piecework.formats.config import OUR_ENTRIES, RANKS_CLASS
from piecework.loading.hub import HUB_OPTIONS
from piecework.loading.table import FAMILY_CLASSES
from piecework.stored import public
from piecework.tokenizer.tokenizer import Tokenizer

__all__ = ["accelerate", "accelerate_all", "to_transformers"]

T = TypeVar("T")

_FOR_MODELS = ("config", "code_revision", "device_map", "dtype", "torch_dtype", "proxies")
"""What pipelines and processors pass on to `AutoTokenizer`, although it concerns no tokenizer."""


def _transformers(purpose: str) -> Any:
    return require("transformers", purpose, extra="transformers")


@public("piecework")
def accelerate(tokenizer: T) -> T:
    """Make a fast tokenizer of transformers run on piecework's engine, with the same results, and return it.

    One that cannot be run exactly raises `UnsupportedError` with the reason, and stays as it was.
    """
    return _accelerate(tokenizer, with_flaws=True)


def _accelerate(tokenizer: T, with_flaws: bool) -> T:
    transformers = _transformers("accelerate")
    from piecework.integrations.transformers.adapter import PieceworkTokenizer
    from piecework.integrations.transformers.backend import Backend, RustTokenizer
    from piecework.integrations.transformers.fast_path import with_fast_path

    name = type(tokenizer).__name__
    if not isinstance(tokenizer, transformers.PreTrainedTokenizerBase):
        raise InputTypeError(
            f"accelerate takes a tokenizer of transformers, not {name}. Of a processor or a pipeline, "
            "pass its .tokenizer. One of piecework's own has .to_transformers()."
        )
    stock = vars(tokenizer).get("_tokenizer")
    if isinstance(tokenizer, PieceworkTokenizer) or isinstance(stock, Backend):
        return tokenizer
    if not isinstance(stock, RustTokenizer):
        raise UnsupportedError(
            f"{name} cannot be accelerated: it is not backed by the tokenizers library. "
            "If piecework.load reads this model, use its .to_transformers()."
        )
    try:
        backend = Backend(stock, with_flaws)
        backend.current().engine.encoder(False)
    except PieceworkError as error:
        raise UnsupportedError(f"{name} cannot be accelerated: {error}") from error
    vars(tokenizer)["_tokenizer"] = backend
    stock_class: type = type(tokenizer)
    tokenizer.__class__ = with_fast_path(stock_class)
    return tokenizer


@public("piecework")
def accelerate_all() -> None:
    """Accelerate every tokenizer that transformers loads from now on, in this process and its forks.

    One that cannot be accelerated is left as it is, with a warning that gives the reason. `AutoTokenizer`
    also opens the four families, and whatever else piecework has saved in files that only it reads.
    """
    transformers = _transformers("accelerate_all")
    _wrap_loader(transformers.PreTrainedTokenizerBase)
    _wrap_auto_loader(transformers.AutoTokenizer)


@cache
def _wrap_auto_loader(auto: Any) -> None:
    from transformers.models.auto.tokenization_auto import get_tokenizer_config

    load = auto.from_pretrained.__func__

    @wraps(load)
    def from_pretrained(cls: type, pretrained_model_name_or_path: Any, *args: Any, **options: Any) -> Any:
        source = pretrained_model_name_or_path
        where = {name: options[name] for name in (*HUB_OPTIONS, "subfolder") if name in options}
        try:
            config = get_tokenizer_config(source, **where)
        except (OSError, ValueError):  # its own loader will say so, or do without
            config = {}
        if args or not _is_ours(config):
            return load(cls, source, *args, **options)
        own = {name: value for name, value in options.items() if name[0] != "_" and name not in _FOR_MODELS}
        return Tokenizer.from_pretrained(source, **own).to_transformers()

    auto.from_pretrained = classmethod(from_pretrained)


def _is_ours(config: dict[str, Any]) -> bool:
    """Our own `truncation_side` marks a folder that `write_config` has made transformers refuse."""
    name = str(config.get("tokenizer_class")).removesuffix("Fast")
    return name in (*FAMILY_CLASSES.values(), RANKS_CLASS) or "truncation_side" in config.get(OUR_ENTRIES, ())


@cache
def _wrap_loader(base: Any) -> None:
    load = base.from_pretrained.__func__

    @wraps(load)
    def from_pretrained(cls: type, /, *args: Any, **kwargs: Any) -> Any:
        tokenizer = load(cls, *args, **kwargs)
        try:
            return accelerate(tokenizer)
        except UnsupportedError as error:
            warnings.warn(f"piecework leaves a tokenizer as it is. {error}", stacklevel=2)
            return tokenizer

    base.from_pretrained = classmethod(from_pretrained)


def to_transformers(tokenizer: Tokenizer) -> Any:
    """Return a `PreTrainedTokenizerBase` that gives `tokenizer`'s results. The two share no later change."""
    _transformers("to_transformers")
    from piecework.integrations.transformers.adapter import PieceworkTokenizer, as_stock_tokenizer

    stock = as_stock_tokenizer(tokenizer)
    return PieceworkTokenizer(tokenizer) if stock is None else _accelerate(stock, with_flaws=False)
