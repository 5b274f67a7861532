"""Turn units into parts on a Ray cluster: a task for each unit, which runs the code of a single machine.

Only descriptions of work travel through Ray. Every node must see the inputs and the output folder.
"""

import contextlib
import functools
import os
import pickle
import site
import sys
import tempfile
from collections.abc import Generator, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import piecework
from piecework.corpus.thread_runner import UNITS_AHEAD, Advance, in_order, run_on_threads
from piecework.corpus.units import Job, Unit
from piecework.errors import MissingFileError, PieceworkError, UnsupportedError, UsageError
from piecework.extras import require
from piecework.tokenizer.tokenizer import Tokenizer

# For a task whose worker or node dies. It goes on from the last sound frame of its part.
_RETRIES = 10
# Ray reads these when it is imported. The second selects 127.0.0.1, on Linux too.
_LOOPBACK = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_HOME_VARIABLE = "USERPROFILE" if sys.platform == "win32" else "HOME"
_REAL_HOME_VARIABLE = "PIECEWORK_REAL_HOME"

# A worker keeps the tokenizer of its latest job, by fingerprint.
_loaded: dict[str, Tokenizer] = {}


def run_on_ray(
    tokenizer: Tokenizer, job: Job, units: list[Unit], threads: int, advance: Advance, address: str
) -> Generator[Unit, None, None]:
    """Like `run_on_threads`, with `threads` CPUs for each task."""
    for unit in units:
        if unit.source.size is None and "://" not in unit.source.location:
            raise UsageError(f"Ray's workers cannot read {unit.source.name}. Save it to a file first.")
    with _connected(address) as ray:
        most = max(node["Resources"].get("CPU", 0) for node in ray.nodes())
        if 0 < most < threads:  # such a task would wait for ever
            raise UsageError(f"On Ray, --threads is for one task, and no node has more than {most:g} CPUs.")
        task = ray.remote(num_cpus=threads, max_retries=_RETRIES)(_run_unit)
        pickled = ray.put(pickle.dumps(tokenizer))
        running: dict[Future[Any], Any] = {}

        def submit(unit: Unit) -> Future[Unit | Exception]:
            def finished(future: Future[Any]) -> None:
                del running[future]
                advance(unit.size or 0)

            reference = task.remote(pickled, piecework.__version__, job, unit, threads)
            future: Future[Unit | Exception] = reference.future()
            running[future] = reference
            future.add_done_callback(finished)
            return future

        try:
            for result in in_order(map(submit, units), lambda: UNITS_AHEAD):
                if isinstance(result, Exception):
                    raise result
                yield result
        except ray.exceptions.RayError as error:
            raise PieceworkError(f"Ray gave up on a task. Finished work is kept.\n{error}") from error
        finally:
            for reference in running.copy().values():
                ray.cancel(reference)


def _run_unit(pickled: bytes, version: str, job: Job, unit: Unit, threads: int) -> Unit | Exception:
    """Return errors as values: Ray would wrap them in a type and a traceback of its own."""
    if version != piecework.__version__:
        return UnsupportedError(
            f"A Ray worker has piecework {piecework.__version__}, and the driver {version}."
        )
    if not job.parts_folder.is_dir():
        return MissingFileError(
            f"A Ray worker cannot see {job.parts_folder}. Write to a folder that all nodes share."
        )
    if home := os.environ.get(_REAL_HOME_VARIABLE):  # for the table cache and the object stores' settings
        os.environ[_HOME_VARIABLE] = home
    try:
        if job.fingerprint not in _loaded:
            _loaded.clear()
            _loaded[job.fingerprint] = pickle.loads(pickled)
        [done] = run_on_threads(_loaded[job.fingerprint], job, [unit], threads, lambda _: None)
    except (PieceworkError, OSError) as error:
        return error
    return done


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Use the process's connection if it has one, and otherwise make one for this job."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield sys.modules["ray"]
        return
    with contextlib.ExitStack() as stack:
        with loopback_only() if address == "local" else contextlib.nullcontext():
            ray = require("ray", "Packing on a cluster", extra="ray")
            stack.callback(ray.shutdown)
            try:
                ray.init(address, include_dashboard=False, logging_level="warning")
            except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
                raise UsageError(f"Cannot use Ray at {address!r}: {error}") from error
        yield ray


@contextlib.contextmanager
def loopback_only() -> Iterator[None]:
    """Keep a Ray cluster that is started inside from contacting any other machine.

    Even with usage statistics off, Ray asks the clouds' metadata addresses where it runs, unless the home
    folder holds a cluster's configuration. So it gets a home of its own.
    """
    if "ray" in sys.modules and any(os.environ.get(name) != value for name, value in _LOOPBACK.items()):
        settings = " and ".join(f"{name}={value}" for name, value in _LOOPBACK.items())
        raise UsageError(
            f"Ray is already imported, too early to be kept on this machine. Set {settings} before importing "
            "it, or call ray.init() yourself."
        )
    os.environ.update(_LOOPBACK)  # for good, as Ray remembers them
    changes = {
        _HOME_VARIABLE: _stand_in_home().name,
        _REAL_HOME_VARIABLE: str(Path.home()),
        "PYTHONUSERBASE": site.getuserbase(),
    }
    before = {name: os.environ.get(name) for name in changes}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


@functools.cache
def _stand_in_home() -> tempfile.TemporaryDirectory[str]:
    """It lasts as long as the process: Ray saves its access token there once, for every later worker."""
    home = tempfile.TemporaryDirectory(prefix="piecework-ray-")
    Path(home.name, "ray_bootstrap_config.yaml").write_text("{}\n")
    return home
