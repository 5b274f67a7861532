"""From a block of records to its documents' ids, with the tokens that go around each."""

import numpy as np

from piecework.calls.ragged import native_texts
from piecework.corpus.records import Block
from piecework.corpus.texts import pick_texts
from piecework.packing.parts import Frame
from piecework.packing.token_rows import IDS, TokenRows
from piecework.packing.units import PackJob
from piecework.tokenizer.state import state_of
from piecework.tokenizer.tokenizer import Tokenizer


class DocumentEncoder:
    """Any number of threads may share one."""

    def __init__(self, tokenizer: Tokenizer, job: PackJob) -> None:
        settings = job.settings
        self._job = job
        self._encoder = state_of(tokenizer).engine.encoder(settings.split_special_tokens)
        self._before, self._after = settings.ids_before, settings.ids_after
        if settings.eod is not None and settings.eod not in self._after:
            self._after += (settings.eod,)
        # A rendered chat may spell its own end token.
        self._may_end_itself = not settings.split_special_tokens and self._after == (settings.eod,)

    def encode(self, block: Block, source: str) -> Frame:
        """Parse and encode a block of the input that is called `source`."""
        texts, _, bad, extent = pick_texts(block(), self._job.reading, source)
        [batch] = native_texts(texts)
        encoded = self._encoder.encode_rows(batch, before=self._before, after=self._after)
        ids = encoded.ids.astype(self._job.id_type, copy=False)
        rows = TokenRows({IDS: ids}, np.diff(encoded.bounds))
        return Frame(self._without_needless_tokens(rows), bad, extent)

    def _without_needless_tokens(self, rows: TokenRows) -> TokenRows:
        """As in Megatron, a document without tokens gets none around it. Nor does any end twice."""
        added = len(self._before) + len(self._after)
        is_empty = rows.lengths == added
        if not added or not (self._may_end_itself or is_empty.any()):
            return rows
        ends, kept = rows.bounds()[1:], np.repeat(~is_empty, rows.lengths)
        lengths = np.where(is_empty, 0, rows.lengths)
        if self._may_end_itself:
            filled = np.flatnonzero(lengths)
            ending_twice = filled[rows.ids[ends[filled] - 2] == self._after[0]]
            kept[ends[ending_twice] - 1] = False
            lengths[ending_twice] -= 1
        return rows.rearranged(lambda column: column[kept], lengths)
