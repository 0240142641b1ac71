"""JSON: a body as the API takes it, an array of series, or readings as records, in one document or one a line."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import from_json

from wordmeter.errors import InputError, TooLargeError, summarize
from wordmeter.reader.dates import parse_dates
from wordmeter.reader.options import ReadOptions
from wordmeter.reader.report import Report
from wordmeter.reader.source import Source
from wordmeter.reader.stamps import local_clock
from wordmeter.reader.table import Table, distinct_names
from wordmeter.series.batch import Batch, to_dates

# A document is parsed in one call, into objects that take some ten times its size.
MAX_DOCUMENT_BYTES = 64 << 20
# Records that share no keys would make a table of the square of their size.
MAX_KEYS = 400


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    series: list[list[float | None]]
    timestamps: list[list[float]] | list[list[str]] | None = None
    ids: list[str | int] | None = None
    labels: list[int] | list[str] | None = None
    groups: list[str | int] | None = None
    unit: str | None = None
    timezone: str | None = None


def is_json(head: bytes) -> bool:
    """Return whether a file that begins so is JSON, and not text with a title in brackets."""
    text = head[:1000].lstrip()
    return text[:1] == b"{" or (text[:1] == b"[" and text[1:].lstrip()[:1] in b"[]{-n0123456789")


def open_json(source: Source, options: ReadOptions, report: Report) -> Table | Batch:
    """Return the series of a JSON file, or its table of readings."""
    first, _, rest = source.head.lstrip().partition(source.line_end)
    if first.rstrip()[-1:] in (b"}", b"]") and rest.lstrip()[:1] == first[:1]:
        report.format = "ndjson"
        if first.startswith(b"{"):
            return _lines_table(source)
    else:
        report.format = "json"
    text = source.whole(MAX_DOCUMENT_BYTES, "Send CSV, Parquet, or one record a line.")
    if report.format == "ndjson":
        text = b"[%b]" % b",".join(line for line in text.splitlines() if line.strip())
    return _document(_parse(text, "The file"), options, report)


def _document(document: Any, options: ReadOptions, report: Report) -> Table | Batch:
    if isinstance(document, list):
        if document and isinstance(document[0], dict):
            return _records_table(document)
        return _series({"series": document}, options, report)
    lists = {key: entry for key, entry in document.items() if isinstance(entry, list) and entry}
    records = [entry for entry in lists.values() if isinstance(entry[0], dict)]
    if len(records) == 1:
        table = _records_table(records[0])
    elif "series" in document or not lists or any(isinstance(entry[0], list) for entry in lists.values()):
        return _series(document, options, report)
    elif not records and len({len(entry) for entry in lists.values()}) == 1:
        table = _records_table([dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)])
    else:
        raise InputError("The JSON has several lists. Send `series`, or one list of records.")
    table.preamble = [entry for entry in document.values() if isinstance(entry, str)]
    return table


def _parse(text: bytes, place: str) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        raise InputError(f"{place} is not valid JSON: {error}.") from error


def _series(document: dict[str, Any], options: ReadOptions, report: Report) -> Batch:
    try:
        body = _Body.model_validate(document)
        zone = ReadOptions(timezone=body.timezone).timezone or options.timezone
    except ValidationError as error:
        raise InputError(summarize(error.errors())) from error
    series = [np.array(row, float) for row in body.series]
    batch = Batch.of(series, ids=body.ids, labels=body.labels, groups=body.groups, unit=body.unit)
    if body.timestamps is None:
        return batch
    stamps = [stamp for row in body.timestamps for stamp in row]
    lengths = [len(row) for row in body.timestamps]
    if not (stamps and isinstance(stamps[0], str)):
        return batch.at_times(np.array(stamps, float), lengths)
    dates = parse_dates(pl.Series(stamps), options.dayfirst, report)
    for at in dates["clock"].is_null().arg_true().head(1):
        raise InputError(f"The timestamp {stamps[at]!r:.60} is not a date. Write it as 2024-01-31T18:30.")
    return Batch.of(batch.at_times(to_dates(local_clock(dates, zone).to_numpy()), lengths), timezone=zone)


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
        raise InputError("The file has no rows of readings.")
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
