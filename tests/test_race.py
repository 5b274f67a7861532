"""The race runs, and tells an exact peer from one that differs."""

import subprocess
import sys
from pathlib import Path

from support import small
from support.texts import PROSE
from tokenizers import Tokenizer, normalizers

RACE = Path(__file__).parents[1] / "benchmarks" / "race.py"


def test_only_equal_output_gets_a_ratio(tmp_path):
    small.load(tmp_path / "plain", "gpt2").save_pretrained(tmp_path / "model")
    (tmp_path / "text.txt").write_text("\n\n".join(PROSE), encoding="utf-8")
    options = ["--text", "text.txt", "-m", "model", "--jobs", "bulk", "--rounds", "1", "--only", "tokenizers"]

    def race(*more):
        command = [sys.executable, RACE, *options, *more]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    done = race()
    assert done.returncode == 0 and "x tokenizers" in done.stdout, done.stdout + done.stderr

    other = Tokenizer.from_file(str(tmp_path / "model" / "tokenizer.json"))
    other.normalizer = normalizers.Lowercase()
    other.save(str(tmp_path / "other.json"))
    done = race("--tokenizer-json", "other.json")
    assert done.returncode == 1 and "differs on" in done.stdout
