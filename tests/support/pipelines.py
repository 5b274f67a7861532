"""Random tokenizer.json documents, with small vocabularies learnt from the texts that they will meet.

A seed decides everything. PIECEWORK_TEST_SEEDS=1000:5000 runs those seeds in place of a test's own.
"""

import functools
import json
import os
import random
from itertools import chain

import tokenizers
from tokenizers.pre_tokenizers import ByteLevel

from piecework.formats.tokenizer_json import read_recipe
from piecework.recipe import patterns
from support import models
from support.texts import FRAGMENTS, PROSE

BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
MODEL_PATTERNS = [patterns.GPT2, patterns.QWEN, patterns.LLAMA3, patterns.O200K, patterns.DEEPSEEK]
CLIP = r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
_REGEXES = [r"\s+", " {2,}", r"\d", r"\w+", "[aeiou]+", patterns.DEEPSEEK_DIGITS, patterns.DEEPSEEK_CJK]
_REGEXES += [r"[^\n]+|\n+", r"\w+(?: \w+)?", r"\b", r" ?\S+", r"^.|\s+$", r"(?<=\p{Han})[,，。]", r"(.)\1"]
_LITERALS = [" ", "  ", "a", "rr", "▁", "\n", "。", "哈哈", "'"]
_FRAGMENTS = [*chain(*FRAGMENTS.values())]
_ADDED = [
    *("<s>", "</s>", "<mask>", "[MASK]", "<|endoftext|>", "ferry", "Ferry", "FERRY", "fer", "a", "ö", "42"),
    *(
        "天气",
        "非常好",
        "哈哈",
        "。",
        "好，",
        "a a",
        " a",
        "a ",
        "  ",
        "\n",
        "\n\n",
        "Ｗｉ",
        "İz",
        "▁",
        "'s",
        "㎞",
    ),
]


def seeds(count):
    """Return a test's seeds."""
    return range(*map(int, os.environ.get("PIECEWORK_TEST_SEEDS", f"0:{count}").split(":")))


def random_text(rng, fragments):
    """Return that many hard fragments, some of them repeated, among ordinary words and Chinese clauses."""
    plain = ["a a", "Z ferry", "ferry", "好。", "天气，", "я a", " "]
    chosen = (rng.choice(rng.choice([_FRAGMENTS, _FRAGMENTS, _ADDED, plain])) for _ in range(fragments))
    return "".join(fragment * rng.choice([1] * 12 + [2, 5]) for fragment in chosen)


def part(kind, **members):
    return {"type": kind, **members}


def split(pattern, behavior="Isolated", invert=False):
    return part("Split", pattern={"Regex": pattern}, behavior=behavior, invert=invert)


def byte_level(add_prefix_space=False, use_regex=False):
    return part("ByteLevel", add_prefix_space=add_prefix_space, use_regex=use_regex, trim_offsets=False)


def metaspace(scheme, splits):
    return part("Metaspace", replacement="▁", prepend_scheme=scheme, split=splits)


@functools.cache
def precompiled():
    """Return the normaliser of T5, which is SentencePiece's own NFKC."""
    normalizer = json.loads((models.folder("t5") / "tokenizer.json").read_bytes())["normalizer"]
    return normalizer.get("normalizers", [normalizer])[0]


def _flags(rng, *names, chance=0.5):
    return {name: rng.random() < chance for name in names}


def _pattern(rng):
    return rng.choice([{"String": rng.choice(_LITERALS)}, {"Regex": rng.choice(_REGEXES)}])


def _bert_normalizer(rng):
    flags = _flags(rng, "clean_text", "handle_chinese_chars", "lowercase")
    return part("BertNormalizer", strip_accents=rng.choice([None, True, False]), **flags)


