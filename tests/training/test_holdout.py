from support.training import documents

from piecework import train
from piecework.training.holdout import Holdout


def sift(texts):
    holdout = Holdout(active=True)
    return [kept for text in texts for kept in holdout.sift(text)], list(holdout.texts)


def test_every_twentieth_document_is_held_out():
    texts = list(map(str, range(1, 61)))
    kept, held = sift(texts)
    assert held == ["10", "30", "50"]
    assert kept == [text for text in texts if text not in held]


def test_a_repeated_document_is_never_held_out():
    texts = list(map(str, range(30))) * 3
    kept, held = sift(texts)
    assert (sorted(kept), held) == (sorted(texts), [])


def test_a_long_document_gives_its_last_lines():
    text = "a line\n" * 20_000
    (kept,), (held,) = sift([text])
    assert kept + held == text
    assert held.startswith("a line") and 6_000 < len(held) <= 7_000


def test_the_held_out_text_is_bounded():
    _, held = sift("x" * 400_000 + str(number) for number in range(100))
    assert sum(map(len, held)) == 1_000_000


def test_the_report_measures_the_given_text(gpt2):
    unseen = documents(5, seed=3)
    result = train(gpt2, documents(50), 500, held_out=unseen)
    size = len("".join(unseen).encode())
    assert result.report.before.tokens_per_byte == sum(map(gpt2.count, unseen)) / size
    assert result.report.after.tokens_per_byte == sum(map(result.tokenizer.count, unseen)) / size
    assert "nothing was measured" in str(train(gpt2, documents(5), 300).report)
