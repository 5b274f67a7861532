"""A cache in any state costs time and nothing else."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from support import small
from support.engines import run_python

from piecework import _native, cache

CONTENT = bytes(range(256)) * 40
needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX's files")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PIECEWORK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def is_built(key="key", kind="kind"):
    """Ask for an entry, check it, and tell whether it had to be built."""
    build = mock.Mock(return_value=CONTENT)
    assert cache.cached(kind, key, build) == CONTENT
    return build.called


def test_an_entry_is_built_once_for_its_kind_key_and_build(monkeypatch):
    assert [is_built(), is_built(), is_built(key="other"), is_built(kind="other")] == [
        True,
        False,
        True,
        True,
    ]
    monkeypatch.setattr(_native, "BUILD_ID", "another build")
    assert is_built()


def test_an_empty_entry_is_kept_too():
    assert cache.cached("kind", "key", bytes) == cache.cached("kind", "key", pytest.fail) == b""


def test_digests_tell_apart_where_parts_end():
    assert len({cache.digest(*parts) for parts in (["ab", "c"], ["a", "bc"], ["abc"], ["\ud800"])}) == 4


DAMAGE = {
    "empty": lambda data: b"",
    "shorter than a checksum": lambda data: data[:5],
    "truncated": lambda data: data[:-1],
    "longer": lambda data: data + b"\0",
    "one bit": lambda data: data[:100] + bytes([data[100] ^ 1]) + data[101:],
    "zeros": lambda data: bytes(len(data)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_replaced(damage, folder):
    is_built()
    [entry] = folder.iterdir()
    entry.chmod(0o600)
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    assert [is_built(), is_built()] == [True, False]


def test_an_entry_under_another_name_is_not_trusted(folder):
    is_built("first"), is_built("second")
    one, other = folder.iterdir()
    one.replace(other)
    assert is_built("first") and is_built("second")


def test_a_file_in_place_of_the_folder(folder):
    folder.write_text("mine")
    assert is_built() and is_built()
    assert folder.read_text() == "mine"


def test_a_folder_in_place_of_an_entry(folder):
    is_built()
    [entry] = folder.iterdir()
    entry.unlink()
    entry.mkdir()
    assert is_built()
    assert list(folder.iterdir()) == [entry]


@needs_posix
def test_a_full_disk_leaves_no_draft(folder):
    script = (
        "import resource; from piecework.cache import cached;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100));"
        "print(len(cached('kind', 'key', lambda: bytes(100_000))))"
    )
    assert run_python("-B", "-c", script).strip() == "100000"
    assert not list(folder.iterdir())


@needs_posix
def test_what_is_made_is_private_and_an_entry_cannot_be_written_over(folder):
    is_built()
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o400]


@needs_posix
@pytest.mark.parametrize("mode", [0o775, 0o2770, 0o1777])
def test_a_folder_that_others_may_write_to_gets_a_private_one(mode, folder):
    is_built()
    folder.chmod(mode)
    assert [is_built(), is_built()] == [True, False]
    own = folder / f"user-{os.geteuid()}"
    assert own.stat().st_mode & 0o077 == 0 and len(list(own.iterdir())) == 1


@needs_posix
@pytest.mark.parametrize("fault", ["group", "link", "owner"])
def test_a_private_folder_that_is_not_so_is_refused_with_one_warning(fault, folder, monkeypatch, caplog):
    if fault == "owner":
        monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    (folder / "elsewhere").mkdir(0o700, parents=True)
    folder.chmod(0o775)
    own = folder / f"user-{os.geteuid()}"
    if fault == "link":
        own.symlink_to("elsewhere")
    else:
        own.mkdir()
        own.chmod(0o770 if fault == "group" else 0o700)
    assert is_built() and is_built() and not list(own.iterdir())
    assert caplog.text.count("compiled on each load") == 1


@needs_posix
def test_an_entry_that_others_may_write_to_is_replaced(folder):
    is_built()
    next(folder.iterdir()).chmod(0o666)
    assert [is_built(), is_built()] == [True, False]


@needs_posix
@pytest.mark.parametrize("is_filled", [False, True])
def test_a_read_only_home_costs_only_time(tmp_path, is_filled):
    """Permissions do not bind root, so it becomes another user."""
    script = """
