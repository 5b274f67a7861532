"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import contextlib
import time
from collections.abc import Callable, Iterator

_SECONDS_BETWEEN_LINES = 30


@contextlib.contextmanager
def shown_progress(total: int | None) -> Iterator[Callable[[int], None]]:
    """Give a function, for any thread, that takes each further number of the input's `total` bytes."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    display = progress.Progress(
        progress.SpinnerColumn(finished_text=" "),
        progress.TextColumn("{task.description}"),
        *([progress.BarColumn()] if console.is_terminal else []),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=console,
        transient=True,
        redirect_stdout=False,
    )
    task = display.add_task("Tokenizing", total=total)
    next_line = time.monotonic() + _SECONDS_BETWEEN_LINES

    def advance(size: int) -> None:
        nonlocal next_line
        display.advance(task, size)
        if display.finished:
            display.update(task, description="Writing")
        if not console.is_terminal and time.monotonic() >= next_line:
            next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            console.print(display.get_renderable())

    with display if console.is_terminal else contextlib.nullcontext():
        yield advance
