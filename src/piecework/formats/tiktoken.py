""".tiktoken files: a line holds a token's bytes in base64, and its rank.

The split pattern and the special tokens are not in the file, so they come from its name or from the caller.
"""

from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping

from piecework import _native
from piecework.files import CUT_SHORT, TextFile
from piecework.formats.vocab_files import MAX_MODEL_ID
from piecework.recipe import AddedEntry, Recipe, patterns
from piecework.recipe.decoders import RawBytesDecoder
from piecework.recipe.models import RankedBpe
from piecework.recipe.normalizers import JoinSurrogates
from piecework.recipe.pre_tokenizers import Split
from piecework.recipe.record import Lazy, Record


class KnownEncoding(Record):
    """One of OpenAI's encodings. `size` is the number of lines in its file."""

    size: int
    pattern: str
    special_tokens: Mapping[str, int]


END_OF_TEXT = "<|endoftext|>"
_END_OF_PROMPT = "<|endofprompt|>"


def _fill_in_middle(first: int) -> dict[str, int]:
    return {f"<|fim_{part}|>": id_ for id_, part in enumerate(("prefix", "middle", "suffix"), first)}


ENCODINGS = {
    "r50k_base": KnownEncoding(50256, patterns.R50K, {END_OF_TEXT: 50256}),
    "p50k_base": KnownEncoding(50280, patterns.R50K, {END_OF_TEXT: 50256}),
    "p50k_edit": KnownEncoding(50280, patterns.R50K, {END_OF_TEXT: 50256, **_fill_in_middle(50281)}),
    "cl100k_base": KnownEncoding(
        100256, patterns.CL100K, {END_OF_TEXT: 100257, **_fill_in_middle(100258), _END_OF_PROMPT: 100276}
    ),
    "o200k_base": KnownEncoding(199998, patterns.O200K, {END_OF_TEXT: 199999, _END_OF_PROMPT: 200018}),
}
_COVER_ALL_TEXT = (
    patterns.GPT2,
    patterns.R50K,
    patterns.QWEN,
    patterns.LLAMA3,
    patterns.CL100K,
    patterns.O200K,
)
"""Fingerprints depend on this list, so it never grows. The engine finds out the same of any pattern."""


def read_model(file: TextFile) -> RankedBpe:
    """Return the model of a .tiktoken file."""
    return RankedBpe(Lazy.read(file, "ranks", _read_ranks))


def recipe_of(model: RankedBpe, pattern: str, added_tokens: tuple[AddedEntry, ...]) -> Recipe:
    """Return the recipe that does what tiktoken does. It drops text that the pattern does not match."""
    regex = patterns.Regex(pattern, "tiktoken")
    split = Split(regex) if pattern in _COVER_ALL_TEXT else Split(regex, "removed", invert=True)
    return Recipe(
        model,
        normalizers=(JoinSurrogates(),),
        pre_tokenizers=(split,),
        added_tokens=added_tokens,
        decoders=(RawBytesDecoder(),),
        conventions="tiktoken",
    )


def write_ranks(ranks: Mapping[bytes, int]) -> bytes:
    """Return a .tiktoken file."""
    by_rank = sorted(ranks, key=ranks.__getitem__)
    return b"".join(b"%s %d\n" % (b2a_base64(token, newline=False), ranks[token]) for token in by_rank)


def _read_ranks(file: TextFile) -> dict[bytes, int]:
    ranks = _native.read_tidy_ranks(file.data) or _read_by_line(file)
    if missing := [byte for byte in range(256) if bytes([byte]) not in ranks]:
        raise file.error(f"no token is the single byte {missing[0]:#04x}, so some text has no ids.")
    return ranks


def _read_by_line(file: TextFile) -> dict[bytes, int]:
    lines = file.lines()
    ranks = {}
    for number, line in enumerate(lines, 1):
        if not (fields := line.split()):
            continue
        try:
            token, rank = fields
            raw, value = a2b_base64(token), int(rank)
            if len(token) != (len(raw) + 2) // 3 * 4:  # it skips what is not base64
                raise ValueError
            ranks[raw] = value
        except ValueError:
            advice = f" {CUT_SHORT}" if number == len(lines) else ""
            raise file.error(
                f"expected a base64 token and a rank, found {line!r:.60}.{advice}", number
            ) from None
        if not 0 <= value <= MAX_MODEL_ID:
            raise file.error(f"a rank must be from 0 to {MAX_MODEL_ID:,}, not {rank:.20}.", number)
    if len(set(ranks.values())) < len(ranks):
        raise _repeated_rank(file, lines)
    return ranks


def _repeated_rank(file: TextFile, lines: list[str]) -> Exception:
    first_use: dict[int, str] = {}
    for number, fields in enumerate(map(str.split, lines), 1):
        if fields and first_use.setdefault(int(fields[1]), fields[0]) != fields[0]:
            advice = f" {CUT_SHORT}" if number == len(lines) else ""
            return file.error(f"another token already has the rank {fields[1]}.{advice}", number)
    raise AssertionError("no rank is repeated")
