"""Folders and pickles. Both are made from the recipe, so a trained tokenizer saves like a loaded one."""

import contextlib
import filecmp
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

from piecework.cache import digest
from piecework.errors import FileFormatError, UnsupportedError, UsageError
from piecework.files import checked_path, json_bytes, write_folder
from piecework.formats import folder as names, tiktoken, tokenizer_json, vocab_files
from piecework.formats.classes import keeps_pipeline, known_class
from piecework.formats.config import ASSIGNED, OUR_ENTRIES, PLAIN_CLASS, RANKS_CLASS, write_config
from piecework.formats.sentencepiece import write_model
from piecework.formats.sentencepiece.classes import PLAIN, ModelClass, model_class
from piecework.formats.stored_recipe import SOURCE, read_recipe, write_recipe
from piecework.recipe import Recipe
from piecework.recipe.models import Bpe, RankedBpe, SentencePiece, WordPiece
from piecework.recipe.patterns import Regex
from piecework.recipe.pre_tokenizers import ByteLevel, Split
from piecework.recipe.template import roberta_template
from piecework.stored import pickled_parts
from piecework.tokenizer.added_tokens import describe
from piecework.tokenizer.settings import NO_MAX_LENGTH, settings_of, stage_options, take_settings
from piecework.tokenizer.special_tokens import LISTS, take_special_tokens
from piecework.tokenizer.state import HasState, TokenizerState, Traits, attach, state_of

Files = dict[str, bytes]

_PICKLE_VERSION = 2


def vocabulary_files(state: TokenizerState) -> Files:
    """Return the plain files of a model's vocabulary."""
    match state.stages.model:
        case RankedBpe(ranks):
            return {names.RANKS: tiktoken.write_ranks(ranks.peek())}
        case SentencePiece() as model:
            kind, options = _class_of(state)
            model, decoders = kind.as_in_file(model, options), state.stages.decoders
            files = {kind.file: state.model_file or write_model(model, decoders, state.special.roles)}
            if kind.has_vocab_json:
                files[names.VOCAB_JSON] = json_bytes({p[0]: id_ for id_, p in enumerate(model.pieces.peek())})
            return files
        case WordPiece(vocab):
            return {names.VOCAB_TXT: vocab_files.write_vocab_txt(vocab.peek(), vocab_files.read_vocab_txt)}
        case Bpe(vocab, merges):
            return {
                names.VOCAB_JSON: json_bytes(dict(vocab.peek())),
                names.MERGES: vocab_files.write_merges(merges.peek(), header=True),
            }
    raise UnsupportedError(
        f"A {type(state.stages.model).__name__} model has no vocabulary file. Use save_pretrained."
    )


def saved_form(state: TokenizerState) -> tuple[Files, dict[str, Any]]:
    """Return the files that hold a model of no family, and the configuration that they need."""
    recipe = state.recipe
    if isinstance(recipe.model, SentencePiece):
        return vocabulary_files(state), _sentencepiece_config(state)
    if not isinstance(recipe.model, RankedBpe):
        config = {**_class_entries(state), **_stage_entries(recipe), **_template_options(state)}
        return {names.TOKENIZER: tokenizer_json.write_recipe(recipe)}, config
    match recipe.pre_tokenizers:
        case (Split(Regex(pattern)),):
            rest = beyond_files(state, recipe, tiktoken.recipe_of(recipe.model, pattern, ()), "Tokenizer")
            return vocabulary_files(state), {"tokenizer_class": RANKS_CLASS, "pattern": pattern, **rest}
    raise UnsupportedError("A .tiktoken model can be saved only with one split pattern.")


def _class_entries(state: TokenizerState) -> dict[str, Any]:
    """Name the model's own class only if that would run the file as it is written."""
    name = str(state.other_config.get("tokenizer_class", PLAIN_CLASS))
    if keeps_pipeline(name, state.recipe, state.special.roles):
        return {"tokenizer_class": name}
    known = known_class(name)
    remembered = {} if known and known.own_class else {OUR_ENTRIES: {"tokenizer_class": name}}
    return {"tokenizer_class": PLAIN_CLASS, **remembered}


