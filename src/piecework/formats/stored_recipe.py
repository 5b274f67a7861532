"""A recipe as bytes, for pickles and fingerprints: the same bytes for the same content, whatever its source.

A record is stored as a map of its tag and of the fields that differ from their defaults, so a new field with
a default leaves old states readable and fingerprints as they were.
"""

from collections.abc import Callable
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from piecework.cache import cached, digest
from piecework.errors import FileFormatError
from piecework.files import TextFile
from piecework.formats import tiktoken
from piecework.formats.tokenizer_json.model import in_order_of_id
from piecework.formats.vocab_files import read_ids
from piecework.recipe import (
    AddedEntry,
    Recipe,
    decoders,
    models,
    normalizers,
    patterns,
    pre_tokenizers,
    template,
)
from piecework.recipe.record import Lazy, Record

SOURCE = "A pickled tokenizer"

_FORMS: dict[type, str] = {
    Recipe: "Recipe model normalizers splitters added_tokens template decoders conventions",
    AddedEntry: "AddedEntry content id special lstrip rstrip single_word normalized",
    models.Bpe: (
        "Bpe vocab merges unk_token continuing_prefix end_of_word_suffix fuse_unk byte_fallback ignore_merges"
    ),
    models.RankedBpe: "RankedBpe ranks",
    models.FairseqBpe: "FairseqBpe vocab merges unk_token",
    models.WordPiece: "WordPiece vocab unk_token continuing_prefix max_word_length",
    models.Unigram: "Unigram pieces unk_id byte_fallback",
    models.WordLevel: "WordLevel vocab unk_token",
    models.SentencePiece: (
        "SentencePiece typed_pieces algorithm unk_id byte_fallback charsmap dummy_space "
        "remove_extra_whitespaces escape_whitespaces"
    ),
    normalizers.NormalForm: "NormalForm form unicode",
    normalizers.Lowercase: "Lowercase unicode keep",
    normalizers.BertNormalizer: "BertNormalizer clean_text handle_chinese_chars strip_accents lowercase",
    normalizers.Clean: "Clean removed spaces",
    normalizers.Pad: "Pad characters",
    normalizers.StripAccents: "StripAccents",
    normalizers.Nmt: "Nmt",
    normalizers.Strip: "Strip left right",
    normalizers.Replace: "Replace pattern content",
    normalizers.Prepend: "Prepend prefix spared",
    normalizers.Precompiled: "Precompiled charsmap",
    normalizers.BytesToUnicode: "SpellBytes",
    normalizers.JoinSurrogates: "JoinSurrogates",
    pre_tokenizers.Split: "Split pattern behavior invert",
    pre_tokenizers.SplitAt: "SplitAt characters behavior",
    pre_tokenizers.WhitespaceSplit: "WhitespaceSplit",
    pre_tokenizers.Whitespace: "Whitespace",
    pre_tokenizers.Punctuation: "Punctuation behavior",
    pre_tokenizers.BertSplit: "BertSplit",
    pre_tokenizers.Digits: "Digits individual",
    pre_tokenizers.FixedLength: "FixedLength length",
    pre_tokenizers.UnicodeScripts: "UnicodeScripts",
    pre_tokenizers.ByteLevel: "ByteLevel add_prefix_space use_regex",
    pre_tokenizers.Metaspace: "Metaspace replacement prepend_scheme split",
    pre_tokenizers.Jieba: "Jieba dialect",
    pre_tokenizers.KeepWords: "KeepWords words as_token",
    patterns.Regex: "Regex source dialect",
    template.Template: "Template single pair trims types_overflow",
    template.TextSlot: "TextSlot sequence type_id",
    template.Marker: "Marker token id type_id",
    template.TrimOffsets: "TrimOffsets add_prefix_space",
    decoders.ByteLevelDecoder: "ByteLevelDecoder",
    decoders.RawBytesDecoder: "RawBytesDecoder",
    decoders.WordPieceDecoder: "WordPieceDecoder prefix cleanup",
    decoders.MetaspaceDecoder: "MetaspaceDecoder replacement prepend_scheme",
    decoders.SuffixDecoder: "SuffixDecoder suffix",
    decoders.CtcDecoder: "CtcDecoder pad_token word_delimiter_token cleanup",
    decoders.ByteFallbackDecoder: "ByteFallbackDecoder",
    decoders.FuseDecoder: "FuseDecoder",
    decoders.StripDecoder: "StripDecoder content start stop",
    decoders.ReplaceDecoder: "ReplaceDecoder pattern content",
    decoders.FairseqDecoder: "FairseqDecoder",
    decoders.ChineseDecoder: "ChineseDecoder",
    decoders.SentencePieceDecoder: "SentencePieceDecoder drops_space byte_fallback charsmap",
}
"""Each record's tag, and then a key for each of its fields in order. They outlast the names in the code."""


