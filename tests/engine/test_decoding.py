"""Chains of decoders against tokenizers, and the fast path and streams against the plain path."""

import base64
import itertools
import random
from os.path import commonprefix

import pytest
import tokenizers
from reference import decoders as reference
from tokenizers import decoders as theirs

from piecework import UnsupportedError
from piecework.engine import Engine
from piecework.engine.decoder_stages import shortcut_of
from piecework.recipe import AddedEntry, Recipe, decoders as ours
from piecework.recipe.models import RankedBpe, WordLevel
from piecework.recipe.normalizers import Lowercase
from piecework.recipe.patterns import Regex
from piecework.recipe.record import Lazy

GROUPS = [
    ["a", "b", "ab", "x", "", " ", "  ", "a b ", "灯", "灯塔", "🌊", "a" * 15, "é" * 16, "塔" * 40],
    [
        "##",
        "##a",
        "####",
        "#",
        "##.",
        "▁",
        "▁a",
        "a▁▁b",
        "</w>",
        "a</w>",
        "</w>a</w>",
        "</",
        "w>",
        "|",
        "<pad>",
    ],
    [
        ".",
        "?",
        ",",
        "'",
        "' ",
        " '",
        "n't",
        "n",
        "'m",
        "'s",
        "'ve",
        "'r",
        "e",
        "do not",
        " do",
        " not",
        " . ",
    ],
    [
        f"<0x{byte}>"
        for byte in ("20", "41", "e7", "81", "AF", "F0", "9F", "8C", "8A", "ED", "A0", "+A", "G1")
    ],
    ["Ġ", "Ġa", "ĠĊ", "ç", "ģ", "¯", "çģ", "¯ð", "Ł", "Į", "Ĭ", "í", "ł", "Ń", "ġ", "ÿ", "Ġ灯", "<0", "x41>"],
    ["<s>", "<new>", "Ġ new", "a"],
]
MODEL_TOKENS = list(dict.fromkeys(itertools.chain(*GROUPS[:-1], ["<s>"])))
VOCAB = {token: id_ for id_, token in enumerate(MODEL_TOKENS)}
ADDED = (
    AddedEntry("<s>", VOCAB["<s>"], special=True),
    AddedEntry("<new>", len(VOCAB), special=True),
    AddedEntry("Ġ new", len(VOCAB) + 1),
)
IDS = VOCAB | {entry.content: entry.id for entry in ADDED}

PAIRS = {
    "byte level": (ours.ByteLevelDecoder(), theirs.ByteLevel()),
    "fallback": (ours.ByteFallbackDecoder(), theirs.ByteFallback()),
    "fuse": (ours.FuseDecoder(), theirs.Fuse()),
    "word piece": (ours.WordPieceDecoder(), theirs.WordPiece()),
    "bare word piece": (ours.WordPieceDecoder("", False), theirs.WordPiece("", False)),
    "metaspace": (ours.MetaspaceDecoder(), theirs.Metaspace()),
    "first metaspace": (ours.MetaspaceDecoder("a", "first"), theirs.Metaspace("a", "first")),
    "never metaspace": (ours.MetaspaceDecoder("▁", "never"), theirs.Metaspace("▁", "never")),
    "suffix": (ours.SuffixDecoder(), theirs.BPEDecoder()),
    "empty suffix": (ours.SuffixDecoder(""), theirs.BPEDecoder("")),
    "ctc": (ours.CtcDecoder(), theirs.CTC()),
    "bare ctc": (ours.CtcDecoder("a", "b", False), theirs.CTC("a", "b", False)),
    "strip": (ours.StripDecoder(" ", 1, 0), theirs.Strip(" ", 1, 0)),
    "strip waves": (ours.StripDecoder("🌊", 2, 0), theirs.Strip("🌊", 2, 0)),
    "spaces": (ours.ReplaceDecoder("▁", " "), theirs.Replace("▁", " ")),
    "overlap": (ours.ReplaceDecoder("aab", "</w>"), theirs.Replace("aab", "</w>")),
    "empty": (ours.ReplaceDecoder("", "-"), theirs.Replace("", "-")),
    **{
        source: (ours.ReplaceDecoder(Regex(source), r"\1"), theirs.Replace(tokenizers.Regex(source), r"\1"))
        for source in (" +", "a*", "|b")
    },
}
CHAINS = [
    [],
    *([name] for name in PAIRS),
    ["spaces", "fallback", "fuse", "strip"],
    ["spaces", "fallback", "fuse"],
    ["byte level", "fuse", "strip"],
    *(random.Random(seed).choices(list(PAIRS), k=2 + seed % 3) for seed in range(150)),
]


