"""Parquet and Arrow files as tables. They are opened as files, so no name in them is ever taken for a path."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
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
# The first bytes of an LZ4 and of a Zstandard frame.
FRAME_MAGICS = (0x184D2204, 0xFD2FB528)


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
                size += CELL_BYTES * sum(_count_cells(column) for column in batch.columns)
                check_size(size, source.size, source.max_bytes)
                batch.validate(full=True)
                yield batch

    if not source.head.startswith(PARQUET):
        check_size(_packed_buffers_size(source), source.size, source.max_bytes)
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
        # As a dictionary, a long text that fills a column takes its memory once.
        texts = [column.path for column in pq.ParquetFile(file).schema if column.physical_type == "BYTE_ARRAY"]
        parquet = pq.ParquetFile(file, read_dictionary=texts)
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


def _table(schema: pa.Schema, batches: Callable[..., Iterable[pa.RecordBatch]]) -> Table | Batch:
    if "values" in schema.names and pa.types.is_nested(schema.field("values").type):
        return from_table(pa.Table.from_batches(list(batches()), schema))
    if len(schema) > MAX_COLUMNS:
        raise TooLargeError(f"The table has {len(schema):,} columns, and the limit is {MAX_COLUMNS:,}.")
    stored = dict(zip(distinct_names([name.strip() for name in schema.names]), schema.names, strict=True))
    if len(set(schema.names)) < len(schema):
        raise InputError("Two columns of the table have the same name. Rename one.")

    def chunks(names: Sequence[str]) -> Iterator[pl.DataFrame]:
        for batch in batches([stored[name] for name in names]):
            frame = pl.DataFrame({name: _to_polars(batch[stored[name]]) for name in names})
            yield from frame.iter_slices(CHUNK_ROWS)

    unit = (schema.metadata or {}).get(b"unit", b"").decode(errors="replace")
    return Table(list(stored), chunks, preamble=[unit])


def _to_polars(column: pa.Array) -> pl.Series:
    if pa.types.is_dictionary(column.type):
        return _to_polars(column.dictionary).gather(pl.Series(column.indices))
    unusable = pa.types.is_nested(column.type) or pa.types.is_run_end_encoded(column.type)
    return pl.Series(pa.nulls(len(column)) if unusable else column)


def _count_cells(column: pa.Array) -> int:
    is_list = isinstance(column, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray)
    return len(column) + (len(column.values) if is_list else 0)


def _packed_buffers_size(source: Source) -> int:
    """Return what the compressed buffers of an Arrow file unpack to, which pyarrow cannot tell beforehand.

    Each is aligned to eight bytes, and has its unpacked length just before its frame.
    """
    size, last = 0, b""
    for block in source.blocks():
        words = np.frombuffer(last + block[: len(block) // 8 * 8], "<i8")
        lengths = words[:-1][np.isin(words[1:] & 0xFFFFFFFF, FRAME_MAGICS)]
        size += sum(lengths[(lengths > 0) & (lengths < 1 << 44)].tolist())
        last = words[-1:].tobytes()
    return size
