"""Every record, field and choice of a stored recipe keeps its stored name, its meaning and its fingerprint.

Each pickle in tests/kept/recipes is a dict of small tokenizers, and never changes. For a new record or field,
put a new pickle there and run pytest with --record.
"""

import inspect
import json
import pickle
import pickletools
from pathlib import Path
from typing import Literal, get_args, get_origin

import pytest

from piecework.tokenizer.state import state_of

PICKLES = sorted((Path(__file__).parent / "kept" / "recipes").glob("*.pickle"))
TEXT = " Hello,, ﬁ Café\x07 12 天气好 x<a> b <a>c "


def observed(tokenizer):
    row = tokenizer(TEXT, "a b", return_offsets_mapping=True, return_token_type_ids=True)
    return {
        "fingerprint": tokenizer.fingerprint,
        "decoded": tokenizer.decode(row["input_ids"]),
        "first_tokens": tokenizer.decode([0, 0, 1, 1, *range(2, min(len(tokenizer), 12))]),
        "words": row.word_ids(),
        **{key: row[key] for key in ("input_ids", "token_type_ids", "offset_mapping")},
    }


@pytest.mark.parametrize("path", PICKLES, ids=lambda path: path.stem)
def test_fingerprints_and_results_stay(path, request):
    found = {name: observed(tokenizer) for name, tokenizer in pickle.loads(path.read_bytes()).items()}
    lines = [
        json.dumps({name: seen}, ensure_ascii=False, separators=(",", ":")) for name, seen in found.items()
    ]
    record = path.with_suffix(".seen.jsonl")
    if request.config.getoption("record") and not record.exists():
        record.write_bytes("".join(f"{line}\n" for line in lines).encode())
    assert list(map(json.loads, lines)) == list(map(json.loads, record.read_bytes().splitlines()))


@pytest.mark.parametrize("path", PICKLES, ids=lambda path: path.stem)
def test_pickling_again_gives_the_same_recipes(path):
    def recipes(pickled):
        return [value for _, value, _ in pickletools.genops(pickled) if isinstance(value, bytes)]

    tokenizers = pickle.loads(path.read_bytes())
    stored = recipes(path.read_bytes())
    assert len(stored) == len(tokenizers)
    assert recipes(pickle.dumps(tokenizers)) == stored


def fields_of(kind):
    """Return a record's fields with their types, or None for any other type."""
    from piecework.recipe.record import Record

    if get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, Record):
        return inspect.get_annotations(kind, eval_str=True)
    return None


def possible(kind, place=""):
    """Yield the name of each record, field and choice that a value of this type can hold."""
    if get_origin(kind) is Literal:
        yield from (f"{place}={choice}" for choice in get_args(kind))
    elif (fields := fields_of(kind)) is not None:
        yield kind.__name__
        for name, annotation in fields.items():
            yield f"{kind.__name__}.{name}"
            yield from possible(annotation, f"{kind.__name__}.{name}")
    else:
        for part in get_args(kind):
            yield from possible(part, place)


def held(value):
    """Yield the names that a value pins. A field is stored only if it differs from its default."""
    kind = type(value)
    if kind is tuple:
        for item in value:
            yield from held(item)
    elif (fields := fields_of(kind)) is not None:
        yield kind.__name__
        for name in fields:
            item = getattr(value, name)
            yield f"{kind.__name__}.{name}={item}"
            if item != getattr(kind, name, ...):
                yield f"{kind.__name__}.{name}"
            yield from held(item)


def test_every_record_field_and_choice_is_in_some_pickle():
    recipes = tuple(
        state_of(each).recipe for path in PICKLES for each in pickle.loads(path.read_bytes()).values()
    )
    wanted = set(possible(type(recipes[0])))
    assert len(wanted) > 150
    assert wanted - set(held(recipes)) == set()
