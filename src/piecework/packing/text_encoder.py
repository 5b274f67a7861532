"""An encoder from which no text can draw a special token."""

from functools import lru_cache

from piecework import _native
from piecework.cache import digest
from piecework.engine import Engine
from piecework.recipe import Recipe
from piecework.recipe.models import Unigram
from piecework.recipe.record import Lazy


@lru_cache(maxsize=1)  # a Ray worker keeps its word caches from one task to the next
def text_encoder(recipe: Recipe) -> _native.Encoder:
    """Return the encoder of `split_special_tokens=True`, with one gap closed.

    A Unigram vocabulary lists its special tokens among its pieces, with the score 0, so the model itself
    would find "</s>" in a web page and end the document there. SentencePiece never matches those, nor do we.
    """
    model = recipe.model
    if isinstance(model, Unigram):
        special = {entry.content for entry in recipe.added_tokens if entry.special}

        def respell() -> list[tuple[str, float]]:
            # In these models a surrogate in the text counts as U+FFFD, so no text holds the new spelling.
            return [
                ("\ud800" + piece if score == 0 and piece in special else piece, score)
                for piece, score in model.pieces.peek()
            ]

        pieces = Lazy(digest("without", model.pieces.digest, *sorted(special)), respell)
        recipe = recipe.replace(model=model.replace(pieces=pieces))
    return Engine(recipe).encoder(split_special_tokens=True)
