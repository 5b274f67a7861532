"""Models that need no class of their own: a tokenizer.json, or the plain files of BERT, GPT-2 and RoBERTa."""

from collections.abc import Mapping
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from piecework.arguments import checked_flag
from piecework.engine.vocab_table import VocabTable
from piecework.errors import PieceworkError, UnsupportedError, UsageError
from piecework.families import ClassBeyondFile, beyond_file_keywords
from piecework.families.configuration import keywords_of
from piecework.files import TextFile
from piecework.formats import folder as names, vocab_files
from piecework.formats.classes import KnownClass, known_class
from piecework.formats.config import PLAIN_CLASS, SAVED_TOKENS, Config
from piecework.formats.tokenizer_json import TokenizerFile
from piecework.loading.table import Request
from piecework.recipe import Recipe
from piecework.recipe.decoders import ByteLevelDecoder, ReplaceDecoder, WordPieceDecoder
from piecework.recipe.models import Bpe, WordPiece
from piecework.recipe.normalizers import BertNormalizer
from piecework.recipe.patterns import Regex
from piecework.recipe.pre_tokenizers import BertSplit, ByteLevel
from piecework.recipe.record import Lazy
from piecework.recipe.template import Template, TrimOffsets, bert_template, roberta_template
from piecework.tokenizer.added_tokens import as_token
from piecework.tokenizer.settings import (
    STAGE_OPTIONS,
    TEMPLATE_OPTIONS,
    stage_options,
    with_legacy,
    with_stage_options,
)
from piecework.tokenizer.special_tokens import ROLES
from piecework.tokenizer.state import state_of
from piecework.tokenizer.tokenizer import Tokenizer

T = TypeVar("T", bound=Tokenizer)

_AS_WRITTEN = (PLAIN_CLASS.removesuffix("Fast"), "TokenizersBackend")
_OUTER_WHITESPACE = Regex(r"\A[\s\x1c-\x1f]+|[\s\x1c-\x1f]+\z")  # what `str.strip` takes


def read_tokenizer_file(cls: type[T], request: Request) -> T:
    """Load a tokenizer.json as it is written, with what its class does beyond that."""
    folder, config, options = request.folder, request.config, dict(request.options)
    file = folder.read(names.TOKENIZER)
    written = TokenizerFile(file)
    recipe, class_name = written.recipe, config.class_name
    known = known_class(request.family or class_name or config.model_type)
    legacy = options.pop("legacy", None)
    keywords, other = keywords_of(config, options, _configurable(recipe, class_name, known, config))
    if legacy is not None:
        recipe, other["legacy"] = with_legacy(recipe, checked_flag("legacy", legacy)), legacy
    if known and known.decodes_word_ends:
        recipe = _decoding_word_ends(recipe)
    defaults = roles_that_exist(recipe, {**written.defaults, **(known.defaults if known else {})})
    keywords = {**defaults, **keywords}
    keywords[SAVED_TOKENS] = _with_legacy_tokens(recipe, config, keywords.get(SAVED_TOKENS) or {})
    for role in ("bos", "eos"):
        if not keywords.get(f"{role}_token") and f"add_{role}_token" not in options:
            keywords.pop(f"add_{role}_token", None)
    if class_name not in (None, *_AS_WRITTEN):
        other["tokenizer_class"] = config.entries.get("tokenizer_class", class_name)
    former = {**defaults, **keywords_of(config, {}, ())[0]} if options.keys() & set(ROLES) else {}
    return assemble_as(cls, known, request, recipe, keywords, other, file, former)


def _with_legacy_tokens(recipe: Recipe, config: Config, listed: Mapping[int, Any]) -> dict[int, Any]:
    """added_tokens.json has no flags, so it counts for the tokens that no other file has."""
    known = {*(entry.content for entry in recipe.added_tokens), *(str(as_token(t)) for t in listed.values())}
    legacy = config.legacy_added_tokens().items()
    return {**{int(id_): token for id_, token in legacy if token["content"] not in known}, **listed}


