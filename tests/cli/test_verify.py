"""`piecework verify`."""

import json
from importlib.metadata import version

import pytest
from support import models
from support.texts import PROSE

from piecework.cli import main
from piecework.integrations.verify import shrink


@pytest.fixture
def verify(tmp_path, capsys):
    def run(model, texts, *options):
        corpus = tmp_path / "corpus.jsonl"
        corpus.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        with pytest.raises(SystemExit) as stopped:
            main(["verify", "-m", str(models.folder(model)), str(corpus), *options])
        return stopped.value.code, *capsys.readouterr()

    return run


def test_equal_results(verify):
    status, out, err = verify("bert-cased", ["\ud800", *PROSE], "--set", "do_lower_case=true", "--limit", "9")
    assert (status, out[:23]) == (0, "0 of 8 documents differ")
    assert "line 1: transformers cannot encode a lone surrogate" in err


@pytest.mark.skipif(version("transformers") < "5", reason="transformers 4 follows this file")
def test_a_difference_is_shrunk_and_blamed(verify):
    status, out, _ = verify("smollm2", [PROSE[0], f"{PROSE[1]}   1987 {PROSE[0]}"])
    assert status == 1
    assert "line 2: different ids for '  1'" in out
    assert "transformers departs from the model's tokenizer.json" in out
    assert "1 of 2 documents differ" in out


def test_nothing_to_compare_is_a_failure(verify):
    status, _, err = verify("gpt2", [])
    assert (status, "no document" in err) == (1, True)
    status, _, err = verify("yue2", PROSE)
    assert (status, "nothing to compare with" in err) == (1, True)


def test_shrink_leaves_only_what_matters():
    assert shrink("." * 5000 + "x" + "-" * 777 + "y.", lambda text: "x" in text and "y" in text) == "xy"
