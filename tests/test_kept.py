"""What an earlier release stored still opens, and does what it did then.

The files in tests/kept never change. For a new type or format, add a case here and run pytest with --record.
"""

import dataclasses
import io
import json
import pickle
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import pyarrow.parquet
import pytest
import tokenizers
import xxhash
from support import models, small
from support.sentencepiece_models import trained

import piecework
from piecework import jieba, results, tiktoken

KEPT = Path(__file__).parent / "kept"
TEXTS = ["今天天气非常好。", "Hello, café! hello Ferry 渡轮", "a  b\nc++ <unk> [MASK]"]
DOCUMENTS = ["hello ferry", "非常好", "cafe a b c", "今天天气", "世界!", "a s s"] * 4
PACKED = {
    "megatron": {"format": "megatron", "shard_size": 100, "validation": 0.3},
    "bin": {"format": "bin", "row_length": 4},
    "npy": {"format": "npy", "row_length": 4},
}
CHATS = {"chat-megatron": {}, "chat-npy": {"format": "npy", "row_length": 16}}
PARQUET = {"format": "parquet", "shard_size": 100, "validation": 0.3}


def tokenizer(kind):
    if kind == "unigram":
        pieces = [("<unk>", 0.0), *((piece, -1.5) for piece in ["▁", "▁hello", "天气", *"abcHelo今天"])]
        tokenizers.SentencePieceUnigramTokenizer(pieces)._tokenizer.save("tokenizer.json")
        document = json.loads(Path("tokenizer.json").read_bytes())
        document["model"]["unk_id"] = 0
        made = piecework.load(small.write(Path(kind), tokenizer=document))
    elif kind == "sentencepiece":
        Path("own.model").write_bytes(trained(vocab_size=300, normalization_rule_name="identity"))
        made = piecework.load("own.model", add_eos_token=True)
    elif kind == "tiktoken":
        Path("own.tiktoken").write_bytes(small.tiktoken_file(small.RANKS))
        made = piecework.load("own.tiktoken", pattern=r"\p{L}+|\s+|.", special_tokens={"<end>": 300})
    else:
        made = small.load(Path(kind), kind, chat_template="{{ messages[0].content }}!", model_max_length=99)
    made.add_tokens(["Ferry", "渡轮", "hello"])
    return made


def segmenter():
    made = jieba.Tokenizer()
    made.add_word("气非", 10**6, "n")
    made.del_word("渡轮")
    return made


def segmenter_with_phrases():
    made = jieba.Tokenizer()
    made.add_word("hello Ferry")
    return made


