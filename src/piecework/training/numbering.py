"""Give ids to a changed vocabulary, and to the added tokens and template markers that go with it."""

from collections.abc import Iterable, Sequence
from itertools import count

from piecework.recipe import Recipe
from piecework.recipe.template import Marker, with_markers
from piecework.tokenizer.state import state_of
from piecework.training.job import TrainingJob
from piecework.training.trainable_model import Pair, TrainableModel


def named_tokens(recipe: Recipe) -> dict[str, int]:
    """Return the tokens that a recipe names outside its model, in the order of their ids."""
    parts = (*recipe.template.single, *recipe.template.pair)
    ids = {part.token: part.id for part in parts if isinstance(part, Marker)}
    ids.update((entry.content, entry.id) for entry in recipe.added_tokens)
    return dict(sorted(ids.items(), key=lambda entry: entry[1]))


def fixed_symbols(recipe: Recipe, trainable: TrainableModel) -> list[str]:
    """Return the symbols that any vocabulary for this recipe has, the named tokens first."""
    named = [trainable.symbol(token) for token in named_tokens(recipe) if trainable.lists(token)]
    unknown = [] if trainable.unknown is None else [trainable.unknown]
    return list(dict.fromkeys([*named, *unknown, *trainable.fallback_bytes, *trainable.byte_forms()]))


def outside_tokens(recipe: Recipe, trainable: TrainableModel) -> list[str]:
    """Return the named tokens that are not among the model's."""
    return [token for token in named_tokens(recipe) if not trainable.lists(token)]


def renumbered(job: TrainingJob, symbols: Iterable[str], merges: Sequence[Pair]) -> Recipe:
    """Return the job's recipe on `symbols`, numbered from 0. The tokens outside its model follow them."""
    recipe, trainable = job.recipe, job.trainable
    ids = {symbol: id for id, symbol in enumerate(symbols)}
    outside = _outside_ids(job, len(ids))

    def id_of(token: str) -> int:
        return outside[token] if token in outside else ids[trainable.symbol(token)]

    return recipe.replace(
        model=trainable.model(ids, merges),
        added_tokens=tuple(entry.replace(id=id_of(entry.content)) for entry in recipe.added_tokens),
        template=with_markers(recipe.template, lambda marker: marker.replace(id=id_of(marker.token))),
    )


def _outside_ids(job: TrainingJob, first_id: int) -> dict[str, int]:
    """Reserved ids move with the tokens before them, and the tokens that were beyond them stay beyond."""
    old_ids, reserved = named_tokens(job.recipe), state_of(job.tokenizer).reserved_ids
    tokens = outside_tokens(job.recipe, job.trainable)
    beyond = [token for token in tokens if old_ids[token] >= reserved.stop]
    reserved_stop = first_id + sum(old_ids[token] < reserved.start for token in tokens) + len(reserved)
    return dict(zip(tokens, count(first_id))) | dict(zip(beyond, count(reserved_stop)))
