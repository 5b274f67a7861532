"""A recipe's decoders as native stages, and the shortcut that a common chain of them has."""

import sys
from collections.abc import Sequence

from piecework import _native
from piecework._native import ChineseClasses, DecodeStage, LeadingSpace, Shortcut, ShortcutKind, Trim
from piecework.engine.steps import Rewrite
from piecework.errors import UnsupportedError
from piecework.patterns import matcher_of
from piecework.recipe.decoders import (
    ByteFallbackDecoder,
    ByteLevelDecoder,
    ChineseDecoder,
    CtcDecoder,
    Decoder,
    FairseqDecoder,
    FuseDecoder,
    MetaspaceDecoder,
    RawBytesDecoder,
    ReplaceDecoder,
    SentencePieceDecoder,
    StripDecoder,
    SuffixDecoder,
    WordPieceDecoder,
)
from piecework.recipe.patterns import Regex
from piecework.unicode import char_range, char_set

_PLACE_BLIND = (ReplaceDecoder, StripDecoder)
"""These treat a token alike wherever it stands."""
_LEADING_SPACES = {
    "never": LeadingSpace.KEPT,
    "first": LeadingSpace.FIRST_DROPPED,
    "until_text": LeadingSpace.DROPPED_UNTIL_TEXT,
}


def stages_of(decoders: Sequence[Decoder] | None) -> list[DecodeStage]:
    """Return the plain path of some decoders. Without any, tokens are joined by spaces."""
    if decoders is None:
        return [DecodeStage.spaces()]
    return [stage for decoder in decoders for stage in _stages(decoder)]


def shortcut_of(decoders: Sequence[Decoder] | None) -> Shortcut | None:
    """Return the fast path of some decoders, if they have one. See native/decode/shortcut.hpp."""
    if decoders is None:
        return Shortcut(ShortcutKind.FIRST_DIFFERS, stages_of(None))
    match decoders:
        case [ChineseDecoder()]:
            classes = _chinese_classes()
            head = [DecodeStage.chinese_spaces(classes)]
            return Shortcut(ShortcutKind.CHINESE, head, _whitespace_trim(), classes)
        case [SentencePieceDecoder(drops_space, charsmap=b"")]:
            trims = drops_space == "until_text"
            kind = ShortcutKind.TRIMMED_SENTENCEPIECE if trims else ShortcutKind.SENTENCEPIECE
            return Shortcut(kind, stages_of(decoders))
        case [*rest, FuseDecoder(), StripDecoder() as strip] if strip.content <= "\uffff":
            return _token_wise_shortcut(rest, _trim(strip))
        case [*rest, FuseDecoder()]:
            return _token_wise_shortcut(rest, None)
    return _token_wise_shortcut(decoders, None)


def _token_wise_shortcut(decoders: Sequence[Decoder], trim: Trim | None) -> Shortcut | None:
    if all(isinstance(decoder, (*_PLACE_BLIND, WordPieceDecoder, MetaspaceDecoder)) for decoder in decoders):
        return Shortcut(ShortcutKind.FIRST_DIFFERS, stages_of(decoders), trim)
    *before, last = decoders
    if not all(isinstance(decoder, _PLACE_BLIND) for decoder in before):
        return None
    match last:
        case SuffixDecoder() | FairseqDecoder():
            return Shortcut(ShortcutKind.LAST_DIFFERS, stages_of(decoders), trim)
        case ByteLevelDecoder():
            return Shortcut(ShortcutKind.BYTES, [*stages_of(before), DecodeStage.byte_alphabet()], trim)
        case RawBytesDecoder():
            return Shortcut(ShortcutKind.BYTES, stages_of(before), trim)
        case ByteFallbackDecoder():
            return Shortcut(ShortcutKind.BYTE_FALLBACK, stages_of(before), trim)
    return None


def _stages(decoder: Decoder) -> list[DecodeStage]:
    match decoder:
        case ByteLevelDecoder():
            return [DecodeStage.byte_alphabet(), *_stages(RawBytesDecoder())]
        case RawBytesDecoder():
            return [DecodeStage.fuse(), DecodeStage.repair_utf8()]
        case WordPieceDecoder():
            return [DecodeStage.word_piece(decoder.prefix, decoder.cleanup)]
        case MetaspaceDecoder():
            mark = _one_character(decoder.replacement)
            return [DecodeStage.metaspace(mark, decoder.prepend_scheme != "never")]
        case SuffixDecoder():
            return [DecodeStage.suffix(decoder.suffix)]
        case CtcDecoder():
            return [DecodeStage.ctc(decoder.pad_token, decoder.word_delimiter_token, decoder.cleanup)]
        case ByteFallbackDecoder():
            return [DecodeStage.byte_fallback()]
        case FuseDecoder():
            return [DecodeStage.fuse()]
        case StripDecoder():
            return [DecodeStage.strip(_trim(decoder))]
        case ReplaceDecoder():
            if isinstance(decoder.pattern, Regex):
                return [_regex_stage(decoder.pattern, decoder.content)]
            return [DecodeStage.replace(decoder.pattern, decoder.content)]
        case FairseqDecoder():
            return [DecodeStage.spaces(), DecodeStage.fuse(), DecodeStage.replace("@@ ", "")]
        case ChineseDecoder():
            classes = _chinese_classes()
            passes = DecodeStage.chinese_passes(classes)
            return [DecodeStage.chinese_spaces(classes), *passes, DecodeStage.strip(_whitespace_trim())]
        case SentencePieceDecoder(drops_space, byte_fallback, charsmap):
            pieces = DecodeStage.sentencepiece(_LEADING_SPACES[drops_space], byte_fallback)
            return [pieces, DecodeStage.fuse(), _denormalizer(charsmap)] if charsmap else [pieces]


def _denormalizer(charsmap: bytes) -> DecodeStage:
    chain = Rewrite(_native.SentencePieceNormalizer(charsmap, [])).stage(_native.ShowingWords())
    return DecodeStage.rewrite(_native.Encoder(chain, chain, _native.Restarts()).joined_words)


def _regex_stage(pattern: Regex, content: str) -> DecodeStage:
    matcher = matcher_of(pattern)

    def replace(token: str) -> str:
        parts, copied = [], 0
        for start, end in matcher.find_all(token):
            parts.append(token[copied:start])
            copied = end
        return content.join([*parts, token[copied:]])

    return DecodeStage.rewrite(replace)


def _one_character(text: str) -> str:
    if len(text) != 1:
        raise UnsupportedError(f"A Strip or Metaspace decoder takes one character, not {text!r}.")
    return text


def _trim(strip: StripDecoder) -> Trim:
    code = ord(_one_character(strip.content))
    start, stop = (min(max(count, 0), sys.maxsize) for count in (strip.start, strip.stop))
    return Trim(char_range(code, code), start, stop)


def _whitespace_trim() -> Trim:
    return Trim(char_set("python.whitespace"), sys.maxsize, sys.maxsize)


def _chinese_classes() -> ChineseClasses:
    names = ("ideograph", "punctuation", "no_space_after", "digit")
    return ChineseClasses(**{name: char_set(f"pegasus.{name}") for name in names})
