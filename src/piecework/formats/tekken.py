"""Mistral's tekken.json, as mistral-common reads it: a pattern, special tokens, and the ranks after them.

Nearly all of the file is its ranks. The rest, its outline, is cached: a warm load only hashes the file.
"""

import contextlib
import json
import re
from typing import Any

from piecework import _native
from piecework.cache import cached, digest
from piecework.errors import LimitError, PieceworkError
from piecework.files import TextFile
from piecework.formats import tiktoken
from piecework.formats.encodings import KnownEncoding
from piecework.formats.tokenizer_json.fields import Node
from piecework.formats.vocab_files import MAX_MODEL_ID
from piecework.recipe.models import RankedBpe
from piecework.recipe.record import Lazy

_ROLES = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"}
_MOST_SPECIAL_TOKENS = 1 << 16
_LAST_WITHOUT_NAMES = 7
_FIRST_NAMES = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]"),
    *("[TOOL_RESULTS]", "[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]", "[IMG_END]"),
    *("[PREFIX]", "[MIDDLE]", "[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "[TOOL_CONTENT]"),
)
"""The special tokens of a file that lists none, which one up to version 7 may do."""


def read_file(file: TextFile) -> tuple[RankedBpe, KnownEncoding]:
    """Return the model and what goes with it. Its ranks are ids, so they start after the special tokens."""
    key = digest("tekken", file.data)
    fresh: dict[str, dict[bytes, int]] = {}
    ranks = Lazy(key, lambda: fresh.pop(key, None) or _read(file)[2])

    def make_outline() -> bytes:
        if tidy := _read_tidy(file):
            pattern, names, ids, ranks.tables = tidy
            return json.dumps([len(ids), pattern, names]).encode()
        pattern, names, fresh[key] = _read(file)
        return json.dumps([len(fresh[key]), pattern, names]).encode()

    size, pattern, names = json.loads(bytes(cached("outline", key, make_outline)))
    special = {name: id_ for id_, name in enumerate(names)}
    keywords: dict[str, str | bool] = {**_ROLES, "add_bos_token": _ROLES["bos_token"] in special}
    return RankedBpe(ranks), KnownEncoding(size, pattern, special.copy, keywords)


def _read_tidy(file: TextFile) -> tuple[str, list[str], range, dict[str, bytes]] | None:
    """As `_read`, but into tables, and only for a file that is plainly sound."""
    from piecework.formats.large_members import split

    if (parts := split(file.data, [], ["vocab"])) and parts[1]:
        with contextlib.suppress(PieceworkError):  # The vocabulary may have a worse fault.
            pattern, names, ids = _read_outline(Node(file.name, "", {"special_tokens": None, **parts[0]}))
            if tables := tiktoken.whole_tables(
                _native.read_tidy_tekken(parts[1]["vocab"], ids.start, ids.stop)
            ):
                return pattern, names, ids, tables
    return None


def _read(file: TextFile) -> tuple[str, list[str], dict[bytes, int]]:
    """Check the whole file, and return its pattern, the special tokens' names, and the ids of the rest."""
    from msgspec import Raw

    members = file.json_as(dict[str, Raw], "a tekken.json")
    if missing := next((key for key in ("config", "vocab") if key not in members), None):
        raise file.error(f'there is no "{missing}", so this is no tekken.json.')
    small = {key: file.json_as(Any, key, members.get(key, b"null")) for key in ("config", "special_tokens")}
    pattern, names, ids = _read_outline(Node(file.name, "", small))
    return pattern, names, _read_ids(file, members["vocab"], ids)


def _read_outline(root: Node) -> tuple[str, list[str], range]:
    config = root.child("config")
    first, size = config.get("default_num_special_tokens", int), config.get("default_vocab_size", int)
    if first > _MOST_SPECIAL_TOKENS or size > MAX_MODEL_ID + 1:
        limits = f"{MAX_MODEL_ID + 1:,} tokens, of which {_MOST_SPECIAL_TOKENS:,} may be special"
        raise config.error(f"a vocabulary may have at most {limits}", LimitError)
    if not (pattern := config.get("pattern", str)):
        raise config.error('"pattern" is empty')
    return pattern, _special_names(root, first), range(first, size)


def _special_names(root: Node, count: int) -> list[str]:
    config = root.child("config")
    if not (version := re.fullmatch("v([0-9]{1,9})", config.get("version", str))):
        raise config.unsupported(f"the version {config.value['version']!r:.40}")
    is_implied = root.value["special_tokens"] is None and int(version[1]) <= _LAST_WITHOUT_NAMES
    if (named := len(_FIRST_NAMES if is_implied else root.get("special_tokens", list))) > count:
        raise config.error(f"there is room for {count:,} special tokens, but {named:,} are named")
    if is_implied:
        names = list(_FIRST_NAMES)
    else:
        names = [_special_name(node, id_) for id_, node in enumerate(root.children("special_tokens"))]
    names += (f"<SPECIAL_{id_}>" for id_ in range(len(names), count))
    if len(set(names)) < count:
        raise root.error("two special tokens have the same name")
    return names


def _special_name(node: Node, id_: int) -> str:
    name: str = node.get("token_str", str)
    if not name or node.get("rank", int) != id_:
        raise node.error(f"expected a name and the rank {id_}")
    return name


def _read_ids(file: TextFile, vocab: Any, ids: range) -> dict[bytes, int]:
    """The file lists more tokens than the model has ids for. The rest are left out."""
    from msgspec import defstruct

    entry = defstruct("Token", [("rank", int), ("token_bytes", bytes)], gc=False)
    tokens = file.json_as(list[entry], '"vocab" to list ranks and base64 tokens', vocab)  # type: ignore[valid-type]
    if len(tokens) < len(ids):
        raise file.error(f'"default_vocab_size" needs {len(ids):,} tokens, but "vocab" has {len(tokens):,}.')
    ranks: dict[bytes, int] = {}
    for id_, token in zip(ids, tokens, strict=False):
        if token.rank != len(ranks) or not token.token_bytes or token.token_bytes in ranks:
            raise file.error(f"vocab[{len(ranks)}] must be a new token with the rank {len(ranks)}.")
        ranks[token.token_bytes] = id_
    tiktoken.require_bytes(file, ranks)
    return ranks
