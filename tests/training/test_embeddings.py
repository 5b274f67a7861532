import numpy as np
import pytest
from support.texts import PROSE
from support.training import documents

import piecework
from piecework import FileFormatError, MissingFileError, UsageError, adapt_embeddings

CORPUS = documents(30)


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


def distilgpt2():
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")


def logits(torch, model, ids, **more):
    with torch.no_grad():
        return model.eval()(torch.tensor([ids]), **more).logits[0]


def test_pruned_distilgpt2_gives_the_same_logits(torch, tmp_path):
    text = " ".join(PROSE[:4])
    old, model = piecework.load("distilbert/distilgpt2"), distilgpt2()
    before = logits(torch, model, old.encode(text))
    result = piecework.prune(old, [text])
    result.save(tmp_path)

    adapt_embeddings(model, tmp_path)
    new = piecework.load(tmp_path)
    after = logits(torch, model, new.encode(text))
    assert after.shape[1] == len(new) < 600
    torch.testing.assert_close(after[:, list(result.id_map.values())], before[:, list(result.id_map)])
    assert model.config.eos_token_id == model.generation_config.eos_token_id == new.eos_token_id
    assert model.lm_head.weight is model.transformer.wte.weight


def test_extended_distilgpt2_starts_new_tokens_at_their_spelling(torch, gpt2):
    model, ids = distilgpt2(), gpt2.encode(PROSE[0])
    before, rows = logits(torch, model, ids), model.lm_head.weight.detach().clone()
    result = piecework.extend(gpt2, CORPUS, 50)
    adapt_embeddings(model, result)
    torch.testing.assert_close(logits(torch, model, ids)[:, :50257], before)
    for id, spelling in result.spellings.items():
        torch.testing.assert_close(model.transformer.wte.weight[id], rows[spelling].mean(0))


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("kind", ["Bert", "Roberta", "Bart"])
def test_biases_and_untied_heads_follow_and_survive_saving(torch, bert, kind, tied, tmp_path):
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    if kind == "Bart":
        sizes = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "decoder_start_token_id": 101}
    ids = {"pad_token_id": 0, "bos_token_id": 101, "eos_token_id": 102}
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=len(bert), tie_word_embeddings=tied, **sizes, **ids
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForMaskedLM.from_config(config)
    for name, tensor in model.state_dict().items():
        if name.endswith("bias"):
            tensor.normal_()
    before = logits(torch, model, bert.encode(PROSE[0]))

    result = piecework.prune(bert, PROSE)
    adapt_embeddings(model, result).save_pretrained(tmp_path)
    for adapted in (model, transformers.AutoModelForMaskedLM.from_pretrained(tmp_path)):
        after = logits(torch, adapted, result.tokenizer.encode(PROSE[0]))
        torch.testing.assert_close(after[:, list(result.id_map.values())], before[:, list(result.id_map)])


def test_an_array_gets_new_rows(bert):
    rows = np.arange(len(bert), dtype=np.float32)
    pruned, extended = piecework.prune(bert, PROSE), piecework.extend(bert, CORPUS, 5)
    assert adapt_embeddings(rows, pruned).tolist() == sorted(pruned.id_map)
    means = [np.mean(spelling) for spelling in extended.spellings.values()]
    np.testing.assert_allclose(adapt_embeddings(rows, extended), [*rows, *means])
    with pytest.raises(UsageError, match="adapted already"):
        adapt_embeddings(adapt_embeddings(rows, pruned), pruned)


def test_what_cannot_be_adapted_is_explained(bert, tmp_path):
    rows = np.zeros((len(bert), 2))
    with pytest.raises(UsageError, match="needs new embeddings"):
        adapt_embeddings(rows, piecework.train(bert, CORPUS, 500))
    with pytest.raises(MissingFileError, match="no folder"):
        adapt_embeddings(rows, tmp_path / "absent")
    for content in ('{"version": "1"}', "[", "[]", '{"version": 1, "id_map": {"1": -1}}'):
        (tmp_path / "id_map.json").write_text(content)
        with pytest.raises(FileFormatError, match=r"id_map\.json is not .* or is damaged"):
            adapt_embeddings(rows, tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_side_file_may_come_from_an_editor(tmp_path, encoding):
    (tmp_path / "id_map.json").write_text('{"version": 1,\r\n"id_map": {"2": 0}}', encoding=encoding)
    assert adapt_embeddings(np.arange(3), tmp_path).tolist() == [2]
