"""The two templates that files and classes name instead of spelling them out."""

from piecework.recipe.template import Marker, Template, TextSlot


def bert_template(cls: Marker, sep: Marker) -> Template:
    """Return `cls A sep`, and for a pair then `B sep` with the type id 1."""
    single = (cls, TextSlot(0), sep)
    return Template(single, (*single, TextSlot(1, type_id=1), sep.replace(type_id=1)))


def roberta_template(cls: Marker, sep: Marker) -> Template:
    """Return `cls A sep`, and for a pair then `sep B sep`, all with the type id 0."""
    single = (cls, TextSlot(0), sep)
    return Template(single, (*single, sep, TextSlot(1), sep), types_overflow=True)
