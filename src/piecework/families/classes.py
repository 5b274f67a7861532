"""What transformers' tokenizer classes assume where a model's files are silent."""

from collections.abc import Mapping
from typing import Any

from piecework.recipe.record import Record


class KnownClass(Record):
    """A class's default keywords, and the family that reads its plain files if we have one."""

    defaults: Mapping[str, Any]
    family: str | None = None


def _roles(**tokens: str) -> dict[str, Any]:
    return {f"{role}_token": token for role, token in tokens.items()}


_END = "<|endoftext|>"
_WITH_TYPES = {"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}
_BERT = _roles(unk="[UNK]", sep="[SEP]", pad="[PAD]", cls="[CLS]", mask="[MASK]")
_GPT2 = _roles(bos=_END, eos=_END, unk=_END)
_ROBERTA = _roles(bos="<s>", eos="</s>", unk="<unk>", sep="</s>", pad="<pad>", cls="<s>", mask="<mask>")
_ALBERT = {**_BERT, **_roles(bos="[CLS]", eos="[SEP]", unk="<unk>", pad="<pad>")}
_GEMMA = _roles(bos="<bos>", eos="<eos>", unk="<unk>", pad="<pad>", mask="<mask>")

_CLASSES = {
    "bert electra mobilebert squeezebert convbert layoutlm lxmert": KnownClass(_BERT | _WITH_TYPES, "bert"),
    "distilbert": KnownClass(_BERT, "bert"),
    "gpt2 gptneo gptj gptbigcode": KnownClass(_GPT2, "gpt2"),
    "roberta bart longformer led": KnownClass(_ROBERTA, "roberta"),
    "xlmroberta camembert": KnownClass(_ROBERTA),
    "mpnet": KnownClass(_ROBERTA | _roles(unk="[UNK]")),
    "albert": KnownClass(_ALBERT),
    "debertav2": KnownClass(_BERT | _roles(bos="[CLS]", eos="[SEP]") | _WITH_TYPES),
    "t5 mt5": KnownClass(_roles(eos="</s>", unk="<unk>", pad="<pad>")),
    "whisper codegen": KnownClass(_GPT2),
    "gptneox": KnownClass(_GPT2 | _roles(pad="<|padding|>")),
    "clip": KnownClass(_roles(bos="<|startoftext|>", eos=_END, unk=_END, pad=_END)),
    "qwen2 qwen3": KnownClass(_roles(eos=_END, unk=_END, pad=_END)),
    "llama mistral": KnownClass(_roles(bos="<s>", eos="</s>", unk="<unk>") | {"padding_side": "left"}),
    "gemma gemma2": KnownClass(_GEMMA | {"padding_side": "left"}),
}


def known_class(name: str | None) -> KnownClass | None:
    """Look up a class name or a model type: "XLMRobertaTokenizer" and "xlm-roberta" are the same."""
    key = (name or "").lower().removesuffix("tokenizer").replace("-", "").replace("_", "")
    return next((known for names, known in _CLASSES.items() if key in names.split()), None)
