"""A SentencePiece model, its configuration and a text. What loads must work, and be the same once saved."""

import pickle

import piecework
from fuzz.checks import SAMPLE, check_encoding, check_tokenizer
from fuzz.inputs import text_of, write_files
from fuzz.targets.precompiled import charsmap_of
from piecework.formats.sentencepiece import BYTE_PIECES, write_model
from piecework.recipe.decoders import SentencePieceDecoder
from piecework.recipe.models import BYTE, CONTROL, NORMAL, UNKNOWN, UNUSED, USER_DEFINED, SentencePiece
from piecework.recipe.record import Lazy
from piecework.tokenizer.state import state_of


def seeds():
    texts = ["▁", "a", "b", "e", "天", "ab", "▁ab", "▁▁", "▁▁▁", "天气", "e▁f"]
    pieces = [("<unk>", 0.0, UNKNOWN), ("<s>", 0.0, CONTROL), ("</s>", 0.0, CONTROL)]
    pieces += [(text, -float(place // 2), NORMAL) for place, text in enumerate(texts)]
    pieces += [("ba", -1.0, UNUSED), ("4▁2", 0.0, USER_DEFINED)]
    with_bytes = Lazy.of([*pieces, *((text, 0.0, BYTE) for text in sorted(BYTE_PIECES))])
    charsmap, text = charsmap_of({"H": "a b", "o\u0308": " ", "\n": ""}), f"  abab {SAMPLE} ▁ ".encode()
    for algorithm in ("unigram", "bpe"):
        model = SentencePiece(Lazy.of(pieces), algorithm, 0, False, charsmap, remove_extra_whitespaces=True)
        yield write_model(model, None, {}), b'{"tokenizer_class": "XLMRobertaTokenizer"}', text
        yield (
            write_model(model.replace(dummy_space="suffix"), (SentencePieceDecoder(charsmap=charsmap),), {}),
            b"",
            text,
        )
        config = b'{"tokenizer_class": "LlamaTokenizer", "legacy": false}'
        yield write_model(SentencePiece(with_bytes, algorithm, 0, True), None, {}), config, text


def run(folder, model, config, text):
    write_files(folder, ["tokenizer.model", "tokenizer_config.json"], [model, config])
    tokenizer, text = piecework.load(folder), text_of(text)
    check_tokenizer(tokenizer)
    check_encoding(state_of(tokenizer).engine.encoder(False), [text])
    pickle.loads(pickle.dumps(tokenizer)).save_pretrained(folder / "saved")
    assert piecework.load(folder / "saved").encode(text) == tokenizer.encode(text)