import os, sys
from pathlib import Path
from piecework.cache import cached
os.chdir(sys.argv[1])
if os.geteuid() == 0:
    os.chown(".", 65534, 65534)
    os.setuid(65534)
os.mkdir("home")
if sys.argv[2] == "True":
    cached("kind", "key", lambda: b"kept")
paths = [Path("home"), *Path("home").rglob("*")]
for path in paths:
    path.chmod(0o500)
print(*(bytes(cached("kind", key, lambda: b"built")).decode() for key in ("key", "new", "new")))
print(len(paths) == 1 + len([*Path("home").rglob("*")]))
"""
    printed = run_python(
        "-c", script, tmp_path, is_filled, HOME="home", PIECEWORK_CACHE="", XDG_CACHE_HOME=""
    )
    assert printed.split() == ["kept" if is_filled else "built", "built", "built", "True"]


@needs_posix
def test_a_chosen_folder_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PIECEWORK_CACHE", "~/tables")
    is_built()
    assert len(list((tmp_path / "tables").iterdir())) == 1


@needs_posix
def test_the_default_place_follows_xdg(tmp_path, monkeypatch):
    monkeypatch.delenv("PIECEWORK_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    is_built()
    assert len(list((tmp_path / "piecework").iterdir())) == 1


def test_writers_may_race(folder):
    barrier = threading.Barrier(8)

    def build():
        barrier.wait(60)
        return CONTENT

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: cache.cached("kind", "key", build), range(8))) == [CONTENT] * 8
    assert len(list(folder.iterdir())) == 1 and not is_built()


def test_an_entry_that_was_written_meanwhile_is_left_in_place(folder):
    files = []

    def build():
        is_built()
        files.extend(path.stat().st_ino for path in folder.iterdir())
        return CONTENT

    assert cache.cached("kind", "key", build) == CONTENT
    assert [path.stat().st_ino for path in folder.iterdir()] == files


def test_processes_may_write_read_and_evict_at_once(folder):
    script = """
from piecework import cache
cache._FOLDER_BUDGET = 300_000
for turn in range(300):
    content = bytes([turn % 5]) * 100_000
    assert cache.cached("kind", str(turn % 5), lambda: content) == content
"""
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: run_python("-c", script), range(3))) == [""] * 3
    assert not list(folder.glob("*.draft.*"))


@needs_posix
def test_the_oldest_entries_give_way_and_stay_readable_for_their_users(folder, monkeypatch):
    monkeypatch.setattr(cache, "_FOLDER_BUDGET", 2.5 * len(CONTENT))
    is_built("old")
    os.utime(next(folder.iterdir()), (0, 0))
    in_use = cache.cached("kind", "old", pytest.fail)
    (folder / "notes.txt").write_bytes(CONTENT * 9)
    is_built("new"), is_built("newer")
    assert (is_built("new"), is_built("newer"), is_built("old")) == (False, False, True)
    assert in_use == CONTENT and (folder / "notes.txt").exists()


def test_a_tokenizer_gives_the_same_ids_from_a_cache_in_any_state(folder, tmp_path):
    script = (
        "import piecework, sys; print(piecework.load(sys.argv[1], family='gpt2').encode('The ferry, 渡轮'))"
    )
    model = small.write(tmp_path / "model", "gpt2")
    cold = run_python("-c", script, model)
    assert run_python("-c", script, model) == cold
    for entry in list(folder.iterdir()):
        entry.chmod(0o600)
        entry.write_bytes(entry.read_bytes()[::-1])
    assert run_python("-c", script, model) == cold
    assert run_python("-c", script, model, PIECEWORK_CACHE=os.devnull) == cold
