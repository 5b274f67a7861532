import json

import pytest
from support import models
from support.training import documents

import piecework
from piecework.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    lines = [json.dumps({"text": text}) for text in documents(60)]
    (tmp_path / "corpus.jsonl").write_text("\n".join(lines))

    def run(command):
        with pytest.raises(SystemExit) as exit:
            main([*command.split(), "-m", str(models.folder("bert-uncased"))])
        return exit.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("command", "size", "side_file"),
    [
        ("train --vocab-size 700", 700, "report.json"),
        ("extend --add 50", 30572, "spellings.json"),
        ("prune --keep 2000", 2000, "id_map.json"),
    ],
)
def test_a_command_saves_its_result_and_reports(run, tmp_path, command, size, side_file):
    status, out, err = run(f"{command} corpus.jsonl -o out")
    assert status == 0
    assert "Tokens per byte" in out and "Unknown tokens" in out
    assert "Documents" in err
    assert len(piecework.load("out")) == size
    assert (tmp_path / "out" / side_file).exists()


def test_held_out_text_can_be_named(run, tmp_path):
    (tmp_path / "unseen.txt").write_text("twelve bytes")
    assert "12 bytes" in run("extend --add 5 corpus.jsonl --held-out unseen.txt -o out")[1]


def test_a_folder_in_use_is_refused_before_any_work(run):
    status, _, err = run("train --vocab-size 700 absent.jsonl -o .")
    assert (status, "in use" in err) == (2, True)


def test_a_failure_leaves_no_folder(run, tmp_path):
    (tmp_path / "empty.jsonl").touch()
    assert "corpus is empty" in run("prune empty.jsonl -o out")[2]
    assert "cannot be reached" in run("extend --add 1000000 corpus.jsonl -o out")[2]
    assert not (tmp_path / "out").exists()
