"""Let a process fork while other threads use piecework.

A child has only the thread that forked, so a lock that another held would never be released, and what it
guarded would be half changed. A fork therefore waits for our locks, and for imports that we may need.
"""

import functools
import os
import sys
import time
from _thread import RLock, get_ident
from _weakref import ref
from importlib import _bootstrap
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")

# The holder of a lock may be waiting for the thread that forks. After this long the fork goes ahead.
_PATIENCE_SECONDS = 10.0
# Besides the standard library, what we import on first use. A program's own import may never end.
_PACKAGES = {
    *("filelock", "fsspec", "huggingface_hub", "jinja2", "markupsafe", "msgspec", "numpy", "piecework"),
    *("pyarrow", "regex", "rich", "tokenizers", "torch", "transformers", "xxhash"),
}

_locks: dict[ref[Any], None] = {}  # the oldest first, as those are taken first
_held_by_thread: dict[int, list[RLock]] = {}

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """Without the lock that all instances share before Python 3.12. The first value made stays."""

        def __get__(self, instance, owner=None):
            return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))


def new_lock() -> RLock:
    """Return a re-entrant lock that no other thread holds while the process forks."""
    lock = RLock()
    _locks[ref(lock, _locks.pop)] = None
    return lock


def _living_locks() -> list[Any]:
    return [lock for reference in _locks.copy() if (lock := reference())]


def _others_imports() -> list[str]:
    """Return the modules of `_PACKAGES` and the standard library that other threads are importing."""
    return [
        name
        for name, reference in getattr(_bootstrap, "_module_locks", {}).copy().items()
        if (lock := reference()) and lock.owner not in (None, get_ident())
        if (package := name.partition(".")[0]) in _PACKAGES or package in sys.stdlib_module_names
    ]


def _before() -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    held = _held_by_thread[get_ident()] = []
    for lock in _living_locks():
        if lock.acquire(timeout=max(deadline - time.monotonic(), 0)):
            held.append(lock)
    while _others_imports() and time.monotonic() < deadline:
        time.sleep(0.001)


def _in_parent() -> None:
    for lock in _held_by_thread.pop(get_ident(), ()):
        lock.release()


def _in_child() -> None:
    """Also undo what began after the wait, or outlasted it."""
    _in_parent()
    _held_by_thread.clear()
    for lock in _living_locks():
        if not lock._is_owned():
            lock._at_fork_reinit()
    for name in _others_imports():
        del _bootstrap._module_locks[name]  # type: ignore[attr-defined]
        if getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False):
            del sys.modules[name]  # as after an import that failed


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
