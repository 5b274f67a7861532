"""How text is cut before BPE, by the names in `tokenizer.ggml.pre`. A file holds no more than the name.

Where llama.cpp has simplified a maker's pattern for its regex engine, this is the maker's.
"""

from piecework.recipe import patterns
from piecework.recipe.patterns import DEEPSEEK, DEEPSEEK_CJK, GPT2, LLAMA3, O200K, QWEN
from piecework.recipe.record import Record


class Splits(Record):
    """Patterns that each cut further what the one before has left, and the habits that go with them."""

    patterns: tuple[str, ...]
    ignore_merges: bool = False
    add_bos: bool = False  # unless the file says otherwise
    add_sep: bool = False
    byte_level: bool = True  # or else characters, with "▁" for a space


def _of(*sources: str, **habits: bool) -> Splits:
    return Splits(sources, **habits)


_DIGIT, _DIGITS, _TRIPLES = r"\p{N}", r"\p{N}+", "[0-9][0-9][0-9]"
_CONTRACTION = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LINES = r"[^\n]+|[\n]+"
_TEKKEN = O200K.replace(f"{_CONTRACTION}?", "").replace(patterns.DEEPSEEK_DIGITS, _DIGIT)
_KIMI = r"[\p{Han}]+|" + O200K.replace(r"\p{M}]", r"\p{M}&&[^\p{Han}]]").replace(r"\n/]", r"\n]")
_BLOOM = r" ?[^(\s|.,!?…。，、।۔،)]+"
_CJK = r"[\u4e00-\u9fa5\u0800-\u4e00\uac00-\ud7ff]+"
_CASED = (
    "A-Za-z\xb5\xc0-\xd6\xd8-\xf6\xf8-\u01ba\u01bc-\u01bf\u01c4-\u0293\u0295-\u02af\u0370-\u0373\u0376\u0377"
    "\u037b-\u037d\u037f\u0386\u0388-\u038a\u038c\u038e-\u03a1\u03a3-\u03f5\u03f7-\u0481\u048a-\u052f"
    "\u0531-\u0556\u10a0-\u10c5\u13a0-\u13f5\u13f8-\u13fd\u1c90-\u1cba\u1cbd-\u1cbf\u1d00-\u1d2b\u1d6b-\u1d77"
    "\u1d79-\u1d9a\u1e00-\u1f15\u1f18-\u1f1d\u1f20-\u1f45\u1f48-\u1f4d\u1f50-\u1f57\u1f59\u1f5b\u1f5d"
    "\u1f5f-\u1f7d\u1f80-\u1fb4\u1fb6-\u1fbc\u1fbe\u1fc2-\u1fc4\u1fc6-\u1fcc\u1fd0-\u1fd3\u1fd6-\u1fdb"
    "\u1fe0-\u1fec\u1ff2-\u1ff4\u1ff6-\u1ffc\u2102\u2107\u210a-\u2113\u2115\u2119-\u211d\u2124\u2126\u2128"
    "\u212a-\u212d\u212f-\u2134\u2139\u213c-\u213f\u2145-\u2149\u214e\u2183\u2184\u2c00-\u2c7b\u2c7e-\u2ce4"
    "\u2ceb-\u2cee\u2cf2\u2cf3\ua640-\ua66d\ua680-\ua69b\ua722-\ua76f\ua771-\ua787\ua78b-\ua78e\uab70-\uabbf"
    "\ufb00-\ufb06\ufb13-\ufb17\uff21-\uff3a\uff41-\uff5a\U00010400-\U0001044f\U000104b0-\U000104d3"
    "\U000104d8-\U000104fb\U00010c80-\U00010cb2\U00010cc0-\U00010cf2\U000118a0-\U000118df\U0001e900-\U0001e943"
)
_DEEPSEEK_LLM = rf"\s?[{_CASED}]+", r"\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3000-\u3002]+"
_DEEPSEEK_V3 = patterns.DEEPSEEK_DIGITS, DEEPSEEK_CJK
_JAIS_SPACES = "|".join(rf"\s{{{1 << power}}}(?!\S)" for power in range(9, 1, -1)) + r"|\s{1,2}(?!\S)|\s"
_YOUTU = (
    r"[\uac00-\ud7a3\u3131-\u318e]+|[\uff01\u2026\u201c\u201d\u2018\u2019\u2014\uff1a\uff1b\uff0c\u3001-\u303f"
    rf"\ufe30-\ufe4f]+|[\u3105-\u312f]+|{DEEPSEEK_CJK}"
)
_CHAMELEON = "<sentinel:[0-9]+>", "IMGIMG[A-I]{1,4}Z", r"[\t\n]|    |  ", _DIGIT, r"[\p{P}!-/:-@\[-`{-~]"
_LINE_END = QWEN.replace(r"\s*[\r\n]+", r"\s*[\r\n]")

