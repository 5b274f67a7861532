"""The form in which tokens pass from one step of packing to the next."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

IDS = "input_ids"
MASK = "mask"
# What `MASK` says of a token of a conversation. Nothing predicts the `FIRST`, so that is never learnt.
CONTEXT, LEARNT, FIRST, PADDING = range(4)
IGNORED = -100  # the label that PyTorch leaves out of the loss
LENGTH_TYPE = np.dtype("<i8")

Column = NDArray[Any]


class TokenRows(NamedTuple):
    """Consecutive documents, or rows of a fixed length, back to back.

    Each of the `columns` has an entry for every token, and `IDS` is among them.
    """

    columns: Mapping[str, Column]
    lengths: NDArray[np.int64]

    @staticmethod
    def join(pieces: list["TokenRows"]) -> "TokenRows":
        """Return one or more pieces as one."""
        columns = {
            name: np.concatenate([rows.columns[name] for rows in pieces]) for name in pieces[0].columns
        }
        return TokenRows(columns, np.concatenate([rows.lengths for rows in pieces]))

    @property
    def ids(self) -> Column:
        """The column of token ids."""
        return self.columns[IDS]

    @property
    def size(self) -> int:
        """The bytes that they take in memory."""
        return sum(column.nbytes for column in self.columns.values()) + self.lengths.nbytes

    def bounds(self) -> NDArray[np.int64]:
        """Return where each row starts, and where the last ends."""
        return np.concatenate([np.zeros(1, LENGTH_TYPE), np.cumsum(self.lengths)])

    def rearranged(self, change: Callable[[Column], Column], lengths: NDArray[np.int64]) -> "TokenRows":
        """Return rows of these `lengths`, made by the same `change` to every column."""
        return TokenRows({name: change(column) for name, column in self.columns.items()}, lengths)

    def cut(self, count: int) -> tuple["TokenRows", "TokenRows"]:
        """Return the first `count` rows, and the others."""
        end = int(self.lengths[:count].sum())
        first = self.rearranged(lambda column: column[:end], self.lengths[:count])
        return first, self.rearranged(lambda column: column[end:], self.lengths[count:])

    def where(self, chosen: NDArray[np.bool_]) -> "TokenRows":
        """Return the rows that a mask chooses."""
        tokens = np.repeat(chosen, self.lengths)
        return self.rearranged(lambda column: column[tokens], self.lengths[chosen])

    def in_order(self, order: NDArray[np.intp]) -> "TokenRows":
        """Return all rows in another order."""
        starts, lengths = self.bounds()[order], self.lengths[order]

        def gather(column: Column) -> Column:
            gathered, width = np.empty_like(column), column.itemsize
            source, target, end = column.data.cast("B"), gathered.data.cast("B"), 0
            for start, size in zip((starts * width).data, (lengths * width).data, strict=True):
                target[end : end + size] = source[start : start + size]
                end += size
            return gathered

        return self.rearranged(gather, lengths)


def labels_of(ids: Column, mask: Column, kind: type[np.signedinteger[Any]]) -> Column:
    """Return the ids that are learnt, and `IGNORED` in place of the others."""
    labels = ids.astype(kind)
    labels[mask != LEARNT] = IGNORED
    return labels


class Sink(Protocol):
    """A step that takes rows in order."""

    def write(self, rows: TokenRows) -> None: ...

    def finish(self) -> None: ...
