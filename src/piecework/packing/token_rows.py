"""The form in which ids pass from one step of packing to the next."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

LENGTH_TYPE = np.dtype("<i8")


class TokenRows(NamedTuple):
    """Consecutive documents, or rows of a fixed length: their ids back to back, and the length of each."""

    ids: NDArray[Any]
    lengths: NDArray[np.int64]

    @staticmethod
    def join(pieces: list["TokenRows"]) -> "TokenRows":
        """Return one or more pieces as one."""
        return TokenRows(*(np.concatenate(arrays) for arrays in zip(*pieces, strict=True)))

    @property
    def size(self) -> int:
        """The bytes that they take in memory."""
        return self.ids.nbytes + self.lengths.nbytes

    def bounds(self) -> NDArray[np.int64]:
        """Return where each row starts, and where the last ends."""
        return np.concatenate([np.zeros(1, LENGTH_TYPE), np.cumsum(self.lengths)])

    def cut(self, count: int) -> tuple["TokenRows", "TokenRows"]:
        """Return the first `count` rows, and the others."""
        end = int(self.lengths[:count].sum())
        return TokenRows(self.ids[:end], self.lengths[:count]), TokenRows(
            self.ids[end:], self.lengths[count:]
        )

    def where(self, chosen: NDArray[np.bool_]) -> "TokenRows":
        """Return the rows that a mask chooses."""
        return TokenRows(self.ids[np.repeat(chosen, self.lengths)], self.lengths[chosen])


class Sink(Protocol):
    """A step that takes rows in order."""

    def write(self, rows: TokenRows) -> None: ...

    def finish(self) -> None: ...