def _stage_entries(recipe: Recipe) -> dict[str, Any]:
    """Given `add_prefix_space`, the SentencePiece classes of transformers 4 look for a .model file."""
    options = stage_options(recipe)
    is_byte_level = any(isinstance(stage, ByteLevel) for stage in recipe.pre_tokenizers)
    is_usual = options.get("add_prefix_space") != is_byte_level
    if is_usual and not (is_byte_level and len(recipe.pre_tokenizers) == 1):
        options.pop("add_prefix_space", None)
    return options


def _class_of(state: TokenizerState) -> tuple[ModelClass, dict[str, Any]]:
    """Return a SentencePiece model's class and its options, which are among the entries carried along."""
    entries = {**state.other_config, **state.options}
    kind = model_class(entries.get("tokenizer_class", "")) or PLAIN
    return kind, {**kind.options, **entries}


def _sentencepiece_config(state: TokenizerState) -> dict[str, Any]:
    recipe, (kind, options) = state.recipe, _class_of(state)
    config: dict[str, Any] = {"tokenizer_class": kind.name, **stage_options(recipe)}
    if kind.template or kind.translates:
        template = kind.template(state.marker) if kind.template else recipe.template
    else:
        config |= _template_options(state)
        template = state.surrounding(state.adds_bos, state.adds_eos)
        if kind is PLAIN and recipe.template.types_overflow:
            config["separates_pairs"] = True
            template = roberta_template(state.marker("bos_token"), state.marker("eos_token"))
    if (recipe.template, recipe.normalizers) != (template, kind.normalizers(options)):
        raise UnsupportedError(f"The files of a {kind.name} cannot hold its template. Pickle it instead.")
    return {**config, "added_tokens_decoder": {entry.id: describe(entry) for entry in recipe.added_tokens}}


def beyond_files(state: TokenizerState, recipe: Recipe, implied: Recipe, kind: str) -> dict[str, Any]:
    """Return the configuration that turns `implied`, which the bare files of a `kind` say, into `recipe`."""
    fields = ["normalizers", "pre_tokenizers", "decoders", "conventions"]
    config: dict[str, Any] = {}
    if recipe.template != implied.template:
        config = _template_options(state)
        if recipe.template != state.surrounding(*config.values()):
            fields.append("template")
    for field in fields:
        if getattr(recipe, field) != getattr(implied, field):
            raise UnsupportedError(f"The files of a {kind} cannot hold its {field}. Pickle it instead.")
    added = set(recipe.added_tokens) - set(implied.added_tokens)
    return {**config, "added_tokens_decoder": {entry.id: describe(entry) for entry in added}}


def _template_options(state: TokenizerState) -> dict[str, bool]:
    return {"add_bos_token": state.adds_bos, "add_eos_token": state.adds_eos}


def config_files(tokenizer: HasState, needed: dict[str, Any]) -> Files:
    """Return tokenizer_config.json, with the entries that the model's files have `needed`, and its kin."""
    config = {**state_of(tokenizer).other_config, **_keywords_of(tokenizer), **needed}
    if assigned := state_of(tokenizer).only_assigned():
        # Loading makes special tokens of those in the usual entries, which would change ids.
        config |= {name: needed.get(name) for name in assigned}
        config[OUR_ENTRIES] = {**config.get(OUR_ENTRIES, {}), ASSIGNED: assigned}
    if config["model_max_length"] == NO_MAX_LENGTH:
        del config["model_max_length"]
    for name in (*LISTS, "chat_control_tokens", "sanitize_control_tokens"):
        if not config[name]:
            del config[name]
    return write_config(config)


