"""The prompts of the YuE2 model and its answers, in its protocol `yue2-native-v1`.

The public functions are `YuE2Tokenizer`'s methods.
Markers are inserted as ids and never parsed, so nothing in a style or in lyrics can become one.
"""

import operator
from collections.abc import Iterable
from typing import NamedTuple

from piecework.errors import InputTypeError, UsageError
from piecework.stored import public
from piecework.tokenizer.state import state_of
from piecework.tokenizer.tokenizer import Tokenizer

TEXT_IDS = range(151643)
START = 151643
SCORE_START, SCORE_END = 151847, 151848
MUSIC_START, MUSIC_END = 151851, 151852
CODEC_IDS = range(151853, 151853 + 32768)
CONTEXT_LENGTH = 24576

_THEN_MUSIC = "music with codec tokens from the given conditions."
_INSTRUCTIONS = {
    "full": f"Generate a chord-annotated ABC transcription, then generate {_THEN_MUSIC}",
    "melody": f"Generate a melody-only ABC transcription without chord symbols, then generate {_THEN_MUSIC}",
    "off": f"Generate {_THEN_MUSIC}",
}


@public("piecework.results")
class Score(NamedTuple):
    """A score that the model wrote. Give `ids` to `music_prompt`, since `text` may encode to others."""

    ids: list[int]
    text: str
    truncated: bool


@public("piecework.results")
class Music(NamedTuple):
    """The codec's codes, from 0 to 32,767. Output is `truncated` if it stops without its end marker."""

    codes: list[int]
    truncated: bool


def score_prompt(
    self: Tokenizer, style: str, lyrics: str, mode: str = "full", *, max_new_tokens: int = 4096
) -> list[int]:
    """Return the prompt that asks for a score. `mode` is "full" (with chords) or "melody"."""
    if mode == "off":
        raise UsageError('Mode "off" writes no score. Use music_prompt.')
    return _fitting([*_head(self, style, lyrics, mode), SCORE_START], max_new_tokens)


def music_prompt(
    self: Tokenizer,
    style: str,
    lyrics: str,
    mode: str = "full",
    score: str | Iterable[int] | None = None,
    *,
    max_new_tokens: int = 9000,
) -> list[int]:
    """Return the prompt that asks for music.

    `score` is ABC text, or the ids that the model wrote. Mode "off" takes none, and the others need one.
    """
    head = _head(self, style, lyrics, mode)
    return _fitting(
        [*head, SCORE_START, *_score_ids(self, mode, score), SCORE_END, MUSIC_START], max_new_tokens
    )


def negative_prompt(
    self: Tokenizer,
    mode: str = "full",
    score: str | Iterable[int] | None = None,
    *,
    max_new_tokens: int = 9000,
) -> list[int]:
    """Return `music_prompt` without style and lyrics, for classifier-free guidance."""
    bare = [START, *_encode(self, _instruction(mode))]
    ids = _score_ids(self, mode, score)
    marked = [] if mode == "off" else [SCORE_START, *ids, SCORE_END]
    return _fitting([*bare, *marked, MUSIC_START], max_new_tokens)


def parse_score(self: Tokenizer, ids: Iterable[int]) -> Score:
    """Read the ids that the model wrote after a `score_prompt`: `.ids`, `.text` and `.truncated`."""
    score, truncated = _up_to(SCORE_END, ids)
    return Score(_as_text(self, score, "a score"), self.decode(score), truncated)


def parse_music(self: Tokenizer, ids: Iterable[int]) -> Music:
    """Read the ids that the model wrote after a `music_prompt`: `.codes` and `.truncated`."""
    music, truncated = _up_to(MUSIC_END, ids)
    return Music([id_ - CODEC_IDS.start for id_ in _within([CODEC_IDS], music, "music")], truncated)


def _instruction(mode: str) -> str:
    if not isinstance(mode, str) or mode not in _INSTRUCTIONS:
        raise UsageError(f'mode must be "full", "melody" or "off", not {mode!r:.40}.')
    return _INSTRUCTIONS[mode]


def _head(tokenizer: Tokenizer, style: str, lyrics: str, mode: str) -> list[int]:
    """One string: encoded in parts, it would have other ids."""
    if not isinstance(style, str) or not isinstance(lyrics, str):
        raise InputTypeError("style and lyrics must be strings.")
    return [START, *_encode(tokenizer, f"{_instruction(mode)}\n[Tags]\n{style}\n[Lyrics]\n{lyrics}\n")]


def _encode(tokenizer: Tokenizer, text: str) -> list[int]:
    if state_of(tokenizer).reserved_ids.start != MUSIC_START:
        raise UsageError(f"YuE2's prompts need its own vocabulary of {len(TEXT_IDS):,} tokens.")
    ids = tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
    return _as_text(tokenizer, ids, "a prompt's text")


def _score_ids(tokenizer: Tokenizer, mode: str, score: str | Iterable[int] | None) -> list[int]:
    if (mode == "off") != (score is None):
        raise UsageError('Mode "off" takes no score.' if mode == "off" else f'Mode "{mode}" needs a score.')
    if isinstance(score, str) and not score.strip():
        raise UsageError("The score is blank.")
    if score is None:
        return []
    return (
        _encode(tokenizer, score)
        if isinstance(score, str)
        else _as_text(tokenizer, _as_ids(score), "a score")
    )


def _fitting(prompt: list[int], new_tokens: int) -> list[int]:
    if len(prompt) + new_tokens > CONTEXT_LENGTH:
        raise UsageError(
            f"The prompt's {len(prompt):,} tokens and {new_tokens:,} new ones exceed the model's "
            f"{CONTEXT_LENGTH:,}. Shorten the lyrics or the score, or lower max_new_tokens."
        )
    return prompt


def _as_ids(values: Iterable[int]) -> list[int]:
    try:
        return list(map(operator.index, values.tolist() if hasattr(values, "tolist") else values))
    except TypeError:
        raise InputTypeError("Expected one row of integer ids.") from None


def _up_to(end: int, output: Iterable[int]) -> tuple[list[int], bool]:
    ids = _as_ids(output)
    return (ids[: ids.index(end)], False) if end in ids else (ids, True)


def _as_text(tokenizer: Tokenizer, ids: list[int], place: str) -> list[int]:
    """Added tokens, and those of `extend`, follow the codec's."""
    return _within([TEXT_IDS, range(CODEC_IDS.stop, len(tokenizer))], ids, place)


def _within(allowed: list[range], ids: list[int], place: str) -> list[int]:
    for at, id_ in enumerate(ids):
        if not any(id_ in span for span in allowed):
            raise UsageError(f"The id {id_} (at {at}) cannot occur in {place}.")
    return ids
