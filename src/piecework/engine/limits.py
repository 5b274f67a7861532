"""The limits on a recipe's stages, which keep a small file from asking for much memory or time."""

import math

from piecework.errors import LimitError
from piecework.recipe import Recipe
from piecework.recipe.decoders import CtcDecoder, Decoder, ReplaceDecoder, SuffixDecoder
from piecework.recipe.pre_tokenizers import ByteLevel, Metaspace

LONGEST_ADDED_TOKEN = 1024
_MOST_STAGES = 64
_MOST_GROWING = 4
_LONGEST_DECODER_PATTERN = 1024
_MOST_DECODER_GROWTH = 4096


def check_limits(recipe: Recipe) -> None:
    """Refuse a recipe that is past a limit."""
    if len(recipe.normalizers) + len(recipe.pre_tokenizers) > _MOST_STAGES:
        raise LimitError(f"A tokenizer may have at most {_MOST_STAGES} normalisers and pre-tokenizers.")
    # Native code bounds the growth of a text, but does not see that of a word which comes from its cache.
    if sum(isinstance(part, ByteLevel | Metaspace) for part in recipe.pre_tokenizers) > _MOST_GROWING:
        raise LimitError(
            f"A tokenizer may have at most {_MOST_GROWING} ByteLevel and Metaspace pre-tokenizers."
        )
    if math.prod(map(_growth_of, recipe.decoders or ())) > _MOST_DECODER_GROWTH:
        raise LimitError(f"The decoders could make a text over {_MOST_DECODER_GROWTH:,} times as long.")
    template = recipe.template
    for part in (*template.single, *template.pair):
        if max(part.type_id, getattr(part, "id", 0)) >= 1 << 31:
            raise LimitError(f"The ids of a template must be below 2**31, unlike those of {part!r:.80}.")
    id_bits = 22 if template.trims else 31  # Trimming takes a table with a row for each id.
    for entry in recipe.added_tokens:
        if len(entry.content) > LONGEST_ADDED_TOKEN or not 0 <= entry.id < 1 << id_bits:
            raise LimitError(
                f"The added token {entry.content[:40]!r} (id {entry.id}) is past the limits: "
                f"{LONGEST_ADDED_TOKEN} characters, and an id from 0 to 2**{id_bits} - 1."
            )


def _growth_of(decoder: Decoder) -> float:
    """Return how many characters it can make of one. An empty pattern matches between all, as a regex may."""
    match decoder:
        case ReplaceDecoder(str(pattern), content) if pattern:
            if len(pattern) > _LONGEST_DECODER_PATTERN:
                raise LimitError(
                    f"A decoder may replace at most {_LONGEST_DECODER_PATTERN:,} characters at once."
                )
            return max(1, len(content) / len(pattern))
        case ReplaceDecoder(_, content):
            return 1 + len(content)
        case SuffixDecoder("") | CtcDecoder(_, ""):
            return 2
    return 1
