"""What transformers' tokenizer classes assume where a model's files are silent."""

from collections.abc import Mapping
from typing import Any

from piecework.recipe.record import Record


class KnownClass(Record):
    """A class's default keywords, and the family that reads its plain files if we have one.

    With `decodes_word_ends`, the class itself turns the end-of-word suffix into a space after decoding.
    """

    defaults: Mapping[str, Any]
    family: str | None = None
    decodes_word_ends: bool = False


def _roles(**tokens: str) -> dict[str, Any]:
    return {f"{role}_token": token for role, token in tokens.items()}


_END = "<|endoftext|>"
_WITH_TYPES = {"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}
_PADS_LEFT = {"padding_side": "left"}
_BERT = _roles(unk="[UNK]", sep="[SEP]", pad="[PAD]", cls="[CLS]", mask="[MASK]")
_GPT2 = _roles(bos=_END, eos=_END, unk=_END)
_ROBERTA = _roles(bos="<s>", eos="</s>", unk="<unk>", sep="</s>", pad="<pad>", cls="<s>", mask="<mask>")
_ALBERT = {**_BERT, **_roles(bos="[CLS]", eos="[SEP]", unk="<unk>", pad="<pad>")}
_GEMMA = _roles(bos="<bos>", eos="<eos>", unk="<unk>", pad="<pad>", mask="<mask>")
_T5 = _roles(eos="</s>", unk="<unk>", pad="<pad>")
_CLIP = _roles(bos="<|startoftext|>", eos=_END, unk=_END, pad=_END)
_LLAMA = _roles(bos="<s>", eos="</s>", unk="<unk>")
_COHERE = _roles(bos="<BOS_TOKEN>", eos="<|END_OF_TURN_TOKEN|>", unk="<UNK>", pad="<PAD>")
_ANGLED = _LLAMA | _roles(sep="<sep>", pad="<pad>", cls="<cls>", mask="<mask>")

_CLASSES = {
    "bert electra mobilebert squeezebert convbert layoutlm lxmert megatronbert chineseclip "
    "dprquestionencoder dprcontextencoder": KnownClass(_BERT | _WITH_TYPES, "bert"),
    "distilbert": KnownClass(_BERT, "bert"),
    "gpt2 gptneo gptj gptbigcode": KnownClass(_GPT2, "gpt2"),
    "roberta bart longformer led mvp": KnownClass(_ROBERTA, "roberta"),
    "xlmroberta camembert barthez blenderbot mbart mbart50 nllb xglm": KnownClass(_ROBERTA),
    "mpnet": KnownClass(_ROBERTA | _roles(unk="[UNK]")),
    "albert rembert": KnownClass(_ALBERT),
    "fnet": KnownClass(_ALBERT | {"model_input_names": ["input_ids", "token_type_ids"]}),
    "bigbird": KnownClass(_ALBERT | _LLAMA),
    "deberta debertav2": KnownClass(_BERT | _roles(bos="[CLS]", eos="[SEP]") | _WITH_TYPES),
    "funnel": KnownClass(_ANGLED),
    "xlnet": KnownClass(_ANGLED | _PADS_LEFT),
    "t5 mt5": KnownClass(_T5),
    "pegasus": KnownClass(_T5 | _roles(mask="<mask_2>")),
    "openaigpt": KnownClass(_roles(unk="<unk>")),
    "whisper codegen": KnownClass(_GPT2),
    "gptneox": KnownClass(_GPT2 | _roles(pad="<|padding|>")),
    "clip clipseg owlvit owlv2 xclip": KnownClass(_CLIP, decodes_word_ends=True),
    "qwen2 qwen3 qwen35": KnownClass(_roles(eos=_END, unk=_END, pad=_END)),
    "llama mistral codellama": KnownClass(_LLAMA | _PADS_LEFT),
    "gemma gemma2 gemma3 siglip2": KnownClass(_GEMMA | _PADS_LEFT),
    "cohere cohere2": KnownClass(_COHERE | _PADS_LEFT),
    "ergo": KnownClass(_roles(bos="<bos>", eos="<ctrl100>", unk="<unk>", pad="<pad>") | _PADS_LEFT),
}


def known_class(name: str | None) -> KnownClass | None:
    """Look up a class name or a model type: "XLMRobertaTokenizer" and "xlm-roberta" are the same."""
    key = (name or "").lower().removesuffix("tokenizer").replace("-", "").replace("_", "")
    return next((known for names, known in _CLASSES.items() if key in names.split()), None)
