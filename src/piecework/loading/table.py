"""The formats that `load` reads, in the order in which it tries them.

The same file gives different ids under different formats, so a row claims a folder only on evidence.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from piecework.errors import MissingFileError, UnsupportedError, UsageError
from piecework.extras import Deferred
from piecework.formats import folder as names
from piecework.formats.config import RANKS_CLASS, Config
from piecework.formats.folder import ModelFolder
from piecework.recipe.record import Record

if TYPE_CHECKING:
    from piecework.formats import classes, signatures
else:  # Where the family is given, no evidence is weighed.
    classes = Deferred("piecework.formats.classes")
    signatures = Deferred("piecework.formats.signatures")


class Request(Record):
    """One load: the files, their configuration, the caller's options, and the `family=` if there was one."""

    folder: ModelFolder
    config: Config
    options: dict[str, Any]
    family: str | None


class Format(Record):
    """A row of the table.

    `reader` is "module:name" below `piecework`, imported on first use: a family's class, or a function from
    a tokenizer class and a `Request` to a tokenizer.
    """

    family: str | None  # its name for `family=`
    reader: str
    vocabulary: str  # the usual name of the file that it starts from
    claims: Callable[[Request], bool]
    other_files: tuple[str, ...] = ()  # more to fetch from the hub, by name or pattern
    suffix: str | None = None  # of a lone file under another name that is taken for its vocabulary


FAMILY_CLASSES = {
    "speech2text2": "Speech2Text2Tokenizer",
    "roformer": "RoFormerTokenizer",
    "pegasus": "PegasusChineseTokenizer",
    "yue2": "YuE2Tokenizer",
}


def _family(name: str, vocabulary: str, evidence: Callable[[Request], bool], *other_files: str) -> Format:
    """A configuration that names one of the four classes settles it. Otherwise `evidence` counts."""

    def claims(request: Request) -> bool:
        named = request.config.class_name
        return named == FAMILY_CLASSES[name] if named in FAMILY_CLASSES.values() else evidence(request)

    return Format(name, f"families.{name}:{FAMILY_CLASSES[name]}", vocabulary, claims, other_files)


def _has_only_type(model_type: str) -> Callable[[Request], bool]:
    return lambda request: request.config.class_name is None and request.config.model_type == model_type


def _is_pegasus(request: Request) -> bool:
    folder, config = request.folder, request.config
    is_named = config.model_type == "pegasus" or config.class_name == "PegasusTokenizer"
    return is_named and names.VOCAB_TXT in folder and names.SENTENCEPIECE not in folder


def _gives_pattern(request: Request) -> bool:
    return "pattern" in request.options or "encoding" in request.options


def _is_yue2(request: Request) -> bool:
    return (
        request.config.class_name is None
        and names.QWEN_RANKS in request.folder
        and not _gives_pattern(request)
    )


def _has_tokenizer_file(request: Request) -> bool:
    return names.TOKENIZER in request.folder and not _gives_pattern(request)


def _plain(name: str, vocabulary: str, *other_files: str, suffix: str | None = None) -> Format:
    def claims(request: Request) -> bool:
        known = classes.known_class(request.config.class_name or request.config.model_type)
        return known is not None and known.family == name and vocabulary in request.folder

    return Format(name, f"loading.general:read_{name}", vocabulary, claims, other_files, suffix)


def rank_files(folder: ModelFolder) -> list[Path]:
    """Return the .tiktoken files or, if there are none, the other files that hold ranks."""
    if named := [path for name, path in folder.paths.items() if name.endswith(".tiktoken")]:
        return named
    return [
        path
        for name, path in folder.paths.items()
        if name == names.KIMI_RANKS
        or ((name.endswith(".model") or path == folder.chosen_file) and signatures.is_rank_file(path))
    ]


def _has_ranks(request: Request) -> bool:
    return (
        _gives_pattern(request)
        or request.config.class_name == RANKS_CLASS
        or bool(rank_files(request.folder))
    )


def _is_tekken(request: Request) -> bool:
    """Its folder may also have a tokenizer.json, or the ranks of a tokenizer that was saved there."""
    folder = request.folder
    if names.TEKKEN in folder:
        return names.TOKENIZER not in folder and names.RANKS not in folder
    return folder.chosen_file is not None and signatures.is_tekken_file(folder.chosen_file)


