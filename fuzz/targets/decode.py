"""Any chain of decoders, on any tokens and ids: the fast path and streams against the plain path."""

import contextlib

from fuzz.checks import check_decoding, check_steps
from fuzz.inputs import choice_of, text_of
from piecework import UnsupportedError
from piecework.engine import Engine
from piecework.recipe import AddedEntry, Recipe, decoders
from piecework.recipe.models import RankedBpe, WordLevel
from piecework.recipe.patterns import Regex
from piecework.recipe.record import Lazy

_TOKENS = "a|灯塔|##b|▁c|d</w>|.|'|s|n't| |<0xE7>|<0x81>|<0xAF>|Ġç|ģ¯|e@@|（|4|🌊|<pad>||<s>|new ."


def _decoders(first, second):
    """Some take the first two tokens as their arguments."""
    return [
        decoders.ByteLevelDecoder(),
        decoders.RawBytesDecoder(),
        decoders.WordPieceDecoder(),
        decoders.MetaspaceDecoder(),
        decoders.SuffixDecoder(),
        decoders.CtcDecoder(),
        decoders.ByteFallbackDecoder(),
        decoders.FuseDecoder(),
        decoders.FairseqDecoder(),
        decoders.ChineseDecoder(),
        decoders.StripDecoder(" ", 1, 0),
        decoders.ReplaceDecoder("▁", " "),
        decoders.ReplaceDecoder(Regex(" +|a*"), second),
        decoders.ReplaceDecoder(first, second),
        decoders.WordPieceDecoder(first, cleanup=False),
        decoders.MetaspaceDecoder(first[:1] or " ", "never"),
        decoders.SuffixDecoder(first),
        decoders.CtcDecoder(first, second, cleanup=False),
        decoders.StripDecoder(first[:1] or " ", len(first), len(second)),
    ]


def seeds():
    chains = [[], *([number] for number in range(len(_decoders("", "")))), [11, 6, 7, 10], [0, 7, 18]]
    for number, chain in enumerate(chains):
        yield bytes([number * 9]), bytes(chain), _TOKENS.encode(), bytes(range(25))
    yield b"\x10", b"\1", b"a|\xe7|\x81\xaf|\xf0\x9f|\xed\xa0|<s>|b", bytes(range(8))


def run(folder, flags, chain, tokens, ids):
    skips, cleans_up, spaces, python, raw = (choice_of(flags, range(32)) >> bit & 1 == 1 for bit in range(5))
    # No file can give a token or a decoder a surrogate.
    texts = ["", "", *text_of(tokens).encode(errors="replace").decode().split("|")]
    texts = texts[2:] if len(texts) > 3 else texts
    choices = _decoders(*(text[:4] for text in texts[:2]))
    stages = tuple(choices[byte % len(choices)] for byte in chain[:4]) or None
    if raw:
        model = RankedBpe(Lazy.of({token: id_ for id_, token in enumerate(tokens.split(b"|")[:-2])}))
        stages = (decoders.RawBytesDecoder(), *(stages or ())[1:])
    else:
        model = WordLevel(Lazy.of({token: id_ for id_, token in enumerate(texts[:-2])}))
    added = AddedEntry(texts[-2], len(texts) - 2, special=True), AddedEntry(texts[-1], len(texts) - 1)
    conventions = "python" if python else "tokenizers"
    decoder = Engine(Recipe(model, added_tokens=added, decoders=stages, conventions=conventions)).decoder
    row = [byte % (len(texts) + 1) for byte in ids[:300]]
    check_decoding(decoder, row, skips, cleans_up, spaces)
    check_steps(decoder.native, row[:40], skips)
    with contextlib.suppress(UnsupportedError):
        decoder.decode_bytes(row)
    if not raw:
        decoder.decode_tokens(text_of(tokens).split("|"))
