"""One measurement. It has a process to itself, so no word cache has met its text."""

import gc
import json
import os
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from racing import texts
from racing.entrants import MAKERS, Entrant, Model

FIRST_TEXT = "Good morning, 早上好。"
COMPARED = 2000  # outputs of a job


class Trial(NamedTuple):
    """Who does which job, and on how much of which text."""

    entrant: str
    job: str
    model: Model
    file: str
    megabytes: float
    cores: int


class Result(NamedTuple):
    """The figure, in the job's unit, and a checksum of each of the first outputs."""

    figure: float
    checksums: list[int]


def measure(trial: Trial) -> Result | None:
    """Return None if the entrant has no call for the job."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: trial.cores])
    gc.disable()
    resident = _memory("VmRSS") if trial.job == "loaded-memory" else 0
    start = time.perf_counter()
    entrant = MAKERS[trial.entrant](trial.model, trial.cores)
    first = entrant.call(FIRST_TEXT)
    if trial.job in ("load", "first-load"):
        return _result((time.perf_counter() - start) * 1e3, [first])
    if trial.job == "loaded-memory":
        return _result(_memory("VmRSS") - resident, [first])
    if trial.job.startswith("run-"):
        return _in_bulk(entrant, [texts.run(trial.job.removeprefix("run-"), trial.megabytes)])
    return _JOBS[trial.job](entrant, texts.documents(trial.file, trial.megabytes))


def _result(figure: float, outputs: list[Any]) -> Result:
    return Result(figure, [zlib.crc32(ascii(output).encode()) for output in outputs[:COMPARED]])


def _in_bulk(entrant: Entrant, documents: list[str]) -> Result:
    entrant.bulk(texts.WARM_UP)
    start = time.perf_counter()
    output = entrant.bulk(documents)
    seconds = time.perf_counter() - start
    # In parts, so that a long text compares with an entrant that had only its start.
    rows = entrant.rows(output)[:COMPARED]
    parts = [row[at : at + 10_000] for row in rows for at in range(0, len(row) + 1, 10_000)]
    return _result(texts.size_of(documents) / seconds, parts)


def _in_turn(function: Callable[[Any], Any], inputs: list[Any], megabytes: float) -> float:
    start = time.perf_counter()
    for item in inputs:
        function(item)
    return megabytes / (time.perf_counter() - start)


def _call(entrant: Entrant, documents: list[str]) -> Result:
    sentences = texts.sentences(documents)
    speed = _in_turn(entrant.call, sentences, texts.size_of(sentences))
    return _result(speed, [*map(entrant.call, sentences[:COMPARED])])


def _batch(entrant: Entrant, documents: list[str]) -> Result | None:
    if entrant.batch is None:
        return None
    batches = texts.batches(documents)
    entrant.batch([FIRST_TEXT])
    speed = _in_turn(entrant.batch, batches, sum(map(texts.size_of, batches)))
    return _result(speed, [entrant.batch(batch).tolist() for batch in batches[: COMPARED // 32]])


def _decode(entrant: Entrant, documents: list[str]) -> Result | None:
    if entrant.decode is None:
        return None
    rows = [*map(entrant.call, documents)]
    entrant.decode(entrant.call(FIRST_TEXT))
    speed = _in_turn(entrant.decode, rows, texts.size_of(documents))
    return _result(speed, [*map(entrant.decode, rows[:COMPARED])])


def _chat(entrant: Entrant, documents: list[str]) -> Result | None:
    if entrant.chat is None:
        return None
    sentences = texts.sentences(documents)
    chats = [[{"role": "user", "content": text}] for text in (FIRST_TEXT, *sentences)]
    entrant.chat(chats.pop(0))
    speed = _in_turn(entrant.chat, chats, texts.size_of(sentences))
    return _result(speed, [*map(entrant.chat, chats[:COMPARED])])


def _bulk_memory(entrant: Entrant, documents: list[str]) -> Result:
    """The peak above what the process held before the call, less four bytes for each id."""
    entrant.bulk(texts.WARM_UP)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = _memory("VmRSS")
    output = entrant.bulk(documents)
    peak = _memory("VmHWM")
    return Result(max(peak - before - 4 * sum(map(len, entrant.rows(output))) / 1e6, 0.1), [])


def _memory(field: str) -> float:
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields[field].split()[0]) * 1024 / 1e6


_JOBS = {
    "bulk": _in_bulk,
    "long": lambda entrant, documents: _in_bulk(entrant, ["\n".join(documents)]),
    "call": _call,
    "batch": _batch,
    "decode": _decode,
    "chat": _chat,
    "bulk-memory": _bulk_memory,
}

if __name__ == "__main__":
    given = Trial(*json.loads(sys.argv[1]))
    print(json.dumps(measure(given._replace(model=Model(*given.model)))))
