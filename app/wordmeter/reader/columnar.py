"""Parquet and Arrow files as tables. They are opened as files, so no name in them is ever taken for a path."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from wordmeter.errors import InputError
from wordmeter.frames import index_names_rows, without_periods
from wordmeter.reader.options import ReadOptions
from wordmeter.reader.source import Source, check_size
from wordmeter.reader.table import CHUNK_ROWS, NO_ROWS, Table, chunk_rows, distinct_names
from wordmeter.reader.vocabulary import ID, VALUE, says
from wordmeter.series.arrow import from_table, is_list
from wordmeter.series.batch import Batch

ARROW_FILE, ARROW_STREAM, PARQUET = b"ARROW1", b"\xff\xff\xff\xff", b"PAR1"
# These formats are read out of order, so a gzipped one is unpacked into memory.
MAX_GZIPPED_BYTES = 512 << 20
# What a cell takes once it is unpacked, for the size limit: less than in text, so the limit is never stricter.
CELL_BYTES = 4
SAME_NAME = "Two columns of the table have the same name. Rename one."
PANDAS_INDEX = re.compile(r"^__index_level_\d+__$")
# The first bytes of an LZ4 and of a Zstandard frame.
LZ4, ZSTANDARD = 0x184D2204, 0xFD2FB528


def open_columnar(source: Source, options: ReadOptions) -> Table | Batch:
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
        check_size(packed_buffers_size(source.blocks()), source.size, source.max_bytes)
    if (first := next(batches(), None)) is None:
        raise InputError(NO_ROWS)
    return _table(first.schema, batches, options)


def open_frame(frame: Any, options: ReadOptions) -> Table | Batch:
    """Return the same for an Arrow table, or a data frame or a column of any library."""
    if hasattr(frame, "to_frame"):
        frame = frame.to_frame(frame.name or "value")
    table = _from_pandas(frame) if hasattr(frame, "iloc") else pa.table(frame)
    return _table(table.schema, lambda names=None: table.to_batches(CHUNK_ROWS), options)


def _from_pandas(frame: Any) -> pa.Table:
    if not frame.columns.is_unique:
        raise InputError(SAME_NAME)
    frame, has_index = without_periods(frame), index_names_rows(frame)
    try:
        return pa.Table.from_pandas(frame, preserve_index=has_index)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        # Columns that mix numbers and words are read as text is.
        texts = {name: "string" for name, kind in frame.dtypes.items() if kind == np.object_}
        return pa.Table.from_pandas(frame.astype(texts), preserve_index=has_index)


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
        batches = parquet.iter_batches(chunk_rows(len(parquet.schema)), columns=names, use_threads=False)
    elif source.head.startswith(ARROW_FILE):
        reader = pa.ipc.open_file(file)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    else:
        batches = pa.ipc.open_stream(file)
    return (batch for batch in batches if len(batch))


def _table(schema: pa.Schema, batches: Callable[..., Iterable[pa.RecordBatch]], options: ReadOptions) -> Table | Batch:
    if values := series_column(schema):
        table = pa.Table.from_batches(list(batches()), schema)
        renamed = table.rename_columns(_usual_names(schema.names, values, options))
        return from_table(renamed.replace_schema_metadata(schema.metadata), options.timezone)
    stored = stored_names(schema)

    def chunks(names: Sequence[str]) -> Iterator[pl.DataFrame]:
        for batch in batches([stored[name] for name in names]):
            frame = pl.DataFrame({name: _to_polars(batch[stored[name]]) for name in names})
            yield from frame.iter_slices(CHUNK_ROWS)

    unit = (schema.metadata or {}).get(b"unit", b"").decode(errors="replace")
    texts = [name for name, own in stored.items() if _is_text(schema.field(own).type)]
    return Table(list(stored), chunks, preamble=[unit], texts=texts)


def _is_text(kind: pa.DataType) -> bool:
    return getattr(kind, "value_type", kind) in (pa.string(), pa.large_string(), pa.string_view())


def series_column(schema: pa.Schema) -> str | None:
    """Return the column that holds a whole series in each row, if there is one."""
    return next((field.name for field in schema if is_list(field.type) and names_series(field.name)), None)


def stored_names(schema: pa.Schema) -> dict[str, str]:
    """Return the columns' names as they are stored, by the names that the reader gives them."""
    if len(set(schema.names)) < len(schema):
        raise InputError(SAME_NAME)
    names = distinct_names([PANDAS_INDEX.sub("", name.strip()) for name in schema.names])
    return dict(zip(names, schema.names, strict=True))


def names_series(name: str) -> bool:
    """Return whether a column of lists by this name holds the readings."""
    return name == "series" or says(VALUE, name)


def _usual_names(names: list[str], values: str, options: ReadOptions) -> list[str]:
    """Return the columns beside a list of readings by the names that the API gives them."""
    ids = options.id_column or [name for name in names if name != values and says(ID, name)]
    usual = dict.fromkeys(ids, "id") | {options.label_column: "label", options.group_column: "group", values: "values"}
    return [usual.get(name, name) for name in names]


def _to_polars(column: pa.Array) -> pl.Series:
    if pa.types.is_dictionary(column.type):
        return _to_polars(column.dictionary).gather(pl.Series(column.indices))
    unusable = pa.types.is_nested(column.type) or pa.types.is_run_end_encoded(column.type)
    return pl.Series(pa.nulls(len(column)) if unusable else column)


def _count_cells(column: pa.Array) -> int:
    return len(column) + (len(column.values) if is_list(column.type) else 0)


def packed_buffers_size(blocks: Iterable[bytes]) -> int:
    """Return what the compressed buffers of an Arrow file unpack to, which pyarrow cannot tell beforehand.

    Each is aligned to eight bytes, and has its unpacked length just before its frame.
    """
    size, last = 0, b""
    for block in blocks:
        words = np.frombuffer(last + block, "<i8", (len(last) + len(block)) // 8)
        starts = words[1:].view("<u4")[::2]
        lengths = words[:-1][(starts == LZ4) | (starts == ZSTANDARD)]
        size += sum(lengths[(lengths > 0) & (lengths < 1 << 44)].tolist())
        last = words[-1:].tobytes()
    return size
