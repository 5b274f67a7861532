"""Parquet: a document a row. Rows take the place of lines."""

import contextlib
from collections.abc import Iterator
from typing import Any

from piecework.corpus import records
from piecework.corpus.lines import too_large
from piecework.corpus.records import BadRecord, ReadOptions, Records, matching_names, no_single_field
from piecework.corpus.streams import Stream
from piecework.errors import FileFormatError, UnsupportedError
from piecework.extras import require

# Stored sizes understate a column of repeated texts.
_MOST_ROWS = 4096


def read_parquet(
    stream: Stream, options: ReadOptions, span: range | None, size: int | None
) -> Iterator[Records]:
    """Yield Arrow columns. Spans of the file's `size` bytes share out its row groups in proportion."""
    pyarrow = require("pyarrow", "Reading Parquet", extra="corpus")
    parquet = require("pyarrow.parquet", "Reading Parquet", extra="corpus")
    if size is None or not stream.stored_as_is:
        raise UnsupportedError(f"{stream.name}: Parquet cannot be read from a pipe or a compressed file.")
    try:
        file = parquet.ParquetFile(
            stream.file, buffer_size=records.BLOCK_SIZE, pre_buffer=False, page_checksum_verification=True
        )
        name = _column_name(file.schema_arrow, options.field, stream.name, pyarrow)
        for group in range(file.num_row_groups):
            if span is None or size * group // file.num_row_groups in span:
                stored = file.metadata.row_group(group)
                rows = records.BLOCK_SIZE * stored.num_rows // max(stored.total_byte_size, 1)
                for batch in file.iter_batches(min(rows + 1, _MOST_ROWS), [group], [name], use_threads=False):
                    column = batch.column(0).cast(pyarrow.large_binary())
                    if _holds_more(column, options.max_document_size):
                        raise too_large(stream.name, options.max_document_size)
                    yield _records(column, name, pyarrow)
    except (pyarrow.ArrowException, OSError) as error:
        if isinstance(error, OSError) and (error.errno or error.__cause__):  # the disk's or the store's
            raise
        raise FileFormatError(f"{stream.name} is not Parquet, or is damaged or cut short: {error}") from None


def _column_name(schema: Any, field: str, source: str, pyarrow: Any) -> str:
    names = matching_names(field, schema.names)
    if len(names) != 1:
        raise FileFormatError(f"{source}: {no_single_field(field, schema.names)}.")
    kind = schema.field(names[0]).type
    values = kind.value_type if pyarrow.types.is_dictionary(kind) else kind
    if str(values).removeprefix("large_").removesuffix("_view") not in ("string", "binary"):
        raise FileFormatError(f"{source}: the column {names[0]!r} holds {kind}, not strings.")
    return names[0]


def _holds_more(column: Any, limit: int) -> bool:
    return column.nbytes > limit and any(len(cell.as_buffer()) > limit for cell in column.drop_null())


def _records(column: Any, name: str, pyarrow: Any) -> Records:
    """Arrow does not check a file's UTF-8 when it reads it, but does in a cast."""
    count = len(column)
    if not column.null_count:
        with contextlib.suppress(pyarrow.ArrowInvalid):
            return Records(column.cast(pyarrow.large_string()), range(1, count + 1), [], count)
    texts, rows, bad = [], [], []
    for row, cell in enumerate(column.to_pylist(), 1):
        if cell is None:
            bad.append(BadRecord(row, f"the column {name!r} is null in this row"))
            continue
        try:
            texts.append(cell.decode())
        except UnicodeDecodeError:
            bad.append(BadRecord(row, f"the column {name!r} is not UTF-8 in this row"))
        else:
            rows.append(row)
    return Records(texts, rows, bad, count)
