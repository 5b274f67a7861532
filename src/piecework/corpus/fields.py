"""Find a field by its name, as people type it, among a record's keys or a table's columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any


def matching_names(field: str, names: Iterable[str]) -> list[str]:
    """Return the names that mean `field`: itself, or else those that differ in case or outer spaces."""
    alike = [name for name in names if name.strip().casefold() == field.strip().casefold()]
    return [name for name in alike if name == field] or alike


def no_single_field(field: str, names: Sequence[str]) -> str:
    """Explain why `names` do not hold exactly one that means `field`."""
    if matches := matching_names(field, names):
        return f"the field {field!r} could be any of {', '.join(map(repr, matches))}"
    shown = ", ".join(repr(name[:40]) for name in names[:12]) or "nothing"
    advice = "repeat --field for several" if "," in field else "choose one with --field"
    return f"there is no field {field!r} (found {shown}; {advice})"


def optional_names(fields: Sequence[str], names: Sequence[str], needs_one: bool) -> list[str | None]:
    """Return for each field the name that means it, or None. Raise a `ValueError` with the cause."""
    matches = [matching_names(field, names) for field in fields]
    for field, found in zip(fields, matches, strict=True):
        if len(found) > 1:
            raise ValueError(no_single_field(field, names))
    if needs_one and not any(matches):
        raise ValueError(no_single_field(fields[0], names))
    return [found[0] if found else None for found in matches]


def find_path(
    field: str, record: Any, members_of: Callable[[Any], Mapping[str, Any]]
) -> tuple[list[str], Any]:
    """Return the names that lead to a field, and what is there. Raise a `ValueError` with the cause.

    "doc.text" is the member "text" of "doc", or else a member with a dot in its name.
    """
    path: list[str] = []
    inner = record
    for step in field.split("."):
        members = members_of(inner)
        if len(names := matching_names(step, members)) != 1:
            break
        path.append(names[0])
        inner = members[names[0]]
    else:
        return path, inner
    outer = members_of(record)
    if len(names := matching_names(field, outer)) == 1:
        return names, outer[names[0]]
    found = [".".join([*path, name]) for name in members] or list(outer)
    raise ValueError(no_single_field(field, found))