def sentencepiece_files(folder: ModelFolder) -> list[Path]:
    """Return the files that are named as SentencePiece's are, such as "m.model" and "tokenizer.model.v3"."""
    return [path for name, path in folder.paths.items() if re.search(r"\.(model(\.v\d\w*)?|spm)$", name)]


def _has_sentencepiece(request: Request) -> bool:
    chosen = request.folder.chosen_file
    return bool(sentencepiece_files(request.folder) or (chosen and signatures.is_sentencepiece_file(chosen)))


def _has_gguf(request: Request) -> bool:
    chosen, files = request.folder.chosen_file, request.folder.paths
    is_named = any(name.lower().endswith(".gguf") for name in files)
    return is_named or bool(chosen and signatures.is_gguf_file(chosen))


_READ_SENTENCEPIECE = "loading.sentencepiece:read_sentencepiece"

FORMATS = (
    _family("speech2text2", names.VOCAB_JSON, _has_only_type("speech_to_text_2"), names.MERGES),
    _family("roformer", names.VOCAB_TXT, _has_only_type("roformer")),
    _family("pegasus", names.VOCAB_TXT, _is_pegasus, names.SENTENCEPIECE),
    _family("yue2", names.QWEN_RANKS, _is_yue2),
    Format("tekken", "loading.ranks:read_tekken", names.TEKKEN, _is_tekken),
    Format(None, "loading.general:read_tokenizer_file", names.TOKENIZER, _has_tokenizer_file, suffix=".json"),
    _plain("bert", names.VOCAB_TXT, suffix=".txt"),
    _plain("gpt2", names.VOCAB_JSON, names.MERGES),
    _plain("roberta", names.VOCAB_JSON, names.MERGES),
    Format("tiktoken", "loading.ranks:read_ranks", names.RANKS, _has_ranks, ("*.tiktoken",), ".tiktoken"),
    Format(None, "loading.ranks:read_ranks", names.KIMI_RANKS, _has_ranks),
    Format(
        "sentencepiece",
        _READ_SENTENCEPIECE,
        names.TOKENIZER_MODEL,
        _has_sentencepiece,
        ("tokenizer.model.v*",),
        ".model",
    ),
    Format(None, _READ_SENTENCEPIECE, names.SENTENCEPIECE, _has_sentencepiece),
    Format(None, _READ_SENTENCEPIECE, names.FAIRSEQ_SENTENCEPIECE, _has_sentencepiece),
    Format("gguf", "loading.gguf:read_gguf", names.GGUF, _has_gguf, suffix=".gguf"),
)
FAMILIES = {row.family: row for row in FORMATS if row.family}


def format_of(request: Request) -> Format:
    """Return the first row that claims a folder."""
    folder, config = request.folder, request.config
    named = config.class_name or config.model_type
    if classes.is_python_only(named) and not config.version:
        raise UnsupportedError(
            f"{folder.name} cannot be run exactly: the tokenizer of {named} has steps that only "
            "transformers' Python code has."
        )
    for row in FORMATS:
        if row.claims(request):
            return row
    raise _undecided(folder, config)


def _undecided(folder: ModelFolder, config: Config) -> Exception:
    """A family is suggested only where nothing speaks against it."""
    for file in (names.VOCAB_TXT, names.VOCAB_JSON):
        if file not in folder:
            continue
        if named := config.class_name or (classes.known_class(config.model_type) and config.model_type):
            return UnsupportedError(
                f"{folder.path(file)} is read by the tokenizer of {named}, whose steps it does not describe. "
                "If transformers' save_pretrained writes a tokenizer.json for it, load that."
            )
        choices = ", ".join(sorted(name for name, row in FAMILIES.items() if row.vocabulary == file))
        return UsageError(
            f"{folder.path(file)} could belong to tokenizers that give different ids, and nothing says "
            f"which. If it is one of these, give family= (--family on the command line): {choices}."
        )
    if folder.chosen_file:
        return UsageError(
            f"{folder.name} is no known kind of file. Give family= as one of: {', '.join(FAMILIES)}."
        )
    usual = "tokenizer.json, tekken.json, vocab.txt, vocab.json, .tiktoken, .model or .gguf file"
    return MissingFileError(f"{folder.name} has no {usual}.")
