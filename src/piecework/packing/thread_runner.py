"""Turn units into parts on the threads of one process.

Each unit under way has a thread that reads its blocks and writes its frames in order. Parsing and encoding go
to one pool that all share, so a single compressed file keeps the cores as busy as many plain ones do.
For conversations, each of its threads hands the work to a process.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import islice
from typing import IO, TypeVar

from piecework import _native
from piecework.corpus.blocks import read_blocks
from piecework.corpus.records import Block
from piecework.corpus.urls import is_url
from piecework.errors import FileFormatError, PieceworkError
from piecework.packing.documents import DocumentEncoder
from piecework.packing.parts import LAST_FRAME, Frame, open_part, read_frames, write_frame
from piecework.packing.units import PackJob, Unit
from piecework.tokenizer.tokenizer import Tokenizer

T = TypeVar("T")

# Enough that one slow unit holds up no worker, and few enough to keep in memory.
UNITS_AHEAD = 4096
# Fewer bytes of conversations are done before a process has started.
LEAST_FOR_PROCESSES = 4 << 20

# Told of each further stretch of input that is done, in bytes.
Advance = Callable[[int], None]
_Encode = Callable[[Block, str], Frame]


def in_order(futures: Iterable[Future[T]], ahead: Callable[[], int]) -> Iterator[T]:
    """Yield the results of futures that start as they are drawn, with at most `ahead()` under way."""
    waiting = deque[Future[T]]()
    for future in futures:
        waiting.append(future)
        while waiting and (len(waiting) >= ahead() or waiting[0].done()):
            yield _result_of(waiting.popleft())
    while waiting:
        yield _result_of(waiting.popleft())


def _result_of(future: Future[T]) -> T:
    while not future.done():
        wait([future], timeout=0.2)  # on Windows, Ctrl-C does not end a wait
    return future.result()


def run_on_threads(
    tokenizer: Tokenizer, job: PackJob, units: list[Unit], threads: int, advance: Advance
) -> Generator[Unit, None, None]:
    """Yield each unit, in order, once its part is whole or holds a bad record that stops the run."""
    encode, end_processes = _encoding(tokenizer, job, units, threads)
    runner = _Runner(encode, job, threads, advance)
    readers = ThreadPoolExecutor(threads, "piecework-read")
    try:
        yield from in_order((readers.submit(runner.run, unit) for unit in units), lambda: UNITS_AHEAD)
    finally:
        runner.stopping.set()
        end_processes()
        readers.shutdown(cancel_futures=True)
        runner.encoders.shutdown(cancel_futures=True)


def _encoding(
    tokenizer: Tokenizer, job: PackJob, units: list[Unit], threads: int
) -> tuple[_Encode, Callable[[], None]]:
    """Return what encodes a block, and what ends its processes."""
    if not job.settings.chat:
        return DocumentEncoder(tokenizer, job).encode, lambda: None
    from piecework.packing import conversations, processes  # Jinja takes a while to import

    size = sum(LEAST_FOR_PROCESSES if unit.size is None else unit.size for unit in units)
    if threads == 1 or size < LEAST_FOR_PROCESSES:
        return conversations.ConversationEncoder(tokenizer, job).encode, lambda: None
    encoder = processes.ProcessEncoder(tokenizer, job)
    return encoder.encode, encoder.close


class _Runner:
    def __init__(self, encode: _Encode, job: PackJob, threads: int, advance: Advance) -> None:
        self.stopping = _native.Stop()
        self.encoders = ThreadPoolExecutor(threads, "piecework-encode")
        self._encode = encode
        self._job = job
        self._threads = threads
        self._advance = advance
        self._under_way: set[str] = set()

    def run(self, unit: Unit) -> Unit:
        self._under_way.add(unit.part)
        try:
            self.stopping.run(partial(self._write_part, unit))
        finally:
            self._under_way.remove(unit.part)
        return unit

    def _write_part(self, unit: Unit) -> None:
        with open_part(self._job.parts_folder / unit.part) as file:
            kept = 0
            for frame in read_frames(file):
                if self._is_final(frame):
                    self._advance(unit.size or 0)
                    return
                kept += 1
            try:
                is_whole = self._write_frames(file, unit, kept)
            except PieceworkError:
                self._refuse_changed(file, unit)
                raise
            self._refuse_changed(file, unit)
            if is_whole:
                write_frame(file, LAST_FRAME)

    def _write_frames(self, file: IO[bytes], unit: Unit, kept: int) -> bool:
        """Write the frames after the first `kept`, and return whether that reached the unit's end."""
        blocks = islice(self._blocks(unit), kept, None)
        tasks = (partial(self._encode, block, unit.source.name) for block in blocks)
        futures = (self.encoders.submit(self.stopping.run, task) for task in tasks)
        for frame in in_order(futures, lambda: self._threads // len(self._under_way) + 1):
            write_frame(file, frame)
            if self._is_final(frame):
                return False
        return not self.stopping.is_set()

    def _refuse_changed(self, file: IO[bytes], unit: Unit) -> None:
        """If the input is put back, the part has its name again, so it must keep no other file's tokens."""
        if unit.source.has_changed():
            file.truncate(0)
            raise _changed(unit)

    def _is_final(self, frame: Frame) -> bool:
        stops_the_run = bool(frame.bad) and self._job.reading.on_error == "stop"
        return frame.is_last or stops_the_run or self.stopping.is_set()

    def _blocks(self, unit: Unit) -> Iterator[Block]:
        done = 0
        blocks = read_blocks(unit.source, self._job.reading, unit.span, prefer_arrow=True)
        for number, (block, position) in enumerate(blocks):
            if self.stopping.is_set():
                return
            # A kill may come before the check at the end. A store is asked once, when its file is open.
            if (not number or not is_url(unit.source.location)) and unit.source.has_changed():
                raise _changed(unit)
            reached = max(done, min(position - unit.start, unit.size or position))
            self._advance(reached - done)
            done = reached
            yield block
        self._advance((unit.size or done) - done)


def _changed(unit: Unit) -> FileFormatError:
    return FileFormatError(f"{unit.source.name} changed while it was read. Pack it once it is whole.")
