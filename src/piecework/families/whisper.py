"""Whisper: a prefix that names the language and the task, and timestamps and prompts in the output."""

import re
from collections.abc import Container, Iterable, Mapping
from itertools import groupby
from numbers import Integral
from typing import Any, ClassVar

from piecework.arguments import as_sequence, is_batch
from piecework.errors import UsageError
from piecework.families import ClassBeyondFile
from piecework.recipe import Recipe
from piecework.recipe.template import Marker, Template, TextSlot
from piecework.stored import public
from piecework.tokenizer.state import TokenizerState

_LANGUAGES = """
    af=afrikaans am=amharic ar=arabic as=assamese az=azerbaijani ba=bashkir be=belarusian bg=bulgarian
    bn=bengali bo=tibetan br=breton bs=bosnian ca=catalan ca=valencian cs=czech cy=welsh da=danish de=german
    el=greek en=english es=castilian es=spanish et=estonian eu=basque fa=persian fi=finnish fo=faroese
    fr=french gl=galician gu=gujarati ha=hausa haw=hawaiian he=hebrew hi=hindi hr=croatian ht=haitian
    ht=haitian_creole hu=hungarian hy=armenian id=indonesian is=icelandic it=italian ja=japanese jw=javanese
    ka=georgian kk=kazakh km=khmer kn=kannada ko=korean la=latin lb=letzeburgesch lb=luxembourgish ln=lingala
    lo=lao lt=lithuanian lv=latvian mg=malagasy mi=maori mk=macedonian ml=malayalam mn=mongolian mr=marathi
    ms=malay mt=maltese my=burmese my=myanmar ne=nepali nl=dutch nl=flemish nn=nynorsk no=norwegian oc=occitan
    pa=panjabi pa=punjabi pl=polish ps=pashto ps=pushto pt=portuguese ro=moldavian ro=moldovan ro=romanian
    ru=russian sa=sanskrit sd=sindhi si=sinhala si=sinhalese sk=slovak sl=slovenian sn=shona so=somali
    sq=albanian sr=serbian su=sundanese sv=swedish sw=swahili ta=tamil te=telugu tg=tajik th=thai tk=turkmen
    tl=tagalog tr=turkish tt=tatar uk=ukrainian ur=urdu uz=uzbek vi=vietnamese yi=yiddish yo=yoruba
    yue=cantonese zh=chinese zh=mandarin
"""
_CODES = {name: pair.partition("=")[0] for pair in _LANGUAGES.split() for name in pair.split("=")}
_TASKS = ("transcribe", "translate")
_START, _PROMPT, _NO_TIMESTAMPS = "<|startoftranscript|>", "<|startofprev|>", "<|notimestamps|>"
_TIMESTAMP = re.compile(r"<\|\d+\.\d+\|>")
_STEPS_A_WINDOW = 1500


def _option(name: str, doc: str) -> Any:
    def assign(self: "WhisperTokenizer", value: object) -> None:
        self._set_options(**{name: value})

    return property(lambda self: self._state.options[name], assign, doc=f"{doc} It can be assigned.")


