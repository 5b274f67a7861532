""".tiktoken files: a line holds a token's bytes in base64, and its rank.

The split pattern and the special tokens are not in the file: they come from `encodings` or from the caller.
"""

from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping

from piecework import _native
from piecework.files import CUT_SHORT, TextFile
from piecework.formats.vocab_files import MAX_MODEL_ID, read_merges, read_vocab_json
from piecework.recipe import AddedEntry, Recipe, patterns
from piecework.recipe.decoders import RawBytesDecoder
from piecework.recipe.models import TOKENS, RankedBpe
from piecework.recipe.normalizers import JoinSurrogates, bytes_to_unicode
from piecework.recipe.pre_tokenizers import Split
from piecework.recipe.record import Lazy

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
    return RankedBpe(
        Lazy.read(
            file, "ranks", _read_whole_ranks, lambda file: whole_tables(_native.read_tidy_ranks(file.data))
        )
    )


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


def read_ranks(file: TextFile) -> dict[bytes, int]:
    """Return the rank of each token in a .tiktoken file."""
    table = _native.read_tidy_ranks(file.data)
    return _native.StringTable(table).as_dict() if table else _read_by_line(file)


def ranks_of_merges(
    merges_file: TextFile, vocab_file: TextFile, bytes_in_any_order: bool = False
) -> dict[bytes, int]:
    """Return the ranks in GPT-2's kind of files, whose ids must be the bytes and then the merges in order."""
    spelled = bytes_to_unicode(bytes(range(256)))
    letters = sorted(spelled)
    merges = read_merges(merges_file)
    expected = {token: id_ for id_, token in enumerate((*letters, *map("".join, merges)))}
    ids = dict(read_vocab_json(vocab_file))
    for special in ("<|endoftext|>", "<|startoftext|>"):
        ids.pop(special, None)
    if bytes_in_any_order:
        expected |= {letter: ids[letter] for letter in letters if letter in ids}
    if ids != expected or not set(letters).issuperset("".join(ids)):
        raise vocab_file.error(
            f"its tokens are not the bytes, and then the merges of {merges_file.name} in order."
        )
    to_bytes = {ord(letter): byte for byte, letter in enumerate(spelled)}
    return {token.translate(to_bytes).encode("latin-1"): id_ for token, id_ in expected.items()}


def require_bytes(file: TextFile, ranks: Mapping[bytes, int]) -> None:
    """Refuse ranks under which some text has no ids."""
    if missing := [byte for byte in range(256) if bytes([byte]) not in ranks]:
        raise file.error(f"no token is the single byte {missing[0]:#04x}, so some text has no ids.")


def whole_tables(table: bytes | None) -> dict[str, bytes]:
    """Return the `Lazy.tables` of ranks that a quick reader has taken, if `require_bytes` would pass them."""
    return {TOKENS: table} if table and _native.ByteBpe.has_all_bytes(_native.StringTable(table)) else {}


def _read_whole_ranks(file: TextFile) -> dict[bytes, int]:
    ranks = read_ranks(file)
    require_bytes(file, ranks)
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
