"""JSON: a body as the API takes it, an array of series, or readings as records, in one document or one a line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import polars as pl
from pydantic_core import from_json, to_json

from wordmeter.errors import InputError, TooLargeError
from wordmeter.reader.columnar import names_series, open_frame
from wordmeter.reader.dates import UNIX_TIME, looks_dated
from wordmeter.reader.options import ReadOptions
from wordmeter.reader.report import Report
from wordmeter.reader.source import Source
from wordmeter.reader.table import MAX_LONG_WIDTH, NO_ROWS, Table, distinct_names
from wordmeter.reader.vocabulary import CHANNEL, ID, LABEL, UNIT_COLUMN, says
from wordmeter.series.batch import Batch
from wordmeter.series.body import LabelledBody, validated

# A document is parsed in one call, into objects that take some ten times its size.
MAX_DOCUMENT_BYTES = 64 << 20
# Records that share no keys would make a table of the square of their size.
MAX_KEYS = 400
# What a meter says about itself is copied to each of its readings.
MAX_SHARED_KEYS = 8


def is_json(head: bytes) -> bool:
    """Return whether a file that begins so is JSON, and not text with a title in brackets."""
    text = head[:1000].lstrip()
    return text[:1] == b"{" or (text[:1] == b"[" and text[1:].lstrip()[:1] in b"[]{-n0123456789")


def open_json(source: Source, options: ReadOptions, report: Report) -> Table | Batch:
    """Return the series of a JSON file, or its table of readings."""
    first, _, rest = source.head.lstrip().partition(b"\n")
    has_lines = first.rstrip()[-1:] in (b"}", b"]") and rest.lstrip()[:1] == first[:1]
    report.format = "ndjson" if has_lines else "json"
    if has_lines and first.startswith(b"{"):
        return _lines_table(source)
    text = source.whole(MAX_DOCUMENT_BYTES, "Send CSV, Parquet, or one record a line.")
    if has_lines:
        text = b"[%b]" % b",".join(line for line in text.splitlines() if line.strip())
    return _document(_parse(text, "The file"), options)


def _document(document: Any, options: ReadOptions) -> Table | Batch:
    content = (_array if isinstance(document, list) else _object)(document, options)
    if isinstance(content, Table) and isinstance(document, dict):
        parts = [document, *(entry for entry in document.values() if isinstance(entry, dict))]
        entries = (entry for part in parts for entry in islice(part.values(), MAX_KEYS))
        content.preamble += [entry for entry in entries if isinstance(entry, str)]
    return content


def _array(rows: list[Any], options: ReadOptions) -> Table | Batch:
    """Read records, rows that hold a time, series, or the readings of one series."""
    first = rows[0] if rows else []
    if isinstance(first, dict):
        return _records(rows, options)
    if isinstance(first, list) and _holds_time(first):
        return replace(_rows_table([str(at + 1) for at in range(len(first))], rows), named=False)
    return _series({"series": rows if isinstance(first, list) else [rows]}, options)


def _records(records: list[Any], options: ReadOptions) -> Table | Batch:
    """Read records that each hold a reading, a series, or a meter's records."""
    lists = {key: entry for key, entry in records[0].items() if isinstance(entry, list) and entry}
    nests = [key for key, entry in lists.items() if _has_time(entry[0])]
    if len(nests) != 1 and not any(map(names_series, lists)):
        return _records_table(records)
    key = nests[0] if nests else next(filter(names_series, lists))
    for at, record in enumerate(records, 1):
        if not (isinstance(record, dict) and isinstance(record.get(key), list)):
            raise InputError(f"Record {at} of the JSON has no list {key!r:.60}, as the first one has.")
    if not nests:
        return open_frame({name: [row.get(name) for row in records] for name in _keys(records).values()}, options)
    shared = [name for name in records[0] if name == "name" or says((ID, CHANNEL, UNIT_COLUMN, LABEL), name)]
    rows = []
    for outer in records:
        about = {name: outer.get(name) for name in shared[:MAX_SHARED_KEYS]}
        rows += [inner | about if isinstance(inner, dict) else inner for inner in outer[key]]
    return _records_table(rows)


def _object(document: dict[str, Any], options: ReadOptions) -> Table | Batch:
    """Read the API's body, a list in an envelope, or a table by its columns."""
    lists = {key: entry for key, entry in document.items() if isinstance(entry, list) and entry}
    records = [entry for entry in lists.values() if isinstance(entry[0], dict)]
    tables = [entry for entry in lists.values() if isinstance(entry[0], list)]
    if len(records) == 1:
        return _array(records[0], options)
    if "series" in document:
        return _series(document, options)
    if len(tables) == 1 and "columns" in lists:
        table = _rows_table([str(name) for name in lists["columns"]], tables[0])
        return _with_index(table, lists["index"]) if "index" in lists else table
    if len(tables) == len(lists) == 1 and _holds_time(tables[0][0]):
        return _array(tables[0], options)
    if lists and not records and not tables and len({len(entry) for entry in lists.values()}) == 1:
        return _rows_table(list(lists), [list(row) for row in zip(*lists.values(), strict=True)])
    if records or (lists and not tables):
        raise InputError("The JSON has several lists. Send `series`, or one list of records.")
    return _series(document, options) if lists else _keyed(document, options)


