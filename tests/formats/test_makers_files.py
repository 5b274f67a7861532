"""A tokenizer from a maker's own file does all that any other does."""

import fnmatch
import pickle
import shutil

import huggingface_hub
import pytest
from support import corpora, makers
from support.texts import HARD_TEXTS

import piecework

TEXT = "hello 天气</s>[EOS] world"
TEMPLATE = "{{ bos_token }}{% for message in messages %}{{ message.content }}{{ eos_token }}{% endfor %}"


@pytest.fixture(params=["tekken", "kimi"])
def folder(request, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/chat_template.jinja").write_text(TEMPLATE)
    return makers.write(tmp_path / "model", request.param)


def test_by_hub_name(folder, tmp_path, monkeypatch):
    def snapshot_download(repository, allow_patterns, **options):
        def unwanted(_, names):
            return [name for name in names if not any(fnmatch.fnmatch(name, p) for p in allow_patterns)]

        return shutil.copytree(folder, tmp_path / "snapshot", ignore=unwanted, dirs_exist_ok=True)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    assert piecework.load("maker/model").encode(TEXT) == piecework.load(folder).encode(TEXT)


def test_saving_and_pickling_keep_all(folder, tmp_path):
    tokenizer = piecework.load(folder)
    tokenizer.add_tokens(["world"])
    for place in (tmp_path / "saved", folder):
        tokenizer.save_pretrained(place)
    for other in (*map(piecework.load, (tmp_path / "saved", folder)), pickle.loads(pickle.dumps(tokenizer))):
        assert pickle.dumps(other) == pickle.dumps(tokenizer)
        assert other([TEXT, *HARD_TEXTS]) == tokenizer([TEXT, *HARD_TEXTS])


def test_offsets_and_streams(folder):
    tokenizer = piecework.load(folder)
    result = tokenizer("hello world", add_special_tokens=False, return_offsets_mapping=True)
    assert result["offset_mapping"][:2] == [(0, 5), (5, 7)]
    stream = tokenizer.stream()
    assert (
        "".join(map(stream.push, tokenizer.encode(TEXT, add_special_tokens=False))) + stream.flush() == TEXT
    )


def test_a_chat_template_makes_special_tokens_and_a_message_does_not(folder):
    tokenizer = piecework.load(folder, split_special_tokens=True)
    ids = tokenizer.apply_chat_template([{"role": "user", "content": TEXT}], return_dict=False)
    text = tokenizer.encode(TEXT, add_special_tokens=False, split_special_tokens=True)
    assert ids == [tokenizer.bos_token_id, *text, tokenizer.eos_token_id]
    unguarded = tokenizer.apply_chat_template([{"content": ""}], sanitize_control_tokens=False)
    assert unguarded["input_ids"] == [tokenizer.bos_token_id, tokenizer.eos_token_id]


def test_packing(folder, tmp_path):
    tokenizer = piecework.load(folder)
    (tmp_path / "in.jsonl").write_bytes(corpora.json_lines(["hello"]))
    piecework.pack(tokenizer, tmp_path / "in.jsonl", tmp_path / "out")
    assert piecework.TokenDataset(tmp_path / "out")[0].tolist() == tokenizer.encode("hello")
