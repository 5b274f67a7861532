"""Ids to text. The model's tokens are a cached table, and added tokens a small one on top of it."""

from __future__ import annotations

from base64 import b64decode
from binascii import a2b_base64
from collections.abc import Collection, Iterable, Iterator
from os.path import commonprefix

from piecework import _native, cache
from piecework.arguments import as_sequence
from piecework.engine.decoder_stages import shortcut_of, stages_of
from piecework.engine.vocab_table import VocabTable
from piecework.errors import InputTypeError, UsageError
from piecework.recipe import Recipe
from piecework.recipe.decoders import ByteLevelDecoder, RawBytesDecoder
from piecework.recipe.models import RankedBpe
from piecework.recipe.normalizers import BytesToUnicode, bytes_to_unicode
from piecework.stored import public

_ANY_UNKNOWN_ID = -1


class Decoder:
    """Decodes the ids of one engine. It is immutable, so threads may share it.

    Ids are any iterable of integers; lists and NumPy rows are read fastest. An id without a token is dropped,
    or if the rules say so gives the unknown token. `added` has the text of each added token.
    `special_ids` are those that `skip_special_tokens` drops, by default the recipe's special tokens.
    `native` is for a caller that cannot spare the time of one more call.
    """

    def __init__(
        self,
        recipe: Recipe,
        vocab_table: VocabTable,
        added: dict[int, str],
        special_ids: Collection[int] | None,
        with_flaws: bool,
    ) -> None:
        decoders = recipe.decoders or ()
        self._vocab_table = vocab_table
        self._reads_base64 = isinstance(recipe.model, RankedBpe) and decoders[:1] == (RawBytesDecoder(),)
        self._added_texts = frozenset(added.values())
        self._respelled = {} if with_flaws else _spelled_in_bytes(recipe, vocab_table, added)

        skipped = set(_special_ids(recipe, vocab_table, added) if special_ids is None else special_ids)
        alone: set[int] = set()
        if (
            recipe.rules.unknown_id_gives_unk
            and (unknown := getattr(recipe.model, "unk_token", None)) is not None
        ):
            added = {**added, _ANY_UNKNOWN_ID: unknown}
        if recipe.rules.spaces_around_added_tokens:
            alone = {id_ for id_, text in added.items() if self._vocab_table.id_of(text) is None}
        overlay = {id_: self._model_token(id_) for id_ in skipped}
        overlay |= {id_: self._respelled.get(text, text) for id_, text in added.items()}

        shortcut = shortcut_of(recipe.decoders)
        tokens = map(self._model_token, range(self._vocab_table.id_limit))
        key = cache.digest(repr(recipe.model), repr(recipe.decoders))
        self.native = _native.Decoder(
            cache.cached("decoder", key, lambda: _native.build_token_table(tokens, shortcut)),
            _native.build_token_table(overlay.values(), shortcut),
            [(id_, id_ in skipped, id_ in alone) for id_ in overlay],
            stages_of(recipe.decoders),
            shortcut,
        )

    def decode(
        self,
        ids: Iterable[int],
        skip_special_tokens: bool = False,
        clean_up: bool = False,
        spaces_between_special_tokens: bool = True,
        plainly: bool = False,
    ) -> str:
        """Return the text of `ids`. `plainly` takes the general path, which the fast one is held equal to."""
        return self.native.decode(ids, skip_special_tokens, clean_up, spaces_between_special_tokens, plainly)

    def decode_rows(self, rows: Iterable[object], *options: bool) -> list[str]:
        """Return the text of each row of ids, with the options of `decode`."""
        return [self.decode(as_sequence(row), *options) for row in rows]

    def decode_bytes(self, ids: Iterable[int]) -> bytes | None:
        """Return the bytes of a byte-level model's ids, UTF-8 or not. None means that an id has no token."""
        return self.native.decode_bytes(ids)

    def decode_tokens(self, tokens: Iterable[str]) -> str:
        """Return the text of token strings, which need not be in the vocabulary."""
        if not isinstance(tokens, Iterable):
            raise InputTypeError(f"Expected a list of tokens, not {type(tokens).__name__}.")
        strings: list[str | bytes] = []
        for place, token in enumerate(tokens):
            if not isinstance(token, str):
                raise InputTypeError(f"Token {place} must be a str, not {type(token).__name__}.")
            is_base64 = self._reads_base64 and token not in self._added_texts
            strings.append(_from_base64(token) if is_base64 else self._respelled.get(token, token))
        return self.native.decode_tokens(strings)

    def stream(
        self,
        prompt_ids: Iterable[int] = (),
        skip_special_tokens: bool = False,
        clean_up: bool = False,
        spaces_between_special_tokens: bool = True,
    ) -> TextStream:
        """Return a stream that goes on after `prompt_ids`."""
        options = skip_special_tokens, clean_up, spaces_between_special_tokens
        return TextStream(_native.DecodeStream(self.native, *options), prompt_ids)

    def _model_token(self, id_: int) -> str | bytes | None:
        token = self._vocab_table.token_of(id_)
        return a2b_base64(token) if token is not None and self._reads_base64 else token