def _keyed(document: dict[str, Any], options: ReadOptions) -> Table | Batch:
    """Read an object with no lists: rows by their times or numbers, an envelope, or columns of such rows."""
    objects = {key: entry for key, entry in document.items() if isinstance(entry, dict) and entry}
    key = next(iter(document), "")
    if _is_time(key) or (key.isdigit() and _is_record(document[key])):
        rows = [entry if isinstance(entry, dict) else {"value": entry} for entry in document.values()]
        return _with_index(_records_table(rows), list(document))
    inner = [entry for entry in objects.values() if any(isinstance(part, list | dict) for part in entry.values())]
    if len(inner) == 1:
        return _document(inner[0], options)
    index = next(iter(objects.values()), {}).keys()
    aligned = len(objects) == len(document) and all(entry.keys() == index for entry in objects.values())
    if aligned and (_is_time(first := next(iter(index), "")) or first.isdigit()):
        rows = [{name: column[key] for name, column in objects.items()} for key in index]
        return _with_index(_records_table(rows), list(index))
    return _series(document, options)


def _has_time(entry: Any) -> bool:
    return isinstance(entry, dict) and any(map(_is_time, entry.values()))


def _is_record(entry: Any) -> bool:
    """Tell a row with a time from a column, whether by row numbers, times or names, and from an envelope."""
    return _has_time(entry) and not any(
        name.isdigit() or _is_time(name) or isinstance(cell, list | dict) for name, cell in entry.items()
    )


def _holds_time(row: list[Any]) -> bool:
    return len(row) <= MAX_LONG_WIDTH and any(map(_is_time, row[:-1]))


def _is_time(cell: Any) -> bool:
    text = str(cell).removesuffix(".0")
    return bool(UNIX_TIME.fullmatch(text)) or (isinstance(cell, str) and looks_dated(text))


def _rows_table(names: list[str], rows: list[Any]) -> Table:
    for at, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(names):
            raise InputError(f"Row {at} of the JSON is not a list of {len(names)} cells, as the others are.")
    names = distinct_names(names)
    return _records_table([dict(zip(names, row, strict=True)) for row in rows])


def _with_index(table: Table, index: list[Any]) -> Table:
    """Add the keys of the rows as a column, if they are times or names, and do not just count the rows."""
    if isinstance(index[0], int | str) and str(index[0]).isdigit() and not _is_time(index[0]):
        return table
    frame = pl.concat(table.chunks(table.names))
    if len(index) != len(frame):
        raise InputError(f"The JSON has {len(frame)} rows, but {len(index)} entries in its index.")
    name = distinct_names([*table.names, "time" if _is_time(index[0]) else "id"])[-1]
    return Table.of(frame.with_columns(pl.Series(name, [str(key) for key in index])))


def _parse(text: bytes, place: str) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        advice = " JSON allows no comments." if re.search(rb"\s(?://|/\*|#) ", text) else ""
        raise InputError(f"{place} is not valid JSON: {error}.{advice}") from error


def _series(document: dict[str, Any], options: ReadOptions) -> Batch:
    # Only in JSON does a strict model take text for a date.
    body = validated(to_json(document) if "timestamps" in document else document, LabelledBody)
    return body.to_batch(options.timezone)


def _records_table(records: list[Any]) -> Table:
    keys = _keys(records)
    return Table.of(_frame(records, keys, list(keys)))


def _lines_table(source: Source) -> Table:
    def runs() -> Iterator[list[Any]]:
        row = 1
        for run in source.runs_of_lines():
            lines = run.split(b"\n")[:-1]
            yield [_parse(line, f"Row {at}") if line.strip() else {} for at, line in enumerate(lines, row)]
            row += len(lines)

    keys = _keys(next(runs()))
    return Table(list(keys), lambda names: (_frame(records, keys, names) for records in runs()))


def _keys(records: list[Any]) -> dict[str, str]:
    """Return the records' keys, by the names of their columns."""
    keys = list(dict.fromkeys(key for record in records if isinstance(record, dict) for key in record))
    if len(keys) > MAX_KEYS:
        raise TooLargeError(f"The records have {len(keys):,} different keys, and the limit is {MAX_KEYS}.")
    if not keys:
        raise InputError(NO_ROWS)
    if len(records) * len(keys) > 20 * sum(len(record) for record in records if isinstance(record, dict)):
        raise InputError("The records share hardly any keys. Give each the same ones.")
    return dict(zip(distinct_names([key.strip() for key in keys]), keys, strict=True))


def _frame(records: list[Any], keys: dict[str, str], names: Sequence[str]) -> pl.DataFrame:
    """Return records as text cells, so that they are read by the same rules as CSV."""
    if not all(isinstance(record, dict) for record in records):
        raise InputError("The JSON mixes records with other things. Send records only.")
    columns = {name: [record.get(keys[name]) for record in records] for name in names}
    texts = {name: [None if cell is None else str(cell) for cell in cells] for name, cells in columns.items()}
    return pl.DataFrame(texts, schema=dict.fromkeys(names, pl.String))
