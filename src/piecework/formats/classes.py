"""What transformers' tokenizer classes assume where a model's files are silent, and do beyond them."""

from collections.abc import Mapping
from typing import Any

from piecework.recipe import Recipe, patterns
from piecework.recipe.models import Bpe, WordPiece
from piecework.recipe.normalizers import BertNormalizer, NormalForm
from piecework.recipe.patterns import Regex
from piecework.recipe.pre_tokenizers import BertSplit, ByteLevel, Split
from piecework.recipe.record import Record
from piecework.recipe.template import Marker, bert_template, roberta_template


class KnownClass(Record):
    """A class's default keywords, and the family that reads its plain files if we have one.

    With `decodes_word_ends`, the class itself turns the end-of-word suffix into a space after decoding.
    `own_class` is ours that does what this one does beyond its file, as "module:name" in `families`.
    """

    defaults: Mapping[str, Any]
    family: str | None = None
    decodes_word_ends: bool = False
    own_class: str | None = None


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
    "xlmroberta camembert barthez blenderbot xglm": KnownClass(_ROBERTA),
    "mbart mbart50 nllb m2m100 seamlessm4t": KnownClass(
        _ROBERTA, own_class="translation:TranslationTokenizer"
    ),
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
    "codegen": KnownClass(_GPT2),
    "whisper": KnownClass(_GPT2, own_class="whisper:WhisperTokenizer"),
    "gptneox": KnownClass(_GPT2 | _roles(pad="<|padding|>")),
    "clip clipseg owlvit owlv2 xclip": KnownClass(_CLIP, decodes_word_ends=True),
    "qwen2 qwen3 qwen35": KnownClass(_roles(eos=_END, unk=_END, pad=_END)),
    "llama mistral": KnownClass(_LLAMA | _PADS_LEFT),
    "codellama": KnownClass(_LLAMA | _PADS_LEFT, own_class="code_llama:CodeLlamaTokenizer"),
    "gemma gemma2 gemma3 siglip2": KnownClass(_GEMMA | _PADS_LEFT),
    "cohere cohere2": KnownClass(_COHERE | _PADS_LEFT),
    "ergo": KnownClass(_roles(bos="<bos>", eos="<ctrl100>", unk="<unk>", pad="<pad>") | _PADS_LEFT),
}
_PYTHON_ONLY = (
    "bertjapanese bertweet biogpt blenderbotsmall byt5 canine clvp cpm cpmant ctrl dia esm flaubert fsmt "
    "fastspeech2conformer gptneoxjapanese jukebox marian mgpstr myt5 perceiver phobert pop2piano prophetnet "
    "rocbert tapas tapex transfoxl vits wav2vec2 wav2vec2ctc wav2vec2phonemectc xlm"
)


def class_key(name: str | None) -> str:
    """Return what a class name and a model type have in common: "XLMRobertaTokenizer" gives "xlmroberta"."""
    return (
        (name or "").removesuffix("Fast").lower().removesuffix("tokenizer").replace("-", "").replace("_", "")
    )


def known_class(name: str | None) -> KnownClass | None:
    """Look up a class name or a model type."""
    key = class_key(name)
    return next((known for names, known in _CLASSES.items() if key in names.split()), None)


def is_python_only(name: str | None) -> bool:
    """Say whether a class has steps in Python, such as MeCab or Moses, that no file describes."""
    return class_key(name) in _PYTHON_ONLY.split()


def keeps_pipeline(name: str, recipe: Recipe, roles: Mapping[str, str]) -> bool:
    """Say whether a class would run `recipe` as it is. transformers 5 rebuilds the stages from the name.

    Of a class that we do not know, we know nothing better than its name.
    """
    if (known := known_class(name)) is None:
        return True
    template, model = recipe.template.replace(trims=()), recipe.model
    ends = [part for part in template.single if isinstance(part, Marker)]
    has_ends = [part.token for part in ends] == [roles.get("cls_token"), roles.get("sep_token")]
    is_plain_bpe = isinstance(model, Bpe) and model == Bpe(model.vocab, model.merges)
    match recipe.normalizers, recipe.pre_tokenizers:
        case (BertNormalizer(clean_text=True),), (BertSplit(),) if known.family == "bert" and has_ends:
            is_plain = isinstance(model, WordPiece) and model == WordPiece(
                model.vocab, roles.get("unk_token", "")
            )
            return is_plain and template == bert_template(*ends)
        case (), (ByteLevel(use_regex=True),) if known.family == "roberta" and has_ends:
            return is_plain_bpe and template == roberta_template(*ends)
        case (), (ByteLevel(use_regex=True),) if known.family == "gpt2":
            return is_plain_bpe and not ends
        case (NormalForm("NFC"),), (Split(Regex(patterns.QWEN), "isolated", False), ByteLevel(False, False)):
            return class_key(name) == "qwen2" and is_plain_bpe and not ends
    return False
