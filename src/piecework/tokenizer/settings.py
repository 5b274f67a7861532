"""The attributes that give calls their defaults, and the options that are really properties of stages."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar

from piecework.errors import UsageError
from piecework.recipe import Recipe
from piecework.recipe.decoders import FuseDecoder, MetaspaceDecoder, SentencePieceDecoder, StripDecoder
from piecework.recipe.models import SentencePiece
from piecework.recipe.normalizers import BertNormalizer, Prepend, Replace, Strip
from piecework.recipe.patterns import Regex
from piecework.recipe.pre_tokenizers import ByteLevel, Metaspace, WhitespaceSplit
from piecework.recipe.record import Record
from piecework.recipe.template import TrimOffsets

NO_MAX_LENGTH = int(1e30)
"""What `model_max_length` reads when a model has none, as in transformers."""
NO_LIMIT = 10**20
"""Any length above this stands for none."""


def _is_names(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(name, str) for name in value)


def _is_template(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, Mapping) and _is_names([*value, *value.values()]))


Rule = tuple[Callable[[Any], bool], str]
_FLAG: Rule = (lambda value: isinstance(value, bool), "True or False")
_SIDE: Rule = (lambda value: value in ("left", "right"), '"left" or "right"')
_NAMES: Rule = (_is_names, "a list of strings")
SETTINGS: dict[str, Rule] = {
    "model_max_length": (lambda value: type(value) is int and value >= 0, "a whole number"),
    "padding_side": _SIDE,
    "truncation_side": _SIDE,
    "model_input_names": _NAMES,
    "split_special_tokens": _FLAG,
    "clean_up_tokenization_spaces": _FLAG,
    "chat_template": (_is_template, "a template, or a dict of templates by name"),
    "chat_control_tokens": _NAMES,
    "sanitize_control_tokens": _FLAG,
}

R = TypeVar("R", bound=Record)

_BERT_FIELDS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}
STAGE_OPTIONS = (*_BERT_FIELDS, "add_prefix_space", "trim_offsets")
TEMPLATE_OPTIONS = ("add_bos_token", "add_eos_token")
_STRIP_PREFIX = StripDecoder(" ", 1, 0)


class Settings(Protocol):
    """A tokenizer's plain attributes. Its class's own values are the defaults."""

    model_max_length: int
    padding_side: str
    truncation_side: str
    model_input_names: list[str]
    split_special_tokens: bool
    pad_token_type_id: int


def take_settings(tokenizer: object, keywords: dict[str, Any]) -> None:
    """Set the settings among `keywords`, and remove them from it. The others keep their defaults."""
    for name in SETTINGS:
        value = keywords.pop(name, None)
        setattr(tokenizer, name, checked_setting(name, getattr(tokenizer, name) if value is None else value))


def settings_of(tokenizer: object) -> dict[str, Any]:
    """Return the settings as plain data."""
    return {name: checked_setting(name, getattr(tokenizer, name)) for name in SETTINGS}


def checked_setting(name: str, value: Any) -> Any:
    """Return a private copy of a setting's value, in its one usual type."""
    if value is None:
        return None
    if name == "model_max_length" and isinstance(value, float) and value >= 0:  # JSON writers give 1e+30.
        value = int(min(value, NO_MAX_LENGTH))
    if name == "chat_template" and isinstance(value, list) and all(isinstance(item, dict) for item in value):
        value = {item.get("name"): item.get("template") for item in value}
    is_valid, expected = SETTINGS[name]
    if not is_valid(value):
        raise UsageError(f"{name} must be {expected}, not {value!r:.80}.")
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, list | tuple) else value


def stage_options(recipe: Recipe) -> dict[str, bool | None]:
    """Return the options that apply to a recipe's stages, with their values."""
    options: dict[str, bool | None] = {}
    for stage in (*recipe.normalizers, *recipe.pre_tokenizers):
        if isinstance(stage, BertNormalizer):
            options |= {name: getattr(stage, field) for name, field in _BERT_FIELDS.items()}
        elif isinstance(stage, ByteLevel):
            options["add_prefix_space"] = options.get("add_prefix_space") or stage.add_prefix_space
            options["trim_offsets"] = bool(recipe.template.trims)
        elif isinstance(stage, Metaspace):
            options["add_prefix_space"] = options.get("add_prefix_space") or stage.prepend_scheme != "never"
        elif _prepends_space(stage):
            options["add_prefix_space"] = True
    if isinstance(recipe.model, SentencePiece) and recipe.model.dummy_space != "suffix":
        options["add_prefix_space"] = recipe.model.dummy_space != "none"
    return options