def save_folder(
    folder: Any, prefix: str | None, files: Files, state: TokenizerState, source: str
) -> tuple[str, ...]:
    """Write a whole tokenizer, and leave no file of an earlier one.

    Plain vocabulary files that are there are written anew. Others stay only if they are those of the `source`
    that the tokenizer was loaded from.
    """
    path, start = Path(checked_path(folder, "a folder")).expanduser(), f"{prefix}-" if prefix else ""
    present = {name for name in names.VOCABULARY_FILES if os.path.isfile(path / (start + name))}  # noqa: PTH113
    if present - files.keys():
        with contextlib.suppress(UnsupportedError):
            plain = vocabulary_files(state) if names.TOKENIZER in files else {}
            files = {**plain, **files} if present & plain.keys() else files
    origin = Path(source).expanduser() if source else None
    beside = origin and (origin.parent if os.path.isfile(origin) else origin)  # noqa: PTH113
    makers = {
        name
        for name in present & set(names.MAKERS_FILES)
        if beside and _same(beside / name, path / (start + name))
    }
    outdated = {*names.COMPANIONS, *present} - makers
    if not prefix:
        templates = path.glob(f"{names.MORE_CHAT_TEMPLATES}/*.jinja")
        outdated |= {f"{names.MORE_CHAT_TEMPLATES}/{path.name}" for path in templates}
    return save_files(folder, prefix, files, outdated)


def _same(first: Path, second: Path) -> bool:
    try:
        return filecmp.cmp(first, second, shallow=False)
    except OSError:
        return False


def save_files(
    folder: Any, prefix: str | None, files: Files, outdated: Iterable[str] = ()
) -> tuple[str, ...]:
    """Write `files` into a folder, all or none, and return their paths."""
    path = Path(checked_path(folder, "a folder")).expanduser()
    if prefix and Path(prefix).name != prefix:
        raise UsageError(f"filename_prefix must not name a folder, but is {prefix!r}.")
    start = f"{prefix}-" if prefix else ""
    with write_folder(path, [start + name for name in outdated]) as draft:
        for name, content in files.items():
            (draft / (start + name)).write_bytes(content)
    return tuple(str(path / (start + name)) for name in files)


def pickled_state(tokenizer: HasState, attributes: dict[str, Any]) -> tuple[Any, ...]:
    """Return a version, a checksum, the recipe, the settings as JSON, and the user's own `attributes`.

    It needs no file, and its bytes depend on what the tokenizer does and no more.
    """
    state = state_of(tokenizer)
    recipe = write_recipe(state.recipe)
    settings = json.dumps((_keywords_of(tokenizer), state.options, state.other_config), sort_keys=True)
    return _PICKLE_VERSION, digest(recipe, settings), recipe, settings, attributes


def restore(tokenizer: HasState, pickled: object, traits: Traits) -> None:
    """Fill an empty tokenizer from the result of `pickled_state`."""
    parts = pickled_parts(tokenizer, pickled, _PICKLE_VERSION, str, bytes, str, dict)
    checksum, recipe, settings, attributes = parts
    if checksum != digest(recipe, settings):
        raise FileFormatError(f"{SOURCE} is damaged: its checksum does not match.")
    stages = read_recipe(recipe)
    try:
        keywords, options, other_config = map(dict, json.loads(settings))
        if cast("tuple[int]", pickled)[0] == 1 and keywords.get("sanitize_control_tokens") is False:
            del keywords["sanitize_control_tokens"]  # There it only stands for the default.
        take_settings(tokenizer, keywords)
        state = TokenizerState(stages, take_special_tokens(keywords, type(tokenizer))[0], traits)
        if keywords:
            raise ValueError(f"there is no option {min(keywords)!r}.")
    except (TypeError, ValueError, RecursionError) as error:
        raise FileFormatError(f"{SOURCE} is damaged: {error}") from None
    state.options, state.other_config = options, other_config
    attach(tokenizer, state)
    vars(tokenizer).update(attributes)


def _keywords_of(tokenizer: HasState) -> dict[str, Any]:
    return {**settings_of(tokenizer), **state_of(tokenizer).special.as_keywords()}
