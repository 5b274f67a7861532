"""Code Llama: a prompt that asks for the text between a prefix and a suffix."""

from typing import Any, ClassVar

from piecework.calls.batch_encoding import BatchEncoding
from piecework.calls.id_lists import prepare_rows
from piecework.calls.prompt import Prompt
from piecework.errors import UsageError
from piecework.families import ClassBeyondFile
from piecework.recipe import Recipe
from piecework.recipe.template import Marker, Template, TextSlot
from piecework.stored import public
from piecework.tokenizer.keywords import plan_for
from piecework.tokenizer.settings import with_stage_options

_TOKENS = {
    "prefix_token": "▁<PRE>",
    "middle_token": "▁<MID>",
    "suffix_token": "▁<SUF>",
    "eot_token": "▁<EOT>",
    "fill_token": "<FILL_ME>",
}


def _token(name: str) -> Any:
    return property(lambda self: self._state.options[name], doc=f"By default `{_TOKENS[name]}`.")


def _id(name: str) -> Any:
    return property(
        lambda self: self._state.added.id_of(self._state.options[name]), doc=f"The id of `{name}`."
    )


@public("piecework.results")
class CodeLlamaTokenizer(ClassBeyondFile):
    """The tokenizer of Code Llama. One text with a `<FILL_ME>` in it, or with `suffix=`, asks for infilling.

    `suffix_first=True` puts the suffix before the prefix. In a batch, `<FILL_ME>` is plain text.
    """

    _defaults: ClassVar = _TOKENS

    prefix_token, prefix_id = _token("prefix_token"), _id("prefix_token")
    middle_token, middle_id = _token("middle_token"), _id("middle_token")
    suffix_token, suffix_id = _token("suffix_token"), _id("suffix_token")
    eot_token, eot_id = _token("eot_token"), _id("eot_token")
    fill_token = _token("fill_token")

    def __init__(self, recipe: Recipe, **keywords: Any) -> None:
        roles = dict(keywords.pop("extra_special_tokens", None) or {})
        keywords.update((name, str(roles.pop(name))) for name in _TOKENS if name in roles)
        super().__init__(recipe, extra_special_tokens=roles, **keywords)

    def encode(
        self, text: Any, text_pair: Any = None, add_special_tokens: bool = True, **options: Any
    ) -> list[int]:
        """Return the ids of a text, a pair, or a prefix and a suffix."""
        if options or (isinstance(text, str) and self.fill_token in text):
            return list(self.encode_plus(text, text_pair, add_special_tokens, **options)["input_ids"])
        return super().encode(text, text_pair, add_special_tokens)

    def tokenize(
        self, text: Any, pair: Any = None, add_special_tokens: bool = False, **options: Any
    ) -> list[str]:
        """Return the token strings of what `encode` gives."""
        return list(
            map(str, self.convert_ids_to_tokens(self.encode(text, pair, add_special_tokens, **options)))
        )

    def _call(
        self, text: Any, pair: Any, given: Any, batched: bool = False, state: Any = None
    ) -> BatchEncoding:
        options = dict(given)
        suffix, suffix_first = options.pop("suffix", None), options.pop("suffix_first", False)
        is_trusted = not self._splits_special(options.get("split_special_tokens"))
        if (
            suffix is None
            and pair is None
            and isinstance(text, str)
            and is_trusted
            and not isinstance(text, Prompt)
            and self.fill_token in text
        ):
            text, _, suffix = text.partition(self.fill_token)
            if self.fill_token in suffix:
                raise UsageError(f"A text may have only one {self.fill_token}.")
        if not suffix:
            return super()._call(text, pair, options, batched, state)
        if pair is not None or not isinstance(text, str) or not isinstance(suffix, str):
            raise UsageError("suffix= takes one text, and goes with one text.")
        template = self._infilling(bool(suffix_first), options.get("add_special_tokens", True))

        def infilling(recipe: Recipe) -> Recipe:  # The suffix goes on from the middle, so it gets no space.
            return with_stage_options(recipe, {"add_prefix_space": False}).replace(template=template)

        variant = self._state.variant(template, infilling)
        plan = plan_for(self, variant, "call", {**options, "add_special_tokens": True})
        encode = variant.engine.encoder(not is_trusted).encode
        return prepare_rows(plan, [[encode(f" {text}"), encode(suffix)]], batched=False)

    def _infilling(self, suffix_first: bool, add_special_tokens: bool) -> Template:
        prefix, middle, suffix = (
            self._marker(self._state.options[name], "Infilling") for name in [*_TOKENS][:3]
        )
        parts: list[TextSlot | Marker] = [prefix, TextSlot(0), suffix, TextSlot(1), middle]
        if suffix_first:
            parts = [prefix, suffix, TextSlot(1), middle, TextSlot(0)]
        start = [self._state.marker("bos_token")] if add_special_tokens and self.add_bos_token else []
        end = [self._state.marker("eos_token")] if add_special_tokens and self.add_eos_token else []
        return Template(pair=(*start, *parts, *end))