def _prepends_space(stage: object) -> bool:
    return isinstance(stage, Prepend) and stage.prefix == "▁"


def with_stage_options(recipe: Recipe, options: Mapping[str, bool | None]) -> Recipe:
    """Return `recipe` with some of its `stage_options` changed."""
    present = stage_options(recipe)
    for name, value in options.items():
        if value == present[name]:
            continue
        if name in _BERT_FIELDS:
            recipe = recipe.replace(
                normalizers=_edited(recipe.normalizers, BertNormalizer, _BERT_FIELDS[name], value)
            )
        elif name == "add_prefix_space":
            recipe = _with_prefix_space(recipe, bool(value))
        else:
            trims = (TrimOffsets(bool(stage_options(recipe)["add_prefix_space"])),) if value else ()
            recipe = recipe.replace(template=recipe.template.replace(trims=trims))
    return recipe


def _with_prefix_space(recipe: Recipe, adds: bool) -> Recipe:
    """Llama's kind, which does not split, has the space before a text only and not after each added token."""
    if isinstance(model := recipe.model, SentencePiece):
        drops = "until_text" if model.remove_extra_whitespaces else "first" if adds else "never"
        return recipe.replace(
            model=model.replace(dummy_space="prefix" if adds else "none"),
            decoders=recipe.decoders and _edited(recipe.decoders, SentencePieceDecoder, "drops_space", drops),
        )
    is_llama = any(isinstance(stage, Metaspace) and not stage.split for stage in recipe.pre_tokenizers)
    scheme = "never" if not adds else "first" if is_llama else "always"
    pre_tokenizers = _edited(recipe.pre_tokenizers, ByteLevel, "add_prefix_space", adds)
    normalizers = tuple(stage for stage in recipe.normalizers if not _prepends_space(stage))
    decoders = recipe.decoders and _edited(recipe.decoders, MetaspaceDecoder, "prepend_scheme", scheme)
    if decoders and not adds:
        decoders = tuple(stage for stage in decoders if stage != _STRIP_PREFIX)
    elif decoders and is_llama and decoders[-1] == FuseDecoder():
        decoders = (*decoders, _STRIP_PREFIX)
    return recipe.replace(
        normalizers=normalizers,
        pre_tokenizers=_edited(pre_tokenizers, Metaspace, "prepend_scheme", scheme),
        template=recipe.template.replace(
            trims=_edited(recipe.template.trims, TrimOffsets, "add_prefix_space", adds)
        ),
        decoders=decoders,
    )


def with_legacy(recipe: Recipe, legacy: bool) -> Recipe:
    """Return a SentencePiece pipeline that puts a space after each added token if `legacy`, and else not."""
    scheme: Any = "always" if legacy else "first"
    match recipe.normalizers, recipe.pre_tokenizers:
        case (Prepend("▁"), Replace(" ", "▁")), ():
            unsplit = (Metaspace("▁", scheme, False),)
            return recipe if legacy else recipe.replace(normalizers=(), pre_tokenizers=unsplit)
        case _, (Metaspace(prepend_scheme="never"),):
            return recipe
        case _, (Metaspace() as marks,):
            return recipe.replace(pre_tokenizers=(marks.replace(prepend_scheme=scheme),))
        case kept, (WhitespaceSplit(), Metaspace(prepend_scheme="always") as marks):
            spaces = Strip(left=False), Replace(Regex(r"\s+"), " ")
            first = (marks.replace(prepend_scheme=scheme),)
            return recipe if legacy else recipe.replace(normalizers=(*kept, *spaces), pre_tokenizers=first)
    raise UsageError(f"legacy={legacy} cannot be honoured: no stage of this model has that option.")


def _edited(stages: tuple[R, ...], kind: type, field: str, value: object) -> tuple[R, ...]:
    return tuple(stage.replace(**{field: value}) if isinstance(stage, kind) else stage for stage in stages)
