"""Earlier releases of transformers, each in a cached folder that goes before the installed one."""

import json
import subprocess
import sys

import pytest

from support import models
from support.engines import run_python

_PINS = {
    "4.57": ["transformers==4.57.6", "tokenizers==0.22.1", "huggingface-hub==0.36.2"],
    "4.33": ["transformers==4.33.3", "tokenizers==0.13.3", "huggingface-hub==0.36.2"],
}
RELEASES = ("5", *_PINS)


def run_with(release, script, *arguments):
    """Run a script under a release of transformers, and return the JSON on its last line."""
    prelude = "" if release == "5" else f"import sys; sys.path.insert(0, {str(_installed(release))!r})\n"
    return json.loads(run_python("-c", prelude + script, *arguments, USE_TORCH="0").splitlines()[-1])


def _installed(release):
    if release == "4.33" and sys.version_info >= (3, 12):
        pytest.skip("Its tokenizers has no wheel for this Python.")

    def install(folder):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target"]
        subprocess.run([*pip, folder, *_PINS[release]], check=True)

    return models.kept_folder(f"transformers-{release}-{sys.implementation.cache_tag}", install)