def assemble_as(
    cls: type[T],
    known: KnownClass | None,
    request: Request,
    recipe: Recipe,
    keywords: dict[str, Any],
    other: dict[str, Any],
    file: TextFile,
    former: Mapping[str, Any],
) -> T:
    """Make the tokenizer, as the class of ours for `known` if there is one.

    `former` has the special tokens that the template was written for, where the caller has replaced them.
    """
    if known and known.own_class and request.config.version != 1:
        module, _, name = known.own_class.partition(":")
        own = getattr(import_module(f"piecework.families.{module}"), name)
        if cls is not Tokenizer and not issubclass(cls, own):
            raise UnsupportedError(f"{file.name} needs a subclass of piecework.results.{name}.")
        cls = own if cls is Tokenizer else cls
    if issubclass(cls, ClassBeyondFile):
        class_name = other.pop("tokenizer_class", None) or request.config.model_type
        keywords = beyond_file_keywords(cls, class_name, keywords, other)
    tokenizer = assemble(cls, recipe, keywords, request.options)
    state_of(tokenizer).follow_roles({role: str(token) for role, token in former.items() if role in ROLES})
    return finished(tokenizer, file, other)


def _configurable(
    recipe: Recipe, class_name: str | None, known: KnownClass | None, config: Config
) -> set[str]:
    """Return the options that a configuration may change.

    After another pre-tokenizer, `ByteLevel` would put its space before every piece, which no class means.
    Only RoBERTa's kind of class hands `trim_offsets` to the post-processor. A file's template outranks
    `add_bos_token` and `add_eos_token`, unless it adds nothing.
    """
    options = set(() if class_name in _AS_WRITTEN else STAGE_OPTIONS)
    if any(isinstance(stage, ByteLevel) for stage in recipe.pre_tokenizers[1:]):
        options.discard("add_prefix_space")
    if known is None or known.family != "roberta":
        options.discard("trim_offsets")
    if not recipe.template.marker_count(pair=False) and config.version != 1:
        options.update(TEMPLATE_OPTIONS)
    return options


def _decoding_word_ends(recipe: Recipe) -> Recipe:
    """CLIP's file leaves "</w>" in decoded text. Its class makes spaces of those, and strips the text."""
    suffix = getattr(recipe.model, "end_of_word_suffix", "")
    if not suffix or recipe.decoders != (ByteLevelDecoder(),):
        return recipe
    ends = ReplaceDecoder(suffix, " "), ReplaceDecoder(_OUTER_WHITESPACE, "")
    return recipe.replace(decoders=(ByteLevelDecoder(), *ends))


def _read_plain_files(family: str, cls: type[T], request: Request) -> T:
    """Load vocab.txt as the family "bert", or vocab.json and merges.txt as "gpt2" or "roberta"."""
    folder, config, options = request.folder, request.config, request.options
    if names.TOKENIZER in folder:
        return read_tokenizer_file(cls, request)
    known = known_class(config.class_name or config.model_type)
    if known is None or known.family != family:
        known = known_class(family)
    assert known is not None
    keywords, other = keywords_of(config, options, (*STAGE_OPTIONS, *TEMPLATE_OPTIONS))
    keywords = {**known.defaults, **keywords}
    if family == "bert":
        if config.entries.get("do_basic_tokenize") is False or config.entries.get("never_split"):
            raise UnsupportedError(
                f"{folder.path(names.CONFIG)}: never_split and do_basic_tokenize are not supported for BERT."
            )
        file = folder.read(names.VOCAB_TXT)
        recipe = _bert_recipe(file, str(keywords["unk_token"]))
    else:
        file = folder.read(names.VOCAB_JSON)
        recipe = _byte_level_recipe(file, folder.read(names.MERGES), trims=family == "roberta")
    if known_class(config.class_name) is known:
        other["tokenizer_class"] = config.entries.get("tokenizer_class", config.class_name)
    tokenizer = assemble(cls, recipe, keywords, options, family)
    tokenizer.vocab_file = file.name
    return finished(tokenizer, file, other)


