"""The `model` of a tokenizer.json: a few options, and the large part that a warm load leaves unparsed."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

from piecework.errors import UnsupportedError
from piecework.files import TextFile
from piecework.formats.tokenizer_json.fields import Node
from piecework.formats.vocab_files import MAX_MODEL_ID, Pairs, check_merges, read_ids
from piecework.recipe.models import Bpe, Model, Unigram, WordLevel, WordPiece, tokens_of
from piecework.recipe.record import Lazy, Record

LARGE = ("vocab", "merges")


class Tokens(Record):
    """A model's tokens. `count` is their number as tokenizers has it."""

    count: int
    id_of: Callable[[str], int | None]
    token_of: Callable[[int], str | None]


def kind_of(node: Node, vocab: memoryview) -> str:
    """Return the model's type. Older files name none, and it follows from the members."""
    if "type" in node.value:
        return str(node.get("type", str))
    if vocab[0] == ord("["):
        return "Unigram"
    if "merges" in node.value:
        return "BPE"
    return "WordPiece" if "max_input_chars_per_word" in node.value else "WordLevel"


def read_model(node: Node, large: Callable[[str], Lazy[Any]]) -> Model:
    """Return the model. `large` gives the content of "vocab" or "merges"."""
    match node.get("type", str):
        case "BPE":
            if node.value.get("dropout"):
                raise node.unsupported("BPE dropout, which gives random ids,")
            return Bpe(
                large("vocab"),
                large("merges"),
                unk_token=node.get("unk_token", str, None),
                continuing_prefix=node.get("continuing_subword_prefix", str, ""),
                end_of_word_suffix=node.get("end_of_word_suffix", str, ""),
                fuse_unk=node.get("fuse_unk", bool, False),
                byte_fallback=node.get("byte_fallback", bool, False),
                ignore_merges=node.get("ignore_merges", bool, False),
            )
        case "WordPiece":
            return WordPiece(
                large("vocab"),
                unk_token=node.get("unk_token", str),
                continuing_prefix=node.get("continuing_subword_prefix", str),
                max_word_length=node.get("max_input_chars_per_word", int),
            )
        case "Unigram":
            return Unigram(
                large("vocab"), node.get("unk_id", int, None), node.get("byte_fallback", bool, False)
            )
        case "WordLevel":
            return WordLevel(large("vocab"), node.get("unk_token", str))
        case other:
            raise node.unsupported(f"the model {other!r:.60}")


def read_large(file: TextFile, kind: str, key: str, part: Any) -> Any:
    """Parse the bytes of "vocab" or "merges"."""
    if key == "merges":
        return _read_merges(file, part)
    if kind == "Unigram":
        return _read_pieces(file, part)
    return read_ids(file, part)


def _read_merges(file: TextFile, part: Any) -> Pairs:
    """Merges are pairs or, in older files, strings with a space."""
    merges = file.json_as(list[tuple[str, str] | str], "model.merges to be a list of pairs", part)
    pairs = []
    for merge in merges:
        if isinstance(merge, str):
            if merge.startswith("#version"):
                continue
            left, space, right = merge.partition(" ")
            if not space or " " in right:
                raise file.error(f"the merge {merge!r:.60} is not two tokens with a space between.")
            merge = left, right
        pairs.append(merge)
    return pairs


def _read_pieces(file: TextFile, part: Any) -> list[tuple[str, float]]:
    from piecework.formats.tokenizer_json.scores import read_score

    expected = "model.vocab to be a list of tokens with their scores"
    pieces = file.json_as(list[tuple[str, Any]], expected, part, float_hook=read_score)
    for token, score in pieces:
        if type(score) not in (int, float) or not -1e308 < score < 1e308:
            raise file.error(f"the score of {token!r:.40} must be a number, not {score!r:.40}.")
    if len(pieces) > MAX_MODEL_ID + 1:
        raise file.error(f"a vocabulary may have at most {MAX_MODEL_ID + 1:,} tokens.")
    return [(token, float(score)) for token, score in pieces]


def checked_tokens(file: TextFile, model: Model) -> Tokens:
    """Parse the large members, and refuse them if they do not fit together."""
    _ = tokens_of(model).value  # kept, for the engine
    if isinstance(model, Bpe):
        check_merges(file, model.vocab.value, model.merges.value, model.continuing_prefix)
    return parsed_tokens(model)


def parsed_tokens(model: Model) -> Tokens:
    """Return the tokens of a model that tokenizer.json can hold."""
    content = tokens_of(model).peek()
    ids = {token: id_ for id_, (token, _) in enumerate(content)} if isinstance(model, Unigram) else content
    by_id = functools.cache(lambda: dict(zip(ids.values(), ids, strict=True)))
    return Tokens(len(content), ids.get, lambda id_: by_id().get(id_))


def write_model(model: Model) -> dict[str, Any]:
    """Return the `model` member, for msgspec to encode."""
    match model:
        case Bpe():
            return {
                "type": "BPE",
                "dropout": None,
                "unk_token": model.unk_token,
                "continuing_subword_prefix": model.continuing_prefix or None,
                "end_of_word_suffix": model.end_of_word_suffix or None,
                "fuse_unk": model.fuse_unk,
                "byte_fallback": model.byte_fallback,
                "ignore_merges": model.ignore_merges,
                "vocab": in_order_of_id(model.vocab.peek()),
                "merges": list(model.merges.peek()),
            }
        case WordPiece():
            return {
                "type": "WordPiece",
                "unk_token": model.unk_token,
                "continuing_subword_prefix": model.continuing_prefix,
                "max_input_chars_per_word": model.max_word_length,
                "vocab": in_order_of_id(model.vocab.peek()),
            }
        case Unigram():
            vocab = _write_pieces(model)
            return {
                "type": "Unigram",
                "unk_id": model.unk_id,
                "vocab": vocab,
                "byte_fallback": model.byte_fallback,
            }
        case WordLevel():
            return {
                "type": "WordLevel",
                "vocab": in_order_of_id(model.vocab.peek()),
                "unk_token": model.unk_token,
            }
    raise UnsupportedError(f"tokenizer.json has no model for {type(model).__name__}.")


def _write_pieces(model: Unigram) -> list[tuple[str, Any]]:
    from msgspec import Raw

    from piecework.formats.tokenizer_json.scores import write_score

    pieces = model.pieces.peek()
    if not all(math.isfinite(score) for _, score in pieces):
        raise UnsupportedError("tokenizer.json cannot hold a score that is not finite.")
    return [(token, Raw(write_score(float(score)))) for token, score in pieces]


def in_order_of_id(vocab: Mapping[str, int]) -> dict[str, int]:
    """Return `vocab` in one order, whichever it came in."""
    return {token: id_ for id_, token in sorted(zip(vocab.values(), vocab, strict=True))}