def decoder_of(decoders, vocab=VOCAB, added=ADDED, **stages):
    model = WordLevel(Lazy.of(vocab))
    return Engine(Recipe(model, added_tokens=added, decoders=decoders, **stages)).decoder


def rows(groups, count):
    rng = random.Random(0)
    for _ in range(count):
        mix = rng.sample(groups, rng.randint(1, 3))
        yield [rng.choice(rng.choice(mix)) for _ in range(rng.choice([0, 1, 2, 3, 5, 8, 13, 60]))]


def assert_all_paths_give(text, decoder, ids, *options):
    assert decoder.decode(ids, *options) == text
    assert decoder.decode(ids, *options, plainly=True) == text
    stream = decoder.stream((), *options)
    pieces = [*(stream.push([id_]) for id_ in ids), stream.flush()]  # A list takes no short cut.
    assert "".join(pieces) == text
    for _ in range(2):  # A flushed stream starts afresh.
        assert [*map(stream.push, ids), stream.flush()] == pieces
    prompt, rest = ids[: len(ids) // 2], ids[len(ids) // 2 :]
    stream = decoder.stream(prompt, *options)
    shown = commonprefix([text, decoder.decode(prompt, *options)])  # noqa: RUF071 (not paths)
    assert shown + "".join(map(stream.push, rest)) + stream.flush() == text


@pytest.mark.parametrize("names", [None, *CHAINS], ids=str)
def test_a_chain_decodes_as_in_tokenizers(names):
    original = tokenizers.Tokenizer(tokenizers.models.WordLevel(VOCAB, "a"))
    original.add_special_tokens(["<s>", "<new>"])
    original.add_tokens(["Ġ new"])
    if names is not None:
        original.decoder = theirs.Sequence([PAIRS[name][1] for name in names])
    decoder = decoder_of(None if names is None else tuple(PAIRS[name][0] for name in names))
    for number, tokens in enumerate(rows(GROUPS, 60 if names and len(names) > 1 else 300)):
        ids, skips = [IDS[token] for token in tokens], number % 2 == 0
        ids.insert(number % 5, 9999)
        text = original.decode(ids, skip_special_tokens=skips)
        assert_all_paths_give(text, decoder, ids, skips)
        assert_all_paths_give(reference.clean_up(text), decoder, ids, skips, True)
        if names is not None:
            assert decoder.decode_tokens(tokens) == original.decoder.decode(tokens)


@pytest.mark.parametrize("fused", [(), (ours.FuseDecoder(),)])
@pytest.mark.parametrize(("start", "stop"), [(0, 1), (1, 2), (3, 1)])
def test_strip_takes_from_both_ends(fused, start, stop):
    decoder = decoder_of((*fused, ours.StripDecoder("a", start, stop)))
    original = theirs.Sequence([theirs.Fuse()] * len(fused) + [theirs.Strip("a", start, stop)])
    for tokens in itertools.product(["ab", "a" * 15, "a b "], repeat=3):
        assert_all_paths_give(original.decode(tokens), decoder, [IDS[token] for token in tokens])
    assert_all_paths_give("", decoder, [IDS["a"], IDS[""]])  # tokenizers panics here


MIXED = [
    ["灯", "塔", "灯塔", "𠮷", "a灯", "##塔", "##a", "a", "led", "##，", "x" * 20, "🌊"],
    ["，", "。", "（", "(", "-", "+", "<", "“", "”", "!", "?", ",", "a-", "——", "𐄀"],
    ["'", "'", "re", "m", "s", "t", "ve", "d", "ll", "n't", "'s", "##'"],
    ["1", "2.", ".", ".", "４", "𝟗", "##3", "##."],
    ["a@@", "@@", "@", "@@@", "a"],
    ["<unk>", "<s>", "<new>", "new .", "\u2028", "\u3000", "a"],
    ["", "##", " ", "a  b", "@@ a", "a"],
]


@pytest.mark.parametrize(
    ("stage", "join"),
    [(ours.ChineseDecoder(), reference.join_chinese), (ours.FairseqDecoder(), reference.join_fairseq)],
)
def test_the_python_originals_decode_in_runs(stage, join):
    beyond = ["<new>", "new ."]
    tokens = list(dict.fromkeys(token for token in itertools.chain(*MIXED) if token not in beyond))
    ids = {token: id_ for id_, token in enumerate(tokens + beyond)}
    added = tuple(AddedEntry(token, ids[token], special=token[0] == "<") for token in ["<s>", *beyond])
    decoder = decoder_of((stage,), {token: ids[token] for token in tokens}, added, conventions="python")
    ids["<unk>"] = 9999
    options = itertools.cycle(itertools.product([False, True], repeat=3))
    for row, (skips, cleans_up, spaces) in zip(rows(MIXED, 5000), options, strict=False):
        kept = [token for token in row if not skips or token not in ("<s>", "<new>")]
        text = reference.decode(kept, join, beyond, " " * spaces)
        text = reference.clean_up(text) if cleans_up else text
        assert_all_paths_give(text, decoder, [ids[token] for token in row], skips, cleans_up, spaces)
        assert decoder.decode_tokens(row) == join(row)


def test_invalid_bytes_are_replaced_as_python_does_it():
    edges = b"\x00a\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5\xff"
    tokens = [bytes([byte]) for byte in range(256)] + ["灯".encode(), b"\x81\xafa", b"a\xf0\x9f"]
    model = RankedBpe(Lazy.of({token: id_ for id_, token in enumerate(tokens)}))
    decoder = Engine(Recipe(model, decoders=(ours.RawBytesDecoder(),), conventions="tiktoken")).decoder
    for ids in rows([edges, edges[3:9], [256, 257, 258]], 3000):
        data = b"".join(tokens[id_] for id_ in ids)
        text = data.decode(errors="replace")
        assert_all_paths_give(text, decoder, ids)
        assert decoder.decode_bytes(ids) == data
        assert decoder.decode_tokens([base64.b64encode(tokens[id_]).decode() for id_ in ids]) == text


def test_only_byte_level_ids_have_bytes():
    assert decoder_of((ours.ByteLevelDecoder(),)).decode_bytes([IDS["Ġa"], IDS["ç"]]) == b" a\xe7"
    with pytest.raises(UnsupportedError, match="byte-level"):
        decoder_of(None).decode_bytes([0])


def test_a_special_token_is_skipped_by_what_it_shows():
    added = (AddedEntry("<S>", 2, True, normalized=True), AddedEntry("<T>", 3, True, normalized=True))
    added += (AddedEntry("<s>", 1, True),)
    decoder = decoder_of(None, {"a": 0, "<s>": 1}, added, normalizers=(Lowercase(),))
    assert decoder.decode([0, 1, 2, 3]) == "a <s> <s> <t>"
    assert decoder.decode([0, 1, 2, 3], skip_special_tokens=True) == "a <t>"


@pytest.mark.parametrize(
    "names",
    [["byte level"], ["word piece"], ["metaspace"], ["suffix"], ["spaces", "fallback", "fuse", "strip"]],
)
def test_the_chains_of_common_models_have_a_fast_path(names):
    assert shortcut_of([PAIRS[name][0] for name in names]) is not None
