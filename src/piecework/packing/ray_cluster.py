"""Connect to a Ray cluster, or start one that stays on this machine."""

import contextlib
import functools
import os
import site
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from piecework.corpus.urls import scrubbed
from piecework.errors import UsageError
from piecework.extras import require

# Ray reads these when it is imported. The second selects 127.0.0.1, on Linux too.
_LOOPBACK = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_HOME_VARIABLE = "USERPROFILE" if sys.platform == "win32" else "HOME"
_REAL_HOME_VARIABLE = "PIECEWORK_REAL_HOME"


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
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
                raise UsageError(scrubbed(f"Cannot use Ray at {address!r}: {error}", address)) from None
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
        # Under `uv run`, Ray would copy the working folder, corpus and all, and install the project again.
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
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


def restore_home() -> None:
    """In a worker of a local cluster, bring back the home with the table cache and the stores' settings."""
    if home := os.environ.get(_REAL_HOME_VARIABLE):
        os.environ[_HOME_VARIABLE] = home


@functools.cache
def _stand_in_home() -> tempfile.TemporaryDirectory[str]:
    """It lasts as long as the process: Ray saves its access token there once, for every later worker."""
    home = tempfile.TemporaryDirectory(prefix="piecework-ray-")
    Path(home.name, "ray_bootstrap_config.yaml").write_text("{}\n")
    return home
