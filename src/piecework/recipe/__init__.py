"""What a tokenizer is, as frozen, plain data.

Loading makes a `Recipe`, saving writes one, training derives one from another, and the engine runs it.
"""

from typing import Literal

from piecework.recipe.decoders import Decoder
from piecework.recipe.models import Model
from piecework.recipe.normalizers import Normalizer
from piecework.recipe.pre_tokenizers import PreTokenizer
from piecework.recipe.record import Record
from piecework.recipe.template import Template


class AddedEntry(Record):
    """A token that is cut out of the text as a literal, leftmost first and longest at that place."""

    content: str
    id: int
    special: bool = False
    lstrip: bool = False
    rstrip: bool = False
    single_word: bool = False
    normalized: bool = False


class Recipe(Record):
    """A tokenizer's stages. With `decoders` None, token strings are joined by spaces.

    `conventions` names the kind of library whose habits apply:

    - "tokenizers": a surrogate counts as U+FFFD. An added token is matched in the raw text or, if it is
      `normalized`, in its normalised form in the normalised text. Whitespace that it strips is in its span.
    - "python": surrogates reach the stages as they are. Every added token is matched as it is spelled,
      after the normalisers. Whitespace is Python's, and what a token strips is not in its span.
    - "tiktoken": as "tokenizers", but surrogates reach the stages.
    """

    model: Model
    normalizers: tuple[Normalizer, ...] = ()
    pre_tokenizers: tuple[PreTokenizer, ...] = ()
    added_tokens: tuple[AddedEntry, ...] = ()
    template: Template = Template()
    decoders: tuple[Decoder, ...] | None = None
    conventions: Literal["tokenizers", "python", "tiktoken"] = "tokenizers"
