"""What surrounds the ids of one text or of a pair."""

from piecework.recipe.record import Record


class TextSlot(Record):
    """The place of the first text (`sequence` 0) or of the second (1)."""

    sequence: int
    type_id: int = 0


class Marker(Record):
    """A special token that the template adds."""

    token: str
    id: int
    type_id: int = 0


class TrimOffsets(Record):
    """Leave a token's outer spaces out of its offsets, as byte-level post-processors do."""

    add_prefix_space: bool


class Template(Record):
    """The layout of a model's input.

    In tokenizers, a text's overflow windows have its sequence number as their type id, whatever its slot
    says. RoBERTa's post-processor alone gives them the slot's, when it adds its markers: `types_overflow`.
    """

    single: tuple[TextSlot | Marker, ...] = (TextSlot(0),)
    pair: tuple[TextSlot | Marker, ...] = (TextSlot(0), TextSlot(1, type_id=1))
    trims: tuple[TrimOffsets, ...] = ()
    types_overflow: bool = False
