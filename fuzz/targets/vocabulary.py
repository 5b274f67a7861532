"""A model's files in every format, and jieba's dictionaries. What loads must work."""

from fuzz import models
from fuzz.checks import SAMPLE, check_tokenizer
from piecework import jieba

_NO_MODEL = (b"",) * (1 + len(models.NAMES))


def seeds():
    for model in models.seeds():
        yield b"", b"", *model
    dictionary = "今天 50 t\n天气 30\n今天天气 2 i\n非常 9 d\nT恤 4\n𠮷 1\n".encode()
    yield dictionary, "非常好\n天 0\nferry 5 n\n".encode(), *_NO_MODEL
    yield dictionary.decode().replace("\n", "\r\n").encode("utf-16"), "\ufeff气非 n".encode(), *_NO_MODEL


def run(folder, dictionary, user_words, *model):
    if any(model[1:]):
        check_tokenizer(models.load(folder, *model))
    else:
        _cut(folder, dictionary, user_words)


def _cut(folder, dictionary, user_words):
    (folder / "dict.txt").write_bytes(dictionary)
    (folder / "user.txt").write_bytes(user_words)
    cutter = jieba.Tokenizer(folder / "dict.txt")
    cutter.load_userdict(folder / "user.txt")
    text = SAMPLE + "".join((dictionary + user_words).decode(errors="ignore").split())[:300]
    assert "".join(cutter.lcut(text)) == "".join(cutter.lcut(text, HMM=False)) == text
    assert all(text[start:end] == word for word, start, end in cutter.tokenize(text, "search"))
    assert set("".join(cutter.lcut(text, cut_all=True))) <= set(text)
