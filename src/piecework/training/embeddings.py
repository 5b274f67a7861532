"""Carry a model's embeddings over to an extended or a pruned vocabulary."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec

from piecework.errors import InputTypeError, MissingFileError, UsageError
from piecework.stored import public
from piecework.training.result import Result, read_side_file

T = TypeVar("T")

_Id = Annotated[int, msgspec.Meta(ge=0, lt=1 << 24)]
_ID_SETTINGS = ("_token_id", "_token_ids", "_token_index", "suppress_tokens", "padding_idx")
_SIZE_SETTINGS = ("vocab_size", "num_embeddings", "out_features")


class _Change(NamedTuple):
    spellings: Mapping[int, list[int]]
    id_map: Mapping[int, int] | None


@public("piecework")
def adapt_embeddings(model: T, result: Result | str | os.PathLike[str]) -> T:
    """Fit a model to the result of `extend` or `prune`, or to the folder that it was saved in.

    A new token starts as the mean of the tokens that spell it, and a kept one keeps its row. A PyTorch model
    of transformers is changed in place: its input and output embeddings, their bias, and the token ids in its
    configuration. For a NumPy array or a tensor with one row a token, a new one is returned.
    """
    change = _change_of(result)
    if hasattr(model, "get_input_embeddings"):
        _adapt_model(model, change)
        return model
    if not getattr(model, "shape", None):
        raise InputTypeError(f"Expected a model of transformers or an array, not {type(model).__name__}.")
    adapted: T = _adapt_rows(model, change)
    return adapted


def _change_of(result: Result | str | os.PathLike[str]) -> _Change:
    if isinstance(result, Result):
        spellings, id_map = result.spellings, result.id_map
    elif isinstance(result, str | os.PathLike):
        folder = Path(result)
        if not folder.is_dir():
            raise MissingFileError(f"There is no folder {folder}.")
        spellings = read_side_file(folder, "spellings", dict[_Id, list[_Id]])
        id_map = read_side_file(folder, "id_map", dict[_Id, _Id])
    else:
        raise InputTypeError(f"Expected the result of extend or prune, not {type(result).__name__}.")
    if bool(spellings) == bool(id_map):
        raise UsageError(
            "Embeddings follow either the spellings of `extend` or the id map of `prune`, and this result "
            f"has {'both' if id_map else 'neither'}. A newly trained vocabulary needs new embeddings."
        )
    return _Change(spellings or {}, id_map)


def _adapt_rows(rows: Any, change: _Change) -> Any:
    rows = rows.detach() if hasattr(rows, "detach") else rows
    old_ids = change.id_map or [id for spelling in change.spellings.values() for id in spelling]
    if (greatest := max(old_ids, default=0)) >= len(rows):
        raise UsageError(
            f"The embeddings have {len(rows):,} rows, but the old tokenizer has the id {greatest:,}. "
            "They belong to another tokenizer, were adapted already, or lack the rows of added tokens."
        )
    if change.id_map:
        return rows[sorted(change.id_map, key=change.id_map.__getitem__)]
    adapted = rows[[*range(len(rows)), *[0] * (max(change.spellings) + 1 - len(rows))]]
    adapted[len(rows) :] = mean = rows.mean(0)
    for id, spelling in change.spellings.items():
        adapted[id] = rows[spelling].mean(0) if spelling else mean
    return adapted


def _adapt_model(model: Any, change: _Change) -> None:
    """Tensors get their new rows in place, which keeps ties as they are. transformers' resizing does not."""
    old_size = len(model.get_input_embeddings().weight)
    parts = [part for part in model.modules() if hasattr(part, "get_output_embeddings")]
    layers = [layer for part in parts for layer in _token_layers(part) if len(layer.weight) == old_size]
    heads = [part for part in model.modules() if getattr(part, "decoder", None) in layers]
    tensors = [getattr(owner, name, None) for owner in layers + heads for name in ("weight", "bias")]
    adapted = {tensor: _adapt_rows(tensor, change) for tensor in set(tensors) if tensor is not None}
    for part in parts:
        if hasattr(part, "final_logits_bias"):
            adapted[part.final_logits_bias] = _adapt_rows(part.final_logits_bias[0], change)[None]
    for tensor, rows in adapted.items():
        tensor.data, tensor.grad = rows, None

    configs = [getattr(part, name, None) for part in parts for name in ("config", "generation_config")]
    for holder in {id(holder): holder for holder in parts + layers + configs if holder is not None}.values():
        for name, value in list(vars(holder).items()):
            if name in _SIZE_SETTINGS and value == old_size:
                setattr(holder, name, len(layers[0].weight))
            elif change.id_map and name.endswith(_ID_SETTINGS):
                setattr(holder, name, _renumbered(value, change.id_map))


def _token_layers(model: Any) -> Iterator[Any]:
    for find in (model.get_input_embeddings, model.get_output_embeddings):
        with contextlib.suppress(NotImplementedError):  # as an encoder of speech or images answers
            if hasattr(layer := find(), "weight"):
                yield layer


def _renumbered(value: Any, id_map: Mapping[int, int]) -> Any:
    if isinstance(value, list | tuple):
        return [id_map[id] for id in value if id in id_map]
    return id_map.get(value) if isinstance(value, int) and value >= 0 else value
