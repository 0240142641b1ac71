"""Parquet and Arrow files as tables. They are opened as files, so no name in them is ever taken for a path."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from wordmeter.errors import InputError, TooLargeError
from wordmeter.reader.report import Format
from wordmeter.reader.source import Source, check_size
from wordmeter.reader.table import CHUNK_ROWS, MAX_COLUMNS, Table, distinct_names
from wordmeter.series.arrow import from_table
from wordmeter.series.batch import Batch

ARROW_FILE, ARROW_STREAM, PARQUET = b"ARROW1", b"\xff\xff\xff\xff", b"PAR1"
# These formats are read out of order, so a gzipped one is unpacked into memory.
MAX_GZIPPED_BYTES = 512 << 20
# What a cell takes once it is unpacked, for the size limit: less than in text, so the limit is never stricter.
CELL_BYTES = 4


def columnar_format(head: bytes) -> Format | None:
    """Return the format of a file that begins so, if it is one of these."""
    if head.startswith(PARQUET):
        return "parquet"
    return "arrow" if head.startswith((ARROW_FILE, ARROW_STREAM)) else None


def open_columnar(source: Source) -> Table | Batch:
    """Return the file's table, or its series if they are in a list column."""
    unpacked = source.whole(MAX_GZIPPED_BYTES, "Send it without gzip.") if source.gzipped else None

    def batches(names: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        with pa.OSFile(str(source.path)) if unpacked is None else pa.BufferReader(unpacked) as file:
            size = 0
            for batch in _batches(file, source, names):
                check_size(size := size + batch.nbytes // 8, source.size, source.max_bytes)
                batch.validate(full=True)
                yield batch

    first = next(batches(), None)
    if first is None:
        raise InputError("The file has no rows of readings.")
    return _table(first.schema, batches)


def open_frame(frame: Any) -> Table | Batch:
    """Return the same for an Arrow table, or a data frame of any library."""
    table = pa.table(frame)
    return _table(table.schema, lambda names=None: table.to_batches(CHUNK_ROWS))


def _batches(file: pa.NativeFile, source: Source, names: Sequence[str] | None) -> Iterable[pa.RecordBatch]:
    batches: Iterable[pa.RecordBatch]
    if source.head.startswith(PARQUET):
        parquet = pq.ParquetFile(file)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        columns = [group.column(at) for group in groups for at in range(group.num_columns)]
        size = sum(max(CELL_BYTES * column.num_values, column.total_uncompressed_size) for column in columns)
        check_size(size, source.size, source.max_bytes)
        rows = max(1, min(CHUNK_ROWS, 10 * CHUNK_ROWS // max(1, len(parquet.schema))))
        batches = parquet.iter_batches(rows, columns=names, use_threads=False)
    elif source.head.startswith(ARROW_FILE):
        reader = pa.ipc.open_file(file)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    else:
        batches = pa.ipc.open_stream(file)
    return (batch for batch in batches if len(batch))


def _table(schema: pa.Schema, batches: Any) -> Table | Batch:
    if "values" in schema.names and pa.types.is_nested(schema.field("values").type):
        return from_table(pa.Table.from_batches(list(batches()), schema))
    if len(schema) > MAX_COLUMNS:
        raise TooLargeError(f"The table has {len(schema):,} columns, and the limit is {MAX_COLUMNS:,}.")
    stored = dict(zip(distinct_names([name.strip() for name in schema.names]), schema.names, strict=True))
    if len(set(schema.names)) < len(schema):
        raise InputError("Two columns of the table have the same name. Rename one.")

    def chunks(names: Sequence[str]) -> Iterator[pl.DataFrame]:
        for batch in batches([stored[name] for name in names]):
            frame = pl.DataFrame({name: pl.Series(_plain(batch[stored[name]])) for name in names})
            yield from frame.iter_slices(CHUNK_ROWS)

    unit = (schema.metadata or {}).get(b"unit", b"").decode(errors="replace")
    return Table(list(stored), chunks, preamble=[unit])


def _plain(column: pa.Array) -> pa.Array:
    """Return a column in a type that Polars takes as it is."""
    if pa.types.is_dictionary(column.type):
        return column.dictionary_decode()
    return pa.nulls(len(column)) if pa.types.is_nested(column.type) else column
