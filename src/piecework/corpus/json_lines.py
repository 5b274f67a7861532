"""JSON Lines: an object a line."""

import codecs
import json
from collections.abc import Callable, Mapping
from functools import cache, lru_cache, partial
from operator import attrgetter
from typing import Any

import msgspec

from piecework.corpus.fields import find_path, optional_names
from piecework.corpus.lines import is_blank
from piecework.corpus.records import UNDECODABLE, BadRecord, Extent, Records
from piecework.corpus.texts import describe_value

# The wanted fields by level: "id" and "doc.text" give {"id": {}, "doc": {"text": {}}}.
_Tree = dict[str, "_Tree"]

_optional_names = lru_cache(64)(optional_names)  # most records have the keys of the one before


def parse_json_lines(block: bytes, fields: tuple[str, ...], optional: tuple[str, ...] = ()) -> Records:
    """Parse line by line, into Python values."""
    width = len(fields) + len(optional)
    decode, pick = (msgspec.json.decode, partial(_pick, fields, optional)) if optional else _decoder(fields)
    lines = block.splitlines()
    rows, numbers, bad = [], [], []
    for number, line in enumerate(lines, 1):
        try:
            row = pick(decode(line))
        except (ValueError, RecursionError, msgspec.DecodeError):
            line = line.removeprefix(codecs.BOM_UTF8)  # files joined by `cat` keep their marks
            if is_blank(line):
                continue
            try:
                row = _pick(fields, optional, _parse_unusual(line))
            except ValueError as error:
                bad.append(BadRecord(number, str(error)))
                continue
        rows.append(row)
        numbers.append(number)
    columns = [[row[index] for row in rows] for index in range(width)] if width > 1 else [rows]
    return Records(columns, numbers, bad, Extent(len(lines)))


def _tree(fields: tuple[str, ...]) -> _Tree:
    tree: _Tree = {}
    for field in fields:
        level = tree
        for name in field.split("."):
            level = level.setdefault(name, {})
    return tree


@cache
def _decoder(fields: tuple[str, ...]) -> tuple[Callable[[bytes], Any], Callable[[Any], Any]]:
    """Return a decoder that skips all other fields, and what takes the wanted ones from its result."""

    def attribute(name: str) -> str:
        return f"_{name.encode(errors='surrogatepass').hex()}"

    def struct(tree: _Tree) -> Any:
        members = [(attribute(name), struct(inner) if inner else Any) for name, inner in tree.items()]
        return msgspec.defstruct("Record", members, rename={attribute(name): name for name in tree}, gc=False)

    pick = attrgetter(*(".".join(map(attribute, field.split("."))) for field in fields))
    try:
        return msgspec.json.Decoder(struct(_tree(fields))).decode, pick
    except ValueError:  # msgspec takes no quotes or backslashes in a name, so every line is unusual
        return msgspec.json.Decoder(None).decode, _refuse


def _refuse(_: object) -> None:
    raise ValueError


def _parse_unusual(line: bytes) -> Any:
    """Take what msgspec refuses, such as NaN and lone surrogates, or raise the cause."""
    try:
        return json.loads(line.decode())
    except UnicodeDecodeError:
        raise ValueError(UNDECODABLE) from None
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at its character {error.colno}"
        raise ValueError(f"this is not a whole JSON object ({cause})") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def _pick(fields: tuple[str, ...], optional: tuple[str, ...], record: object) -> Any:
    """Return the fields' values, or the only one. Names may be in another case."""
    if not isinstance(record, dict):
        raise ValueError(f"expected a JSON object, found {describe_value(record)}")
    values = [find_path(field, record, _members)[1] for field in fields]
    values += map(record.get, _optional_names(optional, tuple(record), not fields))
    return values if len(values) > 1 else values[0]


def _members(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def parse_json_lines_to_arrow(block: bytes, fields: tuple[str, ...]) -> Records:
    """Parse without the GIL and with no Python string, if pyarrow is there and the fields are all strings.

    Arrow ignores line ends. But no JSON value holds "}", a line end, "{": so if every line starts and ends
    with a brace and there are as many rows as lines, each line is one row, as in `parse_json_lines`.
    """
    try:
        import pyarrow
        import pyarrow.json
    except ImportError:
        return parse_json_lines(block, fields)

    def struct(tree: _Tree) -> Any:
        kinds = {name: struct(inner) if inner else pyarrow.large_string() for name, inner in tree.items()}
        return pyarrow.struct(kinds)

    if count := _count_braced_lines(block):
        schema = pyarrow.schema(struct(_tree(fields)))
        try:
            table = pyarrow.json.read_json(
                pyarrow.BufferReader(block),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
                pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
            )
            table.validate(full=True)
        except pyarrow.ArrowException:
            pass
        else:
            for _ in range(max(field.count(".") for field in fields)):
                table = table.flatten()
            columns = [table[field] for field in fields if field in table.column_names]
            is_whole = len(table) == count and len(columns) == len(fields)
            if is_whole and all(column.num_chunks == 1 and not column.null_count for column in columns):
                return Records(
                    [column.chunk(0) for column in columns], range(1, count + 1), [], Extent(count)
                )
    return parse_json_lines(block, fields)


def _count_braced_lines(block: bytes) -> int:
    """Return the number of lines if each is "{...}", and otherwise 0."""
    import numpy as np

    if not block.startswith(b"{"):
        return 0
    data = np.frombuffer(block, np.uint8)
    controls = np.flatnonzero(data <= ord("\r"))
    ends = controls[data[controls] == ord("\n")]
    if not block.endswith(b"\n"):
        ends = np.append(ends, len(block))
    returns = data[ends - 1] == ord("\r")
    regular = (
        (data[ends - 1 - returns] == ord("}")).all()
        and (data[ends[:-1] + 1] == ord("{")).all()
        and np.count_nonzero(data[controls] == ord("\r")) == np.count_nonzero(returns)
    )
    return len(ends) if regular else 0
