"""Parquet and Arrow: a record a row. The columns stay in Arrow's form."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from piecework.corpus import records
from piecework.corpus.fields import find_path, no_single_field, optional_names
from piecework.corpus.options import ReadOptions
from piecework.corpus.records import Extent, Records
from piecework.corpus.streams import Stream, damage_errors
from piecework.errors import FileFormatError
from piecework.extras import require

ARROW_FILE_MAGIC = b"ARROW1\0\0"

# Stored sizes understate a column of repeated texts.
_MOST_ROWS = 4096


def read_parquet(
    stream: Stream, options: ReadOptions, span: range | None, size: int | None
) -> Iterator[Records]:
    """Yield the rows in blocks. Spans of the file's `size` bytes share out its row groups in proportion."""
    parquet = require("pyarrow.parquet", "Reading Parquet", extra="corpus")
    with stream.random_access() as stored, _format_errors(stream.name, "Parquet"):
        file = parquet.ParquetFile(
            stored, buffer_size=records.BLOCK_SIZE, pre_buffer=False, page_checksum_verification=True
        )
        paths = _paths(file.schema_arrow, options, stream.name)
        names = list(dict.fromkeys(map(".".join, filter(None, paths))))
        for group in range(file.num_row_groups):
            if span is None or (size or 0) * group // file.num_row_groups in span:
                about = file.metadata.row_group(group)
                rows = _rows_in_block(about.num_rows, about.total_byte_size)
                for batch in file.iter_batches(rows, [group], names, use_threads=False):
                    yield _records([_column(batch, path) for path in paths])


def read_arrow(stream: Stream, options: ReadOptions) -> Iterator[Records]:
    """Read Arrow's stream format, which `datasets` saves, or its file format, also known as Feather."""
    pyarrow = require("pyarrow", "Reading Arrow", extra="corpus")
    ipc = require("pyarrow.ipc", "Reading Arrow", extra="corpus")
    with contextlib.ExitStack() as stack, _format_errors(stream.name, "Arrow"):
        if stream.head.startswith(ARROW_FILE_MAGIC):
            reader = ipc.open_file(stack.enter_context(stream.random_access()))
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            batches = reader = ipc.open_stream(stream.file)
        paths = _paths(reader.schema, options, stream.name)
        for batch in batches:
            batch.validate(full=True)  # Arrow trusts a file's offsets
            columns = [_column(batch, path) for path in paths]
            rows = _rows_in_block(len(batch), sum(column.nbytes for column in columns))
            for start in range(0, len(batch), rows):
                # Copies, as the pickle of a slice would hold the whole batch.
                yield _records([pyarrow.concat_arrays([column.slice(start, rows)]) for column in columns])


def _format_errors(name: str, kind: str) -> contextlib.AbstractContextManager[None]:
    pyarrow = require("pyarrow", f"Reading {kind}", extra="corpus")
    message = f"{name} is not {kind}, or is damaged or cut short"
    return damage_errors(message, (pyarrow.ArrowException, OSError, UnicodeError))


def _rows_in_block(rows: int, size: int) -> int:
    return min(records.BLOCK_SIZE * rows // max(size, 1) + 1, _MOST_ROWS)


def _paths(schema: Any, options: ReadOptions, source: str) -> list[list[str]]:
    """Return, for each wanted field, the names that lead to it: none if it is optional and missing."""
    import pyarrow

    def members(kind: Any) -> Mapping[str, Any]:
        is_nested = kind is schema or pyarrow.types.is_struct(kind)
        return {member.name: member.type for member in kind} if is_nested else {}

    if max(options.columns, default=0) > len(schema):
        raise FileFormatError(f"{source} has only {len(schema)} columns, not {max(options.columns)}.")
    try:
        paths = [[schema.names[number - 1]] for number in options.columns] or [
            find_path(field, schema, members)[0] for field in options.required
        ]
        if not options.columns:
            paths += (
                [name] if name else [] for name in optional_names(options.optional, schema.names, not paths)
            )
    except ValueError as error:
        raise FileFormatError(f"{source}: {error}.") from None
    for name, *_ in filter(None, paths):
        if schema.names.count(name) > 1:
            raise FileFormatError(f"{source}: {no_single_field(name, schema.names)}.")
    return paths


def _column(batch: Any, path: list[str]) -> Any:
    import pyarrow

    column = batch.column(path[0]) if path else pyarrow.nulls(len(batch))
    for name in path[1:]:
        column = column.flatten()[column.type.get_field_index(name)]  # `field` would ignore a null parent
    return column.view("large_binary") if column.type == "large_string" else column  # it is unchecked


def _records(columns: list[Any]) -> Records:
    count = len(columns[0])
    return Records(columns, range(1, count + 1), [], Extent(count, "row"))
