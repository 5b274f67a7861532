"""Race piecework against the tokenizers that are installed, on your own text.

    python benchmarks/race.py --text corpus.jsonl -m google-bert/bert-base-chinese
    python benchmarks/race.py --text corpus.jsonl -m openai-community/gpt2 --jobs bulk long --cores 4
    python benchmarks/race.py --text corpus.jsonl -m jieba --jobs bulk call

The peers are tokenizers, transformers, tiktoken, sentencepiece, fastokens (also under transformers),
gigatoken, kitoken, nanotoken, snaptokens, splintr, tokie, tuetoken, jieba and rjieba. For a second version
of one, such as tokenizers 1.0, race again with --peers.

Each measurement is a new process, pinned to its cores, that meets its text once. Entrants take turns, and
the best round counts. The slow ones get the first 2 MB. The first 2,000 outputs are
compared with the original library's, and a peer that differs is shown but is nobody's bar. A ratio above 1
is in piecework's favour. The exit status is 1 if piecework fails or differs.

Jobs:
  bulk        all documents in one call, to the entrant's fastest form of output
  long        the same, joined into one text
  call        one sentence a call, to a list
  batch       32 lines a call, padded and truncated, to NumPy
  decode      one document's ids a call
  chat        a conversation of one sentence a call, to ids
  load        import, load and encode one line
  first-load  the same, with no table cache
  memory      what a loaded tokenizer holds, and the peak of `bulk` beyond its input and its ids (Linux)
  runs        a million characters with no break: one letter, spaces, random letters, random ideographs
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from importlib.machinery import PathFinder
from pathlib import Path

from racing.entrants import SLOW, Model, able_to_run
from racing.measure import Result, Trial
from racing.models import prepare
from racing.texts import RUNS

from piecework import PieceworkError
from piecework.threads import default_threads

GROUPS = {"memory": ["loaded-memory", "bulk-memory"], "runs": [f"run-{kind}" for kind in RUNS]}
JOBS = ["bulk", "long", "call", "batch", "decode", "chat", "load", "first-load", *GROUPS]
COSTS = {"load": "ms", "first-load": "ms", "loaded-memory": "MB", "bulk-memory": "MB"}  # the rest are MB/s
SHORT_JOBS = "call", "batch", "decode", "chat"
OURS = "piecework"


class Race:
    """The entrants that can run one model here."""

    def __init__(self, args: argparse.Namespace, model: Model) -> None:
        self.args, self.model = args, model
        self.entrants = [
            name
            for name in able_to_run(model)
            if name == OURS or (name in (args.only or [name]) and self._is_installed(name))
        ]

    def run(self, job: str, cores: int) -> float | None:
        """Print one job's results. Return piecework's figure, if its output is exact."""
        better, unit = min if job in COSTS else max, COSTS.get(job, "MB/s")
        results, failures = self._rounds(job, cores)
        best = {name: better(result.figure for result in rounds) for name, rounds in results.items()}
        judge = next(iter(results.values()), [Result(0, [])])[0]
        wrong = {name: max(differences(judge, one) for one in rounds) for name, rounds in results.items()}
        rivals = {name: figure for name, figure in best.items() if not wrong[name]}
        ours = rivals.pop(OURS, None)
        verdict = "piecework has no exact result" if ours is None else "no exact rival"
        if ours and rivals:
            rival = better(rivals, key=rivals.__getitem__)
            verdict = f"{rivals[rival] / ours if job in COSTS else ours / rivals[rival]:.2f}x {rival}"
        print(f"{job}, {cores} core{'s' * (cores > 1)}: {verdict}")
        for name, figure in best.items():
            print(f"  {name:<23}{figure:9.1f} {unit}" + f"  differs on {wrong[name]}" * bool(wrong[name]))
        for name, cause in failures.items():
            print(f"  {name:<23}   failed: {cause:.90}")
        sys.stdout.flush()
        return ours

    def _rounds(self, job: str, cores: int) -> tuple[dict[str, list[Result]], dict[str, str]]:
        results: dict[str, list[Result]] = {}
        failures: dict[str, str] = {}
        for turn in range(1 if job in GROUPS["memory"] else self.args.rounds):
            for name in self.entrants:
                if (turn and (name in failures or name not in results)) or (
                    name in SLOW and job == "bulk-memory"
                ):
                    continue
                trial = Trial(name, job, self.model, str(self.args.text), self._megabytes(name, job), cores)
                try:
                    if result := self._measure(trial):
                        results.setdefault(name, []).append(result)
                except subprocess.TimeoutExpired:
                    failures[name] = f"not done in {self.args.timeout:g} s"
                except subprocess.CalledProcessError as error:
                    failures[name] = cause_of(error)
        return results, failures

    def _megabytes(self, name: str, job: str) -> float:
        if name in SLOW and job not in GROUPS["runs"]:
            return min(self.args.megabytes, 2)
        return min(self.args.megabytes, 10) if job in SHORT_JOBS else self.args.megabytes

    def _is_installed(self, name: str) -> bool:
        return all(PathFinder.find_spec(module, self._path(name)) for module in name.split("+"))

    def _path(self, name: str) -> list[str]:
        return [str(self.args.peers), *sys.path] if self.args.peers and name != OURS else sys.path

    def _measure(self, trial: Trial) -> Result | None:
        variables = {
            "PYTHONPATH": os.pathsep.join(self._path(trial.entrant)),
            "RAYON_NUM_THREADS": str(trial.cores),
        }
        with tempfile.TemporaryDirectory() as empty:
            if trial.job == "first-load":
                variables |= {"PIECEWORK_CACHE": empty, "TMPDIR": empty}  # jieba's cache is in the latter
            done = subprocess.run(
                [sys.executable, "-m", "racing.measure", json.dumps(trial)],
                env=os.environ | variables,
                capture_output=True,
                text=True,
                timeout=self.args.timeout,
                check=True,
            )
        result = json.loads(done.stdout.splitlines()[-1])
        return result and Result(*result)


def cause_of(error: subprocess.CalledProcessError) -> str:
    """Return the line that names the last exception."""
    lines = [line for line in error.stderr.splitlines() if re.match(r"[\w.]+(Error|Exception)\b", line)]
    return lines[-1] if lines else f"exit status {error.returncode}"


def differences(judge: Result, other: Result) -> int:
    """Count the outputs that differ, of those that both have. A slow entrant's last may be cut short."""
    pairs = list(zip(judge.checksums, other.checksums, strict=False))
    return sum(a != b for a, b in (pairs if len(judge.checksums) == len(other.checksums) else pairs[:-1]))


