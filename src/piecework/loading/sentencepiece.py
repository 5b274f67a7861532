"""A SentencePiece model: alone, or as the class that its folder names."""

from pathlib import Path
from typing import Any, TypeVar

from piecework.arguments import checked_flag
from piecework.engine.vocab_table import VocabTable
from piecework.errors import InputTypeError, MissingFileError, UnsupportedError
from piecework.families.configuration import keywords_of
from piecework.files import TextFile
from piecework.formats.classes import known_class
from piecework.formats.folder import SENTENCEPIECE_NAMES, VOCAB_JSON, ModelFolder
from piecework.formats.sentencepiece import ModelFile
from piecework.formats.sentencepiece.classes import PLAIN, ModelClass, Options, in_order_of, model_class
from piecework.formats.vocab_files import read_vocab_json
from piecework.loading.general import assemble_as, roles_that_exist
from piecework.loading.table import Request, sentencepiece_files
from piecework.recipe import AddedEntry, Recipe
from piecework.recipe.models import SentencePiece
from piecework.recipe.template import roberta_template
from piecework.tokenizer.settings import TEMPLATE_OPTIONS, stage_options, with_stage_options
from piecework.tokenizer.special_tokens import LISTS
from piecework.tokenizer.state import state_of
from piecework.tokenizer.tokenizer import Tokenizer

T = TypeVar("T", bound=Tokenizer)


def read_sentencepiece(cls: type[T], request: Request) -> T:
    """Load a model file. Without a class, it adds no token to a text and finds no special token in one."""
    kind = _class_of(request)
    file = TextFile.read(_path_of_model(request.folder, kind))
    written = ModelFile(file)
    accepted = {*kind.options, "add_prefix_space", *(() if kind.template else TEMPLATE_OPTIONS)}
    keywords, other = keywords_of(request.config, request.options, accepted)
    options = {name: _option(name, keywords.pop(name, usual), usual) for name, usual in kind.options.items()}
    if isinstance(sampling := other.get("sp_model_kwargs"), dict) and sampling.get("enable_sampling"):
        raise UnsupportedError(
            f"{request.folder.name}: enable_sampling, which gives random ids, is not supported."
        )
    recipe = written.recipe
    if keywords.get("add_prefix_space") is True and "add_prefix_space" in stage_options(recipe):
        recipe = with_stage_options(recipe, {"add_prefix_space": True})  # first, as `legacy` builds on it
    try:
        if kind.has_vocab_json:
            recipe = in_order_of(read_vocab_json(request.folder.read(VOCAB_JSON)), recipe)
        recipe = _recipe_of(recipe, kind, options)
    except UnsupportedError as error:
        raise UnsupportedError(f"{file.name}: {error}") from None

    known = known_class(kind.name)
    defaults: dict[str, Any]
    defaults = roles_that_exist(recipe, known.defaults) if known else {"split_special_tokens": True}
    if not any(isinstance(keywords.get(name), list | tuple) for name in LISTS):
        defaults["additional_special_tokens"] = kind.listed(options)
    if "add_bos_token" in options:
        defaults["add_bos_token"] = options.pop("add_bos_token")
    roles = written.roles if kind is PLAIN else {}
    asked = {name: keywords.pop(name) for name in TEMPLATE_OPTIONS if kind.template and name in keywords}
    separates_pairs = options.pop("separates_pairs", False)
    keywords, other = {**roles, **defaults, **keywords}, {**other, **options, "tokenizer_class": kind.name}
    tokenizer = assemble_as(cls, known, request, recipe, keywords, other, file, {})

    state = state_of(tokenizer)
    state.model_file = file.data
    if kind.template:
        state.change_stages(template=kind.template(state.marker))
    elif separates_pairs and state.adds_bos and state.adds_eos:
        state.change_stages(template=roberta_template(state.marker("bos_token"), state.marker("eos_token")))
    for name, value in asked.items():
        setattr(tokenizer, name, value)
    tokenizer.vocab_file = file.name
    return tokenizer


def _class_of(request: Request) -> ModelClass:
    name = request.config.class_name or request.config.model_type
    if name is None or request.family:
        return PLAIN
    if (found := model_class(name)) is None:
        raise UnsupportedError(
            f"{request.folder.name} has a SentencePiece model for {name!r:.60}, which may number its pieces "
            "otherwise. Save a tokenizer.json for it with transformers or, for sentencepiece's own ids, "
            'give family="sentencepiece".'
        )
    return found


def _path_of_model(folder: ModelFolder, kind: ModelClass) -> Path:
    if folder.chosen_file or kind.file in folder:
        return folder.path(kind.file)
    found = sentencepiece_files(folder)
    found = [path for path in found if path.name in SENTENCEPIECE_NAMES] or found
    if len(found) != 1:
        raise MissingFileError(f"{folder.name} has {len(found)} SentencePiece models. Give the path of one.")
    return found[0]


def _option(name: str, value: Any, usual: Any) -> Any:
    if isinstance(usual, bool):
        return usual if value is None else checked_flag(name, value)
    if isinstance(usual, int) and type(value) is not int:
        raise InputTypeError(f"{name} must be a whole number, not {value!r:.40}.")
    return value.get("content") if isinstance(value, dict) else value


def _recipe_of(written: Recipe, kind: ModelClass, options: Options) -> Recipe:
    recipe = kind.renumbered(written, options)
    model = recipe.model
    assert isinstance(model, SentencePiece)
    if model.dummy_space == "prefix" and not options.get("legacy", True):
        model = model.replace(dummy_space="opening")

    table = VocabTable(model)
    tail = [text for text in kind.tail(options) if table.id_of(text) is None]
    added = [
        *recipe.added_tokens,
        *(AddedEntry(text, id_, True) for id_, text in enumerate(tail, len(table))),
    ]
    if kind.stripping and (id_ := table.id_of(kind.stripping)) is not None:
        added.append(AddedEntry(kind.stripping, id_, special=True))
    entries = {entry.id: entry.replace(lstrip=entry.content == kind.stripping) for entry in added}
    return recipe.replace(
        model=model,
        normalizers=kind.normalizers(options),
        added_tokens=tuple(entries.values()),
    )
