"""Every fuzz target takes its own seeds, and a few changed copies of them, so that none can rot."""

import contextlib
import importlib
import os
import random
import tempfile
from pathlib import Path

import pytest

from piecework import PieceworkError

ROOT = Path(__file__).parents[1]


def flip_a_bit(data, max_size):
    place = len(data) // 2
    return data[:place] + bytes(byte ^ 1 for byte in data[place : place + 1]) + data[place + 1 :]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("fuzz/targets/[a-z]*.py")))
def test_a_target_runs_its_seeds(name, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    monkeypatch.setenv("PIECEWORK_CACHE", os.devnull)
    from fuzz.mutation import mutate

    target, rng = importlib.import_module(f"fuzz.targets.{name}"), random.Random(0)
    seeds = list(target.seeds())
    assert len({len(seed) for seed in seeds}) == 1
    for seed in seeds:
        target.run(Path(tempfile.mkdtemp(dir=tmp_path)), *seed)
        with contextlib.suppress(PieceworkError):
            target.run(Path(tempfile.mkdtemp(dir=tmp_path)), *mutate(seed, rng, flip_a_bit))
