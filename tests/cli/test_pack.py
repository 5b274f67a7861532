import io
import sys

import pytest
from support import chats, models
from support.corpora import documents, json_lines

from piecework import TokenDataset
from piecework.cli import main
from piecework.packing import progress


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.jsonl").write_bytes(json_lines(documents(200)) + b"oops\n")

    def call(arguments):
        with pytest.raises(SystemExit) as stop:
            main(["pack", "-m", str(models.folder("gpt2")), *arguments.split()])
        printed = capsys.readouterr()
        assert not printed.out
        return stop.value.code, printed.err

    return call


def test_progress_and_summary(run, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    status, printed = run(
        "in.jsonl -o a --eod --on-error skip --shard-size 8KiB --row-length 128 --validation .2"
    )
    assert status == 0
    for expected in (" left", "200 documents", "MB/s", "as uint16", "a-validation-00000.bin", "Skipped 1"):
        assert expected in printed
    assert len(TokenDataset("a-00000")) == 8192 // 2 // 128


@pytest.mark.skipif(sys.platform == "win32", reason="no such name can exist")
def test_warnings_keep_a_file_name_from_the_terminal(run, tmp_path):
    (tmp_path / "\x1b[2J").mkdir()
    for name in ("a.txt", "b.png"):
        (tmp_path / "\x1b[2J" / name).write_text("a")
    status, printed = run("* -o out/a --on-error skip")
    assert status == 0 and "left out 1" in printed and "\x1b[2J" not in printed


def test_standard_input_by_line(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"Hello\r\n\r\nworld")))
    assert run("- -o a --text-unit line --eod-token !")[0] == 0
    assert [row.tolist() for row in TokenDataset("a")] == [[15496, 0], [6894, 0]]


@pytest.mark.parametrize(
    ("arguments", "ids"),
    [
        ("--field a --field b", [64, 198, 65]),
        ("--column 2 --skip-lines 1 --csv-delimiter ; --quoting none --format bin", [65, 50256]),
        ("--field b --format bin --no-eod", [65]),
        ("--field b --set add_bos_token=true", [50256, 65]),
        ("--field c --set split_special_tokens=false --no-special-tokens", [50256]),
    ],
)
def test_options_reach_the_output(run, tmp_path, arguments, ids):
    (tmp_path / "in.csv").write_text("a;b;c\na;b;<|endoftext|>\n")
    assert run(f"in.csv -o a {arguments}")[0] == 0
    assert [row[0] for row in TokenDataset("a", length=1)] == ids


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("in.jsonl -o a", 1, "in.jsonl, line 201"),
        ("none.jsonl -o a", 1, "Cannot read none.jsonl"),
        ("in.jsonl -o in.jsonl/a", 1, "Cannot write in.jsonl/a"),
        ("in.jsonl -o data/", 2, "start of the files' names"),
        ("in.jsonl -o a --shard-size large", 2, "is not a size"),
        ("in.jsonl -o a --no-eod --eod-token !", 2, "not both"),
        ("in.jsonl -o a --set model_max_length=8", 2, "would not change what pack writes"),
        ("in.jsonl -o a --set add_bos_token=true --no-special-tokens", 2, "not both"),
        ("in.jsonl -o a --set split_special_tokens=no", 2, "True or False"),
        ("in.jsonl -o a --set max_length=8", 2, "max_length"),
        ("in.jsonl -o a --text-unit word", 2, "one of 'file', 'line', 'paragraph'"),
    ],
)
def test_failures(run, arguments, status, message):
    code, printed = run(arguments)
    assert code == status and message in printed


def test_the_summary_of_conversations(run, tmp_path):
    chats.write(tmp_path / "chats.jsonl", [{"prompt": "a", "completion": "b" + " b" * n} for n in (0, 0, 9)])
    template = "--set chat_template={{messages[0].content}}:{{messages[1:]|join(attribute='content')}}"
    status, printed = run(f"chats.jsonl -o a --chat --loss all {template} --row-length 6 --too-long truncate")
    assert status == 0
    for expected in ("3 conversations, 12 tokens", "9 tokens are learnt: 75.0%", "100.0% full", "Cut 1 "):
        assert expected in printed
