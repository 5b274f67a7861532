"""Time `piecework.jieba` on one core, in each mode, against jieba and rjieba.

    python benchmarks/segmentation.py --text chinese.jsonl

Each text is met once. jieba gets a twentieth of them, and must give the same words.
"""

import argparse
import functools
import gc
import time
from itertools import islice
from pathlib import Path

import jieba
import rjieba
from racing.texts import json_texts, size_of

import piecework.jieba

# jieba's function and keywords, and the nearest call of rjieba.
MODES = {
    "HMM off": ("lcut", {"HMM": False}, functools.partial(rjieba.cut, hmm=False)),
    "HMM on": ("lcut", {}, rjieba.cut),
    "search": ("lcut_for_search", {}, rjieba.cut_for_search),
    "full": ("lcut", {"cut_all": True}, rjieba.cut_all),
}


def speed(cut, texts):
    """Return megabytes of UTF-8 for each second of processor time."""
    cut("先把词典载入")
    megabytes = size_of(texts)
    start = time.process_time()
    words = [cut(text) for text in texts]
    seconds = time.process_time() - start
    del words  # freeing them is not timed
    return megabytes / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--text", type=Path, required=True, help='JSON Lines with a "text" field')
    parser.add_argument("--documents", type=int, default=5000, help="how many to read")
    args = parser.parse_args()
    texts = list(islice(json_texts(args.text), args.documents))
    sample = texts[::20]
    jieba.setLogLevel("ERROR")
    gc.disable()
    for mode, (name, keywords, peer) in MODES.items():
        ours, original = (
            functools.partial(getattr(module, name), **keywords) for module in (piecework.jieba, jieba)
        )
        ours_speed = speed(ours, texts)
        if any(ours(text) != original(text) for text in sample):
            raise SystemExit(f"{mode}: the words differ from jieba's.")
        ratios = ours_speed / speed(peer, texts), ours_speed / speed(original, sample)
        print(f"{mode}: {ours_speed:.1f} MB/s, {ratios[0]:.1f}x rjieba, {ratios[1]:.0f}x jieba")


if __name__ == "__main__":
    main()
