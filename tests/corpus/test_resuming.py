"""Whatever stops a run, the same call ends in the same files."""

import errno
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support import models
from support.corpora import COMMAND, contents, documents, json_lines

from piecework import FileFormatError, MissingFileError, PieceworkError, TokenDataset, pack
from piecework.corpus.sources import Source
from piecework.packing.documents import DocumentEncoder
from piecework.packing.workspace import Workspace

pytestmark = [
    pytest.mark.usefixtures("small_steps"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

LETTERS_FOR_DIGITS = str.maketrans("0123456789", "ghilmnorst")
LAYOUTS = [{"eod": True}, {"shuffle": True, "validation": 0.2, "shard_size": 50_000, "row_length": 64}]


def start_child(work):
    """Run `work` in a fork, which needs no time to start. Its status is 0, an error number, or 255."""
    if pid := os.fork():
        return pid
    status = 255
    try:
        work()
        status = 0
    except PieceworkError as error:
        status = error.errno
    finally:
        os._exit(status)


def status_of(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def assert_nothing_false(folder, *whole):
    """Each file in sight is whole, all are of one output, and a manifest means that all are there."""
    seen = {name: content for name, content in contents(folder).items() if name != "out.unfinished"}
    assert any(seen.items() <= files.items() for files in whole)
    if "out.manifest.json" in seen:
        assert seen in whole
    else:
        with pytest.raises(MissingFileError):
            TokenDataset(folder / "out")


@pytest.fixture
def blocks_encoded(monkeypatch):
    """A list that grows with each block that is tokenized."""
    calls, encode = [], DocumentEncoder.encode
    monkeypatch.setattr(DocumentEncoder, "encode", lambda *call: calls.append(1) or encode(*call))
    return calls


@needs_fork
@pytest.mark.parametrize("layout", LAYOUTS)
def test_kills_at_random_moments(gpt2, corpus, tmp_path, layout):
    started = time.perf_counter()
    pack(gpt2, corpus, tmp_path / "whole/out", **layout)
    duration = time.perf_counter() - started
    whole, draw, kills = contents(tmp_path / "whole"), random.Random(0), 0
    for trial in range(4):
        folder = tmp_path / str(trial)
        folder.mkdir()
        for attempt in range(3):
            child = start_child(lambda: pack(gpt2, corpus, folder / "out", threads=3 - attempt, **layout))  # noqa: B023
            time.sleep(draw.random() * duration)
            os.kill(child, signal.SIGKILL)
            status = status_of(child)
            assert status in (0, -signal.SIGKILL)
            kills += status != 0
            assert_nothing_false(folder, whole)
        pack(gpt2, corpus, folder / "out", **layout)
        assert contents(folder) == whole
    assert kills


@needs_fork
def test_a_kill_at_every_step_of_replacing_an_output(gpt2, corpus, tmp_path):
    def run(folder):
        pack(gpt2, corpus / "b.jsonl.gz", folder / "out", shard_size=30_000, overwrite=True)

    def run_until(folder, last_step):
        steps = itertools.count()

        def kill(event, _):
            if event in ("os.rename", "os.remove", "os.rmdir") and next(steps) == last_step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(kill)
        run(folder)

    pack(gpt2, corpus / "b.jsonl.gz", tmp_path / "old/out", shard_size=20_000)
    run(tmp_path / "new")
    old, new = contents(tmp_path / "old"), contents(tmp_path / "new")
    for step in itertools.count():
        folder = shutil.copytree(tmp_path / "old", tmp_path / str(step))
        if status_of(start_child(lambda: run_until(folder, step))) == 0:  # noqa: B023
            break
        assert_nothing_false(folder, old, new)
        run(folder)
        assert contents(folder) == new
    assert step > 10


@needs_fork
@pytest.mark.parametrize("name", ["megatron", "npy", "parquet"])
def test_writes_that_fail_part_way(gpt2, corpus, tmp_path, name):
    import resource

    def run_within(size):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        pack(gpt2, corpus, tmp_path / "cramped/out", format=name)

    pack(gpt2, corpus, tmp_path / "whole/out", format=name)
    for size in (0, 100, 5000, 50_000):
        assert status_of(start_child(lambda: run_within(size))) == errno.EFBIG  # noqa: B023
        assert_nothing_false(tmp_path / "cramped", {})
    pack(gpt2, corpus, tmp_path / "cramped/out", format=name)
    assert contents(tmp_path / "cramped") == contents(tmp_path / "whole")


def test_a_disk_that_is_really_full(gpt2, corpus, tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace for a small disk")
    script = """
        mkdir disk && mount -t tmpfs -o size=100k none disk && ! "$@" &&
        mount -o remount,size=9m disk && "$@" && cp -r disk resumed
    """
    command = [sys.executable, "-c", COMMAND, "pack", "-m", models.folder("gpt2"), corpus, "-o", "disk/out"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(os.path.abspath(path) for path in sys.path)}  # noqa: PTH100
    result = subprocess.run(
        [*private, "sh", "-c", script, "sh", *command],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "No space left on device. Finished work is kept" in result.stderr and "Resuming" in result.stderr
    assert "Traceback" not in result.stderr
    pack(gpt2, corpus, tmp_path / "whole/out")
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")


def stop_before_the_end(tokenizer, inputs, prefix, **options):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Workspace, "publish", lambda *_: signal.default_int_handler(signal.SIGINT, None))
        pack(tokenizer, inputs, prefix, **options)
    return sorted(Path(f"{prefix}.unfinished/parts").iterdir())


def test_only_damaged_work_is_done_again(gpt2, corpus, tmp_path, blocks_encoded):
    pack(gpt2, corpus, tmp_path / "whole/out")
    total = len(blocks_encoded)
    parts = stop_before_the_end(gpt2, corpus, tmp_path / "resumed/out")
    largest, second, third = sorted(parts, key=lambda path: -path.stat().st_size)[:3]
    os.truncate(largest, largest.stat().st_size - 500)
    second.write_bytes(second.read_bytes()[:-300] + bytes(300))  # as after a power cut
    third.write_bytes(third.read_bytes()[:-300] + b"\xff" * 200 + third.read_bytes()[-100:])
    blocks_encoded.clear()
    pack(gpt2, corpus, tmp_path / "resumed/out")
    assert 3 <= len(blocks_encoded) <= 9 < total / 10
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")


def test_changes_between_runs_are_noticed(gpt2, bert, tmp_path, blocks_encoded, caplog):
    inputs = [tmp_path / "large.jsonl", tmp_path / "small.jsonl"]
    inputs[0].write_bytes(json_lines(documents(300)))
    inputs[1].write_bytes(json_lines(["one"]))
    stop_before_the_end(gpt2, inputs, tmp_path / "a")
    inputs[1].write_bytes(json_lines(["two"]))
    os.utime(inputs[1], (1, 1))
    blocks_encoded.clear()
    pack(gpt2, inputs, tmp_path / "a")
    assert len(blocks_encoded) == 1 and "have changed" in caplog.text
    assert TokenDataset(tmp_path / "a")[-1].tolist() == gpt2.encode("two")

    stop_before_the_end(gpt2, inputs, tmp_path / "b")
    stop_before_the_end(bert, inputs, tmp_path / "b")
    pack(bert, inputs, tmp_path / "b", eod=True)
    assert TokenDataset(tmp_path / "b")[-1].tolist() == [101, 2048, 102]


def test_an_input_that_changes_during_the_run(gpt2, tmp_path, monkeypatch):
    source = tmp_path / "in.jsonl"
    source.write_bytes(json_lines(["a"]))
    encode = DocumentEncoder.encode
    monkeypatch.setattr(DocumentEncoder, "encode", lambda *call: os.utime(source, (1, 1)) or encode(*call))
    with pytest.raises(FileFormatError, match="changed while it was read"):
        pack(gpt2, source, tmp_path / "out")


@pytest.mark.parametrize(
    "wrong", [json_lines(["wrong"] * 500), json_lines(["wrong"] * 499) + b"{" * 18], ids=len
)
def test_an_input_that_is_swapped_and_put_back(gpt2, save, tmp_path, monkeypatch, wrong):
    source, other = save("in.jsonl", json_lines(["right"] * 500)), save("other.jsonl", wrong)
    shutil.copystat(source, other)
    open_source = Source.open

    def open_the_other(self):
        time.sleep(0.02)  # for the file system's clock to tick
        source.rename(tmp_path / "kept")
        other.rename(source)
        file = open_source(self)
        (tmp_path / "kept").replace(source)
        return file

    with monkeypatch.context() as patch, pytest.raises(FileFormatError, match="changed while it was read"):
        patch.setattr(Source, "open", open_the_other)
        pack(gpt2, source, tmp_path / "out")
    pack(gpt2, source, tmp_path / "out")
    assert set(map(gpt2.decode, TokenDataset(tmp_path / "out"))) == {"right"}


@needs_fork
@pytest.mark.parametrize("wait", ["one long word", "a silent pipe"])
def test_ctrl_c_ends_what_a_worker_is_in_the_middle_of(wait, gpt2, tmp_path, monkeypatch, request):
    former = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, former))
    outcomes, encode = [], DocumentEncoder.encode
    reading, writing = os.pipe()

    def interrupt():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    def watched(*call):
        outcomes.append("begun")
        interrupt()
        encode(*call)
        outcomes.append("finished")

    with os.fdopen(reading) as pipe, os.fdopen(writing, "wb"):
        if wait == "a silent pipe":
            source, expected = "-", []
            monkeypatch.setattr(sys, "stdin", pipe)
            threading.Timer(0.2, interrupt).start()
        else:
            source, expected = tmp_path / "word.txt", ["begun"]
            source.write_text(random.Random(0).randbytes(15_000_000).hex().translate(LETTERS_FOR_DIGITS))
            monkeypatch.setattr(DocumentEncoder, "encode", watched)
        with pytest.raises(KeyboardInterrupt):
            pack(gpt2, source, tmp_path / "out", input_format="text")
    assert outcomes == expected
