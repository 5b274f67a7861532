"""Find a model's files, and hand them to the reader of their format."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from piecework.errors import InputTypeError, MissingFileError, UsageError
from piecework.families import Family, from_folder
from piecework.families.configuration import checked_entry
from piecework.files import checked_path
from piecework.formats.config import Config
from piecework.formats.folder import GGUF, MAKERS_FILES, MORE_CHAT_TEMPLATES, TOKENIZER, ModelFolder
from piecework.loading.hub import HUB_OPTIONS, download
from piecework.loading.table import FAMILIES, FAMILY_CLASSES, FORMATS, Format, Request, format_of
from piecework.stored import public
from piecework.tokenizer.special_tokens import LISTS, ROLES
from piecework.tokenizer.tokenizer import Tokenizer

T = TypeVar("T", bound=Tokenizer)

_USUAL_NAMES = tuple(dict.fromkeys(row.vocabulary for row in FORMATS))
_SUFFIXES = {row.suffix: row.vocabulary for row in FORMATS if row.suffix}
_WITHOUT_EFFECT = ("use_fast", "trust_remote_code", "resume_download")
"""Keywords of `AutoTokenizer.from_pretrained`. There is one engine, and it never runs a model's code."""


@public("piecework")
def load(source: str | os.PathLike[str], family: str | None = None, **options: Any) -> Tokenizer:
    """Load a tokenizer from a folder, a file or a name on the Hugging Face hub.

    `family` says what the files are where they do not: "yue2", "speech2text2", "roformer", "pegasus", "bert",
    "gpt2", "roberta", "tekken", "tiktoken", "sentencepiece" or "gguf". `revision`, `subfolder`, `token`,
    `cache_dir`, `local_files_only`, `force_download` and `endpoint` are huggingface_hub's. `gguf_file` picks
    one of several GGUF files. Other options go to the constructor, and win over tokenizer_config.json.

        tokenizer = piecework.load("google-bert/bert-base-chinese")
        tokenizer = piecework.load("models/roformer", family="roformer", do_lower_case=False)
    """
    return load_as(Tokenizer, source, {**options, "family": family})


def load_as(cls: type[T], source: str | os.PathLike[str], options: dict[str, Any]) -> T:
    """Load as `cls`. For `Tokenizer` itself, that is the class of the family."""
    family = options.pop("family", None)
    if family is not None and family not in tuple(FAMILIES):
        raise UsageError(f"There is no family {family!r}. Choose from {', '.join(FAMILIES)}.")
    if issubclass(cls, Family):
        ancestors = [base.__name__ for base in cls.__mro__ if base.__module__ == "piecework"]
        family = next(name for name, class_name in FAMILY_CLASSES.items() if class_name in ancestors)
    asked = FAMILIES.get(family)
    folder = _find(source, asked, options)
    options.setdefault("name_or_path", folder.name)
    request = Request(folder, Config(folder), options, family)
    module, _, name = (asked or format_of(request)).reader.partition(":")
    reader = getattr(import_module(f"piecework.{module}"), name)
    if isinstance(reader, type):
        own_class: Any = cls if issubclass(cls, Family) else reader
        tokenizer: T = from_folder(own_class, folder, request.config, options)
    else:
        tokenizer = reader(cls, request)
    for role in request.config.assigned.keys() & {*ROLES, *LISTS} - options.keys():
        setattr(tokenizer, role, checked_entry(request.config, role, request.config.assigned[role]))
    return tokenizer