def _spelled_in_bytes(recipe: Recipe, vocab_table: VocabTable, added: dict[int, str]) -> dict[str, str]:
    """Return the added words as a byte-level decoder must get them. It would read "ä" as the byte 0xE4."""
    if (recipe.decoders or ())[:1] != (ByteLevelDecoder(),):  # or else others would see the new spelling
        return {}
    is_spelled = BytesToUnicode() in recipe.normalizers
    words = (added[entry.id] for entry in recipe.added_tokens if not (is_spelled and entry.normalized))
    return {
        word: bytes_to_unicode(word)
        for word in words
        if not word.isascii() and vocab_table.id_of(word) is None
    }


def _special_ids(recipe: Recipe, vocab_table: VocabTable, added: dict[int, str]) -> Iterator[int]:
    specials = [entry for entry in recipe.added_tokens if entry.special]
    if recipe.rules.skips != "by_text":
        yield from (entry.id for entry in specials)
        return
    # tokenizers goes by what an id shows, so a special token that its normaliser changes is not skipped.
    names = {entry.content for entry in specials}
    yield from (id_ for id_, text in added.items() if text in names)
    yield from (id_ for id_ in vocab_table.ids_of(names) if id_ not in added)


def _from_base64(token: str) -> bytes:
    try:
        return b64decode(token, validate=True)
    except ValueError:
        raise UsageError(f"The token {token!r:.80} is neither base64 nor an added token.") from None


@public("piecework.results")
class TextStream:
    """Gives out text as soon as no later id can change it, in constant time an id.

    The results of `push` and `flush` join to what `decode` gives for all the ids. After a prompt they join to
    the part of that text which follows all that it shares with the prompt's own. One thread uses a stream.
    """

    def __init__(self, stream: _native.DecodeStream, prompt_ids: Iterable[int]) -> None:
        prompt = as_sequence(prompt_ids)
        self._stream = stream
        stream.push(prompt)
        self._prompt_end = stream.flush()  # held back so far, and not to be given out later
        stream.push(prompt)
        self._hurry()

    def push(self, token_ids: int | Iterable[int]) -> str:
        """Take an id, or several, and return the new text, which may be empty."""
        text = self._stream.push(token_ids)
        return self._after_prompt(text) if self._prompt_end else text

    def flush(self) -> str:
        """Return the text that was held back. The stream then starts a new text, without a prompt."""
        text = self._after_prompt(self._stream.flush())
        self._prompt_end = ""
        return text

    def _after_prompt(self, text: str) -> str:
        shared = len(commonprefix([text, self._prompt_end]))  # noqa: RUF071 (not paths)
        self._prompt_end = self._prompt_end[shared:] if shared == len(text) else ""
        self._hurry()
        return text[shared:]

    def _hurry(self) -> None:
        """Once the prompt is past, `push` is the native one: a call through Python takes twice as long."""
        if not self._prompt_end:
            vars(self)["push"] = self._stream.push
