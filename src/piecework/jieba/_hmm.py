"""The tables of jieba's hidden Markov model.

jieba keeps them as Python source and as pickles. The source is read here, as text.
"""

import functools
import re
from array import array

from piecework import _native, cache
from piecework.engine.dictionary import IDEOGRAPHS, read_jieba_file

_SHA256 = {
    "start": "14c5706ced5cd3b42eb4873d4b88f7f52a7bdf80fbd767bc4423d361e20c5330",
    "trans": "54dfbc252ed71480d4f0cdfdf516ecfbe44efd0f6c3c64b158e7039f2906c91b",
    "emit": "27d46b1c9efe4dd148fde8be042a21be40e3562d0c7f1273f9de7abae12ebb8d",
}
_STATES = "BEMS"
_IMPOSSIBLE = -3.14e100  # jieba's logarithm of 0


@functools.cache
def default_hmm() -> _native.JiebaHmm:
    """Return the model, for the ideographs of jieba's blocks."""
    ((first, last),) = IDEOGRAPHS["jieba"]
    tables = cache.cached("jieba-hmm", "".join(_SHA256.values()), lambda: _compile(first, last))
    return _native.JiebaHmm(tables, first)


def _compile(first: int, last: int) -> bytes:
    """The rows that native/jieba/hmm.hpp describes."""
    (starts,), transitions, emissions = map(_read_tables, ("start", "trans", "emit"))
    ideographs = [rf"\u{code:04x}" for code in range(first, last + 1)]
    values = [table.get(state, _IMPOSSIBLE) for table in (starts, *transitions) for state in _STATES]
    values += [table.get(ideograph, _IMPOSSIBLE) for ideograph in ideographs for table in emissions]
    return array("d", values).tobytes()


def _read_tables(name: str) -> list[dict[str, float]]:
    """A file's innermost dicts, with their keys as written. Where there are four, they follow `_STATES`."""
    source = read_jieba_file(f"finalseg/prob_{name}.py", _SHA256[name]).decode()
    return [
        {key: float(value) for key, value in re.findall(r"'([^']+)': ([-+.e0-9]+)", table)}
        for table in re.findall(r"\{[^{}]*\}", source)
    ]
