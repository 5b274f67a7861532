import huggingface_hub
import pytest
from huggingface_hub import errors
from support import models, small

import piecework

NAME = models.HUB["bert-chinese"]


def test_a_hub_name_loads_and_then_loads_offline(tmp_path):
    online = piecework.load(NAME, cache_dir=tmp_path, revision="main")
    offline = piecework.load(NAME, cache_dir=tmp_path, local_files_only=True)
    assert online.encode("天气") == offline.encode("天气") == [101, 1921, 3698, 102]
    assert online.name_or_path == NAME
    assert not list(tmp_path.rglob("*.safetensors"))


@pytest.mark.skipif(not hasattr(errors, "IncompleteSnapshotError"), reason="it keeps no list of the files")
@pytest.mark.parametrize("needed", ["tokenizer_config.json", "config.json"])
def test_offline_a_cache_may_lack_spare_files_but_not_the_configuration(tmp_path, needed):
    piecework.load(NAME, cache_dir=tmp_path)
    next(tmp_path.rglob("vocab.txt")).unlink()
    assert piecework.load(NAME, cache_dir=tmp_path, local_files_only=True).model_max_length == 512
    next(tmp_path.rglob(needed)).unlink()
    with pytest.raises(piecework.MissingFileError, match=needed):
        piecework.load(NAME, cache_dir=tmp_path, local_files_only=True)


def test_a_subfolder_without_a_tokenizer():
    with pytest.raises(piecework.MissingFileError, match=f"{NAME}/none holds no tokenizer"):
        piecework.load(NAME, subfolder="none")


def test_a_model_that_is_not_cached_is_an_os_error_offline(tmp_path):
    with pytest.raises(OSError, match=NAME):
        piecework.load(NAME, cache_dir=tmp_path, local_files_only=True)


def test_options_reach_the_hub_and_a_published_name_gives_its_length(tmp_path, monkeypatch):
    asked = {}

    def snapshot_download(repository, **options):
        asked.update(options)
        return tmp_path

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    small.write(tmp_path / "text", "speech2text2")
    name = "facebook/s2t-wav2vec2-large-en-de"
    loaded = piecework.Speech2Text2Tokenizer.from_pretrained(name, subfolder="text", revision="v2", token="t")
    assert (asked["revision"], asked["token"], loaded.model_max_length) == ("v2", "t", 1024)
    assert all(pattern.startswith("text/") for pattern in asked["allow_patterns"])


@pytest.mark.parametrize("path", ["./no/such/folder", "/no/such/folder", "models/vocab.txt", ""])
def test_a_missing_path_is_not_looked_for_on_the_hub(path):
    with pytest.raises(piecework.MissingFileError, match=r"no file or folder|empty"):
        piecework.load(path, local_files_only=True)


def test_a_makers_file_is_not_fetched_where_a_tokenizer_json_wins(tmp_path):
    piecework.load("google-t5/t5-small", cache_dir=tmp_path)
    assert not list(tmp_path.rglob("spiece.model"))
    piecework.load("google-t5/t5-small", family="sentencepiece", cache_dir=tmp_path)
    assert list(tmp_path.rglob("spiece.model"))


def test_a_silent_hub_is_waited_for_once(tmp_path, monkeypatch):
    waits = []

    def model_info(*args, **options):
        waits.append(options["timeout"])
        raise TimeoutError

    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *args, **options: tmp_path)
    monkeypatch.setattr(huggingface_hub.HfApi, "model_info", model_info)
    small.write(tmp_path, "speech2text2", config={"model_type": "speech_to_text_2"})
    assert isinstance(piecework.load("some/model"), piecework.Speech2Text2Tokenizer)
    assert len(waits) == 1
