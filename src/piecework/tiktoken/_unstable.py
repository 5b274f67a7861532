"""The end of a text that more may follow, whose ids can still change. The rules are tiktoken's."""

import heapq
from bisect import bisect_left
from collections.abc import Iterator

from piecework import _native
from piecework.engine.vocab_table import string_table
from piecework.forks import cached_property
from piecework.recipe.models import RankedBpe

_ONLY_PYTHONS_SPACES = "\x1c\x1d\x1e\x1f"


class Completer:
    """Finds the tokens that could stand at a text's end. `ordinary` encodes without special tokens."""

    def __init__(self, model: RankedBpe, ordinary: _native.Encoder) -> None:
        self._model = model
        self._table = string_table(model)
        self._ordinary = ordinary

    def stable_part(self, encoder: _native.Encoder, text: str) -> tuple[list[int], bytes]:
        """Return the ids before the last piece, and its bytes. Blank pieces may yet join, so all are last."""
        rows = encoder.encode_rows(_native.Texts([text]), _native.Detail.WORDS)
        ids, words = rows.ids.tolist(), rows.words.tolist()
        if not ids or not self._bytes_of(ids[-1]):  # It ends with a special token.
            return ids, b""
        start = words.index(words[-1])
        if self._is_blank(ids[start]):
            while start and self._is_blank(ids[start - 1]):
                start -= 1
        return ids[:start], b"".join(map(self._bytes_of, ids[start:]))

    def completions(self, rest: bytes) -> list[list[int]]:
        """Return each run of ids that covers `rest` and could start a longer text."""
        if not rest:
            return []
        found = {tuple(self.encode_piece(token)) for token in self._starting_with(rest)}
        for cut in range(max(1, len(rest) - self._longest), len(rest)):
            for token in self._starting_with(rest[cut:]):
                found.add(self._covering(rest[:cut] + token, len(rest)))
        text = rest.decode()
        if len(text) > 1 and text[-1].isspace() and text[-1] not in _ONLY_PYTHONS_SPACES:
            # Before a word, the last space leaves its run.
            found.add((*self._merged(text[:-1].encode()), *self._merged(text[-1].encode())))
        return [list(ids) for ids in sorted(found)]

    def encode_piece(self, piece: bytes) -> list[int]:
        """Return the ids of any bytes, which no pattern splits."""
        whole = self._table.find(piece)
        return self._merged(piece) if whole is None else [whole]

    def _covering(self, data: bytes, length: int) -> tuple[int, ...]:
        """Return the fewest first ids of `data` that hold `length` bytes."""
        try:
            ids = self._ordinary.encode(data.decode())
        except UnicodeDecodeError:
            ids = self._merged(data)
        count = 0
        while length > 0 and count < len(ids):
            length -= len(self._bytes_of(ids[count]))
            count += 1
        return tuple(ids[:count])

    def _merged(self, data: bytes) -> list[int]:
        """Run BPE here, as the engine takes only text. The lowest rank merges first, then the leftmost."""
        size, find = len(data), self._table.find
        end_of = dict(enumerate(range(1, size + 1)))  # by the start of each part
        start_of = {end: start for start, end in end_of.items()}
        pairs: list[tuple[int, int, int]] = []

        def offer(middle: int) -> None:
            if 0 < middle < size and (rank := find(data[start_of[middle] : end_of[middle]])) is not None:
                heapq.heappush(pairs, (rank, start_of[middle], end_of[middle]))

        for middle in range(1, size):
            offer(middle)
        while pairs:
            _, start, end = heapq.heappop(pairs)
            if start in end_of and end_of.get(middle := end_of[start]) == end:
                del end_of[middle], start_of[middle]
                end_of[start], start_of[end] = end, start
                offer(start)
                offer(end)
        return [id_ for start, end in end_of.items() if (id_ := find(data[start:end])) is not None]

    def _bytes_of(self, id_: int) -> bytes:
        return self._table.bytes_of(id_) or b""

    def _is_blank(self, id_: int) -> bool:
        token = self._bytes_of(id_)
        return bool(token) and not token.strip(b" \n\t")

    def _starting_with(self, start: bytes) -> Iterator[bytes]:
        tokens = self._sorted_tokens
        place = bisect_left(tokens, start)
        while place < len(tokens) and tokens[place].startswith(start):
            yield tokens[place]
            place += 1

    @cached_property
    def _sorted_tokens(self) -> list[bytes]:
        return sorted(self._model.ranks.peek())

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self._sorted_tokens))
