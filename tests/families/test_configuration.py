"""What counts among the files beside a vocabulary."""

import http.server
import json
import threading

import pytest
from support import models, small

import piecework
from piecework.loading import hub


def test_added_tokens_json_counts_beside_tokenizer_json(tmp_path):
    small.load(tmp_path / "bert", "bert").save_pretrained(tmp_path)
    size = len(small.WORDS)
    added, listed = {"[SEP]": 6, "zorp": size, "<e>": size + 1}, {"additional_special_tokens": ["<e>"]}
    small.write(tmp_path, tokenizer_config={}, added_tokens=added, special_tokens_map=listed)
    tokenizer = piecework.load(tmp_path)
    assert tokenizer.encode("zorp <e>") == [5, size, size + 1, 6]
    assert tokenizer.decode([size, size + 1, 6], skip_special_tokens=True) == "zorp"


def test_the_configurations_start_token_counts_where_the_template_adds_nothing(tmp_path):
    small.write_llama(tmp_path, add_bos_token=False, add_eos_token=True)
    assert piecework.load(tmp_path).tokenize("a", add_special_tokens=True) == ["<s>", "▁a"]
    document = {**json.loads((tmp_path / "tokenizer.json").read_bytes()), "post_processor": None}
    small.write(tmp_path, tokenizer=document)
    assert piecework.load(tmp_path).tokenize("a", add_special_tokens=True) == ["▁a", "</s>"]
    small.write(tmp_path, tokenizer_config={"add_bos_token": True, "bos_token": None})
    assert piecework.load(tmp_path).tokenize("a", add_special_tokens=True) == ["▁a"]


def test_legacy_says_whether_a_space_follows_a_special_token(tmp_path):
    modern = piecework.load(small.write_llama(tmp_path), legacy=False)
    assert modern.tokenize("a</s>b") == ["▁a", "</s>", "b"]
    modern.save_pretrained(tmp_path)
    assert piecework.load(tmp_path).tokenize("a</s>b") == ["▁a", "</s>", "b"]
    assert piecework.load(tmp_path, legacy=True).tokenize("a</s>b") == ["▁a", "</s>", "▁b"]
    t5 = models.load("t5", legacy=False)
    assert t5.tokenize(" the  end<extra_id_0>. Go\n") == ["▁the", "▁end", "<extra_id_0>", ".", "▁Go"]
    with pytest.raises(piecework.UsageError, match="legacy=False"):
        models.load("gpt2", legacy=False)


@pytest.mark.parametrize(
    ("config", "stated", "length"),
    [
        ({"max_position_embeddings": 12}, None, 12),
        ({"max_position_embeddings": 12}, 1e30, 12),
        ({"max_position_embeddings": 12}, 20, 20),
        ({"n_positions": 9}, None, 9),
        ({"model_type": "xlm-roberta", "max_position_embeddings": 14, "pad_token_id": 1}, None, 12),
        ({"text_config": {"max_position_embeddings": 7}}, None, 7),
        ({"max_position_embeddings": -1}, None, 32),
    ],
)
def test_truncation_follows_the_model_if_the_tokenizer_states_no_limit(config, stated, length, tmp_path):
    small.write(tmp_path, config=config, tokenizer_config={"model_max_length": stated})
    assert len(small.load(tmp_path, "roformer")("好 " * 30, truncation=True).input_ids) == length


def test_a_silent_hub_does_not_block_a_cached_model(monkeypatch):
    models.folder("bert-cased")
    done = threading.Event()

    class Silent(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            done.wait(60)

    monkeypatch.setattr(hub, "PATIENCE", 0.2)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Silent) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        loader = threading.Thread(
            target=lambda: (
                piecework.load(models.HUB["bert-cased"], endpoint=f"http://127.0.0.1:{server.server_port}")
                and done.set()
            )
        )
        loader.start()
        assert done.wait(50)
        server.shutdown()
