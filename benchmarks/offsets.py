"""What offsets cost: `encode_batch` with them as arrays, against without, on one core.

    python benchmarks/offsets.py --text corpus.jsonl --model google-bert/bert-base-chinese

Each measurement is a new process, so that no word cache has met the text. The best of the rounds counts.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from racing.texts import json_texts, size_of

import piecework


def speed(args: argparse.Namespace, offsets: bool) -> float:
    """Return megabytes of UTF-8 a second of processor time."""
    tokenizer = piecework.load(args.model, family=args.family)
    texts = list(json_texts(args.text, args.megabytes))
    tokenizer.encode_batch(["A first line, 第一行。"], offsets=offsets)
    start = time.process_time()
    tokenizer.encode_batch(texts, offsets=offsets, threads=1)
    seconds = time.process_time() - start
    return size_of(texts) / seconds


def main() -> None:
    """Print both speeds and their ratio."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--text", type=Path, required=True, help='JSON Lines with a "text" field')
    parser.add_argument("--model", default="google-bert/bert-base-chinese", help="hub name, folder or file")
    parser.add_argument("--family", help="as for piecework.load")
    parser.add_argument("--megabytes", type=float, default=50, help="how much of the file to read")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    best = {False: 0.0, True: 0.0}
    for offsets in [*best] * args.rounds:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            best[offsets] = max(best[offsets], process.submit(speed, args, offsets).result())
    print(f"ids {best[False]:.1f} MB/s, with offsets {best[True]:.1f} MB/s: {best[True] / best[False]:.2f}x")


if __name__ == "__main__":
    main()
