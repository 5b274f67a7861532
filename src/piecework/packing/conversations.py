"""From a block of records to its conversations' ids, and the mask of what is learnt."""

import numpy as np

from piecework.chat.examples import ExampleMaker
from piecework.corpus.conversations import pick_conversations
from piecework.corpus.records import BadRecord, Block
from piecework.errors import UsageError
from piecework.packing.parts import Frame
from piecework.packing.token_rows import FIRST, IDS, LEARNT, LENGTH_TYPE, MASK, TokenRows
from piecework.packing.units import PackJob
from piecework.tokenizer.state import state_of
from piecework.tokenizer.tokenizer import Tokenizer


class ConversationEncoder:
    """Any number of threads may share one."""

    def __init__(self, tokenizer: Tokenizer, job: PackJob) -> None:
        self._job = job
        self._maker = ExampleMaker(tokenizer, state_of(tokenizer).engine, job.settings.loss or "assistant")

    def encode(self, block: Block, source: str) -> Frame:
        """Parse, render and encode a block of the input that is called `source`."""
        records = block()
        conversations, bad = pick_conversations(records, self._job.reading, source)
        examples, lines = [], []
        for line, conversation in conversations:
            try:
                examples.append(self._maker.example(conversation))
            except UsageError as error:
                bad.append(BadRecord(line, str(error).rstrip(".")))
            except RecursionError:
                bad.append(BadRecord(line, "the conversation is nested too deeply"))
            else:
                lines.append(line)
        kind = self._job.id_type
        pieces = [TokenRows({IDS: np.empty(0, kind), MASK: np.empty(0, np.uint8)}, np.empty(0, LENGTH_TYPE))]
        for ragged, learnt in self._maker.encode(examples):
            columns = {IDS: ragged.ids.astype(kind, copy=False), MASK: learnt.view(np.uint8)}
            pieces.append(TokenRows(columns, np.diff(ragged.bounds)))
        rows, truncated = self._fitted(TokenRows.join(pieces), lines, bad)
        rows.columns[MASK][rows.bounds()[:-1]] = FIRST
        return Frame(rows, sorted(bad), records.extent, truncated)

    def _fitted(self, rows: TokenRows, lines: list[int], bad: list[BadRecord]) -> tuple[TokenRows, int]:
        """Return the rows that can be kept, and how many of them were cut. Add the others to `bad`."""
        limit, lengths, truncated = self._job.settings.max_length, rows.lengths.copy(), 0
        mask = rows.columns[MASK]
        for row, (start, length) in enumerate(zip(rows.bounds().tolist(), lengths.tolist(), strict=False)):
            kept = min(length, limit or length)
            if kept < length and self._job.settings.too_long != "truncate":
                cause = f"the conversation has {length:,} tokens and only {kept:,} fit (see --too-long)"
            elif LEARNT not in mask[start : start + kept].tobytes():
                cause = f"there is nothing to learn in the {kept:,} tokens" + " that fit" * (kept < length)
            else:
                lengths[row] = kept
                truncated += kept < length
                continue
            lengths[row] = 0
            bad.append(BadRecord(lines[row], cause))
        if lengths.all() and not truncated:
            return rows, 0
        runs = np.column_stack([lengths, rows.lengths - lengths]).ravel()
        is_kept = np.repeat(np.resize([True, False], len(runs)), runs)
        return rows.rearranged(lambda column: column[is_kept], lengths[lengths > 0]), truncated
