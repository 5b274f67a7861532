"""Rank files and tekken.json: ranks, with the pattern and the special tokens that their makers give them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from piecework.engine.vocab_table import VocabTable
from piecework.errors import InputTypeError, MissingFileError, UsageError
from piecework.families.configuration import keywords_of
from piecework.files import TextFile
from piecework.formats import encodings, folder as names, tekken, tiktoken
from piecework.formats.config import SAVED_TOKENS, Config
from piecework.formats.encodings import KnownEncoding
from piecework.formats.folder import ModelFolder
from piecework.formats.vocab_files import MAX_ID
from piecework.loading.general import assemble, finished
from piecework.loading.table import Request, rank_files
from piecework.recipe import AddedEntry
from piecework.recipe.models import RankedBpe
from piecework.tokenizer.added_tokens import AddedToken, describe
from piecework.tokenizer.settings import TEMPLATE_OPTIONS
from piecework.tokenizer.special_tokens import ROLES
from piecework.tokenizer.tokenizer import Tokenizer

T = TypeVar("T", bound=Tokenizer)
_Tokens = list[tuple[int, AddedToken]]

_CONFIGURABLE = ("pattern", *TEMPLATE_OPTIONS)
_KIMIS_CLASS = "tokenization_kimi.TikTokenTokenizer"


def read_ranks(cls: type[T], request: Request) -> T:
    """Load a rank file. With a `pattern` and no `encoding`, nothing else is taken to be known of it."""
    path = _path_of_ranks(request.folder)
    file = TextFile.read(path)
    model = tiktoken.read_model(file)
    keywords, other = keywords_of(request.config, request.options, _CONFIGURABLE)
    name, known = keywords.pop("encoding", None), None
    if name is not None:
        known = _named(file, model, name)
    elif keywords.get("pattern") is None:
        known = _recognised(path, file, model, request.config, keywords.get(SAVED_TOKENS) or {})
    return finished(_tokenizer(cls, file, model, known, keywords, request.options), file, other)


def read_tekken(cls: type[T], request: Request) -> T:
    """Load a tekken.json."""
    file = request.folder.read(names.TEKKEN)
    model, known = tekken.read_file(file)
    keywords, other = keywords_of(request.config, request.options, TEMPLATE_OPTIONS)
    return finished(_tokenizer(cls, file, model, known, keywords, request.options), file, other)


def _path_of_ranks(folder: ModelFolder) -> Path:
    if folder.chosen_file or names.RANKS in folder:
        return folder.path(names.RANKS)
    found = rank_files(folder)
    if len(found) != 1:
        raise MissingFileError(f"{folder.name} has {len(found)} rank files. Give the path of one.")
    return found[0]


def _recognised(
    path: Path, file: TextFile, model: RankedBpe, config: Config, saved: Mapping[Any, Any]
) -> KnownEncoding:
    """Return the encoding that the file's name, its content or the configuration stands for."""
    if path.stem in encodings.OPENAI:
        return _named(file, model, path.stem)
    size = len(VocabTable(model))
    if known := encodings.known_by_content(file, model, size):
        return known
    if _KIMIS_CLASS in str(config.entries.get("auto_map")) and saved:
        return _with_size(file, size, encodings.kimi(min(map(int, saved))), "its configuration")
    raise UsageError(
        f"{file.name} holds no split pattern, and its {size:,} ranks are no known model's. If it is Llama's "
        "or Kimi's, it was changed or cut short. Otherwise give pattern= and special_tokens=, or encoding= "
        f"as one of {', '.join(encodings.ENCODINGS)}."
    )


def _named(file: TextFile, model: RankedBpe, name: Any) -> KnownEncoding:
    if name not in tuple(encodings.ENCODINGS):
        raise UsageError(
            f"There is no encoding {name!r:.60}. Give pattern= and special_tokens=, or encoding= as one of "
            f"{', '.join(encodings.ENCODINGS)}."
        )
    return _with_size(file, len(VocabTable(model)), encodings.ENCODINGS[name], name)


def _with_size(file: TextFile, size: int, known: KnownEncoding, source: str) -> KnownEncoding:
    if size != known.size:
        raise file.error(
            f"there are {size:,} tokens, but {source} has {known.size:,}. The file may have been cut short. "
            "If it is another model's, give pattern= and special_tokens=."
        )
    return known


def _tokenizer(
    cls: type[T],
    file: TextFile,
    model: RankedBpe,
    known: KnownEncoding | None,
    keywords: dict[str, Any],
    options: Mapping[str, Any],
) -> T:
    """The caller's options win over the configuration, and that over what is `known`."""
    pattern = keywords.pop("pattern", None) or (known and known.pattern)
    if not isinstance(pattern, str):
        raise InputTypeError(f"pattern must be a str that is not empty, not {pattern!r:.40}.")
    listed = (keywords.pop(SAVED_TOKENS, None) or {}).items()
    saved = [(id_, AddedToken(token) if isinstance(token, str) else token) for id_, token in listed]
    if (special := keywords.pop("special_tokens", None)) is not None:
        tokens = _special_tokens(special)
    else:
        tokens = _renamed(known.special_tokens(), saved) if known else saved
    defaults: dict[str, Any] = {"split_special_tokens": True}
    if known and special is None:
        present = {token.content for _, token in tokens}
        defaults |= {
            key: value for key, value in known.keywords.items() if key not in ROLES or value in present
        }
    if known and "clean_up_tokenization_spaces" not in options:
        keywords.pop("clean_up_tokenization_spaces", None)  # It changes text, and no maker's code does it.
    recipe = tiktoken.recipe_of(model, pattern, _entries(tokens, VocabTable(model)))
    tokenizer = assemble(cls, recipe, defaults | keywords, options)
    tokenizer.vocab_file = file.name
    return tokenizer


def _special_tokens(special: Any) -> _Tokens:
    if not isinstance(special, Mapping):
        raise InputTypeError(f"special_tokens must be a dict from name to id, not {type(special).__name__}.")
    return [(id_, AddedToken(name, special=True)) for name, id_ in special.items()]


def _renamed(special: Mapping[str, int], saved: _Tokens) -> _Tokens:
    """Models that share ranks put the spare ids to different uses. An id keeps only its first name."""
    taken = {token.content for _, token in saved}
    tokens = dict(saved)
    for name, id_ in special.items():
        if id_ not in tokens and name not in taken:
            tokens[id_] = AddedToken(name, special=True)
    return list(tokens.items())


def _entries(tokens: _Tokens, vocab_table: VocabTable) -> tuple[AddedEntry, ...]:
    for id_, token in tokens:
        if type(id_) is not int or not 0 <= id_ <= MAX_ID or not token.content:
            raise UsageError(
                f"A special token needs a name and an id up to {MAX_ID:,}: {token}: {id_!r:.40}."
            )
        if vocab_table.token_of(id_) is not None:
            raise UsageError(f"The special token {token.content!r} has the id {id_}, which is a rank too.")
    return tuple(AddedEntry(id=id_, **describe(token)) for id_, token in tokens)
