"""Take the large members out of a JSON file, for native code to read, without making objects of them."""

import json
from codecs import BOM_UTF8
from collections.abc import Collection
from typing import Any

from piecework import _native


def split(
    data: bytes, path: list[str], keys: Collection[str]
) -> tuple[dict[str, Any], dict[str, memoryview]] | None:
    """Return the file with null for those `keys` that the object at `path` has, and their unchecked bytes.

    It names no fault: a file that is not plainly sound gives None.
    """
    content = memoryview(data)[len(BOM_UTF8) * data.startswith(BOM_UTF8) :]
    if not (members := _native.find_json_members(content, path)):
        return None
    spans = {key: members[key] for key in keys if key in members}
    edges = [0, *sorted(edge for span in spans.values() for edge in span), len(content)]
    rest = b"null".join(content[begin:end] for begin, end in zip(edges[::2], edges[1::2], strict=True))
    try:
        outline = json.loads(rest.decode())
        # Python's parser takes more than JSON: infinities, NaN and halves of surrogate pairs.
        json.dumps(outline, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        return None
    return outline, {key: content[begin:end] for key, (begin, end) in spans.items()}
