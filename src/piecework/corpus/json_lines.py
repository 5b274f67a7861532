"""JSON Lines: an object a line, with the document in one of its fields."""

import codecs
import json
from functools import cache
from typing import Any

import msgspec

from piecework.corpus.records import (
    UNDECODABLE,
    BadRecord,
    Records,
    matching_names,
    no_single_field,
)
from piecework.errors import UsageError


def parse_json_lines(block: bytes, field: str) -> Records:
    """Parse line by line, into Python strings."""
    decode = _decoder(field).decode
    lines = block.splitlines()
    texts, numbers, bad = [], [], []
    for number, line in enumerate(lines, 1):
        try:
            text = decode(line).text
        except (ValueError, RecursionError, msgspec.DecodeError):
            line = line.removeprefix(codecs.BOM_UTF8)  # files joined by `cat` keep their marks
            if not line.strip():
                continue
            try:
                text = _parse_unusual(line, field)
            except ValueError as error:
                bad.append(BadRecord(number, str(error)))
                continue
        texts.append(text)
        numbers.append(number)
    return Records(texts, numbers, bad, len(lines))


@cache
def _decoder(field: str) -> msgspec.json.Decoder[Any]:
    try:
        record = msgspec.defstruct("Record", [("text", str)], rename={"text": field}, gc=False)
    except ValueError:
        raise UsageError(f"A field's name cannot hold quotes, backslashes or controls: {field!r}.") from None
    return msgspec.json.Decoder(record)


def _parse_unusual(line: bytes, field: str) -> str:
    """Take what Python writes and msgspec refuses (NaN, lone surrogates), or raise the cause."""
    try:
        record = json.loads(line.decode())
    except UnicodeDecodeError:
        raise ValueError(UNDECODABLE) from None
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise ValueError(f"this is not JSON Lines, a whole object on each line ({cause})") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    if not isinstance(record, dict):
        raise ValueError(f"expected a JSON object on each line, found {_describe(record)}")
    names = matching_names(field, record)
    if len(names) != 1:
        raise ValueError(no_single_field(field, list(record)))
    text = record[names[0]]
    if not isinstance(text, str):
        raise ValueError(f"the field {names[0]!r} holds {_describe(text)}, not a string")
    return text


def _describe(value: object) -> str:
    kinds = {dict: "an object", list: "an array", str: "a string", bool: "a boolean", type(None): "null"}
    return kinds.get(type(value), "a number")


def parse_json_lines_to_arrow(block: bytes, field: str) -> Records:
    """Parse without the GIL and with no Python string, if the block is regular and pyarrow is there.

    Arrow ignores line ends. But no JSON value holds "}", a line end, "{": so if every line starts and ends
    with a brace and there are as many rows as lines, each line is one row, as in `parse_json_lines`.
    """
    try:
        import pyarrow
        import pyarrow.json
    except ImportError:
        return parse_json_lines(block, field)

    if count := _count_braced_lines(block):
        schema = pyarrow.schema([(field, pyarrow.large_string())])
        try:
            column = pyarrow.json.read_json(
                pyarrow.BufferReader(block),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
                pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
            ).column(0)
            column.validate(full=True)
        except pyarrow.ArrowException:
            pass
        else:
            if column.num_chunks == 1 and len(column) == count and not column.null_count:
                return Records(column.chunk(0), range(1, count + 1), [], count)
    return parse_json_lines(block, field)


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
