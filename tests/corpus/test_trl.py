"""TRL trains on what `pack` writes as on its own preparation. These run only after `pip install trl`."""

import pytest
from support import chats, models

from piecework import TokenDataset, pack

trl, datasets, torch, transformers = map(pytest.importorskip, ["trl", "datasets", "torch", "transformers"])

# TRL would take a message's spelling of a control token for that token. These have none of SmolLM2's.
RECORDS = [{"messages": chat} for chat in chats.many(20)]


@pytest.fixture(scope="module")
def model():
    """Its weights are large, so that its loss depends much on what each token attends to."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=49152, initializer_range=0.5, use_cache=False, **sizes)
    return transformers.LlamaForCausalLM(config)


@pytest.fixture
def loss_of(model, reference_of, tmp_path):
    """loss_of(data, **options) is the loss of a step of training on all the data, which changes nothing."""

    def train(data, **options):
        step = {"per_device_train_batch_size": 1, "gradient_accumulation_steps": len(data), "max_steps": 1}
        config = trl.SFTConfig(
            tmp_path, use_cpu=True, bf16=False, learning_rate=0, save_strategy="no", **step, **options
        )
        trainer = trl.SFTTrainer(model, config, train_dataset=data, processing_class=reference_of("smollm2"))
        return trainer.train().training_loss

    return train


@pytest.mark.parametrize(("loss", "row_length"), [("assistant", None), ("assistant", 512), ("all", 512)])
def test_the_loss_is_that_of_trls_own_preparation(loss, row_length, loss_of, model, tmp_path):
    path, tokenizer = chats.write(tmp_path / "in.jsonl", RECORDS), models.load("smollm2")
    assert "endgeneration" not in tokenizer.chat_template  # TRL swaps in its twin, which has the marks
    wanted = loss_of(datasets.Dataset.from_list(RECORDS), assistant_only_loss=loss == "assistant")

    options = {"chat": True, "loss": loss, "row_length": row_length}
    manifest = pack(tokenizer, path, tmp_path / "a", format="parquet", **options)
    packed = datasets.Dataset.from_parquet(str(tmp_path / "a.parquet"), cache_dir=tmp_path)
    found = loss_of(packed, max_length=None)
    print(f"TRL's preparation: {wanted:.6f}, piecework's: {found:.6f}")
    assert found == pytest.approx(wanted, rel=1e-6)

    pack(tokenizer, path, tmp_path / "b", **options)
    batches = torch.utils.data.DataLoader(TokenDataset(tmp_path / "b"), batch_size=2 if row_length else 1)
    with torch.no_grad():
        total = sum(model(**batch, num_items_in_batch=manifest.learnt_tokens).loss for batch in batches)
    assert total.item() == pytest.approx(wanted, rel=1e-6)
