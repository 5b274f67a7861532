"""What a tokenizer is, as frozen, plain data.

Loading makes a `Recipe`, saving writes one, training derives one from another, and the engine runs it.
"""

from piecework.recipe.decoders import Decoder
from piecework.recipe.models import Model
from piecework.recipe.normalizers import Normalizer
from piecework.recipe.pre_tokenizers import PreTokenizer
from piecework.recipe.record import Record
from piecework.recipe.rules import RULES, Conventions, Rules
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
    """A tokenizer's stages. With `decoders` None, token strings are joined by spaces."""

    model: Model
    normalizers: tuple[Normalizer, ...] = ()
    pre_tokenizers: tuple[PreTokenizer, ...] = ()
    added_tokens: tuple[AddedEntry, ...] = ()
    template: Template = Template()
    decoders: tuple[Decoder, ...] | None = None
    conventions: Conventions = "tokenizers"

    @property
    def rules(self) -> Rules:
        """The habits of the library that `conventions` names."""
        return RULES[self.conventions]