@public("piecework.results")
class WhisperTokenizer(ClassBeyondFile):
    """The tokenizer of the Whisper models. Decoding leaves out timestamps unless they are asked for."""

    _defaults: ClassVar = {"language": None, "task": None, "predict_timestamps": False}

    language = _option("language", 'A name or a code, such as "german" or "de", or None.')
    task = _option("task", '"transcribe", "translate" or None.')
    predict_timestamps = _option("predict_timestamps", "Whether the prefix leaves out `<|notimestamps|>`.")

    def set_prefix_tokens(
        self, language: str | None = None, task: str | None = None, predict_timestamps: bool | None = None
    ) -> None:
        """Change those of the three options that are given."""
        given = {"language": language, "task": task, "predict_timestamps": predict_timestamps}
        self._set_options(**{name: value for name, value in given.items() if value is not None})

    @property
    def prefix_tokens(self) -> list[int]:
        """The ids that go before a text."""
        return [marker.id for marker in self._prefix(self._state.options)]

    def get_decoder_prompt_ids(
        self, task: str | None = None, language: str | None = None, no_timestamps: bool = True
    ) -> list[tuple[int, int]]:
        """Set the prefix, and return its ids after the first, each with its place."""
        self.set_prefix_tokens(language, task, not no_timestamps)
        return list(enumerate(self.prefix_tokens))[1:]

    def get_prompt_ids(self, text: str, return_tensors: Any = "np") -> Any:
        """Return the ids of an earlier text that is to guide a transcription. It gives no special token."""
        ids = self.encode(f" {text.strip()}", add_special_tokens=False, split_special_tokens=True)
        ids = [self._marker(_PROMPT, "A prompt").id, *ids]
        return self.prepare_for_model(ids, None, False, return_tensors=return_tensors)["input_ids"]

    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        *more: Any,
        decode_with_timestamps: bool = False,
        time_precision: float = 0.02,
        **options: Any,
    ) -> Any:
        """As any tokenizer's, but `skip_special_tokens` drops a prompt too.

        `decode_with_timestamps` shows them, in seconds from the start of the recording.
        """

        def text_of(ids: list[int]) -> str:
            return super(WhisperTokenizer, self).decode(ids, skip_special_tokens, *more, **options)

        def decode_row(row: Any) -> str:
            ids = row.tolist() if hasattr(row, "tolist") else row
            start, prompt, last = self.convert_tokens_to_ids([_START, _PROMPT, _NO_TIMESTAMPS])
            if skip_special_tokens and ids[:1] == [prompt]:
                ids = ids[ids.index(start) :] if start in ids else []
            parts = _timed(ids, (last or 0) + 1, self._decoding_state().added.by_id)
            if not decode_with_timestamps:
                return "".join(text_of(part) for part in parts if isinstance(part, list))
            return "".join(
                text_of(p) if isinstance(p, list) else f"<|{p * time_precision:.2f}|>" for p in parts
            )

        rows = as_sequence(token_ids)
        return [decode_row(as_sequence(row)) for row in rows] if is_batch(rows) else decode_row(rows)

    def batch_decode(self, sequences: Iterable[Any], *more: Any, **options: Any) -> list[str]:
        """Return the text of each row of ids, as `decode` gives it."""
        rows = as_sequence(sequences)
        return list(self.decode(rows if is_batch(rows) else [rows], *more, **options)) if len(rows) else []

    def _decoding_state(self) -> TokenizerState:
        return self._state.variant("decoding", _without_timestamps)

    def _prefix(self, options: Mapping[str, Any]) -> list[Marker]:
        language, task = options["language"], options["task"]
        prefix = [self._marker(_START, "Whisper's prefix")]
        if language is not None:
            if (code := _CODES.get(str(language).lower().replace(" ", "_"))) is None:
                raise UsageError(f'Whisper has no language {language!r}. Give one like "german" or "de".')
            prefix.append(self._marker(f"<|{code}|>", f"language={language!r}"))
        if task is not None:
            if task not in _TASKS:
                raise UsageError(f'task must be "transcribe" or "translate", not {task!r}.')
            prefix.append(self._marker(f"<|{task}|>", f"task={task!r}"))
        if not options["predict_timestamps"]:
            prefix.append(self._marker(_NO_TIMESTAMPS, "predict_timestamps=False"))
        return prefix

    def _template_for(self, options: Mapping[str, Any]) -> Template:
        first: list[TextSlot | Marker] = [*self._prefix(options), TextSlot(0)]
        end = self._state.marker("eos_token")
        return Template((*first, end), (*first, TextSlot(1, type_id=1), end.replace(type_id=1)))


def _without_timestamps(recipe: Recipe) -> Recipe:
    return recipe.replace(
        added_tokens=tuple(t for t in recipe.added_tokens if not _TIMESTAMP.fullmatch(t.content))
    )


def _timed(ids: list[int], first_timestamp: int, added: Container[int]) -> list[list[int] | int]:
    """Return runs of text ids, and timestamps as steps from the start of the recording.

    The model counts from the start of each window. A window that ended on two timestamps was left at the
    first of those, and one that ended on a single timestamp was heard whole.
    """
    parts: list[list[int] | int] = []
    window, steps = 0, [0, 0]  # where it starts, and its last two timestamps

    def is_timestamp(id_: int) -> bool:
        return isinstance(id_, Integral) and id_ >= first_timestamp and id_ not in added

    for are_timestamps, run in groupby(ids, is_timestamp):
        if not are_timestamps:
            parts.append(list(run))
            continue
        for count, step in enumerate(id_ - first_timestamp for id_ in run):
            if step < steps[1] and count >= 2:
                window, steps[1] = window + steps[0], steps[0]
                parts.pop()
            elif step < steps[1]:
                window += _STEPS_A_WINDOW
            steps = [steps[1], step]
            parts.append(window + step)
    return parts
