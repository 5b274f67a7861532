"""Runs one target under atheris: python -m fuzz TARGET WORK_FOLDER SECONDS|FILE."""

import contextlib
import importlib
import logging
import os
import random
import shutil
import signal
import sys
import tempfile
import time
import warnings
from pathlib import Path

import atheris

from fuzz.mutation import SEPARATOR, mutate

LIMITS = ["-max_len=16384", "-timeout=120", "-rss_limit_mb=4096", "-malloc_limit_mb=1024"]


def main(name, work, task):
    os.environ["PIECEWORK_CACHE"] = os.devnull  # ASan sees the bounds of tables only on the heap.
    warnings.simplefilter("ignore")
    logging.disable()
    corpus, scratch = Path(work, "corpus"), Path(work, "scratch")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    corpus.mkdir(exist_ok=True)

    # Most of piecework is imported on first use, so the seeds run while imports are instrumented.
    with atheris.instrument_imports(include=["piecework"], enable_loader_override=False):
        from piecework import PieceworkError

        target = importlib.import_module(f"fuzz.targets.{name}")
        for number, seed in enumerate(target.seeds()):
            (corpus / f"seed-{number}").write_bytes(SEPARATOR.join(seed))
            target.run(Path(tempfile.mkdtemp(dir=scratch)), *seed)
    part_count = len(seed)

    def parts_of(data):
        return [*data.split(SEPARATOR), *[b""] * part_count][:part_count]

    def run(data):
        if time.process_time() > deadline:
            signal.raise_signal(signal.SIGUSR1)  # libFuzzer then stops, and prints its counts.
        with tempfile.TemporaryDirectory(dir=scratch) as folder, contextlib.suppress(PieceworkError):
            target.run(Path(folder), *parts_of(data))

    def mutator(data, max_size, seed):
        return SEPARATOR.join(mutate(parts_of(data), random.Random(seed), atheris.Mutate))[:max_size]

    replays = Path(task).is_file()
    deadline = time.process_time() + (float("inf") if replays else float(task))
    options = [*LIMITS, f"-artifact_prefix={work}/", "-print_final_stats=1", "-print_funcs=0"]
    atheris.Setup([name, *options, task if replays else str(corpus)], run, custom_mutator=mutator)
    atheris.Fuzz()


main(*sys.argv[1:])
