"""Token files: a manifest, a Megatron index, the ids and a mask, each of which may be damaged or missing."""

import itertools
import json
import tempfile
from pathlib import Path

from support import small

import piecework
from fuzz.inputs import choice_of, write_files

_NAMES = ("out.manifest.json", "out.idx", "out.bin", "out.npy", "out.mask")
_TEXTS = ("hello a b", "", "今天天气", "c")
_TEMPLATE = "{% for m in messages %}{{ m.content }} [SEP] {% endfor %}"
_LENGTHS = (None, 1, 3)


def seeds():
    layouts = [{}, {"row_length": 2}, {"format": "bin"}, {"format": "npy", "row_length": 2}]
    layouts += [{"chat": True}, {"chat": True, "format": "bin"}, {"chat": True, "row_length": 16}]
    for layout in layouts:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            texts = [json.dumps({"text": text, "prompt": "a", "completion": text or "b"}) for text in _TEXTS]
            (folder / "in.jsonl").write_text("\n".join(texts))
            tokenizer = small.load(folder / "model", "bert", chat_template=_TEMPLATE)
            piecework.pack(tokenizer, folder / "in.jsonl", folder / "out", **layout)
            files = [(folder / name).read_bytes() if (folder / name).exists() else b"" for name in _NAMES]
        yield b"\1" if layout and "chat" not in layout else b"\0", *files
        if "format" not in layout:
            yield b"\0", b"", *files[1:]


def run(folder, length, *files):
    write_files(folder, _NAMES, files)
    dataset = piecework.TokenDataset(folder / "out", length=choice_of(length, _LENGTHS))
    items = list(itertools.islice(dataset, 100))
    assert len(items) == min(len(dataset), 100)
    arrays = [array for item in items for array in (item.values() if isinstance(item, dict) else [item])]
    assert all(array.ndim == 1 and array.dtype == "int64" for array in arrays)
    if len(dataset):
        dataset[-1]
