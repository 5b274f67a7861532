"""Time transformers' tokenizers before and after `piecework.accelerate`, on the same cores.

    python benchmarks/accelerated.py --text corpus.jsonl [--model NAME ...]

Each round takes lines that no earlier round has seen, and the two sides' results must be equal.
"""

import argparse
import statistics
import time
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from racing.texts import json_texts
from transformers import AutoTokenizer

import piecework

MODELS = ["openai-community/gpt2", "google-bert/bert-base-uncased", "FacebookAI/xlm-roberta-base"]
TENSORS = "pt" if find_spec("torch") else "np"
ROUNDS, LINES_PER_ROUND, BATCH_SIZE = 7, 512, 64
SENTENCE_LENGTH = 100


def sentences(tokenizer, lines):
    return [tokenizer(line[:SENTENCE_LENGTH]) for line in lines]


def sentences_to_tensors(tokenizer, lines):
    return [tokenizer(line[:SENTENCE_LENGTH], truncation=True, return_tensors=TENSORS) for line in lines]


def padded_batches(tokenizer, lines):
    options = {"padding": True, "truncation": True, "max_length": 512, "return_tensors": TENSORS}
    return [
        tokenizer(lines[start : start + BATCH_SIZE], **options) for start in range(0, len(lines), BATCH_SIZE)
    ]


def batches_with_offsets(tokenizer, lines):
    return [tokenizer(lines, return_offsets_mapping=True, verbose=False)]


JOBS = [sentences, sentences_to_tensors, padded_batches, batches_with_offsets]


def read_lines(path):
    lines = (line for text in json_texts(path) for line in text.splitlines() if len(line) > 40)
    return list(islice(lines, len(JOBS) * (ROUNDS + 1) * LINES_PER_ROUND))


def timed(job, tokenizer, lines):
    start = time.perf_counter()
    results = job(tokenizer, lines)
    seconds = time.perf_counter() - start
    columns = [column for result in results for column in result.values()]
    return seconds, [column.tolist() if hasattr(column, "tolist") else column for column in columns]


def compare(job, stock, accelerated, lines):
    """Return the median microseconds per line of each side. The first round only warms up."""
    times = []
    for share in (lines[start :: ROUNDS + 1] for start in range(ROUNDS + 1)):
        (before, expected), (after, got) = timed(job, stock, share), timed(job, accelerated, share)
        if got != expected:
            raise SystemExit(f"{job.__name__}: the results differ. Run piecework verify on this text.")
        times.append((1e6 * before / len(share), 1e6 * after / len(share)))
    return map(statistics.median, zip(*times[1:], strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--text", type=Path, required=True, help='JSON Lines with a "text" field')
    parser.add_argument("--model", action="append", help="a hub name or a folder; repeatable")
    arguments = parser.parse_args()
    lines = read_lines(arguments.text)
    if len(lines) < len(JOBS) * (ROUNDS + 1):
        parser.error("the text has too few lines of over 40 characters")
    print(f"{'µs per line':<32}{'stock':>8}{'accelerated':>13}{'ratio':>8}")
    for model in arguments.model or MODELS:
        stock, accelerated = AutoTokenizer.from_pretrained(model), AutoTokenizer.from_pretrained(model)
        stock.pad_token = accelerated.pad_token = stock.pad_token or stock.eos_token
        piecework.accelerate(accelerated)
        print(model)
        for number, job in enumerate(JOBS):
            before, after = compare(job, stock, accelerated, lines[number :: len(JOBS)])
            print(f"  {job.__name__.replace('_', ' '):<30}{before:8.1f}{after:13.1f}{before / after:7.1f}x")


if __name__ == "__main__":
    main()
