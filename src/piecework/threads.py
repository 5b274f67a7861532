"""How many threads to use."""

import contextlib
import functools
import os
from collections.abc import Iterator
from pathlib import Path

from piecework.arguments import whole_number

_MOST_THREADS = 1024


def default_threads() -> int:
    """Return the number of cores that this process may use, by its affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _quota() or cores)


@functools.cache
def _quota() -> int | None:
    try:
        membership = Path("/proc/self/cgroup").read_text(errors="replace")
    except OSError:
        return None
    return min(quotas(Path("/sys/fs/cgroup"), membership), default=None)


def quotas(root: Path, membership: str) -> Iterator[int]:
    """Yield the CPU quota, in cores rounded up, of each control group that the process is in or under."""
    for line in membership.splitlines():
        _, controllers, place = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        group = Path(place.lstrip("/"))
        for level in (group, *group.parents):
            with contextlib.suppress(OSError, ValueError):  # no such file, or the quota is "max"
                text = " ".join((root / controllers / level / name).read_text() for name in names)
                quota, period = map(int, text.split())
                if quota > 0:
                    yield -(-quota // period)


def thread_count(threads: object) -> int:
    """Return how many threads a `threads` argument asks for. None means one a core."""
    return min(default_threads() if threads is None else whole_number("threads", threads, 1), _MOST_THREADS)
