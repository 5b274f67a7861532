"""Find a model's files and tell their family. A wrong guess would give wrong ids, so none is made."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from piecework.errors import InputTypeError, MissingFileError, UnsupportedError, UsageError
from piecework.families.family import Family
from piecework.formats import folder as names
from piecework.formats.config import Config
from piecework.formats.folder import ModelFolder
from piecework.formats.hub import HUB_OPTIONS, download
from piecework.loading.classes import known_class
from piecework.stored import public
from piecework.tokenizer.saving import RANKS_CLASS
from piecework.tokenizer.tokenizer import Tokenizer

T = TypeVar("T", bound=Tokenizer)

_OWN_CLASSES = {
    "yue2": "YuE2Tokenizer",
    "speech2text2": "Speech2Text2Tokenizer",
    "roformer": "RoFormerTokenizer",
    "pegasus": "PegasusChineseTokenizer",
}
_PLAIN_FILES = {"bert": names.VOCAB_TXT, "gpt2": names.VOCAB_JSON, "roberta": names.VOCAB_JSON}
FAMILIES = (*_OWN_CLASSES, *_PLAIN_FILES, "tiktoken")
_MODEL_TYPES = {"roformer": "roformer", "speech_to_text_2": "speech2text2"}
_CHOICES = {names.VOCAB_TXT: "bert, roformer, pegasus", names.VOCAB_JSON: "gpt2, roberta, speech2text2"}
_WITHOUT_EFFECT = ("use_fast", "trust_remote_code", "resume_download")
"""Keywords of `AutoTokenizer.from_pretrained`. There is one engine, and it never runs a model's code."""


@public("piecework")
def load(source: str | os.PathLike[str], family: str | None = None, **options: Any) -> Tokenizer:
    """Load a tokenizer from a folder, a file or a name on the Hugging Face hub.

    `family` says what the files are where they do not: "yue2", "speech2text2", "roformer", "pegasus", "bert",
    "gpt2", "roberta" or "tiktoken". `revision`, `subfolder`, `token`, `cache_dir`, `local_files_only`,
    `force_download` and `endpoint` are huggingface_hub's. Other options go to the constructor, and win over
    tokenizer_config.json.

        tokenizer = piecework.load("google-bert/bert-base-chinese")
        tokenizer = piecework.load("models/roformer", family="roformer", do_lower_case=False)
    """
    return load_as(Tokenizer, source, {**options, "family": family})


def load_as(cls: type[T], source: str | os.PathLike[str], options: dict[str, Any]) -> T:
    """Load as `cls`. For `Tokenizer` itself, that is the class of the family."""
    family = options.pop("family", None)
    if family is not None and family not in FAMILIES:
        raise UsageError(f"There is no family {family!r}. Choose from {', '.join(FAMILIES)}.")
    if issubclass(cls, Family):
        family = next(name for name, class_name in _OWN_CLASSES.items() if class_name == cls._class_name)
    folder = _find(source, family, options)
    options.setdefault("name_or_path", folder.name)
    config = Config(folder)
    asked_for = family
    family = family or _family_of(folder, config, options)
    if family in _OWN_CLASSES:
        if not issubclass(cls, Family):
            cls = getattr(import_module(f"piecework.families.{family}"), _OWN_CLASSES[family])
        assert issubclass(cls, Family)
        return cls._from_folder(folder, config, options)
    if family == "tiktoken":
        from piecework.loading.ranks import from_ranks

        return from_ranks(cls, folder, config, options)
    from piecework.loading import general

    if family is None or names.TOKENIZER in folder:
        return general.from_tokenizer_file(cls, folder, config, options, asked_for)
    return general.from_plain_files(cls, folder, config, options, family)


def _find(source: str | os.PathLike[str], family: str | None, options: dict[str, Any]) -> ModelFolder:
    """Return the model's files, and take the options that say where they are out of `options`."""
    if not isinstance(source, str | os.PathLike):
        raise InputTypeError(
            f"Expected a hub name or the path of a folder or a file, not {type(source).__name__}."
        )
    for option in _WITHOUT_EFFECT:
        options.pop(option, None)
    hub_options = {key: value for key in HUB_OPTIONS if (value := options.pop(key, None)) is not None}
    subfolder = options.pop("subfolder", None) or ""
    name = os.fspath(source)
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises for an unknown user)
    if not name:
        raise MissingFileError("The model's name is empty.")
    if os.path.isdir(path):  # noqa: PTH112 (Path's own raises for a name that is too long)
        return ModelFolder.of_folder(name, path / subfolder)
    if os.path.exists(path):  # noqa: PTH110
        return ModelFolder.of_file(name, path, json_is_vocab=family in ("speech2text2", "gpt2", "roberta"))
    if not isinstance(source, str) or path.suffix in (".json", ".txt", ".tiktoken"):
        raise MissingFileError(f"There is no file or folder {name}.")
    return ModelFolder.of_folder(name, download(name, subfolder, **hub_options))


def _family_of(folder: ModelFolder, config: Config, options: dict[str, Any]) -> str | None:
    """Return the family by the first evidence that applies, or None for a tokenizer.json as written."""
    class_name, model_type = config.class_name(), config.model_type()
    for family, own_class in _OWN_CLASSES.items():
        if class_name == own_class:
            return family
    is_pegasus = model_type == "pegasus" or class_name == "PegasusTokenizer"
    if is_pegasus and names.VOCAB_TXT in folder and names.SENTENCEPIECE not in folder:
        return "pegasus"
    if class_name is None and model_type in _MODEL_TYPES:
        return _MODEL_TYPES[model_type]
    names_pattern = "pattern" in options or "encoding" in options
    if class_name is None and names.QWEN_RANKS in folder and not names_pattern:
        return "yue2"
    if names.TOKENIZER in folder and not names_pattern:
        return None
    known = known_class(class_name or model_type)
    if known and known.family and _PLAIN_FILES[known.family] in folder:
        return known.family
    if names_pattern or class_name == RANKS_CLASS or any(name.endswith(".tiktoken") for name in folder.paths):
        return "tiktoken"
    raise _undecided(folder, class_name)


def _undecided(folder: ModelFolder, class_name: str | None) -> Exception:
    for file, choices in _CHOICES.items():
        if file in folder:
            doubt = f"its class, {class_name}, is not known" if class_name else "nothing says which"
            return UsageError(
                f"{folder.path(file)} could belong to tokenizers that give different ids, and {doubt}. "
                f"Give family= (--family on the command line) as one of: {choices}."
            )
    if any(name.endswith(".model") for name in folder.paths):
        return UnsupportedError(
            f"{folder.name} has a .model file but no tokenizer.json. For SentencePiece, transformers' "
            "save_pretrained writes one. For tiktoken's ranks, give the file's path and pattern=."
        )
    if folder.chosen_file:
        return UsageError(
            f"{folder.name} is no known kind of file. Give family= as one of: {', '.join(FAMILIES)}."
        )
    return MissingFileError(f"{folder.name} has no tokenizer.json, vocab.txt, vocab.json or .tiktoken file.")