def _json_reader(field: str, schema: Any) -> Callable[[TextFile], Lazy[Any]]:
    return lambda file: Lazy.read(
        file, f"stored {field}", lambda file: file.json_as(schema, f"the model's {field}")
    )


_LARGEST_FLOAT32 = 2.0**128 - 2.0**104
_Float32 = Annotated[float, msgspec.Meta(ge=-_LARGEST_FLOAT32, le=_LARGEST_FLOAT32)]

_LARGE: dict[str, tuple[Callable[[Any], bytes], Callable[[TextFile], Lazy[Any]]]] = {
    "vocab": (
        lambda vocab: msgspec.json.encode(in_order_of_id(vocab)),
        lambda file: Lazy.read(file, "stored vocab", read_ids),
    ),
    "merges": (msgspec.json.encode, _json_reader("merges", list[tuple[str, str]])),
    "pieces": (msgspec.json.encode, _json_reader("pieces", list[tuple[str, float]])),
    "typed_pieces": (msgspec.json.encode, _json_reader("typed pieces", list[tuple[str, _Float32, int]])),
    "ranks": (tiktoken.write_ranks, lambda file: tiktoken.read_model(file).ranks),
}
"""How the content of each `Lazy` field is written and read."""


def fingerprint(recipe: Recipe, split_special_tokens: bool) -> str:
    """Return a digest of what decides ids."""
    return digest(write_recipe(recipe), str(bool(split_special_tokens)))


def write_recipe(recipe: Recipe) -> bytes:
    """Return the bytes of `recipe`."""
    return msgspec.msgpack.encode(_plain(recipe))


def read_recipe(data: bytes) -> Recipe:
    """Return the recipe in `data`, with every field checked against its type."""
    try:
        recipe: Recipe = _typed(msgspec.msgpack.decode(data), Recipe)
    except (msgspec.MsgspecError, RecursionError, TypeError, UnicodeError) as error:
        raise FileFormatError(f"{SOURCE} is damaged, or needs a newer piecework: {error}.") from None
    return recipe


def _form(kind: type[Record]) -> tuple[str, dict[str, str]]:
    """Return a record's tag, and the field for each key."""
    tag, *keys = _FORMS[kind].split()
    return tag, dict(zip(keys, kind.fields, strict=True))


def _plain(value: Any, field: str = "") -> Any:
    if isinstance(value, Lazy):
        return cached("content", digest(field, value.digest), lambda: _LARGE[field][0](value.peek()))
    if isinstance(value, Record):
        tag, fields = _form(type(value))
        given = {key: getattr(value, name) for key, name in fields.items() if not value.is_default(name)}
        return {"": tag, **{key: _plain(item, key) for key, item in given.items()}}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


def _typed(value: Any, annotation: Any, field: str = "") -> Any:
    choices = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    for choice in choices:
        origin = get_origin(choice)
        if origin is Lazy and isinstance(value, bytes):
            return _LARGE[field][1](TextFile(SOURCE, value))
        if origin is tuple and isinstance(value, list):
            return tuple(_typed(item, get_args(choice)[0], field) for item in value)
        if origin is Literal and value in get_args(choice):
            return value
        if type(value) is choice and not (choice is int and value < 0):
            return value
        if isinstance(value, dict) and choice in _FORMS and value.get("") == _form(choice)[0]:
            return _record(value, choice)
    raise TypeError(f"{field or 'a recipe'} cannot be {value!r:.60}")


def _record(value: dict[str, Any], kind: type[Record]) -> Record:
    tag, fields = _form(kind)
    if value.keys() - {"", *fields}:
        raise TypeError(f"{tag} cannot be {value!r:.60}")
    types = kind.__annotations__
    return kind(**{fields[key]: _typed(item, types[fields[key]], key) for key, item in value.items() if key})
