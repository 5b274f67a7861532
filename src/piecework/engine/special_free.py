"""A model that cannot spell the special tokens, for text that is not trusted.

Not cutting them out is not enough. A Unigram vocabulary lists "</s>" among its pieces with the best score, so
the model itself would find it in a web page. Merges or a whole-word look-up can do the same.
"""

import functools

from piecework.cache import digest
from piecework.recipe.models import (
    CONTROL,
    UNKNOWN,
    Bpe,
    FairseqBpe,
    Model,
    SentencePiece,
    Unigram,
    WordLevel,
    WordPiece,
)
from piecework.recipe.record import Lazy


@functools.lru_cache(maxsize=16)
def without_tokens(model: Model, tokens: frozenset[str]) -> Model:
    """Return a model that never finds `tokens` in a text. All others keep their ids."""
    key = digest("without", repr(model), *sorted(tokens))
    match model:
        case Unigram(pieces):
            # In these models a surrogate in the text counts as U+FFFD, so no text holds the new spelling.
            return model.replace(
                pieces=Lazy(
                    key,
                    lambda: [("\ud800" * (text in tokens) + text, score) for text, score in pieces.peek()],
                )
            )
        case SentencePiece(listed):  # It finds user-defined pieces, such as Gemma's <start_of_turn>.
            return model.replace(
                pieces=Lazy(
                    key,
                    lambda: [
                        (text, score, CONTROL if text in tokens and kind != UNKNOWN else kind)
                        for text, score, kind in listed.peek()
                    ],
                )
            )
        case Bpe() | FairseqBpe() | WordLevel() | WordPiece():
            hidden, vocab = tokens - {model.unk_token}, model.vocab
            model = model.replace(
                vocab=Lazy(key, lambda: {t: id_ for t, id_ in vocab.peek().items() if t not in hidden})
            )
            return _without_merges(model, hidden) if isinstance(model, Bpe) else model
    return model


def _without_merges(model: Bpe, hidden: frozenset[str]) -> Bpe:
    merges, skipped = model.merges, len(model.continuing_prefix)

    def kept() -> list[tuple[str, str]]:
        return [(a, b) for a, b in merges.peek() if hidden.isdisjoint((a, b, a + b[skipped:]))]

    return model.replace(merges=Lazy(digest("merges", model.vocab.digest), kept))
