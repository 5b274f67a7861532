"""Ray is imported only inside `loopback_only`, in this process and in the command's."""

import os
import signal
import subprocess
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import pytest
from support import chats, models
from support.corpora import contents, documents, json_lines

from piecework import FileFormatError, UsageError, pack
from piecework.packing import ray_cluster, ray_runner, thread_runner

pytestmark = [
    pytest.mark.skipif(not find_spec("ray") or sys.platform == "win32", reason="needs Ray and signals"),
]


@pytest.fixture(scope="module")
def two_nodes():
    with ray_cluster.loopback_only():
        import ray
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "object_store_memory": 80 << 20, "include_dashboard": False}
        cluster = Cluster(initialize_head=True, head_node_args=node)
        try:
            cluster.add_node(**node)
            ray.init(cluster.address)
            assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"] * 2
        except BaseException:
            cluster.shutdown()
            raise
    yield cluster.address
    ray.shutdown()
    cluster.shutdown()


def test_a_cluster_that_loses_a_worker_writes_the_same_bytes(
    two_nodes, gpt2, corpus, tmp_path, small_steps, monkeypatch
):
    marks = tmp_path / "marks"
    marks.mkdir()
    run_unit = ray_runner._run_unit

    def run_unit_or_die(*arguments):
        """The first worker to reach the compressed file dies with its part unfinished."""
        import time

        import ray

        (marks / ray.get_runtime_context().get_node_id()).touch()
        deadline = time.monotonic() + 60
        while len(list(marks.iterdir())) < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
        if arguments[3].source.name.endswith(".gz") and not (tmp_path / "killed").exists():
            write_frame = thread_runner.write_frame

            def write_and_die(file, frame):
                write_frame(file, frame)
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)

            thread_runner.write_frame = write_and_die
        return run_unit(*arguments)

    layout = {"eod": True, "shuffle": True, "shard_size": 50_000}
    pack(gpt2, corpus, tmp_path / "threads/out", **layout)
    monkeypatch.setattr(ray_runner, "_run_unit", run_unit_or_die)
    pack(gpt2, corpus, tmp_path / "ray/out", ray=two_nodes, **layout)
    assert (tmp_path / "killed").exists() and len(list(marks.iterdir())) == 2
    assert contents(tmp_path / "ray") == contents(tmp_path / "threads")


def test_conversations_follow_each_jobs_own_template(two_nodes, tmp_path, small_steps):
    path = chats.write(tmp_path / "in.jsonl", ({"messages": chat} for chat in chats.many(200)))
    for name, template in enumerate([chats.TEMPLATE, "Now: " + chats.TEMPLATE]):
        tokenizer, layout = chats.tokenizer(template), {"chat": True, "row_length": 256}
        pack(tokenizer, path, tmp_path / f"threads{name}/out", **layout)
        pack(tokenizer, path, tmp_path / f"ray{name}/out", ray=two_nodes, **layout)
        assert contents(tmp_path / f"ray{name}") == contents(tmp_path / f"threads{name}")


def test_errors_come_back_as_themselves(two_nodes, gpt2, tmp_path, small_steps):
    (tmp_path / "a.jsonl").write_bytes(json_lines(documents(300)) + b"{")
    (tmp_path / "b.csv").write_text("body\n")
    with pytest.raises(FileFormatError, match="line 301"):
        pack(gpt2, tmp_path / "a.jsonl", tmp_path / "out", ray=two_nodes)
    with pytest.raises(FileFormatError, match="no field 'text'"):
        pack(gpt2, tmp_path / "b.csv", tmp_path / "out", ray=two_nodes)
    with pytest.raises(UsageError, match="cannot read standard input"):
        pack(gpt2, "-", tmp_path / "out", ray=two_nodes)
    with pytest.raises(UsageError, match="no node has more than 1"):
        pack(gpt2, tmp_path / "a.jsonl", tmp_path / "out", ray=two_nodes, threads=2)


def test_the_command_starts_a_local_cluster(gpt2, corpus, tmp_path):
    command = ["pack", "-m", models.folder("gpt2"), corpus, "-o", tmp_path / "ray/out", "--ray", "local"]
    subprocess.run([sys.executable, "-m", "piecework", *command], check=True)
    pack(gpt2, corpus, tmp_path / "threads/out")
    assert contents(tmp_path / "ray") == contents(tmp_path / "threads")


def test_a_local_cluster_is_refused_once_it_is_too_late_to_confine_it(gpt2, corpus, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(is_initialized=lambda: False))
    monkeypatch.delenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", raising=False)
    with pytest.raises(UsageError, match="already imported"):
        pack(gpt2, corpus, tmp_path / "out", ray="local")
