"""Encode conversations in other processes, since a template runs in Python and so on one core at a time.

`multiprocessing` does not serve: it either runs the caller's script again in each worker, or forks a process
that has threads and holds the workspace's lock. These workers end when their standard input does.
"""

import contextlib
import logging
import os
import pickle
import subprocess
import sys
import threading
from functools import partial
from typing import Any

from piecework.corpus.records import Block
from piecework.errors import PieceworkError
from piecework.packing.conversations import ConversationEncoder
from piecework.packing.parts import Frame
from piecework.packing.units import PackJob
from piecework.tokenizer.tokenizer import Tokenizer

_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"

_log = logging.getLogger("piecework")


class ProcessEncoder:
    """Gives each thread that calls it a process of its own, until it is closed."""

    def __init__(self, tokenizer: Tokenizer, job: PackJob) -> None:
        self._arguments = tokenizer, job
        self._workers: dict[int, subprocess.Popen[bytes]] = {}
        self._here: ConversationEncoder | None = None
        self._is_closed = False

    def encode(self, block: Block, source: str) -> Frame:
        """Do as `ConversationEncoder` does."""
        thread = threading.get_ident()
        if thread not in self._workers and not self._here:
            self._start(thread)
        if self._here:
            return self._here.encode(block, source)
        try:
            result: Frame | Exception = _ask(self._workers[thread], (block, source))
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):  # ValueError: after `close`
            raise PieceworkError("A worker process died. Finished work is kept.") from None
        if isinstance(result, Exception):
            raise result
        return result

    def close(self) -> None:
        """End the processes, also those at work."""
        self._is_closed = True
        for worker in list(self._workers.values()):
            with contextlib.suppress(OSError), worker:
                worker.kill()

    def _start(self, thread: int) -> None:
        command, pipe = [sys.executable, "-c", _PROGRAM, *map(str, sys.path)], subprocess.PIPE
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # or NumPy starts a thread on every core
        try:
            # In a session of its own, it leaves Ctrl-C to us.
            self._workers[thread] = subprocess.Popen(
                command,
                stdin=pipe,
                stdout=pipe,
                stderr=subprocess.DEVNULL,
                env=environment,
                start_new_session=True,
            )
            if self._is_closed:  # meanwhile
                self.close()
            _ask(self._workers[thread], self._arguments)
        except Exception as error:  # such as from a tokenizer whose class is in the caller's script
            if self._is_closed:
                raise
            _log.warning("Rendering on one core, as a worker process did not start (%r).", error)
            self._here = ConversationEncoder(*self._arguments)


def _ask(worker: subprocess.Popen[bytes], request: object) -> Any:
    assert worker.stdin and worker.stdout
    pickle.dump(request, worker.stdin, pickle.HIGHEST_PROTOCOL)
    worker.stdin.flush()
    return pickle.load(worker.stdout)


def serve() -> None:
    """Be a worker: take a tokenizer and a job, and then blocks."""
    receive, answers = partial(pickle.load, sys.stdin.buffer), sys.stdout.buffer
    encoder = ConversationEncoder(*receive())
    result: Frame | Exception | None = None
    while True:
        pickle.dump(result, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
        request = receive()
        try:
            result = encoder.encode(*request)
        except Exception as error:
            result = error
