"""Byte BPE as tiktoken runs it: a token's rank is its id, and the pair that makes the lowest joins first."""

from itertools import pairwise


def encode(piece, ranks):
    """encode(b"aaab", {b"a": 0, b"b": 1, b"aa": 2, b"ab": 3}) gives [2, 3]."""
    if piece in ranks:
        return [ranks[piece]]
    parts = [bytes([byte]) for byte in piece]
    while joins := [(ranks[a + b], at) for at, (a, b) in enumerate(pairwise(parts)) if a + b in ranks]:
        _, at = min(joins)  # the leftmost on a tie, and one pair at a time
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    return [ranks[part] for part in parts]
