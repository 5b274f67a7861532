"""Translation models, which put the code of a language around each text."""

from collections.abc import Mapping
from typing import Any, ClassVar

from piecework.errors import InputTypeError
from piecework.families import ClassBeyondFile
from piecework.formats.classes import class_key
from piecework.recipe.record import Record
from piecework.recipe.template import Template, TextSlot
from piecework.stored import public
from piecework.tokenizer.state import TokenizerState


class _Habits(Record):
    """`source` and `target` give the order of the language's code (L), the text (T) and the end token (E)."""

    class_name: str
    default_language: str
    source: str = "LTE"
    target: str = "LTE"
    spelling: str = "{}"


_HABITS = {
    "nllb": _Habits("NllbTokenizer", "eng_Latn"),
    "mbart": _Habits("MBartTokenizer", "en_XX", "TEL", "TEL"),
    "mbart50": _Habits("MBart50Tokenizer", "en_XX"),
    "m2m100": _Habits("M2M100Tokenizer", "en", spelling="__{}__"),
    "seamlessm4t": _Habits("SeamlessM4TTokenizer", "eng", target="ELTE", spelling="__{}__"),
}


@public("piecework.results")
class TranslationTokenizer(ClassBeyondFile):
    """The tokenizer of NLLB, mBART, mBART-50, M2M100 and SeamlessM4T.

    A text gets the code of `src_lang`, and a `text_target` that of `tgt_lang`.
    """

    _defaults: ClassVar = {"src_lang": None, "tgt_lang": None, "legacy_behaviour": False}

    @property
    def src_lang(self) -> str:
        """The language of texts. It can be assigned."""
        return str(self._state.options["src_lang"])

    @src_lang.setter
    def src_lang(self, language: str) -> None:
        self._set_options(src_lang=language)

    @property
    def tgt_lang(self) -> str | None:
        """The language of targets, or None for that of the texts. It can be assigned."""
        language: str | None = self._state.options["tgt_lang"]
        return language

    @tgt_lang.setter
    def tgt_lang(self, language: str | None) -> None:
        self._set_options(tgt_lang=language)

    def get_lang_id(self, lang: str) -> int:
        """Return the id of a language's code, as `generate` takes it for `forced_bos_token_id`."""
        return self._marker(_token_of(self._state.options, lang), f"The language {lang!r}").id

    @property
    def lang_code_to_id(self) -> dict[str, int]:
        """The id of each code among the additional special tokens."""
        added = self.get_added_vocab()
        return {token.strip("_"): added[token] for token in self.additional_special_tokens if token in added}

    def _set_options(self, **changes: Any) -> None:
        options = {**self._state.options, **changes}
        habits = _habits(options)
        language = options["src_lang"] or habits.default_language
        super()._set_options(**{**changes, "src_lang": language, "tokenizer_class": habits.class_name})

    def _template_for(self, options: Mapping[str, Any]) -> Template:
        if options["tgt_lang"] is not None:
            self._around(options, "tgt_lang", _habits(options).target)  # to refuse it now
        return self._around(options, "src_lang", _habits(options).source)

    def _target_state(self) -> TokenizerState:
        options = self._state.options
        language = "src_lang" if options["tgt_lang"] is None else "tgt_lang"
        template = self._around(options, language, _habits(options).target)
        return self._state.variant(template, lambda recipe: recipe.replace(template=template))

    def _around(self, options: Mapping[str, Any], name: str, order: str) -> Template:
        code = self._marker(_token_of(options, options[name]), f"{name}={options[name]!r}")
        markers = {"L": code, "E": self._state.marker("eos_token")}
        before, after = (
            [markers[part] for part in side]
            for side in ("TEL" if options["legacy_behaviour"] else order).split("T")
        )
        return Template((*before, TextSlot(0), *after), (*before, TextSlot(0), TextSlot(1), *after))


def _habits(options: Mapping[str, Any]) -> _Habits:
    return _HABITS.get(class_key(options["tokenizer_class"]), _HABITS["nllb"])


def _token_of(options: Mapping[str, Any], language: str) -> str:
    if not isinstance(language, str):
        raise InputTypeError(f"A language is given by its code, not as {type(language).__name__}.")
    return language if language.startswith("__") else _habits(options).spelling.format(language)
