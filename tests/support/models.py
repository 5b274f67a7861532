"""Real vocabularies, fetched once into the user's cache, and a small one that is trained here."""

import functools
import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from itertools import pairwise
from pathlib import Path
from unittest import SkipTest

from support.texts import PROSE

HUB = {
    "gpt2": "openai-community/gpt2",
    "bert-chinese": "google-bert/bert-base-chinese",
    "bert-uncased": "google-bert/bert-base-uncased",
    "bert-cased": "google-bert/bert-base-cased",
    "roberta": "FacebookAI/roberta-base",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
    "t5": "google-t5/t5-small",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "whisper": "openai/whisper-tiny",
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
}
FAMILIES = ("yue2", "speech2text2", "roformer", "pegasus")

may_download = True
"""False in a quick run, which skips a test at the point where it asks for a real vocabulary."""

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "piecework-tests")
_PACKAGED = {
    "yue2": ("qwen-agent==0.0.31", "qwen_agent/utils/qwen.tiktoken"),
    "llama3": ("llama-models==0.3.0", "llama_models/llama3/tokenizer.model"),
    "llama4": ("llama-models==0.3.0", "llama_models/llama4/tokenizer.model"),
}
"""Vocabularies that their makers ship in a wheel. YuE2 uses Qwen's."""


def load(name, **options):
    """Return a new tokenizer for a name in HUB or FAMILIES."""
    import piecework

    return piecework.load(folder(name), family=name if name in FAMILIES else None, **options)


@functools.cache
def folder(name):
    """Return the folder with the files of a name in HUB, FAMILIES or _PACKAGED. Do not write to it."""
    if name == "speech2text2":
        return _kept("speech2text2", lambda: fairseq_files(" ".join(PROSE), merges=400))
    if not may_download:
        raise SkipTest("A quick run uses no downloaded vocabulary.")
    if name in HUB:
        return _hub_folder(HUB[name])
    if name in _PACKAGED:
        requirement, member = _PACKAGED[name]
        return _kept(name, lambda: {Path(member).name: _packaged_file(requirement, member)})
    return _kept("chinese", lambda: {"vocab.txt": (folder("bert-chinese") / "vocab.txt").read_bytes()})


def _hub_folder(repository):
    from huggingface_hub import snapshot_download

    files = ["config.json", "tokenizer*.json", "*tokens*.json", "vocab.*", "merges.txt", "*.jinja"]
    return Path(snapshot_download(repository, allow_patterns=files))


def _kept(name, make_files):
    def fill(folder):
        for file, content in make_files().items():
            (folder / file).write_bytes(content)

    return kept_folder(name, fill)


def kept_folder(name, fill):
    """A folder that appears whole or not at all, as several test processes may want it at once."""
    target = _CACHE / name
    if not target.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_CACHE) as scratch:
            draft = Path(scratch, name)
            draft.mkdir()
            fill(draft)
            try:
                draft.rename(target)
            except OSError:
                if not target.exists():
                    raise
    return target


def _packaged_file(requirement, member):
    """Return a file of a wheel. Nothing in it is run."""
    try:
        installed = importlib.metadata.distribution(requirement.partition("==")[0])
        return Path(installed.locate_file(member)).read_bytes()
    except importlib.metadata.PackageNotFoundError:
        pass
    with tempfile.TemporaryDirectory() as scratch:
        download = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", scratch]
        subprocess.run([sys.executable, "-m", "pip", *download, requirement], check=True)
        with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            return wheel.read(member)


def fairseq_files(text, merges):
    """Return vocab.json and merges.txt, as fairseq writes them, for BPE learnt from `text`."""
    words = Counter((*word[:-1], word[-1] + "</w>") for word in text.lower().split())
    symbols = sorted({symbol for word in words for symbol in word})
    lines = []
    for _ in range(merges):
        pairs = Counter()
        for word, count in words.items():
            for pair in pairwise(word):
                pairs[pair] += count
        if not pairs:
            break
        best, count = pairs.most_common(1)[0]
        lines.append(f"{best[0]} {best[1]} {count}\n")
        symbols.append("".join(best))
        words = Counter({_joined(word, best): count for word, count in words.items()})
    spelled = [s.removesuffix("</w>") if s.endswith("</w>") else s + "@@" for s in symbols]
    tokens = dict.fromkeys(["<s>", "<pad>", "</s>", "<unk>", *spelled])
    vocab = json.dumps({token: id_ for id_, token in enumerate(tokens)}, ensure_ascii=False)
    return {"vocab.json": vocab.encode(), "merges.txt": "".join(lines).encode()}


def _joined(word, pair):
    joined = []
    for symbol in word:
        if joined and (joined[-1], symbol) == pair:
            joined[-1] += symbol
        else:
            joined.append(symbol)
    return tuple(joined)
