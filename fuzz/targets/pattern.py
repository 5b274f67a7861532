"""Any two split patterns on any text: automata against backtracking, and a chain against its parts."""

from itertools import pairwise

from support.pipelines import CLIP, MODEL_PATTERNS

from fuzz.checks import SAMPLE
from fuzz.inputs import choice_of, text_of
from piecework import _native
from piecework.patterns import backtracking, cutter_of, matcher_of
from piecework.recipe.patterns import Regex

_ODD = r"\d{1,3}(?=(?:\d{3})*\b)", r"(?>a|ab)++c|^\s*?$", r"(?<![a-z])\R|(?i:k)?+.\z", r"(.)\1|"


def seeds():
    for number, sources in enumerate(pairwise([*MODEL_PATTERNS, CLIP, *_ODD])):
        yield bytes([number]), *map(str.encode, sources), SAMPLE.encode()


def _words(text, *cutters):
    stage = _native.ShowingWords()
    for cutter in reversed(cutters):
        stage = _native.Cutting([cutter], [], stage)
    encoder = _native.Encoder(stage, stage, _native.Restarts())
    return encoder.encode_rows(_native.Texts([text]), _native.Detail.WORDS).spellings


def run(folder, dialect, first, second, text):
    dialect, text = choice_of(dialect, ["tokenizers", "tiktoken"]), text_of(text) or "a"
    chain = [Regex(source.decode(errors="replace"), dialect) for source in (first, second)]
    assert matcher_of(chain[0]).find_all(text) == backtracking.find_all(chain[0])(text)
    if together := cutter_of(*chain):
        assert _words(text, together) == _words(text, *map(cutter_of, chain))
