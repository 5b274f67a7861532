"""Set a little of a corpus aside, to judge a vocabulary on text that it was not fitted to."""

from collections import Counter

_EVERY = 20
_MOST_CHARACTERS = 1_000_000
_MOST_DOCUMENTS = 5_000
_LONG_DOCUMENT = 50_000


class Holdout:
    """Takes every twentieth document, and the last twentieth of a long one, until it has enough.

    A document that comes again is given back: it would flatter the report, and a corpus that repeats a few
    texts would lose one for good.
    """

    def __init__(self, *, active: bool) -> None:
        self.texts: Counter[str] = Counter()
        self._seen: set[int] = set()
        self._room = _MOST_CHARACTERS if active else 0

    def sift(self, text: str) -> list[str]:
        """Take the next document, and return the texts to train on."""
        if self.texts and text in self.texts:
            return [text] * (1 + self.texts.pop(text))
        if self._room <= 0 or len(self._seen) >= _EVERY * _MOST_DOCUMENTS or hash(text) in self._seen:
            return [text]
        self._seen.add(hash(text))
        if len(text) > _LONG_DOCUMENT:
            cut = len(text) - min(len(text) // _EVERY, self._room)
            cut = text.find("\n", cut, (cut + len(text)) // 2) + 1 or cut
        elif len(self._seen) % _EVERY == _EVERY // 2:
            cut = 0
        else:
            return [text]
        self.texts[text[cut:]] += 1
        self._room -= len(text) - cut
        return [text[:cut]] if cut else []
