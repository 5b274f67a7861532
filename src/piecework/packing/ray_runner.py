"""Turn units into parts on a Ray cluster: a task for each unit, which runs the code of a single machine.

Only descriptions of work travel through Ray. Every node must see the inputs and the output folder.
"""

import pickle
from collections.abc import Generator
from concurrent.futures import Future
from typing import Any

import piecework
from piecework.corpus.urls import is_url
from piecework.errors import MissingFileError, PieceworkError, UnsupportedError, UsageError
from piecework.packing.ray_cluster import connected, restore_home
from piecework.packing.thread_runner import UNITS_AHEAD, Advance, in_order, run_on_threads
from piecework.packing.units import PackJob, Unit
from piecework.tokenizer.tokenizer import Tokenizer

# For a task whose worker or node dies. It goes on from the last sound frame of its part.
_RETRIES = 10

# A worker keeps the tokenizer of its latest job, by its fingerprint and its template's.
_loaded: dict[tuple[str, str | None], Tokenizer] = {}


def run_on_ray(
    tokenizer: Tokenizer, job: PackJob, units: list[Unit], threads: int, advance: Advance, address: str
) -> Generator[Unit, None, None]:
    """Like `run_on_threads`, with `threads` CPUs for each task."""
    for unit in units:
        if unit.source.size is None and not is_url(unit.source.location):
            raise UsageError(f"Ray's workers cannot read {unit.source.name}. Save it to a file first.")
    with connected(address) as ray:
        most = max(node["Resources"].get("CPU", 0) for node in ray.nodes())
        if 0 < most < threads:  # such a task would wait for ever
            raise UsageError(f"On Ray, --threads is for one task, and no node has more than {most:g} CPUs.")
        task = ray.remote(num_cpus=threads, max_retries=_RETRIES)(_run_unit)
        # Ray's own pickler would copy the classes whose public module is not imported yet.
        pickled, pickled_job = ray.put(pickle.dumps(tokenizer)), pickle.dumps(job)
        running: dict[Future[Any], Any] = {}

        def submit(unit: Unit) -> Future[Unit | Exception]:
            def finished(future: Future[Any]) -> None:
                del running[future]
                advance(unit.size or 0)

            # A node may have its own copy of an input.
            anywhere = unit._replace(source=unit.source._replace(touched=None))
            reference = task.remote(pickled, piecework.__version__, pickled_job, anywhere, threads)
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


def _run_unit(pickled: bytes, version: str, pickled_job: bytes, unit: Unit, threads: int) -> Unit | Exception:
    """Return errors as values: Ray would wrap them in a type and a traceback of its own."""
    if version != piecework.__version__:
        return UnsupportedError(
            f"A Ray worker has piecework {piecework.__version__}, and the driver {version}."
        )
    job: PackJob = pickle.loads(pickled_job)
    if not job.parts_folder.is_dir():
        return MissingFileError(
            f"A Ray worker cannot see {job.parts_folder}. Write to a folder that all nodes share."
        )
    restore_home()
    fingerprint = job.settings.tokenizer_fingerprint, job.settings.template_fingerprint
    try:
        if fingerprint not in _loaded:
            _loaded.clear()
            _loaded[fingerprint] = pickle.loads(pickled)
        [done] = run_on_threads(_loaded[fingerprint], job, [unit], threads, lambda _: None)
    except (PieceworkError, OSError) as error:
        return error
    return done
