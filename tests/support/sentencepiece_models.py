"""Small SentencePiece models, trained by sentencepiece itself."""

import functools
import io

from support.texts import FRAGMENTS, PROSE

LIKE_LLAMA = {
    "model_type": "bpe",
    "normalization_rule_name": "identity",
    "remove_extra_whitespaces": False,
    "allow_whitespace_only_pieces": True,
    "byte_fallback": True,
}


@functools.cache
def trained(**options):
    """Return the bytes of a model file. An option that is a list is given as a tuple."""
    import sentencepiece

    lines = [
        *PROSE * 3,
        *(" ".join(FRAGMENTS[name]) for name in ("words", "chinese", "numbers")),
        "a    b   c",
    ]
    options = {name: list(value) if isinstance(value, tuple) else value for name, value in options.items()}
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        **{"vocab_size": 800, "hard_vocab_limit": False, "minloglevel": 2, "num_threads": 1, **options},
    )
    return model.getvalue()


def original(data):
    """Return sentencepiece's tokenizer for the bytes of a model file."""
    import sentencepiece

    return sentencepiece.SentencePieceProcessor(model_proto=data)
