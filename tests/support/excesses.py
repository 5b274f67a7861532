"""Inputs past each limit of docs/limits.md, and a runner that caps the memory and time of their refusal.

A case prepares its input in a folder, and returns the call that must be refused.
"""

import json
import multiprocessing
import resource
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import piecework
from piecework import jieba
from support import small

SPARE_BYTES = 3 << 29
SPARE_SECONDS = 20

CASES = {}


def case(message):
    """Register a case, with what its error must say."""
    return lambda prepare: CASES.setdefault(prepare.__name__, (prepare, message))


def file_of(folder, name, content, family=None):
    (folder / name).write_text(content, encoding="utf-8")
    return partial(piecework.load, folder, family)


def model_of(folder, vocab=None, **members):
    model = {"type": "BPE", "vocab": vocab or {"a": 0, "b": 1}, "merges": []}
    return file_of(folder, "tokenizer.json", json.dumps({"model": model, **members}))


def sequence(key, *steps):
    return {"type": "Sequence", key: steps}


def replace(content, **pattern):
    return {"type": "Replace", "pattern": pattern, "content": content}


def added(content):
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    return [{"id": 0, "content": content, **flags}]


def rendering(folder, template):
    tokenizer = small.load(folder, "bert", chat_template=template)
    return partial(tokenizer.apply_chat_template, [{"role": "user", "content": "a"}])


def dictionary_of(folder, lines):
    (folder / "dict.txt").write_text("\n".join(lines), encoding="utf-8")
    return jieba.Tokenizer(folder / "dict.txt").initialize


@case("larger than 512 MiB")
def file_size(folder):
    with (folder / "tokenizer.json").open("wb") as sparse:
        sparse.truncate(1 << 34)
    return partial(piecework.load, folder)


@case("more than 4,194,303 lines")
def lines(folder):
    return file_of(folder, "vocab.txt", "[UNK]" + "\n" * 200_000_000, "bert")


@case("more than 4,194,303 lines")
def merges(folder):
    return file_of(small.write(folder, "gpt2"), "merges.txt", "#version\n" + "h e\n" * 4_194_303, "gpt2")


@case("at most 2,097,151 tokens")
def tokens(folder):
    return file_of(folder, "vocab.txt", "[UNK]\n" * 2_097_152, "bert")


@case("from 0 to 2,097,150")
def ids(folder):
    return model_of(folder, {"a": 2_097_151})


@case("64 KiB")
def token_length(folder):
    return model_of(folder, {"a" * 65_537: 0})


@case("1024 characters")
def added_token_length(folder):
    return model_of(folder, added_tokens=added("a" * 1025))


@case("at most 64 normalisers and pre-tokenizers")
def stages(folder):
    normalizers = sequence("normalizers", *[{"type": "NFC"}] * 64)
    return model_of(folder, normalizer=normalizers, pre_tokenizer={"type": "Whitespace"})


@case("at most 64 steps")
def decoders(folder):
    return model_of(folder, decoder=sequence("decoders", *[{"type": "Fuse"}] * 65))


@case("at most 16 deep")
def nested_sequences(folder):
    normalizer = {"type": "NFC"}
    for _ in range(17):
        normalizer = sequence("normalizers", normalizer)
    return model_of(folder, normalizer=normalizer)


@case("nested too deeply")
def nested_json(folder):
    return file_of(
        folder, "tokenizer.json", '{"model": {"vocab": {}}, "a": ' + "[" * 10**6 + "]" * 10**6 + "}"
    )


@case("at most 4 ByteLevel and Metaspace")
def pre_tokenizers_that_double_words(folder):
    doubling = {"type": "ByteLevel", "add_prefix_space": False}, {"type": "FixedLength", "length": 1}
    return model_of(folder, pre_tokenizer=sequence("pretokenizers", *doubling * 30))


@case("over 4,096 times")
def decoders_that_multiply_text(folder):
    return model_of(folder, decoder=sequence("decoders", *[replace("a" * 10, String="a")] * 12))


@case("over 4,096 times")
def decoders_that_match_everywhere(folder):
    return model_of(folder, decoder=sequence("decoders", *[{"type": "BPEDecoder", "suffix": ""}] * 60))


@case("at most 1,024 characters")
def decoder_pattern(folder):
    return model_of(folder, decoder=replace("", String="a" * 1025))


