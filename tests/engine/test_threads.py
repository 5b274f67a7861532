"""How many threads are used by default."""

import os

import pytest

from piecework import threads

V1 = "cpu,cpuacct/docker/cpu.cfs_quota_us", "cpu,cpuacct/docker/cpu.cfs_period_us"


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "200000 100000\n"}, [2]),
        ("0::/", {"cpu.max": "150000 100000\n"}, [2]),
        ("0::/", {"cpu.max": "1000 100000\n"}, [1]),
        ("0::/", {"cpu.max": "max 100000\n"}, []),
        ("0::/", {"cpu.max": ""}, []),
        ("0::/pod/a:b", {"pod/a:b/cpu.max": "800000 100000", "pod/cpu.max": "300000 100000"}, [8, 3]),
        ("0::/only/on/the/host", {"cpu.max": "400000 100000"}, [4]),
        ("5:memory:/docker\n4:cpu,cpuacct:/docker\n", {V1[0]: "250000\n", V1[1]: "100000\n"}, [3]),
        ("4:cpu,cpuacct:/docker", {V1[0]: "-1\n", V1[1]: "100000\n"}, []),
        ("3:cpuset:/", {"cpu.max": "100000 100000"}, []),
        ("", {}, []),
    ],
)
def test_quotas_of_control_groups(membership, files, expected, tmp_path):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert list(threads.quotas(tmp_path, membership)) == expected


@pytest.mark.parametrize(("cores", "quota", "expected"), [(64, None, 64), (64, 3, 3), (2, 3, 2)])
def test_the_lesser_of_affinity_and_quota_counts(cores, quota, expected, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)), raising=False)
    monkeypatch.setattr(threads, "_quota", lambda: quota)
    assert threads.default_threads() == expected
