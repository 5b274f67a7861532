"""Choose a little of a corpus for the report. A trial run leaves it out, and is judged on it."""

_EVERY = 20
_MOST_CHARACTERS = 1_000_000
_MOST_DOCUMENTS = 5_000
_LONG_DOCUMENT = 50_000


class Holdout:
    """Takes every twentieth document, and the last twentieth of a long one, until it has enough.

    A document that comes again is given back, as it would flatter the report.
    """

    def __init__(self, *, active: bool) -> None:
        self.cuts: dict[str, int] = {}  # by document, where its held-out text starts
        self._seen: set[int] = set()
        self._room = _MOST_CHARACTERS if active else 0

    @property
    def texts(self) -> list[str]:
        """The held-out text of each document."""
        return [document[cut:] for document, cut in self.cuts.items()]

    def offer(self, text: str) -> None:
        """Look at the next document."""
        if self.cuts and self.cuts.pop(text, None) is not None:
            return
        if self._room <= 0 or len(self._seen) >= _EVERY * _MOST_DOCUMENTS or hash(text) in self._seen:
            return
        self._seen.add(hash(text))
        if len(text) > _LONG_DOCUMENT:
            cut = len(text) - min(len(text) // _EVERY, self._room)
            cut = text.find("\n", cut, (cut + len(text)) // 2) + 1 or cut
        elif len(self._seen) % _EVERY == _EVERY // 2:
            cut = 0
        else:
            return
        self.cuts[text] = cut
        self._room -= len(text) - cut