read_bert = partial(_read_plain_files, "bert")
read_gpt2 = partial(_read_plain_files, "gpt2")
read_roberta = partial(_read_plain_files, "roberta")


def _bert_recipe(file: TextFile, unknown: str) -> Recipe:
    def read(file: TextFile) -> Mapping[str, int]:
        vocab = vocab_files.read_vocab_txt(file)
        vocab_files.require_token(file, vocab, unknown, "BERT")
        return vocab

    model = WordPiece(Lazy.read(file, f"bert {unknown}", read), unknown)
    return Recipe(model, (BertNormalizer(),), (BertSplit(),), decoders=(WordPieceDecoder(),))


def _byte_level_recipe(vocab_file: TextFile, merges_file: TextFile, trims: bool) -> Recipe:
    vocab = Lazy.read(vocab_file, "vocab.json", vocab_files.read_vocab_json)

    def read(file: TextFile) -> vocab_files.Pairs:
        merges = vocab_files.read_merges(file)
        vocab_files.check_merges(file, vocab.peek(), merges)
        return merges

    return Recipe(
        Bpe(vocab, Lazy.read(merges_file, f"merges of {vocab.digest}", read)),
        pre_tokenizers=(ByteLevel(),),
        template=Template(trims=(TrimOffsets(add_prefix_space=False),) if trims else ()),
        decoders=(ByteLevelDecoder(),),
    )


def roles_that_exist(recipe: Recipe, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A class's default token never makes a vocabulary larger than it is written."""
    added, vocab_table = {entry.content for entry in recipe.added_tokens}, VocabTable(recipe.model)
    return {
        key: value
        for key, value in defaults.items()
        if key not in ROLES or value in added or vocab_table.id_of(value or "") is not None
    }


def assemble(
    cls: type[T],
    recipe: Recipe,
    keywords: dict[str, Any],
    asked: Mapping[str, Any],
    family: str | None = None,
) -> T:
    """Options that no stage has are dropped from a configuration, and refused from a caller."""
    given = {name: keywords.pop(name) for name in (*STAGE_OPTIONS, *TEMPLATE_OPTIONS) if name in keywords}
    flags = {name: checked_flag(name, value) for name, value in given.items() if value is not None}
    changes: dict[str, bool | None] = {name: None for name in given if name == "strip_accents"} | flags
    applicable = stage_options(recipe)
    tokenizer = cls(
        with_stage_options(recipe, {n: v for n, v in changes.items() if n in applicable}), **keywords
    )
    if family in ("bert", "roberta"):
        make = bert_template if family == "bert" else roberta_template
        state = state_of(tokenizer)
        template = make(state.marker("cls_token"), state.marker("sep_token"))
        state.change_stages(template=template.replace(trims=state.stages.template.trims))
    for name, value in flags.items():
        if name in TEMPLATE_OPTIONS and (family in (None, "gpt2") or name in asked):
            setattr(tokenizer, name, value)
        elif name in asked and value != bool(getattr(tokenizer, name)):
            raise UsageError(f"{name}={value} cannot be honoured: no stage of this model has that option.")
    return tokenizer


def finished(tokenizer: T, file: TextFile, other_config: dict[str, Any]) -> T:
    """Compile now, so that a pattern or a table that cannot run fails the load and names its file."""
    state = state_of(tokenizer)
    written_anew = stage_options(state.stages)
    state.other_config = {key: value for key, value in other_config.items() if key not in written_anew}
    try:
        state.engine.encoder(tokenizer.split_special_tokens)
    except PieceworkError as error:
        raise type(error)(f"{file.name}: {error}") from None
    return tokenizer
