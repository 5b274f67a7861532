"""What must hold for every tokenizer that loads, however odd it is."""

import contextlib

from support.engines import IDS, SPANS, WORDS, reduced, rows_of

from piecework import PieceworkError, UsageError, _native
from piecework.tokenizer.state import state_of

SAMPLE = "Hello, the ferry's  42 cafés\n今天天气非常好。<s>ab[MASK] 🌊o\u0308"


def check_encoding(encoder, texts):
    """Word ids come from the plain chain, and the rest from the fast one, at last through its word cache."""
    expected = rows_of(encoder, texts, WORDS)
    for text, row in zip(texts, expected, strict=True):
        assert all(0 <= start <= end <= len(text) for _, start, end, _ in row), (text, row)
        words = [word for *_, word in row]
        assert words == sorted(words), (text, row)
    for detail in (IDS, SPANS, IDS, SPANS):
        assert (found := rows_of(encoder, texts, detail)) == reduced(expected, detail), (
            texts,
            found,
            expected,
        )
    return expected


def check_decoding(decoder, ids, *options):
    """The fast path, and a stream, give the plain path's text."""
    text = decoder.decode(ids, *options, plainly=True)
    assert (fast := decoder.decode(ids, *options)) == text, (ids, fast, text)
    stream = decoder.stream((), *options)
    assert (streamed := "".join(map(stream.push, ids)) + stream.flush()) == text, (ids, streamed, text)


def check_steps(decoder, ids, skips):
    """A server's stream steps, and fails, on a decoder as on a function that decodes plainly."""

    def steps(decoding):
        stepper = _native.Stepper([], skips, lambda _: decoding)
        try:
            yield from (stepper.step(decoder, id_) for id_ in ids)
        except UsageError as error:
            yield str(error)

    expected = list(steps(lambda window: decoder.decode(window, skips, False, True, True)))
    assert (found := list(steps(decoder))) == expected, (ids, found, expected)


def check_tokenizer(tokenizer):
    """Use a tokenizer in the usual ways. It may refuse any of them."""
    ids = list(range(0, 300, 7))
    tokens = tokenizer.convert_ids_to_tokens(ids)
    own_text = "".join(filter(None, tokens))[:200]
    uses = [
        lambda: check_encoding(state_of(tokenizer).engine.encoder(False), [SAMPLE, own_text]),
        lambda: check_decoding(state_of(tokenizer).engine.decoder, ids),
        lambda: tokenizer.decode(tokenizer.encode(SAMPLE), skip_special_tokens=True),
        lambda: tokenizer(SAMPLE, "a b", truncation=True, max_length=9, return_offsets_mapping=True).tokens(),
    ]
    for use in uses:
        with contextlib.suppress(PieceworkError):
            use()
