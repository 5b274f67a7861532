"""What all commands share: help, errors, standard input, pipes and Ctrl-C."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import models
from support.command_line import COMMAND, output, parse, run

import piecework
from piecework import cli

NAMES = [command.__name__ for command in cli.COMMANDS]

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals, pipes or a pseudo-terminal")


def test_version():
    assert output("--version") == f"piecework {piecework.__version__}\n"


@pytest.mark.parametrize("name", ["", *NAMES])
def test_help_has_an_example_that_parses(name, capsys):
    with pytest.raises(SystemExit) as stop:
        cli.main([*name.split(), "--help"])
    assert stop.value.code == 0
    [example] = re.findall(rf"Example:\n    (piecework {name}.*)", capsys.readouterr().out)
    parse(example)


def test_starting_imports_nothing_heavy():
    code = (
        "import sys, piecework.cli; print(*{'numpy', 'rich', 'pyarrow', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["cut", "--user-dict", "no\x1b[2Jfile", "a"], 1, r"no\x1b[2Jfile"),
        (["encode", "-m", "./missing/folder", "a"], 1, "missing"),
        (["encode", "a"], 2, "--model"),
        (["encode", "-m", "x", "--set", "lower", "a"], 2, "KEY=VALUE"),
        (["show", "-m", "x", "--family", "bert", "--family", "auto", "a"], 2, "once for each"),
        (["cut", "--mode", "fast", "a"], 2, "precise"),
    ],
)
def test_errors_are_messages(arguments, status, cause):
    got, printed, messages = run(*arguments)
    assert (got, printed) == (status, "")
    assert cause in messages
    assert "Traceback" not in messages


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_standard_input_as_editors_save_it(encoding):
    assert output("cut", given="我们学习\r\n\r\n你好".encode(encoding)) == "我们 学习\n\n你好\n"


def test_input_in_another_encoding_is_refused():
    status, _, messages = run("cut", given="a\n我们".encode("gbk"))
    assert status == 1
    assert "line 2: the text is not UTF-8" in messages


def test_text_is_utf8_in_an_ascii_locale(monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    assert output("cut", given="我们学习") == output("cut", "我们学习") == "我们 学习\n"


def test_messages_are_utf8_in_any_code_page(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "渡轮é.txt" in run("cut", "--user-dict", "渡轮é.txt", "a")[2]


CALLS = {
    "encode": "",
    "decode": "1 2",
    "count": "-",
    "show": "",
    "cut": "",
    "chunk": "--max-tokens 8 -",
    "pack": "- -o out",
    "verify": "-",
    "train": "--vocab-size 259 - -o out",
    "extend": "--add 1 - -o out",
    "prune": "- -o out",
}


@pytest.mark.parametrize(
    ("name", "lines"), [*((name, 9) for name in ["--help", *NAMES]), ("cut", 5000), ("show", 2000)]
)
def test_a_closed_pipe_ends_quietly(name, lines, tmp_path, monkeypatch):
    """A short result fails when it is flushed at the end, and a long one on its way."""
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    model = [] if name in ("--help", "cut") else ["-m", models.folder("gpt2")]
    command = [*COMMAND, name, *model, *([] if name == "--help" else CALLS[name].split())]
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        command, input=b"zqzq\n" * lines, stdout=writer, stderr=subprocess.PIPE, cwd=tmp_path
    )
    os.close(writer)
    assert done.returncode == (name != "pack")  # which prints no result
    if "-o" in command:  # these report their progress, and have saved their work
        assert list(tmp_path.glob("out*")) and not re.search(rb"Error|Exception|Errno", done.stderr)
    else:
        assert done.stderr == b""


def test_arguments_are_taken_as_they_are(monkeypatch):
    monkeypatch.setenv("FERRY", "boat")
    assert output("cut", "--json", "$FERRY") == '["$", "FERRY"]\n'


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full disk")
def test_a_full_disk_is_reported():
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([*COMMAND, "cut", "a"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)


@posix_only
def test_ctrl_c_ends_quietly(monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

    def heed_ctrl_c():  # a job in the background inherits "ignore"
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen([*COMMAND, "cut"], bufsize=0, preexec_fn=heed_ctrl_c, **pipes) as process:
        process.stdin.write(b"ready\n")
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, b"")


@posix_only
def test_control_characters_reach_a_pipe_but_not_a_terminal():
    assert output("cut", "a\x1bb") == "a \x1b b\n"
    screen, terminal = os.openpty()
    subprocess.run([*COMMAND, "cut", "a\x1bb"], stdout=terminal, check=True)
    assert os.read(screen, 100).strip() == rb"a \x1b b"
    os.close(screen)
    os.close(terminal)
