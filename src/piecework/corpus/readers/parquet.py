"""Parquet: a document a row. Rows take the place of lines."""

from collections.abc import Iterator
from typing import Any

from piecework.corpus.readers import records
from piecework.corpus.readers.records import BadRecord, Records, matching_names, no_single_field
from piecework.corpus.readers.streams import Stream
from piecework.errors import FileFormatError, UnsupportedError
from piecework.extras import require

# Stored sizes understate a column of repeated texts.
_MOST_ROWS = 4096


def read_parquet(stream: Stream, field: str, span: range | None, size: int | None) -> Iterator[Records]:
    """Yield Arrow columns. Spans of the file's `size` bytes share out its row groups in proportion."""
    pyarrow = require("pyarrow", "Reading Parquet", extra="corpus")
    parquet = require("pyarrow.parquet", "Reading Parquet", extra="corpus")
    if size is None or not stream.stored_as_is:
        raise UnsupportedError(f"{stream.name}: Parquet cannot be read from a pipe or a compressed file.")
    try:
        file = parquet.ParquetFile(stream.file, buffer_size=records.BLOCK_SIZE, pre_buffer=False)
        name = _column_name(file.schema_arrow, field, stream.name, pyarrow)
        for group in range(file.num_row_groups):
            if span is None or size * group // file.num_row_groups in span:
                stored = file.metadata.row_group(group)
                rows = records.BLOCK_SIZE * stored.num_rows // max(stored.total_byte_size, 1)
                for batch in file.iter_batches(min(rows + 1, _MOST_ROWS), [group], [name], use_threads=False):
                    yield _records(batch.column(0).cast(pyarrow.large_string()), name)
    except (pyarrow.ArrowException, OSError) as error:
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


def _records(column: Any, name: str) -> Records:
    column.validate(full=True)
    count = len(column)
    if not column.null_count:
        return Records(column, range(1, count + 1), [], count)
    valid = list(enumerate(column.is_valid().to_pylist(), 1))
    bad = [BadRecord(row, f"the column {name!r} is null in this row") for row, held in valid if not held]
    return Records(column.drop_null(), [row for row, held in valid if held], bad, count)
