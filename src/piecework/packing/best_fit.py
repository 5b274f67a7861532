"""Fill rows with whole conversations, a window of them at a time.

Within a window the longest goes first, each into the fullest row that has room. The emptiest rows are undone
and join the next window. Windows end at a count of tokens, so they do not depend on how the input is grouped.
"""

from bisect import bisect_left, insort
from itertools import chain

import numpy as np

from piecework.packing.token_rows import IDS, LENGTH_TYPE, MASK, PADDING, Sink, TokenRows

WINDOW_TOKENS = 1 << 20
_LEAST_ROWS_IN_WINDOW = 64


class BestFit:
    """Makes rows of up to `length` ids, and with a `pad` of exactly so many. No conversation is longer."""

    def __init__(self, sink: Sink, length: int, pad: int | None) -> None:
        self._sink, self._length, self._pad = sink, length, pad
        self._window = max(WINDOW_TOKENS, _LEAST_ROWS_IN_WINDOW * length)
        self._waiting: list[TokenRows] = []
        self._tokens = 0

    def write(self, rows: TokenRows) -> None:
        while self._tokens + len(rows.ids) >= self._window:
            taken, rows = rows.cut(int(np.searchsorted(rows.bounds(), self._window - self._tokens)))
            self._waiting.append(taken)
            self._fill_rows(most_undone=self._window // self._length // 4)
        if len(rows.lengths):
            self._waiting.append(rows)
            self._tokens += len(rows.ids)

    def finish(self) -> None:
        if self._tokens:
            self._fill_rows(most_undone=0)
        self._sink.finish()

    def _fill_rows(self, most_undone: int) -> None:
        window, self._waiting = TokenRows.join(self._waiting), []
        lengths = window.lengths.tolist()
        rows = [(sum(lengths[n] for n in row), row) for row in _best_fit_decreasing(lengths, self._length)]
        rows.sort()
        undone = min(bisect_left(rows, (self._length, [])), most_undone)
        # In the order in which their longest came, or a shuffled window would go from long to short.
        done = sorted(rows[undone:], key=lambda row: row[1][0])
        order = [*chain(*(row for _, row in done)), *sorted(chain(*(row for _, row in rows[:undone])))]
        full, rest = window.in_order(np.array(order)).cut(sum(len(row) for _, row in done))
        self._waiting, self._tokens = [rest], len(rest.ids)
        self._sink.write(
            self._padded(full._replace(lengths=np.array([size for size, _ in done], LENGTH_TYPE)))
        )

    def _padded(self, rows: TokenRows) -> TokenRows:
        if self._pad is None:
            return rows
        is_token = (np.arange(self._length) < rows.lengths[:, None]).ravel()
        columns = {}
        for name, padding in (IDS, self._pad), (MASK, PADDING):
            columns[name] = np.full(len(is_token), padding, rows.columns[name].dtype)
            columns[name][is_token] = rows.columns[name]
        return TokenRows(columns, np.full_like(rows.lengths, self._length))


def _best_fit_decreasing(lengths: list[int], capacity: int) -> list[list[int]]:
    """Return rows of the items' numbers: [3, 5, 4, 2] in rows of 7 gives [[1, 3], [2, 0]]."""
    rows: list[list[int]] = []
    rows_with_room: dict[int, list[list[int]]] = {}
    rooms: list[int] = []  # the keys, in order
    for item in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        place = bisect_left(rooms, lengths[item])
        if place == len(rooms):
            room, row = capacity, list[int]()
            rows.append(row)
        else:
            room = rooms[place]
            row = rows_with_room[room].pop()
            if not rows_with_room[room]:
                del rooms[place], rows_with_room[room]
        row.append(item)
        room -= lengths[item]
        if room not in rows_with_room:
            insort(rooms, room)
        rows_with_room.setdefault(room, []).append(row)
    return rows