_BY_NAMES = {
    "gpt-2 phi-2 jina-es jina-de jina-v2-es jina-v2-de gigachat a.x-4.0 mellum modern-bert mpt olmo jais "
    "trillion granite-docling exaone4": _of(GPT2),
    "roberta-bpe jina-v1-en jina-v2-code": _of(GPT2, add_sep=True),
    "starcoder refact command-r smollm codeshell exaone minerva-7b mellum2": _of(_DIGIT, GPT2),
    "falcon": _of(r"[\p{P}$+<=>^~|`]+", GPT2, _TRIPLES),
    "default": _of(r"[\p{P}$+<=>^~|]+", GPT2, _DIGITS, _TRIPLES),
    "chameleon": _of(*_CHAMELEON, GPT2, add_bos=True),
    "llama3 llama-v3 llama-bpe falcon3 falcon-h1 midm-2.0 jina-v5-nano lfm2": _of(
        LLAMA3, ignore_merges=True, add_bos=True
    ),
    "dbrx smaug-bpe chatglm-bpe": _of(LLAMA3),
    "glm4 glm5": _of(LLAMA3, ignore_merges=True),
    "jais-2": _of(LLAMA3.replace(r"\s+(?!\S)|\s+", _JAIS_SPACES)),
    "k2-horizon": _of(LLAMA3.replace(r"?\p{L}+", r"?[\p{L}\p{M}\u200c\u200d]+")),
    "minicpm5": _of(patterns.DEEPSEEK_DIGITS, QWEN.replace(r"|\p{N}|", r"|\p{N}+|"), ignore_merges=True),
    "qwen2 deepseek-r1-qwen kormo f2llmv2 domyn-edge megrez stablelm2 hunyuan solar-open grok-2": _of(QWEN),
    "qwen35": _of(QWEN.replace(r"?\p{L}+", r"?[\p{L}\p{M}]+").replace(r"[^\s\p{L}", r"[^\s\p{L}\p{M}")),
    "laguna": _of(_LINES, QWEN),
    "ufakzeka": _of(QWEN.removeprefix(f"{_CONTRACTION}|")),
    "seed-coder": _of(QWEN.replace(r"]+[\r\n]*", "]+")),
    "bailingmoe bailingmoe2 llada-moe": _of(_LINE_END),
    "exaone-moe": _of(
        _LINE_END.replace(r"?\p{L}+", r"?(?:\p{L}\p{M}*(?: \p{L}\p{M}*)*)+").replace(r"[\r\n]*", r"[\r\n/]?")
    ),
    "gpt-4o llama4 kanana2 talkie minimax-m2": _of(O200K),
    "inkling2 granite-embed-multi-97m": _of(O200K, ignore_merges=True),
    "tiny_aya cohere2moe": _of(r"\d{1,3}(?=(?:\d{3})*\b)", O200K),
    "youtu": _of(_YOUTU, O200K.replace(patterns.DEEPSEEK_DIGITS, _DIGIT), ignore_merges=True),
    "tekken pixtral": _of(_TEKKEN, ignore_merges=True, add_bos=True),
    "kimi-k2": _of(_KIMI),
    "deepseek-llm": _of(r"[\r\n]", *_DEEPSEEK_LLM, r"\s+$", _CJK, _DIGITS),
    "deepseek-coder": _of(r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _CJK, _DIGIT),
    "deepseek-v3 hunyuan-dense joyai-llm hy_v4": _of(*_DEEPSEEK_V3, DEEPSEEK),
    "spark2_5": _of(*_DEEPSEEK_V3, DEEPSEEK.replace("[\r\n]*|\\s*[\r\n]+", "|[\r\n]"), _DIGIT),
    "bloom poro-chat gpt3-finnish": _of(_BLOOM),
    "viking": _of(_BLOOM, _DIGIT),
    "zonos3": _of(r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)"),
    "gemma4 granite-embed-multi-311m": _of(add_bos=True, byte_level=False),
    "sarvam-moe domyn-small": _of(_LINES, byte_level=False),
}
SPLITS = {name: splits for names, splits in _BY_NAMES.items() for name in names.split()}
