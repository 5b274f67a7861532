"""BPE training in plain Python. The native trainer gives the same merges."""

from collections import Counter
from itertools import pairwise


def count_pairs(words):
    """[(["a", "a", "a"], 5)] gives {("a", "a"): 10}."""
    counts = Counter()
    for word, count in words:
        for pair in pairwise(word):
            counts[pair] += count
    return counts


def merge(word, pair, joined):
    """Join each occurrence from the left: ["a", "a", "a"] gives ["aa", "a"]."""
    result, at = [], 0
    while at < len(word):
        found = tuple(word[at : at + 2]) == pair
        result.append(joined if found else word[at])
        at += 2 if found else 1
    return result


def train(word_counts, alphabet, merge_count, prefix="", suffix="", longest=256):
    """Return the tokens and the merges. Of equally frequent pairs, the one of the earliest tokens wins.

    train({"low": 2, "lot": 1}, ["l", "o", "t", "w"], 2) gives the merges [("l", "o"), ("lo", "w")].
    """
    words = []
    for word, count in word_counts.items():
        symbols = [word[0], *(prefix + character for character in word[1:])]
        words.append(([*symbols[:-1], symbols[-1] + suffix], count))
    ids = {token: id for id, token in enumerate(alphabet)}
    merges = []
    while len(merges) < merge_count:
        counts = count_pairs(words)
        joins = {pair: pair[0] + pair[1].removeprefix(prefix) for pair in counts}
        allowed = [pair for pair in counts if joins[pair] not in ids and len(joins[pair]) <= longest]
        if not allowed:
            break
        best = min(allowed, key=lambda pair: (-counts[pair], ids[pair[0]], ids[pair[1]]))
        merges.append(best)
        ids[joins[best]] = len(ids)
        words = [(merge(word, best, joins[best]), count) for word, count in words]
    return list(ids), merges