def packed(name):
    Path("in.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in DOCUMENTS))
    options = PARQUET if name == "parquet" else PACKED[name]
    return piecework.pack(
        tokenizer("bert"), "in.jsonl", f"{name}/out", eod="[SEP]", add_special_tokens=False, **options
    )


def dataset():
    """Its pickle holds a path, which must not be this machine's."""
    packed("bin")
    made = piecework.TokenDataset("bin/out", length=5)
    made._arguments = "token-files/bin/out", *made._arguments[1:]
    return made


TOKENIZERS = {
    kind: partial(tokenizer, kind)
    for kind in (*models.FAMILIES, "bert", "roberta", "unigram", "tiktoken", "sentencepiece")
}
FITTED = {
    "extended": lambda: piecework.extend(tokenizer("roberta"), DOCUMENTS, 3),
    "pruned": lambda: piecework.prune(tokenizer("bert"), DOCUMENTS),
}
OLD = {"extended": "roberta", "pruned": "bert"}
PICKLED = {
    **TOKENIZERS,
    **FITTED,
    "accelerated": lambda: tokenizer("bert").to_transformers(),
    "converted": lambda: tokenizer("pegasus").to_transformers(),
    "ranked-encoding": lambda: tokenizer("yue2").encoding,
    "tiktoken-encoding": lambda: tiktoken.Encoding(
        "mine",
        pat_str=r"\p{L}+|\s+|.",
        mergeable_ranks={t: r for r, t in enumerate(small.RANKS)},
        special_tokens={"<abc>": 300},
    ),
    "batch": lambda: tokenizer("bert")(TEXTS, max_length=6, truncation=True, return_overflowing_tokens=True),
    "ragged": lambda: tokenizer("bert").encode_batch(TEXTS, offsets=True),
    "jieba": segmenter,
    "jieba-phrases": segmenter_with_phrases,
    "dataset": dataset,
    "manifest": lambda: packed("megatron"),
    "values": lambda: [
        piecework.AddedToken("<a>", lstrip=True, special=True),
        tokenizer("bert").chunks(TEXTS[1], 3),
        [results.CharSpan(0, 1), results.TokenSpan(1, 2)],
        [results.Score([1], "a", False), results.Music([2], True)],
        piecework.UsageError("why"),
        piecework.load,
    ],
}


def observed(thing):
    """Return what a user can see of it, as JSON holds that."""
    match thing:
        case piecework.Tokenizer():
            return [type(thing).__name__, thing.fingerprint, *_tokenizing(thing)]
        case piecework.BatchEncoding():
            return [thing.data, [(row.tokens, row.offsets, row.word_ids) for row in thing.encodings]]
        case piecework.Ragged():
            return [thing.tolist(), thing.offsets.tolist()]
        case piecework.TokenDataset():
            return [row.tolist() for row in thing]
        case jieba.Tokenizer():
            return [[thing.lcut(text) for text in TEXTS], thing.total, thing.user_word_tag_tab]
        case results.RankedEncoding():
            return [thing.n_vocab, thing.encode(TEXTS[1] + "<abc>", allowed_special="all")]
        case results.Result():
            return [
                observed(thing.tokenizer),
                dataclasses.asdict(thing.report),
                thing.spellings,
                thing.id_map,
            ]
        case results.Manifest():
            return [thing.documents, thing.tokens, thing.settings.dtype, msgspec.to_builtins(thing.splits)]
        case list():
            return [getattr(item, "__name__", None) or repr(item) for item in thing]
    return [type(thing._tokenizer).__module__.startswith("piecework"), *_tokenizing(thing)]


def _tokenizing(made):
    ids = made(TEXTS)["input_ids"]
    settings = made.model_max_length, made.chat_template, len(made), made.all_special_ids
    return ids, made.batch_decode(ids, skip_special_tokens=True), settings


@pytest.fixture
def check(request, tmp_path, monkeypatch):
    """check(name, make, store, read) compares what `read` finds in tests/kept/NAME with what was stored."""
    monkeypatch.chdir(tmp_path)

    def check(name, make, store, read):
        path, record = KEPT / name, KEPT / f"{name}.seen.json"
        if request.config.getoption("record") and not record.exists():
            made = make()
            path.parent.mkdir(parents=True, exist_ok=True)
            seen = store(made, path)
            record.write_text(json.dumps(seen, ensure_ascii=False) + "\n", encoding="utf-8")
        monkeypatch.chdir(KEPT)
        assert json.loads(json.dumps(read(path))) == json.loads(record.read_bytes())

    return check


@pytest.mark.parametrize("name", TOKENIZERS)
def test_a_saved_tokenizer(check, name):
    def store(made, path):
        made.save_pretrained(path)
        return observed(made)

    check(f"folders/{name}", TOKENIZERS[name], store, lambda path: observed(piecework.load(path)))


@pytest.mark.parametrize("name", FITTED)
def test_a_saved_change_of_vocabulary(check, name):
    def seen(changed, result):
        rows = np.arange(len(piecework.load(KEPT / "folders" / OLD[name])), dtype=float)[:, None]
        return [observed(changed), piecework.adapt_embeddings(rows, result).ravel().round(3).tolist()]

    def store(made, path):
        made.save(path)
        return seen(made.tokenizer, made)

    check(f"folders/{name}", FITTED[name], store, lambda path: seen(piecework.load(path), path))


@pytest.mark.parametrize("name", PACKED)
def test_token_files(check, name):
    def read(path):
        return observed(piecework.TokenDataset(path / "out"))

    def store(_, path):
        shutil.copytree(name, path, ignore=shutil.ignore_patterns("*.lock"))
        return read(Path(name))

    check(f"token-files/{name}", partial(packed, name), store, read)


@pytest.mark.parametrize("name", CHATS)
def test_token_files_of_conversations(check, name):
    def make():
        made = tokenizer("bert")
        made.chat_template = "{% for m in messages %}{{ m.content }} [SEP] {% endfor %}"
        records = (json.dumps({"prompt": "hello", "completion": text}) + "\n" for text in DOCUMENTS[:6])
        Path("in.jsonl").write_text("".join(records))
        piecework.pack(made, "in.jsonl", f"{name}/out", chat=True, **CHATS[name])

    def read(path):
        return [
            {key: row.tolist() for key, row in item.items()} for item in piecework.TokenDataset(path / "out")
        ]

    def store(_, path):
        shutil.copytree(name, path, ignore=shutil.ignore_patterns("*.lock"))
        return read(Path(name))

    check(f"token-files/{name}", make, store, read)


def parquet_rows(folder):
    """Return the rows of each file by split, which must be as the manifest says."""
    manifest = msgspec.json.decode((folder / "out.manifest.json").read_bytes(), type=results.Manifest)
    assert (manifest.settings.format, manifest.documents, manifest.tokens) == ("parquet", 24, 100)
    rows = {}
    for split, shards in manifest.splits.items():
        for shard in shards:
            (file,) = shard.files
            content = (folder / file.name).read_bytes()
            assert (file.size, file.xxh3_128) == (len(content), xxhash.xxh3_128_hexdigest(content))
            column = pyarrow.parquet.read_table(folder / file.name)["input_ids"]
            assert column.type.value_type == manifest.settings.dtype
            ids = rows.setdefault(split, {})[file.name] = column.to_pylist()
            assert (shard.rows, shard.tokens) == (len(ids), sum(map(len, ids)))
    return rows


def test_parquet_files(check, tmp_path_factory, monkeypatch):
    def store(_, path):
        shutil.copytree("parquet", path, ignore=shutil.ignore_patterns("*.lock"))
        return parquet_rows(Path("parquet"))

    check("token-files/parquet", partial(packed, "parquet"), store, parquet_rows)

    monkeypatch.chdir(tmp_path_factory.mktemp("again"))
    packed("parquet")
    assert parquet_rows(Path("parquet")) == parquet_rows(KEPT / "token-files/parquet")


@pytest.mark.parametrize("name", PICKLED)
def test_a_pickle(check, name):
    def store(made, path):
        path.write_bytes(pickle.dumps(made, protocol=4))
        return observed(made)

    check(
        f"pickles/{name}.pickle", PICKLED[name], store, lambda path: observed(pickle.loads(path.read_bytes()))
    )


@pytest.mark.parametrize("name", PICKLED)
def test_a_new_pickle_names_public_modules_only(name, tmp_path, monkeypatch):
    named = set()

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(module)
            return super().find_class(module, name)

    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(PICKLED[name]())
    monkeypatch.chdir(KEPT)
    Reader(io.BytesIO(pickled)).load()
    ours = {module for module in named if module.startswith("piecework")}
    assert ours and ours <= {"piecework", "piecework.jieba", "piecework.results", "piecework.tiktoken"}


def test_a_fresh_process_finds_all_that_pickles_name():
    script = (
        "import pathlib, pickle; [pickle.loads(p.read_bytes()) for p in pathlib.Path().glob('*/*.pickle')]"
    )
    subprocess.run([sys.executable, "-c", script], cwd=KEPT, check=True)


@pytest.mark.parametrize("name", ["bert", "batch", "row", "jieba", "dataset"])
def test_a_newer_or_damaged_pickle_is_refused(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = PICKLED["batch"]()[0] if name == "row" else PICKLED[name]()
    version, *parts = made.__getstate__()
    empty = object.__new__(type(made))
    with pytest.raises(piecework.UnsupportedError, match=f"has format {version + 1}, from a newer"):
        empty.__setstate__((version + 1, *parts))
    with pytest.raises(piecework.FileFormatError, match="damaged"):
        empty.__setstate__((version, *parts[:-1]))


@pytest.mark.parametrize(
    ("file", "key", "read"),
    [
        ("folders/roformer/tokenizer_config.json", "piecework_format", piecework.load),
        ("folders/pruned/id_map.json", "version", partial(piecework.adapt_embeddings, np.zeros((99, 1)))),
        ("token-files/bin/out.manifest.json", "version", lambda path: piecework.TokenDataset(path / "out")),
    ],
)
def test_a_newer_file_is_refused(tmp_path, file, key, read):
    folder = shutil.copytree((KEPT / file).parent, tmp_path / "copy")
    content = json.loads((KEPT / file).read_bytes())
    (folder / Path(file).name).write_text(json.dumps({**content, key: 99}))
    with pytest.raises(piecework.UnsupportedError, match=rf"{Path(file).name} .* 99, .*Upgrade"):
        read(folder)


def test_a_pickle_keeps_the_users_attributes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    things = [PICKLED[name]() for name in ("bert", "accelerated", "converted", "batch", "jieba", "dataset")]
    monkeypatch.chdir(KEPT)
    for thing in things:
        thing.note = thing._note = "mine"
        other = pickle.loads(pickle.dumps(thing))
        assert other.note == other._note == "mine"
