"""Unigram: of all ways to cut a word into pieces, the one with the highest sum of scores."""

from itertools import groupby

UNKNOWN_PENALTY = 10


def tokenize(word, scores):
    """tokenize("abxy", {"a": -2, "b": -2, "ab": -3}) gives ["ab", "xy"]: unknown neighbours are one token."""
    tokens = []
    for known, group in groupby(best_path(word, scores), key=scores.__contains__):
        pieces = list(group)
        tokens += pieces if known else ["".join(pieces)]
    return tokens


def best_path(word, scores):
    """From the left, find the best way to reach each position. On a tie, the longer last piece wins."""
    unknown = min(scores.values()) - UNKNOWN_PENALTY
    longest = max(map(len, scores))
    best = [(0.0, [])]
    for end in range(1, len(word) + 1):
        ways = [
            (total + scores.get(piece, unknown), [*path, piece])
            for start, (total, path) in list(enumerate(best))[-longest:]
            if (piece := word[start:end]) in scores or len(piece) == 1
        ]
        best.append(max(ways, key=lambda way: way[0]))
    return best[-1][1]
