"""BPE as fairseq runs it: merges mark a word's end with `</w>`, and tokens mark the rest with `@@`."""

from itertools import pairwise


def tokenize(word, merges):
    """tokenize("lower", [("l", "o"), ("e", "r</w>")]) gives ["lo@@", "w@@", "er"]."""
    ranks = {pair: rank for rank, pair in enumerate(merges)}
    symbols = [*word[:-1], word[-1] + "</w>"]
    while pairs := [pair for pair in pairwise(symbols) if pair in ranks]:
        symbols = join_all(symbols, min(pairs, key=ranks.get))
    *inner, last = (symbol.replace("</w>", "") for symbol in symbols)
    return [*(symbol + "@@" for symbol in inner), last]


def join_all(symbols, pair):
    """One round, from the left and without overlap: join_all("aaa", ("a", "a")) gives ["aa", "a"]."""
    joined = []
    for symbol in symbols:
        if joined and (joined[-1], symbol) == pair:
            joined[-1] += symbol
        else:
            joined.append(symbol)
    return joined
