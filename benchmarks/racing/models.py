"""Write a model in the formats that the peers read."""

import base64
import importlib
import json
from pathlib import Path

import piecework
from piecework.recipe import Recipe
from piecework.recipe.models import RankedBpe, SentencePiece
from piecework.recipe.normalizers import NormalForm
from piecework.tokenizer.state import state_of
from racing.entrants import JIEBA, Model
from racing.measure import FIRST_TEXT


def prepare(source: str, family: str | None, tokenizer_json: Path | None, folder: Path) -> Model:
    """Return the model with its files on disk and its tables cached, so that no measurement waits."""
    if source == JIEBA:
        importlib.import_module("piecework.jieba").lcut(FIRST_TEXT)
        return Model(source)
    tokenizer = piecework.load(source, family=family)
    tokenizer.encode(FIRST_TEXT)
    if isinstance(state_of(tokenizer).recipe.model, SentencePiece) and Path(source).is_file():
        return Model(source, family, tokenizer_json and str(tokenizer_json), sentencepiece=source)
    tokenizer.save_pretrained(folder)
    if not Path(source).exists():
        from huggingface_hub import snapshot_download
        from huggingface_hub.utils import disable_progress_bars

        disable_progress_bars()
        source = snapshot_download(source, allow_patterns=["*.json", "*.txt", "*.tiktoken", "*.jinja"])
    # Some peers know a model by how its file is written, so they get the published one.
    candidates = Path(source, "tokenizer.json"), folder / "tokenizer.json"
    if file := tokenizer_json or next((path for path in candidates if path.exists()), None):
        document = {**json.loads(file.read_bytes()), "truncation": None, "padding": None}
        file = folder / "tokenizer.json"
        file.write_text(json.dumps(document, ensure_ascii=False, separators=(",", ":")), encoding="utf-8")
    ranks = (
        _write_ranks(state_of(tokenizer).recipe, folder)
        if isinstance(state_of(tokenizer).recipe.model, RankedBpe)
        else None
    )
    return Model(source, family, file and str(file), ranks)


def _write_ranks(recipe: Recipe, folder: Path) -> str:
    file = folder / "peer.tiktoken"
    ranks = recipe.model.ranks.value
    file.write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in ranks.items()))
    form = next((part.form for part in recipe.normalizers if isinstance(part, NormalForm)), None)
    file.with_suffix(".json").write_text(json.dumps([recipe.pre_tokenizers[0].pattern.source, form]))
    return str(file)
