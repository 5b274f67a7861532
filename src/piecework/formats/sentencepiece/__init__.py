"""SentencePiece's model file, as sentencepiece 0.2.3 reads it.

Nearly all of the file is its pieces. The rest, its outline, is cached: a warm load only hashes the file.
"""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar

from piecework.cache import cached, digest
from piecework.errors import LimitError, UnsupportedError
from piecework.files import CUT_SHORT, TextFile, refuse_lfs_pointer
from piecework.formats.sentencepiece.protobuf import Value, WireError, read_fields, write_fields
from piecework.formats.signatures import SENTENCEPIECE_START
from piecework.formats.vocab_files import MAX_MODEL_ID
from piecework.recipe import AddedEntry, Recipe
from piecework.recipe.decoders import SentencePieceDecoder
from piecework.recipe.models import BYTE, CONTROL, NORMAL, UNKNOWN, UNUSED, Piece, SentencePiece
from piecework.recipe.record import Lazy

V = TypeVar("V", int, float, bytes)
Message = dict[int, Value]

MAX_SIZE = 64 << 20
BYTE_PIECES = frozenset(f"<0x{byte:02X}>" for byte in range(256))

# The numbers of the fields, in sentencepiece_model.proto.
_PIECE, _TRAINER, _NORMALIZER, _DENORMALIZER = 1, 2, 3, 5
_TEXT, _SCORE, _KIND = 1, 2, 3
_ALGORITHM, _VOCAB_SIZE, _SUFFIX, _BYTE_FALLBACK = 3, 4, 24, 35
_CHARSMAP, _DUMMY_PREFIX, _REMOVE_EXTRA, _ESCAPE = 2, 3, 4, 5
_ROLES = {"unk_token": (40, 45, "<unk>"), "bos_token": (41, 46, "<s>")}
_ROLES |= {"eos_token": (42, 47, "</s>"), "pad_token": (43, 48, "<pad>")}
"""The fields of each role's id and piece, and the usual piece."""
_ALGORITHMS = {1: "unigram", 2: "bpe", 3: "word", 4: "char"}
_MOST_FIELDS_OF_A_PIECE = 8


class ModelFile:
    """A model file: its `recipe`, which adds nothing to a text, and its special tokens by role.

    Control pieces are the recipe's special tokens.
    """

    def __init__(self, file: TextFile) -> None:
        if len(file.data) > MAX_SIZE:
            raise LimitError(f"{file.name} is larger than {MAX_SIZE >> 20} MiB, the limit for SentencePiece.")
        self._file = file
        self._fresh: list[list[Piece]] = []
        key = digest("sentencepiece", file.data)
        outline = json.loads(bytes(cached("outline", key, self._make_outline)))
        fresh, options = self._fresh, outline["model"]
        pieces = Lazy(key, lambda: fresh.pop() if fresh else _parse(file)[0])
        charsmap, denormalizer = (file.data[start:end] for start, end in outline["charsmaps"])
        model = SentencePiece(pieces, charsmap=charsmap, **options)
        self.recipe = Recipe(
            model,
            added_tokens=tuple(
                AddedEntry(text, id_, special=True) for text, id_ in outline["special"].items()
            ),
            decoders=(decoder_of(model).replace(charsmap=denormalizer),),
            conventions="sentencepiece",
        )
        self.roles: dict[str, str] = outline["roles"]

    def _make_outline(self) -> bytes:
        file = self._file
        pieces, specs = _parse(file)
        self._fresh.append(pieces)
        try:
            outline = _outline(file, pieces, specs)
        except WireError as error:
            raise _damaged(file, error) from None
        check_pieces(file, pieces, outline["model"]["algorithm"], outline["model"]["byte_fallback"])
        return json.dumps(outline).encode()


def decoder_of(model: SentencePiece) -> SentencePieceDecoder:
    """Return the decoder that goes with a model. sentencepiece leaves a dummy suffix, and so does this."""
    drops: Literal["never", "first", "until_text"] = "never" if model.dummy_space == "none" else "first"
    return SentencePieceDecoder(
        "until_text" if model.remove_extra_whitespaces else drops, model.byte_fallback
    )


def check_pieces(file: TextFile, pieces: Sequence[Piece], algorithm: str, byte_fallback: bool) -> None:
    """Refuse pieces that sentencepiece would."""
    seen = set()
    for id_, (text, score, kind) in enumerate(pieces):
        # Only BPE keeps the pieces that text can match in one table with the others.
        key = text, algorithm != "bpe" and kind in (UNKNOWN, CONTROL, BYTE)
        if not text or key in seen:
            raise file.error(f"piece {id_}, {text!r:.40}, is {'listed twice' if text else 'empty'}.")
        if not math.isfinite(score):
            raise file.error(f"the score of piece {id_}, {text!r:.40}, is {score}.")
        seen.add(key)
    unknowns = sum(kind == UNKNOWN for *_, kind in pieces)
    if unknowns > 1 or not (unknowns or byte_fallback):
        raise file.error(f"there must be one unknown piece, but there are {unknowns}.")
    if {text for text, _, kind in pieces if kind == BYTE} != (BYTE_PIECES if byte_fallback else set()):
        raise file.error("there must be a piece for each byte with byte_fallback, and for none without it.")