def _normalizer(rng):
    return rng.choice(
        [
            *map(part, ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel"]),
            _bert_normalizer(rng),
            part("Strip", **_flags(rng, "strip_left", "strip_right")),
            part("Replace", pattern=_pattern(rng), content=rng.choice(["", " ", "▁", "xy"])),
            part("Replace", pattern={"Regex": " {2,}"}, content=rng.choice(["", " ", "▁"])),
            part("Prepend", prepend=rng.choice(["▁", " ", "ab"])),
            precompiled(),
        ]
    )


def _pre_tokenizer(rng):
    behavior, invert = rng.choice(BEHAVIORS), rng.random() < 0.3
    return rng.choice(
        [
            *map(part, ["BertPreTokenizer", "Whitespace", "WhitespaceSplit", "UnicodeScripts"]),
            *[part("Split", pattern=_pattern(rng), behavior=behavior, invert=invert)] * 2,
            split(rng.choice(MODEL_PATTERNS), rng.choice([behavior, "Isolated", "Removed"]), invert),
            byte_level(**_flags(rng, "add_prefix_space", "use_regex")),
            *[metaspace(rng.choice(["always", "first", "never"]), rng.random() < 0.5)] * 2,
            part("CharDelimiterSplit", delimiter=rng.choice(" a。")),
            part("Punctuation", behavior=behavior),
            part("Digits", **_flags(rng, "individual_digits")),
            part("FixedLength", length=rng.randint(1, 7)),
        ]
    )


def _bpe(rng, words, **chosen):
    """Merges are pairs of neighbours drawn from the words, so common pairs tend to come first."""
    options = {
        "unk_token": rng.choice(["<unk>", "<unk>", None]),
        "continuing_subword_prefix": rng.choice([None, None, None, "##"]),
        "end_of_word_suffix": rng.choice([None, None, None, "</w>"]),
        **_flags(rng, "fuse_unk", "byte_fallback", "ignore_merges", chance=0.35),
        **chosen,
    }
    prefix, suffix = options["continuing_subword_prefix"] or "", options["end_of_word_suffix"] or ""
    words = [[prefix * (at > 0) + c + suffix * (at == len(w) - 1) for at, c in enumerate(w)] for w in words]
    tokens = ["<unk>", *chain(*words), *ByteLevel.alphabet() * rng.choice([0, 1, 1])]
    tokens = [*sorted(set(tokens)), *BYTE_TOKENS[: rng.choice([0, 0xE6, 256, 256])]]
    merges = {}
    for word in rng.choices(words, k=400):
        if len(word) > 1:
            at = rng.randrange(len(word) - 1)
            left, right = word[at : at + 2]
            word[at : at + 2] = [merges.setdefault((left, right), left + right.removeprefix(prefix))]
    tokens += [*merges.values(), *("".join(word) for word in words[:20])]
    return part("BPE", vocab=_numbered(tokens), merges=[*merges], **options)


def _numbered(tokens):
    return {token: id_ for id_, token in enumerate(dict.fromkeys(tokens))}


def _stretches(rng, words):
    starts = [(word, rng.randrange(len(word))) for word in rng.choices(words, k=300)]
    return [*chain(*words), *(word[at : at + rng.randint(2, 6)] for word, at in starts)]


def _word_piece(rng, words):
    prefix = rng.choice(["##", "##", "", "▁"])
    tokens = [*_stretches(rng, words), *(prefix + token for token in _stretches(rng, words))]
    options = {"continuing_subword_prefix": prefix, "max_input_chars_per_word": rng.choice([5, 100])}
    return part("WordPiece", vocab=_numbered(["<unk>", *tokens]), unk_token="<unk>", **options)


def _unigram(rng, words):
    """Whole scores make many ties."""
    tokens = _numbered(["<unk>", *_stretches(rng, words)[20:], *BYTE_TOKENS[: rng.choice([0, 0xE6, 256])]])
    digits = rng.choice([0, 1, 12])
    pieces = [(token, round(rng.uniform(-9, -1), digits)) for token in tokens]
    return part("Unigram", vocab=pieces, unk_id=0, **_flags(rng, "byte_fallback"))


def _word_level(rng, words):
    return part("WordLevel", vocab=_numbered(["<unk>", *words]), unk_token="<unk>")


def _styles(rng):
    """Return the normalisers, pre-tokenizers and trainer of well-known models, by name."""
    plain = functools.partial(_bpe, continuing_subword_prefix=None, end_of_word_suffix=None)
    fallback = functools.partial(plain, byte_fallback=True, fuse_unk=True, ignore_merges=False)
    spaces = part("Replace", pattern={"String": " "}, content="▁")
    runs = part("Replace", pattern={"Regex": " {2,}"}, content=" ")
    one_space = part("Replace", pattern={"Regex": r"\s+"}, content=" ")
    deepseek = patterns.DEEPSEEK_DIGITS, patterns.DEEPSEEK_CJK, patterns.DEEPSEEK
    gemma = part("Split", pattern={"String": " "}, behavior="MergedWithPrevious", invert=False)
    return {
        "llama2": ([part("Prepend", prepend="▁"), spaces], [], fallback),
        "mistral": ([], [metaspace("first", False)], fallback),
        "gemma": ([spaces], [gemma], fallback),
        "clip": (
            [part("NFC"), one_space, part("Lowercase")],
            [split(CLIP, "Removed", invert=True), byte_level(use_regex=True)],
            functools.partial(plain, end_of_word_suffix="</w>"),
        ),
        "deepseek": ([], [*map(split, deepseek), byte_level()], plain),
        "llama3": ([], [split(patterns.LLAMA3), byte_level()], functools.partial(plain, ignore_merges=True)),
        "qwen": ([part("NFC")], [split(patterns.QWEN), byte_level()], plain),
        "o200k": ([], [split(patterns.O200K, "Removed", invert=True), byte_level()], plain),
        "gpt2": ([], [byte_level(rng.random() < 0.5, use_regex=True)], plain),
        "bert": ([_bert_normalizer(rng)], [part("BertPreTokenizer")], _word_piece),
        "t5": ([precompiled()], [part("WhitespaceSplit"), metaspace("always", True)], _unigram),
        "xlm-roberta": ([precompiled(), runs], [metaspace("always", True)], _unigram),
    }


def _added_tokens(rng, normalize):
    """Two cases are left out, where tokenizers has no one answer.

    Of two tokens with one normalised form, it matches either, by chance. A token that is normalised to
    nothing it finds between all bytes, and so panics inside a character.
    """
    contents = {normalize(content): content for content in rng.sample(_ADDED, rng.choice([0, 1, 3, 6]))}
    contents.pop("", None)
    flags = "lstrip", "rstrip", "single_word", "normalized", "special"
    return [{"id": 0, "content": content, **_flags(rng, *flags, chance=0.3)} for content in contents.values()]


def random_document(seed):
    """Return a tokenizer.json as a dict. One in three has the stages of a well-known model."""
    rng = random.Random(seed)
    if seed % 3 == 0:
        styles = [*_styles(rng).values()]
        normalizers, pre_tokenizers, train = styles[seed // 3 % len(styles)]
    else:
        normalizers = [_normalizer(rng) for _ in range(rng.choice([0, 1, 1, 2, 3]))]
        pre_tokenizers = [_pre_tokenizer(rng) for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 3]))]
        train = rng.choice([_bpe, _bpe, _bpe, _word_piece, _unigram, _unigram, _word_level])
    document = {
        "normalizer": part("Sequence", normalizers=normalizers),
        "pre_tokenizer": part("Sequence", pretokenizers=pre_tokenizers),
        "model": _word_level(rng, []),
    }
    stages = reference_of(document)
    texts = [*rng.sample(PROSE, 3), *(random_text(rng, 8) for _ in range(20))]
    splits = [stages.pre_tokenizer.pre_tokenize_str(stages.normalizer.normalize_str(text)) for text in texts]
    added = _added_tokens(rng, stages.normalizer.normalize_str)
    words = [word for word, _ in chain(*splits) if word] or ["a"]
    return {**document, "model": train(rng, words), "added_tokens": added}


def reference_of(document):
    """Return what tokenizers makes of a document."""
    return tokenizers.Tokenizer.from_str(json.dumps(document))


def recipe_of(document):
    """Return what piecework makes of a document."""
    return read_recipe(json.dumps(document).encode())
