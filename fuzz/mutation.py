"""Changes to an input that keep its syntax. Changed bytes alone seldom get past a JSON or msgpack parser."""

import copy
import json

import msgspec

SEPARATOR = b"\n--part--\n"

_ODD_VALUES = [
    *(None, True, False, [], {}, [[]], [None], {"": None}, 0.5, -1e308, 1e308, float("inf"), float("nan")),
    *(sign * 2**bits + step for bits in (0, 8, 21, 24, 31, 32, 63) for sign in (1, -1) for step in (-1, 0)),
    *(2**64 - 1, 10**30, "", " ", "a", "##", "▁", "\0", "天", "🌊", "\ud800", "a" * 5000, "../x"),
]
_CODECS = [
    (json.loads, lambda tree: json.dumps(tree).encode()),
    (msgspec.msgpack.decode, msgspec.msgpack.encode),
]


def mutate(parts, rng, mutate_bytes):
    """Return `parts` with one of them changed. `mutate_bytes(data, max_size)` is the fuzzer's own way."""

    def changed_bytes(data):
        for decode, encode in _CODECS if rng.random() < 0.8 else ():
            try:
                if isinstance(tree := decode(data), dict | list):
                    return encode(changed_tree(tree))
            except (ValueError, TypeError, OverflowError, RecursionError, msgspec.MsgspecError):
                continue
        return mutate_bytes(data, 2 * len(data) + 64)

    def changed_tree(tree):
        holder, key = _random_place(tree, rng)
        if key is None:
            return rng.choice(_ODD_VALUES)
        value, (donor, donor_key) = holder[key], _random_place(tree, rng)
        other = copy.deepcopy(donor if donor_key is None else donor[donor_key])
        match rng.randrange(8), value:
            case 0, _:
                del holder[key]
            case 1, _:
                holder[key] = other
            case 2, _ if isinstance(holder, list):
                holder.insert(key, rng.choice([other, value]))
            case 2, _:
                holder[rng.choice([changed_text(str(key)), str(other)[:20], str(donor_key)])] = value
            case 3 | 4 | 5, bool():
                holder[key] = not value
            case 3 | 4 | 5, int() | float():
                holder[key] = value + rng.randint(-9, 9)
            case 3 | 4 | 5, str():
                holder[key] = changed_text(value)
            case 3 | 4 | 5 | 6, bytes():
                holder[key] = changed_bytes(value)
            case _:
                holder[key] = rng.choice(_ODD_VALUES)
        return tree

    def changed_text(text):
        return changed_bytes(text.encode(errors="ignore")).decode(errors="ignore")

    [place] = rng.choices(range(len(parts)), [len(part) ** 0.5 + 0.5 for part in parts])
    return [changed_bytes(part) if number == place else part for number, part in enumerate(parts)]


def _random_place(tree, rng):
    """Return a list or a dict in `tree`, and one of its keys. A long vocabulary counts as one member."""
    while tree:
        key = rng.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
        if not (isinstance(tree[key], dict | list) and tree[key]) or rng.random() < 0.15:
            return tree, key
        tree = tree[key]
    return tree, None