def write_model(model: SentencePiece, decoders: object, roles: Mapping[str, str | None]) -> bytes:
    """Return a model file. It has what encoding and decoding need, and none of the trainer's options."""
    pieces = model.pieces.peek()
    special = {text: id_ for id_, (text, _, kind) in enumerate(pieces) if kind in (UNKNOWN, CONTROL)}
    trainer: Message = {
        _ALGORITHM: next(number for number, name in _ALGORITHMS.items() if name == model.algorithm),
        _VOCAB_SIZE: len(pieces),
        _SUFFIX: model.dummy_space == "suffix",
        _BYTE_FALLBACK: model.byte_fallback,
    }
    for role, (id_field, piece_field, usual) in _ROLES.items():
        text = roles.get(role) or usual
        if role == "unk_token":
            text = next((text for text, _, kind in pieces if kind == UNKNOWN), text)
        trainer |= {id_field: special.get(text, -1), piece_field: text.encode()}
    normalizer: Message = {
        _CHARSMAP: model.charsmap,
        _DUMMY_PREFIX: model.dummy_space != "none",
        _REMOVE_EXTRA: model.remove_extra_whitespaces,
        _ESCAPE: model.escape_whitespaces,
    }
    messages: list[tuple[int, Message]]
    messages = [(_PIECE, {_TEXT: text.encode(), _SCORE: score, _KIND: kind}) for text, score, kind in pieces]
    messages += [(_TRAINER, trainer), (_NORMALIZER, normalizer)]
    match decoders:
        case (SentencePieceDecoder(charsmap=charsmap),) if charsmap:
            messages.append(
                (_DENORMALIZER, {_CHARSMAP: charsmap, _DUMMY_PREFIX: 0, _REMOVE_EXTRA: 0, _ESCAPE: 0})
            )
    return write_fields((number, write_fields(sorted(fields.items()))) for number, fields in messages)


def _parse(file: TextFile) -> tuple[list[Piece], dict[int, Message]]:
    """Return the pieces, and the other messages by number."""
    refuse_lfs_pointer(file.name, file.data)
    if not file.data:
        raise file.error("the file is empty.")
    pieces: list[Piece] = []
    specs: dict[int, Message] = {}
    spare_fields = MAX_MODEL_ID
    try:
        for number, message in read_fields(file.data, MAX_MODEL_ID + 1):
            if number == _PIECE and isinstance(message, bytes):
                pieces.append(_piece(dict(read_fields(message, _MOST_FIELDS_OF_A_PIECE))))
            elif number in (_TRAINER, _NORMALIZER, _DENORMALIZER) and isinstance(message, bytes):
                fields = list(read_fields(message, spare_fields))
                spare_fields -= len(fields)
                specs.setdefault(number, {}).update(fields)
    except WireError as error:
        raise _damaged(file, error) from None
    except UnicodeDecodeError:
        raise file.error(f"piece {len(pieces)} is not UTF-8, so the file is damaged.") from None
    if not specs.keys() >= {_TRAINER, _NORMALIZER}:
        raise _damaged(file, WireError("the settings that follow the pieces are missing", is_cut=True))
    if specs[_TRAINER].get(_BYTE_FALLBACK):  # Some converters add a NUL beside <0x00>.
        pieces = [(text, score, UNUSED if text == "\0" else kind) for text, score, kind in pieces]
    return pieces, specs


def _piece(fields: Message) -> Piece:
    kind = _get(fields, _KIND, NORMAL)
    if not NORMAL <= kind <= BYTE:
        raise WireError(f"a piece has the type {kind}")
    return _get(fields, _TEXT, b"").decode(), _get(fields, _SCORE, 0.0), kind


def _get(message: Message, number: int, default: V) -> V:
    value = message.get(number, default)
    if not isinstance(value, type(default)):
        raise WireError(f"field {number} has the wrong type")
    return value


def _damaged(file: TextFile, error: WireError) -> Exception:
    if not re.match(SENTENCEPIECE_START, file.data[:4].decode("latin-1")):
        return file.error("this is no SentencePiece model.")
    return file.error(
        f"this SentencePiece model is damaged: {error}.{f' {CUT_SHORT}' if error.is_cut else ''}"
    )


def _outline(file: TextFile, pieces: list[Piece], specs: dict[int, Message]) -> dict[str, Any]:
    trainer, normalizer, denormalizer = specs[_TRAINER], specs[_NORMALIZER], specs.get(_DENORMALIZER, {})
    algorithm = _ALGORITHMS.get(number := _get(trainer, _ALGORITHM, 1))
    if algorithm in (None, "word"):
        raise UnsupportedError(f"{file.name}: the model type {algorithm or number} is not supported.")
    charsmaps = [_get(spec, _CHARSMAP, b"") for spec in (normalizer, denormalizer)]
    if charsmaps[1] and any(_get(denormalizer, flag, 1) for flag in (_DUMMY_PREFIX, _REMOVE_EXTRA, _ESCAPE)):
        raise UnsupportedError(f"{file.name}: a denormaliser with rules for whitespace is not supported.")
    side = "suffix" if _get(trainer, _SUFFIX, 0) else "prefix"
    special = {text: id_ for id_, (text, _, kind) in enumerate(pieces) if kind in (UNKNOWN, CONTROL)}
    roles = {
        role: _get(trainer, field, b"").decode(errors="replace") or usual
        for role, (_, field, usual) in _ROLES.items()
    }
    unk_id = next((id_ for id_, (*_, kind) in enumerate(pieces) if kind == UNKNOWN), None)
    if unk_id is not None:
        roles["unk_token"] = pieces[unk_id][0]
    return {
        "model": {
            "algorithm": algorithm,
            "unk_id": unk_id,
            "byte_fallback": bool(_get(trainer, _BYTE_FALLBACK, 0)),
            "dummy_space": side if _get(normalizer, _DUMMY_PREFIX, 1) else "none",
            "remove_extra_whitespaces": bool(_get(normalizer, _REMOVE_EXTRA, 1)),
            "escape_whitespaces": bool(_get(normalizer, _ESCAPE, 1)),
        },
        "charsmaps": [(start := file.data.rfind(part), start + len(part)) for part in charsmaps],
        "special": special,
        "roles": {role: text for role, text in roles.items() if text in special},
    }
