"""Time `pack` against `encode_batch` on the same text, and against `datasets.map` with the stock tokenizer.

    python benchmarks/pack.py --text corpus.jsonl --model openai-community/gpt2 --size 1000

Each run is a new process on the same cores, with the tokenizer loaded before the clock starts. The text is
repeated to reach --size, and a tokenizer's caches gain from that, so `datasets` is compared on the text
met once.
"""

import argparse
import math
import multiprocessing
import os
import resource
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from racing.texts import json_texts

import piecework
from piecework.threads import default_threads


class Result(NamedTuple):
    seconds: float
    tokens: int
    peak_memory: int
    output_size: int = 0


def peak_memory():
    """Linux hands a parent's ru_maxrss on to its child, so there the process's own record is read."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM"))


def loaded(arguments):
    """Return the tokenizer, with its tables mapped and all that `pack` needs imported."""
    import pyarrow.json  # noqa: F401

    import piecework.packing.pack

    tokenizer = piecework.load(arguments.model, family=arguments.family)
    tokenizer.encode_batch([tokenizer.fingerprint], split_special_tokens=True)
    return tokenizer


def time_pack(arguments, path, folder):
    tokenizer = loaded(arguments)
    started = time.perf_counter()
    manifest = piecework.pack(
        tokenizer, path, folder / "out", add_special_tokens=False, threads=arguments.threads
    )
    seconds = time.perf_counter() - started
    return Result(seconds, manifest.tokens, peak_memory(), sum(file.size for file in manifest.files()))


def time_join(arguments, path, folder):
    """A run that fails at its very end leaves all tokens saved, so the next has only to join them."""
    try:
        piecework.pack(loaded(arguments), path, folder / "out", add_special_tokens=False, validation=1e-18)
    except piecework.UsageError:
        return time_pack(arguments, path, folder)
    raise AssertionError("the validation split should have been empty")


def time_encode_batch(arguments, path, folder):
    tokenizer = loaded(arguments)
    texts = list(json_texts(path))
    started = time.perf_counter()
    rows = tokenizer.encode_batch(
        texts, add_special_tokens=False, threads=arguments.threads, split_special_tokens=True
    )
    return Result(time.perf_counter() - started, len(rows.ids), peak_memory())


def time_datasets(arguments, path, folder):
    """Reading the JSON counts, as it does for `pack`. The peak memory leaves out the worker processes."""
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    import datasets
    import pyarrow.compute
    import transformers

    datasets.disable_progress_bars()
    transformers.logging.set_verbosity_error()
    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.model, split_special_tokens=True)
    multiprocessing.set_start_method("fork", force=True)
    started = time.perf_counter()
    data = datasets.Dataset.from_json(str(path), cache_dir=str(folder))
    data = data.map(
        tokenizer,
        input_columns="text",
        fn_kwargs={
            "add_special_tokens": False,
            "return_attention_mask": False,
            "return_token_type_ids": False,
        },
        batched=True,
        num_proc=arguments.threads if arguments.threads > 1 else None,
        remove_columns=data.column_names,
    )
    seconds = time.perf_counter() - started
    tokens = pyarrow.compute.sum(pyarrow.compute.list_value_length(data.data["input_ids"])).as_py()
    return Result(seconds, tokens, peak_memory())


def lines_of(paths):
    for path in paths:
        with path.open("rb") as file:
            yield from (line.rstrip() + b"\n" for line in file if line.strip())


def write_lines(lines, path, size):
    with path.open("wb") as file:
        for line in lines:
            file.write(line)
            if file.tell() >= size:
                break
        os.fsync(file.fileno())  # or the disk would still be busy with it during the first run
    return path


def write_array(lines, path):
    """Write the same records as one JSON array."""

    def pieces():
        for number, line in enumerate(lines):
            yield (b"," if number else b"[") + line
        yield b"]"

    return write_lines(pieces(), path, math.inf)


def measure(name, function, arguments, path, runs):
    """Print and return the best of `runs`."""
    results = []
    for _ in range(runs):
        folder = Path(tempfile.mkdtemp(dir=path.parent))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            results.append(process.submit(function, arguments, path, folder).result())
        shutil.rmtree(folder)
    best = min(results)._replace(peak_memory=max(result.peak_memory for result in results))
    size = path.stat().st_size / 1e6
    speed = f"{size:9.0f}{best.seconds:9.2f}{size / best.seconds:9.1f}"
    print(f"{name:24}{speed}{best.peak_memory / 1e6:9.0f}{best.tokens:15,}", flush=True)
    return best


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--text", type=Path, nargs="+", required=True, help="JSON Lines with a field 'text'")
    parser.add_argument("--model", default="openai-community/gpt2")
    parser.add_argument("--family", help="for a model that transformers cannot load; leaves out datasets")
    parser.add_argument("--size", type=float, default=1000, help="MB of input (default: 1000)")
    parser.add_argument("--once", type=float, default=100, help="the most MB to compare with datasets on")
    parser.add_argument("--threads", type=int, default=default_threads())
    parser.add_argument("--runs", type=int, default=3, help="the best counts; datasets runs once")
    parser.add_argument("--scratch", help="a folder with room for four times --size")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
        size, runs = arguments.size * 1e6, arguments.runs
        large = write_lines(cycle(lines_of(arguments.text)), Path(scratch, "large.jsonl"), size)
        tenth = write_lines(lines_of([large]), Path(scratch, "tenth.jsonl"), size / 10)
        once = write_lines(lines_of(arguments.text), Path(scratch, "once.jsonl"), arguments.once * 1e6)
        repeats = max(size / sum(path.stat().st_size for path in arguments.text), 1)
        print(f"{arguments.model}, {arguments.threads} threads. The text repeats {repeats:.1f} times.")
        print(f"{'':24}{'MB':>9}{'seconds':>9}{'MB/s':>9}{'peak MB':>9}{'tokens':>15}")

        batch = measure("encode_batch", time_encode_batch, arguments, large, runs)
        packed = measure("pack", time_pack, arguments, large, runs)
        measure("pack, a tenth", time_pack, arguments, tenth, 1)
        array = write_array(lines_of([large]), Path(scratch, "array.json"))
        packed_array = measure("pack, a JSON array", time_pack, arguments, array, runs)
        array.unlink()
        joined = measure("join only", time_join, arguments, large, 1)
        compared = [(batch, packed), (batch, packed_array)]
        if not arguments.family:
            packed_once = measure("pack, text met once", time_pack, arguments, once, runs)
            mapped = measure("datasets.map, the same", time_datasets, arguments, once, 1)
            compared.append((mapped, packed_once))
            print(f"pack is {mapped.seconds / packed_once.seconds:.1f}x as fast as datasets.map.")
        print(f"pack runs at {batch.seconds / packed.seconds:.0%} of encode_batch's speed.")
        print(f"It writes {packed.output_size / size:.2f} bytes for each byte of input,", end=" ")
        print(f"and joins {joined.output_size / joined.seconds / 1e6:.0f} MB of output a second.")
        if any(theirs.tokens != ours.tokens for theirs, ours in compared):
            sys.exit("The numbers of tokens differ.")


if __name__ == "__main__":
    main()
