"""Record what an original tokenizer answers, in tests/originals, for tests/families/test_originals.py.

Run it with the tests' interpreter, and name another that has the original:

    .venv/bin/python scripts/record_originals.py pegasus PYTHON        paddlenlp==2.4.5, jieba==0.42.1
    .venv/bin/python scripts/record_originals.py speech2text2 PYTHON   transformers==4.33.3

That one must be Python 3.11, because both originals follow their interpreter's Unicode version.
A recording's first line says how the tokenizer was set up. Each other line is a question and its answers.
"""

import argparse
import importlib
import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

TESTS = Path(__file__).resolve().parents[1] / "tests"
ORIGINALS = {"pegasus": ("paddlenlp", "2.4.5"), "speech2text2": ("transformers", "4.33.3")}

Line = dict[str, Any]

TEXTS = [
    "今天天气非常好。我们学习自然语言",
    "Hello, Café! hello cafe\u0301 FERRY ferrys 灯塔Wi-Fi",
    "Die Fähre fährt um SIEBEN, the ferry at seven",
    "c++ a+b x-ray 3.5% T恤 İz ΦΑΡΟΣ",
    "a</s>b <unk> <pad><s> </S> [SEP][CLS] [MASK] <mask_1><mask_2> <unk_2> [unused1] [UNK]",
    "渡轮 a渡轮b Ferry<end> ferryboat  <End> <a> b",
    "a\udc00b 渡\ud83c轮 \u200b\0好",
]
PAIRS = [(TEXTS[0], TEXTS[1]), (TEXTS[2], "a b"), ("", "hello"), ("a b c a b", "c b a c b")]
CALLS: list[Line] = [
    {},
    {"add_special_tokens": False},
    *({"max_length": length, "truncation": True} for length in (7, 8)),
]
ADDED = [
    ["add_tokens", ["渡轮", "Ferry", "ferryboat", "hello"]],
    ["add_special_tokens", {"additional_special_tokens": ["<end>", "<End>"]}],
]

PEGASUS: dict[str, Line] = {
    "cased": {"options": {"do_lower_case": False}},
    "cased-without-accents": {"options": {"do_lower_case": False, "strip_accents": True}},
    "with-accents": {"options": {"strip_accents": False}},
    "never-split": {"options": {"never_split": ["c++", "café", "3.5%"]}},
    "joined-ideographs": {"options": {"tokenize_chinese_chars": False}},
    "other-names": {"options": {"eos_token": "<end>", "unk_token": "<a>", "mask_token": "<s>"}},
    "no-sentence-mask": {"options": {"mask_token_sent": None}},
    "filled-up": {"options": {"additional_special_tokens": ["<end>"], "offset": 6}},
    "added": {"changes": ADDED},
    "added-cased": {"options": {"do_lower_case": False}, "changes": ADDED},
}
SPEECH2TEXT2: dict[str, Line] = {
    "lower-case": {"options": {"do_lower_case": True}},
    "other-names": {"options": {"eos_token": "<end>", "unk_token": "<pad>", "bos_token": "<a>"}},
    "added": {"changes": ADDED},
    "added-lower-case": {"options": {"do_lower_case": True}, "changes": ADDED},
}


def plans(family: str) -> Iterator[tuple[str, Line, list[Line]]]:
    """Yield each recording's name, its setup and its questions."""
    from support.texts import HARD_TEXTS, PROSE

    def about(texts: list[str]) -> list[Line]:
        return [{"text": text} for text in texts]

    pairs = [{"pair": pair, "call": call} for pair in PAIRS for call in CALLS]
    first_ids = [{"ids": list(range(start, start + 23))} for start in (0, 23)]
    yield "large", {"vocabulary": "large"}, about(HARD_TEXTS)
    yield "small", {"vocabulary": "small"}, about(TEXTS) + pairs + first_ids
    for name, setup in (PEGASUS if family == "pegasus" else SPEECH2TEXT2).items():
        yield f"small-{name}", {"vocabulary": "small", **setup}, about(TEXTS) + pairs[:1]
    if family == "pegasus":
        # With ideographs joined, this vocabulary's ## tokens show every cut that jieba makes.
        yield (
            "large-joined-ideographs",
            {"vocabulary": "large", **PEGASUS["joined-ideographs"]},
            about(PROSE[7:11]),
        )
        # Only a first word may be outside the vocabulary: see P5 in docs/differences.md.
        texts = about(["今天天气", "ferrys", "Hello世界!", "cafs,我们"])
        yield "small-no-basic-steps", {"vocabulary": "small", "options": {"do_basic_tokenize": False}}, texts


def record(family: str, python: str) -> None:
    """Write all of a family's recordings anew."""
    from support import originals

    with tempfile.TemporaryDirectory() as scratch:
        jobs = {}
        for name, setup, questions in plans(family):
            folder = originals.vocabulary(family, setup["vocabulary"], Path(scratch, "small"))
            jobs[name] = str(folder), {**setup, "sha256": originals.digest(folder)}, questions
        subprocess.run(
            [python, __file__, family, python, "--answer"],
            input=json.dumps(jobs).encode(),
            env={**os.environ, "PPNLP_HOME": scratch, "TMPDIR": scratch},
            check=True,
        )


def original_class(family: str) -> Any:
    """Import the original, unchanged."""
    if family == "speech2text2":
        return importlib.import_module("transformers").Speech2Text2Tokenizer
    # PaddleNLP's packages import every model, and much that no longer installs. Empty ones take their place.
    site = Path(str(importlib.metadata.distribution("paddlenlp").locate_file("")))
    models = "paddlenlp.transformers"
    for name in ("paddlenlp", "paddlenlp.data", models, f"{models}.bert", f"{models}.pegasus"):
        sys.modules[name] = types.ModuleType(name)
        vars(sys.modules[name]).update(__path__=[str(site / name.replace(".", "/"))], __version__="2.4.5")
    for module in ("tokenizer_utils", "bert.tokenizer"):
        members = vars(importlib.import_module(f"{models}.{module}"))
        vars(sys.modules[models]).update({k: v for k, v in members.items() if isinstance(v, type)})
    return importlib.import_module(f"{models}.pegasus.tokenizer").PegasusChineseTokenizer


def answer(family: str) -> None:
    """Put the questions on the standard input to the original, and write the recordings."""
    package, version = ORIGINALS[family]
    if sys.version_info[:2] != (3, 11) or importlib.metadata.version(package) != version:
        sys.exit(f"{sys.executable} must be Python 3.11 with {package} {version}.")
    from support import originals

    kind, target = original_class(family), originals.FOLDER / family
    target.mkdir(parents=True, exist_ok=True)
    for name, (folder, setup, questions) in json.load(sys.stdin).items():
        tokenizer = originals.set_up(kind, folder, setup)
        lines = [
            {"original": f"{package} {version}", **setup, "answers": originals.sizes(tokenizer)},
            *({**question, "answers": originals.ask(tokenizer, question)} for question in questions),
        ]
        text = "".join(json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in lines)
        (target / f"{name}.jsonl").write_bytes(text.encode(errors="backslashreplace"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("family", choices=ORIGINALS)
    parser.add_argument("python", help="an interpreter that has the original")
    parser.add_argument("--answer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    sys.path.insert(0, str(TESTS))
    if arguments.answer:
        answer(arguments.family)
    else:
        record(arguments.family, arguments.python)