@case("at most 1,024 texts and tokens")
def template(folder):
    parts = [{"SpecialToken": {"id": "x", "type_id": 0}}] * 20_000
    special = {"x": {"ids": [0] * 20_000, "tokens": ["a"] * 20_000}}
    return model_of(folder, post_processor={"single": parts, "pair": [], "special_tokens": special})


@case("over 100,000 parts")
def regex_size(folder):
    return model_of(folder, normalizer=replace("", Regex="((a{999}){999}){999}"))


@case("over 100,000 parts")
def regex_length(folder):
    return model_of(folder, normalizer=replace("", Regex="a" * 10_000_000))


@case("deeper than 24")
def regex_depth(folder):
    return model_of(folder, normalizer=replace("", Regex="(" * 25 + "a" + ")" * 25))


@case("backtracks too much")
def regex_time(folder):
    return partial(model_of(folder, normalizer=replace("", Regex=r"(a|aa)+\1b"))().encode, "a" * 80 + "cb")


@case("up to 1,000,000")
def pegasus_offset(folder):
    return partial(
        piecework.load, small.write(folder, "pegasus", tokenizer_config={"offset": 10**9}), "pegasus"
    )


@case("over 64 times")
def growth_of_a_text(folder):
    tokenizer = model_of(folder, normalizer=sequence("normalizers", *[replace("a" * 10, String="a")] * 12))()
    return partial(tokenizer.encode, "a")


@case("over 64 times")
def growth_of_many_parts(folder):
    tokenizer = model_of(
        folder, normalizer={"type": "Prepend", "prepend": "a" * 60_000}, added_tokens=added("b")
    )()
    return partial(tokenizer.encode, "ab" * 30_000)


@case("more than 1 GiB")
def stretch(folder):
    return partial(model_of(folder)().encode, "a" * (2**30 + 1))


@case("at most 2,147,483,647 characters")
def text_with_offsets(folder):
    return partial(model_of(folder)(), "a" * 2**31, return_offsets_mapping=True)


@case("16777216 tokens at most")
def max_length(folder):
    return partial(small.load(folder, "bert"), "a", padding="max_length", max_length=2**24 + 1)


@case("1073741824 positions")
def padding(folder):
    return partial(small.load(folder, "bert"), ["a"] * 65, padding="max_length", max_length=2**24)


@case("16777216 windows")
def windows(folder):
    options = {"truncation": True, "max_length": 5, "return_overflowing_tokens": True}
    return partial(small.load(folder, "bert"), "a " * 5000, "b " * 5000, **options)


@case("262,144 characters")
def chat_template_length(folder):
    return rendering(folder, "a" * (2**18 + 1))


@case("chat template was stopped")
def chat_template_memory(folder):
    return rendering(folder, "{{ 'a' * 10 ** 12 }}")


@case("chat template was stopped")
def chat_template_time(folder):
    from piecework.chat import budget

    budget.MAX_SECONDS = 0.2
    return rendering(folder, "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}")


@case("at most 4096 characters")
def jieba_word(folder):
    return dictionary_of(folder, ["天" * 4097 + " 1"])


@case("65000 distinct characters")
def jieba_characters(folder):
    return dictionary_of(folder, (f"{chr(0x20000 + number)} 1" for number in range(65_000)))


@case("4194304 distinct frequencies")
def jieba_frequencies(folder):
    return dictionary_of(folder, (f"{number} {number}" for number in range(2**22)))


@case("33554432 distinct beginnings")
def jieba_beginnings(folder):
    return dictionary_of(folder, (f"{number:a<4096} 1" for number in range(8300)))


@case("at most 2147483647 characters")
def jieba_text(folder):
    return partial(jieba.Tokenizer().lcut, "a" * 2**31)


def _attempt(name, folder):
    call = CASES[name][0](folder)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + SPARE_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + SPARE_SECONDS,) * 2)
    try:
        call()
    except piecework.PieceworkError as error:
        (folder / "refusal").write_text(str(error), encoding="utf-8")


def _outcome(name):
    with tempfile.TemporaryDirectory() as folder:
        child = multiprocessing.get_context("fork").Process(target=_attempt, args=(name, Path(folder)))
        child.start()
        child.join()
        refusal = Path(folder, "refusal")
        return refusal.read_text("utf-8") if refusal.exists() else f"no refusal: exit code {child.exitcode}"


if __name__ == "__main__":
    print(json.dumps({name: _outcome(name) for name in sys.argv[1:] or CASES}))
