"""What surrounds the ids of one text or of a pair."""

from collections.abc import Callable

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

    def marker_count(self, pair: bool) -> int:
        """Return how many tokens it puts around one text, or around a pair."""
        return sum(isinstance(part, Marker) for part in (self.pair if pair else self.single))


def bert_template(cls: Marker, sep: Marker) -> Template:
    """Return `cls A sep`, and for a pair then `B sep` with the type id 1."""
    single = (cls, TextSlot(0), sep)
    return Template(single, (*single, TextSlot(1, type_id=1), sep.replace(type_id=1)))


def roberta_template(cls: Marker, sep: Marker) -> Template:
    """Return `cls A sep`, and for a pair then `sep B sep`, all with the type id 0."""
    single = (cls, TextSlot(0), sep)
    return Template(single, (*single, sep, TextSlot(1), sep), types_overflow=True)


def with_markers(template: Template, change: Callable[[Marker], Marker]) -> Template:
    """Return the template with each of its markers changed."""
    single, pair = (
        tuple(change(part) if isinstance(part, Marker) else part for part in parts)
        for parts in (template.single, template.pair)
    )
    return template.replace(single=single, pair=pair)


def surrounding_template(bos: Marker | None, eos: Marker | None) -> Template:
    """Return `bos A eos`, and for a pair then `bos B eos` with the type id 1. Either may be missing."""
    first = tuple(part for part in (bos, TextSlot(0), eos) if part)
    second = (part.replace(type_id=1) for part in (bos, TextSlot(1), eos) if part)
    return Template(first, (*first, *second))
