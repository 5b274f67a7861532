"""Options of transformers' classes that are really properties of the stages, such as `do_lower_case`."""

from collections.abc import Mapping
from typing import Any, TypeVar

from piecework.errors import UsageError
from piecework.recipe import Recipe
from piecework.recipe.decoders import FuseDecoder, MetaspaceDecoder, StripDecoder
from piecework.recipe.normalizers import BertNormalizer, Lowercase, Prepend
from piecework.recipe.pre_tokenizers import ByteLevel, Metaspace
from piecework.recipe.record import Record
from piecework.recipe.template import Marker, Template, TextSlot, TrimOffsets
from piecework.tokenizer.core import TokenizerCore

R = TypeVar("R", bound=Record)

_BERT_FIELDS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}
STAGE_OPTIONS = (*_BERT_FIELDS, "add_prefix_space", "trim_offsets")
TEMPLATE_OPTIONS = ("add_bos_token", "add_eos_token")
_STRIP_PREFIX = StripDecoder(" ", 1, 0)


def checked_flag(name: str, value: Any) -> bool:
    """Return an option that is on or off. A string like "false" would count as on, so it is refused."""
    if value not in (True, False):
        raise UsageError(f"{name} must be True or False, not {value!r:.40}.")
    return bool(value)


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
        elif stage == Prepend("▁"):
            options["add_prefix_space"] = True
    return options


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
    is_llama = any(isinstance(stage, Metaspace) and not stage.split for stage in recipe.pre_tokenizers)
    scheme = "never" if not adds else "first" if is_llama else "always"
    pre_tokenizers = _edited(recipe.pre_tokenizers, ByteLevel, "add_prefix_space", adds)
    normalizers = tuple(stage for stage in recipe.normalizers if stage != Prepend("▁"))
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


def _edited(stages: tuple[R, ...], kind: type, field: str, value: object) -> tuple[R, ...]:
    return tuple(stage.replace(**{field: value}) if isinstance(stage, kind) else stage for stage in stages)


class FixedOption:
    """An option that was given when the tokenizer was made. Assigning it would do nothing, so that fails."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, tokenizer: TokenizerCore, owner: type) -> Any:
        if tokenizer is None:
            return self
        if self._name in tokenizer._options:
            return tokenizer._options[self._name]
        recipe = tokenizer._stages
        if self._name == "do_lower_case" and Lowercase() in recipe.normalizers:
            return True
        return stage_options(recipe).get(self._name, None if self._name == "strip_accents" else False)

    def __set__(self, tokenizer: TokenizerCore, value: object) -> None:
        if value != self.__get__(tokenizer, type(tokenizer)):
            raise UsageError(
                f"{self._name} cannot be changed. Load the tokenizer with {self._name}={value!r}."
            )


class PipelineOptions(TokenizerCore):
    """The options as attributes."""

    do_lower_case = FixedOption()
    strip_accents = FixedOption()
    tokenize_chinese_chars = FixedOption()
    add_prefix_space = FixedOption()
    trim_offsets = FixedOption()

    @property
    def add_bos_token(self) -> bool:
        """Whether `bos_token` is put before each text. It can be assigned."""
        return self._is_marker(self._stages.template.single[:1], self.bos_token)

    @add_bos_token.setter
    def add_bos_token(self, adds: bool) -> None:
        self._surround(checked_flag("add_bos_token", adds), self.add_eos_token)

    @property
    def add_eos_token(self) -> bool:
        """Whether `eos_token` is put after each text. It can be assigned."""
        return self._is_marker(self._stages.template.single[-1:], self.eos_token)

    @add_eos_token.setter
    def add_eos_token(self, adds: bool) -> None:
        self._surround(self.add_bos_token, checked_flag("add_eos_token", adds))

    @staticmethod
    def _is_marker(parts: tuple[TextSlot | Marker, ...], token: str | None) -> bool:
        return any(isinstance(part, Marker) and part.token == token for part in parts)

    def _surround(self, with_bos: bool, with_eos: bool) -> None:
        if (with_bos, with_eos) != (self.add_bos_token, self.add_eos_token):
            self._change_stages(template=self._surrounded(with_bos, with_eos))

    def _surrounded(self, with_bos: bool, with_eos: bool) -> Template:
        before = [self._marker("bos_token")] if with_bos else []
        after = [self._marker("eos_token")] if with_eos else []
        first: list[TextSlot | Marker] = [*before, TextSlot(0), *after]
        second: list[TextSlot | Marker] = [*before, TextSlot(1), *after]
        pair = (*first, *(part.replace(type_id=1) for part in second))
        return Template(tuple(first), pair, self._stages.template.trims)

    def _marker(self, role: str) -> Marker:
        token = self._roles.get(role)
        id_ = None if token is None else self._added.id_of(token)
        if token is None or id_ is None:
            raise UsageError(f"The template needs a {role} that is in the vocabulary, but it is {token!r}.")
        return Marker(token, id_)
