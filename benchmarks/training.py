"""Train byte BPE with piecework and with tokenizers: time, peak memory, and tokens on unseen text.

    python benchmarks/training.py --text corpus.jsonl

Every twentieth document is kept from both. Each trainer runs in a process of its own, on the same cores, and
streams the same file. Its time runs from the first line read to the finished tokenizer. Needs a Unix.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

from racing.texts import json_texts

UNSEEN_EVERY = 20


def read(options, unseen):
    """Yield the documents of one side of the split."""
    for number, text in enumerate(json_texts(options.text, options.megabytes)):
        if (number % UNSEEN_EVERY == 0) == unseen:
            yield text


def batched(texts):
    while batch := list(islice(texts, 100)):
        yield batch


def prepare_piecework(options):
    from piecework import load, train

    base = load(options.model_file)

    def run(texts):
        return train(base, texts, options.vocab_size, held_out=None if options.report else ()).tokenizer.count

    return run


def prepare_tokenizers(options):
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    tokenizer = Tokenizer.from_file(options.model_file)
    trainer = trainers.BpeTrainer(
        vocab_size=options.vocab_size,
        special_tokens=list(tokenizer.get_added_tokens_decoder().values()),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.model = models.BPE()

    def run(texts):
        tokenizer.train_from_iterator(texts, trainer)
        return lambda text: len(tokenizer.encode(text, add_special_tokens=False))

    return run


TRAINERS = {"piecework": prepare_piecework, "tokenizers": prepare_tokenizers}


def measure(options):
    run = TRAINERS[options.trainer](options)
    start, cpu_start = time.perf_counter(), time.process_time()
    count = run(batched(read(options, unseen=False)))
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e6 / 1024
    )
    return [seconds, cpu_seconds, peak, sum(map(count, read(options, unseen=True)))]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--text", type=Path, required=True, help='JSON Lines with a "text" field')
    parser.add_argument("--model", default="openai-community/gpt2", help="a byte BPE model on the hub")
    parser.add_argument("--vocab-size", type=int, default=32_000)
    parser.add_argument("--megabytes", type=float, default=float("inf"), help="use only the file's start")
    parser.add_argument("--report", action="store_true", help="time piecework's trial run for its report too")
    parser.add_argument("--trainer", choices=TRAINERS, help=argparse.SUPPRESS)
    parser.add_argument("--model-file", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.trainer:
        print(json.dumps(measure(options)))
        return

    from huggingface_hub import hf_hub_download

    command = [sys.executable, *sys.argv, "--model-file", hf_hub_download(options.model, "tokenizer.json")]
    print(f"{'':24}{'Seconds':>12}{'CPU seconds':>14}{'Peak MB':>12}{'Unseen tokens':>16}")
    rows = {}
    for name in TRAINERS:
        seconds, cpu, peak, tokens = rows[name] = json.loads(
            subprocess.check_output([*command, "--trainer", name])
        )
        print(f"{name:24}{seconds:12.2f}{cpu:14.2f}{peak:12,.0f}{tokens:16,}", flush=True)
    seconds, cpu, peak, tokens = (ours / theirs for ours, theirs in zip(*rows.values(), strict=True))
    print(f"piecework is {1 / seconds:.1f}x as fast ({1 / cpu:.1f}x by CPU time), ", end="")
    print(f"takes {peak:.2f}x the memory, and needs {tokens:.4f}x the tokens.")


if __name__ == "__main__":
    main()