def parse_arguments() -> argparse.Namespace:
    """Return the command line's options."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--text", type=Path, required=True, help='a .jsonl file with a "text" field, or plain UTF-8')
    add("-m", "--model", default="openai-community/gpt2", help='hub name, folder, file, or "jieba"')
    add("--family", help="as for piecework.load")
    add("--tokenizer-json", type=Path, help="the same model for the peers, if it comes without this file")
    add("--jobs", nargs="+", choices=JOBS, default=["bulk", "call", "load"], metavar="JOB")
    add("--cores", type=int, default=1, help="also run bulk and long on this many, and print the gain")
    add("--megabytes", type=float, default=100, help="read at most this much of the file")
    add("--rounds", type=int, default=3)
    add("--timeout", type=float, default=120, help="seconds for one measurement")
    add("--only", nargs="+", metavar="PEER", help="race just these peers")
    add("--peers", type=Path, help="a site-packages folder to take the peers from")
    args = parser.parse_args()
    if not args.text.is_file():
        parser.error(f"there is no file {args.text}")
    if not 1 <= args.cores <= default_threads():
        parser.error(f"--cores must be from 1 to {default_threads()} here")
    return args


def main() -> int:
    """Run each job, and return the exit status."""
    args = parse_arguments()
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        try:
            race = Race(args, prepare(args.model, args.family, args.tokenizer_json, Path(folder)))
        except PieceworkError as error:
            sys.exit(str(error))
        print(f"{args.model} on {args.text.name}: {', '.join(race.entrants)}")
        for job in (job for name in args.jobs for job in GROUPS.get(name, [name])):
            figures.append(one := race.run(job, 1))
            if args.cores > 1 and job in ("bulk", "long"):
                figures.append(many := race.run(job, args.cores))
                if one and many:
                    print(f"{job}: piecework on {args.cores} cores is {many / one:.2f}x piecework on one")
    return int(None in figures)


if __name__ == "__main__":
    sys.exit(main())
