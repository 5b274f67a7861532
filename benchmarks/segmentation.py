"""Time `piecework.jieba` against jieba and rjieba: each way to cut, parts of speech and keywords.

    python benchmarks/segmentation.py --text chinese.jsonl

Each text is met once, on one core, and then all go in one batch to all cores. jieba gets a share of them, and
must give the same results.
"""

import argparse
import gc
import time
from functools import partial
from itertools import islice
from operator import attrgetter
from pathlib import Path

import jieba
import jieba.analyse
import jieba.posseg
import rjieba
from racing.texts import json_texts, size_of

import piecework.jieba

# jieba's function and keywords, the nearest call of rjieba, and one in how many texts jieba gets.
MODES = {
    "HMM off": ("lcut", {"HMM": False}, partial(rjieba.cut, hmm=False), 20),
    "HMM on": ("lcut", {}, rjieba.cut, 20),
    "search": ("lcut_for_search", {}, rjieba.cut_for_search, 20),
    "full": ("lcut", {"cut_all": True}, rjieba.cut_all, 20),
    "tags": ("posseg.lcut", {}, None, 100),
    "tags, HMM off": ("posseg.lcut", {"HMM": False}, None, 20),
    "TF-IDF": ("analyse.extract_tags", {"withWeight": True}, None, 20),
    "TextRank": ("analyse.textrank", {"withWeight": True}, None, 100),
}


def timed(work, texts, clock=time.process_time):
    """Return megabytes of UTF-8 for each second, and the results. Freeing them is not timed."""
    work(["先把词典载入"])
    start = clock()
    results = work(texts)
    seconds = clock() - start
    return size_of(texts) / seconds, results


def each(call):
    return lambda texts: [call(text) for text in texts]


def measure(mode, texts):
    name, keywords, peer, share = MODES[mode]
    ours, original = (partial(attrgetter(name)(module), **keywords) for module in (piecework.jieba, jieba))
    speed = timed(each(ours), texts)[0]
    # A share may be easier or harder than the whole, so the ratio to jieba is for the share.
    (on_share, results), (original_speed, expected) = (
        timed(each(call), texts[::share]) for call in (ours, original)
    )
    if repr(results) != repr(expected):
        raise SystemExit(f"{mode}: the results differ from jieba's.")
    figures = [f"{speed:.1f} MB/s", f"{on_share / original_speed:.0f}x jieba"]
    if peer:
        figures.append(f"{speed / timed(each(peer), texts)[0]:.1f}x rjieba")
    batch = partial(attrgetter(f"{name}_batch")(piecework.jieba), **keywords)
    return ", ".join(figures) + f"; a batch {timed(batch, texts, time.perf_counter)[0]:.1f} MB/s"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--text", type=Path, required=True, help='JSON Lines with a "text" field')
    parser.add_argument("--documents", type=int, default=5000, help="how many to read")
    parser.add_argument("--mode", choices=MODES, action="append", help="by default all; repeatable")
    args = parser.parse_args()
    texts = list(islice(json_texts(args.text), args.documents))
    jieba.setLogLevel("ERROR")
    gc.disable()
    for mode in args.mode or MODES:
        print(f"{mode}: {measure(mode, texts)}")


if __name__ == "__main__":
    main()
