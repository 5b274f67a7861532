"""Tags, keywords and phrases, with any dictionary, user words and IDFs. The plain paths must agree."""

import types

from piecework import jieba
from piecework.jieba import analyse, finalseg, posseg

_TAGS = ("n", "nz", "x", "m", "eng", "t")


def seeds():
    text = "今天天气非常好，马可·波罗说 Blue Harbor 的3.5%這龘𠮷\r\n今天天气".encode()
    dictionary = "今天 50 t\n天气\t30\tn\n非常 9 d\nT恤 4\n𠮷 1 x\n".encode()
    yield text, dictionary, "马可·波罗,5,NZ\nBlue Harbor\n天 0\n".encode(), "今天 1.5\n天气,2\n".encode()
    yield text * 3, b"", '"气非",,n\n\r\n· 3'.encode("utf-16"), b"a 1"


def run(folder, text, dictionary, user_words, idf):
    for name, content in (("dict.txt", dictionary), ("user.txt", user_words), ("idf.txt", idf)):
        (folder / name).write_bytes(content)
    text = text.decode(errors="surrogateescape")
    cutter = jieba.Tokenizer(folder / "dict.txt")
    cutter.load_userdict(folder / "user.txt")
    tagger = posseg.POSTokenizer(cutter)
    for hmm in (True, False):
        assert (
            "".join(pair.word for pair in tagger.lcut(text, hmm))
            == "".join(cutter.lcut(text, HMM=hmm))
            == text
        )
    assert "".join(finalseg.cut(text)) == text
    assert list(cutter.get_DAG(text)) == list(range(len(text)))
    assert cutter.lcut_batch([text], cut_all=True) == [cutter.lcut(text, cut_all=True)]
    assert all(text[start:end] == word for word, start, end in cutter.tokenize(text, "search"))
    _check_keywords(analyse.TFIDF(folder / "idf.txt"), text, (), tokenizer=cutter)
    _check_keywords(analyse.TFIDF(folder / "idf.txt"), text, _TAGS, postokenizer=tagger)
    _check_keywords(analyse.TextRank(), text, _TAGS, tokenizer=tagger)


def _check_keywords(extractor, text, tags, **tokenizers):
    vars(extractor).update(tokenizers)
    native = extractor.extract_tags(text, None, True, tags, True)
    vars(extractor).update({name: types.SimpleNamespace(cut=one.lcut) for name, one in tokenizers.items()})
    assert extractor.extract_tags(text, None, True, tags, True) == native
