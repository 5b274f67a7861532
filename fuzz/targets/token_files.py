"""Token files: a manifest, a Megatron index and the ids, each of which may be damaged or missing."""

import itertools
import json
import tempfile
from pathlib import Path

from support import small

import piecework
from fuzz.inputs import choice_of, write_files

_NAMES = ("out.manifest.json", "out.idx", "out.bin", "out.npy")
_LENGTHS = (None, 1, 3)


def seeds():
    layouts = [{}, {"row_length": 2}, {"format": "bin"}, {"format": "npy", "row_length": 2}]
    for layout in layouts:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            texts = [json.dumps({"text": text}) for text in ("hello a b", "", "今天天气", "c")]
            (folder / "in.jsonl").write_text("\n".join(texts))
            piecework.pack(
                small.load(folder / "model", "bert"), folder / "in.jsonl", folder / "out", **layout
            )
            files = [(folder / name).read_bytes() if (folder / name).exists() else b"" for name in _NAMES]
        yield b"\1" if layout else b"\0", *files
        if "format" not in layout:
            yield b"\0", b"", *files[1:]


def run(folder, length, *files):
    write_files(folder, _NAMES, files)
    dataset = piecework.TokenDataset(folder / "out", length=choice_of(length, _LENGTHS))
    items = list(itertools.islice(dataset, 100))
    assert len(items) == min(len(dataset), 100)
    assert all(item.ndim == 1 and item.dtype == "int64" for item in items)
    if len(dataset):
        dataset[-1]
