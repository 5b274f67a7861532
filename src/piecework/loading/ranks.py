"""A .tiktoken file: one of OpenAI's by name, or any other with its pattern and special tokens."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from piecework.engine.vocab_table import VocabTable
from piecework.errors import InputTypeError, MissingFileError, UsageError
from piecework.families.configuration import keywords_of
from piecework.files import TextFile
from piecework.formats import folder as names, tiktoken
from piecework.formats.config import SAVED_TOKENS
from piecework.formats.folder import ModelFolder
from piecework.formats.vocab_files import MAX_ID
from piecework.loading.general import assemble, finished
from piecework.loading.table import Request
from piecework.recipe import AddedEntry
from piecework.tokenizer.added_tokens import AddedToken, describe
from piecework.tokenizer.settings import TEMPLATE_OPTIONS
from piecework.tokenizer.tokenizer import Tokenizer

T = TypeVar("T", bound=Tokenizer)


def read_ranks(cls: type[T], request: Request) -> T:
    """Load ranks. `pattern` and `special_tokens` win over those of `encoding` or the file's name."""
    folder, config, options = request.folder, request.config, request.options
    path = _path_of_ranks(folder)
    file = TextFile.read(path)
    model = tiktoken.read_model(file)
    vocab_table = VocabTable(model)
    keywords, other = keywords_of(config, options, ("pattern", *TEMPLATE_OPTIONS))
    pattern, special = keywords.pop("pattern", None), keywords.pop("special_tokens", None)
    name = keywords.pop("encoding", None)
    if name is not None or pattern is None:
        known = _known_encoding(file, name or path.stem, len(vocab_table))
        pattern = pattern or known.pattern
        if special is None:
            special = known.special_tokens
            keywords.setdefault("eos_token", tiktoken.END_OF_TEXT)
    if not isinstance(pattern, str):
        raise InputTypeError(f"pattern must be a str, not {type(pattern).__name__}.")
    saved = (keywords.pop(SAVED_TOKENS, None) or {}).items()
    tokens = [(id_, AddedToken(token) if isinstance(token, str) else token) for id_, token in saved]
    added = _entries(tokens if special is None else _special_tokens(special), vocab_table)
    keywords.setdefault("split_special_tokens", True)
    tokenizer = assemble(cls, tiktoken.recipe_of(model, pattern, added), keywords, options)
    tokenizer.vocab_file = file.name
    return finished(tokenizer, file, other)


def _path_of_ranks(folder: ModelFolder) -> Path:
    if folder.chosen_file or names.RANKS in folder:
        return folder.path(names.RANKS)
    found = sorted(name for name in folder.paths if name.endswith(".tiktoken"))
    if len(found) != 1:
        raise MissingFileError(f"{folder.name} has {len(found)} .tiktoken files. Give the path of one.")
    return folder.path(found[0])


def _known_encoding(file: TextFile, name: str, size: int) -> tiktoken.KnownEncoding:
    if name not in tiktoken.ENCODINGS:
        raise UsageError(
            f"{file.name} holds no split pattern, and {name!r} is no encoding whose pattern is known. Give "
            f"pattern= and special_tokens=, or encoding= as one of {', '.join(tiktoken.ENCODINGS)}."
        )
    known = tiktoken.ENCODINGS[name]
    if size != known.size:
        raise file.error(
            f"there are {size:,} tokens, but {name} has {known.size:,}. The file may have been cut short. "
            "If it is another model's, give pattern= and special_tokens=."
        )
    return known


def _special_tokens(special: Any) -> list[tuple[int, AddedToken]]:
    if not isinstance(special, Mapping):
        raise InputTypeError(f"special_tokens must be a dict from name to id, not {type(special).__name__}.")
    return [(id_, AddedToken(name, special=True)) for name, id_ in special.items()]


def _entries(tokens: list[tuple[int, AddedToken]], vocab_table: VocabTable) -> tuple[AddedEntry, ...]:
    for id_, token in tokens:
        if type(id_) is not int or not 0 <= id_ <= MAX_ID or not token.content:
            raise UsageError(
                f"A special token needs a name and an id up to {MAX_ID:,}: {token}: {id_!r:.40}."
            )
        if vocab_table.token_of(id_) is not None:
            raise UsageError(f"The special token {token.content!r} has the id {id_}, which is a rank too.")
    return tuple(AddedEntry(id=id_, **describe(token)) for id_, token in tokens)