def _find(source: str | os.PathLike[str], asked: Format | None, options: dict[str, Any]) -> ModelFolder:
    """Return the model's files, and take the options that say where they are out of `options`."""
    if not isinstance(source, str | os.PathLike):
        raise InputTypeError(
            f"Expected a hub name or the path of a folder or a file, not {type(source).__name__}."
        )
    for option in _WITHOUT_EFFECT:
        options.pop(option, None)
    hub_options = {key: value for key in HUB_OPTIONS if (value := options.pop(key, None)) is not None}
    subfolder = options.pop("subfolder", None) or ""
    gguf_file = checked_path(options.pop("gguf_file", None) or "", "a GGUF file")
    name = os.fspath(source)
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises for an unknown user)
    if not name:
        raise MissingFileError("The model's name is empty.")
    if os.path.isdir(path):  # noqa: PTH112 (Path's own raises for a name that is too long)
        if gguf_file:
            return _gguf_folder(name, path / subfolder / gguf_file)
        return _folder(name, _listing(path / subfolder))
    if os.path.exists(path):  # noqa: PTH110
        if gguf_file:
            raise UsageError(
                f"gguf_file names a file in a folder or on the hub, but {name} is a file itself."
            )
        return _folder(name, _around(path, asked), path)
    if not isinstance(source, str) or path.suffix in _SUFFIXES:
        raise MissingFileError(f"There is no file or folder {name}.")
    prefers_json = asked is None and options.keys().isdisjoint(("pattern", "encoding"))
    return _on_hub(name, subfolder, gguf_file, prefers_json, hub_options)


def _on_hub(
    name: str, subfolder: str, gguf_file: str, prefers_json: bool, options: dict[str, Any]
) -> ModelFolder:
    """Return a repository's tokenizer files or, if it has none, the start of its GGUF file."""
    patterns = [*dict.fromkeys(file for row in FORMATS for file in (row.vocabulary, *row.other_files))]
    failure = MissingFileError(f"{Path(name, subfolder).as_posix()} holds no tokenizer's files.")
    # Where a tokenizer.json wins, the makers' files are megabytes for nothing.
    usual = [file for file in patterns if file not in MAKERS_FILES and ".model" not in file]
    files: dict[str, Path] = {}
    try:
        choices = [usual, patterns] if prefers_json else [patterns]
        for found in () if gguf_file else download(name, subfolder, choices, **options):
            if TOKENIZER in (files := _listing(found)):
                break
        if any(map(_is_vocabulary, files)):
            return _folder(name, files)
    except MissingFileError as error:
        failure = error
    from piecework.loading.gguf import fetch_metadata

    if start := fetch_metadata(name, subfolder, gguf_file, **options):
        return _gguf_folder(name, start)
    raise failure


def _gguf_folder(name: str, file: Path) -> ModelFolder:
    return _folder(name, {GGUF: file}, file)


def _folder(name: str, paths: dict[str, Path], chosen_file: Path | None = None) -> ModelFolder:
    return ModelFolder(name, paths, sorted(filter(_is_vocabulary, paths)), chosen_file)


def _is_vocabulary(name: str) -> bool:
    return name in _USUAL_NAMES or name.endswith((".tiktoken", ".model", ".gguf")) or ".model.v" in name


def _listing(folder: Path, prefix: str = "") -> dict[str, Path]:
    """Return the files in `folder` whose names start with `prefix`, by the rest of their names."""
    try:
        paths = {path.name: path for path in folder.iterdir()}
        if templates := paths.get(MORE_CHAT_TEMPLATES):
            paths |= {f"{prefix}{templates.name}/{path.name}": path for path in templates.glob("*.jinja")}
    except OSError as error:
        raise MissingFileError(f"{folder} cannot be read: {error.strerror}.") from None
    return {key.removeprefix(prefix): path for key, path in paths.items() if key.startswith(prefix)}


def _around(file: Path, asked: Format | None) -> dict[str, Path]:
    """Take `file` as the vocabulary. Under a usual name, with any prefix, its companions count too."""
    for usual in _USUAL_NAMES:
        if file.name == usual or file.name.endswith(f"-{usual}"):
            beside = _listing(file.parent, file.name.removesuffix(usual))
            return {**{key: path for key, path in beside.items() if not _is_vocabulary(key)}, usual: file}
    suffix = file.suffix.lower()
    if asked and suffix and asked.vocabulary.endswith(suffix):
        return {asked.vocabulary: file}
    return {_SUFFIXES.get(suffix, file.name): file}
