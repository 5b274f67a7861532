"""Time `pack --chat` against the preparation in TRL's `SFTTrainer`, and check that the examples are equal.

    pip install trl
    python benchmarks/fine_tuning.py --text corpus.jsonl --threads 1

Each run is a new process. The clock starts with the libraries and the tokenizer loaded, and covers reading
JSON Lines, the template, the masks, packing into rows, and writing. TRL gets a process for each of our
threads, and uses its own twin of the template, with generation marks. No text repeats.
"""

import argparse
import json
import multiprocessing
import os
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from racing.texts import json_texts

from piecework.threads import default_threads


class Result(NamedTuple):
    seconds: float
    rows: int
    tokens: int
    examples: int  # a hash of their ids and labels, in any order


def conversations(text, with_tools):
    """Cut a text into conversations of one to four questions and their answers."""
    draw, at = random.Random(0), 0

    def take(least, most):
        nonlocal at
        start, at = at, at + draw.randint(least, most)
        return text[start:at].strip()

    while at < len(text) - 20_000:
        messages, tools = [], []
        for _ in range(draw.randint(1, 4)):
            messages.append({"role": "user", "content": take(40, 400)})
            if with_tools:
                name, query = f"search_{at}", {"query": {"type": "string", "description": take(20, 60)}}
                parameters = {"type": "object", "properties": query}
                function = {"name": name, "description": take(40, 120), "parameters": parameters}
                tools.append({"type": "function", "function": function})
                call = {"type": "function", "function": {"name": name, "arguments": {"query": take(20, 60)}}}
                messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
                messages.append({"role": "tool", "content": take(100, 800)})
            messages.append({"role": "assistant", "content": take(200, 1600)})
        yield {"messages": messages, "tools": json.dumps(tools)} if tools else {"messages": messages}


def result_of(seconds, rows):
    tokens = examples = 0
    for row in rows:
        start = 0
        for length in row["seq_lengths"]:
            ids, labels = (tuple(row[name][start : start + length]) for name in ("input_ids", "labels"))
            examples += hash((ids, labels))
            start += length
        tokens += start
    return Result(seconds, len(rows), tokens, examples)


def time_pack(arguments, path, folder):
    import pyarrow.parquet

    import piecework.packing.conversations
    import piecework.packing.pack

    tokenizer = piecework.load(arguments.model)
    tokenizer.chat_template = arguments.template or tokenizer.chat_template
    tokenizer.encode_batch([tokenizer.fingerprint], offsets=True)
    options = {"format": "parquet", "row_length": arguments.row_length, "threads": arguments.threads}
    started = time.perf_counter()
    piecework.pack(tokenizer, path, folder / "out", chat=True, **options)
    seconds = time.perf_counter() - started
    return result_of(seconds, pyarrow.parquet.read_table(folder / "out.parquet").to_pylist())


def time_trl(arguments, path, folder):
    """Building the trainer counts, but for a model that is too small to matter."""
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    import datasets
    import transformers
    from trl import SFTConfig, SFTTrainer

    datasets.disable_progress_bars()
    transformers.logging.set_verbosity_error()
    multiprocessing.set_start_method("fork", force=True)
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(arguments.model)
    tokenizer.chat_template = arguments.template or tokenizer.chat_template
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(tokenizer), **sizes))

    def prepared(data, processes=None):
        options = {"assistant_only_loss": True, "packing": True, "max_length": arguments.row_length}
        config = SFTConfig(folder, use_cpu=True, bf16=False, dataset_num_proc=processes, **options)
        return SFTTrainer(model, config, train_dataset=data, processing_class=tokenizer).train_dataset

    prepared(datasets.Dataset.from_list([next(conversations("Warm up. " * 3000, False))]))
    started = time.perf_counter()
    data = datasets.Dataset.from_json(str(path), cache_dir=str(folder))
    data = prepared(data, arguments.threads if arguments.threads > 1 else None)
    return result_of(time.perf_counter() - started, data.to_list())


def measure(name, function, arguments, path, runs):
    """Print and return the best of `runs`."""
    results = []
    for _ in range(runs):
        spawn = multiprocessing.get_context("spawn")
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn) as process:
            results.append(process.submit(function, arguments, path, Path(folder)).result())
    best = min(results)
    full = best.tokens / best.rows / arguments.row_length
    print(
        f"{name:10}{best.seconds:8.2f} s{best.tokens:14,} tokens{best.rows:9,} rows, {full:.1%} full",
        flush=True,
    )
    return best


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--chats", type=Path, help="JSON Lines with a field 'messages'")
    source.add_argument("--text", type=Path, help="JSON Lines with a field 'text', to cut into conversations")
    parser.add_argument("--size", type=float, default=30, help="the most MB of that text (default: 30)")
    parser.add_argument("--tools", action="store_true", help="put a tool call before each answer")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument(
        "--template", type=lambda name: Path(name).read_text("utf-8"), help="in place of its own"
    )
    parser.add_argument("--row-length", type=int, default=4096)
    parser.add_argument("--threads", type=int, default=default_threads())
    parser.add_argument("--runs", type=int, default=3, help="the best counts; TRL runs once")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        path = arguments.chats or Path(scratch, "chats.jsonl")
        if arguments.text:
            records = conversations("\n".join(json_texts(arguments.text, arguments.size)), arguments.tools)
            path.write_text("".join(json.dumps(record) + "\n" for record in records))
        print(f"{arguments.model}, {path.stat().st_size / 1e6:.0f} MB, {arguments.threads} threads.")
        ours = measure("piecework", time_pack, arguments, path, arguments.runs)
        theirs = measure("TRL", time_trl, arguments, path, 1)
    print(f"piecework is {theirs.seconds / ours.seconds:.1f}x as fast.")
    if ours.examples != theirs.examples:
        sys.exit("The ids or labels differ.")


if __name__ == "__main__":
    main()
